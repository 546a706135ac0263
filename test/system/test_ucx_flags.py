import csv
import os
from pathlib import Path

from harness import Test

SHIPPED = Path("/usr/share/doc/libucx-dev/perftest")
COLUMNS = "iterations,50.0_percentile_lat,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,overall_mr"
POSIX = ["-x", "posix", "-d", "memory"]
TESTS = """am_lat put_lat add_lat get fadd swap cswap am_bw put_bw get_bw add_mr tag_lat tag_bw tag_sync_lat tag_sync_bw
    ucp_put_lat ucp_put_bw ucp_get ucp_add ucp_fadd ucp_swap ucp_cswap stream_lat stream_bw ucp_am_lat ucp_am_bw""".split()


class Flags(Test):
    def test_every_test_name(self):
        batch = self.write("all", "".join(f"{name} -t {name}\n" for name in TESTS))
        run = self.launch("-b", batch, "-x", "posix", "-n", "1e3", "-W", "64", "-fN")
        self.assertEqual([case["name"] for case in run.cases], TESTS)
        self.assertMeasured(run.cases)

    def test_csv_columns_agree(self):
        run = self.launch("-t", "put_lat", *POSIX, "-s", "1M", "-D", "bcopy", "-n", "20", "-v")
        header, line = run.out.splitlines()
        self.assertEqual(header, COLUMNS)
        iterations, _, _, latency, _, bandwidth, _, rate = map(float, line.split(","))
        self.assertEqual((iterations, run.cases[0]["size"]), (20, 2**20))
        self.assertWithin(latency, run.cases[0]["value"] * 1e6, 0.01)
        self.assertWithin(rate, 1e6 / latency, 0.01)
        self.assertWithin(bandwidth, rate, 0.01)

    def test_batches_cross_with_the_first_outermost(self):
        sizes = self.write("sizes", "\ufeff# sizes\r\n  8 -s 8\r\n=16 -s 16 # wider\r\n")
        tests = self.write("tests", "put -t put_bw\nadd -t add_mr")
        run = self.launch("-b", sizes, "-b", tests, *POSIX, "-n", "100", "-v", status=3)
        rows = list(csv.reader(run.out.splitlines()))
        self.assertEqual(rows[0][:3], ["sizes", "tests", "iterations"])
        self.assertEqual([row[:3] for row in rows[1:]],
                         [["8", "put", "100"], ["8", "add", "100"], ["'=16", "put", "100"], ["'=16", "add", ""]])
        self.assertIn("an atomic has size 4 or 8", run.err)

    def test_refusals_name_the_cause(self):
        for arguments, text in ((["-t", "am_lat", "-l"], "-l is not supported"), (["-t", "am_latt"], '"am_lat"'),
                                (["-s", "8"], "add -t"), (["node1", "-t", "am_lat"], "no server"),
                                (["-t", "am_lat", "-n", "12x"], "not a count"), (["-t"], "needs a value"),
                                (["-b", self.write("bad", "a -t am_lat\nb -A signal")], "bad:2: the flag -A")):
            self.assertIn(text, self.offline(*arguments, status=2))

    def test_absent_device_and_shared_cpu_are_errors(self):
        self.assertError(self.launch("-t", "am_lat", "-x", "posix", "-d", "mlx5_9:1", status=3).cases[0], "absent")
        self.assertError(self.launch("-t", "am_lat", *POSIX, "-c", "0", status=3).cases[0], "share a CPU")


class DebiansBatchFiles(Test):
    def setUp(self):
        super().setUp()
        if not SHIPPED.exists() and not os.environ.get("CI"):
            self.skipTest("libucx-dev's documentation is not installed")

    def test_all_parse_together(self):
        for sizes in ("msg_pow2", "msg_pow2_large"):
            for tests in ("test_types_uct", "test_types_ucp"):
                self.offline("validate", "-b", str(SHIPPED / sizes), "-b", str(SHIPPED / tests), "-b", str(SHIPPED / "transports"))

    def test_rows_run_or_are_reported(self):
        run = self.launch("-b", str(SHIPPED / "test_types_uct"), "-n", "200")
        self.assertEqual(len({case["name"] for case in run.cases if case["value"]}), 21)
        for case in self.launch("-b", str(SHIPPED / "test_types_ucp"), "-n", "200", status=(0, 3)).cases:
            if "cuda" in case["name"] and not case["value"]:
                self.assertRegex(case["reason"], "memory type .*cuda|CUDA")
            else:
                self.assertMeasured([case])
        for case in self.launch("-t", "am_lat", "-b", str(SHIPPED / "transports"), status=3).cases:
            self.assertError(case, "rc_.* is absent")
