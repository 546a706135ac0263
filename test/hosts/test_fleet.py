"""Runs inside test/rig/hosts. REPEATS=N repeats each search for a fault."""

import json
import os
import signal

from harness import QUICK, RIG, Test, mpirun, shell, until

HOSTS = [f"n{i}" for i in range(1, 9)]
BANDWIDTH = dict(transport="tcp", metric="bandwidth", size="16KiB", duration="30ms")
# The real CPUs move every packet of every link, so a busy machine slows the healthy links too.
# Hence jumbo frames, low rates (in Mb/s), and limits far from both a healthy link and a slow one.
HEALTHY, SLOW = 80, 16
RANKED = {**BANDWIDTH, "deviation": "125%", "budget": "15s"}
CONTRACTED = {**RANKED, "min": "35% link"}


def fleet(hosts=HOSTS, each=1):
    return mpirun("-H", ",".join(f"{host}:{each}" for host in hosts), ranks=len(hosts) * each)


def throttle(device, host, rate):
    shell(f"tc qdisc replace dev {device} root tbf rate {rate}mbit burst 20kb limit 1mb", host)


def set_mtu(mtu, host):
    shell(f"ip link set {host} mtu {mtu}; {RIG} on {host} ip link set net0 mtu {mtu}")


class Throttled(Test):
    def setUp(self):
        super().setUp()
        for host in HOSTS:
            set_mtu(9000, host)
            self.addCleanup(set_mtu, 1500, host)
            throttle("net0", host, HEALTHY)
            self.addCleanup(shell, "tc qdisc delete dev net0 root", host)

    def slow_receiver(self, host):
        throttle(host, None, SLOW)
        self.addCleanup(shell, f"tc qdisc delete dev {host} root")

    def slow_host(self, host):
        throttle("net0", host, SLOW)
        self.slow_receiver(host)


class Blame(Throttled):
    def expect(self, suspects, *options, status=1):
        for _ in range(int(os.environ.get("REPEATS", "1"))):
            run = self.launch("run", self.spec(CONTRACTED), "--pairs", "all", "--link-rate", "100Mb/s",
                              "--drain", "drain", *options, launcher=fleet(), status=status)
            self.assertEqual(sorted((suspect["kind"], *sorted(suspect["hosts"])) for suspect in run.result["suspects"]), suspects, run.out)
            self.assertEqual(len({tuple(case["hosts"]) for case in run.cases}), 56)
        return run

    def test_healthy_fleet(self):
        self.expect([], status=0)

    def test_slow_host(self):
        self.slow_host("n3")
        shell("ip link set net0 mtu 8000", "n3")
        self.assertIn("net0 mtu: 8000 on n3, but 9000 on 7 others", self.expect([("node", "n3")]).out)
        self.assertEqual((self.folder / "drain").read_text(), "n3\n")

    def test_two_slow_hosts(self):
        self.slow_host("n1")
        self.slow_host("n6")
        self.expect([("node", "n1"), ("node", "n6")])

    def test_slow_direction(self):
        self.slow_receiver("n5")
        self.assertEqual(self.expect([("direction", "n5")]).result["suspects"][0]["direction"], "receive")

    def test_bad_pair(self):
        for host, peer in (("n2", 7), ("n7", 2)):
            shell(f"""tc qdisc replace dev {host} root handle 1: htb
                      tc class add dev {host} parent 1: classid 1:1 htb rate {SLOW}mbit quantum 9014
                      tc filter add dev {host} parent 1: u32 match ip src 10.99.0.{peer} flowid 1:1""")
            self.addCleanup(shell, f"tc qdisc delete dev {host} root")
        self.expect([("pair", "n2", "n7")])
        self.assertEqual((self.folder / "drain").read_text(), "")

    def test_uniformly_slow_fleet(self):
        for host in HOSTS:
            throttle("net0", host, SLOW)
        self.assertEqual({case["verdict"] for case in self.expect([]).cases}, {"fail"})

    def test_outlier_fails_without_any_limit(self):
        self.slow_host("n4")
        run = self.launch("run", self.spec(RANKED), "--pairs", "random:2", launcher=fleet(), status=1)
        self.assertEqual([suspect["host"] for suspect in run.result["suspects"]], ["n4"])
        self.assertIn("slower than the fleet's median", run.out)

    def test_one_slow_host_of_four_spoils_half_the_pairs_and_is_named(self):
        self.slow_host("n2")
        run = self.launch("run", self.spec(RANKED), "--pairs", "all", launcher=fleet(HOSTS[:4]), status=1)
        self.assertEqual(run.result["drain"], ["n2"])


class Contract(Throttled):
    def test_figure_above_the_link_is_an_error(self):
        run = self.launch("run", self.spec(BANDWIDTH), "--link-rate", "20Mb/s", launcher=fleet(HOSTS[:2]), status=3)
        self.assertRegex(run.cases[0]["reason"], "more than a link of 0.02 Gb/s can carry")

    def test_link_that_trained_too_low_fails(self):
        run = self.launch("run", self.spec(dict(transport="tcp", metric="latency", max="1 s", duration="1ms")),
                          "--link-rate", "200Gb/s", launcher=fleet(HOSTS[:2]), status=1)
        self.assertIn("trained at 10 Gb/s", run.cases[0]["reason"])

    def test_competing_flows_give_their_total(self):
        self.slow_receiver("n2")
        spec = self.spec({**BANDWIDTH, "duration": "400ms", "rounds": 3})
        (case,) = self.launch("run", spec, "--pairs", "incast:n2", "--measure-only", launcher=fleet(HOSTS[:4])).cases
        self.assertEqual([flow["hosts"] for flow in case["flows"]], [["n1", "n2"], ["n3", "n2"], ["n4", "n2"]])
        self.assertTrue(0.6 < case["value"] * 8e-6 / SLOW < 1.2, case)
        cases = self.launch("run", spec, "--pairs", "bisection", "--measure-only", launcher=fleet(HOSTS[4:])).cases
        self.assertEqual([len(case["flows"]) for case in cases], [2, 2])
        self.assertTrue(all(1.1 < case["value"] * 8e-6 / HEALTHY < 2.1 for case in cases), cases)


class Planning(Test):
    def test_dry_run_runs_nothing(self):
        run = self.launch("run", "qualify", "--pairs", "all", "--concurrency", "2", "--dry-run", launcher=fleet())
        self.assertRegex(run.out, r"(?i)expected")
        self.assertIsNone(run.result)

    def test_64_ranks(self):
        run = self.launch("run", self.spec(BANDWIDTH, dict(transport="file", op="read", share="directory", file_size="1MiB")),
                          *QUICK, launcher=fleet(each=8))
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
        run = self.launch(*self.ARGUMENTS, "--set", "duration=2ms", "--timeout", "1.5s", launcher=fleet(), status=3)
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

    def resume(self, run, hosts, *options, status):
        return self.launch(*self.ARGUMENTS, *options, "--resume", str(run.path), launcher=fleet(hosts), status=status)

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
        result = self.resume(run, rest, status=(0, 3)).result
        self.assertEqual(len([case for case in result["results"] if "n5" not in case["hosts"]]), 20)
        self.assertEqual((result["drain"], result["scope"][-12:]), (["n5"], "left out: n5"))
