"""The verdicts of `status` and `--wait` on workloads that are held up, and on other projects' kinds."""

import yaml

from rig.kubelet import NO_IMAGE, READY
from rig.objects import crd, deployment, manifest


def healths(shop, *flags):
    members = shop.run("status", "-o", "json", *flags).json["members"]
    return {member["object"]["name"]: member["health"].removeprefix("HEALTH_") for member in members}


def test_a_kind_that_nothing_is_known_of_is_unchecked_and_not_waited_for(shop, api):
    group = f"{shop.namespace}.rig.test"
    objects = [crd(group), manifest(f"{group}/v1", "Widget", "a")]
    shop.apply(objects, "--wait")
    assert healths(shop)["a"] == "UNCHECKED"
    assert "1 of 2 members are current, 1 unchecked" in shop.run("status").stdout
    for status, health in [
        ({"phase": "Running", "observedGeneration": "0"}, "IN_PROGRESS"),
        ({"phase": "Running", "observedGeneration": "1"}, "CURRENT"),
    ]:
        api.set_status(f"{group}/v1/Widget", "a", shop.namespace, status)
        assert healths(shop)["a"] == health


def test_a_check_needs_no_kind_and_is_refused_for_an_unknown_function(shop, api, tmp_path):
    group, checks = f"{shop.namespace}.rig.test", tmp_path / "checks.yaml"
    shop.apply([crd(group), manifest(f"{group}/v1", "Widget", "a")], "--wait")
    api.set_status(f"{group}/v1/Widget", "a", shop.namespace, {"phase": "BROKEN"})
    check = {"apiVersion": f"{group}/v1", "failed": "status.phase.lowerAscii() == 'broken'", "current": "true"}
    checks.write_text(yaml.dump([check]))
    assert healths(shop, "--health-checks", checks)["a"] == "FAILED"
    checks.write_text(yaml.dump([check | {"failed": "status.phase.lower() == 'broken'"}]))
    assert "calls lower()" in shop.run("status", "--health-checks", checks, code=2).stderr


def test_a_paused_deployment_is_waited_for_until_it_runs_the_new_image(controlled_shop, kubelet):
    shop = controlled_shop
    shop.apply([deployment("web")], "--wait")
    shop.plane.kubectl("rollout", "pause", "deployment/web", "-n", shop.namespace)
    run = shop.start_apply([deployment("web", "example.com/web:2")], "--wait")
    run.until_printed("paused by spec.paused")
    shop.plane.kubectl("rollout", "resume", "deployment/web", "-n", shop.namespace)
    run.wait()


def test_a_stateful_set_names_the_pod_that_holds_up_its_mend(controlled_shop, kubelet):
    shop = controlled_shop
    kubelet.run = lambda pod: NO_IMAGE if pod["spec"]["containers"][0]["image"] == "bad" else READY
    good, bad = ([deployment("db", image, kind="StatefulSet")] for image in ("good", "bad"))
    shop.apply(good, "--wait")
    assert "1 changed, 0 unchanged, 1 failed" in shop.apply(bad, "--wait", code=2).stdout

    run = shop.start_apply(good, "--wait")
    run.until_printed(f"kubectl delete pod --namespace {shop.namespace} db-0")
    shop.plane.kubectl("delete", "pod", "--namespace", shop.namespace, "db-0", "--wait=false")
    assert "1 changed" in run.wait().stdout
