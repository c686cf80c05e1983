"""The least that each kind needs to be valid. Everything else comes from its schema."""

from rig.objects import crd, crd_version, deployment, job, manifest, service, template

from .schemas import Place

RBAC, NETWORKING, ADMISSION = "rbac.authorization.k8s.io", "networking.k8s.io/v1", "admissionregistration.k8s.io/v1"
SELECTOR = {"matchLabels": {"app": "web"}}
RULES = {"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]}
BINDING = {"roleRef": {"kind": "ClusterRole", "name": "none"}, "subjects": [{"kind": "User", "name": "nobody"}]}
STORAGE = {"accessModes": ["ReadWriteOnce"]}
WEBHOOK = {
    "name": "check.truth.test",
    "clientConfig": {"url": "https://127.0.0.1:1/"},
    "admissionReviewVersions": ["v1"],
    "sideEffects": "None",
}
TARGET = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "none"}


def least(api_version, kind, **body):
    return manifest(api_version, kind, "web", body)


LEAST = [
    least("v1", "ConfigMap"),
    least("v1", "Secret"),
    service("web", ports=[{"name": "web", "port": 443}]),
    service("web", ports=[{"name": "web", "port": 443}], clusterIP="None"),
    service("web", ports=[{"name": "web", "port": 443}], type="LoadBalancer"),
    least("v1", "ServiceAccount"),
    least("v1", "Namespace"),
    least("v1", "LimitRange", spec={"limits": [{"type": "Container"}]}),
    least("v1", "ResourceQuota"),
    least("v1", "PersistentVolumeClaim", spec=STORAGE | {"resources": {"requests": {"storage": "1Gi"}}}),
    least("v1", "PersistentVolume", spec=STORAGE | {"capacity": {"storage": "1Gi"}, "hostPath": {"path": "/none"}}),
    least("v1", "Pod", spec=template("web", "web:1")["spec"]),
    deployment("web"),
    deployment("web", kind="StatefulSet"),
    deployment("web", kind="DaemonSet"),
    job("web"),
    least("batch/v1", "CronJob", spec={"schedule": "@daily", "jobTemplate": {"spec": job("web")["spec"]}}),
    least("autoscaling/v2", "HorizontalPodAutoscaler", spec={"scaleTargetRef": TARGET, "maxReplicas": 9}),
    least("policy/v1", "PodDisruptionBudget", spec={"selector": SELECTOR}),
    least(NETWORKING, "Ingress", spec={"rules": [{"host": "example.com"}]}),
    least(NETWORKING, "IngressClass", spec={"controller": "example.com/none"}),
    least(NETWORKING, "NetworkPolicy", spec={"ingress": [{"from": [{"podSelector": SELECTOR}]}]}),
    least(f"{RBAC}/v1", "Role", **RULES),
    least(f"{RBAC}/v1", "ClusterRole", **RULES),
    least(f"{RBAC}/v1", "RoleBinding", **BINDING),
    least(f"{RBAC}/v1", "ClusterRoleBinding", **BINDING),
    least("storage.k8s.io/v1", "StorageClass", provisioner="example.com/none"),
    least("scheduling.k8s.io/v1", "PriorityClass", value=1),
    least(ADMISSION, "ValidatingWebhookConfiguration", webhooks=[WEBHOOK]),
    least(ADMISSION, "MutatingWebhookConfiguration", webhooks=[WEBHOOK]),
    least("truth.test/v1", "Replica", spec={}),
    least("truth.test/v1", "Gadget", spec={}),
]


def definitions(api):
    """Two custom kinds. One has parts of built-in kinds, as operators' do, and one has what only a CRD can."""
    parts = {
        "service": Place.of(api, "v1", "Service").child("spec"),
        "policy": Place.of(api, NETWORKING, "NetworkPolicy").child("spec"),
        "containers": Place.of(api, "v1", "Pod").at(["spec", "containers"]),
    }
    text = {"type": "string"}
    fields = {"plain": text, "preset": text | {"default": "a"}, "nullable": text | {"nullable": True}}
    struct = {"type": "object", "properties": fields | {"on": {"type": "boolean", "default": True}}}
    keyed = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["plain", "preset"]}
    inner = {
        "struct": struct,
        "made": struct | {"default": {}},
        "optional": struct | {"nullable": True},
        "whole": struct | {"x-kubernetes-map-type": "atomic"},
        "byKey": {"type": "object", "additionalProperties": struct},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
        "tags": {"type": "array", "items": text, "x-kubernetes-list-type": "set"},
        "presets": {"type": "array", "items": text, "default": ["a"]},
        "ratio": {"type": "number"},
    }
    item = {"type": "object", "required": ["plain"], "properties": fields | inner}
    gadget = inner | {"parts": {"type": "array", "items": item} | keyed, "steps": {"type": "array", "items": item}}
    replica = {key: place.structural() for key, place in parts.items()}
    return [
        crd("truth.test", crd_version(spec=spec), kind=kind)
        for kind, spec in (("Replica", replica), ("Gadget", gadget))
    ]
