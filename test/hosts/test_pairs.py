"""Runs inside test/rig/hosts."""

from harness import QUICK, Test, mpirun, shell

# What is left of 200 Mb/s after the Ethernet, IP and TCP headers of 1500-byte packets.
PAYLOAD_RATE = 200e6 / 8 * 1448 / 1514
TWO = mpirun("-H", "n1,n2")


class Throttled(Test):
    def setUp(self):
        super().setUp()
        shell("tc qdisc add dev net0 root tbf rate 200mbit burst 64kb latency 50ms", "n1")
        self.addCleanup(shell, "tc qdisc delete dev net0 root", "n1")

    def test_bandwidth_reads_the_link(self):
        for row in (dict(transport="tcp", size="4KiB"), dict(transport="tcp", size="1MiB"), dict(transport="ucp", op="tag", size="64KiB"),
                    dict(transport="uct", tl="tcp", op="am", layout="bcopy", size=1000), dict(transport="uct", tl="tcp", op="put", size="64KiB")):
            with self.subTest(**row):
                self.assertReadsKnownLink({**row, "metric": "bandwidth", "device": "net0"}, PAYLOAD_RATE, 0.03, launcher=TWO)

    def test_short_stream_is_timed_to_its_delivery(self):
        rows = [dict(transport="tcp"), dict(transport="uct", tl="tcp", op="am"), dict(transport="ucp", tl="tcp", op="tag")]
        spec = self.spec(*rows, metric="bandwidth", size=4096, iterations=100, warmup=0)
        for case in self.launch("run", spec, "--measure-only", launcher=TWO).cases:
            self.assertLessEqual(max(case["rounds"]), 409600 / ((409600 - 65536) / 25e6))


class Paths(Test):
    def test_ranks_pair_across_hosts(self):
        run = self.launch("run", self.spec(dict(transport="tcp", metric="latency"), dict(transport="file", op="read")),
                          *QUICK, launcher=mpirun("-H", "n1:2,n2:2", ranks=4))
        self.assertEqual([case["ranks"] for case in run.cases], [[0, 2], [1, 3], [0], [2]])
        self.assertMeasured(run.cases)

    def test_devices_pair_by_subnet(self):
        shell("ip link add docker0 up type bridge; ip address add 172.17.0.1/16 dev docker0", "n1")
        shell("ip link add rail-a type veth peer name rail-b netns $(cat $RIG_STATE/n2)\n"
              "ip address add 10.96.0.1/24 dev rail-a; ip link set rail-a up", "n1")
        shell("ip address add 10.96.0.2/24 dev rail-b; ip link set rail-b up", "n2")
        self.addCleanup(shell, "ip link delete docker0; ip link delete rail-a", "n1")
        rows = [dict(transport="tcp"), dict(transport="tcp", family="ipv6", device="net0"), dict(transport="uct", op="am")]
        launcher = mpirun("-H", "n1,n2", "--mca", "btl_tcp_if_include", "net0")
        run = self.launch("run", self.spec(*rows, metric="latency"), *QUICK, launcher=launcher)

        def paths(name):
            return sorted([end["device"] for end in case["ends"]] for case in run.cases
                          if case["name"] == name and case["value"])

        self.assertEqual(paths("row 0"), [["net0", "net0"], ["rail-a", "rail-b"]])
        self.assertEqual(paths("row 2"), paths("row 0"))
        self.assertEqual(run.case("row 1")["ends"][1]["address"], "fd99::2")
        self.assertEqual({case["tl"] for case in run.cases if "another host" in case["reason"]}, {"posix", "sysv", "cma"})

    def test_named_shared_memory_cannot_cross(self):
        run = self.launch("-t", "am_lat", "-x", "posix", launcher=TWO, status=3)
        self.assertError(run.cases[0], "does not reach another host")
