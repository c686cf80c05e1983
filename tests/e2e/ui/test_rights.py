"""Each person sees and is offered what their own rights allow, and is told what they lack."""

import re

from playwright.sync_api import expect

from rig import ROOT, eventually
from rig.capi import Workload, load
from rig.controller import inline
from rig.kubelet import CRASHING
from rig.objects import config_map, deployment
from rig.sets import Set
from rig.workloads import run_pods

from .reader import follow, is_accessible, sees

READ = ["get", "list", "watch"]
GROUPS = ["apps", "capstan.dev", *(f"{it}cluster.x-k8s.io" for it in ("", "controlplane."))]
VIEW = [
    {"apiGroups": GROUPS, "resources": ["*"], "verbs": READ},
    {"apiGroups": [""], "resources": ["configmaps", "events", "pods"], "verbs": READ},
]


def test_one_who_may_only_view_is_offered_no_action(page_of, plane, tenant, controller):
    namespace, viewer = tenant.namespace, plane.user()
    plane.grant(viewer, VIEW)
    controller()
    tenant.declare(inline(deployment("web")))
    tenant.until()
    run_pods(plane.api, namespace, "web", [CRASHING])
    tenant.declare(inline(deployment("web"), config_map("new")), approval="Manual")
    plan = tenant.until("AwaitingApproval")["plan"]
    load(plane.api, Workload("prod", namespace).objects)

    page = page_of(viewer.kubeconfig)
    page.goto(f"/?namespace={namespace}")
    sees(page, "Awaits approval", "you need the right to list and watch secrets")
    follow(page, f"{namespace}/shop")
    sees(page, "CrashLoopBackOff", f"To read its logs, you need the right to get pods/log in {namespace}")
    sees(page, f"you need the right to patch manifestsets.capstan.dev in {namespace}", within="#actions")
    is_accessible(page)
    for address, words in [
        (f"/sets/{namespace}/shop/plan", "To approve it, you need the right to patch manifestsets"),
        (f"/sets/{namespace}/shop/suspend", "To suspend, you need the right to patch manifestsets"),
        (f"/sets/{namespace}/shop/history", 'cannot get resource "secrets"'),
        (f"/sets/{namespace}/shop/rollback", "To roll back, you need the right to get and patch secrets"),
        (f"/clusters/{namespace}/prod/scale?kind=MachineDeployment&name=prod-md&to=1", "cluster.x-k8s.io/scale"),
    ]:
        page.goto(address)
        sees(page, words)
        expect(page.locator("form[method=post]")).to_have_count(0)

    # The API server decides, not the missing button.
    send = "url => fetch(url, {method: 'POST', headers: {authorization: 'Bearer ' + localStorage.secret}})"
    assert page.evaluate(f"{send}.then(it => it.status)", f"/sets/{namespace}/shop/plan?id={plan['id']}") == 403
    assert tenant.value("new") is None


def test_a_tenant_sees_its_one_namespace(page_of, plane, shop, tmp_path):
    user, other = plane.user(), plane.namespace()
    plane.grant(user, namespace=shop.namespace)
    shop.apply([config_map("mine")])
    Set(shop.capstan, plane, other, tmp_path / "other", "private").apply([config_map("theirs")])
    load(plane.api, Workload("prod", shop.namespace).objects + Workload("hidden", other).objects)

    page = page_of(user.kubeconfig)
    sees(page, "nothing that you may see yet", "name it above")
    is_accessible(page)
    page.get_by_label("Namespace").fill(shop.namespace)
    page.keyboard.press("Enter")
    sees(page, f"You see sets and their health in {shop.namespace}")
    follow(page, "Sets", within="#bar")
    expect(page.locator("tbody tr")).to_have_text([re.compile(f"{shop.namespace}/shop.*Healthy")])
    follow(page, "Clusters", within="#bar")
    expect(page.locator("tbody tr")).to_have_text([re.compile(f"{shop.namespace}/prod.*Well")])
    for address in (f"/sets/{other}/private", f"/clusters/{other}/hidden", f"/?namespace={other}"):
        page.goto(address)
        sees(page, re.compile("You lack a right|you need the right"), other)
        assert "theirs" not in page.content()

    page = page_of(user.write_kubeconfig(namespace=shop.namespace))
    expect(page.locator("tbody tr")).to_have_count(1)


def test_where_approving_is_a_right_an_editor_is_not_offered_it(page_of, capstan, plane, tenant, controller):
    editor = plane.user()
    plane.grant(editor, [{"apiGroups": ["capstan.dev"], "resources": ["*"], "verbs": [*READ, "patch"]}])
    controller()
    tenant.declare(inline(config_map("a")), approval="Manual")
    tenant.until("AwaitingApproval")
    capstan("apply", ROOT / "deploy/approval", "--set=default/approval")
    try:
        trial = ["annotate", "manifestset/shop", "-n", tenant.namespace, "capstan.dev/approve=0", "--dry-run=server"]
        eventually(lambda: editor.kubectl(*trial, code=None).code, "the policy")
        page = page_of(editor.kubeconfig)
        page.goto(f"/sets/{tenant.namespace}/shop/plan")
        sees(page, "takes the verb approve", "Suspend…")
        expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    finally:
        capstan("destroy", "--set=default/approval", "--yes")
        eventually(lambda: not editor.kubectl(*trial, code=None).code, "the end of the policy")
