"""Two sets and a stranger, whose objects own, hold and name one another at random."""

import base64
import gzip
import json
import random
import secrets
from contextlib import suppress
from dataclasses import dataclass, field

from rig import ApiError, eventually, write_tree
from rig.objects import crd, deployment, manifest, marked, template

LABEL = "rig.test/world"
LATE_CLASS = "binds-late"
SETS = ("ours", "theirs")
STRANGER = "stranger"
KINDS = ["ConfigMap"] * 6 + ["Widget", "PersistentVolumeClaim", "Deployment"] * 2 + ["ClusterRole"]
CONTAINERS = ("Namespace", "CustomResourceDefinition")
KEEP_MARKS = [
    {"capstan.dev/keep": "true"},
    {"argocd.argoproj.io/sync-options": "Prune=false"},
    {"helm.sh/resource-policy": "keep"},
]


def key(item):
    return item["kind"], item["metadata"].get("namespace", ""), item["metadata"]["name"]


@dataclass
class Thing:
    """An object as its source has it."""

    kind: str
    namespace: str
    name: str
    marks: dict = field(default_factory=dict)
    version: int = 0
    immutable: bool = False
    mounts: str = ""


class World:
    def __init__(self, seed, capstan, api, folder):
        self.rng, self.capstan, self.api, self.folder = random.Random(seed), capstan, api, folder
        self.home = f"world{seed}-{secrets.token_hex(3)}"
        self.group, self.namespaces = f"{self.home}.test", [f"{self.home}-{letter}" for letter in "ab"]
        self.sources = {owner: [] for owner in (*SETS, STRANGER)}
        self._count = 0

    def populate(self):
        rng = self.rng
        self.api.create(manifest("v1", "Namespace", self.home, labels={f"{LABEL}-home": "true"}))
        containers = [Thing("Namespace", "", name) for name in self.namespaces]
        containers.append(Thing("CustomResourceDefinition", "", f"widgets.{self.group}"))
        for thing in containers:
            self.api.create(self.manifest(thing))
        for thing in containers + [self.draw() for _ in range(rng.randint(8, 16))]:
            owner = rng.choice([*SETS, SETS[0], STRANGER])
            if owner != STRANGER and thing.kind != "Deployment" and rng.random() < 0.2:
                policy = rng.choice(["before-hook-creation", "hook-succeeded", "hook-failed"])
                thing.marks |= {"capstan.dev/hook": "before", "capstan.dev/hook-delete-policy": policy}
            self.sources[owner].append(thing)
        maps = [thing for source in self.sources.values() for thing in source if thing.kind == "ConfigMap"]
        for thing in (thing for source in self.sources.values() for thing in source if thing.kind == "Deployment"):
            thing.mounts = rng.choice([one.name for one in maps if one.namespace == thing.namespace] or [""])
        self.api.path(f"{self.group}/v1/Widget")
        for thing in self.sources[STRANGER]:
            if thing.kind not in CONTAINERS:
                self.api.create(self.manifest(thing))
        for name in SETS:
            self.run(name, "apply", self.write(name, self.sources[name]), "--adopt", code=0)
        live = self.observe()
        for _ in range(rng.randint(3, 10)):
            self.add_owner(live)

    def draw(self, kinds=KINDS):
        rng, self._count = self.rng, self._count + 1
        kind = rng.choice(kinds)
        namespace = "" if kind == "ClusterRole" else rng.choice(self.namespaces)
        name = f"{'' if namespace else self.home + '-'}{kind.lower()}{self._count}"
        marks = dict(rng.choice(KEEP_MARKS)) if rng.random() < 0.1 else {}
        return Thing(kind, namespace, name, marks, immutable=rng.random() < 0.5)

    def manifest(self, thing):
        text = str(thing.version)
        claim = {
            "accessModes": [["ReadWriteOnce", "ReadWriteMany"][thing.version % 2]],
            "resources": {"requests": {"storage": "1Gi"}},
            "storageClassName": LATE_CLASS,
        }
        volumes = [{"name": "settings", "configMap": {"name": thing.mounts}}] if thing.mounts else []
        item = {
            "Namespace": manifest("v1", "Namespace", thing.name),
            "CustomResourceDefinition": crd(self.group),
            "ClusterRole": manifest("rbac.authorization.k8s.io/v1", "ClusterRole", thing.name),
            "ConfigMap": manifest("v1", "ConfigMap", thing.name, {"data": {"key": text}, "immutable": thing.immutable}),
            "Widget": manifest(f"{self.group}/v1", "Widget", thing.name, {"spec": {"key": text}}),
            "PersistentVolumeClaim": manifest("v1", "PersistentVolumeClaim", thing.name, {"spec": claim}),
            "Deployment": deployment(thing.name, replicas=0, template=template(thing.name, "web", volumes=volumes)),
        }[thing.kind]
        if thing.kind == "Deployment":
            item["spec"]["template"]["metadata"]["labels"][LABEL] = self.home
        item["metadata"] |= {"labels": {LABEL: self.home}} | ({"namespace": thing.namespace} if thing.namespace else {})
        return marked(item, thing.marks | {"rig.test/version": text})

    def write(self, name, things):
        anchor = manifest("v1", "ConfigMap", name, namespace=self.home)
        return write_tree(self.folder / name, {"all.yaml": [anchor, *map(self.manifest, things)]})

    def run(self, name, *arguments, code=None):
        return self.capstan(*arguments, "--set", f"{self.home}/{name}", code=code)

    def observe(self):
        """The world's objects by uid."""
        kinds = {*KINDS, *CONTAINERS, "ReplicaSet"} - {"Widget"}
        paths = {kind: self.api.path(kind) for kind in kinds} | {"Widget": f"/apis/{self.group}/v1/widgets"}
        found = {}
        for kind, path in sorted(paths.items()):
            try:
                listed = self.api.request("GET", path, labelSelector=f"{LABEL}={self.home}")
            except ApiError as error:
                if error.code == 404:
                    continue
                if error.code != 429:  # the cache of a new kind is still being filled
                    raise
                return self.observe()
            head = {"kind": kind, "apiVersion": listed["apiVersion"]}
            found |= {item["metadata"]["uid"]: item | head for item in listed["items"]}
        return found

    def settle(self):
        """The objects, once Kubernetes has done all that follows from the requests so far."""

        def settled():
            live = self.observe()
            busy = False
            for item in live.values():
                metadata = item["metadata"]
                owners = metadata.get("ownerReferences", [])
                if owners and not any(owner["uid"] in live for owner in owners):
                    busy = True
                    # The garbage collector learns of a new kind only every 30 s, and of a deleted one never.
                    if "Widget" in (item["kind"], *(owner["kind"] for owner in owners)):
                        with suppress(ApiError):
                            self.api.request("DELETE", self.path(item))
                busy |= "deletionTimestamp" in metadata
                busy |= (
                    item["kind"] == "Deployment" and item["status"].get("observedGeneration") != metadata["generation"]
                )
            return not busy and [live]

        return eventually(settled, "the garbage collector")[0]

    def path(self, item):
        kind, namespace, name = key(item)
        if kind == "Widget":
            return f"/apis/{self.group}/v1/namespaces/{namespace}/widgets/{name}"
        return self.api.path(kind, name, namespace)

    def members(self, name):
        """The identities in a set's inventory."""
        parent = self.api.get("Secret", f"capstan.{name}", self.home)
        packed = json.loads(gzip.decompress(base64.b64decode(parent["data"]["members.json.gz"]))) if parent else {}
        kinds = [pair for by_kind in packed.get("members", {}).values() for pair in by_kind.items()]
        return {(kind, space, name) for kind, spaces in kinds for space, names in spaces.items() for name in names}

    def patch(self, item, metadata):
        patch = {"metadata": metadata}
        item |= self.api.request("PATCH", self.path(item), patch, "application/merge-patch+json", fieldManager=STRANGER)

    def add_owner(self, live, dependent=None):
        """Gives an object one more owner. Owners have lower names, so there is no circle."""
        items = sorted((item for item in live.values() if item["kind"] != "ReplicaSet"), key=self.rank)
        inner = [item for item in items if item["kind"] not in CONTAINERS]
        dependent = dependent or (inner and self.rng.choice(inner))
        if not dependent:
            return
        owners = [one for one in items if self.rank(one) < self.rank(dependent)]
        owners = [one for one in owners if key(one)[1] in ("", key(dependent)[1])]
        owners += [one for one in owners if one["kind"] not in CONTAINERS] * 3
        known = dependent["metadata"].get("ownerReferences", [])
        if owners := [one for one in owners if all(one["metadata"]["uid"] != other["uid"] for other in known)]:
            owner = self.rng.choice(owners)
            named = {name: owner[name] for name in ("apiVersion", "kind")}
            named |= {name: owner["metadata"][name] for name in ("name", "uid")}
            named["controller"] = not known and self.rng.random() < 0.5
            self.patch(dependent, {"ownerReferences": [*known, named]})

    def rank(self, item):
        name = key(item)[2]
        number = 0 if item["kind"] in CONTAINERS else int(name.rpartition(item["kind"].lower())[2])
        return number, item["kind"], name[-1]

    def meddle(self, live, actor):
        """One write by the stranger, or by the set that is not the `actor`. Gives what it was."""
        rng, thing = self.rng, self.draw(["ConfigMap", "Widget", "PersistentVolumeClaim"])
        deed = rng.choice(["create", "create owned", "own", "keep", "move in"])
        containers = {key(item)[2] for item in live.values() if item["kind"] in CONTAINERS}
        fits = thing.namespace in containers and (thing.kind != "Widget" or f"widgets.{self.group}" in containers)
        if deed == "own":
            self.add_owner(live)
        elif deed == "keep" and (items := [item for item in live.values() if item["kind"] != "ReplicaSet"]):
            self.patch(rng.choice(sorted(items, key=self.rank)), {"annotations": rng.choice(KEEP_MARKS)})
        elif deed == "move in" and fits:
            (other,) = set(SETS) - {actor}
            self.sources[other].append(thing)
            item = self.manifest(thing)
            item["metadata"]["labels"]["rig.test/lone"] = thing.name
            lone = write_tree(self.folder / "lone", {"one.yaml": item})
            self.run(other, "apply", lone, "-l", f"rig.test/lone={thing.name}")
        elif deed.startswith("create") and fits:
            created = self.api.create(self.manifest(thing), STRANGER)
            if deed == "create owned":
                self.add_owner(live, created)
        return deed

    def clear(self):
        for item in self.observe().values():
            if not key(item)[1]:
                self.api.delete(item["kind"], key(item)[2])
        self.api.delete("Namespace", self.home)
