"""A generated kustomize tree of any size."""

import random
from pathlib import Path

from rig.files import write_tree

APPS_PER_NAMESPACE = 20

BASE = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {role: web}}
  template:
    metadata: {labels: {role: web}}
    spec:
      serviceAccountName: web
      containers:
      - name: web
        image: example.com/web:1
        ports: [{name: http, containerPort: 8080}]
        env:
        - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: TOKEN, valueFrom: {secretKeyRef: {name: token, key: token}}}
        envFrom: [{configMapRef: {name: settings}}]
        resources: {requests: {cpu: "0.1", memory: 1024Mi}}
        readinessProbe: {httpGet: {path: /ready, port: http}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {role: web}, ports: [{name: http, port: 80, targetPort: http}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: web}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: web}
subjects: [{kind: ServiceAccount, name: web}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec: {podSelector: {matchLabels: {role: web}}, ingress: [{ports: [{port: 8080}]}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {maxUnavailable: 1, selector: {matchLabels: {role: web}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  rules:
  - host: web.example.com
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}]}
"""

APP = """\
resources: [../../../base]
namePrefix: {name}-
labels: [{{pairs: {{app: {name}}}, includeSelectors: true}}]
images: [{{name: example.com/web, newName: example.com/{name}, newTag: "{tag}"}}]
configMapGenerator: [{{name: settings, literals: [NAME={name}, WORKERS={workers}]}}]
secretGenerator: [{{name: token, literals: [token={token}]}}]
patches:
- patch: |-
    apiVersion: apps/v1
    kind: Deployment
    metadata: {{name: web}}
    spec: {{template: {{spec: {{containers: [{{name: web, args: ["--workers={workers}"]}}]}}}}}}
- target: {{kind: Ingress}}
  patch: |-
    - {{op: replace, path: /spec/rules/0/host, value: {name}.example.com}}
"""


def write_fleet(root: Path, apps: int, seed: int = 0) -> Path:
    """Write `apps` applications of ten objects each, twenty to a namespace. `seed` changes names and values."""
    rng = random.Random(seed)
    files = {"base/web.yaml": BASE, "base/kustomization.yaml": _resources(["web.yaml"])}
    names = [f"app{index}{rng.choice('abcdefgh')}" for index in range(apps)]
    teams: list[str] = []
    for first in range(0, apps, APPS_PER_NAMESPACE):
        team, members = f"team{seed}-{len(teams)}", names[first : first + APPS_PER_NAMESPACE]
        teams.append(folder := f"teams/{team}")
        files[f"{folder}/namespace.yaml"] = f"apiVersion: v1\nkind: Namespace\nmetadata: {{name: {team}}}\n"
        files[f"{folder}/kustomization.yaml"] = f"namespace: {team}\n" + _resources(["namespace.yaml", *members])
        for name in members:
            values = {"tag": rng.randint(1, 99), "workers": rng.randint(1, 16), "token": rng.randbytes(12).hex()}
            files[f"{folder}/{name}/kustomization.yaml"] = APP.format(name=name, **values)
    return write_tree(root, files | {"kustomization.yaml": _resources(teams)})


def _resources(names: list[str]) -> str:
    return "resources:\n" + "".join(f"- {name}\n" for name in names)
