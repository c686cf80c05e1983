"""Edits that take thousands of draws to meet. Each row has who makes the object, and its manifests in turn."""

from rig.objects import deployment, job, manifest, service

from .fields import ABSENT, copy, put
from .kinds import NETWORKING, RBAC, RULES, SELECTOR


def at(item, path, *values):
    """The object with each of these values at a path."""
    states = [copy(item) for _ in values]
    for state, value in zip(states, values, strict=True):
        put(state, tuple(path.split(".")), value)
    return states


HEADLESS = {"ports": [{"port": 443}], "clusterIP": "None", "ipFamilies": ["IPv4"]}
POLICY = manifest(NETWORKING, "NetworkPolicy", "web", {"spec": {"ingress": []}})
CRON = manifest(
    "batch/v1", "CronJob", "web", {"spec": {"schedule": "@daily", "jobTemplate": {"spec": job("web")["spec"]}}}
)
FIXED = manifest("v1", "ConfigMap", "web", {"data": {"a": "b"}, "immutable": True})
SUM = manifest(f"{RBAC}/v1", "ClusterRole", "web", {"aggregationRule": {"clusterRoleSelectors": [SELECTOR]}})
GADGET = manifest("truth.test/v1", "Gadget", "web", {"spec": {}})
STATEFUL, DAEMON = deployment("web", kind="StatefulSet"), deployment("web", kind="DaemonSet")
NAMES = [{"name": "tcp", "port": 53}, {"name": "udp", "port": 53, "protocol": "UDP", "nodePort": 0}]
DNS = service("web", ports=NAMES, type="NodePort")
BLANK = [{"name": "old", "port": 30, "protocol": ""}]
OWNER = {"apiVersion": "v1", "kind": "Pod", "name": "none", "uid": None}
(OWNED,) = at(DAEMON, "spec.template.metadata.ownerReferences", [OWNER])
(NAMELESS,) = at(DAEMON, "spec.template.spec.imagePullSecrets", [{"name": None}])
(PAUSED,) = at(job("web"), "spec.suspend", True)
UNROUTED = service("web", clusterIP="None", ipFamilies=None, ipFamilyPolicy="PreferDualStack")
STRATEGIES = [{"type": name, "rollingUpdate": {}} for name in ("RollingUpdate", "OnDelete")]

RARE = [
    (maker, *manifests)
    for maker in ("capstan", "kubectl", "helm 3", "helm 4")
    for manifests in (
        at(POLICY, "spec.egress", [{"to": [], "ports": None}], []),
        at(STATEFUL, "spec.updateStrategy", {"type": ""}, {"type": "RollingUpdate"}),
        at(DAEMON, "spec.updateStrategy", *STRATEGIES),
        at(DAEMON, "spec.updateStrategy", STRATEGIES[0], *STRATEGIES),
        at(DAEMON, "spec.updateStrategy", STRATEGIES[1], STRATEGIES[1], STRATEGIES[0]),
        at(DAEMON, "spec.updateStrategy", STRATEGIES[1], {"rollingUpdate": {}}, STRATEGIES[1]),
        at(DAEMON, "spec.updateStrategy", {"rollingUpdate": None}, {"rollingUpdate": None, "type": "OnDelete"}),
        at(CRON, "spec.jobTemplate.spec.podFailurePolicy", {}, None),
        at(GADGET, "spec.parts", [{"plain": "a", "tags": []}], [{"plain": "a"}]),
        at(GADGET, "spec.parts", *([{"plain": "a", "optional": it}] for it in ({"on": True}, None, {}))),
        at(FIXED, "binaryData", None, {}),
        at(PAUSED, "spec.template.metadata", {"labels": {"a": "b"}}, {}, {"labels": {"a": "c"}}),
        at(PAUSED, "spec.template.metadata", {"labels": {"a": "b"}, "annotations": {"a": "b"}}, ABSENT),
        at(PAUSED, "spec.template.metadata", {"labels": {"a": "b"}}, {"labels": None}),
        at(PAUSED, "spec.template.metadata", {"labels": {"a": "b"}}, None),
        at(job("web"), "spec.selector", ABSENT, None, {}),
        at(DNS, "spec.ports", *([{"name": name, "port": 1, "nodePort": 0}] for name in ("a", "b"))),
        at(SUM, "rules", None, *[RULES["rules"]] * 2),
        at(service("web", clusterIP="None", selector={}), "spec.ipFamilyPolicy", ABSENT, "SingleStack"),
        at(service("web", clusterIP="None", selector={}), "spec.ipFamilies", ["IPv6"], []),
        at(UNROUTED, "spec.selector", {}, {"a": "b"}, {}),
        at(OWNED, "spec.minReadySeconds", 1, 2, 3),
        at(NAMELESS, "spec.minReadySeconds", 1, 2, 3),
        at(DNS, "spec.publishNotReadyAddresses", False, True, False),
        at(service("web"), "spec.ports", BLANK, [{"name": "new", "port": 1}]),
        at(
            service("web"),
            "spec",
            HEADLESS | {"selector": {"a": "b"}},
            HEADLESS,
            HEADLESS | {"ipFamilyPolicy": "PreferDualStack"},
        ),
        at(
            GADGET,
            "spec.parts",
            *([{"plain": "a", "free": {"on": True, "map": it}}] for it in ({"a": 1}, {"a": 2}, {})),
        ),
    )
]
# A node port can be had only once, so one maker has this row.
UDP, TCP = {"name": "udp", "port": 53, "protocol": "UDP"}, {"name": "tcp", "port": 53, "nodePort": 0}
RARE.append(("capstan", *at(DNS, "spec.ports", [UDP, TCP], [UDP | {"nodePort": 30085}, TCP])))
