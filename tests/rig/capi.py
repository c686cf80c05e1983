"""Cluster API with no controllers: CRDs without schemas, and the v1beta2 objects of a cluster that is well."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rig.api import Api, Object

CORE = "cluster.x-k8s.io"
LABEL = f"{CORE}/cluster-name"
LONG_AGO, LATELY = "2026-01-05T09:00:00Z", "2026-03-01T12:00:00Z"

# Owners come before what they own.
GROUPS = {
    "ClusterClass": CORE,
    "Cluster": CORE,
    "KubeadmControlPlane": f"controlplane.{CORE}",
    "HostedControlPlane": f"controlplane.{CORE}",
    "MachineDeployment": CORE,
    "MachinePool": CORE,
    "MachineHealthCheck": CORE,
    "MachineSet": CORE,
    "Machine": CORE,
    "KubeadmConfig": f"bootstrap.{CORE}",
    "MetalCluster": f"infrastructure.{CORE}",
    "MetalMachine": f"infrastructure.{CORE}",
    "MetalMachineTemplate": f"infrastructure.{CORE}",
}
SCALABLE = ("KubeadmControlPlane", "MachineDeployment", "MachinePool", "MachineSet")
NEGATIVE = ("Deleting", "Paused", "Remediating", "RollingOut", "ScalingDown", "ScalingUp", "Updating")
SCALING = ("MachinesReady", "MachinesUpToDate", "ScalingUp", "ScalingDown")
CONDITIONS = {
    "Cluster": ("Available", "InfrastructureReady", "ControlPlaneInitialized", "ControlPlaneAvailable"),
    "KubeadmControlPlane": ("Available", "Initialized", "EtcdClusterHealthy", "RollingOut", *SCALING),
    "MachineDeployment": ("Available", "RollingOut", *SCALING),
    "MachineSet": SCALING,
    "MachineHealthCheck": ("RemediationAllowed",),
    "Machine": ("Available", "Ready", "UpToDate", "BootstrapConfigReady", "InfrastructureReady", "NodeHealthy"),
    "MachinePool": (),
}


def crd(kind: str, versions: Sequence[str] = ("v1beta2",), labels: dict[str, str] | None = None) -> Object:
    plural = kind.lower() + ("es" if kind.endswith("s") else "s")
    scale = {"scale": {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}}
    served = {
        "served": True,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
        "subresources": {"status": {}} | (scale if kind in SCALABLE else {}),
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{GROUPS[kind]}", "labels": labels or {}},
        "spec": {
            "group": GROUPS[kind],
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [served | {"name": name, "storage": name == versions[0]} for name in versions],
        },
    }


def install(api: Api, kinds: Iterable[str] = GROUPS) -> None:
    for kind in kinds:
        api.apply(crd(kind))
    for kind in kinds:
        api.list(kind)


def reference(kind: str, name: str) -> Object:
    return {"apiGroup": GROUPS[kind], "kind": kind, "name": name}


def counts(number: int) -> Object:
    return dict.fromkeys(("replicas", "readyReplicas", "availableReplicas", "upToDateReplicas"), number)


def set_conditions(obj: Object, since: str = LATELY, **conditions: str) -> None:
    """Set each condition from "Status", "Status/Reason" or "Status/Reason/Message"."""
    kept = [condition for condition in obj["status"].get("conditions", []) if condition["type"] not in conditions]
    for name, value in conditions.items():
        parts = dict(zip(("status", "reason", "message"), value.split("/", 2), strict=False))
        kept.append({"type": name, "reason": name, "lastTransitionTime": since} | parts)
    obj["status"]["conditions"] = kept


class Workload:
    """A cluster's objects. Its Machines are NAME-cp-N and NAME-md-N."""

    def __init__(self, name: str = "prod", namespace: str = "fleet", workers: int = 2, planes: int = 3) -> None:
        self.name, self.namespace = name, namespace
        self.objects: list[Object] = []
        spec: Object = {
            "infrastructureRef": reference("MetalCluster", name),
            "controlPlaneRef": reference("KubeadmControlPlane", f"{name}-cp"),
        }
        up = {"infrastructureProvisioned": True, "controlPlaneInitialized": True}
        self.cluster = self.add("Cluster", name, None, spec, {"phase": "Provisioned", "initialization": up})
        self.add("MetalCluster", name, self.cluster, {}, {"initialization": {"provisioned": True}})

        spec, status = {"replicas": planes, "version": "v1.34.1"}, counts(planes) | {"initialization": up}
        self.plane = self.add("KubeadmControlPlane", f"{name}-cp", self.cluster, spec, status)
        spec = {"replicas": workers, "template": {"spec": {"version": "v1.34.1"}}}
        self.deployment = self.add("MachineDeployment", f"{name}-md", self.cluster, spec, counts(workers))
        self.machine_set = self.add("MachineSet", f"{name}-md", self.deployment, dict(spec), counts(workers))
        for number in range(planes):
            self.add_machine(f"{name}-cp-{number}", self.plane)
        for number in range(workers):
            self.add_machine(f"{name}-md-{number}", self.machine_set)

    def add(self, kind: str, name: str, owner: Object | None, spec: Object, status: Object) -> Object:
        metadata: Object = {"name": name, "namespace": self.namespace, "generation": 1, "labels": {LABEL: self.name}}
        if owner:
            named = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"]}
            metadata["ownerReferences"] = [named | {"controller": True}]
        obj = {"apiVersion": f"{GROUPS[kind]}/v1beta2", "kind": kind, "metadata": metadata, "spec": spec}
        obj["status"] = {"observedGeneration": 1} | status
        names = (*CONDITIONS.get(kind, ("Ready",)), "Paused", "Deleting")
        set_conditions(obj, LONG_AGO, **{name: str(name not in NEGATIVE) for name in names})
        self.objects.append(obj)
        return obj

    def add_machine(self, name: str, owner: Object) -> Object:
        spec = {
            "version": "v1.34.1",
            "bootstrap": {"configRef": reference("KubeadmConfig", name)},
            "infrastructureRef": reference("MetalMachine", name),
        }
        up = {"bootstrapDataSecretCreated": True, "infrastructureProvisioned": True}
        status = {"phase": "Running", "initialization": up, "nodeRef": {"name": name}}
        machine = self.add("Machine", name, owner, spec, status)
        self.add("KubeadmConfig", name, machine, {}, {"initialization": {"dataSecretCreated": True}})
        self.add("MetalMachine", name, machine, {}, {"initialization": {"provisioned": True}})
        return machine

    def get(self, kind: str, suffix: str) -> Object:
        """The object named NAME-suffix."""
        wanted = (kind, f"{self.name}-{suffix}")
        return next(obj for obj in self.objects if (obj["kind"], obj["metadata"]["name"]) == wanted)

    def remove(self, *kinds: str) -> None:
        self.objects = [obj for obj in self.objects if obj["kind"] not in kinds]


def write_status(api: Api, obj: Object) -> Any:
    """Replace the live object's status by that of `obj`."""
    patch = [{"op": "add", "path": "/status", "value": obj["status"]}]
    kind, metadata = f"{obj['apiVersion']}/{obj['kind']}", obj["metadata"]
    return api.patch(kind, metadata["name"], metadata["namespace"], patch, "controller", "json", "status")


def load(api: Api, objects: Sequence[Object]) -> None:
    """Create objects with their statuses, and their owners' uids."""
    uids: dict[tuple[str, str, str], str] = {}

    def create(obj: Object) -> None:
        metadata = obj["metadata"]
        for owner in metadata.get("ownerReferences", []):
            owner["uid"] = uids[metadata["namespace"], owner["kind"], owner["name"]]
        uids[metadata["namespace"], obj["kind"], metadata["name"]] = api.create(obj)["metadata"]["uid"]
        if "status" in obj:
            write_status(api, obj)

    with ThreadPoolExecutor(8) as pool:
        for kind in GROUPS:
            list(pool.map(create, [obj for obj in objects if obj["kind"] == kind]))
