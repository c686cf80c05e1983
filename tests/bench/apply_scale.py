"""Time and memory of apply and plan as a set grows to 20,000 objects."""

from bench.parts.fleet import Fleet
from bench.parts.measure import Bench, Command, table
from rig import ControlPlane


def main(bench: Bench) -> None:
    table("Apply at scale", ["Objects", "Command", "Time", "Memory"], [*measure(bench, 200), *measure(bench, 2000)])


def measure(bench: Bench, apps: int) -> list[list[object]]:
    (folder := bench.folder / str(apps)).mkdir()
    with ControlPlane(folder, audit=False) as plane:
        env = bench.capstan.using(plane.kubeconfig).environment()
        fleet = Fleet(bench.capstan, plane, folder / "fleet", apps, bench.seeds)
        apply, plan = ([bench.capstan.binary, verb, fleet.folder, "--set", fleet.set] for verb in ("apply", "plan"))
        timings = bench.compare({"first apply": Command(apply, env, prepare=fleet.renew)}, runs=1)
        timings |= bench.compare({"plan, unchanged": Command(plan, env), "apply, unchanged": Command(apply, env)})
    return [[apps * 10, name, timing.time, timing.memory] for name, timing in timings.items()]
