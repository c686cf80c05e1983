"""What a history adds to an apply. `BENCH_APPS` lists the sizes, in applications of ten objects."""

import itertools
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.parts.fleet import Fleet
from bench.parts.measure import Bench, Command, table
from rig import ControlPlane, SlowLink

APPS = [int(size) for size in os.environ.get("BENCH_APPS", "10 100").split()]
LIMITS = {"without": 0, "with": 10}


def main(bench: Bench) -> None:
    rows = []
    for apps, distance in itertools.product(APPS, ("loopback", "20 ms")):
        (folder := bench.folder / f"{apps}-{distance.replace(' ', '')}").mkdir()
        with ControlPlane(folder, audit=False) as plane, SlowLink(plane.admin) as link:
            kubeconfig = plane.kubeconfig if distance == "loopback" else link.kubeconfig
            rows += [[10 * apps, distance, *row] for row in measure(bench, plane, kubeconfig, apps)]
    table("History", ["Objects", "Link", "Apply", "Without history", "With", "Added"], rows)


def measure(bench: Bench, plane: ControlPlane, kubeconfig: Path, apps: int) -> list[list[str]]:
    env, rounds = bench.capstan.using(kubeconfig).environment(), itertools.count()
    fleets = {name: Fleet(bench.capstan, plane, plane.folder / name, apps, bench.seeds) for name in LIMITS}

    def change_one(fleet: Fleet) -> None:
        text = f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {fleet.set}}}, data: {{n: '{next(rounds)}'}}}}"
        fleet.folder.with_suffix(".one").write_text(text)

    def compare(prepare: Callable[[Fleet], object], runs: int) -> list[str]:
        def command(name: str, fleet: Fleet) -> Command:
            sources = [fleet.folder, fleet.folder.with_suffix(".one")]
            flags = ["--set", fleet.set, f"--history-limit={LIMITS[name]}"]
            return Command([bench.capstan.binary, "apply", *sources, *flags], env, prepare=partial(prepare, fleet))

        plain, kept = bench.compare({name: command(name, fleet) for name, fleet in fleets.items()}, runs).values()
        return [plain.time, kept.time, f"{kept.seconds / plain.seconds - 1:.0%}"]

    # The history is full by the time that anything is measured, so each change also drops a revision.
    compare(change_one, LIMITS["with"])
    return [
        ["no change", *compare(lambda _: None, 5 * bench.runs)],
        ["one object changed", *compare(change_one, 5 * bench.runs)],
        ["all changed", *compare(Fleet.change_all, bench.runs)],
        ["first", *compare(Fleet.renew, bench.runs)],
    ]
