"""What the controller tells others: notifications, commit statuses, metrics, alerts and its log."""

import json
import re
import threading
import time
from itertools import pairwise

import pytest
import yaml

from rig import ROOT, eventually, free_port, run
from rig.controller import BY_VALUE, inline
from rig.destinations import TOKEN, Destinations
from rig.loopback import fetch
from rig.objects import config_map
from rig.tools import debian_tool

BROKEN = {"inline": "kind: ["}
RULES = yaml.safe_load((ROOT / "deploy/monitoring/rules.yaml").read_text())["spec"]


@pytest.fixture
def promtool():
    return debian_tool("promtool", "prometheus") or pytest.skip("promtool is neither installed nor on offer from apt")


@pytest.fixture
def world():
    with Destinations() as world:
        yield world


@pytest.fixture
def to(tenant, world):
    """Makes the Secret of a destination at `world`, and gives its entry."""

    def destination(kind, path=None, **more):
        name = f"{kind.lower()}-{free_port()}"
        tenant.put("Secret", name, {"token": TOKEN} | ({"address": world.url + path} if path else {}))
        return {"type": kind, "secretRef": {"name": name}} | more

    return destination


def test_failure_recovery_and_a_waiting_plan_are_each_told_once(tenant, controller, world, to):
    process = controller("--notify-host", world.address, "--cluster-name=prod")
    notify = [
        to("Webhook", "/hook"),
        to("Slack", "/services/T/B/X"),
        to("Slack", "/api/chat.postMessage", channel="C1", events=["AwaitingApproval"]),
    ]
    tenant.declare(inline(config_map("a")), notify=notify)
    assert "warnings" not in tenant.until()
    tenant.declare(inline(config_map("a"), config_map("<!channel> &")), notify=notify)
    eventually(lambda: process.stderr.count('"level":"WARN"') >= 3, "a warning for each round that fails")
    tenant.declare(inline(config_map("a")), notify=notify)
    tenant.until()
    tenant.declare(inline(config_map("a", "2")), notify=notify, approval="Manual")
    plan = tenant.until("AwaitingApproval")["plan"]
    tenant.answer()

    failed, recovered, waiting = told = world.taken("/hook", 3)
    assert [it["type"].partition(".")[2] for it in told] == ["failed", "recovered", "awaiting_approval"]
    assert failed["data"].items() >= {"cluster": "prod", "namespace": tenant.namespace, "name": "shop"}.items()
    assert (recovered["data"]["reason"], waiting["data"]["plan"]) == ("Applied", plan["id"])
    failure, *_ = said = [it["text"] for it in world.taken("/services", 3)]
    assert len(said) == 3 and f"{tenant.namespace}/shop in prod has failed" in failure
    assert "&lt;!channel&gt; &amp;" in failure and "<" not in failure
    [asked] = world.taken("/api/chat", 1)
    assert asked["channel"] == "C1" and f"capstan approve --set {tenant.namespace}/shop" in asked["text"]
    times = [it.time for it in world.requests if it.path.startswith("/services")]
    assert all(later - earlier >= 1 for earlier, later in pairwise(times))


def test_each_commit_gets_its_own_status(tenant, controller, world, to, host):
    def states(prefix, count):
        world.taken(prefix, count)
        return [(it.path[-40:], it.body["state"]) for it in world.requests if it.path.startswith(prefix)]

    def push(text, reason):
        commit = host.commit("acme/shop.git", {"a.yaml": text})
        tenant.patch({"metadata": {"labels": {"commit": commit}}})
        tenant.until(reason, also=lambda status: commit in status.get("attemptedRevision", ""))
        return commit

    controller("--notify-host", world.address)
    notify = [to("GitHub", apiUrl=f"{world.url}/api/v3"), to("GitLab", repository=f"{world.url}/acme/web/shop")]
    good = host.commit("acme/shop.git", {"a.yaml": config_map("a")})
    tenant.declare({"url": f"{host.url}/acme/shop.git?ref=main"}, notify=notify, wait=True, healthChecks=BY_VALUE)
    tenant.until()
    # An outage is no fault of the commit's.
    (host.folder / "acme").rename(host.folder / "away")
    assert tenant.answer()["errors"]
    (host.folder / "away").rename(host.folder / "acme")
    broken, slow = push("kind: [", "InvalidSource"), push(config_map("a", "crash"), "Applying")

    assert states("/api/v3/repos/acme/shop/", 3) == [(good, "success"), (broken, "failure"), (slow, "pending")]
    assert states("/api/v4/projects/acme%2Fweb%2Fshop/", 3) == [
        (good, "success"),
        (broken, "failed"),
        (slow, "running"),
    ]
    assert {it.body.get("context") or it.body["name"] for it in world.requests} == {f"capstan/{tenant.namespace}/shop"}
    assert {body["ref"] for body in world.taken("/api/v4/", 3)} == {"main"}


def test_a_status_follows_a_repository_that_github_has_renamed(tenant, controller, world, to, host, other_host):
    controller("--notify-host", world.address)
    commit = host.commit("acme/shop.git", {"a.yaml": config_map("a")})
    moved = f"/api/v3/repos/acme/store/statuses/{commit}"
    world.upsets += [lambda: (301, {}, {"Location": other_host.url + moved}), lambda: (301, {}, {"Location": moved})]
    tenant.declare({"url": f"{host.url}/acme/shop.git"}, notify=[to("GitHub", apiUrl=f"{world.url}/api/v3")] * 2)
    [status] = world.taken(moved, 1)
    assert status["state"] == "success" and other_host.paths == []


@pytest.mark.parametrize(
    ("kind", "upset", "seconds"),
    [
        ("Slack", lambda: (429, "rate_limited", {"Retry-After": "2"}), 2),
        ("GitHub", lambda: (403, {}, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": int(time.time()) + 3}), 2),
        ("GitLab", lambda: (409, {"message": "Another update to this commit status is in progress"}), 1),
        ("Webhook", lambda: (404, ""), 1),
    ],
)
def test_a_destination_is_tried_again_no_sooner_than_it_asks(tenant, controller, world, to, host, kind, upset, seconds):
    controller("--notify-host", world.address)
    world.upsets.append(upset)
    host.commit("shop.git", {"a.yaml": "kind: ["})
    path = {"Slack": "/services/T/B/X", "Webhook": "/hook"}.get(kind)
    tenant.declare({"url": f"{host.url}/shop.git"}, notify=[to(kind, path, repository=f"{world.url}/acme/shop")])
    world.taken("/", 1)
    first, second = world.requests
    assert second.time - first.time >= seconds and first.body == second.body
    assert first.headers.get("webhook-id") == second.headers.get("webhook-id")


def test_what_cannot_be_told_is_reported_without_the_address(tenant, controller, world, to, other_host):
    process = controller("--notify-host", world.address)
    tenant.put("Secret", "elsewhere", {"address": f"{other_host.url}/private-path", "token": TOKEN})
    world.upsets += [lambda: (404, "no_service"), lambda: (307, "", {"Location": f"{other_host.url}/moved"})]
    elsewhere, missing = ({"type": "Webhook", "secretRef": {"name": name}} for name in ("elsewhere", "missing"))
    tenant.declare(BROKEN, notify=[elsewhere, missing, *[to("Slack", "/services/private-path")] * 2])
    not_allowed, not_there = tenant.until("InvalidSource")["warnings"]
    assert "--notify-host" in not_allowed and "missing does not exist" in not_there

    def failures():
        found = sorted(event["message"] for event in tenant.events() if event["reason"] == "NotificationFailed")
        return len(found) == 4 and found

    *_, refused, redirected = eventually(failures)
    assert "404 Not Found (no_service)" in refused and "307" in redirected
    assert len(world.requests) == 2 and other_host.paths == []
    shown = json.dumps([tenant.get(), tenant.events(), process.output])
    assert "private-path" not in shown and TOKEN not in shown


def test_a_destination_that_hangs_holds_up_no_round_and_no_other_destination(tenant, controller, world, to):
    controller("--notify-host", world.address, "--workers=1")
    freed = threading.Event()
    world.upsets.append(lambda: (freed.wait(60), (503, ""))[1])
    slow = to("Webhook", "/slow")
    tenant.declare(BROKEN, notify=[slow])
    eventually(lambda: not world.upsets)
    tenant.declare(inline(config_map("a")), notify=[slow, to("Slack", "/services/T/B/X")])
    tenant.until()
    world.taken("/services", 1)
    assert len(world.requests) == 1
    freed.set()
    assert [it["type"] for it in world.taken("/slow", 2)] == ["manifestset.failed", "manifestset.recovered"]


def test_each_set_has_metrics_for_as_long_as_it_exists(tenant, controller, promtool):
    def gauges(name):
        pattern = rf'capstan_manifestset_(\w+){{set="{name}",set_namespace="{tenant.namespace}"}} (\d+)'
        return {gauge: int(value) for gauge, value in re.findall(pattern, fetch(url)[1])}

    controller("--metrics-listen", address := f"127.0.0.1:{free_port()}")
    url, started = f"http://{address}/metrics", int(time.time())
    tenant.declare(inline(config_map("a")), "well")
    tenant.declare(BROKEN, "broken")
    tenant.declare(inline(config_map("b")), "paused", suspend=True)
    tenant.declare(inline(config_map("c")), "manual", approval="Manual")
    expected = {
        "well": {"ready", "last_success_timestamp_seconds"},
        "broken": {"failing", "stalled"},
        "paused": {"suspended"},
        "manual": {"awaiting_approval"},
    }
    tenant.until(name="well")
    for name, raised in expected.items():
        raised |= {"interval_seconds"}
        eventually(lambda name=name, raised=raised: {gauge for gauge, it in gauges(name).items() if it} == raised, name)
    assert gauges("well")["last_success_timestamp_seconds"] >= started

    served = fetch(url)[1]
    run(promtool, "check", "metrics", stdin=served)
    assert set(re.findall(r"capstan_\w+", json.dumps(RULES))) <= set(re.findall(r"^capstan_\w+", served, re.MULTILINE))
    tenant.delete(name="well")
    eventually(lambda: not gauges("well"))


def test_the_alerts_fire_as_promtool_is_told_to_expect(tmp_path, promtool):
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(RULES))
    (tmp_path / "tests.yaml").write_text(cases := (ROOT / "tests/fixtures/alerts.yaml").read_text())
    run(promtool, "check", "rules", "rules.yaml", cwd=tmp_path)
    run(promtool, "test", "rules", "tests.yaml", cwd=tmp_path)
    assert {rule["alert"] for rule in RULES["groups"][0]["rules"]} == set(re.findall(r"alertname: (\w+)", cases))
