"""Takes many objects through edits, plans and applies, and collects what was untrue."""

import json
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from rig import ApiError
from rig.plans import Plan
from rig.sets import Set

from . import judge
from .edits import PART_OF, Edit, Editor
from .fields import copy
from .kinds import LEAST
from .schemas import Place

CONSENT = ("--adopt", "--allow-data-loss")


@dataclass
class Subject:
    """An object that is edited again and again."""

    schema: Place
    start: Edit
    edit: Edit
    first_maker: str = ""
    script: list = None
    maker: str = ""
    manifest: dict = None
    live: dict = None
    excused: set = field(default_factory=set)

    @property
    def name(self):
        return self.manifest["metadata"]["name"]

    @property
    def kind(self):
        return f"{self.manifest['apiVersion']}/{self.manifest['kind']}"


def deliver(api, manifest, maker):
    """Makes an object as another tool does."""
    manifest, metadata = copy(manifest), copy(manifest["metadata"])
    if maker == "kubectl":
        marks = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(manifest)}}
    else:
        release = {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "shop"}
        marks = {"annotations": release, "labels": {"app.kubernetes.io/managed-by": "Helm"}}
    manifest["metadata"] |= {section: (metadata.get(section) or {}) | more for section, more in marks.items()}
    if maker == "helm 4":
        return api.apply(manifest, "helm")
    return api.create(manifest, "kubectl-client-side-apply" if maker == "kubectl" else "helm")


class Trial:
    """Edits `copies` objects of each kind. A life of theirs starts with `make`, has rounds, and ends with `remove`."""

    def __init__(self, capstan, plane, folder, seed, copies):
        self.api, self.rng = plane.api, random.Random(seed)
        self.editor, self.counts, self.untruths = (
            Editor(self.api, self.rng, self.is_taken),
            Counter(),
            defaultdict(list),
        )
        self.shop = Set(capstan.using(plane.kubeconfig), plane, plane.namespace(), folder)
        self.subjects, self.retired = [], []
        for least in LEAST:
            schema, start = Place.of(self.api, least["apiVersion"], least["kind"]), self.scripted(least)
            for _ in range(copies * (2 if least["kind"] in ("Deployment", "Replica", "Gadget") else 1)):
                self.subjects.append(Subject(schema, start, start))
        for _ in range(3):
            self.grow()

    def is_taken(self, value):
        """Whether a Service has a port or an address, or is about to."""
        services = (one for one in self.subjects if one.edit.manifest["kind"] == "Service")
        return any(
            json.dumps(value) in json.dumps([one.edit.manifest["spec"], one.live and one.live["spec"]])
            for one in services
        )

    def grow(self):
        self.subjects, self.retired = self.subjects + self.retired, []
        for one in self.subjects:
            one.edit = self.editor.edit(one.schema, one.edit.manifest, one.edit.fresh, "add")

    def follow(self, maker, first, *later):
        """Adds an object that goes through these manifests, and not through random edits."""
        first, *later = (self.scripted(manifest) for manifest in (first, *later))
        self.subjects.append(Subject(None, first, first, maker, later))

    def scripted(self, manifest):
        manifest = copy(manifest)
        if "/namespaces/" in self.api.path(f"{manifest['apiVersion']}/{manifest['kind']}", "", "any"):
            manifest["metadata"]["namespace"] = self.shop.namespace
        return Edit("change", (), manifest, self.editor.fresh(manifest))

    def next_edit(self, one):
        if one.script is None:
            return self.editor.edit(one.schema, one.manifest, one.edit.fresh)
        edit = one.script.pop(0) if one.script else one.edit
        return replace(edit, manifest=edit.manifest | {"metadata": one.manifest["metadata"]})

    def run(self, command, manifests, *flags):
        source = self.shop.folder / "all.yaml"
        source.write_text("\n---\n".join(map(json.dumps, manifests)))
        return self.shop.run(command, source, "-o", "json", *CONSENT, *flags, code=None)

    def plan(self, manifests, *flags):
        plan = Plan(self.run("plan", manifests, *flags).json)
        assert all("object" in fault for fault in plan.faults), plan.faults
        return ({one["object"]["name"]: one for one in part} for part in (plan.changes, plan.faults))

    def read(self):
        found = {}
        for kind in {one.kind for one in self.subjects}:
            api_version, _, name = kind.rpartition("/")
            for item in self.api.list(kind, self.shop.namespace, PART_OF):
                found[item["metadata"]["name"]] = item | {"apiVersion": api_version, "kind": name}
        return found

    def note(self, one, way, untruths):
        for what, path, detail in untruths:
            place = ".".join(step for step in path if isinstance(step, str))
            sources = f"from {json.dumps(one.manifest)}\n  to {json.dumps(one.edit.manifest)}"
            story = f"{one.maker}, {one.edit}: {detail}\n  {sources}"
            title = f"{way}: {one.manifest['kind']} {place} {what}"
            if title not in self.untruths:
                print(f"{title}\n  {story}", flush=True)
            self.untruths[title].append(story)

    def make(self, life):
        """Has Capstan, kubectl or Helm make each object anew."""
        for number, one in enumerate(self.subjects):
            one.manifest, one.excused = copy(one.edit.manifest), set()
            one.manifest["metadata"]["name"] = f"o-{life}-{number}"
            one.maker = one.first_maker or self.rng.choice(["capstan", "kubectl", "kubectl", "helm 3", "helm 4"])
            if one.maker != "capstan":
                one.live = deliver(self.api, one.manifest, one.maker)
        ours = [one for one in self.subjects if one.maker == "capstan"]
        result = self.run("apply", [one.manifest for one in ours])
        assert result.code == 0, result.stderr
        found = self.read()
        for one in ours:
            one.live = found[one.name]

    def remove(self):
        self.shop.capstan("forget", "--set", f"{self.shop.namespace}/{self.shop.name}")
        for one in self.subjects:
            if one.manifest["kind"] != "Namespace":
                self.api.delete(one.kind, one.name, self.shop.namespace)

    def retire(self, one):
        """Leaves out an object that would fail every later apply. In the next life it starts from its kind's least."""
        self.api.delete(one.kind, one.name, self.shop.namespace)
        self.retired.append(Subject(one.schema, one.start, one.start))
        self.subjects = [other for other in self.subjects if other is not one]

    def is_refused_by_the_server(self, one):
        try:
            path = self.api.path(one.kind, one.name, self.shop.namespace)
            self.api.request("PUT", path, judge.replacement(one.live, one.edit), dryRun="All")
        except (ApiError, ConnectionError):  # the server's allocator panics at some changes of IP families
            return True
        return False

    def is_stuck(self, one):
        """Whether the server cannot even apply the manifest that the object was made from."""
        try:
            path = self.api.path(one.kind, one.name, self.shop.namespace)
            query = {"dryRun": "All", "fieldManager": "rig", "force": "true"}
            self.api.request("PATCH", path, one.manifest, "application/apply-patch+yaml", **query)
        except ApiError:
            return True
        return False

    def round(self, thorough, recreate):
        way, flags = "thorough" if thorough else "receipts", ["--thorough"] * thorough + ["--recreate"] * recreate
        saved, last = self.shop.folder / "plan.json", {}
        for one in self.subjects:
            last[one.name], one.edit = one.edit, self.next_edit(one)
        changes, faults = self.plan([one.edit.manifest for one in self.subjects], *flags)
        for one in list(self.subjects):
            if fault := faults.get(one.name):
                self.counts["refused"] += 1
                if self.is_stuck(one):
                    self.counts["stuck"] += 1
                    self.retire(one)
                    continue
                if (recreate and "--recreate" in fault.get("hint", "")) or not self.is_refused_by_the_server(one):
                    self.note(one, way, [("is refused", (fault.get("field", ""),), fault["message"])])
                one.edit = Edit("keep", (), one.manifest, last[one.name].fresh)
        manifests = [one.edit.manifest for one in self.subjects]
        guesses, doubts = self.plan(manifests, "--read-only", "--save", saved, *["--recreate"] * recreate)
        for one in (one for one in self.subjects if one.name in doubts):
            self.note(one, "read-only", [("is refused", (), str(doubts[one.name]))])

        # A read-only plan cannot know that a field is immutable, and so approves no recreate.
        approval = [] if recreate or doubts else ["--plan", saved]
        while (result := self.run("apply", [one.edit.manifest for one in self.subjects], *flags, *approval)).code:
            assert all("object" in fault for fault in result.json["faults"]), result.json["faults"]
            failed = {fault["object"]["name"]: fault for fault in result.json["faults"]}
            for one in [one for one in self.subjects if one.name in failed]:
                self.note(one, "apply", [("fails", (failed[one.name].get("field", ""),), failed[one.name]["message"])])
                if failed[one.name]["reason"] != "REASON_STALE_PLAN":
                    self.retire(one)
            approval = []

        found = self.read()
        for one in (one for one in self.subjects if one.edit.verb != "keep"):
            self.judge(one, way, changes[one.name], guesses.get(one.name), found[one.name])
            self.counts.update(["edits", one.edit.verb, way, one.maker, changes[one.name]["action"]])
        for one in self.subjects:
            one.manifest, one.live, one.maker = one.edit.manifest, found[one.name], "capstan"

    def judge(self, one, way, change, guess, after):
        before, action = one.live, change["action"]
        if before["metadata"]["uid"] != after["metadata"]["uid"]:
            done, one.excused = "ACTION_RECREATE", set()
        else:
            done = "ACTION_UNCHANGED" if judge.content(before) == judge.content(after) else "ACTION_UPDATE"
        if action != done:
            self.note(one, way, [("has another action", (), f"{action} was {done}")])
        self.note(one, way, judge.hidden(change, before, after))
        self.note(one, way, judge.invented(change, before, after))
        self.note(one, "apply", judge.left_over(change, after, one.edit, one.excused))
        if guess and (done != "ACTION_RECREATE" or guess["action"] == done):
            self.note(one, "read-only", judge.hidden(guess, before, after))
            self.counts["shown in excess"] += any(judge.invented(guess, before, after))
            if guess["action"] != "ACTION_UNCHANGED" and guess["check"] != "CHECK_SCHEMA":
                self.note(one, "read-only", [("is not marked as unconfirmed", (), guess["check"])])

    def settle(self):
        changes, faults = self.plan([one.manifest for one in self.subjects], "--thorough")
        for one in self.subjects:
            if one.name in faults and self.is_stuck(one):
                self.retire(one)
            elif one.name in faults or changes[one.name]["action"] != "ACTION_UNCHANGED":
                self.note(
                    one, "next plan", [("is not empty", (), str(faults.get(one.name) or changes[one.name]["fields"]))]
                )
