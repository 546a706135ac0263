"""Runs inside test/rig/hosts. How faults are told apart is tested on a simulated fleet, in test/sim."""

import json
import os
import signal

from fabric import RATE, Fabric, fleet, hosts, throttle
from harness import QUICK, Test, shell, until

HOSTS = hosts(8)
BANDWIDTH = dict(transport="tcp", metric="bandwidth", size="16KiB", duration="30ms")
SLOW = RATE // 5


class Traffic(Fabric):
    def measure(self, count, *options, status=0, **keys):
        return self.launch("run", self.spec({**BANDWIDTH, "device": "rail0", **keys}), *options, launcher=fleet(hosts(count)), status=status)

    def test_slow_receiver_is_found_at_the_shipped_deviation(self):
        self.add_rail(0, hosts(5))
        throttle("n4-0", None, RATE // 2)
        run = self.measure(5, "--drain", "drain", min="1 B/s", status=1)
        self.assertEqual([(suspect["host"], suspect.get("direction")) for suspect in run.result["suspects"]], [("n4", "receive")], run.out)
        self.assertEqual((self.folder / "drain").read_text(), "n4\n")

    def test_identical_sides_pass_and_are_labelled(self):
        self.add_rail(0, hosts(2))
        run = self.launch("ab", self.spec({**BANDWIDTH, "device": "rail0"}), "--b-set", "threads=1", launcher=fleet(hosts(2)))
        self.assertIn("A/A: the two sides do not differ", run.result["scope"])

    def test_figure_above_the_link_is_an_error(self):
        self.add_rail(0, hosts(2))
        run = self.measure(2, "--link-rate", "20Mb/s", status=3)
        self.assertRegex(run.cases[0]["reason"], "more than a link of 0.02 Gb/s can carry")

    def test_link_that_trained_too_low_fails(self):
        run = self.launch("run", self.spec(dict(transport="tcp", metric="latency", max="1 s", duration="1ms")),
                          "--link-rate", "200Gb/s", launcher=fleet(HOSTS[:2]), status=1)
        self.assertIn("trained at 10 Gb/s", run.out)

    def test_incast_gives_the_total_of_the_shared_port(self):
        self.add_rail(0, hosts(4))
        throttle("n2-0", None, SLOW)
        (case,) = self.measure(4, "--pairs", "incast:n2", "--measure-only", duration="400ms", rounds=3).cases
        self.assertEqual([flow["hosts"] for flow in case["flows"]], [["n1", "n2"], ["n3", "n2"], ["n4", "n2"]])
        self.assertWithin(case["value"] * 8e-6, SLOW, 0.1)


class Planning(Test):
    def test_dry_run_runs_nothing(self):
        run = self.launch("run", "qualify", "--pairs", "all", "--concurrency", "2", "--dry-run", launcher=fleet(HOSTS))
        self.assertRegex(run.out, r"(?i)expected")
        self.assertIsNone(run.result)

    def test_64_ranks(self):
        run = self.launch("run", self.spec(BANDWIDTH, dict(transport="file", op="read", share="directory", file_size="1MiB")),
                          *QUICK, launcher=fleet(HOSTS, each=8))
        self.assertMeasured(run.cases)
        self.assertEqual(sorted(rank for case in run.cases for rank in case["ranks"]), sorted([*range(64)] * 2))

    def test_soak_repeats_the_plan(self):
        run = self.launch("run", self.spec(BANDWIDTH), *QUICK, "--soak", "1.5s", launcher=fleet(HOSTS[:2]))
        self.assertEqual([case.get("lap", 0) for case in run.cases], [*range(len(run.cases))])
        self.assertGreater(min(len(run.cases), run.seconds), 1.5)

    def test_directory_that_is_not_shared(self):
        run = self.launch("run", "file-shared", "--only", "handoff bw", "--dir", "/dev/shm", launcher=fleet(HOSTS[:2]), status=3)
        self.assertError(run.cases[0], "not shared between the hosts")


class Breaks(Test):
    ARGUMENTS = ["run", "spec.yaml", "--pairs", "all", "--timeout", "3s"]

    def setUp(self):
        super().setUp()
        self.spec({**BANDWIDTH, "duration": "45ms", "min": "1 B/s", "deviation": "10000%"})

    def test_black_hole_costs_only_its_pair(self):
        # MPI keeps to the ports below 32768, where no data connection is.
        shell("""nft add table ip hole; nft 'add chain ip hole in { type filter hook input priority 0; }'
                 nft add rule ip hole in ip saddr 10.99.0.3 tcp sport ge 32768 tcp dport ge 32768 drop""", "n1")
        self.addCleanup(shell, "nft delete table ip hole", "n1")
        run = self.launch(*self.ARGUMENTS, "--set", "duration=2ms", "--timeout", "1.5s", launcher=fleet(HOSTS), status=3)
        self.assertEqual(sorted(case["hosts"] for case in run.cases if case["verdict"] != "pass"), [["n1", "n3"], ["n3", "n1"]])
        self.assertEqual((len(run.cases), run.result["complete"]), (56, True))
        self.assertEqual([suspect["kind"] for suspect in run.result["suspects"]], ["pair"])

    def break_off(self, victim, sent):
        run = self.start(*self.ARGUMENTS, launcher=fleet(HOSTS[:6]))
        until(lambda: len(run.journal()) > 1)
        ranks = run.descendants("perftest")
        os.kill({**ranks, "mpirun": run.process.pid}[victim], sent)
        run.process.wait(60)
        until(lambda: not run.descendants("perftest") and not run.descendants("perftest-worker"), 90)
        self.assertNotEqual(run.wait().status, 0)
        self.assertIn("incomplete", self.offline("check", str(run.path), "--json", "partial.json", status=3))
        return run, json.loads((self.folder / "partial.json").read_text())["results"]

    def resume(self, run, names, *options, status):
        return self.launch(*self.ARGUMENTS, *options, "--resume", str(run.path), launcher=fleet(names), status=status)

    def test_resume_has_each_case_once(self):
        for victim, sent in ((3, signal.SIGKILL), (0, signal.SIGKILL), ("mpirun", signal.SIGKILL), ("mpirun", signal.SIGINT)):
            with self.subTest(victim=victim, signal=sent):
                run, earlier = self.break_off(victim, sent)
                self.assertTrue(0 < len(earlier) < 30)
                cases = self.resume(run, HOSTS[:6], status=0).cases
                self.assertEqual((len(cases), len({tuple(case["hosts"]) for case in cases})), (30, 30))
                self.assertEqual([case["rounds"] for case in cases[:len(earlier)]], [case["rounds"] for case in earlier])

    def test_silent_host_is_named_and_can_be_left_out(self):
        run, _ = self.break_off(4, signal.SIGSTOP)
        self.assertIn("rank 4 on n5 fell silent", run.out)
        rest = ["n1", "n2", "n3", "n4", "n6"]
        self.assertIn("spec", self.resume(run, rest, "--set", "size=8", status=2).err)
        result = self.resume(run, rest, status=3).result
        self.assertEqual(len([case for case in result["results"] if "n5" not in case["hosts"]]), 20)
        self.assertEqual((result["drain"], result["scope"][-12:]), (["n5"], "left out: n5"))
