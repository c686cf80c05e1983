"""The ways to write an object besides server-side apply. Each is planned truthfully."""

import json

import pytest

from rig.objects import config_map, crd, deployment, manifest, marked
from rig.plans import Plan

LAST_APPLIED = 'metadata.annotations["capstan.dev/last-applied"]'


def data(mode, **entries):
    return manifest("v1", "ConfigMap", "a", {"data": entries}, labels={"deploy.razee.io/mode": mode})


@pytest.mark.parametrize(
    ("mode", "result"),
    [
        ("MergePatch", {"changed": "2", "foreign": "x"}),
        ("StrategicMergePatch", {"changed": "2", "foreign": "x"}),
        ("AdditiveMergePatch", {"changed": "2", "dropped": "1", "foreign": "x"}),
        ("Replace", {"changed": "2"}),
        ("EnsureExists", {"changed": "1", "dropped": "1", "foreign": "x"}),
    ],
)
def test_each_mode_does_what_its_plan_says(shop, mode, result):
    shop.apply([data(mode, changed="1", dropped="1")])
    theirs = {"data": {"foreign": "x"}, "metadata": {"finalizers": ["test/hold"], "labels": {"theirs": "x"}}}
    before = shop.patch("ConfigMap", "a", theirs, manager="operator")["data"]
    wanted, code = [data(mode, changed="2")], int(before != result)
    changes = {f"data.{key}": (old, result.get(key)) for key, old in before.items() if old != result.get(key)}
    for flags in ([], ["--read-only"]):
        fields = Plan.of(shop, wanted, *flags, code=code).fields("a")
        assert {path: values for path, values in fields.items() if path != LAST_APPLIED} == changes
    shop.apply(wanted)
    live = shop.get("ConfigMap", "a")
    assert (live["data"], live["metadata"]["finalizers"], live["metadata"]["labels"]["theirs"]) == (
        result,
        ["test/hold"],
        "x",
    )
    shop.apply(wanted)
    assert shop.get("ConfigMap", "a") == live


def test_a_strategic_patch_merges_lists_and_falls_back_for_custom_kinds(shop):
    group = f"{shop.namespace}.test"

    def objects(*variables):
        web = deployment("web")
        web["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": name} for name in variables]
        return [web, crd(group), manifest(f"{group}/v1", "Widget", "w", {"spec": dict.fromkeys(variables, 1)})]

    shop.apply(objects("A", "B"), "--mode", "StrategicMergePatch")
    sidecar = {"spec": {"template": {"spec": {"containers": [{"name": "mesh", "image": "mesh:1"}]}}}}
    shop.patch("Deployment", "web", sidecar, manager="mesh", style="strategic")
    shop.apply(objects("A"), "--mode", "StrategicMergePatch")
    containers = shop.get("Deployment", "web")["spec"]["template"]["spec"]["containers"]
    assert {one["name"]: one.get("env") for one in containers} == {"mesh": None, "main": [{"name": "A"}]}
    assert shop.get(f"{group}/v1/Widget", "w")["spec"] == {"A": 1}
    shop.plan(objects("A"), "--mode", "StrategicMergePatch")


def test_a_merge_patch_goes_on_from_razees_last_apply(shop, api):
    theirs = data("MergePatch", kept="1", dropped="1")
    marks = {
        "deploy.razee.io.parent": "RemoteResource/a",
        "deploy.razee.io/last-applied-configuration": json.dumps(theirs),
    }
    theirs["metadata"]["namespace"] = shop.namespace
    api.create(marked(theirs, marks), "unknown")
    shop.apply([data("MergePatch", kept="1")], "--adopt")
    live = shop.get("ConfigMap", "a")
    assert live["data"] == {"kept": "1"} and not marks.keys() & live["metadata"]["annotations"].keys()
    shop.plan([data("MergePatch", kept="1")])


def test_changing_the_mode_leaves_no_field_behind(shop):
    for mode, key in [("Apply", "a"), ("MergePatch", "b"), ("Apply", "c")]:
        shop.apply([data(mode, **{key: "1"})])
        assert shop.get("ConfigMap", "a")["data"] == {key: "1"}
    assert "capstan.dev/last-applied" not in shop.get("ConfigMap", "a")["metadata"]["annotations"]


def test_what_ensure_exists_only_found_is_never_pruned(shop, api):
    api.create(config_map("a", namespace=shop.namespace))
    shop.apply([data("EnsureExists", key="2"), config_map("b")])
    shop.apply([config_map("b")])
    assert shop.get("ConfigMap", "a")["data"] == {"key": "1"}
