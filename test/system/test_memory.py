import subprocess

from harness import BUILD, QUICK, SOURCE, Test, mpirun

STAND_IN = {"LD_LIBRARY_PATH": str(BUILD / "test/system")}
SMALL = ["--set", "size=3000004", *QUICK]


class Memory(Test):
    def test_shipped_rows_run_or_say_what_the_host_lacks(self):
        run = self.launch("run", "memory", *SMALL)
        for case in run.cases:
            if case["verdict"] == "skip":
                self.assertRegex(case["reason"], "lacks the instructions|not reserved")
            else:
                self.assertMeasured([case])
        self.assertLess(run.case("sum")["relative_error"], 1e-6)
        self.assertGreater(run.case("sum serial f32")["relative_error"], run.case("sum kahan")["relative_error"])
        self.assertEqual(run.case("sum on normal pages")["ends"][0]["pages"], "normal")

    def test_all_threads_reach_past_mpiruns_binding(self):
        spec = self.spec(dict(transport="memory", op="sum", threads="all"))
        (case,) = self.launch("run", spec, *SMALL, launcher=mpirun("--bind-to", "hwthread")).cases
        self.assertGreater(len(case["ends"][0]["cpus"]), 1)

    def test_arrays_that_helpers_fill_and_check(self):
        spec = self.spec(*[dict(op=op) for op in ("sum", "write", "copy", "chase")], transport="memory", size=(130 << 20) + 68)
        self.assertMeasured(self.launch("run", spec, *QUICK, "--set", "rounds=2").cases)

    def test_sums_share_an_array_only_where_it_suits_them(self):
        rows = [dict(), dict(kernel="kahan"), dict(size="6MiB"), dict(size="6MiB", pages="normal"), dict(threads=2), dict(op="write"), dict()]
        run = self.launch("run", self.spec(*rows, transport="memory", op="sum", size="4MiB"), *QUICK, "--set", "rounds=3")
        self.assertMeasured(run.cases)
        self.assertEqual(run.case("row 3")["ends"][0]["pages"], "normal")

    def test_absent_node(self):
        run = self.launch("run", self.spec(dict(transport="memory", op="sum", node=1000)), *SMALL, status=3)
        self.assertError(run.cases[0], "node 1000 is absent")


class Gpu(Test):
    def test_opencl_runs_and_cuda_skips_without_a_gpu(self):
        run = self.launch("run", "gpu", "--set", "size=2MiB", *QUICK, env={"CUDA_VISIBLE_DEVICES": ""})
        self.assertMeasured([case for case in run.cases if case["tl"] == "opencl"])
        for case in run.cases:
            if case["tl"] != "opencl":
                self.assertEqual(case["verdict"], "skip", case)
                self.assertIn("CUDA", case["reason"])

    def test_opencl_sums_of_odd_sizes_in_one_pass_and_two(self):
        spec = self.spec(dict(kernel="tree"), dict(kernel="vector"), transport="gpu", tl="opencl", op="sum", size=[4, 2052, 1048576, 1048580])
        self.assertMeasured(self.launch("run", spec, *QUICK).cases)

    def test_host_side_of_cuda_against_a_stand_in(self):
        run = self.launch("run", "gpu", "--only", "gpu [!t]*", "--set", "size=256KiB", *QUICK, env=STAND_IN)
        self.assertMeasured(run.cases)
        self.assertEqual(len([case for case in run.cases if case["tl"] != "opencl"]), 8)
        run = self.launch("run", "gpu", "--only", "gpu sum cub", *SMALL, env={**STAND_IN, "STAND_IN_SKIPS": "1"}, status=3)
        self.assertError(run.cases[0], "wrong data")

    def test_transport_that_reaches_only_gpu_memory_skips(self):
        row = dict(transport="uct", tl="pos*", op="put", metric="bandwidth")
        spec = self.spec(row, dict(row, env={"LD_PRELOAD": str(BUILD / "test/system/perftest-cuda.so")}))
        plain, gpu_only = self.launch("run", spec, *QUICK).cases
        self.assertMeasured([plain])
        self.assertEqual((gpu_only["verdict"], gpu_only["reason"]), ("skip", "no access to host memory"))

    def test_configure_leaves_out_an_nvcc_that_fails(self):
        def configure(*options):
            # From a copy, since Autotools cannot configure beside a tree that was configured in place.
            return subprocess.run(["./configure", "NVCC=/bin/false", "--disable-tests", *options], cwd=self.folder, text=True, capture_output=True)
        subprocess.run(["cp", "-R", "configure", "Makefile.in", "config.h.in", "build-aux", "src", self.folder], cwd=SOURCE, check=True)
        done = configure()
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("leaving CUDA out", done.stderr)
        self.assertIn("CUDA: no", done.stdout)
        done = configure("--with-cuda")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("nvcc cannot build", done.stderr)
