"""Writes: the changes that other tools get wrong."""

import base64
import threading
from dataclasses import replace

import pytest

from rig import eventually, free_port
from rig.objects import config_map, crd, crd_version, deployment, job, manifest, service, webhook_configuration
from rig.sets import outcomes
from rig.terminal import Terminal
from rig.webhook import allow, deny

RBAC = "rbac.authorization.k8s.io/v1"


def test_a_second_apply_writes_nothing(shop, plane):
    objects = [config_map("a"), deployment("web"), service("web")]
    assert "3 changed" in shop.apply(objects).stdout
    audit = plane.audit()
    assert "3 unchanged" in shop.apply(objects).stdout
    assert [event.uri for event in audit.requests if event.verb not in ("get", "list")] == []
    assert shop.lease is None


def test_without_a_set_nothing_is_remembered_or_pruned(shop, capstan, api):
    for name in "ab":
        capstan("apply", shop.source([config_map(name)]), "-n", shop.namespace)
    assert shop.get("ConfigMap", "a") and shop.get("ConfigMap", "b")
    assert api.list("Secret", shop.namespace) == []


def test_an_invalid_object_stops_every_write(shop, plane):
    audit = plane.audit()
    assert "spec.replicas" in shop.apply([config_map("a"), deployment("web", replicas=-1)], code=2).stderr
    assert audit.writes == []


def test_a_webhook_that_drops_connections_is_retried(shop, webhook):
    webhook.install(shop.namespace)
    back = threading.Event()
    webhook.review = lambda request: allow() if request["dryRun"] or back.is_set() else None
    run = shop.start_apply([config_map("a")])
    run.until_printed("retrying")
    back.set()
    run.wait()
    assert shop.get("ConfigMap", "a")


def test_a_denial_is_final_and_shows_no_secret(shop, webhook):
    webhook.install(shop.namespace, ["secrets"])
    webhook.review = lambda request: (
        deny(f"no: {request['object']}") if request["name"] == "token" and not request["dryRun"] else allow()
    )
    result = shop.apply([manifest("v1", "Secret", "token", {"stringData": {"key": "correct horse"}})], code=2)
    assert "denied the request" in result.stderr
    assert base64.b64encode(b"correct horse").decode() not in result.output
    assert sum(request["name"] == "token" and not request["dryRun"] for request in webhook.requests) == 1


def test_a_change_that_repairs_the_sets_own_webhook_takes_one_apply(shop, api, webhook):
    def objects(url, value):
        config = webhook.client_config | {"url": url}
        return [config_map("a", value), webhook_configuration(shop.namespace, config, "configmaps")]

    shop.apply(objects(webhook.url, "1"))
    shop.apply(objects(f"https://127.0.0.1:{free_port()}", "1"))
    edit = ["create", "configmap", "probe", "--dry-run=server", "-n", shop.namespace]
    eventually(lambda: "failed calling webhook" in shop.plane.kubectl(*edit, code=None).stderr)
    shop.apply(objects(webhook.url, "2"))
    assert shop.get("ConfigMap", "a")["data"] == {"key": "2"}
    api.delete("ValidatingWebhookConfiguration", shop.namespace)


def test_twenty_large_crds_go_through_grpcurl(offline, private_plane, tree):
    plane = private_plane(audit=False)
    fields = {f"field{n}": {"type": "string", "description": "x" * 7000} for n in range(100)}
    source = tree({f"{n}.yaml": crd(f"large{n}.rig.test", crd_version(spec=fields)) for n in range(20)})
    server = offline.using(plane.kubeconfig).serve("all", "--root", source.parent)
    reply = server.grpcurl("capstan.apply.v1.ApplyService/Apply", {"source": {"path": "source"}, "set": "large"})
    assert reply.messages[-1]["events"][-1] == {"totals": {"changed": 20}}
    assert len(plane.api.list("CustomResourceDefinition")) == 20


def test_an_object_follows_its_crd_to_a_new_version(shop):
    group, size = f"{shop.namespace}.rig.test", {"size": {"type": "integer"}}
    shop.apply([manifest(f"{group}/v1", "Widget", "w", {"spec": {"size": 1}}), crd(group, crd_version(spec=size))])
    uid = shop.get(f"{group}/v1/Widget", "w")["metadata"]["uid"]
    second = crd_version("v2", size | {"colour": {"type": "string", "default": "red"}})
    objects = [
        manifest(f"{group}/v2", "Widget", "w", {"spec": {"size": 2}}),
        crd(group, crd_version(spec=size, storage=False), second),
    ]
    shop.apply(objects)
    widget = shop.get(f"{group}/v2/Widget", "w")
    assert (widget["metadata"]["uid"], widget["spec"]) == (uid, {"size": 2, "colour": "red"})
    shop.plan(objects)


def test_a_key_removed_from_string_data_leaves_data(shop):
    for data in ({"a": "1", "b": "2"}, {"a": "1"}):
        shop.apply([manifest("v1", "Secret", "token", {"stringData": data})])
    assert shop.get("Secret", "token")["data"] == {"a": "MQ=="}


def test_an_autoscalers_count_stays(shop):
    shop.apply([deployment("web", replicas=2)])
    shop.patch("Deployment", "web", {"spec": {"replicas": 7}}, manager="kube-controller-manager", subresource="scale")
    shop.apply([deployment("web", "example.com/web:2", replicas=2)])
    spec = shop.get("Deployment", "web")["spec"]
    assert (spec["replicas"], spec["template"]["spec"]["containers"][0]["image"]) == (7, "example.com/web:2")


def test_dropping_replicas_is_planned_as_a_fall_to_one(shop):
    shop.apply([deployment("web", replicas=3)])
    [change] = shop.plan([deployment("web")], "-o", "json", code=1).json["changes"]
    assert change["fields"] == [{"path": "spec.replicas", "before": "3", "after": "1"}]


def test_what_controllers_fill_in_is_no_change(controlled_shop):
    shop, api = controlled_shop, controlled_shop.plane.api
    rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}
    gather = {"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"part": shop.namespace}}]}, "rules": []}
    hook = webhook_configuration(
        shop.namespace, {"url": f"https://127.0.0.1:{free_port()}", "caBundle": "Cg=="}, "nothings"
    )
    objects = [
        manifest(RBAC, "ClusterRole", shop.namespace, gather),
        manifest(RBAC, "ClusterRole", f"{shop.namespace}-part", {"rules": [rule]}, labels={"part": shop.namespace}),
        hook,
    ]
    shop.apply(objects)
    eventually(lambda: api.get("ClusterRole", shop.namespace)["rules"])
    bundle = base64.b64encode(shop.plane.authority.cert.read_bytes()).decode()
    injection = [{"op": "replace", "path": "/webhooks/0/clientConfig/caBundle", "value": bundle}]
    api.patch(hook["kind"], shop.namespace, None, injection, manager="cainjector", style="json")
    assert "3 unchanged" in shop.apply(objects).stdout
    assert api.get(hook["kind"], shop.namespace)["webhooks"][0]["clientConfig"]["caBundle"] == bundle


def test_a_deployment_moves_to_the_recreate_strategy(shop):
    shop.apply([deployment("web")])
    uid = shop.get("Deployment", "web")["metadata"]["uid"]
    shop.apply([deployment("web", strategy={"type": "Recreate"})])
    live = shop.get("Deployment", "web")
    assert (live["metadata"]["uid"], live["spec"]["strategy"]) == (uid, {"type": "Recreate"})


def test_recreate_replaces_only_what_is_immutable(shop, plane):
    shop.apply([job("task"), deployment("web")])
    uid = shop.get("Job", "task")["metadata"]["uid"]
    changed = job("task", "example.com/task:2")
    audit = plane.audit()
    assert "--recreate" in shop.apply([changed, deployment("web")], code=2).stderr
    shop.apply([changed, deployment("web", replicas=-1)], "--recreate", code=2)
    assert audit.writes == []
    assert "recreated" in shop.apply([changed, deployment("web")], "--recreate").stdout
    assert shop.get("Job", "task")["metadata"]["uid"] != uid
    shop.plan([changed, deployment("web")])


def test_a_renamed_service_keeps_its_node_port(shop):
    shop.apply([config_map("a"), service("old", type="NodePort")])
    ports = [{"port": 443, "nodePort": shop.get("Service", "old")["spec"]["ports"][0]["nodePort"]}]
    objects = [config_map("a"), service("new", type="NodePort", ports=ports)]
    changes = shop.plan(objects, "-o", "json", code=1).json["changes"]
    assert [change["object"]["name"] for change in changes if change.get("deletedFirst")] == ["old"]
    shop.apply(objects)
    assert shop.names("Service") == {"new"}


def test_an_object_moves_to_another_set_only_by_adoption(shop):
    other = replace(shop, name="other")
    shop.apply([config_map("a"), config_map("moved")])
    assert "--adopt" in other.apply([config_map("moved")], code=2).stderr
    other.apply([config_map("moved")], "--adopt")
    shop.apply([config_map("a")])
    shop.run("destroy", "--yes")
    assert shop.names("ConfigMap") == {"moved"}
    other.plan([config_map("moved")])


def test_a_tenant_applies_and_waits_with_rights_in_one_namespace(shop, plane):
    user = plane.user()
    plane.grant(user, namespace=shop.namespace)
    tenant = replace(shop, capstan=shop.capstan.using(user.kubeconfig))
    objects = [config_map("a"), service("web")]
    tenant.apply(objects)
    assert outcomes(tenant.apply(objects, "--wait", "-o", "json")) == {"a": "done", "web": "done"}
    tenant.run("destroy", "--yes")


@pytest.mark.parametrize("answer", ["y", "n"])
@pytest.mark.parametrize("line", ['"$@" "$0"', 'cat "$0" | "$@" -', 'cat "$0" | "$@" /dev/stdin 2>&1 | cat'])
def test_on_a_terminal_the_plan_is_shown_and_asked_about(shop, capstan, line, answer):
    shell = ["setsid", "--ctty", "--wait", "bash", "-o", "pipefail", "-c", line]
    command = [*shell, shop.source([config_map("a", "shown")]) / "all.yaml", capstan.binary, "apply", *shop.flags]
    with Terminal(command, capstan.environment()) as terminal:
        terminal.until_printed("[y/N]", "ConfigMap")
        assert shop.get("ConfigMap", "a") is None
        assert terminal.answer(answer) == (0 if answer == "y" else 2)
    assert bool(shop.get("ConfigMap", "a")) == (answer == "y")
