"""How soon 1,000 ManifestSets are ready, in how much memory, and how soon drift is mended. Needs Linux."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.parts.measure import Bench, table
from rig import ControlPlane, Process, eventually
from rig.api import Object
from rig.controller import KIND, Tenant, conditions, inline, install, manifest_set
from rig.objects import config_map, deployment, manifest, service

SETS = 1000
PATIENCE_S = 900


def main(bench: Bench) -> None:
    rows = [_measure(bench, namespaces) for namespaces in (10, SETS)]
    header = ["Namespaces", "All ready", "Controller's CPU", "Peak memory", "Drift mended"]
    table(f"{SETS:,} ManifestSets of four objects, from the controller's start", header, rows)


def _measure(bench: Bench, namespaces: int) -> list[object]:
    with ControlPlane(bench.folder / f"plane-{namespaces}", audit=False) as plane, ThreadPoolExecutor(8) as pool:
        kubeconfig = install(plane)
        tenants = list(pool.map(lambda _: _tenant(plane), range(namespaces)))
        sets = [manifest_set(f"app-{n}", tenants[n % namespaces].namespace, _source(f"app-{n}")) for n in range(SETS)]
        list(pool.map(plane.api.create, sets))

        start = time.perf_counter()
        with bench.capstan.using(kubeconfig).start("controller") as controller:
            # The log costs the API server nothing, and the statuses then confirm it.
            while len(set(re.findall(r'"name":"(app-\d+)","reason":"Applied"', controller.stderr))) < SETS:
                assert controller.running and time.perf_counter() - start < PATIENCE_S, controller.stderr[-2000:]
                time.sleep(0.5)
            seconds, cpu = time.perf_counter() - start, _cpu_seconds(controller)
            assert [conditions(one)["Ready"]["status"] for one in plane.api.list(KIND)] == ["True"] * SETS

            _await_rest(controller)
            start = time.perf_counter()
            tenants[0].patch({"data": {"key": "by hand"}}, "ConfigMap", "app-0")
            eventually(lambda: tenants[0].value("app-0") == "1", "drift to be mended")
            mended = time.perf_counter() - start
            return [namespaces, f"{seconds:.1f} s", f"{cpu:.1f} s", f"{_peak(controller):.0f} MB", f"{mended:.2f} s"]


def _tenant(plane: ControlPlane) -> Tenant:
    tenant = Tenant(plane, plane.namespace())
    subject = {"kind": "ServiceAccount", "name": "capstan", "namespace": tenant.namespace}
    binding = {"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": [subject]}
    plane.api.create(
        manifest("rbac.authorization.k8s.io/v1", "RoleBinding", "capstan", binding, namespace=tenant.namespace)
    )
    return tenant


def _source(name: str) -> Object:
    return inline(manifest("v1", "ServiceAccount", name), config_map(name), service(name), deployment(name))


def _await_rest(controller: Process) -> None:
    """Wait until the rounds that follow the start of a watch are over."""
    before = -1.0
    while (now := _cpu_seconds(controller)) - before > 0.02:
        before = now
        time.sleep(2)


def _cpu_seconds(process: Process) -> float:
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _peak(process: Process) -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
