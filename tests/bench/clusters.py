"""Listing 200 clusters with 5,000 Machines beside fetching their objects, and how soon a watch shows a change."""

import statistics
import subprocess
import time

from bench.parts.floor import Floor
from bench.parts.measure import Bench, Command, table
from rig import ControlPlane, tool
from rig.capi import LABEL, Workload, install, load, set_conditions, write_status

CLUSTERS, WORKERS = 200, 22
CHANGES = 20


def main(bench: Bench) -> None:
    with ControlPlane(bench.folder / "plane", audit=False) as plane:
        install(plane.api)
        namespace = plane.namespace()
        workloads = [Workload(f"c{number}", namespace, WORKERS) for number in range(CLUSTERS)]
        objects = [obj for workload in workloads for obj in workload.objects]
        load(plane.api, objects)

        kinds = sorted({obj["kind"] for obj in objects})
        (curl := Floor(plane, bench.folder / "curl.conf")).lists(kinds)
        (own := Floor(plane, bench.folder / "own.conf")).lists(kinds, f"labelSelector={LABEL}%3Dc0", namespace)
        env, inspect = bench.capstan.using(plane.kubeconfig).environment(), [str(bench.capstan.binary), "inspect"]
        floor = "floor: the LISTs alone, by curl"
        timings = bench.compare(
            {
                floor: Command(curl.command),
                "capstan inspect -A": Command([*inspect, "-A"], env),
                "capstan inspect -A --objects -o json": Command([*inspect, "-A", "--objects", "-o", "json"], env),
                "capstan inspect NAME": Command([*inspect, "c0", "-n", namespace], env),
                "the LISTs of that cluster, by curl": Command(own.command),
                "kubectl get -A -o json": Command([tool("kubectl"), "get", ",".join(kinds), "-A", "-o", "json"], env),
            }
        )
        rows = [
            [name, it.time, f"{it.seconds / timings[floor].seconds:.2f}", it.memory] for name, it in timings.items()
        ]
        table(f"{CLUSTERS} clusters, {len(objects):,} objects", ["Command", "Time", "Of the floor", "Memory"], rows)

        watches = {"one cluster": ["c0"], f"{CLUSTERS} clusters": []}
        delays = {
            name: _delays(plane, workloads[0], [*inspect, *which, "-n", namespace, "--watch", "-o", "json"], env)
            for name, which in watches.items()
        }
        rows = [[name, f"{statistics.median(it):.0f} ms", f"{max(it):.0f} ms"] for name, it in delays.items()]
        table("From the start of a write until a watch prints it", ["Watch of", "Median", "Longest"], rows)


def _delays(plane: ControlPlane, workload: Workload, command: list[str], env: dict[str, str]) -> list[float]:
    machine, delays = workload.get("Machine", "md-0"), []
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as watch:
        try:
            for _ in range(CHANGES + 1):
                start = time.perf_counter()
                mark = f"changed at {start}"
                set_conditions(machine, Ready=f"False/NotReady/{mark}")
                write_status(plane.api, machine)
                next(line for line in watch.stdout or [] if mark in line)
                delays.append((time.perf_counter() - start) * 1000)
        finally:
            watch.kill()
    set_conditions(machine, Ready="True")
    write_status(plane.api, machine)
    return delays[1:]  # the first includes the watch's start
