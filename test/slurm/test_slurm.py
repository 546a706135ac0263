"""Runs inside test/rig/hosts and test/rig/slurm, with three nodes."""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

from harness import BUILD, QUICK, RIG, SOURCE, Test, shell, until

NODES = ["n1", "n2", "n3"]
SRUN = ["srun", "--nodes=3", "--ntasks-per-node=1"]
# Cases that take long enough for a rank to die between the first and the last.
SLOW = ["--pairs", "all", "--set", "rounds=1", "--set", "duration=300ms", "--set", "wait=sleep", "--measure-only"]


def kill_rank(rank, journal):
    """Once a case is stored, which it returns. The rig has its own process ids, so every perftest in view is ours."""
    line = until(lambda: journal.exists() and re.search(r'^{"name": .*\n', journal.read_text(), re.M))
    for pid in shell("pgrep -x perftest").split():
        if f"PMIX_RANK={rank}" in Path(f"/proc/{pid}/environ").read_text().split("\0"):
            os.kill(int(pid), signal.SIGKILL)
            return json.loads(line[0])
    raise AssertionError(f"rank {rank} is not running")


class Slurm(Test):
    def setUp(self):
        super().setUp()
        self.addCleanup(until, lambda: not shell("squeue --noheader"))
        self.addCleanup(shell, "scancel --partition=rig")
        self.latency = self.spec(dict(transport="tcp", metric="latency"))


class Launch(Slurm):
    def test_the_manuals_commands(self):
        commands = re.findall(r"^\$ (s(?:run|alloc) .*) perftest$", (SOURCE / "docs/launching.md").read_text(), re.M)
        self.assertEqual([command.split()[0] for command in commands], ["srun", "salloc"])
        for command in commands:
            run = self.launch("run", self.latency, *QUICK, launcher=shlex.split(command))
            self.assertMeasured(run.cases)
            self.assertEqual(run.cases[0]["hosts"], ["n1", "n2"])

    def test_srun_passes_the_verdict_on(self):
        run = self.launch("run", self.latency, "--set", "max=1ns", "--set", "duration=1ms", launcher=[*SRUN, "--mpi=pmix"], status=1)
        self.assertEqual(sorted(run.result["hosts"]), NODES)

    def test_mpi_rows_are_a_job_of_their_own(self):
        run = self.launch("run", "mpi", "--only", "allreduce latency", *QUICK, launcher=[*SRUN, "--mpi=pmix"])
        self.assertMeasured(run.cases)
        self.assertEqual((run.cases[0]["hosts"], run.cases[0]["device"]), (NODES, "net0"))

    def test_plain_srun_names_the_option_once(self):
        for options in ([], ["-K"]):
            run = self.launch("run", self.latency, launcher=[*SRUN, *options], status=2)
            self.assertEqual(run.err.count("perftest:"), 1, run.err)
            self.assertIn("`srun --mpi=pmix`", run.err)

    def test_pasted_line_in_an_allocation(self):
        run = self.launch("n3", "-t", "tag_lat", "-n", "100", launcher=["salloc", "--nodes=3", RIG, "on", "n1"])
        self.assertEqual(run.cases[0]["hosts"], ["n1", "n3"])


class KilledRank(Slurm):
    def lose_n3(self, *options):
        run = self.start("run", self.latency, *SLOW, "--timeout", "2s", launcher=[*SRUN, "--mpi=pmix", *options])
        kill_rank(2, Path(f"{run.path}.journal"))
        self.finish(run, (3, 128 + signal.SIGKILL))
        self.assertIn("n3: task 2: Killed", run.err)
        self.assertEqual((run.result["verdict"], run.result["complete"]), ("error", False))
        self.assertMeasured(run.cases[:1])
        return [suspect["hosts"] for suspect in run.result["suspects"]]

    def test_srun_lets_the_others_name_it(self):
        self.assertEqual(self.lose_n3(), [["n3"]])

    def test_srun_ends_the_others_and_they_still_name_it(self):
        self.assertEqual(self.lose_n3("-K"), [["n3"]])


class ExampleJob(Slurm):
    def submit(self):
        env = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}", "LINK_RATE": "1Gb/s", "MANAGEMENT_INTERFACE": "net0"}
        script = SOURCE / "contrib/examples/qualify.sbatch"
        return subprocess.check_output(["sbatch", "--parsable", "--nodes=3", "--output=job.out", script, "--only", "tcp sleeping latency", *SLOW],
                                       cwd=self.folder, env=env, text=True).strip()

    def outcome(self, job):
        until(lambda: not shell(f"squeue --noheader --jobs={job}"))
        status = int(re.search(r"ExitCode=(\d+)", shell(f"scontrol show job {job}"))[1])
        print((self.folder / "job.out").read_text() if status not in (0, 3, 137) else "", end="")
        return status, json.loads((self.folder / "qualify.json").read_text())

    def test_a_second_submission_goes_on(self):
        job = self.submit()
        # mpirun may end rank 0 before it can write more than the journal.
        first = kill_rank(2, self.folder / "qualify.json.journal")
        status, broken = self.outcome(job)
        self.assertEqual((status != 0, broken["verdict"], broken["complete"]), (True, "error", False))
        self.assertMeasured([first])

        status, whole = self.outcome(self.submit())
        self.assertEqual((status, whole["complete"]), (0, True), (self.folder / "job.out").read_text())
        self.assertMeasured(whole["results"])
        self.assertEqual(sorted(sorted(case["hosts"]) for case in whole["results"]), [[a, b] for a in NODES for b in NODES if a < b])
        self.assertEqual(whole["results"][0]["rounds"], first["rounds"])
        self.assertIn("tcp sleeping latency", (self.folder / "qualify.html").read_text())
