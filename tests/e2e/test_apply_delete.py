"""Deletes: prune, destroy and forget."""

import json
from dataclasses import replace

import pytest

from rig import eventually, run, tool, write_tree
from rig.objects import config_map, crd, deployment, manifest, marked
from rig.webhook import allow, deny

CLUSTER_API = "corpus/real/cluster-api/core/config/crd"


def test_a_namespace_or_crd_that_is_dropped_alone_stays(shop, api):
    group, space = f"{shop.namespace}.rig.test", manifest("v1", "Namespace", shop.namespace)
    wanted = [config_map("a"), manifest(f"{group}/v1", "Widget", "w")]
    shop.apply([space, crd(group), *wanted])
    kept = [line for line in shop.apply(wanted, "--allow-data-loss").stdout.splitlines() if line.startswith("kept")]
    assert len(kept) == 2 and all(": " in line for line in kept)
    assert "deletionTimestamp" not in api.get("Namespace", shop.namespace)["metadata"]
    assert shop.get(f"{group}/v1/Widget", "w")


def test_objects_that_only_copy_the_sets_marks_survive(shop, api):
    shop.apply([config_map("a"), config_map("b")])
    marks = {key: shop.get("ConfigMap", "a")["metadata"][key] for key in ("labels", "annotations")}
    api.create(config_map("child", namespace=shop.namespace, **marks), manager="operator")
    shop.apply([config_map("a")])
    shop.run("destroy", "--yes")
    assert shop.names("ConfigMap") == {"child"}


def test_a_denied_delete_is_finished_by_the_next_apply(shop, webhook):
    shop.apply([config_map("a"), config_map("old")])
    webhook.install(shop.namespace, operations=["DELETE"])
    webhook.review = lambda request: allow() if request["dryRun"] else deny("not now")
    assert "not now" in shop.apply([config_map("a")], code=2).stderr
    webhook.review = lambda _: allow()
    shop.apply([config_map("a")])
    assert shop.names("ConfigMap") == {"a"}


def test_an_operator_outlives_its_resource_whose_finalizer_is_never_stripped(shop):
    group, kept = f"{shop.namespace}.rig.test", [config_map("a"), config_map("b")]
    kind = f"{group}/v1/Widget"
    shop.apply([*kept, crd(group), deployment("operator"), manifest(f"{group}/v1", "Widget", "w")])
    shop.patch(kind, "w", {"metadata": {"finalizers": ["rig.test/cleanup"]}}, manager="operator")
    assert shop.times_out([*kept, crd(group)], "it is held by the finalizer rig.test/cleanup")
    assert shop.get(kind, "w")["metadata"]["finalizers"] == ["rig.test/cleanup"]

    run = shop.start_apply([*kept, crd(group)])
    run.until_printed("rig.test/cleanup")
    assert shop.get("Deployment", "operator")
    shop.patch(kind, "w", {"metadata": {"finalizers": None}}, manager="operator")
    run.wait()
    assert shop.get("Deployment", "operator") is None


def test_destroy_needs_an_answer_and_spares_what_is_kept(shop):
    shop.apply([config_map("a"), marked(config_map("kept"), {"helm.sh/resource-policy": "keep"})])
    assert "--yes" in shop.run("destroy", code=2).stderr
    assert shop.get("ConfigMap", "a")
    shop.run("destroy", "--yes")
    assert (shop.names("ConfigMap"), shop.inventory, shop.lease) == ({"kept"}, None, None)
    assert "no set" in shop.run("destroy", "--yes").stderr


def test_forget_deletes_no_member_and_frees_them(shop):
    shop.apply([config_map("a")])
    shop.run("forget")
    assert shop.get("ConfigMap", "a") and (shop.names("ConfigMap"), shop.inventory) == (set(), None)
    assert "no set" in shop.run("forget", code=2).stderr
    replace(shop, name="other").apply([config_map("a")])


@pytest.mark.parametrize("mode", ["ServerSideApply", "MergePatch"])
def test_after_forget_helm_takes_over_and_upgrades(shop, tmp_path, mode):
    def objects(value):
        return [config_map("a", value), deployment("web", f"example.com/web:{value}")]

    def contents():
        return shop.get("ConfigMap", "a")["data"], shop.get("Deployment", "web")["spec"]

    shop.apply(objects("1"), "--mode", mode)
    before = contents()
    shop.run("forget")
    assert contents() == before
    assert "capstan" not in json.dumps([shop.get("ConfigMap", "a"), shop.get("Deployment", "web")])

    for value in "23":
        about = {"apiVersion": "v2", "name": "web", "version": "1.0.0"}
        chart = write_tree(tmp_path / "chart", {"Chart.yaml": about, "templates/all.yaml": objects(value)})
        flags = ["--install", "--take-ownership", "-n", shop.namespace, "--kubeconfig", shop.plane.kubeconfig]
        run(tool("helm"), "upgrade", "web", chart, *flags, env=shop.capstan.environment())
        assert contents()[0] == {"key": value}


def test_cluster_api_installs_in_one_call_and_leaves_nothing(controlled_shop, shared):
    shop = replace(controlled_shop, namespace=f"{controlled_shop.namespace}-own")
    api, version = shop.plane.api, "cluster.x-k8s.io/v1beta2"
    check = {"spec": {"clusterName": "edge", "selector": {"matchLabels": {"pool": "a"}}}}
    ours = [
        manifest(version, "Cluster", "edge", {"spec": {"paused": False}}),
        manifest(version, "MachineHealthCheck", "edge", check),
        manifest("v1", "Namespace", shop.namespace),
    ]
    shop.run("apply", shop.source(ours), shared / CLUSTER_API)
    assert shop.get(f"{version}/MachineHealthCheck", "edge")
    shop.run("plan", shop.folder, shared / CLUSTER_API)

    audit = shop.plane.audit()
    shop.run("destroy", "--yes", "--allow-data-loss")
    assert [event.resource for event in audit.writes if event.resource not in ("secrets", "leases")][-1] == "namespaces"
    assert api.get("Namespace", shop.namespace) is None
    eventually(lambda: not [one for one in api.list("CustomResourceDefinition") if "x-k8s.io" in one["spec"]["group"]])


def test_a_set_whose_own_namespace_is_going_can_be_destroyed_or_applied_again(controlled_shop):
    api, shop = controlled_shop.plane.api, replace(controlled_shop, namespace=f"{controlled_shop.namespace}-own")
    objects = [manifest("v1", "Namespace", shop.namespace), config_map("a")]
    for command in (["apply", shop.source(objects)], ["destroy", "--yes", "--allow-data-loss"]):
        shop.apply(objects)
        api.delete("Namespace", shop.namespace)
        shop.run(*command)
        assert bool(shop.get("ConfigMap", "a")) == bool(api.get("Namespace", shop.namespace)) == (command[0] == "apply")
