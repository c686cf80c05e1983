"""How the time and memory of apply and plan grow from 2,000 objects to 20,000, beside those of their floors."""

from bench.parts.fleet import Fleet
from bench.parts.floor import Floor
from bench.parts.measure import Bench, Command, Timing, table
from rig import ControlPlane, run

APPS = (200, 2000)


def main(bench: Bench) -> None:
    small, large = (_writes(bench, apps) | _capstan(bench, apps) for apps in APPS)
    rows = [
        [name, it.time, large[name].time, f"{large[name].seconds / it.seconds:.1f}", it.memory, large[name].memory]
        for name, it in small.items()
    ]
    sizes = [f"{apps * 10:,}" for apps in APPS]
    table("Apply at scale", ["Work", *sizes, "Growth", *(f"Memory, {size}" for size in sizes)], rows)


# Each has an empty cluster, and one run to fill it: what is there already slows the server down.
def _writes(bench: Bench, apps: int) -> dict[str, Timing]:
    with ControlPlane(bench.folder / f"floor-{apps}", audit=False) as plane:
        namespaces, rest = Fleet(bench.capstan, plane, plane.folder / "fleet", apps, bench.seeds).objects()
        floor = Floor(plane, plane.folder / "curl.conf")
        floor.applies(namespaces)
        run(*floor.command)
        floor.applies(rest)
        return bench.compare({"floor: the writes": Command(floor.command)}, budget=0)


def _capstan(bench: Bench, apps: int) -> dict[str, Timing]:
    with ControlPlane(bench.folder / f"capstan-{apps}", audit=False) as plane:
        env = bench.capstan.using(plane.kubeconfig).environment()
        fleet = Fleet(bench.capstan, plane, plane.folder / "fleet", apps, bench.seeds)
        apply, plan = (
            Command([bench.capstan.binary, verb, fleet.folder, "--set", fleet.set], env) for verb in ("apply", "plan")
        )
        first = bench.compare({"apply, first": apply}, budget=0)
        floor = Floor(plane, plane.folder / "curl.conf")
        floor.members({it["kind"] for part in fleet.objects() for it in part}, [("default", fleet.set)])
        unchanged = {"floor: the lists": Command(floor.command), "plan, no change": plan, "apply, no change": apply}
        return first | bench.compare(unchanged)
