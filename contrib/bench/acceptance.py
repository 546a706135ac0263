"""How long `qualify` takes: on eight hosts made of namespaces, and on big simulated fleets.
BASELINE=PATH names another build's perftest to set the first against."""

import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import fleet
import report
import tools

QUALIFY = ["run", "qualify", "--only", "tcp*", "--pairs", "all", "--set", "device=rail*", "--link-rate", "200Mb/s"]
LAUNCHER = [*fleet.ALL, "--mca", "btl_tcp_if_include", "net0"]
# In microseconds: what a round costs besides its messages, and one message costs rank 0. docs/benchmarks.md has their origin.
ROUND_US, MESSAGE_US = 13400, 10


def add_rails() -> None:
    for rail in (0, 1):
        tools.output(["ip", "link", "add", f"switch{rail}", "up", "mtu", "9000", "type", "bridge"])
        for host in fleet.HOSTS:
            tools.output(["sh", "-ec", f"ip link add {host}-{rail} up mtu 9000 master switch{rail} type veth "
                                       f"peer name rail{rail} mtu 9000 netns $(cat $RIG_STATE/{host})"])
            tools.output(fleet.on(host, "sh", "-ec", f"ip address add 10.{rail}.0.{host[1:]}/24 dev rail{rail}; ip link set rail{rail} up"))
            fleet.throttle(host, f"rail{rail}", 200)


def seconds(program: str, *options: str) -> float:
    start = time.monotonic()
    tools.output([*LAUNCHER, program, *QUALIFY, *options])
    return time.monotonic() - start


def eight_hosts() -> None:
    add_rails()
    baseline = os.environ.get("BASELINE")
    plain = (baseline,) if baseline else (tools.PERFTEST, "--set", "rails=each", "--set", "screen=false")
    samples = report.interleave({"ours": lambda: seconds(tools.PERFTEST), "theirs": lambda: seconds(*plain)})
    report.ratio("qualify's TCP rows, all pairs of 8 hosts on 2 rails", "s", samples["ours"],
                 "the baseline" if baseline else "one port at a time, unscreened", samples["theirs"], 4)
    fleet.throttle("n5", "rail1", 170)
    named = [[(suspect.get("host"), suspect.get("device")) for suspect in tools.run(*QUALIFY, launcher=LAUNCHER)["suspects"]]
             for _ in range(report.REPEATS)]
    found = named.count([("n5", "rail1")])
    report.bound("the same, with a port 15% slow", f"named in {found} of {len(named)}", "all", found == len(named))


def simulated(hosts: int, pairs: str, most_seconds: float) -> None:
    """The peak of memory is that of the largest run so far."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "result.json")
        printed = subprocess.run([tools.BUILD / "test/sim/scale", str(hosts), "8", "healthy", str(ROUND_US), str(MESSAGE_US),
                                  f"run qualify --link-rate 400Gb/s --pairs {pairs} --json {path}"], text=True, capture_output=True, check=True)
        size = path.stat().st_size
    status, took, busy = map(float, printed.stdout.split())
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    report.bound(f"qualify, {hosts:,} simulated hosts on 8 rails, --pairs {pairs}",
                 f"{took:.0f} s, of which rank 0 is busy for {busy:.0f}; {peak >> 20} MiB; a result of {size / 1e6:.0f} MB",
                 f"a pass in {most_seconds:.0f} s, 1 GiB, 1 GB", status == 0 and took <= most_seconds and peak <= 1 << 30 and size < 1e9)


def main() -> None:
    if report.wanted("eight hosts"):
        eight_hosts()
    for hosts, pairs, most_seconds in ((1024, "cover", 120), (10000, "cover", 600), (1024, "all", 600)):
        if report.wanted(f"{pairs} of {hosts}"):
            simulated(hosts, pairs, most_seconds)
