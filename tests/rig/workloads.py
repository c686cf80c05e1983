"""Plays the controllers of a Deployment, on a control plane that has none."""

from collections.abc import Sequence
from datetime import UTC, datetime

from rig.api import Api, Object
from rig.kubelet import READY
from rig.objects import manifest, owned_by

REVISION = {"deployment.kubernetes.io/revision": "1"}


def run_pods(api: Api, namespace: str, name: str, statuses: Sequence[Object], node: str = "") -> list[Object]:
    """Give a Deployment a ReplicaSet, and a Pod with each of `statuses`."""
    owner = api.patch("Deployment", name, namespace, {"metadata": {"annotations": REVISION}}, "controller")
    template, selector = owner["spec"]["template"], owner["spec"]["selector"]
    spec = {"spec": {"replicas": len(statuses), "selector": selector, "template": template}}
    placed = {"namespace": namespace, "annotations": REVISION}
    replicas = api.create(manifest("apps/v1", "ReplicaSet", f"{name}-7d9c6", spec, **placed, **owned_by(owner)))
    pods = []
    for number, status in enumerate(statuses):
        body = {"spec": template["spec"] | {"nodeName": node}}
        pod = manifest("v1", "Pod", f"{name}-7d9c6-{number}", body, namespace=namespace, **owned_by(replicas))
        pods.append(api.create(pod))
        api.set_status("Pod", pod["metadata"]["name"], namespace, status)
    report(api, namespace, name, len(statuses), sum(status == READY for status in statuses))
    return pods


def report(api: Api, namespace: str, name: str, count: int, ready: int) -> None:
    """Write how many of a Deployment's Pods are ready."""
    counts = {"replicas": count, "readyReplicas": ready, "availableReplicas": ready}
    conditions = [
        {"type": "Available", "status": str(ready == count)},
        {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
    ]
    statuses: list[tuple[str, str, Object]] = [
        ("ReplicaSet", f"{name}-7d9c6", {"fullyLabeledReplicas": count}),
        ("Deployment", name, {"updatedReplicas": count, "conditions": conditions}),
    ]
    for kind, own, more in statuses:
        generation = api.get(kind, own, namespace)["metadata"]["generation"]
        api.set_status(kind, own, namespace, counts | more | {"observedGeneration": generation})


def warn(api: Api, about: Object, reason: str, message: str, count: int = 1) -> None:
    """Record a warning Event about a live object."""
    metadata, now = about["metadata"], datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    involved = {key: metadata[key] for key in ("namespace", "name", "uid")} | {"kind": about["kind"]}
    body = {"involvedObject": involved, "type": "Warning", "reason": reason, "message": message}
    event = manifest("v1", "Event", "", body | {"count": count, "lastTimestamp": now}, namespace=metadata["namespace"])
    event["metadata"]["generateName"] = "warning-"
    api.create(event)
