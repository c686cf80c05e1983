"""The manifests of a cluster on Cluster API's in-memory provider, and a check of its Machines against them."""

from dataclasses import dataclass

from rig.api import Api, Object
from rig.capi import CORE, LABEL

GROUPS = {"Dev": f"infrastructure.{CORE}", "KubeadmConfig": f"bootstrap.{CORE}", "Kubeadm": f"controlplane.{CORE}"}
UNREADY = [{"type": "Ready", "status": status, "timeoutSeconds": 3600} for status in ("False", "Unknown")]


@dataclass(frozen=True)
class InMemory:
    """A plain cluster, or one from a ClusterClass. A template with another `..._image` has another name and spec."""

    name: str
    namespace: str
    from_class: bool = False
    version: str = "v1.33.0"
    planes: int = 1
    workers: int = 1
    plane_image: int = 1
    worker_image: int = 1
    worker_command: str = "true"
    """Set in the bootstrap template, or by a variable of the class."""
    paused: bool = False

    @property
    def objects(self) -> list[Object]:
        templates = [self._machine_template("cp", self.plane_image), self._machine_template("md", self.worker_image)]
        return [*(self._with_class() if self.from_class else self._plain()), *templates]

    def machines(self, api: Api) -> dict[str, Object]:
        return self._labelled(api, "Machine")

    def check(self, api: Api) -> None:
        """Fail unless the Machines are as the manifests ask. It reads no status above them."""
        machines, hosts, configs = (self._labelled(api, kind) for kind in ("Machine", "DevMachine", "KubeadmConfig"))

        def describe(machine: Object) -> tuple[object, ...]:
            spec, status = machine["spec"], machine.get("status", {})
            host, config = hosts[spec["infrastructureRef"]["name"]], configs[spec["bootstrap"]["configRef"]["name"]]
            return (
                f"{CORE}/control-plane" in machine["metadata"]["labels"],
                status.get("nodeInfo", {}).get("kubeletVersion"),
                host["spec"]["backend"]["inMemory"]["vm"]["provisioning"]["startupJitter"],
                config["spec"].get("preKubeadmCommands"),
                [it["status"] for it in status.get("conditions", []) if it["type"] == "Ready"],
                "deletionTimestamp" in machine["metadata"],
            )

        plane = (True, self.version, _mark(self.plane_image), None, ["True"], False)
        worker = (False, self.version, _mark(self.worker_image), [self.worker_command], ["True"], False)
        found = sorted(map(describe, machines.values()), key=str)
        if found != [worker] * self.workers + [plane] * self.planes:
            raise AssertionError(f"the Machines of {self} are {found}")

    def _labelled(self, api: Api, kind: str) -> dict[str, Object]:
        return {it["metadata"]["name"]: it for it in api.list(kind, self.namespace, f"{LABEL}={self.name}")}

    def _object(self, kind: str, suffix: str, spec: Object) -> Object:
        metadata = {"name": self.name + suffix, "namespace": self.namespace}
        return {"apiVersion": f"{_group(kind)}/v1beta2", "kind": kind, "metadata": metadata, "spec": spec}

    def _template(self, kind: str, suffix: str, spec: Object) -> Object:
        return self._object(f"{kind}Template", suffix, {"template": {"spec": spec}})

    def _machine_template(self, role: str, image: int) -> Object:
        start = {"provisioning": {"startupDuration": "1s", "startupJitter": _mark(image)}}
        return self._template("DevMachine", f"-{role}-{image}", {"backend": {"inMemory": {"vm": start}}})

    def _cluster(self, spec: Object) -> Object:
        network = {"pods": {"cidrBlocks": ["192.168.0.0/16"]}}
        return self._object("Cluster", "", {"clusterNetwork": network, "paused": self.paused} | spec)

    def _plain(self) -> list[Object]:
        infrastructure = self._object("DevCluster", "", {"backend": {"inMemory": {}}})
        infrastructure["metadata"]["annotations"] = {"note": "the provider panics on an object with no annotation"}
        bootstrap = self._template(
            "KubeadmConfig", f"-{self.worker_command}", {"preKubeadmCommands": [self.worker_command]}
        )
        machine = {"infrastructureRef": _reference(self._machine_template("cp", self.plane_image))}
        spec = {"replicas": self.planes, "version": self.version, "machineTemplate": {"spec": machine}}
        plane = self._object("KubeadmControlPlane", "-cp", spec | _kubeadm())
        worker = {
            "clusterName": self.name,
            "version": self.version,
            "bootstrap": {"configRef": _reference(bootstrap)},
            "infrastructureRef": _reference(self._machine_template("md", self.worker_image)),
        }
        pool = {"pool": self.name}
        selected = {"clusterName": self.name, "selector": {"matchLabels": pool}}
        template = {"metadata": {"labels": pool}, "spec": worker}
        return [
            self._cluster({"infrastructureRef": _reference(infrastructure), "controlPlaneRef": _reference(plane)}),
            infrastructure,
            plane,
            self._object("MachineDeployment", "-md", selected | {"replicas": self.workers, "template": template}),
            self._object("MachineHealthCheck", "-md", selected | {"checks": {"unhealthyNodeConditions": UNREADY}}),
            bootstrap,
        ]

    def _with_class(self) -> list[Object]:
        infrastructure = self._template("DevCluster", "", {"backend": {"inMemory": {}}})
        plane = self._template("KubeadmControlPlane", "", _kubeadm())
        bootstrap = self._template("KubeadmConfig", "", {"preKubeadmCommands": ["false"]})
        worker = {
            "class": "worker",
            "bootstrap": _named(bootstrap),
            "infrastructure": _named(self._machine_template("md", self.worker_image)),
            "healthCheck": {"checks": {"unhealthyNodeConditions": UNREADY}},
        }
        selector = {"apiVersion": bootstrap["apiVersion"], "kind": bootstrap["kind"]}
        selector["matchResources"] = {"machineDeploymentClass": {"names": ["worker"]}}
        command = {"op": "replace", "path": "/spec/template/spec/preKubeadmCommands", "valueFrom": {"variable": "run"}}
        commands = {"type": "array", "items": {"type": "string"}}
        machines = {"machineInfrastructure": _named(self._machine_template("cp", self.plane_image))}
        parts = {
            "infrastructure": _named(infrastructure),
            "controlPlane": _named(plane) | machines,
            "workers": {"machineDeployments": [worker]},
            "variables": [{"name": "run", "required": True, "schema": {"openAPIV3Schema": commands}}],
            "patches": [{"name": "run", "definitions": [{"selector": selector, "jsonPatches": [command]}]}],
        }
        topology = {
            "classRef": {"name": self.name},
            "version": self.version,
            "controlPlane": {"replicas": self.planes},
            "workers": {"machineDeployments": [{"class": "worker", "name": "md", "replicas": self.workers}]},
            "variables": [{"name": "run", "value": [self.worker_command]}],
        }
        return [
            self._cluster({"topology": topology}),
            self._object("ClusterClass", "", parts),
            infrastructure,
            plane,
            bootstrap,
        ]


def _mark(image: int) -> str:
    """A setting that does no harm, by which a Machine shows its template."""
    return f"0.0{image}"


def _kubeadm() -> Object:
    return {"kubeadmConfigSpec": {"clusterConfiguration": {"apiServer": {"certSANs": ["127.0.0.1"]}}}}


def _group(kind: str) -> str:
    return next((group for start, group in GROUPS.items() if kind.startswith(start)), CORE)


def _reference(obj: Object) -> Object:
    return {"apiGroup": _group(obj["kind"]), "kind": obj["kind"], "name": obj["metadata"]["name"]}


def _named(template: Object) -> Object:
    named = {"apiVersion": template["apiVersion"], "kind": template["kind"], "name": template["metadata"]["name"]}
    return {"templateRef": named}
