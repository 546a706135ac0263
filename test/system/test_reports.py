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
                               "--drain", "drain"], cwd=self.folder, text=True, capture_output=True)
        self.assertEqual((done.returncode, (self.folder / "drain").read_text()), (1, "n2\n"))
        self.assertLess(len(done.stdout.splitlines()), 60)


class Generated(Test):
    def test_spec_schema_takes_every_shipped_suite_and_no_unknown_key(self):
        schema = json.loads((BUILD / "spec.schema.json").read_text())
        for path in (SOURCE / "specs").glob("*.yaml"):
            jsonschema.validate(yaml.safe_load(path.read_text()), schema)
        with self.assertRaises(jsonschema.ValidationError):
            jsonschema.validate({"version": 1, "tests": [{"name": "a", "sise": 8}]}, schema)

    def test_completion(self):
        script = f'. {BUILD}/perftest.bash; COMP_WORDS=(perftest ab --tol); COMP_CWORD=2; _perftest perftest --tol ab; echo "${{COMPREPLY[@]}}"'
        self.assertEqual(subprocess.check_output(["bash", "-c", script], text=True), "--tolerance\n")
