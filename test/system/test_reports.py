import csv
import json
import subprocess
from xml.etree import ElementTree

import jsonschema
import yaml

from harness import BUILD, HOSTILE, QUICK, SOURCE, Test, mpirun, shell

FORMATS = ["--junit", "out.xml", "--csv", "out.csv", "--markdown", "out.md", "--html", "out.html"]
NULL = dict(transport="null", metric="rate", duration="1ms")


class Formats(Test):
    def texts(self):
        return [(self.folder / name).read_text() for name in FORMATS[1::2]]

    def test_names_stay_text_and_report_makes_the_same_files(self):
        rows = [{**NULL, "name": HOSTILE, "max": "1 pps"}, {**NULL, "min": "1 pps"}, NULL, dict(transport="tcp", metric="rate", device="nic9")]
        host = '=<b>"h&ö'
        renamed = ["unshare", "--uts", "sh", "-c", 'printf %s "$0" >/proc/sys/kernel/hostname; exec "$@"', host]
        run = self.launch("run", self.spec(*rows), *FORMATS, status=1, launcher=[*mpirun(), *renamed])
        jsonschema.validate(run.result, json.loads((BUILD / "result.schema.json").read_text()))
        self.assertEqual(run.case(HOSTILE)["hosts"], [host])
        junit, table, markdown, page = written = self.texts()

        suite = ElementTree.fromstring(junit)[0]
        self.assertEqual([suite.get(key) for key in ("tests", "failures", "errors", "skipped", "hostname")], ["4", "1", "1", "1", host])
        self.assertEqual([case.get("name")[:len(HOSTILE)] for case in suite.iter("testcase") if case.find("failure") is not None], [HOSTILE])
        (line,) = [line for line in csv.DictReader(table.splitlines()) if line["verdict"] == "fail"]
        self.assertEqual((line["name"], line["host"], float(line["value"])), ("'" + HOSTILE, "'" + host, run.case(HOSTILE)["value"]))
        for text in (markdown, page):
            self.assertNotIn("<img", text)
            self.assertNotIn("<b>", text)

        self.offline("report", str(run.path), *FORMATS)
        self.assertEqual(self.texts()[:3], written[:3])

    def test_junit_is_never_green_without_a_verdict(self):
        self.launch("run", self.spec(NULL), "--junit", "out.xml", status=4)
        self.assertEqual(ElementTree.parse(self.folder / "out.xml").getroot()[0].get("errors"), "1")

    def test_old_pass_does_not_outlive_a_run_that_cannot_start(self):
        outputs = ["--json", "out.json", *FORMATS]
        self.launch("run", self.spec({**NULL, "min": "1 pps"}), *outputs)
        self.launch("run", self.spec({**NULL, "mni": "1 pps"}), *outputs, status=2)
        self.assertEqual(json.loads((self.folder / "out.json").read_text())["verdict"], "error")
        self.assertEqual(ElementTree.parse(self.folder / "out.xml").getroot()[0].get("errors"), "1")
        for text in self.texts():
            self.assertNotIn("row 0", text)

    def test_full_disk_under_an_output_keeps_the_old_file(self):
        (self.folder / "small").mkdir()
        shell(f"mount -t tmpfs -o size=8k small {self.folder}/small")
        self.addCleanup(shell, f"umount {self.folder}/small")
        run = self.launch("run", "null", *QUICK)
        self.write("small/out.html", "old")
        self.assertIn("No space left", self.offline("report", str(run.path), "--html", "small/out.html", status=3))
        self.assertEqual([path.read_text() for path in (self.folder / "small").iterdir()], ["old"])
        self.write("small/filler", "x" * 4096)
        self.assertIn("No space left", self.launch("run", "null", *QUICK, "--json", "small/out.json", status=(2, 3)).err)

    def test_big_run_stays_short_and_names_its_suspect(self):
        done = subprocess.run([BUILD / "test/synthetic", "64", "run", "qualify", "--pairs", "all", "--only", "tcp bw", "--link-rate", "200Gb/s",
                               "--drain", "drain", "--json", "run.json"], cwd=self.folder, text=True, capture_output=True)
        self.assertEqual((done.returncode, (self.folder / "drain").read_text()), (1, "n2\n"))
        self.assertLess(len(done.stdout.splitlines()), 60)
        # Most cases of so big a run are copied from its journal, where `check` writes each anew.
        self.offline("check", "run.json", "--json", "check.json", status=1)
        ran, checked = (json.loads((self.folder / name).read_text())["results"] for name in ("run.json", "check.json"))
        self.assertEqual((len(ran), len(checked)), (64 * 63, 64 * 63))
        for ours, theirs in zip(ran, checked):
            self.assertWithin(ours.pop("value"), theirs.pop("value"), 1e-10)
            self.assertEqual(ours, theirs)


class Generated(Test):
    def test_spec_schema_takes_every_shipped_suite_and_no_unknown_key(self):
        schema = json.loads((BUILD / "spec.schema.json").read_text())
        for path in (SOURCE / "specs").glob("*.yaml"):
            jsonschema.validate(yaml.safe_load(path.read_text()), schema)
        with self.assertRaises(jsonschema.ValidationError):
            jsonschema.validate({"version": 1, "tests": [{"name": "a", "sise": 8}]}, schema)

    def test_result_schema_takes_every_kind_of_result_and_no_unknown_member(self):
        schema = jsonschema.Draft7Validator(json.loads((BUILD / "result.schema.json").read_text()))
        tcp = dict(transport="tcp", metric="bandwidth")
        spec = self.spec({**tcp, "bidirectional": True}, {**tcp, "metric": "p99", "wait": "sleep"}, {**tcp, "device": "nic9"},
                         dict(transport="ucp", op="tag", tl="auto", metric="rate", wait="sleep"), dict(transport="file", op="write", dir="."),
                         dict(transport="memory", op="sum", size="64KiB"), duration="1ms", rounds=1, budget="0s")
        runs = [self.launch("run", spec, "--measure-only", "--label", "a=b", status=3),
                self.launch("run", spec, "--only", "row 0", "--pairs", "incast", "--soak", "1s", "--measure-only", launcher=mpirun(ranks=3)),
                self.launch("ab", spec, "--only", "row [01]", status=4)]
        self.assertEqual([case["name"] for case in runs[0].cases if case["verdict"] == "error"], ["row 2"])
        self.offline("compare", str(runs[0].path), str(runs[2].path), "--json", "compare.json", status=3)
        site = self.write("site.yaml", "version: 1\nhosts: n[1-5]\nfabrics: [{name: a, devices: net0, rate: 200 Gb/s}]")
        subprocess.run([BUILD / "test/synthetic", "4", "run", "qualify", "--only", "tcp bw", "--site", site, "--envelope", "ethernet", "--topology",
                        self.write("topology.conf", "SwitchName=s Nodes=n[1-4]"), "--json", "fleet.json"], cwd=self.folder, capture_output=True)
        for path in [run.path for run in runs] + [self.folder / "compare.json", self.folder / "fleet.json"]:
            schema.validate(json.loads(path.read_text()))
        runs[0].cases[0]["flows"][0]["valeu"] = 1
        self.assertFalse(schema.is_valid(runs[0].result))

    def test_completion(self):
        script = f'. {BUILD}/perftest.bash; COMP_WORDS=(perftest ab --tol); COMP_CWORD=2; _perftest perftest --tol ab; echo "${{COMPREPLY[@]}}"'
        self.assertEqual(subprocess.check_output(["bash", "-c", script], text=True), "--tolerance\n")
