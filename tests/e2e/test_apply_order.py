"""The order of writes and deletes, as the API server's audit log has it, and hooks."""

import random

import pytest

from rig import eventually, free_port
from rig.kubelet import FAILED, run_well
from rig.objects import config_map, crd, deployment, job, manifest, marked, service, template, webhook_configuration
from rig.sets import outcomes
from rig.webhook import allow, deny

WAVE, HOOK, DEPENDS_ON = "capstan.dev/wave", "capstan.dev/hook", "config.kubernetes.io/depends-on"


def after(item, namespace, *names):
    return marked(item, {DEPENDS_ON: ",".join(f"/namespaces/{namespace}/ConfigMap/{name}" for name in names)})


def written(audit):
    """The names in the order of their writes, without Capstan's own objects."""
    return [event.name for event in audit.writes if event.resource != "leases" and "capstan" not in event.name]


def generate(rng, namespace):
    """Objects in random order, and the pairs (first, then) that their order must keep."""
    group, waves, objects, pairs = f"{namespace}.rig.test", {}, [], []
    for n in range(30):
        name, wave = f"map{n}", rng.randint(-1, 1)
        earlier = [other for other in waves if waves[other] <= wave]
        needs = rng.sample(earlier, min(len(earlier), rng.randint(0, 2)))
        objects.append(marked(after(config_map(name), namespace, *needs), {WAVE: str(wave)}))
        pairs += [(need, name) for need in needs]
        waves[name] = wave
    for n in range(8):
        used = rng.choice([name for name in waves if waves[name] <= 1 and name.startswith("map")])
        pod = template(
            f"web{n}", "web", serviceAccountName=f"account{n}", volumes=[{"name": "v", "configMap": {"name": used}}]
        )
        account, widget = (
            manifest("v1", "ServiceAccount", f"account{n}"),
            manifest(f"{group}/v1", "Widget", f"widget{n}"),
        )
        objects += [marked(item, {WAVE: "1"}) for item in (deployment(f"web{n}", template=pod), account, widget)]
        pairs += [(used, f"web{n}"), (f"account{n}", f"web{n}"), (f"widgets.{group}", f"widget{n}")]
        waves |= {f"web{n}": 1, f"account{n}": 1, f"widget{n}": 1}
    pairs += [(first, then) for first in waves for then in waves if waves[first] < waves[then]]
    objects.append(crd(group))
    rng.shuffle(objects)
    return objects, pairs


def assert_apart(audit, pairs):
    # The stamp of a request's end is taken after its answer has left, so only the starts compare exactly.
    started = {event.name: event.raw["requestReceivedTimestamp"] for event in audit.writes}
    assert [(first, then) for first, then in pairs if started[first] >= started[then]] == []


@pytest.mark.parametrize("seed", range(3))
def test_generated_graphs_are_written_in_order_and_deleted_in_reverse(shop, plane, seed):
    objects, pairs = generate(random.Random(seed), shop.namespace)
    audit = plane.audit()
    shop.apply(objects)
    assert_apart(audit, pairs)
    assert [event.resource for event in audit.writes[:2]] == ["leases", "secrets"]
    audit = plane.audit()
    shop.run("destroy", "--yes", "--allow-data-loss")
    assert_apart(audit, [(then, first) for first, then in pairs])


def test_a_cycle_is_shown_and_nothing_is_written(shop, plane):
    audit = plane.audit()
    error = shop.apply([after(config_map(a), shop.namespace, b) for a, b in ("ab", "bc", "ca")], code=2).stderr
    assert " -> ".join(f"ConfigMap {shop.namespace}/{name}" for name in "abca") in error
    assert audit.writes == []


def test_a_dependency_outside_the_source_must_exist(shop, api):
    objects = [after(config_map("a"), shop.namespace, "outside")]
    assert "outside" in shop.apply(objects, code=2).stderr
    assert shop.get("ConfigMap", "a") is None
    api.create(config_map("outside", namespace=shop.namespace))
    shop.apply(objects)


def test_a_failure_stops_what_depends_on_it_and_all_pruning(shop, webhook):
    shop.apply([config_map("same"), config_map("old")])
    webhook.install(shop.namespace)
    webhook.review = lambda request: deny("no") if request["name"] == "bad" and not request["dryRun"] else allow()
    objects = [*map(config_map, ["same", "bad", "free"]), after(config_map("next"), shop.namespace, "bad")]
    ends = outcomes(shop.apply(objects, "-o", "json", code=2))
    assert ends == {"same": "done", "free": "done", "bad": "failed", "next": "skipped", "old": "skipped"}
    assert shop.names("ConfigMap") == {"same", "free", "old"}


def test_a_webhook_comes_after_its_backend_and_goes_before_it(shop, plane):
    # The Service leads to a closed port on loopback, so the webhook refuses whatever it intercepts.
    backend = {"service": {"namespace": shop.namespace, "name": "op", "port": free_port()}}
    hook = webhook_configuration(shop.namespace, backend, "deployments")
    audit = plane.audit()
    shop.apply([hook, deployment("op"), service("op", type="ExternalName", externalName="localhost")])
    assert written(audit) == ["op", "op", shop.namespace]
    audit = plane.audit()
    shop.run("destroy", "--yes")
    assert list(dict.fromkeys(written(audit))) == [shop.namespace, "op"]


def test_a_wave_waits_for_the_health_of_the_last_even_when_that_is_unchanged(controlled_shop, kubelet):
    shop, kubelet.run = controlled_shop, lambda _: None
    shop.apply([deployment("db")])
    run = shop.start_apply([deployment("db"), marked(config_map("late"), {WAVE: "1"})])
    run.until_printed("0 of 1 Pods")
    assert shop.get("ConfigMap", "late") is None
    kubelet.run = run_well
    run.wait()
    assert shop.get("ConfigMap", "late")


def test_hooks_run_around_the_members_when_the_source_has_changed(controlled_shop, kubelet):
    shop = controlled_shop
    generated = marked(job("smoke"), {"argocd.argoproj.io/hook": "PostSync", f"{HOOK}-delete-policy": "hook-succeeded"})
    generated["metadata"]["generateName"] = generated["metadata"].pop("name")
    hooks = [
        generated,
        marked(job("migrate"), {"helm.sh/hook": "pre-install,pre-upgrade"}),
        marked(config_map("install"), {"helm.sh/hook": "pre-install", "helm.sh/hook-weight": "-1"}),
        marked(job("test"), {"helm.sh/hook": "test"}),
        marked(job("alarm"), {HOOK: "on-failure"}),
    ]

    def writes(value):
        audit = shop.plane.audit()
        shop.apply([*hooks, config_map("a", value)])
        events = [event for event in audit.writes if event.resource in ("jobs", "configmaps")]
        words = [f"{'-' * (event.verb == 'delete')}{event.name[:5] or 'smoke'}" for event in events]
        return list(dict.fromkeys(words))  # a delete is repeated if the Job's status has moved on

    assert writes("1") == ["insta", "migra", "a", "smoke", "-smoke"]
    assert writes("1") == []
    shop.patch("ConfigMap", "a", {"data": {"key": "drift"}}, manager="kubectl-edit")
    assert writes("1") == ["a"]
    assert writes("2") == ["-migra", "migra", "a", "smoke", "-smoke"]


def test_a_failed_hook_stops_the_apply_and_runs_again(controlled_shop, kubelet):
    shop = controlled_shop
    kubelet.run = lambda pod: FAILED if pod["metadata"]["name"].startswith("migrate") else run_well(pod)
    objects = [marked(job("migrate"), {HOOK: "before"}), marked(job("alarm"), {HOOK: "on-failure"}), config_map("a")]
    result = shop.apply(objects, "-o", "json", code=2)
    assert outcomes(result) == {"migrate": "failed", "a": "skipped", "alarm": "done"}
    assert "BackoffLimitExceeded" in result.stderr
    kubelet.run = run_well
    assert outcomes(shop.apply(objects, "-o", "json")) == {"migrate": "done", "a": "done"}


def test_a_hook_on_failure_runs_when_the_time_has_run_out(shop):
    objects = [deployment("web"), marked(config_map("alarm"), {HOOK: "on-failure"})]
    assert shop.times_out(objects, "", "--wait")
    assert shop.get("ConfigMap", "alarm")


def test_a_hook_of_two_phases_runs_in_both(shop, plane):
    audit = plane.audit()
    shop.apply([marked(config_map("hook"), {HOOK: "before,after"}), config_map("a")])
    steps = [(event.verb, event.name) for event in audit.writes if event.resource == "configmaps"]
    assert steps == [("patch", "hook"), ("patch", "a"), ("delete", "hook"), ("patch", "hook")]


def test_destroy_runs_the_hooks_of_the_last_apply(controlled_shop, kubelet):
    shop = controlled_shop
    hooks = [marked(job("drain"), {HOOK: "before-destroy"}), marked(job("tell"), {"helm.sh/hook": "post-delete"})]
    shop.apply([*hooks, config_map("a")])
    assert shop.get("Job", "drain") is None
    audit = shop.plane.audit()
    shop.run("destroy", "--yes")
    assert written(audit)[:3] == ["drain", "a", "tell"]
    eventually(lambda: shop.inventory is None)
