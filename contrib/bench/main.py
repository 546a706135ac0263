"""`make bench`. ONLY=GLOB picks rows by name, and REPEATS=N sets the repeats of each."""

import sys

import network
import overhead
import report

report.start()
overhead.main()
network.main()
if report.missed:
    sys.exit("missed: " + "; ".join(report.missed))
