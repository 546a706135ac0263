"""Eight hosts made of namespaces, on throttled links: see test/rig/hosts."""

import json
import statistics
import tempfile
import time
from contextlib import ExitStack
from itertools import permutations
from pathlib import Path
from typing import Any

import report
import tools
import verdicts

HOSTS = [f"n{i}" for i in range(1, 9)]
ALL = ["mpirun", "-H", ",".join(HOSTS)]
TWO = [*tools.MPIRUN, "-H", "n1,n2", "--mca", "btl_tcp_if_include", "net0"]
STREAM = {"transport": "tcp", "metric": "bandwidth", "size": "64KiB", "device": "net0"}
PINGPONG = {"transport": "tcp", "metric": "latency", "wait": "sleep", "device": "net0"}
STEPS = 2 * (len(HOSTS) - 1)


def on(host: str, *command: str) -> list[str]:
    return [str(tools.RIG / "hosts"), "on", host, *command]


def throttle(host: str, device: str, megabits: float) -> None:
    tools.output(on(host, "tc", "qdisc", "replace", "dev", device, "root", "tbf", "rate", f"{megabits * 1000:.0f}kbit", "burst", "32kb", "latency", "50ms"))


def known_link() -> None:
    """Headers leave 1448 bytes of each 1514 for data."""
    rows: list[dict[str, Any]] = [{"size": ["4KiB", "1MiB"]}, {"transport": "ucp", "op": "tag"}, {"transport": "uct", "tl": "tcp", "op": "put"},
                                  {"transport": "uct", "tl": "tcp", "op": "am", "layout": "bcopy", "size": 1000}]
    with tools.spec(*({**STREAM, **row} for row in rows)) as path:
        rates = [case["value"] * 8 for _ in range(report.REPEATS) for case in tools.run("run", path, "--measure-only", launcher=TWO)["results"]]
    report.bound("a link of 200 Mb/s, by TCP, UCT and UCP", f"{report.show(min(rates), 'b/s')} to {report.show(max(rates), 'b/s')}", "191 Mb/s within 3%",
                 all(abs(rate / (200e6 * 1448 / 1514) - 1) <= 0.03 for rate in rates))


def all_pairs() -> None:
    """Each directed pair gets a second of latency and a second of bandwidth."""
    start = time.monotonic()
    with tools.spec(*({**row, "duration": "167ms"} for row in (STREAM, PINGPONG))) as path:
        tools.run("run", path, "--pairs", "all", "--measure-only", launcher=ALL)
    middle = time.monotonic()
    with ExitStack() as servers:
        for host in HOSTS:
            servers.enter_context(tools.server(on(host, "qperf", "-lp", tools.PORT), prefix=on(host)))
        for sender, receiver in permutations(HOSTS, 2):
            tools.output(on(sender, "qperf", receiver, "-lp", tools.PORT, "-t", "1", "tcp_lat", "tcp_bw"))
    report.ratio("all pairs of 8 hosts", "s", [middle - start], "qperf, pair by pair", [time.monotonic() - middle], 2)


def scheduling() -> None:
    with tools.spec({**PINGPONG, "iterations": 1, "warmup": 0}) as path:
        runs = [tools.run("run", path, "--pairs", "all", "--measure-only", launcher=ALL) for _ in range(report.REPEATS)]
    cost = statistics.median(run["seconds"] for run in runs) / STEPS / len(runs[0]["results"][0]["rounds"])
    report.bound("scheduling, for each round of pairs", report.show(cost, "s"), "at most 20 ms", cost <= 0.02)


def slower_link() -> None:
    tools.output(on("n1", "sh", "-ec", "ip link add slow type veth peer name slow netns $(cat $RIG_STATE/n2)"))
    for i in (1, 2):
        tools.output(on(f"n{i}", "sh", "-ec", f"ip address add 10.96.0.{i}/24 dev slow; ip link set slow up"))
    for percent in (10, 5):
        throttle("n1", "slow", 200 / (1 + percent / 100))
        verdicts.slowdown(f"ab, a link {percent}% slower", STREAM, ["--b-set", "device=slow", *verdicts.tolerance_for(percent)], TWO)


def calibration() -> None:
    with tempfile.TemporaryDirectory() as folder, tools.spec(STREAM, PINGPONG) as path:
        for i in range(10):
            Path(folder, f"{i}.json").write_text(json.dumps(tools.run("run", path, "--measure-only", launcher=TWO)), encoding="utf-8")
        tools.output([tools.PERFTEST, "calibrate", folder, "-o", f"{folder}/site.yaml"])
        judged = ["run", path, "--envelope", f"{folder}/site.yaml"]
        outcomes = [tools.run(*judged, launcher=TWO)["verdict"] for _ in range(max(report.RUNS // 2, 1))]
        throttle("n1", "net0", 160)
        throttled = tools.run(*judged, launcher=TWO)["verdict"]
    report.bound("envelope calibrated from 10 runs",
                 f"{outcomes.count('fail')} of {len(outcomes)} fail, {outcomes.count('pass')} pass; link throttled 20%: {throttled}",
                 "at most 2%; fail", outcomes.count("fail") <= len(outcomes) / 50 and throttled == "fail")


def main() -> None:
    for host in HOSTS:
        throttle(host, "net0", 200)
    slower_link()
    for name, part in (("a link of", known_link), ("all pairs", all_pairs), ("scheduling", scheduling), ("envelope calibrated", calibration)):
        if report.wanted(name):
            part()
