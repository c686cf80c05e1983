"""Cluster API clusters, one for two applications: inspect and scale."""

from collections.abc import Iterator
from functools import cache, partial

from bench.parts.scenes.stage import Feature, Stage
from bench.parts.ways import Call
from rig import capi


def features(stage: Stage) -> Iterator[Feature]:
    workloads = [capi.Workload(f"c{number}", "default") for number in range(max(1, stage.apps // 2))]

    @cache
    def load() -> None:
        capi.install(stage.plane.api)
        capi.load(stage.plane.api, [item for workload in workloads for item in workload.objects])

    feature, kinds = partial(Feature, setup=load), sorted({item["kind"] for item in workloads[0].objects})
    get, lists = stage.peer("kubectl", "get", ",".join(kinds), "-A"), stage.floor(lambda floor: floor.lists(kinds))
    every = Call(["inspect", "-A"], None, "inspect/ListClusters", {"allNamespaces": True})
    yield feature("inspect -A", every, get, lists)
    yield feature("inspect NAME", Call(["inspect", "c0"], None, "inspect/GetCluster", {"name": "c0"}), get, lists)
    request = {"kind": "md", "name": "c0-md", "replicas": 3, "dryRun": True}
    scale = Call(["scale", "md/c0-md", "--replicas=3", "--dry-run"], None, "apply/Scale", request)
    peer = stage.peer("kubectl", "scale", "machinedeployment/c0-md", "--replicas=3", "--dry-run=server")
    patch = stage.floor(lambda floor: floor.patch(workloads[0].deployment, {"spec": {"replicas": 3}}, "?dryRun=All"))
    yield feature("scale", scale, peer, patch)
