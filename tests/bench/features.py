"""Every feature through the command line, grpcurl and a generated client, beside its peer and its floor.

`BENCH_FEATURES` is a regular expression that picks features by their titles, and has each timed in every run.
`BENCH_APPS` is the sizes, in applications of ten objects, by default 10,100. `BENCH_WAYS` picks among the columns.
"""

import json
import math
import os
import re
from itertools import pairwise

from bench.parts.measure import Bench, Timing, table
from bench.parts.scenes import charts, clusters, projects, repositories, sets
from bench.parts.scenes.stage import Stage
from bench.parts.ways import WAYS

PEER, FLOOR = "Peer", "Floor"
SIZES = [int(size) for size in os.environ.get("BENCH_APPS", "10,100").split(",")]
PICKED = os.environ.get("BENCH_FEATURES", "")
COLUMNS = {"capstan", *os.environ.get("BENCH_WAYS", ",".join([*WAYS, PEER, FLOOR])).split(",")}
BUDGET_S = math.inf if PICKED else 2
"""For the runs of one command. It keeps the whole benchmark to about ten minutes."""
MOST_GROWTH = 1.2
"""Of time and memory, over that of the size."""
SCENES = [sets, charts, projects, repositories, clusters]

Timings = dict[str, dict[str, Timing]]


def main(bench: Bench) -> None:
    by_size = {}
    for apps in SIZES:
        by_size[apps] = timings = _measure(bench, apps)
        header = ["Work", *WAYS, PEER, "Times as fast", FLOOR, "Of the floor", "Memory", "Requests"]
        rows = [[title, *_cells(timed)] for title, timed in timings.items()]
        table(f"{apps * 10:,} objects", [*header, "Floor's", "Peer's"], rows)
    for small, large in pairwise(SIZES):
        rows = [[title, *_growth(it, by_size[large][title], large / small)] for title, it in by_size[small].items()]
        table(f"Growth from {small * 10:,} to {large * 10:,} objects", ["Work", *WAYS, "Memory", "Too steep"], rows)
    _chart({title: _gain(timed) for title, timed in timings.items() if PEER in timed})


def _measure(bench: Bench, apps: int) -> Timings:
    timings = {}
    for scene in SCENES:
        # No scene's objects or kinds weigh on another's.
        with Stage(bench, bench.folder / f"{scene.__name__}-{apps}", apps) as stage:
            for feature in scene.features(stage):
                if re.search(PICKED, feature.title):
                    feature.setup()
                    ways = feature.call.commands(stage.capstan, stage.server, stage.root)
                    commands = ways | {PEER: feature.peer, FLOOR: feature.floor}
                    picked = {name: command for name, command in commands.items() if command and name in COLUMNS}
                    timings[feature.title] = bench.compare(picked, plane=stage.plane, budget=BUDGET_S)
    return timings


def _gain(timed: dict[str, Timing]) -> float:
    return timed[PEER].seconds / timed["capstan"].seconds


def _cells(timed: dict[str, Timing]) -> list[object]:
    ours, peer, floor = timed["capstan"], timed.get(PEER), timed.get(FLOOR)
    return [
        *(timed[way].time if way in timed else "" for way in WAYS),
        *([peer.time, f"{_gain(timed):.1f}"] if peer else ["", ""]),
        *([floor.time, f"{ours.seconds / floor.seconds:.1f}"] if floor else ["", ""]),
        ours.memory,
        *(it.requests if it else "" for it in (ours, floor, peer)),
    ]


def _growth(small: dict[str, Timing], large: dict[str, Timing], factor: float) -> list[str]:
    before, after = small["capstan"].megabytes, large["capstan"].megabytes
    times = [large[way].seconds / small[way].seconds if way in small else None for way in WAYS]
    growths = [*times, after / before if before and after else None]
    is_steep = any(growth and growth > MOST_GROWTH * factor for growth in growths)
    return [*(f"{growth:.1f}" if growth else "" for growth in growths), "yes" if is_steep else ""]


def _chart(gains: dict[str, float]) -> None:
    titles = sorted(gains, key=lambda title: -gains[title])
    axes = [f"x-axis {json.dumps(titles)}", 'y-axis "Times as fast as the peer"']
    lines = ["xychart-beta horizontal", *axes, f"bar {[round(gains[title], 1) for title in titles]}"]
    if gains:
        print("\n```mermaid", "\n  ".join(lines), "```", sep="\n", flush=True)
