"""Interleaves measurements, and prints each against its target as a row of a Markdown table."""

import fnmatch
import os
import random
import statistics
from collections.abc import Callable, Mapping

REPEATS = int(os.environ.get("REPEATS", "5"))
RUNS = int(os.environ.get("RUNS", "100"))
ONLY = os.environ.get("ONLY", "*")

Measure = Callable[[], float]
Samples = list[float]

missed: list[str] = []


def wanted(name: str) -> bool:
    return fnmatch.fnmatch(name, ONLY)


def interleave(measures: Mapping[str, Measure]) -> dict[str, Samples]:
    """Each repeat runs every measure once, in a fresh random order."""
    samples: dict[str, Samples] = {name: [] for name in measures}
    for _ in range(REPEATS):
        for name in random.sample(list(measures), len(measures)):
            samples[name].append(measures[name]())
    return samples


def show(value: float, unit: str) -> str:
    for factor, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""), (1e-3, "m"), (1e-6, "u")):
        if value >= factor:
            return f"{value / factor:.3g} {prefix}{unit}"
    return f"{value * 1e9:.3g} n{unit}"


def start() -> None:
    print("| Work | Ours | Against | Theirs | Ratio (interval) | Target | |\n|---|---|---|---|---|---|---|", flush=True)


def row(name: str, cells: list[str], outcome: str) -> None:
    if outcome == "MISSED":
        missed.append(name)
    print("| " + " | ".join([name, *cells, outcome]) + " |", flush=True)


def ratio(name: str, unit: str, ours: Samples, peer: str, theirs: Samples, target: float) -> None:
    """Compares speeds, so a ratio above 1 is ours being faster. The interval holds the median
    ratio 94% of the time with five repeats, and 96% with nine."""
    ratios = sorted(b / a if unit == "s" else a / b for a, b in zip(ours, theirs))
    trim = max(len(ratios) // 4 - 1, 0)
    middle, low, high = statistics.median(ratios), ratios[trim], ratios[-1 - trim]
    row(name, [show(statistics.median(ours), unit), peer, show(statistics.median(theirs), unit),
               f"{middle:.2f} ({low:.2f}-{high:.2f})", f"{target:.2f}"],
        "met" if middle >= target else "within noise" if high >= target else "MISSED")


def bound(name: str, figure: str, target: str, met: bool) -> None:
    row(name, [figure, "", "", "", target], "met" if met else "MISSED")
