"""The fleet, a cluster, scaling, and rollouts."""

import json
import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from rig import eventually
from rig.browser import Ui
from rig.capi import Workload, load, set_conditions, write_status
from rig.controller import inline, workload_kubeconfig
from rig.objects import config_map

from .reader import follow, is_accessible, open_watches, press, sees


def test_the_fleet_leads_to_a_root_cause_and_follows_it(page, api, namespace):
    well, ill = Workload("alpha", namespace), Workload("omega", namespace)
    soon = (datetime.now(UTC) + timedelta(days=9, hours=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    ill.get("Machine", "cp-0")["status"]["certificatesExpiryDate"] = soon
    ill.plane["status"]["lastRemediation"] = {"machine": "omega-cp-9", "time": "2026-03-01T12:00:00Z", "retryCount": 1}
    load(api, well.objects + ill.objects)
    page.goto(f"/clusters?namespace={namespace}")
    rows = page.locator("tbody tr")
    expect(rows).to_have_text([re.compile("alpha.*Well.*v1.34.1"), re.compile("omega.*Well")])

    machine = ill.get("Machine", "md-1")
    set_conditions(machine, Ready="False/NotReady/the kubelet is silent", NodeHealthy="False/NodeNotReady/no heartbeat")
    write_status(api, machine)
    expect(rows).to_have_text([re.compile("omega.*omega-md-1.*Degraded", re.DOTALL), re.compile("alpha")])
    is_accessible(page)
    follow(page, "1 Degraded")
    expect(rows).to_have_count(1)

    follow(page, "omega")
    sees(page, "Root cause: Machine omega-md-1", "Next:", "Soon in 9 d")
    path = ["Cluster omega", "MachineDeployment omega-md", "MachineSet omega-md", "Machine omega-md-1"]
    expect(page.locator(".path li")).to_have_text(path)
    expect(page.locator("#tree .twig", has_text="Root cause")).to_be_visible()
    is_accessible(page)
    follow(page, "Machine omega-md-1", within=".path")
    sees(page, "NodeHealthy", "no heartbeat", within="#conditions")
    is_accessible(page)
    page.go_back()
    page.locator("#tree").get_by_role("link", name="omega-cp", exact=True).click()
    sees(page, "Last replaced", "omega-cp-9", "Up to date", "v1.34.1")

    set_conditions(machine, Ready="True", NodeHealthy="True")
    write_status(api, machine)
    expect(page.locator(".heading").first).to_contain_text("Well")


def test_on_a_laptop_the_fleet_is_read_before_it_is_asked_for(capstan, plane):
    audit = plane.audit()
    Ui.start(capstan)
    eventually(lambda: any("/machines?" in uri for uri in open_watches(audit, "admin")), "a watch of Machines")


def test_scaling_shows_its_effect_first_and_holds_only_from_the_replicas_that_were_shown(page, api, namespace):
    load(api, Workload("prod", namespace).objects)

    def replicas():
        return api.get("MachineDeployment", "prod-md", namespace)["spec"]["replicas"]

    page.goto(f"/clusters/{namespace}/prod/object?kind=MachineDeployment&name=prod-md")
    follow(page, "Scale…")
    page.get_by_label("Replicas").fill("1")
    press(page, "Show the effect")
    sees(page, "From 2 to 1: 1 Machine will be drained and deleted")
    is_accessible(page)
    assert replicas() == 2

    page.route("**/scale?*", lambda route: route.continue_() if route.request.method == "POST" else route.abort())
    api.patch("MachineDeployment", "prod-md", namespace, {"spec": {"replicas": 5}})
    press(page, "Scale to 1")
    sees(page, "That was not done", "its replicas are 5, not 2")
    page.unroute("**/scale?*")
    follow(page, "Go back")
    sees(page, "From 5 to 1: 4 Machines")
    press(page, "Scale to 1")
    sees(page, "Desired1")
    assert replicas() == 1


def test_a_rollout_shows_each_cluster_and_leads_to_its_set(page, plane, tenant, controller):
    home = plane.namespace()
    for name in ("east", "west"):
        workload = Workload(name, tenant.namespace)
        workload.cluster["metadata"]["labels"]["env"] = "prod"
        load(plane.api, workload.objects)
    tenant.put("Secret", "east-kubeconfig", {"value": json.dumps(workload_kubeconfig(plane.admin))})
    controller()
    tenant.declare(inline(config_map("addon")), target={"clusterSelector": "env=prod", "setNamespace": home})
    page.goto("/rollouts")
    card = page.locator("article", has_text=tenant.namespace)
    expect(card).to_contain_text(re.compile("1 Failed.*1 Done"))
    sees(page, "v1.34.1", within="#versions")
    is_accessible(page)

    card.get_by_role("link").click()
    expect(page.locator("#rollout tbody tr")).to_have_text([re.compile("west.*Failed"), re.compile("east.*Done")])
    is_accessible(page)
    follow(page, "east", within="#rollout")
    sees(page, "addon", within="#tree")
    for tab, words in [("Drift", "No drift"), ("Order", "Step 1"), ("History", "1 created")]:
        follow(page, tab, within=".tabs")
        sees(page, words)
