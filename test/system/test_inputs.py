import os
import subprocess

from harness import PERFTEST, QUICK, Test, mpirun

CAP = [] if "ASAN_OPTIONS" in os.environ else ["prlimit", f"--data={256 << 20}"]  # the sanitizer itself maps more
HEAD = "version: 1\ntests:\n"


def as_windows_saves(text):
    return "\ufeff" + text.replace("\n", "\r\n").rstrip()


class AsPeopleSaveThem(Test):
    def test_batch_file(self):
        clean = "# two rows\nsmall -t tag_bw -s 8\nlarge -t am_bw -D bcopy -x posix\n"
        listings = [self.offline("list", "-b", self.write("batch", text))
                    for text in (clean, as_windows_saves(clean.replace("tag_bw", "TAG_BW").replace("bcopy", "BCopy")))]
        self.assertIn("large", listings[0])
        self.assertEqual(*listings)

    def test_no_break_spaces(self):
        self.assertIn("tcp lat ", self.offline("list", self.write("spec.yaml", HEAD + "  - {name:\xa0tcp\xa0lat, transport: tcp, metric: rate}")))

    def test_pair_file(self):
        pairs = self.write("pairs", as_windows_saves("# sender, receiver\n2\t0\n\n0 1\n"))
        spec = self.spec(dict(transport="tcp", metric="bandwidth"))
        run = self.launch("run", spec, "--pairs", pairs, *QUICK, launcher=mpirun(ranks=3))
        self.assertEqual([case["ranks"] for case in run.cases], [[2, 0], [0, 1]])
        self.assertIn("pairs:2: \"n9\" is no host", self.launch("run", spec, "--pairs", self.write("pairs", "0 1\n0 n9"), status=2).err)


class PastTheLimits(Test):
    def test_refused_under_a_memory_cap(self):
        laughs = "".join(f"  - &a{i + 1} {{<<: [{', '.join([f'*a{i}'] * 9)}]}}\n" for i in range(12))
        for text, message in ((HEAD + "#" * (9 << 20), "8 MiB"), (HEAD + "  " + "[" * 1000000, "nest|deep"),
                              (HEAD + "  - &a0 {name: a, transport: tcp, metric: rate}\n" + laughs, "alias"),
                              (HEAD + "  [" + "a," * 3000000 + "]", "nodes|values"),
                              (HEAD + "".join(f"  - {{name: r{i}, transport: tcp, metric: rate}}\n" for i in range(30000)), "20000 rows")):
            done = subprocess.run([*CAP, PERFTEST, "validate", self.write("big.yaml", text)],
                                  cwd=self.folder, text=True, capture_output=True)
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertRegex(done.stderr, message)
