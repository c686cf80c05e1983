"""`capstan reconcile`, `suspend`, `resume` and `approve`, and the policy that makes approving a right."""

import json
import os

import pytest

from rig import ROOT, ApiError, eventually
from rig.controller import KIND, inline, manifest_set
from rig.objects import config_map, deployment
from rig.terminal import Terminal

SERVICE = "capstan.control.v1.ControlService"
EDIT = [{"apiGroups": ["capstan.dev"], "resources": ["manifestsets"], "verbs": ["get", "create", "update", "patch"]}]


@pytest.fixture
def steer(offline, tenant):
    """Runs a command on the ManifestSet shop."""

    def run(command, *flags, user=tenant.plane.admin, code=0):
        return offline.using(user.kubeconfig)(command, "--set", f"{tenant.namespace}/shop", *flags, code=code)

    return run


def test_reconcile_waits_for_its_own_round_and_ends_as_that_did(tenant, controller, steer, host):
    assert "does not exist" in steer("reconcile", code=2).stderr
    host.commit("shop.git", {"a.yaml": config_map("a")})
    tenant.declare({"url": f"{host.url}/shop.git"})
    assert "no controller has answered" in steer("reconcile", "--wait", "--timeout=1s", code=2).stderr
    controller()
    tenant.until()

    good = host.commit("shop.git", {"a.yaml": config_map("a", "2")})
    assert good in steer("reconcile", "--wait").stdout and tenant.value("a") == "2"
    assert good in tenant.plane.kubectl("get", "manifestsets", "-n", tenant.namespace).stdout
    broken = host.commit("shop.git", {"a.yaml": "kind: ["})
    shown = steer("reconcile", "--wait", "-o", "json", code=2).json["manifestSet"]
    assert (shown["state"], shown["reason"]) == ("STATE_FAILED", "InvalidSource")
    assert broken in shown["attemptedRevision"] and good in shown["appliedRevision"]


def test_nothing_is_applied_between_suspend_and_resume(tenant, controller, steer):
    controller()
    tenant.declare(inline(config_map("a")))
    tenant.until()
    assert "Suspended" in steer("suspend", "--wait").stdout
    tenant.delete("ConfigMap", "a")
    assert "capstan resume" in steer("reconcile", code=2).stderr and tenant.value("a") is None
    assert "Applied" in steer("resume", "--wait").stdout and tenant.value("a") == "1"


def test_a_plan_that_waits_tells_what_follows_from_its_changes(tenant, controller, offline):
    controller()
    tenant.declare(inline(deployment("web")))
    tenant.until()
    tenant.patch({"spec": {"source": inline(deployment("web", "example.com/web:2")), "approval": "Manual"}})
    (change,) = tenant.until("AwaitingApproval")["plan"]["changes"]
    assert change["effects"] == ["restarts its Pods"]
    asked = offline.using(tenant.plane.kubeconfig)("approve", "--set", f"{tenant.namespace}/shop", code=2)
    assert "restarts its Pods" in asked.stderr


@pytest.mark.parametrize("answer", ["y", "n"])
def test_approve_shows_the_plan_and_asks(tenant, controller, offline, answer):
    controller()
    tenant.declare(inline(config_map("a", "shown")), approval="Manual")
    tenant.until("AwaitingApproval")
    command = [offline.binary, "approve", "--wait", "--set", "shop", "-n", tenant.namespace]
    with Terminal(command, offline.using(tenant.plane.kubeconfig).environment()) as terminal:
        assert "key: shown" in terminal.until_asked() and tenant.value("a") is None
        assert terminal.answer(answer) == (0 if answer == "y" else 2)
    assert (tenant.value("a"), tenant.get()["status"].get("lastApprover")) == (
        ("shown", "admin") if answer == "y" else (None, None)
    )


def test_only_the_plan_that_waits_is_approved(tenant, controller, steer):
    controller()
    tenant.declare(inline(config_map("a")), approval="Manual", deletionPolicy="Destroy")
    old = tenant.until("AwaitingApproval")["plan"]["id"]
    assert f"--id {old}" in steer("approve", code=2).stderr
    tenant.declare(inline(config_map("a", "2")), approval="Manual", deletionPolicy="Destroy")
    assert "AwaitingApproval" in steer("reconcile", "--wait", code=1).stdout
    assert "does not await approval" in steer("approve", "--id", old, code=2).stderr
    steer("approve", "--yes", "--wait")
    assert tenant.value("a") == "2" and "no plan" in steer("approve", "--yes", code=2).stderr

    tenant.delete()
    tenant.until("AwaitingApproval")
    shown = steer("approve", "--yes", "--wait")
    assert "- delete ConfigMap" in shown.stderr and "Deleted" in shown.stdout and tenant.value("a") is None


def test_an_approval_that_came_too_late_does_not_cover_the_same_plan_later(tenant, controller):
    def drift(value):
        tenant.patch({"data": {"key": value}}, "ConfigMap", "a")
        return tenant.answer().get("plan")

    controller()
    tenant.declare(inline(config_map("a")), approval="Manual")
    tenant.approve(tenant.until("AwaitingApproval")["plan"])
    tenant.until()
    first = drift("by hand")
    assert drift("1") is None
    tenant.approve(first)
    again = drift("by hand")
    assert again["changes"] == first["changes"] and again["id"] != first["id"] and tenant.value("a") == "by hand"


def test_an_approval_is_spent_before_the_first_write_and_kept_by_a_locked_cluster(tenant, controller, offline):
    admin = offline.using(tenant.plane.kubeconfig)
    controller()
    tenant.declare(inline(config_map("a")), approval="Manual")
    plan = tenant.until("AwaitingApproval")["plan"]
    admin("lock")
    try:
        tenant.approve(plan)
        tenant.until("Locked")
        audit = tenant.plane.audit()
    finally:
        admin("unlock")
    assert tenant.until()["lastApprovedPlan"] == plan["id"]
    writes = [event.uri.partition("?")[0] for event in audit.writes if event.namespace == tenant.namespace]
    before = writes[: next(at for at, uri in enumerate(writes) if uri.endswith("/configmaps/a"))]
    assert any(uri.endswith("/shop/status") for uri in before)


def test_the_service_acts_with_the_callers_rights(tenant, offline, steer):
    tenant.declare(inline(config_map("a")), dependsOn=[{"name": "db"}])
    server, stranger = offline.using(tenant.plane.kubeconfig).serve("apply"), tenant.plane.user()
    assert stranger.name in steer("suspend", user=stranger, code=2).stderr
    remote = ["--set", f"{tenant.namespace}/shop", "--endpoint", server.endpoint, "--token", stranger.token]
    assert stranger.name in offline("suspend", *remote, code=2).stderr
    tenant.plane.grant(stranger, EDIT, tenant.namespace)
    offline("suspend", *remote)
    [listed] = server.grpcurl(f"{SERVICE}/ListManifestSets", {"namespace": tenant.namespace}).json["manifestSets"]
    assert (listed["state"], listed["dependsOn"]) == ("STATE_SUSPENDED", [f"{tenant.namespace}/db"])


@pytest.fixture
def people(tenant, offline, tree):
    """An author and an approver, under `deploy/approval`, which holds for this namespace alone."""
    plane, only = tenant.plane, {"matchLabels": {"kubernetes.io/metadata.name": tenant.namespace}}
    patch = [{"op": "add", "path": "/spec/matchResources", "value": {"namespaceSelector": only}}]
    kustomization = {
        "resources": [os.path.relpath(ROOT / "deploy/approval", tree({}))],
        "patches": [{"target": {"kind": "ValidatingAdmissionPolicyBinding"}, "patch": json.dumps(patch)}],
    }
    offline.using(plane.kubeconfig)("apply", tree({"kustomization.yaml": kustomization}))
    author, approver = plane.user(), plane.user()
    plane.grant(author, EDIT, tenant.namespace)
    plane.grant(approver, plane.api.get("ClusterRole", "capstan-approver")["rules"], tenant.namespace)
    tenant.declare(inline(config_map("a")), approval="Manual")
    dry_run = ["annotate", "mset/shop", "-n", tenant.namespace, "capstan.dev/approve=1", "--dry-run=server"]
    eventually(lambda: author.kubectl(*dry_run, code=None).code, "the policy to hold")
    return author, approver


def test_under_the_policy_approving_is_a_right_and_names_the_approver(tenant, controller, steer, people):
    def refusal(user, patch):
        with pytest.raises(ApiError, match="403") as refused:
            user.api.patch(KIND, "shop", tenant.namespace, patch)
        return str(refused.value)

    author, approver = people
    controller()
    plan = tenant.until("AwaitingApproval")["plan"]["id"]
    assert "takes the verb approve" in steer("approve", "--yes", user=author, code=2).stderr
    for approval in ("Automatic", None):
        assert "takes the verb approve" in refusal(author, {"spec": {"approval": approval}})
    for value in (plan, f"{plan} by admin", f"{plan} by admin by {approver.name}"):
        assert "must name who" in refusal(approver, {"metadata": {"annotations": {"capstan.dev/approve": value}}})
    assert "needs the verb update" in refusal(approver, {"spec": {"adopt": True}})
    assert tenant.value("a") is None

    steer("approve", "--id", plan, "--wait", user=approver)
    assert tenant.value("a") == "1" and tenant.get()["status"]["lastApprover"] == approver.name
    assert [event for event in tenant.events() if event["reason"] == "Approved" and approver.name in event["message"]]
    # The approval that is still there keeps nobody from other work.
    author.api.patch(KIND, "shop", tenant.namespace, {"spec": {"source": inline(config_map("a", "2"))}})
    tenant.until("AwaitingApproval")


def test_a_namespace_can_demand_approval_of_new_sets(tenant, people):
    def is_refused(**spec):
        made = manifest_set("other", tenant.namespace, inline(config_map("b")), **spec)
        return people[0].kubectl("create", "--dry-run=server", "-f", "-", stdin=json.dumps(made), code=None).code

    assert not is_refused()
    tenant.plane.kubectl("label", "namespace", tenant.namespace, "capstan.dev/approval=required")
    eventually(is_refused)
    assert not is_refused(approval="Manual")
