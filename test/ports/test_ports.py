"""Other builds, from what `fetch` got. AArch64 needs gcc-aarch64-linux-gnu and qemu-user."""

import json
import subprocess

from harness import BUILD, SOURCE, Test, mpirun

CONDA, ARM = BUILD / "ports/conda", BUILD / "ports/arm64"
QEMU = ["qemu-aarch64", "-L", str(ARM)]


def build(name, *options):
    folder = BUILD / "ports" / name
    folder.mkdir(exist_ok=True)
    subprocess.run([SOURCE / "configure", "--quiet", "--without-cuda", *options], cwd=folder, check=True)
    subprocess.run(["make", "-sj2", "all-am"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder


class Ports(Test):
    def result_of(self, *command):
        done = subprocess.run([*command, "--json", "out.json"], cwd=self.folder, text=True, capture_output=True)
        self.assertIn(done.returncode, (0, 1, 4), done.stdout + done.stderr)
        result = json.loads((self.folder / "out.json").read_text())
        print(result["counts"], end=" ")
        return result, next(iter(result["hosts"].values()))

    def test_newest_ucx_and_open_mpi(self):
        folder = build("newest", f"--with-ucx={CONDA}", f"--with-mpi={CONDA}")
        result, host = self.result_of(CONDA / "bin/mpirun", "-np", "2", folder / "perftest", "run", "uct", "ucp", "tcp")
        self.assertEqual(result["verdict"], "pass", [case for case in result["results"] if case["verdict"] not in ("pass", "skip")])
        self.assertIn(str(CONDA), json.dumps(host["ucx"]))
        self.assertIn(str(CONDA), host["mpi"]["library"])

    def test_two_ucx_versions_in_one_run(self):
        subprocess.run([SOURCE / "contrib/build-worker", CONDA, self.folder / "worker"], check=True, stdout=subprocess.DEVNULL)
        run = self.launch("ab", "ucp", "--only", "tag bw", "--set", "tl=auto", "--b-worker", "worker", status=(0, 1, 4))
        print(run.out)
        self.assertRegex(run.out, r"ucx version: \S+ -> ")
        self.assertEqual(len([case for case in run.cases if case["slowdown"] is not None]), 11)

    def test_aarch64(self):
        libraries = ARM / "usr/lib/aarch64-linux-gnu"
        folder = build("aarch64", "--host=aarch64-linux-gnu", "--without-uring", "--without-opencl",
                       f"PKG_CONFIG=env PKG_CONFIG_SYSROOT_DIR={ARM} PKG_CONFIG_LIBDIR={libraries}/pkgconfig:{libraries}/openmpi/lib/pkgconfig pkg-config",
                       f"CC=aarch64-linux-gnu-gcc --sysroot={ARM}", f"CPPFLAGS=-I{libraries}/openmpi/include",
                       f"LDFLAGS=-Wl,-rpath-link,{libraries}:{ARM}/lib/aarch64-linux-gnu")
        subprocess.run(["make", "-s", "test/ports/sums"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        sums = subprocess.check_output([*QEMU, folder / "test/ports/sums"], text=True)
        self.assertIn("neon right", sums)
        self.assertNotIn("wrong", sums)
        (self.folder / self.write("worker", f"#!/bin/sh\nexec {' '.join(QEMU)} {folder}/perftest-worker\n")).chmod(0o755)
        self.spec(dict(name="sum neon", kernel="neon", size=[4, 60, 68, 1028, 70004, 3000004]), transport="memory", op="sum")
        result, host = self.result_of(*mpirun("-x", f"PERFTEST_WORKER={self.folder}/worker"), *QEMU, folder / "perftest", "run", "spec.yaml", "default",
                                      "--only", "sum neon", "--only", "put rate", "--only", "tcp latency", "--set", "budget=0s")
        self.assertEqual(host["arch"], "aarch64")
        measured = [case for case in result["results"] if case["verdict"] != "skip"]
        self.assertMeasured(measured)
        self.assertEqual([case["ends"][0]["kernel"] for case in measured if case["op"] == "sum"], ["neon"] * 6)
        self.assertEqual({"scaled by 3 at aarch64" in case["limit_origin"] for case in measured if case["op"] != "sum"}, {True})
