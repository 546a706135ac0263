import os
import re

from harness import QUICK, SOURCE, Test, mpirun

ROW = "version: 1\ntests:\n  - {name: a, transport: tcp, metric: latency%s}\n"


class BadInput(Test):
    def test_bad_spec_stops_the_run_before_it_starts(self):
        for extra, message in ((", mesage_size: 8", r'3:48: unknown key "mesage_size"; did you mean "size"'),
                               (", name: b", "3:48: duplicate key"), (", max: 2 lightyears", "3:53: max: .*unknown unit"),
                               (", min: 2us, max: 1us", "3:53: min 2 us is above max 1 us")):
            run = self.launch("run", "null", self.write("gate.yaml", ROW % extra), status=2)
            self.assertEqual(len(re.findall("gate.yaml:" + message, run.err)), 1, run.err)
            self.assertEqual((run.out, run.result), ("", None))

    def test_bad_usage(self):
        for arguments, text in ((["--jsn", "x"], 'did you mean "json"'), (["run", "nonesuch"], "no such file"),
                                (["uct"], "perftest run uct"), (["--timeout", "5"], "duration with a unit"),
                                (["--only", "nonesuch"], "matches no row"), (["--set", "size"], "KEY=VALUE"),
                                (["run", "null", "--set", "tl=posix"], "no selected row"), (["--json"], "needs a value"),
                                (["list", "--json", "x"], "has no option"), (["--link-rate", "100gb/s"], "ambiguous")):
            self.assertIn(text, self.offline(*arguments, status=2))

    def test_file_named_like_a_suite_is_ambiguous(self):
        self.assertIn("./tcp", self.offline("validate", self.write("tcp", ROW % ""), status=2))
        self.assertIn("1 rows", self.offline("validate", "./tcp"))


class Outputs(Test):
    def test_never_replaces_an_input_or_a_stranger(self):
        spec = self.write("spec.yaml", ROW % "")
        os.symlink(spec, self.folder / "link")
        self.write("kept.json.journal", "my diary")
        for target, text in (("link", "also reads"), ("/dev/null", "regular file"), ("no/dir.json", "cannot write"),
                             ("kept.json", "in the way")):
            self.assertIn(text, self.launch("run", spec, "--json", target, status=2).err)
        self.assertEqual((self.folder / spec).read_text(), ROW % "")
        self.assertEqual((self.folder / "kept.json.journal").read_text(), "my diary")

    def test_closed_stdout_keeps_the_result(self):
        run = self.launch("run", "null", *QUICK, launcher=[*mpirun(), "sh", "-c", 'exec "$@" >&-', "-"])
        self.assertMeasured(run.cases)


class Inspection(Test):
    def test_everything_shipped_is_valid_from_any_directory(self):
        for kind, name in re.findall(r"^(suite|envelope) (\S+)", self.offline("list"), re.M):
            self.offline("validate", name)
        self.assertIn("am iov bw", self.offline("list", "uct"))

    def test_devices(self):
        self.assertRegex(self.offline("devices"), r"uct +posix +memory")

    def test_manual_has_the_table_of_keys(self):
        self.assertIn(self.offline("keys"), (SOURCE / "docs/specs.md").read_text())
