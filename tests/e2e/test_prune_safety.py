"""What a prune leaves standing unless it is told otherwise."""

import pytest

from rig.objects import CLAIM, claim, config_map, crd, job, manifest, marked, owned_by, stateful_set, template
from rig.plans import Plan

STAYS = config_map("stays")


@pytest.mark.parametrize(("members", "left", "refused"), [(1, 0, True), (3, 1, False), (11, 5, True), (12, 6, False)])
def test_a_partial_source_must_not_empty_a_set(shop, members, left, refused):
    objects = [config_map(f"c{number}") for number in range(members)]
    shop.apply(objects)
    if refused:
        assert "--allow-mass-prune" in shop.apply(objects[:left], code=2).stderr
        assert len(shop.names("ConfigMap")) == members
    shop.apply(objects[:left], *["--allow-mass-prune"] * refused)
    assert len(shop.names("ConfigMap")) == left


def test_a_selector_narrows_the_prune_with_the_source(shop):
    def labelled(name, tier):
        return config_map(name, labels={"tier": tier})

    shop.apply([labelled("a1", "a"), labelled("a2", "a"), labelled("moved", "a"), labelled("b1", "b")])
    shop.apply([labelled("a1", "a"), labelled("moved", "b"), labelled("b2", "b")], "-l", "tier=a")
    assert shop.names("ConfigMap") == {"a1", "moved", "b1"}
    shop.apply([labelled("a1", "a"), labelled("moved", "b")])
    assert shop.names("ConfigMap") == {"a1", "moved"}


def test_every_keep_mark_holds_in_the_source_or_in_the_cluster(shop):
    marks = [
        {"capstan.dev/keep": "true"},
        {"argocd.argoproj.io/sync-options": "Validate=false,Prune=false"},
        {"kustomize.toolkit.fluxcd.io/prune": "Disabled"},
        {"helm.sh/resource-policy": "keep"},
        {"cli-utils.sigs.k8s.io/on-remove": "keep"},
        {"client.lifecycle.config.k8s.io/deletion": "detach"},
        {"kapp.k14s.io/delete-strategy": "orphan"},
    ]
    shop.apply([STAYS, config_map("late"), *(config_map(f"c{n}", annotations=mark) for n, mark in enumerate(marks))])
    shop.patch("ConfigMap", "late", {"metadata": {"labels": {"deploy.razee.io/Reconcile": "false"}}})
    assert set(Plan.of(shop, [STAYS], code=0).actions.values()) == {"keep"}
    shop.run("destroy", "--yes")
    assert len(shop.names("ConfigMap")) == len(marks) + 1 and not shop.get("ConfigMap", "stays")
    assert not shop.inventory


def test_claims_and_what_takes_them_need_consent(shop, api):
    shop.apply([STAYS, claim("own"), stateful_set(whenDeleted="Delete"), config_map("owner")])
    middle = api.create(config_map("middle", namespace=shop.namespace, **owned_by(shop.get("ConfigMap", "owner"))))
    api.create(claim("below", namespace=shop.namespace, **owned_by(middle)))
    names = ["PersistentVolumeClaim/own", "StatefulSet/db", "ConfigMap/owner"]
    plan = Plan.of(shop, [STAYS], code=0)
    assert plan.actions == dict.fromkeys(names, "keep")
    assert all("--allow-data-loss" in plan[name]["reason"] for name in names)
    plan = Plan.of(shop, [STAYS], "--allow-data-loss")
    assert plan.actions == dict.fromkeys(names, "delete")
    assert [taken["name"] for taken in plan["owner"]["takesWithIt"]] == ["middle", "below"]


def test_no_other_route_loses_a_claim(shop):
    shop.apply([claim("own"), stateful_set(whenScaled="Delete")])
    changed = claim("own") | {"spec": CLAIM | {"accessModes": ["ReadWriteMany"]}}
    hook = marked(claim("scratch"), {"helm.sh/hook": "pre-upgrade", "helm.sh/hook-delete-policy": "hook-succeeded"})
    objects = [changed, stateful_set(1, whenScaled="Delete"), hook]
    faults = Plan.of(shop, objects, "--recreate", code=2).faults
    assert [fault["reason"] for fault in faults] == ["REASON_CONSENT_REQUIRED"] * 2
    assert Plan.of(shop, objects, "--recreate", "--allow-data-loss").actions["PersistentVolumeClaim/own"] == "recreate"


def test_the_owner_of_a_wanted_object_stays(shop):
    shop.apply([STAYS, config_map("owner")])
    shop.patch("ConfigMap", "stays", {"metadata": owned_by(shop.get("ConfigMap", "owner"))})
    assert "would take ConfigMap" in Plan.of(shop, [STAYS], code=0)["owner"]["reason"]


def test_a_namespace_or_crd_stays_for_another_sets_objects(shop, api):
    inner, group = f"{shop.namespace}-inner", f"{shop.namespace}.test"
    here = config_map("stays", namespace=shop.namespace)
    ours, theirs = ["--set", f"{shop.namespace}/ours"], ["--set", f"{shop.namespace}/theirs"]
    shop.capstan("apply", shop.source([here, manifest("v1", "Namespace", inner), crd(group)]), *ours)
    api.create(config_map("stray", namespace=inner))

    def plan(code):
        return Plan(shop.capstan("plan", shop.source([here]), *ours, "--allow-data-loss", "-o", "json", code=code).json)

    assert [taken["name"] for taken in plan(1)[inner]["takesWithIt"]] == ["stray"]
    shop.capstan("apply", shop.source([manifest(f"{group}/v1", "Widget", "w", namespace=inner)]), *theirs)
    kept = [change["reason"] for change in plan(0).changes if change["action"] == "ACTION_KEEP"]
    assert len(kept) == 2 and all("belongs to the set" in reason for reason in kept)


def test_a_generated_object_outlives_its_replacement_while_it_is_used(shop, api, tree):
    def source(value):
        return tree({"kustomization.yaml": {"configMapGenerator": [{"name": "settings", "literals": [f"a={value}"]}]}})

    shop.run("apply", source("old"))
    (old,) = shop.names("ConfigMap")
    spec = template("web", "web:1", volumes=[{"name": "settings", "configMap": {"name": old}}])["spec"]
    api.create(manifest("v1", "Pod", "web", {"spec": spec}, namespace=shop.namespace))
    shop.run("apply", source("new"))
    assert old in shop.names("ConfigMap")
    assert f"Pod {shop.namespace}/web still uses it" in shop.run("plan", source("new")).stdout
    api.set_status("Pod", "web", shop.namespace, {"phase": "Succeeded"})
    shop.run("apply", source("new"))
    assert len(shop.names("ConfigMap") - {old}) == len(shop.names("ConfigMap")) == 1


def test_a_namesake_that_we_did_not_write_is_not_deleted(shop, api):
    shop.apply([STAYS, config_map("a")])
    labels = shop.get("ConfigMap", "a")["metadata"]["labels"]
    api.delete("ConfigMap", "a", shop.namespace)
    api.create(config_map("a", namespace=shop.namespace, labels=labels))
    shop.apply([STAYS])
    assert shop.get("ConfigMap", "a")


def test_a_hook_does_not_replace_a_bystander(shop, api):
    api.create(job("migrate") | {"metadata": {"name": "migrate", "namespace": shop.namespace}})
    assert "--adopt" in shop.plan([marked(job("migrate"), {"capstan.dev/hook": "before"})], code=2).stderr


def test_an_object_that_cannot_be_planned_is_not_pruned(shop):
    shop.apply([STAYS, config_map("a")])
    assert Plan.of(shop, [STAYS, config_map("a") | {"apiVersion": "v2"}], code=2).actions == {}
