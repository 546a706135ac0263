"""SOAK_SECONDS=600 makes this a real soak."""

import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

from harness import QUICK, Test, process_status, shell, until

SECONDS = int(os.environ.get("SOAK_SECONDS", "6"))
ROWS = [dict(transport="uct", op="am", tl="[pst][oyc][sp]*"), dict(transport="ucp", op="tag", tl="auto", size="64KiB"), dict(transport="tcp"),
        dict(transport="file", op="read", engine="uring", file_size="1MiB"), dict(transport="file", op="write", files=4, size="4KiB"),
        dict(transport="memory", op="copy", size="1MiB"), dict(transport="mpi", op="allreduce"), dict(transport="verbs", op="send")]


def holdings(pid):
    """Open descriptors, and resident bytes."""
    return len(os.listdir(f"/proc/{pid}/fd")), int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def workers(run):
    """The kernel cuts the names of both kinds of worker to this one. A worker's child has it too, until it runs a program."""
    pids = [pid for pid, _ in run.processes("perftest-worker")]
    return [pid for pid in pids if int((process_status(pid) + [0])[1]) not in pids]


def segments():
    return shell("cat /proc/sysvipc/shm; ls /dev/shm | grep -e ucx -e perftest || true")


class Soak(Test):
    def test_nothing_leaks_while_workers_are_killed(self):
        (self.folder / "scratch").mkdir()
        before, chance, samples = segments(), random.Random(1), []
        run = self.start("run", self.spec(*ROWS, metric="rate"), *QUICK, "--dir", "scratch", "--soak", f"{SECONDS}s",
                         env={"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0:detect_stack_use_after_return=0"})
        until(lambda: len(run.journal()) > 2 * len(ROWS))
        # On a slow machine, kills must leave time for cases to end.
        pause = max(0.3, (time.monotonic() - run.started) / 4)
        ranks = run.descendants("perftest")
        while time.monotonic() < run.started + SECONDS - 0.5:
            samples.append([holdings(ranks[rank]) for rank in (0, 1)])
            try:
                os.kill(chance.choice(workers(run)), signal.SIGKILL)
            except (IndexError, ProcessLookupError):
                pass
            time.sleep(chance.uniform(0, pause))
        self.finish(run, 3)

        errors = [case for case in run.cases if case["verdict"] == "error"]
        self.assertTrue(run.result["complete"] and 0 < len(errors) <= len(samples),
                        (len(samples), Counter((case["name"], case["reason"]) for case in errors).most_common(12)))
        measured = Counter(case["name"] for case in run.cases if case["value"])
        print(f"(measured, of each row: {list(measured.values())}; {len(errors)} errors) ", end="")
        if SECONDS >= 60:  # in a brief soak, every turn of a row may meet a kill
            self.assertEqual(len(measured), len(ROWS) - (not any(Path("/sys/class/infiniband").glob("*"))), measured)
        half = len(samples) // 2
        for rank in (0, 1):
            # The first quarter is a warm-up, in which buffers of a fixed size are still paged in.
            early, late = ([min(sample[rank][i] for sample in part) for i in (0, 1)] for part in (samples[half // 2:half], samples[-half // 4:]))
            print(f"(rank {rank}: {early} to {late} in {len(run.cases)} cases) ", end="")
            # Descriptors come and go with the workers, so the fewest of late must be among those seen early.
            self.assertLessEqual(late[0], max(sample[rank][0] for sample in samples[:half]))
            # Rank 0 keeps a few bytes of each case for blame, and the first 6,000 whole for the reports.
            self.assertLess(late[1] - early[1], (64 if rank == 0 else 2) << 20)
        until(lambda: not workers(run), 10)
        until(lambda: not list((self.folder / "scratch").iterdir()), 10)
        self.assertEqual(segments(), before)
