"""Time and memory of apply and plan as a set grows to 20,000 objects."""

import itertools

from bench.measure import Bench, Command, table
from rig import ControlPlane, write_fleet


def main(bench: Bench) -> None:
    table("Apply at scale", ["Objects", "Command", "Time", "Memory"], [*measure(bench, 200), *measure(bench, 2000)])


def measure(bench: Bench, apps: int) -> list[list[object]]:
    (folder := bench.folder / str(apps)).mkdir()
    with ControlPlane(folder, audit=False) as plane:
        env, seeds = bench.capstan.using(plane.kubeconfig).environment(), itertools.count()
        apply, plan = ([bench.capstan.binary, verb, folder / "fleet", "--set", "fleet"] for verb in ("apply", "plan"))

        def renew() -> None:
            plane.api.delete("Secret", "capstan.fleet", "default")
            write_fleet(folder / "fleet", apps, next(seeds))

        timings = bench.compare({"first apply": Command(apply, env, prepare=renew)}, runs=1)
        timings |= bench.compare({"plan, unchanged": Command(plan, env), "apply, unchanged": Command(apply, env)})
    return [[apps * 10, name, timing.time, timing.memory] for name, timing in timings.items()]
