"""Files that earlier releases wrote. Each folder of `released` is a version of the format."""

import json
import shutil

import jsonschema

from harness import BUILD, SOURCE, Test

RELEASED = SOURCE / "test/system/released"
FORMATS = ["--json", "out.json", "--junit", "out.xml", "--csv", "out.csv", "--markdown", "out.md", "--html", "out.html", "--drain", "drain"]
STATUSES = {"pass": 0, "fail": 1, "error": 3, "inconclusive": 4}


def leaves(value, path=()):
    """Every value that says something, by its path. A retest's group was a number in the writer's own memory."""
    if isinstance(value, (dict, list)):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    elif value is not None and path[::2] != ("retests", "group"):
        yield path, value


class Released(Test):
    def written(self):
        result = json.loads((self.folder / "out.json").read_text())
        jsonschema.validate(result, json.loads((BUILD / "result.schema.json").read_text()))
        return result

    def test_report_loses_no_member(self):
        for path in sorted(RELEASED.glob("*/*.json")):
            with self.subTest(path.name):
                self.offline("report", str(path), *FORMATS)
                new = dict(leaves(self.written()))
                self.assertEqual({key: (value, new.get(key)) for key, value in leaves(json.loads(path.read_text())) if new.get(key) != value}, {})

    def test_check_gives_the_verdict_that_the_run_gave(self):
        def gist(result):
            return ([case["verdict"] for case in result["results"]], result["drain"],
                    [(suspect["kind"], suspect["hosts"]) for suspect in result["suspects"]])

        for path in sorted(RELEASED.glob("*/*.json")):
            old = json.loads(path.read_text())
            if not old["measure_only"]:
                with self.subTest(path.name):
                    self.offline("check", str(path), *FORMATS, status=STATUSES[old["verdict"]])
                    self.assertEqual(gist(self.written()), gist(old))

    def test_results_can_be_compared_and_calibrated(self):
        for path in sorted(RELEASED.glob("*/*.json")):
            with self.subTest(path.name):
                shutil.copy(path, self.folder / "copy.json")
                self.offline("compare", str(path), "copy.json", *FORMATS, status=4)
                self.assertEqual({case["slowdown"] for case in self.written()["results"] if case["verdict"] != "skip"}, {0})
                self.offline("calibrate", str(path), "-o", "made.yaml")
                self.offline("validate", "made.yaml")

    def test_specs_and_envelopes(self):
        for folder in sorted(RELEASED.iterdir()):
            for path in folder.glob("*.yaml"):
                self.offline("validate", str(path))
            self.offline("check", str(folder / "result.json"), "--envelope", str(folder / "envelope.yaml"), "--json", "out.json")
            self.assertEqual({case["limit_origin"].split(":")[0] for case in self.written()["results"] if case["verdict"] != "skip"},
                             {"spec.yaml", str(folder / "envelope.yaml")})

    def test_journal_of_a_killed_run_is_reported_and_resumed(self):
        for folder in sorted(RELEASED.iterdir()):
            self.assertIn("1 pass", self.offline("check", str(folder / "killed.json"), *FORMATS, status=3))
            self.assertFalse(self.written()["complete"])

            # A run is resumed only on the host and software that it had.
            shutil.copy(folder / "killed.yaml", self.folder)
            ((name, here),) = self.launch("run", "killed.yaml", "--only", "first").result["hosts"].items()
            header, case = map(json.loads, (folder / "killed.json.journal").read_text().replace('"n1"', json.dumps(name)).splitlines())
            header["hosts"][name].update({key: here[key] for key in ("kernel", "ucx", "env")})
            self.write("out.json.journal", f"{json.dumps(header)}\n{json.dumps(case)}\n")
            self.launch("run", "killed.yaml", "--resume", "out.json", "--json", "out.json")
            result = self.written()
            self.assertEqual([case["name"] for case in result["results"]], ["first", "second"])
            self.assertEqual((result["results"][0]["rounds"], result["started"]), (case["rounds"], header["started"]))
