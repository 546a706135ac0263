import csv
import os
import socket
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

    def test_labels_may_repeat(self):
        run = self.launch("-b", self.write("same", "x -s 8\ny -s 8\nx -s 16\nX -s 32\n"), "-t", "tag_bw", "-n", "100", "-v")
        self.assertEqual([(case["name"], case["size"]) for case in run.cases], [("x", 8), ("y", 8), ("x #2", 16), ("X #3", 32)])
        self.assertEqual([row[0] for row in csv.reader(run.out.splitlines())], ["same", "x", "y", "x", "X"])

    def test_spellings_and_flags_of_other_tests(self):
        lines = {"-t tag_bw -s 64:2 -D iov": 128, "-t tag_bw -s 8,16:3,1k -D iov,iov": 1080, "-t am_bw -s 16:2": 32,
                 "-t put_bw -s 64:2 -i 128 -D bcopy": 128, "-t ucp_put_bw -s 64:2 -D iov": 128, "-t tag_bw -D zcopy": 8,
                 "-t am_bw -D iov,contig": 8, "-t stream_bw -r recv_data -D iov,iov": 8, "-t tag_bw -O 0 -i 0": 8,
                 "-t tag_bw -i 64": 8, "-t tag_bw -m host,HOST": 8, "-t am_lat -A thread_spinlock -p 1 -6Xql -P 0 -K mlx5_0:1": 8}
        batch = self.write("lines", "".join(f"row{i} {line}\n" for i, line in enumerate(lines)))
        run = self.launch("-b", batch, "-x", "posix", "-n", "100")
        self.assertEqual([case["size"] for case in run.cases], list(lines.values()))
        self.assertMeasured(run.cases)

    def test_each_api_keeps_its_own_layout(self):
        """Posix has no zcopy, which shows whether the command line's layout outlived the batch's."""
        run = self.launch("-D", "zcopy", "-b", self.write("both", "uct -t put_bw -D iov\nucp -t tag_bw\n"), "-x", "posix", "-n", "100", status=3)
        self.assertIn("no put_zcopy", run.case("uct")["reason"])
        self.assertMeasured([run.case("ucp")])

    def test_one_memory_type_twice_is_that_type(self):
        once, twice = (self.launch("-t", "tag_bw", "-m", memory, "-n", "100", status=(0, 3)).cases[0] for memory in ("cuda", "cuda,cuda"))
        self.assertEqual((twice["verdict"], twice.get("reason")), (once["verdict"], once.get("reason")))

    def test_pasted_lines_start_their_own_ranks(self):
        as_at_a_prompt = {"OMPI_ALLOW_RUN_AS_ROOT": "0", "UCX_TLS": "sysv"}
        for place in (["-fl"], ["localhost", "-p", "13338"], [socket.gethostname()]):
            run = self.launch("-t", "tag_lat", *place, "-n", "100", launcher=[], env=as_at_a_prompt)
            self.assertMeasured(run.cases)
            self.assertIn("2 ranks on 1 host", run.out)
            self.assertIn("ucp sysv/memory", run.out)
        self.launch("-l", "-t", "tag_lat", "-n", "100", "--set", "max=1ns", launcher=[], status=1)

    def test_a_launcher_takes_no_server(self):
        self.assertEqual(self.launch("localhost", "-t", "am_lat", status=2).err.count("name no server"), 1)

    def test_refusals_name_the_cause(self):
        for arguments, text in ((["-t", "am_lat", "-o"], "-o is not supported"), (["-t", "am_latt"], '"am_lat"'),
                                (["-s", "8"], "add -t"), (["localhost", "-l", "-t", "am_lat"], "either it or the server"),
                                (["lid:7", "-t", "am_lat"], "by a host name"), (["localhost,localhost", "-t", "am_lat"], "by a host name"),
                                (["tcp", "-t", "am_lat"], "perftest run tcp"), (["localhost", "-t", "am_latt"], '"am_lat"'),
                                (["-t", "tag_bw", "-s", "8:65"], "1 to 64 segments"), (["-t", "tag_bw", "-s", "8:0"], "1 to 64 segments"),
                                (["-t", "tag_bw", "-s", "8:"], "decimal number"), (["-t", "tag_bw", "-s", ""], "needs a value"),
                                (["-t", "tag_bw", "-D", "zcopy,iov"], "contig or iov"), (["-t", "tag_bw", "-D", ""], "unknown layout"),
                                (["-t", "am_lat", "-n", "12x"], "not a count"), (["-t"], "needs a value"),
                                (["-b", self.write("bad", "a -t am_lat\nb -A signal")], "bad:2: -A: only thread_spinlock")):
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
