"""The list of sets, and the pages of one."""

import base64
import re

from playwright.sync_api import expect

from rig import eventually
from rig.kubelet import CRASHING, READY
from rig.logs import node_with_logs
from rig.objects import config_map, deployment, manifest, marked
from rig.sets import Set
from rig.workloads import report, run_pods, warn

from .reader import crawl, follow, is_accessible, open_watches, press, sees

PASSWORD, EARLIER = "correct-horse-battery", "tr0ub4dor-and-three"


def secret(value):
    return manifest("v1", "Secret", "db", {"stringData": {"PASSWORD": value}})


def test_the_list_has_the_troubled_first_keeps_filters_in_the_address_and_follows_changes(page, shop, tmp_path):
    page.goto(f"/?namespace={shop.namespace}")
    sees(page, re.compile("There are no sets yet|No set matches"))
    for name in ("alpha", "omega"):
        Set(shop.capstan, shop.plane, shop.namespace, tmp_path / name, name).apply([config_map(name)])
    rows = page.locator("tbody tr")
    expect(rows).to_have_text([re.compile("alpha.*Healthy.*#1.*(just now|ago)"), re.compile("omega.*Healthy")])

    page.keyboard.press("/")
    page.keyboard.type("a")
    expect(page).to_have_url(re.compile("q=a"))
    shop.plane.api.delete("ConfigMap", "omega", shop.namespace)
    expect(rows).to_have_text([re.compile("omega.*not in the cluster.*Missing"), re.compile("alpha")])
    expect(page.locator("#q")).to_be_focused()
    is_accessible(page)

    follow(page, "1 Failing")
    expect(rows).to_have_count(1)
    page.reload()
    expect(rows).to_have_text([re.compile("omega")])
    expect(page.locator("#q")).to_have_value("a")
    page.go_back()
    expect(rows).to_have_count(2)
    shop.capstan("forget", "--set", f"{shop.namespace}/omega", "--yes")
    expect(rows).to_have_count(1)


def test_a_failure_has_its_pod_its_events_and_after_a_click_its_log_and_no_secret_value(page, shop):
    api, web = shop.plane.api, deployment("web", replicas=2)
    web["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "db"}}]
    shop.apply([secret(EARLIER), web])
    shop.apply([secret(PASSWORD), web])
    asked = []
    last_words = {"lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled", "message": PASSWORD}}}
    crashing = CRASHING | {"containerStatuses": [CRASHING["containerStatuses"][0] | last_words]}
    with node_with_logs(shop.plane, shop.namespace, lambda path: asked.append(path) or f"login as {PASSWORD} failed\n"):
        _, pod = run_pods(api, shop.namespace, "web", [READY, crashing], shop.namespace)
        warn(api, pod, "Unhealthy", f"probe said {PASSWORD}", count=7)
        page.goto(home := f"/sets/{shop.namespace}/shop")
        sees(page, "CrashLoopBackOff", "web-7d9c6-1", "probe said ***", "7 times", within="#causes")
        tree = page.locator("#tree > li").first
        expect(tree.locator("li li")).to_have_text(
            [re.compile("-1.*4 restarts.*Failed.*OOM"), re.compile("-0.*Healthy")]
        )
        assert asked == []
        page.get_by_text("before its last restart").click()
        sees(page, "login as *** failed")
        assert "previous=true" in asked[0]
        is_accessible(page)

        warn(api, pod, "BackOff", "restarting once more")
        sees(page, "restarting once more", "login as *** failed")
        follow(page, "db", within="#tree")
        sees(page, "PASSWORD: '***'", within="#manifest")
        is_accessible(page)
        api.patch("Secret", "db", shop.namespace, {"stringData": {"PASSWORD": PASSWORD + "!"}}, "kubectl-edit")
        everything = crawl(page, home, lambda link: link.startswith(home))
        assert all(any(part in address for address in everything) for part in ("drift", "rollback", "log", "diff="))
        for value in (PASSWORD, EARLIER):
            spellings = (value, base64.b64encode(value.encode()).decode()[:16])
            assert [address for address, text in everything.items() if any(it in text for it in spellings)] == []

    page.goto(home)
    sees(page, "What is not healthy")
    api.set_status("Pod", pod["metadata"]["name"], shop.namespace, READY)
    report(api, shop.namespace, "web", 2, 2)
    expect(page.locator("#causes")).to_have_count(0)


def test_one_workload_that_is_unwell_does_not_have_every_pod_watched(page_of, plane, shop):
    plane.grant(user := plane.user())
    shop.apply([deployment("web")])
    run_pods(plane.api, shop.namespace, "web", [CRASHING])
    audit, page = plane.audit(), page_of(user.kubeconfig)
    page.goto(f"/?namespace={shop.namespace}")
    sees(page, "CrashLoopBackOff")
    of_pods = eventually(lambda: [uri for uri in open_watches(audit, user.name) if "/pods?" in uri])
    assert all("/namespaces/" in uri for uri in of_pods)


def test_a_long_set_is_paged_and_a_change_keeps_the_readers_place(page, shop):
    shop.apply([config_map(f"c{number:03}") for number in range(150)])
    page.goto(f"/sets/{shop.namespace}/shop")
    sees(page, "1–100 of 150")
    link = page.get_by_role("link", name="c070")
    link.focus()
    top = link.bounding_box()["y"]
    shop.plane.api.delete("ConfigMap", "c149", shop.namespace)
    sees(page, "c149", within="#causes")
    expect(link).to_be_focused()
    assert abs(link.bounding_box()["y"] - top) < 2
    page.keyboard.press("Enter")
    sees(page, "name: c070", within="#manifest")
    page.go_back()
    expect(link).to_be_in_viewport()


def test_drift_shows_as_it_happens_and_the_order_is_a_picture(page, shop):
    late = marked(config_map("late"), {"capstan.dev/wave": "1"})
    shop.apply([config_map("early", "as applied"), late])
    page.goto(f"/sets/{shop.namespace}/shop/drift")
    sees(page, "No drift")
    shop.patch("ConfigMap", "early", {"data": {"key": "by hand"}}, manager="kubectl-edit")
    sees(page, "data.key", '− "by hand"', '+ "as applied"', "kubectl-edit")
    is_accessible(page)

    follow(page, "Order")
    early, late = (page.locator("#picture a", has_text=name) for name in ("early", "late"))
    assert early.bounding_box()["x"] < late.bounding_box()["x"]
    expect(page.locator("#picture .arrow")).not_to_have_count(0)
    is_accessible(page)
    late.click()
    sees(page, "name: late", f"namespace: {shop.namespace}", within="#manifest")


def test_any_two_revisions_are_compared_and_a_rollback_binds_the_plan_that_was_shown(page, shop):
    for objects in [config_map("a", "one")], [config_map("a", "two")], [config_map("a", "three"), config_map("b")]:
        shop.apply(objects)
    page.goto(f"/sets/{shop.namespace}/shop/history")
    page.locator("#from").select_option("1")
    press(page, "Compare")
    sees(page, "From #1 to #3", '− "one"', '+ "three"', "1 to create", within="#comparison")
    is_accessible(page)

    follow(page, "Roll back to #1")
    expect(page.locator("article h3")).to_have_text([re.compile("/b$"), re.compile("/a$")])
    sees(page, "/b", within="#destroys")
    is_accessible(page)
    shop.patch("ConfigMap", "a", {"data": {"key": "by hand"}}, manager="kubectl-edit")
    press(page, "Roll back to #1")
    sees(page, "is stale", '− "by hand"')
    expect(page.get_by_role("button", name="Roll back")).to_have_count(0)
    assert shop.names("ConfigMap") == {"a", "b"}

    follow(page, "Review the new plan")
    press(page, "Roll back to #1")
    sees(page, "Rolled back to #1", "2 of 2 changes done")
    is_accessible(page)
    eventually(lambda: shop.names("ConfigMap") == {"a"})
    assert shop.get("ConfigMap", "a")["data"] == {"key": "one"}


def test_a_rollback_that_needs_a_consent_asks_for_it(page, shop):
    shop.apply([config_map("a")])
    shop.apply([config_map("a"), *(config_map(f"b{number}") for number in range(7))])
    page.goto(f"/sets/{shop.namespace}/shop/rollback?to=1")
    sees(page, "This needs a consent")
    expect(page.get_by_role("button", name="Roll back")).to_have_count(0)
    page.get_by_label("Delete most or all").check()
    press(page, "Plan again")
    press(page, "Roll back to #1")
    sees(page, "Rolled back to #1")
    assert shop.names("ConfigMap") == {"a"}


def test_what_is_not_there_says_so_and_shows_once_it_is(page, shop):
    for address, words in [("/nowhere", "no such page"), (f"/clusters/{shop.namespace}/none", "Not found")]:
        page.goto(address)
        sees(page, words)
    page.goto(f"/sets/{shop.namespace}/shop")
    sees(page, "There is no such set")
    shop.apply([config_map("first")])
    sees(page, "first", within="#tree")


def test_a_cluster_with_nothing_installed_says_what_to_do(page_of, private_plane):
    page = page_of(private_plane().kubeconfig)
    sees(page, "There are no sets yet", "capstan apply")
    follow(page, "Clusters", within="#bar")
    sees(page, "Cluster API is not installed here")
    follow(page, "Rollouts", within="#bar")
    sees(page, "No set goes to a fleet")
    is_accessible(page)
