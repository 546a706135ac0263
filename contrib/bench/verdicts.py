"""How often the verdict is right, on real runs within one host."""

import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Sequence

import report
import tools

SUITE = [{"transport": "uct", "tl": "posix", "op": "am", "metric": "latency"},
         {"transport": "uct", "tl": "posix", "op": "put", "metric": "rate"},
         {"transport": "tcp", "metric": "latency"}, {"transport": "tcp", "metric": "bandwidth", "size": "1MiB"}]
COPYING = {"transport": "uct", "tl": "posix", "op": "put", "layout": "bcopy", "size": 64, "metric": "rate"}


def default_runs() -> None:
    count, passed, longest = max(report.RUNS // 5, 1), 0, 0.0
    for _ in range(count):
        start = time.monotonic()
        passed += tools.run()["verdict"] == "pass"
        longest = max(longest, time.monotonic() - start)
    report.bound("default run", f"{passed} of {count} pass; at most {longest:.1f} s", "all; 15 s", passed == count and longest <= 15)


def tenfold(name: str, row: str, usual: tools.Json, slowed: tools.Json) -> None:
    before, after = ([case["value"] for case in result["results"] if case["name"] == row and case["tl"] in ("posix", None)][0]
                     for result in (usual, slowed))
    report.bound(f"default run, {name}", f"{row} {before / after:.1f} times slower: {slowed['verdict']}", "fail", slowed["verdict"] == "fail")


def tenfold_slowdowns() -> None:
    usual = tools.run()
    copy_s = 2048 / next(case["value"] for case in usual["results"] if case["name"] == "put bcopy bw" and case["value"])
    with tools.spec(COPYING) as path:
        turn_s = 1e-3 / tools.only_case(tools.run("run", path, *tools.spinning("--set", 1000)))["value"]
    tenfold("slow shared memory", "put bcopy bw", usual, tools.run(*tools.spinning("--set", round(9 * copy_s / turn_s))))
    rate = next(case["value"] for case in usual["results"] if case["name"] == "tcp bw") / 10
    tools.output(["tc", "qdisc", "add", "dev", "lo", "root", "tbf", "rate", f"{rate:.0f}bps", "burst", "256kb", "latency", "50ms"])
    tenfold("slow loopback", "tcp bw", usual, tools.run())
    tools.output(["tc", "qdisc", "delete", "dev", "lo", "root"])


def comparisons(rows: Sequence[tools.Json], options: Sequence[str], runs: int, launcher: Sequence[str] = tools.MPIRUN) -> tuple[int, list[tools.Json]]:
    """The number of runs that fail, and all their cases."""
    with tools.spec(*rows) as path:
        results = [tools.run("ab", path, *options, launcher=launcher) for _ in range(runs)]
    return sum(result["verdict"] == "fail" for result in results), [case for result in results for case in result["results"]]


def identical_sides(name: str, runs: int, least_passing: float) -> None:
    failed, cases = comparisons(SUITE, [], runs)
    counts, seconds = Counter(case["verdict"] for case in cases), statistics.median(case["seconds"] for case in cases)
    report.bound(name, f"{failed} of {runs} runs fail; {counts['pass']} of {len(cases)} cases pass; median {seconds:.1f} s",
                 "at most 1%" + f"; {least_passing:.0%}; 2 s" * (least_passing > 0),
                 failed <= runs / 100 and not counts["error"] and (not least_passing or (counts["pass"] >= least_passing * len(cases) and seconds <= 2)))


def slowdown(name: str, row: tools.Json, options: Sequence[str], launcher: Sequence[str] = tools.MPIRUN) -> None:
    if not report.wanted(name):
        return
    failed, cases = comparisons([row], options, report.RUNS, launcher)
    passed = sum(case["verdict"] == "pass" for case in cases)
    size, seconds = (statistics.median(case[key] for case in cases) for key in ("slowdown", "seconds"))
    report.bound(name, f"reads {size:.1%}; {failed} of {len(cases)} fail, {passed} pass; median {seconds:.1f} s", "95% fail, 1% pass; 2 s",
                 failed >= 0.95 * len(cases) and passed <= len(cases) / 100 and seconds <= 2)


def tolerance_for(percent: int) -> list[str]:
    return ["--tolerance", "2%", "--set", "budget=30s"] if percent == 5 else []


def main() -> None:
    if report.wanted("default run"):
        default_runs()
        tenfold_slowdowns()
    if report.wanted("ab, identical sides"):
        identical_sides("ab, identical sides", report.RUNS, 0.9)
    if report.wanted("ab, identical sides, a core loaded"):
        with subprocess.Popen(tools.pinned(0, "sha256sum", "/dev/zero")) as load:
            try:
                identical_sides("ab, identical sides, a core loaded", max(report.RUNS // 5, 1), 0)
            finally:
                load.kill()
    for percent in (10, 5):
        slowdown(f"ab, {percent}% more work on shared memory", COPYING,
                 [*tools.spinning("--a-env", 200), *tools.spinning("--b-env", 200 + 2 * percent), *tolerance_for(percent)])
