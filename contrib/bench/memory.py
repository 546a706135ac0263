"""The default sum of 1 GiB, beside the best of likwid-bench's sum kernels."""

import os
import re
from functools import partial

import report
import tools

BYTES = 1 << 30


def likwid(kernel: str, threads: int) -> float:
    text = tools.output(["likwid-bench", "-t", kernel, "-w", f"N:{BYTES}B:{threads}", "-i", "10"])
    return float(text.split("MByte/s:")[1].split()[0]) * 1e6


def kernels() -> list[str]:
    """The vector ones that this CPU can run."""
    with open("/proc/cpuinfo", encoding="utf-8") as info:
        wide = "avx512f" in info.read()
    names = re.findall(r"^(sum_(?:sp_)?(?:sse|avx|avx512|neon)) ", tools.output(["likwid-bench", "-a"]), re.M)
    return [name for name in names if wide or "512" not in name]


def main() -> None:
    for threads in (1, len(os.sched_getaffinity(0))):
        name = f"sum of 1 GiB, {threads} thread{'s' * (threads > 1)}"
        if not report.wanted(name):
            continue
        best = max(kernels(), key=partial(likwid, threads=threads))
        row = {"transport": "memory", "op": "sum", "threads": "all" if threads > 1 else 1, "rounds": 1, "iterations": 10}
        got = report.interleave({"ours": partial(tools.ours_row, **row), "peer": partial(likwid, best, threads)})
        report.ratio(name, "B/s", got["ours"], f"likwid-bench {best}", got["peer"], 0.95)
        with tools.spec(row) as path:
            error = tools.only_case(tools.run("run", path, "--measure-only"))["relative_error"]
        report.bound(f"{name}: relative error", f"{error:.1e}", "at most 1e-6", error <= 1e-6)
