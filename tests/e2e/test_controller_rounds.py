"""When a controller's rounds begin, end and stop, and who can see them."""

import os

import pytest

from rig import ROOT, eventually
from rig.controller import BY_VALUE, Tenant, conditions, inline, install
from rig.objects import config_map, deployment, manifest, marked


@pytest.fixture(scope="module")
def plane(private_plane):
    return private_plane()


@pytest.fixture(scope="module")
def kubeconfig(plane):
    return install(plane)


@pytest.fixture
def tenant(plane, offline, kubeconfig, namespace, host):
    """With all rights, and a controller that may fetch from `host`."""
    tenant = Tenant(plane, namespace)
    tenant.grant()
    offline.using(kubeconfig).start("controller", "-n", namespace, "--allow-host", host.address)
    return tenant


@pytest.fixture
def git(host):
    return {"url": f"http://{host.address}/shop.git//prod?ref=main"}


def push(host, value, **more):
    return host.commit("shop.git", {"prod/a.yaml": config_map("a", value)} | more)


@pytest.mark.parametrize("interval", ["1h", "1s"])
def test_a_request_or_a_new_revision_ends_a_wait(tenant, host, git, interval):
    push(host, "crash")
    tenant.declare(git, wait=True, timeout="1h", interval=interval, healthChecks=BY_VALUE)
    tenant.until("Applying")
    revert = push(host, "1")
    if interval == "1h":
        tenant.answer()
    assert revert in tenant.until()["appliedRevision"]


def test_a_changed_input_ends_a_first_wait(tenant):
    tenant.put("ConfigMap", "values", {"value": "crash"})
    source = inline(config_map("a", "${value}")) | {"variablesFrom": [{"kind": "ConfigMap", "name": "values"}]}
    tenant.declare(source, wait=True, timeout="1h", healthChecks=BY_VALUE)
    tenant.until("Applying")
    tenant.put("ConfigMap", "values", {"value": "well"})
    tenant.until()


def test_a_hook_that_always_fails_is_tried_three_times_for_each_request(tenant, plane):
    audit, hook = plane.audit(), marked(config_map("hook", "bad"), {"capstan.dev/hook": "before"})
    tenant.declare(inline(hook, config_map("a")), healthChecks=BY_VALUE, interval="1s")

    def runs():
        tenant.until("Unhealthy", also=lambda status: status.get("hookFailures") == 3)
        tenant.declare(inline(config_map("b")), "clock", interval="1s")
        for _ in range(2):
            eventually(lambda: tenant.value("b"))
            tenant.delete("ConfigMap", "b")
        return len([it for it in audit.writes if (it.verb, it.name) == ("patch", "hook")])

    assert runs() == 3
    assert "Not tried again" in conditions(tenant.get())["Stalled"]["message"]
    assert tenant.answer()["hookFailures"] < 3
    assert runs() == 6
    tenant.declare(inline(config_map("a")), healthChecks=BY_VALUE)
    assert "hookFailures" not in tenant.until()


def test_a_request_is_answered_and_drift_is_mended_while_git_is_down(tenant, host, git):
    push(host, "1")
    tenant.declare(git)
    applied = tenant.until()["appliedRevision"]
    (host.folder / "shop.git").rename(host.folder / "away")
    status = tenant.answer()
    assert status["errors"] and status["conditions"][0]["status"] == "False" and status["appliedRevision"] == applied
    tenant.delete("ConfigMap", "a")
    eventually(lambda: tenant.value("a") == "1")


def test_a_member_that_turns_unhealthy_is_seen_at_once(tenant, api):
    check = [{"apiVersion": "apps/v1", "kind": "Deployment", "failed": "status.replicas == 2", "current": "true"}]
    tenant.declare(inline(deployment("web")), wait=True, healthChecks=check)
    eventually(lambda: tenant.get("Deployment", "web"))
    api.set_status("Deployment", "web", tenant.namespace, {"observedGeneration": 1, "replicas": 1})
    tenant.until()
    tenant.answer()
    api.set_status("Deployment", "web", tenant.namespace, {"observedGeneration": 1, "replicas": 2})
    tenant.until("Unhealthy")


def test_an_unrelated_commit_leaves_a_plan_its_id(tenant, host, git):
    push(host, "1")
    tenant.declare(git, approval="Manual")
    plan = tenant.until("AwaitingApproval")["plan"]
    commit = push(host, "1", README="news")
    status = tenant.answer()
    assert commit in status["attemptedRevision"] and status["plan"]["id"] == plan["id"]
    push(host, "2")
    assert tenant.answer()["plan"]["id"] != plan["id"]


def test_a_viewer_sees_manifest_sets_and_the_health_of_their_members(tenant, plane, offline):
    tenant.declare(inline(config_map("a"), deployment("web"), manifest("v1", "Secret", "login")))
    tenant.until()
    # No controller aggregates the role here.
    parts = plane.api.list("ClusterRole", None, "rbac.authorization.k8s.io/aggregate-to-view=true")
    viewer = plane.user()
    plane.grant(viewer, [rule for part in parts for rule in part["rules"]], tenant.namespace)
    assert "inline@sha256" in viewer.kubectl("get", "manifestsets", "-n", tenant.namespace).stdout
    shown = offline.using(viewer.kubeconfig)("status", "--set", f"{tenant.namespace}/shop")
    assert "1 of 2 members are current" in shown.stdout and "get the Secret capstan.shop" in shown.stderr


@pytest.mark.parametrize("order", [(".", "controller"), ("controller", ".")])
def test_the_services_and_the_controller_install_apart_or_together(private_plane, offline, tree, order):
    capstan, root = offline.using(private_plane().kubeconfig), tree({})
    for number, part in enumerate(order * 2):
        capstan("apply", ROOT / "deploy" / part, "--set", f"capstan/part{number % 2}")
    both = [os.path.relpath(ROOT / "deploy" / part, root) for part in (".", "controller-addon")]
    built = capstan("build", tree({"kustomization.yaml": {"resources": both}})).stdout
    assert built.count("\nkind: Namespace") == 1 and "capstan-controller" in built and "capstan-apply" in built
