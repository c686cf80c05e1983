"""Health: `--wait` and `status`."""

from dataclasses import replace

import pytest
import yaml

from rig import eventually
from rig.kubelet import CRASHING, NO_IMAGE, READY
from rig.objects import config_map, crd, crd_version, deployment, job, manifest, service, template
from rig.sets import outcomes

READY_COLUMN = {"name": "Ready", "type": "string", "jsonPath": '.status.conditions[?(@.type=="Ready")].status'}


def test_a_container_that_is_ready_between_two_crashes_does_not_pass(controlled_shop, kubelet):
    shop, [restarting] = controlled_shop, CRASHING["containerStatuses"]
    kubelet.run = lambda _: CRASHING | {"containerStatuses": [restarting | {"restartCount": 1}]}
    run = shop.start_apply([deployment("web")], "--wait")
    run.until_printed("exited with code 137")
    [pod] = shop.plane.api.list("Pod", shop.namespace)
    shop.plane.api.set_status("Pod", pod["metadata"]["name"], shop.namespace, READY)
    eventually(lambda: shop.get("Deployment", "web")["status"].get("availableReplicas"))
    shop.plane.api.set_status("Pod", pod["metadata"]["name"], shop.namespace, CRASHING)
    assert "after 4 restarts" in run.wait(2).stderr


def test_a_container_that_is_ready_before_its_first_crash_does_not_pass(controlled_shop, kubelet):
    shop, kubelet.run = controlled_shop, lambda _: None
    run = shop.start_apply([deployment("web")], "--wait")
    run.until_printed("waiting")
    [pod] = eventually(lambda: shop.plane.api.list("Pod", shop.namespace))
    shop.plane.api.set_status("Pod", pod["metadata"]["name"], shop.namespace, READY)
    eventually(lambda: shop.get("Deployment", "web")["status"].get("availableReplicas"))
    shop.plane.api.set_status("Pod", pod["metadata"]["name"], shop.namespace, CRASHING)
    assert "after 4 restarts" in run.wait(2).stderr


def test_workloads_are_waited_for_with_one_watch_a_kind(controlled_shop, kubelet):
    shop, audit = controlled_shop, controlled_shop.plane.audit()
    webs = [deployment(f"web{n}", replicas=2) for n in range(5)]
    shop.apply([*webs, deployment("db", kind="StatefulSet"), job("task")], "--wait")
    assert [shop.get("Deployment", f"web{n}")["status"]["availableReplicas"] for n in range(5)] == [2] * 5
    assert shop.get("StatefulSet", "db")["status"]["readyReplicas"] == shop.get("Job", "task")["status"]["succeeded"]
    watched = [event.resource for event in audit.requests if event.verb == "watch"]
    assert "deployments" in watched and len(watched) == len(set(watched))


@pytest.mark.parametrize(("status", "words"), [(NO_IMAGE, "ImagePullBackOff"), (CRASHING, "code 137 (OOMKilled)")])
def test_a_hopeless_rollout_fails_at_once_with_its_cause(controlled_shop, kubelet, status, words):
    shop = controlled_shop
    shop.apply([deployment("web")], "--wait")

    def run(pod):
        if pod["metadata"]["labels"]["app"] == "slow":
            return None
        about = {"kind": "Pod", "namespace": shop.namespace, "uid": pod["metadata"]["uid"]}
        event = {"involvedObject": about, "type": "Warning", "reason": "BackOff", "message": "the kubelet gave up"}
        shop.plane.api.create(manifest("v1", "Event", pod["metadata"]["name"], event, namespace=shop.namespace))
        return status

    kubelet.run = run
    error = shop.apply([deployment("web", "example.com/web:2"), deployment("slow")], "--wait", "--timeout=1h", code=2)
    for part in ["Pod web-", "container main", words, "the kubelet gave up"]:
        assert part in error.stderr


@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet"])
def test_other_workloads_fail_by_their_pods_too(controlled_shop, kubelet, kind):
    api, kubelet.run = controlled_shop.plane.api, lambda _: NO_IMAGE
    node = api.create(manifest("v1", "Node", controlled_shop.namespace))["metadata"]["name"]
    workload = deployment("web", kind=kind, template=template("web", "web", tolerations=[{"operator": "Exists"}]))
    assert "ImagePullBackOff" in controlled_shop.apply([workload], "--wait", "--timeout=1h", code=2).stderr
    api.delete("Node", node)


def test_a_crashing_rollout_can_be_mended(controlled_shop, kubelet):
    kubelet.run = lambda pod: READY if pod["spec"]["containers"][0]["image"] == "good" else CRASHING
    controlled_shop.apply([deployment("web", "bad")], "--wait", code=2)
    controlled_shop.apply([deployment("web", "good")], "--wait")


def test_a_timeout_says_what_is_missing(shop):
    objects = [service("web", type="LoadBalancer")]
    shop.apply(objects)
    assert shop.times_out(objects, "it has no address", "--wait")


def test_a_claim_that_waits_for_its_first_consumer_passes(shop):
    late = {"provisioner": "rig.test/none", "volumeBindingMode": "WaitForFirstConsumer"}
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = manifest("v1", "PersistentVolumeClaim", "data", {"spec": spec | {"storageClassName": shop.namespace}})
    shop.apply([claim, manifest("storage.k8s.io/v1", "StorageClass", shop.namespace, late)], "--wait")


@pytest.mark.parametrize("may_read_crds", [True, False])
def test_a_status_is_demanded_only_where_the_crd_prints_one(shop, api, plane, may_read_crds):
    group = f"{shop.namespace}.rig.test"
    definitions = [crd(group, crd_version(additionalPrinterColumns=[READY_COLUMN])), crd(group, kind="Rule")]
    replace(shop, name="crds").apply(definitions, "--wait")
    if not may_read_crds:
        plane.grant(user := plane.user(), namespace=shop.namespace)
        shop = replace(shop, capstan=shop.capstan.using(user.kubeconfig))
    api.path(f"{group}/v1/Widget"), api.path(f"{group}/v1/Rule")
    run = shop.start_apply([manifest(f"{group}/v1", kind, "a") for kind in ("Widget", "Rule")], "--wait")
    run.until_printed("no controller has reported")
    api.set_status(f"{group}/v1/Widget", "a", shop.namespace, {"conditions": [{"type": "Ready", "status": "True"}]})
    run.wait()


def test_a_custom_check_decides(shop, api, tmp_path):
    group = f"{shop.namespace}.rig.test"
    check = {"apiVersion": f"{group}/v1", "kind": "Widget", "failed": "status.code > 1", "current": "status.code == 0"}
    (checks := tmp_path / "checks.yaml").write_text(yaml.dump([check]))
    objects = [crd(group), manifest(f"{group}/v1", "Widget", "a")]
    run = shop.start_apply(objects, "--wait", "--health-checks", checks)
    run.until_printed("reads status")
    api.set_status(f"{group}/v1/Widget", "a", shop.namespace, {"code": 2})
    assert "failed expression is true" in run.wait(2).stderr
    api.set_status(f"{group}/v1/Widget", "a", shop.namespace, {"code": 0})
    assert outcomes(shop.apply(objects, "--wait", "--health-checks", checks, "-o", "json"))["a"] == "done"
    checks.write_text(yaml.dump([check | {"kind": "widget"}]))
    assert "matches no object" in shop.apply(objects, "--health-checks", checks).stderr
    assert "matches no object" in shop.run("status", "--health-checks", checks).stderr
    checks.write_text(yaml.dump([check | {"current": "status.("}]))
    assert "not valid CEL" in shop.apply(objects, "--health-checks", checks, code=2).stderr


def test_a_cluster_is_not_ready_until_its_controller_says_so_of_this_generation(controlled_shop):
    shop, kind = controlled_shop, "cluster.x-k8s.io/v1beta2/Cluster"
    definition = crd("cluster.x-k8s.io", crd_version("v1beta2"), kind="Cluster")

    def report(generation):
        conditions = [{"type": "Available", "status": "True", "observedGeneration": generation}]
        status = {"observedGeneration": generation, "phase": "Provisioned", "conditions": conditions}
        shop.plane.api.set_status(kind, "edge", shop.namespace, status)

    for generation in (1, 2):
        cluster = manifest("cluster.x-k8s.io/v1beta2", "Cluster", "edge", {"spec": {"size": generation}})
        run = shop.start_apply([definition, cluster], "--wait")
        run.until_printed(f"waiting: Cluster {shop.namespace}/edge")
        assert run.running
        report(generation)
        run.wait()
    shop.run("destroy", "--yes", "--allow-data-loss")


def test_status_shows_each_member_and_follows_changes(shop, api, capstan):
    objects = [config_map("a"), config_map("gone"), service("web", type="LoadBalancer")]
    shop.apply(objects)
    api.delete("ConfigMap", "gone", shop.namespace)
    members = shop.run("status", "-o", "json").json["members"]
    assert {member["object"]["name"]: member["health"].removeprefix("HEALTH_") for member in members} == {
        "a": "CURRENT",
        "gone": "MISSING",
        "web": "IN_PROGRESS",
    }
    [listed] = [one for one in capstan("status", "-o", "json").json["sets"] if one["namespace"] == shop.namespace]
    assert (listed["name"], listed["members"], listed["health"]) == ("shop", 3, "HEALTH_MISSING")

    watch = shop.start("status", "--watch")
    watch.until_printed("no address")
    api.set_status("Service", "web", shop.namespace, {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}})
    watch.until(lambda: any("Current" in line and "/web" in line for line in watch.stdout.splitlines()))
    shop.apply([*objects, config_map("joined")])
    watch.until_printed("joined")
    assert "no set" in replace(shop, name="absent").run("status", code=2).stderr


def test_a_caller_who_may_not_watch_waits_all_the_same(shop, plane):
    rules = [{"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get", "create", "patch"]}]
    plane.grant(user := plane.user(), rules, shop.namespace)
    run = shop.capstan.using(user.kubeconfig).start(
        "apply", shop.source([deployment("web")]), "-n", shop.namespace, "--wait"
    )
    run.until_printed("waiting: Deployment")
    counts = dict.fromkeys(
        ["observedGeneration", "replicas", "updatedReplicas", "readyReplicas", "availableReplicas"], 1
    )
    done = {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}
    conditions = [done, {"type": "Available", "status": "True"}]
    plane.api.set_status("Deployment", "web", shop.namespace, counts | {"conditions": conditions})
    assert "1 changed" in run.wait().stdout
