"""`make bench`. PARTS="network files" picks parts, of which `gpu` runs only if it is named, and ONLY=GLOB rows. REPEATS=N sets the repeats of
each ratio, and RUNS=N those behind each rate of verdicts."""

import importlib
import os
import subprocess
import sys

import report
import tools

ALONE, EIGHT_HOSTS = [str(tools.RIG / "isolate")], [str(tools.RIG / "hosts"), "8"]
# The peer reads the TSC. Without this, each of our samples would read an emulated HPET.
GUEST = ["env", "GUEST_BOOT=tsc=reliable", str(tools.RIG / "guest"), "run", "guest",
         "env", *(f"{name}={os.environ[name]}" for name in ("BUILD_DIR", "ONLY", "REPEATS") if name in os.environ)]
PARTS = {"verbs": GUEST, "overhead": ALONE, "network": ALONE, "mpi": ALONE, "files": ALONE, "memory": ALONE, "scale": ALONE,
         "features": ALONE, "suites": ALONE, "verdicts": ALONE, "history": ALONE, "fleet": EIGHT_HOSTS, "acceptance": EIGHT_HOSTS, "gpu": ALONE}
USUAL = [part for part in PARTS if part != "gpu"]

if sys.argv[1:2] == ["--inside"]:
    importlib.import_module(sys.argv[2]).main()
    sys.exit("missed: " + "; ".join(report.missed) if report.missed else 0)
report.start()
statuses = [subprocess.call([*PARTS[part], sys.executable, "-B", __file__, "--inside", part]) for part in sys.argv[1:] or USUAL]
sys.exit(any(statuses))
