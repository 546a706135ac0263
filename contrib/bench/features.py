"""Each command for a fleet, on simulated ones of two sizes: the CPU time and memory that rank 0 needs."""

import os
import subprocess
import tempfile

import report
import scale
import tools

SIZES, RAILS = (70, 700), "4"
RATE = "--link-rate 400Gb/s"
# A name, a fabric of test/sim/scale.c or None for no fleet, a command, and its status. Later ones read what earlier ones wrote.
COMMANDS = [
    ("inventory", "healthy", "inventory -o site.yaml", 0),
    ("inventory --site", "healthy", "inventory --site site.yaml", 0),
    ("qualify, slow ports", "ports", "run qualify --site site.yaml --json ports.json", 1),
    ("--retest", "healthy", "run qualify --retest ports.json --json again.json", 0),
    ("merge", None, "merge ports.json again.json -o final.json", 0),
    ("qualify --routes, a slow cable", "tree", f"run qualify {RATE} --json tree.json", 1),
    ("check of that", None, "check tree.json", 1),
    ("report of that", None, "report tree.json --html out.html --junit out.xml --markdown out.md --csv out.csv", 0),
    ("qualify, a slow hashed path", "hashed", f"run qualify {RATE} --json hashed.json", 1),
    ("qualify, every port under its contract", "healthy", "run qualify --link-rate 800Gb/s --json under.json", 1),
    ("congestion", "healthy", f"run congestion {RATE} --json congestion.json", 0),
    ("mpi", "healthy", f"run mpi {RATE} --json mpi.json", 0),
    ("verbs", "healthy", f"run verbs {RATE} --skip ud* --json verbs.json", 0),
    ("layers", "healthy", f"run layers {RATE} --json layers.json", 0),
]


def cost(hosts: int, fabric: str | None, command: str, status: int) -> tuple[float, int]:
    """A simulated fleet's own time is not counted, but its memory is."""
    words = [str(tools.BUILD / "test/sim/scale"), str(hosts), RAILS, fabric, "0", "0", command] if fabric else [tools.PERFTEST, *command.split()]
    with tempfile.TemporaryFile("w+") as out, subprocess.Popen(words, cwd=str(hosts), stdout=out, stderr=subprocess.DEVNULL) as process:
        _, ended, usage = os.wait4(process.pid, 0)
        out.seek(0)
        got, _, seconds = map(float, out.read().split()) if fabric else (os.waitstatus_to_exitcode(ended), 0, usage.ru_utime + usage.ru_stime)
    if got != status:
        raise RuntimeError(f"{command}, on {hosts} hosts: exit {got:.0f}")
    return seconds, usage.ru_maxrss * 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for hosts in SIZES:
            os.mkdir(str(hosts))
        for name, fabric, command, status in COMMANDS:
            if report.wanted(name):
                scale.in_step(f"{name}: {SIZES[0]} hosts; {SIZES[1]}", *(cost(hosts, fabric, command, status) for hosts in SIZES))
