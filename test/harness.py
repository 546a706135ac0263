"""What the system, rig and guest tests share. Run as `harness.py FOLDER [PATTERN]`."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("BUILD_DIR", ".")).resolve()
PERFTEST = str(BUILD / "perftest")
FAULTS = str(BUILD / "test/system/faults.so")
RIG = str(SOURCE / "test/rig/hosts")
# Rounds that are quick, for tests of behaviour and not of speed.
QUICK = ["--set", "duration=1ms", "--set", "rounds=1", "--measure-only"]
HOSTILE = """=1+1 </script><img src=x onerror="document.title='owned'"> & 'ü' | 速度"""


class Run:
    """One launch of perftest, which goes on in the background until it is waited for."""

    def __init__(self, folder, arguments, launcher, env):
        self.path = Path(tempfile.mkdtemp(dir=folder), "result.json")
        self.started = time.monotonic()
        stored = [] if "--json" in arguments else ["--json", str(self.path)]
        self.process = subprocess.Popen(
            [*launcher, PERFTEST, *arguments, *stored], cwd=folder, env={**os.environ, **env, "OMPI_TEST_RUN": str(self.path)},
            text=True, errors="replace", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def wait(self):
        try:
            self.out, self.err = self.process.communicate(timeout=400)
        finally:
            self.process.kill()
        self.seconds = time.monotonic() - self.started
        self.status = self.process.returncode
        self.result = json.loads(self.path.read_text()) if self.path.exists() else None
        self.cases = self.result["results"] if self.result else []
        return self

    def case(self, name):
        (found,) = [case for case in self.cases if case["name"] == name]
        return found

    def journal(self):
        path = Path(f"{self.path}.journal")
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in lines]

    def processes(self, name):
        """The id and environment of each of this run's processes that runs a program, newest first. Those on
        other hosts are no children of the launcher, so they go by their environment."""
        for folder in sorted(Path("/proc").glob("[0-9]*"), key=lambda folder: -int(folder.name)):
            try:
                if (folder / "comm").read_text().strip() == name:
                    env = dict(entry.partition("=")[::2] for entry in (folder / "environ").read_text().split("\0"))
                    if env.get("OMPI_TEST_RUN") == str(self.path):
                        yield int(folder.name), env
            except OSError:
                pass

    def descendants(self, name):
        """The ids of those processes, by rank. The oldest of a rank wins."""
        return {int(env["OMPI_COMM_WORLD_RANK"]): pid for pid, env in self.processes(name)}

    def busy_worker(self, rank, seconds=0.25):
        """The worker of a rank, once it has spent this much CPU time and so is inside a round."""
        def look():
            pid = self.descendants("perftest-worker").get(rank)
            return pid if pid and cpu_seconds(pid) >= seconds else None
        return until(look)


def faulty(**faults):
    """A row's `env` that gives its workers faults; see system/faults.c."""
    return {"LD_PRELOAD": FAULTS, **{f"FAULT_{name.upper()}": value for name, value in faults.items()}}


def process_status(pid):
    """The fields of /proc/PID/stat from the state on. A process that is gone has only a zombie's state."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    except OSError:
        return ["Z"]


def cpu_seconds(pid):
    return sum(map(int, process_status(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def is_alive(pid):
    return process_status(pid)[0] != "Z"


def until(look, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return found


def stall(pid, seconds):
    os.kill(pid, signal.SIGSTOP)
    until(lambda: process_status(pid)[0] == "T")
    time.sleep(seconds)
    os.kill(pid, signal.SIGCONT)


def shell(command, host=None):
    prefix = [RIG, "on", host] if host else []
    return subprocess.run([*prefix, "sh", "-ec", command], check=True, text=True, stdout=subprocess.PIPE).stdout


def mpirun(*options, ranks=2):
    """Without the wait that mpirun otherwise adds after any rank has exited with a failure."""
    return ["mpirun", "-np", str(ranks), "--oversubscribe", "--mca", "odls_base_sigkill_timeout", "0", *options]


class Test(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, text):
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    def spec(self, *rows, name="spec.yaml", **defaults):
        named = [{"name": f"row {i}", **row} for i, row in enumerate(rows)]
        return self.write(name, json.dumps({"version": 1, "defaults": defaults, "tests": named}, ensure_ascii=False))

    def start(self, *arguments, launcher=None, env=None):
        run = Run(self.folder, arguments, mpirun() if launcher is None else launcher, env or {})
        self.addCleanup(run.process.kill)
        return run

    def launch(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, **options), status)

    def finish(self, run, status):
        run.wait()
        allowed = status if isinstance(status, tuple) else (status,)
        self.assertIn(run.status, allowed, f"\n{run.out}{run.err}")
        return run

    def offline(self, *arguments, status=0):
        done = subprocess.run([PERFTEST, *arguments], cwd=self.folder, text=True, capture_output=True, timeout=120)
        self.assertEqual(done.returncode, status, f"\n{done.stdout}{done.stderr}")
        return done.stdout + done.stderr

    def assertMeasured(self, cases):
        self.assertTrue(cases)
        for case in cases:
            self.assertGreater(case["value"] or 0, 0, case)

    def assertError(self, case, pattern):
        self.assertEqual((case["verdict"], case["value"]), ("error", None), case)
        self.assertRegex(case["reason"], pattern)

    def assertWithin(self, value, expected, share):
        self.assertAlmostEqual(value, expected, delta=expected * share)

    def assertReadsKnownLink(self, row, expected, share, **options):
        """A busy machine slows an emulated link, and never speeds it up. So no median may be better
        than `expected` by more than `share`, but only one round of many has to come that close.
        Returns every round."""

        def slowness(value):
            return (value / expected - 1) * (1 if row["metric"] == "latency" else -1)

        rounds = []
        for _ in range(30):
            (case,) = self.launch("run", self.spec(row), "--measure-only", **options).cases
            print(f"(median {case['value'] / expected:.3f} of the link's) ", end="")
            self.assertGreater(slowness(case["value"]), -min(share, 0.03), case)
            rounds += case["rounds"]
            if min(map(slowness, rounds)) <= share:
                return rounds
        self.fail(f"no round read {expected:g} within {share:.0%}: {rounds}")


if __name__ == "__main__":
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in sys.argv[2:]] or None
    outcome = unittest.TextTestRunner(verbosity=2, stream=sys.stdout).run(loader.discover(sys.argv[1]))
    failed = len(outcome.failures) + len(outcome.errors)
    passed = max(outcome.testsRun - failed - len(outcome.skipped), 0)
    print(f"{passed} passed, {failed} failed, {len(outcome.skipped)} skipped")
    sys.exit(failed > 0 or passed == 0)
