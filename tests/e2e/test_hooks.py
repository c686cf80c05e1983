"""A hook runs once for a source, and never beside itself. `CAPSTAN_FAULT_ROUNDS` sets the number of seeded rounds."""

import json
import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import pytest

from rig import ROOT, ApiError, Proxy, eventually
from rig.faults import Saboteur
from rig.kubelet import FAILED, SUCCEEDED, run_well
from rig.objects import config_map, job, manifest, marked
from rig.seeds import seeds
from rig.sets import outcomes

SEEDS = seeds("CAPSTAN_FAULT_ROUNDS", 2)
HOOK, HELM, POLICY = "capstan.dev/hook", "helm.sh/hook", "capstan.dev/hook-delete-policy"


def labelled(item, app="web"):
    return item | {"metadata": item["metadata"] | {"labels": {"app": app}}}


def generated(item):
    metadata = dict(item["metadata"])
    return item | {"metadata": {"generateName": metadata.pop("name") + "-"} | metadata}


def with_pod(item, **spec):
    item["spec"]["template"]["spec"] |= spec
    return item


def written(shop, objects, *flags, code=0):
    """Applies, and gives the names that were written, in order."""
    audit = shop.plane.audit()
    shop.apply(objects, *flags, code=code)
    writes = [it for it in audit.writes if it.verb != "delete" and it.resource != "leases"]
    return [it.name for it in writes if not it.name.startswith(("capstan.shop", "capstan-history."))]


def kill(run, shop):
    run.kill()
    shop.plane.api.delete("Lease", "capstan.shop", shop.namespace)


@pytest.mark.parametrize("app", ["web", "other"])
def test_selectors_do_not_make_a_hook_run_again(shop, app):
    def source(value):
        marks = {"hook": "pre-install,pre-upgrade", "upgrade": "pre-upgrade"}
        hooks = [labelled(marked(config_map(name), {HELM: events}), app) for name, events in marks.items()]
        return [*hooks, labelled(config_map("a", value)), config_map("b", value)]

    def runs(value, *selectors):
        names = [name for flags in selectors for name in written(shop, source(value), *flags)]
        return [name for name in names if name not in "ab"]

    whole, part = [], ["-l", "app=web"]
    assert runs("1", whole, part, whole) == ["hook"]
    assert runs("2", part, part, whole, part, whole) == ["hook", "upgrade"]


def test_a_hook_that_has_succeeded_is_not_repeated_for_anothers_failure(controlled_shop, kubelet):
    shop, policy = controlled_shop, {POLICY: "hook-succeeded"}
    kubelet.run = lambda pod: FAILED if pod["metadata"]["name"].startswith("b-seed") else run_well(pod)
    hooks = [job("a-migrate"), with_pod(job("b-seed"), serviceAccountName="seeder")]
    hooks = [marked(it, {HELM: "pre-install"} | policy) for it in [*hooks, manifest("v1", "ServiceAccount", "seeder")]]
    objects = [*hooks, config_map("a")]
    assert written(shop, objects, code=2) == ["a-migrate", "seeder", "b-seed"]

    status = shop.run("status").stdout
    assert (
        "The last apply or destroy failed" in status and f"the hook Job {shop.namespace}/b-seed: not healthy" in status
    )
    kubelet.run = run_well
    assert written(shop, objects) == ["seeder", "b-seed", "a"]
    assert "failed" not in shop.run("status").stdout


def test_what_a_hook_names_and_the_cluster_lacks_comes_first(shop):
    rbac = "rbac.authorization.k8s.io"
    subjects = [{"kind": "ServiceAccount", "name": "account", "namespace": shop.namespace}]
    binding = {"roleRef": {"apiGroup": rbac, "kind": "Role", "name": "role"}, "subjects": subjects}
    hook = with_pod(job("migrate"), serviceAccountName="account")
    hook["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [
        {"configMapRef": {"name": it}} for it in ("new", "old")
    ]
    shop.apply([config_map("old")])
    members = [
        *(config_map(name, "2") for name in ("new", "old", "unnamed")),
        manifest("v1", "ServiceAccount", "account"),
        manifest(f"{rbac}/v1", "Role", "role"),
        manifest(f"{rbac}/v1", "RoleBinding", "binding", binding),
    ]
    audit = shop.plane.audit()
    run = shop.start_apply([marked(hook, {HOOK: "before"}), *members])
    run.until(lambda: shop.get("Job", "migrate"))
    names = [it.name for it in audit.writes if not it.name.startswith(("capstan.shop", "capstan-history."))]
    assert (sorted(names[:-1]), names[-1]) == (["account", "binding", "new", "role"], "migrate")


def test_helm_hooks_of_one_weight_take_turns_by_name(controlled_shop, kubelet):
    shop, beside = controlled_shop, []

    def run(pod):
        jobs = shop.plane.api.list("Job", shop.namespace)
        beside.append([it["metadata"]["name"] for it in jobs if not it["status"].get("succeeded")])
        return SUCCEEDED

    kubelet.run = run
    shop.apply([marked(job(name), {HELM: "pre-install"}) for name in "cab"])
    assert beside == [["a"], ["b"], ["c"]]


def test_hooks_of_one_name_each_run_for_their_own_event(shop):
    def hooks(*events):
        return [marked(config_map("hook", event), {HELM: event}) for event in events]

    events = ("pre-install", "pre-upgrade", "post-upgrade", "test")
    assert written(shop, [*hooks(*events), config_map("a")]) == ["hook", "a"]
    assert shop.get("ConfigMap", "hook")["data"]["key"] == "pre-install"
    assert written(shop, [*hooks(*events), config_map("a", "2")]) == ["hook", "a", "hook"]
    assert shop.get("ConfigMap", "hook")["data"]["key"] == "post-upgrade"
    shop.plan([*hooks(*events), config_map("a", "2")])
    assert "twice" in shop.apply(hooks("pre-upgrade", "pre-install,pre-upgrade"), code=2).stderr


def test_a_member_is_written_after_the_hook_of_its_name(shop, tmp_path):
    hook = marked(config_map("settings", "hook"), {HELM: "pre-install,pre-upgrade", POLICY: "hook-succeeded"})
    saved, uids = tmp_path / "plan.json", set()
    for value in "12":
        objects = [config_map("settings", "member"), hook, config_map("a", value)]
        shop.plan(objects, "--save", saved, code=1)
        assert written(shop, objects, "--plan", saved).count("settings") == 2
        live = shop.get("ConfigMap", "settings")
        assert live["data"]["key"] == "member" and HELM not in live["metadata"]["annotations"]
        uids.add(live["metadata"]["uid"])
        assert written(shop, objects) == []
        assert "2 of 2 members" in shop.run("status").stdout
    assert len(uids) == 1


@pytest.mark.parametrize(("make", "changed", "runs"), [(generated, False, 1), (generated, True, 2), (dict, False, 1)])
def test_after_a_kill_the_running_hook_is_waited_for(controlled_shop, kubelet, make, changed, runs):
    shop, kubelet.run = controlled_shop, lambda _: None
    hook = make(marked(job("migrate"), {HOOK: "before"}))

    def jobs():
        return {it["metadata"]["uid"] for it in shop.plane.api.list("Job", shop.namespace)}

    first = shop.start_apply([hook, config_map("a")])
    running = first.until(jobs)
    kill(first, shop)
    second = shop.start_apply([hook, config_map("a", "2" if changed else "1")])
    second.until_printed("waiting: Job")
    assert jobs() == running and not shop.get("ConfigMap", "a")
    kubelet.run = run_well
    second.wait()
    assert len(jobs() | running) == runs


def test_a_job_that_its_ttl_has_removed_runs_again_only_for_a_new_manifest(controlled_shop, kubelet):
    shop = controlled_shop

    def source(image, ttl=0, value="1"):
        item = job("once", image)
        item["spec"]["ttlSecondsAfterFinished"] = ttl
        return [item, marked(config_map("a", value), {"capstan.dev/wave": "1"})]

    def runs(objects, code=0):
        names = written(shop, objects, "--wait", code=code)
        eventually(lambda: not shop.get("Job", "once"))
        return "once" in names

    assert runs(source("task:1")) and not runs(source("task:1")) and not runs(source("task:1", value="2"))
    assert "2 of 2 members are current" in shop.run("status").stdout
    kubelet.run = lambda _: FAILED
    assert runs(source("task:2"), code=2)
    kubelet.run = run_well
    assert runs(source("task:2"))

    shop.apply(source("task:3", ttl=3600))
    shop.plane.api.delete("Job", "once", shop.namespace)
    eventually(lambda: not shop.get("Job", "once"))
    assert outcomes(shop.apply(source("task:3", ttl=3600), "-o", "json"))["once"] == "done" and shop.get("Job", "once")


@pytest.mark.parametrize("case", json.loads((ROOT / "tests/fixtures/hooks-inventory-1.json").read_text()))
def test_an_inventory_without_records_makes_no_hook_run_again(shop, api, case):
    shop = replace(shop, namespace=case["inventory"]["metadata"]["namespace"])
    api.create(manifest("v1", "Namespace", shop.namespace))
    api.create(case["inventory"])
    for flags in (case["flags"], [], ["-l", "app=none"], []):
        assert "migrate" not in written(shop, case["source"], *flags)


class Runs:
    """Plays the kubelet for hooks that take a while and sometimes fail, and notes what must not happen."""

    def __init__(self, shop, rng):
        self.shop, self.rng, self.polls = shop, rng, {}
        self.successes, self.overlaps, self.failure_rate = Counter(), [], 0.2

    def __call__(self, pod):
        uid, hook = pod["metadata"]["uid"], pod["metadata"]["labels"]["app"]
        if uid not in self.polls:
            self.polls[uid] = self.rng.randint(0, 6)
            others = self.shop.plane.api.list("Pod", self.shop.namespace, f"app={hook}")
            running = [it for it in others if "containerStatuses" not in it["status"]]
            self.overlaps += [hook] * (len(running) > 1)
        self.polls[uid] -= 1
        if self.polls[uid] >= 0:
            return None
        if self.rng.random() < self.failure_rate:
            return FAILED
        with suppress(ApiError):  # a Pod that has been deleted meanwhile has not succeeded
            self.shop.plane.api.set_status("Pod", pod["metadata"]["name"], self.shop.namespace, SUCCEEDED)
            self.successes[hook, pod["spec"]["containers"][0]["image"]] += 1
        return None


@pytest.mark.parametrize("seed", SEEDS)
def test_under_kills_selectors_and_repeats_each_hook_succeeds_once(controlled_shop, kubelet, seed):
    shop, rng = controlled_shop, random.Random(seed)
    kubelet.run = runs = Runs(shop, random.Random(seed))
    shapes = {
        name: (
            rng.choice([dict, generated]),
            rng.choice(["web", "other"]),
            rng.choice([{}, {POLICY: "hook-succeeded"}]),
        )
        for name in ("before", "during", "after")
    }

    def source(image):
        hooks = [
            make(labelled(marked(job(name, image), {HOOK: name} | policy), app))
            for name, (make, app, policy) in shapes.items()
        ]
        return shop.source([*hooks, labelled(config_map("a", image)), config_map("b", image)])

    with Proxy(shop.plane) as proxy:
        saboteur = Saboteur(shop, proxy, rng, rate=0.05)
        for image in ("task:1", "task:2"):
            for _ in range(4):
                flags = rng.choice([[], ["-l", "app=web"]])
                saboteur.run("apply", source(image), *flags, kill_at=rng.randint(2, 12), code=None)
    runs.failure_rate = 0
    eventually(lambda: shop.run("apply", source("task:2"), code=None).code == 0)
    shop.run("apply", source("task:2"), "-l", "app=web")
    shop.run("plan", source("task:2"))
    assert runs.overlaps == [] and max(runs.successes.values()) == 1
    assert all(runs.successes[name, "task:2"] for name in shapes)
