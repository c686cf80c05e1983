"""One cluster of 60 real Machines, beside clusterctl: alone, and among 16,000 objects of other clusters."""

import json
from concurrent.futures import ThreadPoolExecutor

from bench.parts.floor import Floor
from bench.parts.measure import Bench, Command, table
from rig import ControlPlane, run, write_tree
from rig.api import Object
from rig.capi import LABEL, write_status
from rig.go_tools import go_tool
from rig.in_memory import InMemory
from rig.management import Management

READ = ["KubeadmControlPlane", "MachineDeployment", "MachineSet", "MachinePool", "MachineHealthCheck", "Machine"]
READ += ["KubeadmConfig", "DevCluster", "DevMachine"]
NAME, OTHERS = "measured", 16_000


def main(bench: Bench) -> None:
    clusterctl, etcd = go_tool("clusterctl"), go_tool("recent-etcd")
    with Management(bench.folder / "plane", etcd) as management:
        plane = management.plane
        namespace, capstan = plane.namespace(), bench.capstan.using(plane.kubeconfig)
        source = write_tree(
            bench.folder / "source", {"all.yaml": InMemory(NAME, namespace, planes=3, workers=57).objects}
        )
        env = capstan.environment({"CLUSTERCTL_DISABLE_VERSIONCHECK": "true"})
        run(capstan.binary, "apply", source, "--wait", "--timeout=30m", env=env, timeout=1900)
        run(capstan.binary, "inspect", NAME, "-n", namespace, "--wait", env=env)
        management.retire()

        (curl := Floor(plane, bench.folder / "curl.conf")).lists(READ, f"labelSelector={LABEL}%3D{NAME}", namespace)
        describe = ["describe", "cluster", NAME, "-n", namespace, "--kubeconfig", str(plane.kubeconfig)]
        commands = {
            "capstan": Command([capstan.binary, "inspect", NAME, "-n", namespace], env),
            "clusterctl": Command([clusterctl, *describe], env),
            "floor": Command(curl.command),
        }
        rows = []
        for others in (0, OTHERS):
            _add_copies(plane, namespace, others)
            ours, peer, floor = bench.compare(commands, runs=5 * bench.runs).values()
            ratios = [f"{peer.seconds / ours.seconds:.1f}", floor.time, f"{ours.seconds / floor.seconds:.2f}"]
            rows.append([f"{others:,}", ours.time, peer.time, *ratios])
        header = ["Other objects", "inspect NAME", "clusterctl", "Times as fast", "Its lists, by curl", "Of the lists"]
        table("A cluster of 60 Machines", header, rows)


def _add_copies(plane: ControlPlane, namespace: str, count: int) -> None:
    """Copies of the cluster's objects, under the names of other clusters."""
    originals = [it for kind in ("Cluster", *READ) for it in plane.api.list(kind, namespace)]

    def add(number: int) -> None:
        cluster, place = divmod(number, len(originals))
        copy: Object = json.loads(json.dumps(originals[place]).replace(NAME, f"other-{cluster}"))
        copy["metadata"] = {key: copy["metadata"].get(key) for key in ("name", "namespace", "labels", "annotations")}
        plane.api.create(copy)
        write_status(plane.api, copy)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(count)))
