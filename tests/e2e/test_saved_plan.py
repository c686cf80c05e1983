"""A saved plan is an approval: apply goes on only while it still says what apply would do."""

import json
import shutil

import pytest

from rig import ROOT
from rig.objects import config_map, deployment, job, manifest, service

NEW = [deployment("web", "example.com/web:2"), config_map("a")]


@pytest.fixture
def saved(shop, tmp_path):
    """The plan of going to NEW."""
    shop.apply([deployment("web"), config_map("a"), config_map("b")])
    shop.plan(NEW, "--save", tmp_path / "plan.json", code=1)
    return tmp_path / "plan.json"


def refusal(shop, saved, objects=NEW):
    audit = shop.plane.audit()
    result = shop.apply(objects, "--plan", saved, code=2)
    assert [write for write in audit.writes if write.resource != "leases"] == []
    assert "stale" in result.stderr
    return result.stderr


def image(shop):
    return shop.get("Deployment", "web")["spec"]["template"]["spec"]["containers"][0]["image"]


def test_status_and_foreign_fields_do_not_make_it_stale(shop, saved, api):
    api.set_status("Deployment", "web", shop.namespace, {"replicas": 1})
    shop.patch("Deployment", "web", {"metadata": {"annotations": {"revision": "2"}}})
    shop.apply(NEW, "--plan", saved)
    assert image(shop) == "example.com/web:2"
    assert shop.names("ConfigMap") == {"a"}
    assert json.loads(saved.read_text())["format"] == 1


def test_a_plan_that_was_carried_out_is_done_while_the_cluster_matches(shop, saved):
    assert "is done" not in shop.apply(NEW, "--plan", saved).output
    audit = shop.plane.audit()
    assert "The approved plan is done" in shop.apply(NEW, "--plan", saved).output
    assert audit.writes == []

    shop.patch("ConfigMap", "a", {"data": {"key": "2"}}, manager="kubectl-edit")
    refusal(shop, saved)
    for later in ([*NEW, config_map("b")], [deployment("web", "example.com/web:3"), config_map("a")]):
        shop.apply(later)
        refusal(shop, saved, later)


def test_a_first_plan_of_a_chart_with_a_generated_value_is_done_too(shop, tmp_path):
    chart, saved = shop.capstan.home / "chart", tmp_path / "plan.json"
    shutil.copytree(ROOT / "deploy/demo/chart", chart)
    given = [chart, "--set", f"{shop.namespace}/store", "-n", shop.namespace]
    shop.capstan("plan", *given, "--save", saved, code=1)
    shop.capstan("apply", *given, "--plan", saved)
    assert "The approved plan is done" in shop.capstan("apply", *given, "--plan", saved).output


def test_an_edit_of_a_planned_field_is_refused_by_name(shop, saved, kubectl):
    kubectl("-n", shop.namespace, "set", "image", "deployment/web", "main=example.com/hotfix:1")
    message = refusal(shop, saved)
    assert f"Deployment {shop.namespace}/web" in message and "containers[name=main].image" in message
    assert image(shop) == "example.com/hotfix:1"


def test_an_object_that_was_made_again_is_refused(shop, saved, api):
    old = shop.get("Deployment", "web")
    api.delete("Deployment", "web", shop.namespace)
    marks = {key: old["metadata"][key] for key in ("name", "namespace", "labels", "annotations")}
    api.apply(deployment("web") | {"metadata": marks}, manager="capstan")
    assert "deleted and created again" in refusal(shop, saved)


def test_another_source_or_new_drift_is_refused(shop, saved):
    assert "manifest has changed" in refusal(shop, saved, [deployment("web", "example.com/web:3"), config_map("a")])
    assert "not approved" in refusal(shop, saved, [*NEW, config_map("c")])
    assert "no longer part" in refusal(shop, saved, [*NEW, config_map("b")])
    shop.patch("ConfigMap", "a", {"data": {"key": "2"}}, manager="kubectl-edit")
    assert "data.key" in refusal(shop, saved)


def test_another_set_or_cluster_is_refused(shop, controlled_plane, tmp_path):
    saved, source = tmp_path / "plan.json", shop.source([config_map(shop.namespace)])
    shop.capstan("plan", source, "--set", shop.namespace, "--save", saved, code=1)
    assert "made for the set" in shop.capstan("apply", source, "--set", "other", "--plan", saved, code=2).stderr
    elsewhere = shop.capstan.using(controlled_plane.kubeconfig)
    assert "another cluster" in elsewhere("apply", source, "--set", shop.namespace, "--plan", saved, code=2).stderr


def test_made_up_values_do_not_count(shop, tmp_path):
    objects = [job("task"), service("web", type="NodePort")]
    shop.plan(objects, "--save", tmp_path / "plan.json", code=1)
    shop.apply(objects, "--plan", tmp_path / "plan.json")


def test_secret_values_are_bound_once_the_set_has_a_key(shop, tmp_path):
    def secret(value, key="password"):
        return [manifest("v1", "Secret", "login", {"stringData": {key: value}})]

    saved = tmp_path / "plan.json"
    assert "not their values" in shop.plan(secret("one"), "--save", saved, code=1).stdout
    first = saved.read_text()
    shop.plan(secret("two"), "--save", saved, code=1)
    assert saved.read_text() == first, "nothing in the file depends on the value"
    refusal(shop, saved, secret("one", key="other"))
    shop.apply(secret("one"), "--plan", saved)

    assert "not their values" not in shop.plan(secret("two"), "--save", saved, code=1).stdout
    assert "manifest has changed" in refusal(shop, saved, secret("three"))
    shop.patch("Secret", "login", {"stringData": {"password": "by hand"}}, manager="kubectl-edit")
    assert "data.password" in refusal(shop, saved, secret("two"))


def test_a_read_only_plan_can_be_approved(shop, saved):
    shop.plan(NEW, "--read-only", "--save", saved, code=1)
    shop.apply(NEW, "--plan", saved)
    assert image(shop) == "example.com/web:2"


def test_a_file_that_is_no_saved_plan_is_refused(shop, tmp_path):
    (tmp_path / "plan.json").write_text(shop.plan(NEW, "-o", "json", code=1).stdout)
    assert "capstan plan --save" in shop.apply(NEW, "--plan", tmp_path / "plan.json", code=2).stderr


def test_it_travels_over_grpc(shop):
    source = shop.source([config_map("a")])
    grpcurl = shop.capstan.serve("all", "--root", source).grpcurl
    request = {"source": {"path": "."}, "set": "shop", "options": {"namespace": shop.namespace}}
    replies = grpcurl("capstan.plan.v1.PlanService/Plan", request | {"save": True}).messages
    request["plan"] = "".join(reply.get("savedPlan", "") for reply in replies)
    shop.source([config_map("a", "2")])
    grpcurl("capstan.apply.v1.ApplyService/Apply", request, status="FAILED_PRECONDITION")
    shop.source([config_map("a")])
    grpcurl("capstan.apply.v1.ApplyService/Apply", request)
    assert shop.names("ConfigMap") == {"a"}


@pytest.mark.parametrize("empty", ["", " \n"])
def test_an_approval_that_is_given_but_empty_is_refused(shop, capstan, tmp_path, empty):
    shop.apply([config_map("a")])
    (tmp_path / "empty").write_text(empty)
    assert "is empty" in shop.apply([config_map("b")], "--plan", tmp_path / "empty", code=2).stderr
    assert "is empty" in shop.run("destroy", "--yes", "--plan", tmp_path / "empty", code=2).stderr

    grpcurl, source = capstan.serve().grpcurl, {"text": json.dumps(config_map("b"))}
    request = {"set": "shop", "options": {"namespace": shop.namespace}, "plan": empty}
    for method, more in {"Apply": {"source": source}, "Destroy": {}}.items():
        refused = grpcurl(f"capstan.apply.v1.ApplyService/{method}", request | more, "INVALID_ARGUMENT")
        assert "is empty" in refused.stderr
    assert shop.names("ConfigMap") == {"a"}
