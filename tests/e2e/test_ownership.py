"""Fields and objects that somebody else has a hand in."""

import copy
import json

import pytest
import yaml

from rig.objects import config_map, crd, crd_version, deployment, manifest, marked, service
from rig.plans import Plan

IMAGE = "spec.template.spec.containers[name=main].image"


def data(**entries):
    return manifest("v1", "ConfigMap", "a", {"data": entries})


def test_drift_is_mended_and_a_field_added_by_hand_stays(shop, kubectl):
    objects = [deployment("web")]
    shop.apply(objects)
    kubectl("-n", shop.namespace, "label", "deployment/web", "note=mine")
    assert "metadata.labels.note" in shop.plan(objects).stdout
    kubectl("-n", shop.namespace, "set", "image", "deployment/web", "main=example.com/hotfix:1")
    plan = Plan.of(shop, objects)
    assert plan.fields("web") == {IMAGE: ("example.com/hotfix:1", "example.com/web:1")}
    assert plan["web"]["conflicts"] == [{"path": IMAGE, "manager": "kubectl-set", "drift": True}]
    shop.apply(objects)
    assert shop.get("Deployment", "web")["metadata"]["labels"]["note"] == "mine"
    shop.plan(objects, "--thorough")


@pytest.mark.parametrize("flags", [[], ["--read-only"]])
def test_a_controllers_field_is_a_conflict_until_it_is_forced(shop, flags):
    shop.apply([data(a="1")])
    shop.patch("ConfigMap", "a", {"data": {"a": "theirs"}}, manager="tuner")
    (fault,) = Plan.of(shop, [data(a="1")], *flags, code=2).faults
    assert (fault["reason"], fault["field"]) == ("REASON_CONFLICT", "data.a") and "tuner" in fault["message"]
    shop.apply([data(a="1")], code=2)
    shop.apply([data(a="1")], "--force-conflicts")
    assert shop.get("ConfigMap", "a")["data"] == {"a": "1"}


@pytest.mark.parametrize(
    ("annotations", "flags"),
    [
        ({"capstan.dev/ignore-fields": "data.a"}, []),
        ({"capstan.dev/ignore-managers": "tuner"}, []),
        ({}, ["--ignore", "ConfigMap/a:/data/a"]),
        ({}, ["--ignore-manager", "tuner"]),
    ],
)
def test_an_ignored_field_is_left_by_plan_and_apply_alike(shop, annotations, flags):
    shop.apply([marked(data(a="1", b="1"), annotations)], *flags)
    shop.patch("ConfigMap", "a", {"data": {"a": "theirs"}}, manager="tuner")
    shop.plan([marked(data(a="1", b="1"), annotations)], *flags)
    changed = [marked(data(a="2", b="2"), annotations)]
    assert Plan.of(shop, changed, *flags).fields("a") == {"data.b": ("1", "2")}
    shop.apply(changed, *flags)
    assert shop.get("ConfigMap", "a")["data"] == {"a": "theirs", "b": "2"}
    assert Plan.of(shop, changed, *flags, code=0)["a"]["check"] == "CHECK_RECEIPT"


def test_an_ignored_field_that_only_we_own_is_not_removed(shop):
    shop.apply([deployment("web", replicas=3)])
    for wanted in (deployment("web", "web:2", replicas=5), deployment("web", "web:3")):
        shop.apply([wanted], "--ignore", "spec.replicas")
        assert shop.get("Deployment", "web")["spec"]["replicas"] == 3
    shop.plan([deployment("web", "web:4", replicas=3)], "--ignore", "spec.template")
    shop.plan([deployment("web", "web:4")], "--ignore", "spec")


def test_moving_in_from_client_side_apply_removes_a_dropped_key(shop, kubectl):
    before = [data(a="1", b="2"), deployment("web")]
    kubectl("-n", shop.namespace, "apply", "-f", "-", stdin=yaml.safe_dump_all(before))
    template = shop.get("Deployment", "web")["spec"]["template"]
    after = [data(a="1"), deployment("web", strategy={"type": "Recreate"})]
    plan = Plan.of(shop, after)
    assert plan.fields("a")["data.b"] == ("2", None)
    assert "restartsPods" not in plan["web"]
    shop.apply(after)
    live = shop.get("ConfigMap", "a")
    assert live["data"] == {"a": "1"} and list(live["metadata"]["annotations"]) == ["capstan.dev/set"]
    assert [entry["manager"] for entry in live["metadata"]["managedFields"]] == ["capstan"]
    assert shop.get("Deployment", "web")["spec"]["template"] == template
    shop.plan(after, "--thorough")


KAPP = {"kapp.k14s.io/app": "123", "kapp.k14s.io/association": "v1.abc"}
FLUX = {"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}
HELM = {"meta.helm.sh/release-name": "web", "meta.helm.sh/release-namespace": "default"}
PEERS = {
    "Flux": ("kustomize-controller", FLUX, {}),
    "Argo CD": ("argocd-controller", {}, {"argocd.argoproj.io/tracking-id": "web:apps/Deployment:default/web"}),
    "Helm": ("helm", {"app.kubernetes.io/managed-by": "Helm"}, HELM),
    "kapp": ("kapp", KAPP, {"kapp.k14s.io/identity": "v1;a", "kapp.k14s.io/original": "{}"}),
    "razee": ("unknown", {}, {"deploy.razee.io.parent": "RemoteResource/web"}),
}


@pytest.mark.parametrize("peer", PEERS)
def test_a_peers_object_is_adopted_with_no_restart_and_no_field_left(shop, api, peer):
    manager, labels, annotations = copy.deepcopy(PEERS[peer])
    theirs = deployment("web", minReadySeconds=9)
    if peer == "razee":
        annotations["deploy.razee.io/last-applied-configuration"] = json.dumps(theirs)
    if peer == "kapp":
        theirs["spec"]["selector"]["matchLabels"]["kapp.k14s.io/app"] = "123"
        theirs["spec"]["template"]["metadata"]["labels"] |= KAPP
    theirs["metadata"] |= {"namespace": shop.namespace, "labels": labels, "annotations": annotations}
    before = (api.apply if peer == "Flux" else api.create)(theirs, manager)

    ours = [deployment("web")]
    assert f"belongs to {peer}" in shop.apply(ours, code=2).stderr
    assert "--adopt" in shop.capstan("apply", shop.folder, "-n", shop.namespace, code=2).stderr
    plan = Plan.of(shop, ours, "--adopt")
    assert plan.fields("web")["spec.minReadySeconds"] == (9, None) and "restartsPods" not in plan["web"]
    shop.apply(ours, "--adopt")

    live = shop.get("Deployment", "web")
    del before["spec"]["minReadySeconds"]
    assert (live["spec"], live["metadata"]["uid"]) == (before["spec"], before["metadata"]["uid"])
    marks = [*live["metadata"]["labels"], *live["metadata"]["annotations"]]
    assert marks == ["applyset.kubernetes.io/part-of", "capstan.dev/set"]
    assert [entry["manager"] for entry in live["metadata"]["managedFields"]] == ["capstan"]
    shop.plan(ours, "--thorough")
    shop.apply([deployment("web", "example.com/web:2")])


def test_a_copy_that_was_made_by_hand_loses_a_peers_mark_and_nothing_else(shop, api):
    copied = config_map("a", namespace=shop.namespace, annotations=PEERS["Argo CD"][2] | {"note": "mine"})
    api.create(copied | {"binaryData": {"blob": "AA=="}}, "kubectl-create")
    shop.apply([config_map("a")], "--adopt")
    live = shop.get("ConfigMap", "a")
    assert (live["binaryData"], set(live["metadata"]["annotations"])) == ({"blob": "AA=="}, {"capstan.dev/set", "note"})
    shop.plan([config_map("a")], "--thorough")


def test_a_member_that_a_peer_has_taken_is_neither_written_nor_pruned(shop, api):
    shop.apply([config_map("a"), config_map("b")])
    api.apply(config_map("a", namespace=shop.namespace, labels=FLUX), "kustomize-controller")
    assert "belongs to Flux" in shop.plan([config_map("a"), config_map("b")], code=2).stderr
    shop.apply([config_map("b")])
    assert shop.get("ConfigMap", "a")


def test_only_a_set_that_is_gone_loses_its_objects_unasked(shop, api):
    source, flags = shop.source([config_map("a")]), ["-n", shop.namespace]
    shop.capstan("apply", source, "--set", "first", *flags)
    assert f"the set {shop.namespace}/first" in shop.run("apply", source, code=2).stderr
    assert f"--set {shop.namespace}/first" in shop.capstan("plan", source, *flags, code=2).stderr
    api.delete("Secret", "capstan.first", shop.namespace)
    shop.run("apply", source)
    assert shop.get("ConfigMap", "a")["metadata"]["annotations"] == {"capstan.dev/set": f"{shop.namespace}/shop"}


@pytest.mark.parametrize(
    "mark", [{"labels": {"deploy.razee.io/debug": "true"}}, {"annotations": {"capstan.dev/hold": "true"}}]
)
def test_a_held_object_is_left_and_notes_what_is_pending(shop, mark):
    shop.apply([data(a="1"), config_map("b")])
    shop.patch("ConfigMap", "a", {"metadata": mark, "data": {"a": "debugging"}}, manager="kubectl-edit")
    wanted = [data(a="2"), config_map("b")]
    assert Plan.of(shop, wanted, code=0).actions == {"ConfigMap/a": "hold"}
    shop.apply(wanted)
    live = shop.get("ConfigMap", "a")
    assert live["data"] == {"a": "debugging"}
    assert json.loads(live["metadata"]["annotations"]["capstan.dev/pending"])["data"] == {"a": "2"}
    shop.apply(wanted)
    shop.apply([config_map("b")])
    assert shop.get("ConfigMap", "a") == live

    shop.patch("ConfigMap", "a", {"metadata": {section: dict.fromkeys(keys) for section, keys in mark.items()}})
    shop.apply(wanted)
    live = shop.get("ConfigMap", "a")
    assert live["data"] == {"a": "2"} and "capstan.dev/pending" not in live["metadata"]["annotations"]


@pytest.mark.parametrize(
    ("change", "fault"), [({"env": [{"name": "A"}, {"name": "A"}]}, "duplicate"), ({"imagee": "a"}, "imagee")]
)
def test_a_takeover_that_the_apply_would_refuse_is_refused_by_the_plan(shop, kubectl, change, fault):
    item = deployment("web")
    kubectl("-n", shop.namespace, "apply", "-f", "-", stdin=json.dumps(item))
    item["spec"]["template"]["spec"]["containers"][0] |= change
    error = shop.plan([item], code=2).stderr
    assert fault in error
    assert "managedFields" not in error


def test_a_read_only_takeover_does_not_show_defaults_as_removed(shop, kubectl):
    objects = [
        deployment("web", kind="StatefulSet"),
        deployment("api"),
        service("web", ports=[{"port": 1, "targetPort": 2}]),
    ]
    kubectl("-n", shop.namespace, "apply", "-f", shop.source(objects))
    guessed, confirmed = Plan.of(shop, objects, "--read-only"), Plan.of(shop, objects)
    assert {name: guessed.fields(name) for name in guessed.actions} == {
        name: confirmed.fields(name) for name in confirmed.actions
    }


def test_a_takeover_needs_no_right_to_update(shop, kubectl, plane):
    kubectl("-n", shop.namespace, "apply", "-f", "-", stdin=json.dumps(data(a="1", b="2")))
    plane.grant(
        user := plane.user(), [{"apiGroups": [""], "resources": ["*"], "verbs": ["get", "patch"]}], shop.namespace
    )
    shop.capstan.using(user.kubeconfig)("apply", shop.source([data(a="1")]), "-n", shop.namespace)
    assert shop.get("ConfigMap", "a")["data"] == {"a": "1"}


def test_a_map_or_list_of_a_custom_resource_can_be_emptied(shop):
    text, group = {"type": "string"}, f"{shop.namespace}.rig.test"
    tags = {"type": "array", "items": text, "x-kubernetes-list-type": "set"}
    definition = crd(
        group, crd_version(spec={"limits": {"type": "object", "additionalProperties": text}, "tags": tags})
    )

    def source(limits, tags):
        return [definition, manifest(f"{group}/v1", "Widget", "a", {"spec": {"limits": limits, "tags": tags}})]

    shop.apply(source({"cpu": "1"}, ["a"]))
    assert Plan.of(shop, source({}, [])).fields("a") == {
        "spec.limits": ({"cpu": "1"}, {}),
        "spec.tags[=a]": ("a", None),
    }
    shop.apply(source({}, []))
    assert shop.get(f"{group}/v1/Widget", "a")["spec"] == {"limits": {}, "tags": []}
    shop.plan(source({}, []), "--thorough")
