"""Time and memory on big results. The fleets are made up by test/synthetic.c."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import report
import tools

MIB = 1 << 20


def fleet(hosts: int) -> tuple[float, int]:
    return tools.cost([str(tools.BUILD / "test/synthetic"), str(hosts), "run", "qualify", "--pairs", "all", "--only", "tcp bw", "--link-rate", "200Gb/s",
                       "--json", f"{hosts}.json", "--html", f"{hosts}.html"])


def show(cost: tuple[float, int]) -> str:
    return f"{cost[0]:.2f} s, {cost[1] / MIB:.0f} MiB"


def in_step(name: str, small: tuple[float, int], large: tuple[float, int]) -> None:
    report.bound(name, f"{show(small)}; {show(large)}", "at most 13 times", all(b <= 13 * a for a, b in zip(small, large)))


def biggest() -> None:
    tenth, whole = fleet(324), fleet(1024)
    report.bound("1,024 hosts: plan, judge, blame, JSON and HTML", show(whole), "at most 4 s, 1 GiB", whole[0] <= 4 and whole[1] <= 1024 * MIB)
    in_step("a tenth of those pairs; all of them", tenth, whole)
    size = Path("1024.html").stat().st_size
    seconds, _ = tools.cost(["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--log-level=3", "--user-data-dir=profile",
                             "--screenshot=page.png", "1024.html"])
    report.bound("1,024 hosts: the page, with Chromium's start", f"{size / 1e6:.1f} MB, {seconds:.1f} s", "under 20 MB, 5 s", size < 20e6 and seconds < 5)


def commands() -> None:
    for hosts in (64, 202):
        fleet(hosts)
        shutil.copy(f"{hosts}.json", f"{hosts}.json.copy")
    for command in (["check", "{}"], ["compare", "{}", "{}.copy"], ["calibrate", "{}", "-o", "out.yaml"],
                    ["report", "{}", "--html", "out.html", "--junit", "out.xml", "--csv", "out.csv"]):
        small, large = (tools.cost([tools.PERFTEST, *(word.format(f"{hosts}.json") for word in command)]) for hosts in (64, 202))
        in_step(f"{command[0]}: 4,032 cases; 40,602", small, large)


def resume() -> None:
    """One real case stands for each lap of a long soak that was killed."""
    laps = 3_500_000
    Path("soak.yaml").write_text("version: 1\ntests: [{name: a, transport: 'null', metric: rate, duration: 1ms, min: 1 pps}]", encoding="utf-8")
    header = tools.run("run", "soak.yaml")
    line = json.dumps({**header.pop("results")[0], "ends": []})
    with open("soak.json.journal", "w", encoding="utf-8") as journal:
        print(json.dumps({**header, "complete": False}), file=journal)
        journal.writelines(f'{line[:-1]}, "lap": {lap}}}\n' for lap in range(laps))
    cost = tools.cost([*tools.MPIRUN, tools.PERFTEST, "run", "soak.yaml", "--resume", "soak.json"])
    with open("soak.json", encoding="utf-8") as result:
        whole = f'"counts": {{"pass": {laps},' in result.read(4096)
    report.bound(f"resuming a journal of {laps:,} cases", show(cost), "all kept, in at most 30 s", whole and cost[0] <= 30)
    os.remove("soak.json")


def refusals() -> None:
    head = "version: 1\ntests:\n"
    texts = [head + "#" * (9 << 20), head + "  " + "[" * 1000000, head + "  [" + "a," * 3000000 + "]",
             head + "  - &a0 {name: a, transport: tcp}\n" + "".join(f"  - &a{i + 1} {{<<: [{f'*a{i},' * 9}]}}\n" for i in range(12)),
             head + "".join(f"  - {{name: r{i}, transport: tcp, metric: rate}}\n" for i in range(60000))]
    costs = []
    for text in texts:
        Path("big.yaml").write_text(text, encoding="utf-8")
        costs.append(tools.cost(["sh", "-c", '"$0" validate big.yaml 2>/dev/null; test $? = 2 || exit 9', tools.PERFTEST]))
    worst = max(cost[0] for cost in costs), max(cost[1] for cost in costs)
    report.bound("refusing input past a limit, at worst", show(worst), "at most 1 s, 256 MiB", worst[0] <= 1 and worst[1] <= 256 * MIB)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in (biggest, commands, resume, refusals):
            if report.wanted(part.__name__):
                part()
