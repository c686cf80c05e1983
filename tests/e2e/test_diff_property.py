"""For random commits, the diff is that of two full renders, although it renders only what they can have changed."""

import random

import pytest

from rig.builds import documents
from rig.charts import below, chart
from rig.gitops import OWN_URL, application, application_set, helm_release, kustomization
from rig.objects import config_map, manifest
from rig.seeds import seeds

SEEDS = seeds("CAPSTAN_DIFF_SEEDS", 4)
COMMITS = 12
APPS = [f"app{n}" for n in range(6)]
TEMPLATE = """
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-chart}
data:
  values: {{ toJson .Values | quote }}
  files: {{ (.Files.Glob "files/*").AsConfig | quote }}
  library: {{ include "library" . | quote }}
"""


class World:
    """Choices by name, which decide a repository's files. A choice that is drawn again may give another repository."""

    def __init__(self, seed):
        self.chance, self.choices = random.Random(seed), {}

    def pick(self, name, *options):
        return options[self.choices.setdefault(name, self.chance.randrange(60)) % len(options)]

    def has(self, name):
        return self.pick(name, True, False)

    def word(self, name):
        return self.pick(name, *"abcde")

    def change(self):
        for name in self.chance.sample(sorted(self.choices), self.chance.choice([1, 1, 2, 3, 8])):
            self.choices[name] += 1

    def files(self):
        owners = [kustomization("apps", "apps"), kustomization("outer", "settings/outer")]
        generator = {"git": {"repoURL": OWN_URL, "directories": [{"path": "argo/*"}]}}
        template = application("{{path.basename}}", {"path": "{{path}}", "directory": {"recurse": True}})
        files = {"cluster/all.yaml": [*owners, application_set("argo", [generator], template)], "apps/README": ""}
        for part in (self.settings(), self.chart(), self.component(), *map(self.app, APPS)):
            files |= part
        return files

    def settings(self):
        """Values that come from another Kustomization, which is deeper than those that take them."""
        variables = manifest(
            "v1", "ConfigMap", "variables", {"data": {"shared": self.word("variable")}}, namespace="flux-system"
        )
        values = manifest(
            "v1", "ConfigMap", "values", {"data": {"values.yaml": f"stored: {self.word('value')}"}}, namespace="shop"
        )
        files = {
            "settings/outer/inner.yaml": kustomization("inner", "settings/inner"),
            "settings/inner/a.yaml": [variables, values],
        }
        more = manifest("v1", "ConfigMap", "more", {"data": {"shared": self.word("more")}}, namespace="flux-system")
        return files | (
            {"settings/inner/more.yaml": more}
            if self.has("more variables")
            else {"settings/inner/more.yaml": {**more, "data": {}}}
        )

    def chart(self):
        needs = [{"name": "library", "version": "1.0.0", "repository": "file://../library"}]
        web = chart({"a.yaml": TEMPLATE}, {"default": self.word("default")}, dependencies=needs)
        if self.has("file of the chart"):
            web["files/a"] = self.word("content")
        library = chart(
            {"_a.tpl": f'{{{{ define "library" }}}}{self.word("library")}{{{{ end }}}}'}, name="library", type="library"
        )
        return below("charts/web", web) | below("charts/library", library)

    def component(self):
        files = {
            "shared/component/kustomization.yaml": {
                "kind": "Component",
                "commonAnnotations": {"note": self.word("note")},
            }
        }
        return files | {"shared/text": self.word("text")}

    def app(self, name):
        kind = self.pick(f"kind of {name}", "scanned", "kustomized", "release", "argo", "argo chart", None)
        home = {"argo": f"argo/{name}"}.get(kind, f"sources/{name}")
        own = {f"{home}/a.yaml": config_map(name, self.word(name) + "${shared}", namespace="shop")}
        if self.has(f"extra of {name}"):
            own[f"{home}/{self.pick(f'place of {name}', '', 'deep/')}b.yaml"] = config_map(
                f"{name}-extra", namespace="shop"
            )
        if self.pick("owner of the wanderer", *APPS) == name:
            own[f"{home}/wanderer.yaml"] = config_map("wanderer", self.word("wanderer"), namespace="shop")
        sources = [{"kind": "ConfigMap", "name": "variables"}, {"kind": "ConfigMap", "name": "more", "optional": True}]
        settings = {"postBuild": {"substituteFrom": sources}} if self.has(f"variables of {name}") else {}
        if self.has(f"component of {name}"):
            settings["components"] = ["../../shared/component"]
        declared = {f"apps/{name}.yaml": kustomization(name, home, **settings)}
        if kind == "scanned" and self.has(f"ignoring of {name}"):
            own[f"{home}/.sourceignore"] = "b.yaml"
        elif kind == "kustomized":
            generator = [{"name": f"{name}-text", "namespace": "shop", "files": ["../../shared/text"]}]
            resources = [path.removeprefix(f"{home}/") for path in own]
            own[f"{home}/kustomization.yaml"] = {"resources": resources, "configMapGenerator": generator}
        elif kind == "release":
            values = {"valuesFrom": [{"kind": "ConfigMap", "name": "values"}], "values": {"own": "x${shared}"}}
            own[f"{home}/release.yaml"] = helm_release(name, {"reconcileStrategy": "Revision"}, **values)
        elif kind == "argo chart":
            helm = {"valueFiles": [f"/{home}/values.yaml"], "ignoreMissingValueFiles": True}
            own = {f"{home}/values.yaml": {"own": self.word(name)}} if self.has(f"values of {name}") else {}
            declared = {f"apps/{name}.yaml": application(name, {"path": "charts/web", "helm": helm})}
        return {} if kind is None else own if kind == "argo" else own | declared


def key(item):
    named = item.get("metadata", item)
    return item["kind"], named.get("namespace", ""), named["name"]


def rendered(repository):
    objects = {key(it): it for it in documents(repository("build", "--follow", "cluster"))}
    for item in objects.values():
        item["metadata"].pop("labels", None)  # only Flux's own, which say who the owner is
    return objects


def data_fields(before, after):
    old, new = before.get("data", {}), after.get("data", {})
    return {
        f'data["{name}"]' if "." in name else f"data.{name}" for name in old | new if old.get(name) != new.get(name)
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_the_diff_is_that_of_two_full_renders(repository, seed):
    world, seen = World(seed), set()
    files = world.files()
    repository.commit(files)
    before = rendered(repository)
    for commit in range(COMMITS):
        world.change()
        gone, files = dict.fromkeys(files), world.files()
        repository.write(gone | files)
        # Every other one is read from the work tree.
        revisions = ["--base=HEAD"] if commit % 2 else ["--base=HEAD~1", f"--head={repository.commit({})}"]
        after, reply = rendered(repository), repository.diff(*revisions, code=None).reply
        if commit % 2:
            repository.commit({})

        expected = {name: "DELETE" for name in before.keys() - after.keys()} | {
            name: "CREATE" for name in after.keys() - before.keys()
        }
        expected |= {name: "UPDATE" for name in before.keys() & after.keys() if before[name] != after[name]}
        changes = {key(it["change"]["object"]): it["change"] for it in reply.get("differences", [])}
        actions = {name: it["action"].removeprefix("ACTION_") for name, it in changes.items()}
        assert "unrendered" not in reply
        assert {name: action for name, action in actions.items() if action != "UNCHANGED"} == expected, commit
        for name in (name for name, action in expected.items() if action == "UPDATE" and after[name].get("data")):
            paths = {it["path"] for it in changes[name]["fields"] if it["path"].startswith("data")}
            assert paths == data_fields(before[name], after[name])
        before, seen = after, seen | set(expected.values())
    assert len(seen) > 1
