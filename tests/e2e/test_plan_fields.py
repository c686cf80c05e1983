"""Fields that a plan once hid, invented or left behind. `test_truth.py` searches for more."""

import json

import pytest

from rig import eventually
from rig.objects import crd, crd_version, deployment, job, manifest, marked, service
from rig.plans import Plan
from rig.webhook import allow

POD = "spec.template.spec"
BOTH_WAYS = pytest.mark.parametrize("flags", [[], ["--read-only"]])


def policy(**spec):
    return manifest("networking.k8s.io/v1", "NetworkPolicy", "web", {"spec": {"podSelector": {}} | spec})


def peer(**fields):
    return [{"from": [{"podSelector": {"matchLabels": {"app": "api"}}} | fields]}]


def with_pod(item, **fields):
    item["spec"]["template"]["spec"] |= fields
    return item


def install(api, definition):
    api.create(definition)
    eventually(lambda: definition["spec"]["group"] in str(api.request("GET", "/openapi/v3")), "the CRD's schema")


@BOTH_WAYS
def test_an_empty_selector_is_not_an_absent_one(shop, flags):
    path, team = "spec.ingress[0].from[0].namespaceSelector", {"matchLabels": {"team": "a"}}
    everyone = [policy(ingress=peer(namespaceSelector={}))]
    shop.apply([policy(ingress=peer())])
    assert Plan.of(shop, everyone, *flags).fields("web") == {path: (None, {})}
    shop.apply([policy(ingress=peer(namespaceSelector=team))])
    assert Plan.of(shop, everyone, *flags).fields("web") == {path: (team, {})}


def test_an_approval_covers_no_field_that_it_did_not_show(shop, webhook, tmp_path):
    saved, old, new = tmp_path / "plan.json", [deployment("web")], [deployment("web", "example.com/web:2")]
    shop.apply(old)
    shop.plan(new, "--read-only", "--save", saved, code=1)
    webhook.review = lambda _: allow([{"op": "add", "path": "/spec/template/spec/hostPID", "value": True}])
    webhook.install(shop.namespace, ["deployments"], mutating=True)
    error = shop.apply(new, "--plan", saved, code=2).stderr
    assert f"{POD}.hostPID" in error and "did not show" in error
    assert "hostPID" not in shop.get("Deployment", "web")["spec"]["template"]["spec"]


def test_a_read_only_takeover_shows_a_dropped_field_that_looks_like_a_default(shop, kubectl):
    def source(sidecar, budget):
        web = with_pod(deployment("web"), initContainers=[{"name": "side", "image": "side:1"} | sidecar])
        return [web, manifest("policy/v1", "PodDisruptionBudget", "budget", {"spec": {"selector": {}} | budget})]

    old = source({"restartPolicy": "Always"}, {"maxUnavailable": "25%"})
    kubectl("-n", shop.namespace, "apply", "-f", shop.source(old))
    guessed, confirmed = (Plan.of(shop, source({}, {}), *flags) for flags in (["--read-only"], []))
    assert guessed.fields("web")[f"{POD}.initContainers[name=side].restartPolicy"] == ("Always", None)
    assert guessed.fields("budget")["spec.maxUnavailable"] == ("25%", None)
    assert all(guessed.fields(name) == confirmed.fields(name) for name in ("web", "budget"))


def test_a_read_only_takeover_of_a_definition_shows_no_default(shop, kubectl):
    objects = [crd(f"{shop.namespace}.fields.test")]
    kubectl("apply", "-f", shop.source(objects))
    name = objects[0]["metadata"]["name"]
    assert Plan.of(shop, objects, "--read-only").fields(name) == Plan.of(shop, objects).fields(name)


@BOTH_WAYS
@pytest.mark.parametrize("mode", ["ServerSideApply", "MergePatch", "StrategicMergePatch", "Replace"])
def test_a_dropped_service_account_goes(shop, flags, mode):
    shop.apply([with_pod(deployment("web"), serviceAccountName="web")], "--mode", mode)
    fields = Plan.of(shop, [deployment("web")], "--mode", mode, *flags).fields("web")
    assert fields[f"{POD}.serviceAccountName"] == fields[f"{POD}.serviceAccount"] == ("web", None)
    shop.apply([deployment("web")], "--mode", mode)
    assert "serviceAccount" not in json.dumps(shop.get("Deployment", "web")["spec"])
    shop.plan([deployment("web")], "--mode", mode, "--thorough")


@BOTH_WAYS
def test_a_default_follows_the_field_that_it_came_from(shop, flags):
    shop.apply([policy(), deployment("api")])
    edited = [policy(egress=[{"ports": [{"port": 53}]}]), deployment("api", "example.com/web:latest")]
    plan = Plan.of(shop, edited, *flags)
    assert plan.fields("web")["spec.policyTypes"] == (["Ingress"], ["Ingress", "Egress"])
    assert plan.fields("api")[f"{POD}.containers[name=main].imagePullPolicy"] == ("IfNotPresent", "Always")
    shop.apply(edited)
    assert shop.get("NetworkPolicy", "web")["spec"]["policyTypes"] == ["Ingress", "Egress"]
    assert {change["check"] for change in Plan.of(shop, edited, code=0).changes} == {"CHECK_RECEIPT"}


@BOTH_WAYS
def test_a_service_that_is_no_longer_headless_is_recreated(shop, flags):
    shop.apply([service("web", clusterIP="None")])
    (fault,) = Plan.of(shop, [service("web")], *flags, code=2).faults
    assert fault["field"] == "spec.clusterIP" and "--recreate" in fault["hint"]
    plan = Plan.of(shop, [service("web")], "--recreate", *flags)
    assert plan.actions == {"Service/web": "recreate"}
    assert plan.fields("web")["spec.clusterIP"] == ("None", "(known after apply)")
    shop.apply([service("web")], "--recreate")
    assert shop.get("Service", "web")["spec"]["clusterIP"].startswith("10.96.")


@BOTH_WAYS
def test_a_dropped_field_that_the_server_keeps_is_named(shop, flags):
    shop.apply([service("web", type="NodePort", selector={})])
    port = shop.get("Service", "web")["spec"]["ports"][0]["nodePort"]
    shop.apply(
        [
            service(
                "web",
                type="NodePort",
                ports=[{"port": 443, "nodePort": port}],
                sessionAffinity="None",
                publishNotReadyAddresses=True,
            )
        ]
    )
    dropped = [service("web", type="NodePort", publishNotReadyAddresses=True)]
    (note,) = Plan.of(shop, dropped, *flags, code=0)["web"]["notes"]
    assert note.endswith(": spec.ports[port=443,protocol=TCP].nodePort.")
    assert note in shop.plan(dropped, *flags).stdout


@BOTH_WAYS
def test_what_is_replaced_keeps_what_the_server_gave_it(shop, flags):
    pod = manifest("v1", "Pod", "pod", {"spec": job("pod")["spec"]["template"]["spec"]})
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = manifest("v1", "PersistentVolumeClaim", "claim", {"spec": spec})
    replace = {"argocd.argoproj.io/sync-options": "Replace=true"}
    objects = [marked(item, replace) for item in (job("task"), service("web"), pod, claim)]
    shop.apply(objects)
    shop.patch("PersistentVolumeClaim", "claim", {"spec": {"volumeName": "bound"}}, manager="kube-controller-manager")
    assert Plan.of(shop, objects, *flags, code=0).actions == {}


@BOTH_WAYS
def test_an_amount_that_an_operator_spells_its_own_way_is_unchanged(shop, flags):
    group = f"{shop.namespace}.fields.test"
    install(shop.plane.api, crd(group))

    def source(cpu):
        spec = {"limits": {"cpu": cpu}, "every": "5m", "steps": [{"memory": "1024Mi"}]}
        return [manifest(f"{group}/v1", "Widget", "a", {"spec": spec})]

    shop.apply(source("1000m"))
    respelled = {"spec": {"limits": {"cpu": "1"}, "every": "5m0s", "steps": [{"memory": "1Gi"}]}}
    shop.patch(f"{group}/v1/Widget", "a", respelled, manager="operator")
    assert Plan.of(shop, source("1000m"), *flags, code=0).actions == {}
    (fault,) = Plan.of(shop, source("2000m"), *flags, code=2).faults
    assert (fault["reason"], fault["field"]) == ("REASON_CONFLICT", "spec.limits.cpu")


def test_a_workload_that_keda_has_scaled_to_zero_is_left_alone(shop):
    api, objects = shop.plane.api, [deployment(name, replicas=2) for name in ("idle", "stopped")]
    if not api.get("CustomResourceDefinition", "scaledobjects.keda.sh"):
        install(api, crd("keda.sh", crd_version("v1alpha1"), kind="ScaledObject"))
    shop.apply(objects)
    spec = {"spec": {"scaleTargetRef": {"name": "idle"}}}
    api.create(manifest("keda.sh/v1alpha1", "ScaledObject", "scaler", spec, namespace=shop.namespace))
    for name, manager in (("idle", "keda"), ("stopped", "kubectl")):
        scale = api.request("GET", path := api.path("Deployment", name, shop.namespace) + "/scale")
        api.request("PUT", path, scale | {"spec": {}}, fieldManager=manager)
    for flags in ([], ["--read-only"]):
        assert Plan.of(shop, objects, *flags).actions == {"Deployment/stopped": "update"}
    # Also once a write of ours has carried the zero along.
    for image in ("example.com/web:2", "example.com/web:3"):
        shop.apply([deployment(name, image, replicas=2) for name in ("idle", "stopped")])
        assert [shop.get("Deployment", name)["spec"]["replicas"] for name in ("idle", "stopped")] == [0, 2]


def test_a_port_with_a_blank_protocol_can_be_applied_twice(shop):
    for label in ("a", "b"):
        shop.apply([service("web", ports=[{"port": 443, "protocol": ""}], selector={"app": label})])
    assert [port["protocol"] for port in shop.get("Service", "web")["spec"]["ports"]] == ["TCP"]


def test_a_struct_that_holds_only_an_empty_list_stays(shop):
    group, tags = f"{shop.namespace}.fields.test", {"type": "array", "items": {"type": "string"}}
    fields = {"tags": tags | {"x-kubernetes-list-type": "set"}, "size": {"type": "integer", "default": 1}}
    install(shop.plane.api, crd(group, crd_version(spec=fields)))
    for spec in ({}, {"tags": []}):
        shop.apply([manifest(f"{group}/v1", "Widget", "a", {"spec": spec})])
        assert shop.get(f"{group}/v1/Widget", "a")["spec"] == spec | {"size": 1}
