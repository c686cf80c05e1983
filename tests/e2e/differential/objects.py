"""Kubernetes objects that draw on few names, so that they refer to, and collide with, each other."""

import yaml

NAMES = ["web", "db", "app", "default"]
NAMESPACES = ["default", "shop", "b-c", "b"]
IMAGES = ["nginx", "nginx:1.2", "reg.io:5000/team/app:v1", "app@sha256:abc", "team/app:1@sha256:def", "nginx-x"]
LOCAL = {"config.kubernetes.io/local-config": "true"}
RBAC = "rbac.authorization.k8s.io"


class Bare(str):
    """Text that is written without quotes, whatever it then means."""


class Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def represent_bare(dumper, text):
    return dumper.represent_scalar(dumper.resolve(yaml.ScalarNode, text, (True, False)), str(text))


Dumper.add_representer(Bare, represent_bare)


def dump(rng, *documents):
    flow = rng.choice([False, False, None])
    return yaml.dump_all(documents, Dumper=Dumper, sort_keys=False, default_flow_style=flow, width=1000)


def some(rng, chance=0.5, **makers):
    """Each field, by chance. A field that is left out is now and then null or empty instead."""
    fields = {}
    for key, make in makers.items():
        if rng.random() < chance:
            fields[key] = make()
        elif rng.random() < 0.03:
            fields[key] = rng.choice([None, Bare("")])
    return fields


def several(rng, make, most=3):
    return [make() for _ in range(rng.randint(1, most))]


def text(rng):
    return rng.choice(["a", "b", "web", "1", "true", "x/y:z", "$(VAR)", "a$(VAR)$$b", "two\nlines\n", "yes", ""])


def scalar(rng):
    return rng.choice([text(rng), text(rng), 1, 8080, 1234567, True, Bare("1.0"), Bare("on")])


def pairs(rng, value=text):
    return {key: value(rng) for key in rng.sample(["app", "tier", "a.b/c"], rng.randint(0, 2))}


def named(rng):
    return {"name": rng.choice(NAMES)}


def port(rng, key):
    return {key: rng.choice([80, 53])} | some(rng, protocol=lambda: rng.choice(["TCP", "UDP"]), name=lambda: text(rng))


def container(rng):
    def source():
        return {rng.choice(["configMapKeyRef", "secretKeyRef"]): named(rng)}

    return named(rng) | some(
        rng,
        image=lambda: rng.choice(IMAGES),
        args=lambda: several(rng, lambda: text(rng)),
        env=lambda: several(rng, lambda: named(rng) | some(rng, value=lambda: scalar(rng), valueFrom=source)),
        envFrom=lambda: [{rng.choice(["configMapRef", "secretRef"]): named(rng)}],
        ports=lambda: several(rng, lambda: port(rng, "containerPort")),
    )


def volume(rng):
    sources = [{"configMap": named(rng)}, {"secret": {"secretName": rng.choice(NAMES)}}, {"emptyDir": {}}]
    return named(rng) | rng.choice(sources)


def pod(rng):
    return {"containers": several(rng, lambda: container(rng), 2)} | some(
        rng,
        0.3,
        initContainers=lambda: [container(rng)],
        serviceAccountName=lambda: rng.choice(NAMES),
        volumes=lambda: several(rng, lambda: volume(rng)),
        imagePullSecrets=lambda: [named(rng)],
        topologySpreadConstraints=lambda: [{"topologyKey": "zone", "labelSelector": {"matchLabels": pairs(rng)}}],
    )


def workload(rng):
    template = some(rng, metadata=lambda: {"labels": pairs(rng)}) | {"spec": pod(rng)}
    fields = some(rng, replicas=lambda: rng.choice([1, "2"]), selector=lambda: {"matchLabels": pairs(rng)})
    return {"spec": fields | {"template": template}}


def subject(rng):
    kind = rng.choice(["ServiceAccount", "ServiceAccount", "User"])
    return {"kind": kind} | named(rng) | some(rng, namespace=lambda: rng.choice(NAMESPACES))


def binding(rng):
    role = {"apiGroup": RBAC, "kind": rng.choice(["Role", "ClusterRole"])} | named(rng)
    return {"roleRef": role, "subjects": several(rng, lambda: subject(rng))}


def config_map(rng):
    embedded = [
        '{"a": {"b": "<c>", "n": 1}}',
        '{\n  "a": {"b": 1.5}\n}',
        "# top\na:\n    b: 'c' # why\n    l:\n      - 1\n",
    ]
    return {"data": pairs(rng) | {"config": rng.choice(embedded)}}


def service(rng):
    return {"spec": some(rng, 0.8, selector=lambda: pairs(rng), ports=lambda: several(rng, lambda: port(rng, "port")))}


def webhooks(rng):
    return {
        "webhooks": [named(rng) | {"clientConfig": {"service": named(rng) | {"namespace": rng.choice(NAMESPACES)}}}]
    }


BODIES = {
    ("apps/v1", "Deployment"): workload,
    ("apps/v1", "StatefulSet"): lambda rng: {"spec": workload(rng)["spec"] | {"serviceName": rng.choice(NAMES)}},
    ("batch/v1", "CronJob"): lambda rng: {"spec": {"jobTemplate": workload(rng)}},
    ("v1", "Pod"): lambda rng: {"spec": pod(rng)},
    ("example.com/v1", "Thing"): workload,
    ("v1", "Service"): service,
    ("v1", "ConfigMap"): config_map,
    ("v1", "Secret"): lambda rng: {"stringData": pairs(rng), "type": "x"},
    ("v1", "ServiceAccount"): lambda rng: {},
    ("v1", "Namespace"): lambda rng: {},
    (f"{RBAC}/v1", "Role"): lambda rng: {"rules": [{"resourceNames": rng.sample(NAMES, 2)}]},
    (f"{RBAC}/v1", "ClusterRole"): lambda rng: {"rules": [{"resourceNames": rng.sample(NAMES, 2)}]},
    (f"{RBAC}/v1", "RoleBinding"): binding,
    (f"{RBAC}/v1", "ClusterRoleBinding"): binding,
    ("networking.k8s.io/v1", "Ingress"): lambda rng: {"spec": {"tls": [{"secretName": rng.choice(NAMES)}]}},
    ("autoscaling/v2", "HorizontalPodAutoscaler"): lambda rng: {"spec": {"scaleTargetRef": named(rng)}},
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"): webhooks,
}


def version_of(rng, api_version, kind, identity):
    """An object with this identity and random content."""
    metadata = some(
        rng,
        0.35,
        labels=lambda: pairs(rng, scalar),
        annotations=lambda: pairs(rng, scalar) | rng.choice([{}] * 9 + [LOCAL]),
        finalizers=lambda: rng.sample(NAMES, 2),
    )
    return {"apiVersion": api_version, "kind": kind, "metadata": identity | metadata} | BODIES[api_version, kind](rng)


def objects(rng):
    kinds = rng.sample(list(BODIES), rng.randint(1, 6))
    kinds += [
        kind
        for kind in [("apps/v1", "Deployment"), ("v1", "ServiceAccount")]
        if kind not in kinds and rng.random() < 0.5
    ]
    places = [{"namespace": namespace} for namespace in NAMESPACES] + [{}] * 12
    return [version_of(rng, *kind, named(rng) | rng.choice(places)) for kind in kinds]
