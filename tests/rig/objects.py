"""Small manifests. Keyword arguments go into `metadata`, unless a function says otherwise."""

from typing import Any

from rig.api import Object

CLAIM: Object = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def manifest(api_version: str, kind: str, name: str, body: Object | None = None, **metadata: Any) -> Object:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name} | metadata} | (body or {})


def marked(item: Object, annotations: dict[str, str]) -> Object:
    metadata = item["metadata"]
    return item | {"metadata": metadata | {"annotations": metadata.get("annotations", {}) | annotations}}


def config_map(name: str, value: str = "1", **metadata: Any) -> Object:
    return manifest("v1", "ConfigMap", name, {"data": {"key": value}}, **metadata)


def service(name: str, **spec: Any) -> Object:
    return manifest("v1", "Service", name, {"spec": {"selector": {"app": name}, "ports": [{"port": 443}]} | spec})


def template(name: str, image: str, **spec: Any) -> Object:
    return {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "main", "image": image}]} | spec}


def deployment(name: str, image: str = "example.com/web:1", kind: str = "Deployment", **spec: Any) -> Object:
    """Keyword arguments go into `spec`."""
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template(name, image)} | spec
    return manifest("apps/v1", kind, name, {"spec": spec})


def claim(name: str, **metadata: Any) -> Object:
    return manifest("v1", "PersistentVolumeClaim", name, {"spec": CLAIM}, **metadata)


def stateful_set(replicas: int = 2, **policy: str) -> Object:
    """The StatefulSet `db`. Keyword arguments are the policy for its claims."""
    claims = [{"metadata": {"name": "data"}, "spec": CLAIM}]
    settings: Object = {"volumeClaimTemplates": claims, "persistentVolumeClaimRetentionPolicy": policy}
    return deployment("db", kind="StatefulSet", replicas=replicas, **settings)


def owned_by(owner: Object) -> Object:
    """The metadata of a dependent of a live object."""
    named = {"apiVersion": owner["apiVersion"], "kind": owner["kind"]}
    return {"ownerReferences": [named | {key: owner["metadata"][key] for key in ("name", "uid")}]}


def job(name: str, image: str = "example.com/task:1") -> Object:
    spec = {"backoffLimit": 0, "template": template(name, image, restartPolicy="Never")}
    return manifest("batch/v1", "Job", name, {"spec": spec})


def crd_version(name: str = "v1", spec: Object | None = None, **fields: Any) -> Object:
    """A version whose `spec` has these properties, or any."""
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    properties = {"spec": {"type": "object", "properties": spec} if spec else anything, "status": anything}
    schema = {"openAPIV3Schema": {"type": "object", "properties": properties}}
    return {"name": name, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}} | fields


def crd(group: str, *versions: Object, kind: str = "Widget") -> Object:
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": list(versions) or [crd_version()]}
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{names['plural']}.{group}", {"spec": spec})


def webhook_configuration(namespace: str, client_config: Object, *resources: str) -> Object:
    """Intercepts every write of `resources` in `namespace`, and is named after it."""
    hook = {
        "name": "check.rig.test",
        "clientConfig": client_config,
        "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": list(resources)}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    kind = "ValidatingWebhookConfiguration"
    return manifest("admissionregistration.k8s.io/v1", kind, namespace, {"webhooks": [hook]})
