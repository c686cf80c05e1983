"""A project of 50 charts, installed and then applied again with no change, beside `helmfile sync`.

Each chart is one that `helm create` makes, with its Ingress and its autoscaler, in a namespace of its own.
`BENCH_SETS` is another number of charts, and `BENCH_CHART` a chart's directory to take for all.
"""

import os
import random
from dataclasses import replace
from pathlib import Path

from bench.parts.measure import Bench, Command, table
from rig import ControlPlane, SlowLink, run, tool, write_tree
from rig.objects import manifest
from rig.process import Argument

SETS = int(os.environ.get("BENCH_SETS", "50"))
CHART = os.environ.get("BENCH_CHART")
CONCURRENCIES = (4, 0)
"""helmfile's, of which the better counts. 0 is its default, and no limit."""


def write(bench: Bench, plane: ControlPlane) -> None:
    """Writes capstan.yaml and helmfile.yaml. Each tool has its own namespaces."""
    seed = random.Random(next(bench.seeds))
    sets, releases = {}, []
    for number in range(SETS):
        name = f"app{number}-{seed.randrange(10**4)}"
        chart = Path(CHART).resolve() if CHART else bench.folder / name
        if not CHART:
            run(tool("helm"), "create", chart, env=bench.capstan.environment())
        values = {"image": {"tag": f"1.{seed.randrange(99)}"}, "ingress": {"enabled": True}}
        values |= {"autoscaling": {"enabled": True}}
        for prefix in ("capstan", "helm"):
            plane.api.create(manifest("v1", "Namespace", f"{prefix}-{name}"))
        source = {"path": str(chart), "chart": {"values": {} if CHART else values}}
        sets[name] = {"set": f"capstan-{name}/{name}", "source": source}
        release = {"name": name, "namespace": f"helm-{name}", "chart": str(chart)}
        releases.append(release | {"values": [] if CHART else [values]})
    helmfile = {"helmDefaults": {"createNamespace": False}, "releases": releases}
    write_tree(bench.folder, {"capstan.yaml": {"version": 1, "sets": sets}, "helmfile.yaml": helmfile})


def main(bench: Bench) -> None:
    ours: list[Argument] = [bench.capstan.binary, "apply", "--project", bench.folder]
    theirs: list[Argument] = [tool("helmfile"), "--file", bench.folder / "helmfile.yaml", "--helm-binary", tool("helm")]
    with ControlPlane(bench.folder / "plane", audit=False) as plane, SlowLink(plane.admin) as link:
        write(bench, plane)
        env = bench.capstan.using(plane.kubeconfig).environment()
        run(tool("kubectl"), "get", "--raw=/openapi/v3", env=env)
        commands = {"capstan": Command(ours, env)}
        for count in CONCURRENCIES:
            commands[f"helmfile {count}"] = Command([*theirs, "sync", "--skip-deps", f"--concurrency={count}"], env)
        own, peer = (bench.time(commands[name]) for name in ("capstan", f"helmfile {CONCURRENCIES[0]}"))
        rows = [["first, loopback", f"{own:.2f} s", f"{peer:.2f} s", f"{peer / own:.1f}", ""]]
        for distance, kubeconfig in {"loopback": plane.kubeconfig, "20 ms": link.kubeconfig}.items():
            env = bench.capstan.using(kubeconfig).environment()
            timings = bench.compare({name: replace(command, env=env) for name, command in commands.items()})
            timing, best = timings.pop("capstan"), min(timings.values(), key=lambda timing: timing.seconds)
            ratio = f"{best.seconds / timing.seconds:.1f}"
            rows.append([f"no change, {distance}", timing.time, best.time, ratio, timing.memory])
    table(f"A project of {SETS} charts", ["Work", "Capstan", "helmfile sync", "Times as fast", "Memory"], rows)
