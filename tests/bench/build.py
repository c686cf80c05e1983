"""`capstan build` beside `kustomize build`, as whole processes, on generated fleets and real repositories."""

import csv
import statistics
from pathlib import Path

from bench.parts.measure import Bench, Command, Timing, table
from rig import SHARED, run, tool, write_fleet

FLEETS = (10, 100, 300)
LARGEST_FLEET = 1000
"""kustomize would take minutes over it."""
SLOWEST_SHOWN = 5


def main(bench: Bench) -> None:
    _fleets(bench)
    if (corpus := SHARED / "corpus").is_dir():
        _corpus(bench, corpus)


def _commands(bench: Bench, *arguments: str | Path) -> dict[str, Command]:
    programs = {"capstan": bench.capstan.binary, "kustomize": tool("kustomize")}
    return {name: Command([program, "build", *arguments]) for name, program in programs.items()}


def _row(name: str, timings: dict[str, Timing]) -> list[str]:
    ours, theirs = timings["capstan"], timings["kustomize"]
    return [name, ours.time, theirs.time, f"{_ratio(timings):.1f}", ours.memory, theirs.memory]


def _ratio(timings: dict[str, Timing]) -> float:
    return timings["kustomize"].seconds / timings["capstan"].seconds


def _table(title: str, first: str, rows: list[list[str]]) -> None:
    table(title, [first, "Capstan", "kustomize", "Times as fast", "Capstan's memory", "kustomize's memory"], rows)


def _fleets(bench: Bench) -> None:
    folders = {
        apps: write_fleet(bench.folder / f"fleet-{apps}", apps, next(bench.seeds)) for apps in (*FLEETS, LARGEST_FLEET)
    }
    rows = []
    for apps in FLEETS:
        commands = _commands(bench, folders[apps])
        if len({run(*command.arguments).stdout for command in commands.values()}) > 1:
            raise RuntimeError(f"the two programs differ on a fleet of {apps}")
        rows.append(_row(str(apps), bench.compare(commands)))
    _table("Building a fleet of ten objects an application", "Applications", rows)

    sizes = {str(apps): _commands(bench, folders[apps])["capstan"] for apps in (100, LARGEST_FLEET)}
    timings = bench.compare(sizes, runs=3 * bench.runs)
    rows = [[apps, it.time, f"{it.seconds / timings['100'].seconds:.1f}", it.memory] for apps, it in timings.items()]
    table("Capstan at ten times the size", ["Applications", "Time", "Of the first", "Memory"], rows)


def _corpus(bench: Bench, corpus: Path) -> None:
    with (corpus / "cases.tsv").open() as file:
        cases = [row for row in csv.DictReader(file, delimiter="\t") if (row["set"], row["expect"]) == ("real", "ok")]
    timings = {
        case["dir"].removeprefix("real/"): bench.compare(
            _commands(bench, *case["flags"].split(), corpus / case["dir"]), runs=min(bench.runs, 3)
        )
        for case in cases
    }
    largest = sorted(timings, key=lambda name: -timings[name]["kustomize"].seconds)[:SLOWEST_SHOWN]
    _table("The largest real kustomizations", "Directory", [_row(name, timings[name]) for name in largest])

    slow = [name for name, it in timings.items() if it["capstan"].seconds >= 0.005]
    slow.sort(key=lambda name: _ratio(timings[name]))
    _table(
        "The least gain among those that take 5 ms or more",
        "Directory",
        [_row(name, timings[name]) for name in slow[:SLOWEST_SHOWN]],
    )

    median = statistics.median(it["capstan"].seconds for it in timings.values())
    behind = sum(_ratio(timings[name]) < 10 for name in slow)
    header = ["Kustomizations", "Capstan's median", "Under 5 ms", "Others, at least 10 times as fast", "Neither"]
    table(
        "All real kustomizations",
        header,
        [[len(timings), f"{median * 1000:.1f} ms", len(timings) - len(slow), len(slow) - behind, behind]],
    )
