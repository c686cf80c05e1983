"""What a plan says, and what it refuses, before anything is written."""

import pytest

from rig import ApiError, eventually
from rig.objects import config_map, crd, crd_version, deployment, job, manifest, service, template
from rig.plans import Plan
from rig.webhook import allow

RBAC = "rbac.authorization.k8s.io"
IMAGE = "spec.template.spec.containers[name=main].image"


def test_a_new_namespace_is_planned_with_its_objects(capstan, plane, namespace, tree):
    new = f"{namespace}-new"
    source = tree({"all.yaml": [manifest("v1", "Namespace", new), config_map("a", namespace=new)]})
    audit = plane.audit()
    plan = Plan(capstan("plan", source, "-o", "json", code=1).json)
    assert plan.actions == {f"Namespace/{new}": "create", "ConfigMap/a": "create"}
    assert (plan[new]["check"], plan["a"]["check"]) == ("CHECK_DRY_RUN", "CHECK_SCHEMA")
    assert audit.writes == []


@pytest.mark.parametrize("flags", [[], ["--read-only"]])
def test_a_namespace_that_is_nowhere_is_named(capstan, tree, flags):
    result = capstan("plan", tree({"a.yaml": config_map("a", namespace="nowhere")}), *flags, code=2)
    assert 'the namespace "nowhere" does not exist' in result.stderr
    assert "a.yaml:1" in result.stderr


def test_a_first_install_is_validated_before_any_write(capstan, plane, namespace, tree):
    new = f"{namespace}-new"
    broken = deployment("web", replicas=-1, replicaz=2)
    objects = [manifest("v1", "Namespace", new), broken, config_map("Upper"), config_map("number") | {"data": {"a": 1}}]
    audit = plane.audit()
    result = capstan("apply", tree({"all.yaml": objects}), "-n", new, "--set", "shop", code=2)
    for fault in ["must be at least 0", "did you mean replicas?", "metadata.name", "data.a: must be a string"]:
        assert fault in result.stderr
    assert audit.writes == []


def test_a_dropped_member_is_planned_as_a_delete_and_nothing_is_written(shop):
    shop.apply([config_map("a"), config_map("b")])
    audit = shop.plane.audit()
    plan = Plan.of(shop, [config_map("a")])
    assert plan.actions == {"ConfigMap/b": "delete"}
    assert plan["b"]["check"] == "CHECK_DRY_RUN"
    assert audit.writes == []
    assert shop.get("ConfigMap", "b")


@pytest.mark.parametrize("flags", [[], ["--thorough"], ["--read-only"]])
def test_what_the_server_normalizes_is_no_change(shop, flags):
    claim = {
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}},
    }
    database = deployment("db", kind="StatefulSet", volumeClaimTemplates=[claim])
    database["spec"]["template"]["spec"]["containers"][0]["resources"] = {"limits": {"cpu": "1000m"}}
    definition = crd(f"{shop.namespace}.test")
    definition["metadata"]["labels"] = {}
    shop.apply([database, definition])
    assert Plan.of(shop, [database, definition], *flags, code=0).actions == {}

    database["spec"]["template"]["spec"]["containers"][0]["image"] = "example.com/web:2"
    assert list(Plan.of(shop, [database, definition], *flags).fields("db")) == [IMAGE]


def test_a_generated_config_map_is_paired_with_its_predecessor(shop, tree):
    def source(value):
        literals = [f"key{number}={value if number == 7 else 'same'}" for number in range(50)]
        generator = {"resources": ["other.yaml"], "configMapGenerator": [{"name": "settings", "literals": literals}]}
        return tree({"kustomization.yaml": generator, "other.yaml": config_map("other")})

    shop.run("apply", source("old"))
    (old,) = shop.names("ConfigMap") - {"other"}
    plan = Plan(shop.run("plan", source("new"), "-o", "json", code=1).json)
    (new,) = (change["object"]["name"] for change in plan.changes if change.get("predecessor") == old)
    assert plan.fields(new) == {"data.key7": ("old", "new")}
    assert plan[old]["action"] == "ACTION_DELETE"
    assert new in plan[old]["reason"]


def test_a_delete_that_a_policy_denies_is_a_fault_of_the_plan(shop, api):
    shop.apply([config_map("a"), config_map("b")])
    group = "admissionregistration.k8s.io/v1"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["DELETE"], "resources": ["configmaps"]}
    here = {"matchLabels": {"kubernetes.io/metadata.name": shop.namespace}}
    policy = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": here},
        "validations": [{"expression": "false", "message": "nothing goes here"}],
    }
    binding = {"policyName": shop.namespace, "validationActions": ["Deny"]}
    api.create(manifest(group, "ValidatingAdmissionPolicy", shop.namespace, {"spec": policy}))
    api.create(manifest(group, "ValidatingAdmissionPolicyBinding", shop.namespace, {"spec": binding}))

    def is_denied():
        try:
            api.request("DELETE", api.path("ConfigMap", "b", shop.namespace), {"dryRun": ["All"]})
        except ApiError:
            return True

    eventually(is_denied)
    plan = Plan.of(shop, [config_map("a")], code=2)
    assert plan.actions == {"ConfigMap/b": "delete"}
    assert "nothing goes here" in plan.faults[0]["message"]


def test_a_tenant_brings_a_role_with_its_binding(shop, plane):
    user = plane.user()
    everything = {"apiGroups": ["", RBAC, "coordination.k8s.io"], "resources": ["*"]}
    verbs = ["get", "list", "watch", "create", "update", "patch", "delete"]
    plane.grant(user, [everything | {"verbs": verbs}], shop.namespace)
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": "reader"},
        "subjects": [{"kind": "ServiceAccount", "name": "web"}],
    }
    source = shop.source(
        [
            manifest(f"{RBAC}/v1", "RoleBinding", "web", binding),
            manifest(f"{RBAC}/v1", "Role", "reader", {"rules": rules}),
        ]
    )
    tenant = shop.capstan.using(user.kubeconfig)
    assert "this apply brings Role" in tenant("plan", source, *shop.flags, code=1).stdout
    tenant("apply", source, *shop.flags)
    tenant("plan", source, *shop.flags)


def test_a_pod_comes_with_its_priority_class(shop):
    pod = manifest("v1", "Pod", "web", {"spec": template("web", "web:1", priorityClassName=shop.namespace)["spec"]})
    priority = manifest("scheduling.k8s.io/v1", "PriorityClass", shop.namespace, {"value": 1})
    assert "PriorityClass" in shop.plan([pod], code=2).stderr
    assert Plan.of(shop, [pod, priority])["web"]["check"] == "CHECK_SCHEMA"


def test_a_custom_resource_comes_with_its_crd_and_later_with_a_new_field(shop):
    group, integer = f"{shop.namespace}.test", {"type": "integer"}
    for spec in [{"size": 1}, {"size": 1, "depth": 2}]:
        definition = crd(group, crd_version(spec=dict.fromkeys(spec, integer)))
        objects = [manifest(f"{group}/v1", "Widget", "a", {"spec": spec}), definition]
        misspelt = [manifest(f"{group}/v1", "Widget", "a", {"spec": spec | {"sise": 1}}), definition]
        assert Plan.of(shop, misspelt, code=2).faults[0]["field"] == "spec.sise"
        assert Plan.of(shop, objects)["a"]["check"] == "CHECK_SCHEMA"
        shop.apply(objects)
        assert shop.get(f"{group}/v1/Widget", "a")["spec"] == spec
        shop.plan(objects)


def test_a_dead_api_service_fails_only_its_own_group(shop, api):
    group = f"{shop.namespace}.test"
    api.create(crd(group))
    api.path(f"{group}/v1/Widget")
    objects = [config_map("a"), manifest(f"{group}/v1", "Widget", "w")]
    shop.apply(objects)
    backend = {"service": {"namespace": shop.namespace, "name": "gone"}, "insecureSkipTLSVerify": True}
    unmanaged = {"labels": {"kube-aggregator.kubernetes.io/automanaged": None}}
    api.patch("APIService", f"v1.{group}", None, {"metadata": unmanaged, "spec": backend})

    def is_stale():
        listed = [one for one in api.request("GET", "/apis")["items"] if one["metadata"]["name"] == group]
        return listed and listed[0]["versions"][0].get("freshness") == "Stale"

    try:
        eventually(is_stale)
        plan = Plan.of(shop, objects, code=2)
        assert [fault["object"]["name"] for fault in plan.faults] == ["w"]
        assert plan["a"]["action"] == "ACTION_UNCHANGED"
        assert Plan.of(shop, [config_map("a", "2")]).actions == {"ConfigMap/a": "update", "Widget/w": "keep"}
        shop.apply([config_map("a", "2")])
        assert Plan.of(shop, [config_map("a", "2")], code=0).actions == {"Widget/w": "keep"}
    finally:
        api.delete("APIService", f"v1.{group}")


@pytest.mark.parametrize("flags", [[], ["--read-only"]])
def test_a_key_twice_is_an_error_with_its_path(shop, flags):
    twice = deployment("web")
    twice["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "A"}, {"name": "A"}]
    ports = [{"name": "a", "port": 53}, {"name": "b", "port": 53}]
    faults = Plan.of(shop, [twice, service("dns", ports=ports)], *flags, code=2).faults
    assert [fault["object"]["name"] for fault in faults] == ["web", "dns"]
    assert ".env" in faults[0]["field"] and "spec.ports" in faults[1]["field"]
    assert all("duplicate" in fault["message"] and fault["location"]["line"] for fault in faults)
    ports[1]["protocol"] = "UDP"
    shop.plan([service("dns", ports=ports)], *flags, code=1)


def test_null_empty_and_absent_are_kept_apart(shop):
    group = f"{shop.namespace}.test"
    nullable = {"type": "object", "nullable": True, "x-kubernetes-preserve-unknown-fields": True}
    definition = crd(group, crd_version(spec={"a": nullable, "b": {"type": "integer"}}))
    for spec in [{}, {"a": {}}, {"a": None}, {}]:
        objects = [definition, manifest(f"{group}/v1", "Widget", "w", {"spec": spec | {"b": 1}})]
        shop.plan(objects, code=1)
        shop.apply(objects)
        assert shop.get(f"{group}/v1/Widget", "w")["spec"] == spec | {"b": 1}
        shop.plan(objects, "--thorough")


def test_an_exported_manifest_applies_without_the_servers_fields(shop, api):
    exported = api.create(deployment("web") | {"metadata": {"name": "web", "namespace": shop.namespace}})
    api.delete("Deployment", "web", shop.namespace)
    exported["status"] = {"replicas": 7}
    exported["spec"]["template"]["metadata"]["creationTimestamp"] = None
    shop.apply([exported])
    live = shop.get("Deployment", "web")
    assert live["metadata"]["uid"] != exported["metadata"]["uid"] and live["status"] == {}
    shop.plan([exported], "--thorough")


def test_status_is_data_for_a_kind_without_that_subresource(shop):
    group = f"{shop.namespace}.test"
    definition = crd(group, crd_version(subresources={}))
    objects = [[definition, manifest(f"{group}/v1", "Widget", "w", {"status": {"a": value}})] for value in (1, 2)]
    shop.apply(objects[0])
    shop.plan(objects[0])
    assert Plan.of(shop, objects[1]).fields("w") == {"status.a": (1, 2)}


def test_a_change_says_whether_it_restarts_pods(shop):
    shop.apply([deployment("web"), deployment("api")])
    plan = Plan.of(shop, [deployment("web", "example.com/web:2"), deployment("api", replicas=2)])
    assert plan.fields("web") == {IMAGE: ("example.com/web:1", "example.com/web:2")}
    assert plan["web"]["restartsPods"] and "restartsPods" not in plan["api"]
    assert "-      - image: example.com/web:1\n+      - image: example.com/web:2\n" in plan["web"]["diff"]


def test_warnings_and_mutations_of_admission_are_shown(shop, webhook):
    shop.apply([config_map("a")])
    webhook.review = lambda _: allow([{"op": "add", "path": "/data/added", "value": "x"}], ["mind the gap"])
    webhook.install(shop.namespace, mutating=True)
    shop.plan([config_map("a")])
    plan = Plan.of(shop, [config_map("a")], "--thorough")
    assert plan.fields("a") == {"data.added": (None, "x")}
    assert plan["a"]["warnings"] == ["mind the gap"]


def test_values_that_the_server_makes_up_are_not_shown_as_facts(shop):
    objects = [job("task"), service("web", type="NodePort")]
    first, second = Plan.of(shop, objects), Plan.of(shop, objects)
    assert first.changes == second.changes
    assert "nodePort: (known after apply)" in first["web"]["diff"]


def test_all_faults_are_reported_together_with_their_places(capstan, namespace, tree):
    files = {
        "a.yaml": [config_map("fine"), manifest("apps/v1", "Deploymnet", "web")],
        "b.yaml": [config_map("fine", "2"), config_map("there", namespace="other")],
        "c.yaml": [deployment("api", replicas=-1), manifest("extensions/v1beta1", "Ingress", "old")],
    }
    result = capstan("plan", tree(files), "-n", namespace, "-o", "json", code=2)
    places = {(fault["object"]["name"], fault["location"]["file"][-6:]) for fault in result.json["faults"]}
    assert places == {("web", "a.yaml"), ("fine", "b.yaml"), ("there", "b.yaml"), ("api", "c.yaml"), ("old", "c.yaml")}
    assert "it has Deployment in apps/v1" in result.stderr
    assert "it has Ingress in networking.k8s.io/v1" in result.stderr


def test_an_unknown_field_is_refused_by_the_dry_run(shop):
    group = f"{shop.namespace}.test"
    definition = crd(group, crd_version(spec={"size": {"type": "integer"}}))
    shop.apply([definition])
    objects = [definition, manifest(f"{group}/v1", "Widget", "w", {"spec": {"sise": 1}}), config_map("a", lables={})]
    assert [fault["field"] for fault in Plan.of(shop, objects, code=2).faults] == ["spec.sise", "metadata.lables"]


def test_every_character_arrives_as_it_was_written(shop):
    text = "a\x7f \x85b \u2028 \u2029\ufeff\x00\t\U0001f600 é\\u0041"
    shop.apply([config_map("a", text)])
    assert shop.get("ConfigMap", "a")["data"]["key"] == text


def test_the_same_manifest_twice_is_one_object(shop):
    assert len(Plan.of(shop, [config_map("a"), config_map("a")]).changes) == 1


def test_a_cycle_and_a_missing_dependency_are_faults(shop):
    def after(name, other):
        path = f"/namespaces/{shop.namespace}/ConfigMap/{other}"
        return config_map(name, annotations={"config.kubernetes.io/depends-on": path})

    assert "cycle" in shop.plan([after("a", "b"), after("b", "a")], code=2).stderr
    assert "neither in the source nor in the cluster" in shop.plan([after("a", "b")], code=2).stderr
