"""Plans that await approval, and steering, with a real controller."""

import re

from playwright.sync_api import expect

from rig import eventually
from rig.controller import BY_VALUE, inline
from rig.objects import config_map

from .reader import follow, is_accessible, press, sees, source_of


def applied(tenant, *objects):
    tenant.declare(inline(*objects), approval="Manual")
    tenant.approve(tenant.until("AwaitingApproval")["plan"])
    tenant.until()


def test_a_plan_is_reviewed_and_approved_by_keyboard_and_its_progress_is_live(page, tenant, controller):
    controller()
    applied(tenant, config_map("a", "old"), config_map("gone"))
    source = inline(config_map("a", "crash"), config_map("new"))
    tenant.declare(source, approval="Manual", wait=True, healthChecks=BY_VALUE[:1])
    page.goto(f"/?namespace={tenant.namespace}")
    follow(page, "Awaits approval", within="tbody")
    expect(page.locator("article h3")).to_have_text([re.compile(f"/{name}$") for name in ("gone", "a", "new")])
    sees(page, "/gone", within="#destroys")
    sees(page, "-  key: old", "+  key: crash", "1 of them destructive")
    is_accessible(page)

    approve = page.get_by_role("button", name="Approve this plan")
    for _ in range(30):
        page.keyboard.press("Tab")
        if approve.evaluate("it => it === document.activeElement"):
            break
    page.keyboard.press("Enter")
    sees(page, "The plan is being applied", "approved by admin", "2 of 3 members healthy")
    is_accessible(page)
    tenant.patch({"data": {"key": "well"}}, "ConfigMap", "a")
    eventually(lambda: tenant.value("gone") is None)
    sees(page, "2 of 2 members healthy")


def test_a_plan_that_has_gone_stale_says_so_and_is_never_approved(page, tenant, controller):
    controller()
    tenant.declare(inline(config_map("a", "first")), approval="Manual")
    page.goto(f"/sets/{tenant.namespace}/shop/plan")
    sees(page, "key: first", "Approve this plan")

    # This page hears nothing for now, so its button is still that of the first plan.
    page.route("**/plan?*", lambda route: route.continue_() if route.request.method == "POST" else route.abort())
    tenant.declare(inline(config_map("a", "second")), approval="Manual")
    tenant.until("AwaitingApproval")
    press(page, "Approve this plan")
    sees(page, "is stale", "key: second")
    page.unroute("**/plan?*")
    assert "capstan.dev/approve" not in tenant.get()["metadata"].get("annotations", {})

    follow(page, "Review the new plan")
    sees(page, "Approve this plan")
    tenant.declare(inline(config_map("a", "third")), approval="Manual")
    sees(page, "is stale", "key: third")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    is_accessible(page)
    follow(page, "Review the new plan")
    press(page, "Approve this plan")
    sees(page, "The plan is applied")
    assert tenant.value("a") == "third"


def test_a_plan_that_a_status_cannot_spell_out_is_whole_with_its_delete_first(page, tenant, controller):
    controller()
    applied(tenant, config_map("kept"), config_map("gone"))
    long = config_map("long", "".join(f"line {number} of a long file\n" for number in range(6000)))
    many = [config_map(f"c{number}") for number in range(510)]
    tenant.declare(inline(config_map("kept"), long, *many), approval="Manual")
    plan = tenant.until("AwaitingApproval")["plan"]
    assert (plan["total"], len(plan["changes"]), plan["changes"][0]["action"]) == (512, 500, "delete")

    page.goto(address := f"/sets/{tenant.namespace}/shop/plan")
    sees(page, "/gone", within="#destroys")
    sees(page, "511 to create", "1–60 of 512")
    text = source_of(page, address)[1]
    assert len(text) < 300_000 and "of a long file" not in text
    change = page.locator("article", has_text="/long")
    change.get_by_text("Show the diff").click()
    expect(change).to_contain_text("line 0 of")
    while "line 5999 of" not in change.inner_text():
        pieces = change.locator("pre").count()
        change.get_by_text("Show more").last.click()
        expect(change.locator("pre")).to_have_count(pieces + 1)
    page.goto(f"{address}?page=9")
    sees(page, "/c509", "481–512 of 512")


def test_each_way_to_steer_shows_its_effect_first(page, tenant, controller):
    controller()
    tenant.declare(inline(config_map("a", "old")))
    tenant.until()
    tenant.declare(inline(config_map("a", "new")))
    tenant.until()
    page.goto(f"/sets/{tenant.namespace}/shop")
    follow(page, "Reconcile…")
    sees(page, "with no approval")
    assert "handledRequest" not in tenant.get()["status"]
    is_accessible(page)
    press(page, "Reconcile")
    eventually(lambda: tenant.get()["status"].get("handledRequest"))
    expect(page.locator(".confirm")).to_have_count(0)

    page.goto(f"/sets/{tenant.namespace}/shop/rollback?to=1")
    sees(page, "Suspend it first")
    follow(page, "Suspend…")
    sees(page, "stops applying it")
    assert not tenant.get()["spec"].get("suspend")
    press(page, "Suspend")
    sees(page, "It is suspended")
    follow(page, "History")
    follow(page, "Roll back to #1")
    press(page, "Roll back to #1")
    sees(page, "Rolled back to #1")
    assert tenant.value("a") == "old"

    follow(page, "Resume…")
    sees(page, "any rollback by hand")
    press(page, "Resume")
    eventually(lambda: tenant.value("a") == "new")
    sees(page, "Applied", within=".heading")
