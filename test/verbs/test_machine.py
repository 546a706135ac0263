"""What else test/rig/guest has: two NUMA nodes, and a disk of known speed."""

from harness import Test, shell

ONCE = ["--set", "iterations=1", "--set", "rounds=1", "--measure-only"]


class Numa(Test):
    def test_each_policy_places_pages_where_it_says(self):
        shell("echo 8 >/proc/sys/vm/nr_hugepages")
        self.addCleanup(shell, "echo 0 >/proc/sys/vm/nr_hugepages")
        rows = [dict(), dict(node=1), dict(numa="sliced"), dict(numa="interleaved", pages="normal"), dict(node=1, pages="huge"),
                dict(name="matrix", numa="matrix"), dict(transport="tcp", metric="bandwidth", node=1), dict(transport="file", op="read", node=1)]
        run = self.launch("run", self.spec(*rows, transport="memory", op="sum", size="4MiB"), *ONCE)
        end = lambda row: run.case(f"row {row}")["ends"][0]
        self.assertEqual((end(0)["cpus"], end(0)["memory_node"]), ([0], 0))
        self.assertEqual([set(end(row)["memory_nodes"]) for row in (1, 3, 4, 6, 7)], [{1}, {0, 1}, {1}, {1}, {1}])
        self.assertEqual(end(2)["memory_nodes"], [0] * 16 + [1] * 16)
        self.assertEqual(end(4)["pages"], "huge")
        self.assertEqual([(case["device"], case["ends"][0]["cpus"], case["ends"][0]["memory_node"]) for case in run.cases if case["name"] == "matrix"],
                         [(f"cpu{cpu}-mem{node}", [cpu], node) for cpu in (0, 1) for node in (0, 1)])


class Disk(Test):
    def test_cold_read_reports_the_disks_rate(self):
        shell("mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 /dev/vda; mkdir /run/disk; mount /dev/vda /run/disk")
        self.addCleanup(shell, "umount /run/disk")
        rows = [dict(engine="pread", cache="cold"), dict(engine="uring", direct=True, window=4)]
        spec = self.spec(*rows, transport="file", op="read", file_size="96MiB", iterations=96, warmup=0, rounds=1)
        for case in self.launch("run", spec, "--dir", "/run/disk", "--measure-only").cases:
            print(f"({case['value'] / 1e6:.2f} MB/s) ", end="")
            self.assertWithin(case["value"], 20e6, 0.05)
