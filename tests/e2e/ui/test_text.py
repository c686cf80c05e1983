"""Whatever a cluster says stays text."""

from playwright.sync_api import expect

from rig.capi import Workload, load, set_conditions
from rig.controller import inline
from rig.kubelet import CRASHING
from rig.logs import node_with_logs
from rig.objects import config_map, deployment, manifest
from rig.workloads import run_pods, warn

from .reader import crawl, sees

# With no slash, so that it can be the name of a Role.
TAG = "\"'><img src=x onerror=alert(1)><a href=javascript:alert(2)>"
MARKUP = f"{TAG}</pre></svg></title><script>alert(3)</script>&amp;\u202e"


def test_markup_in_every_text_of_a_cluster_stays_text(page, shop, tenant):
    api, namespace = shop.plane.api, shop.namespace
    role = manifest("rbac.authorization.k8s.io/v1", "Role", TAG)
    shop.apply([deployment("web"), role, config_map("a")])
    as_someone = ["--as", TAG, "--as-group=system:masters", "--source-revision", MARKUP]
    shop.apply([deployment("web"), config_map("a", MARKUP, annotations={"note": MARKUP}), role], *as_someone)
    shop.patch("ConfigMap", "a", {"data": {"key": MARKUP * 2}}, manager=TAG)
    waiting = {"state": {"waiting": {"reason": MARKUP, "message": MARKUP}}}
    crashing = CRASHING | {"containerStatuses": [CRASHING["containerStatuses"][0] | waiting]}

    # No controller runs, so the statuses stay as they are written here.
    said = dict.fromkeys(("appliedRevision", "attemptedRevision", "signer", "lastApprover"), MARKUP)
    change = dict.fromkeys(("cluster", "object", "action", "diff"), MARKUP) | {
        "takesWithIt": [MARKUP] * 11,
        "effects": [MARKUP],
    }
    problem = dict.fromkeys(("cluster", "reason", "message", "hint"), MARKUP)
    said |= {"observedGeneration": 1, "warnings": [MARKUP], "plan": {"id": MARKUP, "total": 1, "changes": [change]}}
    said |= {"conditions": [{"type": "Ready", "status": "False", "reason": MARKUP, "message": MARKUP}]}
    rounds = {"clusters": [dict.fromkeys(("name", "outcome", "message"), MARKUP)], "haltedBy": [MARKUP]}
    tenant.declare({"url": f"https://git.example/{TAG}", "path": TAG}, "manual", approval="Manual")
    api.set_status("ManifestSet", "manual", namespace, said)
    tenant.declare(inline(role), "fleet", target={"clusterSelector": TAG})
    api.set_status("ManifestSet", "fleet", namespace, said | rounds | {"errors": [problem]})

    workload = Workload("prod", namespace, workers=1, planes=1)
    machine = workload.get("Machine", "md-0")
    set_conditions(machine, **{"Ready": f"False/{TAG}/{MARKUP}", MARKUP: f"{TAG}/{TAG}/{MARKUP}"})
    machine["status"] |= {"phase": MARKUP, "nodeRef": {"name": MARKUP}}
    machine["spec"] |= {"version": MARKUP, "infrastructureRef": dict.fromkeys(("apiGroup", "kind", "name"), TAG)}
    workload.cluster["status"]["phase"] = workload.plane["spec"]["version"] = MARKUP
    workload.plane["status"]["lastRemediation"] = {"machine": MARKUP}
    load(api, workload.objects)

    with node_with_logs(shop.plane, namespace, lambda _: MARKUP):
        (pod,) = run_pods(api, namespace, "web", [crashing], namespace)
        warn(api, pod, TAG, MARKUP)
        found = {}
        for start in (f"/?namespace={namespace}", f"/clusters?namespace={namespace}", "/rollouts"):
            found |= crawl(page, start, lambda link: f"/{namespace}/" in link)
        for part in ("/plan", "losses=", "/drift", "/order", "to=2", "/log", "kind=Role", "kind=Machine&", "/rollouts"):
            assert any(part in address and "&lt;img" in text for address, text in found.items()), part
        harmful = ("<img src=x", "<a href=javascript", "<script>", "\u202e")
        assert [address for address, text in found.items() if any(it in text for it in harmful)] == []

        home = f"/sets/{namespace}"
        for address in ("/rollouts", f"/clusters/{namespace}/prod", f"{home}/manual/plan", f"{home}/shop"):
            page.goto(address)
            sees(page, TAG)
        page.get_by_text("Show the log").first.click()
        sees(page, f"{TAG}</pre></svg></title><script>alert(3)</script>&amp;\\u{{202e}}", within="pre")
        page.locator("#tree").get_by_role("link", name=TAG).click()
        sees(page, "kind: Role", within="#manifest")
        expect(page.locator("main img, main script, a:not([href^='/'], [href^='#'])")).to_have_count(0)
