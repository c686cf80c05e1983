"""The life of a ManifestSet, under a controller that has only the rights of `deploy/controller`."""

import base64
import json
import re
import signal
from contextlib import closing
from http.client import HTTPConnection

import pytest

from rig import ROOT, ApiError, eventually, free_port, run, tool
from rig.charts import chart
from rig.controller import HOME, Tenant, artifact, conditions, inline, install, install_flux_sources
from rig.hosting import basic
from rig.objects import config_map, deployment, manifest

SECRET = "correct-horse-battery"


@pytest.fixture(scope="module")
def plane(private_plane):
    return private_plane()


@pytest.fixture(scope="module")
def kubeconfig(plane):
    return install(plane)


@pytest.fixture
def stranger(plane, kubeconfig, namespace):
    """A tenant with no rights yet."""
    return Tenant(plane, namespace)


@pytest.fixture
def tenant(stranger):
    stranger.grant()
    return stranger


@pytest.fixture
def start(offline, kubeconfig, namespace):
    """Starts a controller for the test's namespace."""
    return lambda *flags, env=None: offline.using(kubeconfig).start("controller", "-n", namespace, *flags, env=env)


def kill(controller, tenant):
    """Kill it, and spare the next the wait for its Leases."""
    controller.kill()
    tenant.plane.api.delete("Lease", f"capstan-controller.{tenant.namespace}", HOME)
    tenant.delete("Lease", "capstan.shop")


def rounds(port):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/metrics")
        metrics = connection.getresponse().read().decode().splitlines()
    return sum(int(line.split()[-1]) for line in metrics if line.startswith("capstan_controller_round_seconds_count"))


def test_create_change_drift_suspend_and_delete_with_kills_between(tenant, start):
    controller = start()
    tenant.declare(inline(config_map("a"), config_map("b"), deployment("web")), deletionPolicy="Destroy")
    first = tenant.until()
    assert (tenant.value("a"), first["counts"]["objects"]) == ("1", 3)
    assert list(conditions(tenant.get())) == ["Ready"]

    kill(controller, tenant)
    tenant.declare(inline(config_map("a", "2"), deployment("web")), deletionPolicy="Destroy")
    controller = start()
    assert tenant.until()["appliedRevision"] != first["appliedRevision"]
    assert (tenant.value("a"), tenant.value("b")) == ("2", None)

    # The interval is an hour, so only a watch can mend these.
    tenant.patch({"data": {"key": "by hand"}}, "ConfigMap", "a")
    eventually(lambda: tenant.value("a") == "2")
    tenant.delete("Deployment", "web")
    eventually(lambda: tenant.get("Deployment", "web"))

    kill(controller, tenant)
    tenant.patch({"data": {"key": "while it was down"}}, "ConfigMap", "a")
    controller = start()
    eventually(lambda: tenant.value("a") == "2")

    tenant.patch({"spec": {"suspend": True}})
    tenant.until("Suspended")
    tenant.patch({"data": {"key": "while suspended"}}, "ConfigMap", "a")
    kill(controller, tenant)
    controller = start()
    tenant.patch({"spec": {"source": inline(config_map("a", "3"), deployment("web"))}})
    tenant.until("Suspended")
    assert tenant.value("a") == "while suspended"
    tenant.patch({"spec": {"suspend": False}})
    tenant.until()
    assert tenant.value("a") == "3"

    # A finalizer on a member holds the destroy half way.
    tenant.patch({"metadata": {"finalizers": ["rig.test/hold"]}}, "ConfigMap", "a", manager="rig")
    tenant.delete()
    tenant.until("Removing")
    kill(controller, tenant)
    tenant.patch({"metadata": {"finalizers": None}}, "ConfigMap", "a", manager="rig")
    assert tenant.get() and tenant.get("Secret", "capstan.shop")
    start()
    eventually(lambda: not tenant.get())
    assert not (tenant.value("a") or tenant.get("Deployment", "web") or tenant.get("Secret", "capstan.shop"))
    assert {"Applied", "Destroyed"} <= {event["reason"] for event in tenant.events()}


def test_by_default_deleting_leaves_the_members(tenant, start):
    start()
    tenant.declare(inline(config_map("a")))
    tenant.until()
    tenant.delete()
    eventually(lambda: not tenant.get())
    assert tenant.value("a") == "1" and not tenant.get("Secret", "capstan.shop")


def test_a_plan_waits_for_its_own_approval_which_serves_once(tenant, start):
    def declare(value):
        secret = manifest("v1", "Secret", "login", {"stringData": {"password": "${password}"}})
        source = inline(config_map("a", value), secret) | {"variablesFrom": [{"kind": "Secret", "name": "values"}]}
        tenant.declare(source, approval="Manual", deletionPolicy="Destroy")

    def waiting(other=None):
        return tenant.until("AwaitingApproval", also=lambda status: status["plan"] != other)["plan"]

    def drift():
        tenant.patch({"data": {"key": "by hand"}}, "ConfigMap", "a")
        return waiting()

    controller = start()
    tenant.put("Secret", "values", {"password": SECRET})
    declare("1")
    old = waiting()
    assert [change["action"] for change in old["changes"]] == ["create", "create"]
    assert SECRET not in json.dumps([tenant.get(), tenant.events()])

    kill(controller, tenant)
    tenant.approve(old)
    declare("2")
    controller = start()
    plan = waiting(old)
    assert tenant.value("a") is None

    kill(controller, tenant)
    tenant.approve(plan)
    start()
    assert "plan" not in tenant.until()
    assert tenant.value("a") == "2"

    mend = drift()
    assert "by hand" in mend["changes"][0]["diff"]
    tenant.approve(mend)
    tenant.until()
    assert drift()["id"] != mend["id"]

    tenant.delete()
    plan = waiting()
    assert {change["action"] for change in plan["changes"]} == {"delete"} and tenant.value("a")
    tenant.approve(plan)
    eventually(lambda: not tenant.get())
    assert tenant.value("a") is None


def test_a_tenant_reaches_no_further_than_its_account(tenant, start, plane):
    other = Tenant(plane, plane.namespace())
    audit = plane.audit()
    start()
    role = manifest("rbac.authorization.k8s.io/v1", "ClusterRole", tenant.namespace)
    asks = {
        "elsewhere": (inline(config_map("a"), config_map("b", namespace=other.namespace)), {}),
        "cluster-wide": (inline(config_map("a"), role), {}),
        "account": (inline(config_map("a")), {"serviceAccountName": "deployer"}),
        "user": (inline(config_map("a")), {"user": "admin"}),
        "host": ({"url": f"http://127.0.0.1:{plane.port}/a.yaml"}, {}),
    }
    for name, (source, spec) in asks.items():
        tenant.declare(source, name, **spec)
    for name in asks:
        tenant.until("Forbidden", name)
    assert not (tenant.value("a") or other.value("b") or plane.api.get("ClusterRole", tenant.namespace))

    requests = [event for event in audit.requests if event.user.endswith(":capstan-controller")]
    acting = {event.raw["impersonatedUser"]["username"] for event in requests if "impersonatedUser" in event.raw}
    own = {
        event.resource for event in requests if "impersonatedUser" not in event.raw and "responseStatus" in event.raw
    }
    assert acting == {tenant.account} and own <= {"manifestsets", "leases", "events"}


def test_a_tenant_gets_nothing_of_the_controllers_machine(tenant, start, host, tmp_path):
    file = tmp_path / "private.yaml"
    file.write_text(json.dumps(config_map("a", SECRET)))
    host.commit("private", {"a.yaml": config_map("a", SECRET)})
    start("--allow-host", host.address, env={"password": SECRET})
    sources = {
        "path": {"files": {"a.yaml": "{}"}, "path": str(file)},
        "resource": {"files": {"kustomization.yaml": f"resources: [{file}]"}, "buildAsFlux": True},
        "repository": {"url": f"file://{host.folder}/private"},
        "variable": inline(config_map("a", "${password}")) | {"variables": {"other": "1"}},
    }
    for name, source in sources.items():
        tenant.declare(source, name)
    statuses = [eventually(lambda name=name: tenant.get(name=name)["status"].get("errors")) for name in sources]
    assert tenant.value("a") is None and SECRET not in json.dumps([statuses, tenant.events()])


def test_references_are_read_as_the_account_and_are_watched(stranger, start):
    start()
    stranger.put("Secret", "values", {"value": SECRET})
    source = inline(config_map("a", "${value}")) | {"variablesFrom": [{"kind": "Secret", "name": "values"}]}
    stranger.declare(source)
    assert stranger.account in stranger.until("Forbidden")["errors"][0]["message"]

    stranger.grant()
    stranger.patch({"metadata": {"labels": {"try": "again"}}})
    assert "errors" not in stranger.until()
    stranger.put("Secret", "values", {"value": "rotated"})
    eventually(lambda: stranger.value("a") == "rotated")

    # The API server quotes the value that it refuses.
    stranger.put("Secret", "values", {"value": f"{SECRET}!"})
    stranger.declare(source | inline(config_map("a", labels={"value": "${value}"})))
    stranger.until("InvalidObject")
    assert conditions(stranger.get())["Stalled"]["status"] == "True"
    eventually(lambda: [event for event in stranger.events() if event["reason"] == "InvalidObject"])
    assert SECRET not in json.dumps([stranger.get(), stranger.events()])


def test_another_account_needs_the_switch_and_the_right(stranger, start, plane):
    rule = {"apiGroups": [""], "resources": ["serviceaccounts"], "verbs": ["impersonate"]}
    plane.grant(f"system:serviceaccount:{HOME}:capstan-controller", [rule], stranger.namespace)
    plane.grant(f"system:serviceaccount:{stranger.namespace}:deployer", namespace=stranger.namespace)
    start("--allow-any-service-account")
    stranger.declare(inline(config_map("a")), serviceAccountName="deployer")
    stranger.until()
    assert stranger.value("a") == "1"


def test_a_tree_is_decrypted_with_the_tenants_key_and_takes_the_options(tenant, start, tmp_path):
    key = run(tool("age-keygen")).stdout
    (tmp_path / "s.json").write_text(json.dumps(manifest("v1", "Secret", "login", {"stringData": {"key": SECRET}})))
    flags = ["--age", re.search(r"age1\w+", key)[0], "--encrypted-regex=^stringData$", "--output-type=yaml"]
    files = {
        "kustomization.yaml": "resources: [a.yaml, s.yaml]",
        "a.yaml": json.dumps(config_map("a")),
        "s.yaml": run(tool("sops"), "--encrypt", *flags, tmp_path / "s.json").stdout,
    }
    start(env={"SOPS_AGE_KEY": key})
    source = {"files": files, "overrides": {"namePrefix": "prod-"}}
    tenant.declare(source)
    tenant.until("Forbidden")

    tenant.put("Secret", "sops", {"prod.agekey": key})
    tenant.put("ConfigMap", "prod-a", {"key": "theirs"})
    ignore = [{"kind": "ConfigMap", "paths": ["data.key"]}]
    tenant.declare(source | {"decryptionKeys": [{"name": "sops"}]}, ignore=ignore)
    tenant.until()
    assert base64.b64decode(tenant.get("Secret", "prod-login")["data"]["key"]).decode() == SECRET
    assert tenant.value("prod-a") == "theirs"


def test_a_branch_is_followed_at_the_interval(tenant, start, host):
    host.required = basic("git", SECRET)
    tenant.put("Secret", "git", {"token": SECRET})
    first = host.commit("shop.git", {"prod/a.yaml": config_map("a")})
    start("--allow-host", host.address)
    credentials = {"username": "git", "secretRef": {"name": "git", "key": "token"}}
    tenant.declare({"url": f"http://{host.address}/shop.git//prod?ref=main", "credentials": credentials}, interval="1s")
    assert tenant.until()["appliedRevision"] == f"main@sha1:{first}"
    second = host.commit("shop.git", {"prod/a.yaml": config_map("a", "2")})
    tenant.until(also=lambda status: second in status["appliedRevision"])
    assert tenant.value("a") == "2"


def test_a_flux_source_is_followed_and_lends_no_other_artifact(tenant, start, host, api):
    install_flux_sources(tenant.plane)
    api.create(manifest("source.toolkit.fluxcd.io/v1", "GitRepository", "web", namespace=tenant.namespace))

    def publish(value, namespace=tenant.namespace):
        files = {"apps/deep/a.yaml": json.dumps(config_map("a", value))}
        status = artifact(host, f"{namespace}/web", f"main@{value}", files)
        api.set_status("GitRepository", "web", tenant.namespace, status)
        return status["artifact"]["url"]

    start("--flux-host", host.address)
    tenant.declare({"flux": {"kind": "GitRepository", "name": "web"}, "path": "apps"})
    tenant.until("Unavailable")
    for value in ("1", "2"):
        publish(value)
        tenant.until(also=lambda status, value=value: status["appliedRevision"] == f"main@{value}")
        assert tenant.value("a") == value

    tenant.declare({"url": publish("3", namespace="bank")}, "direct")
    for name in ("shop", "direct"):
        tenant.until("Forbidden", name)
    assert not [path for path in host.paths if "bank" in path]


def test_sets_share_their_watches_and_do_not_wake_themselves(tenant, start, plane):
    audit, port = plane.audit(), free_port()
    start("--metrics-listen", f"127.0.0.1:{port}")
    tenant.declare(inline(config_map("first")), "first")
    tenant.until(name="first", also=lambda status: status["counts"]["changed"] == 0)
    eventually(lambda: rounds(port) == 2, "the round that follows the start of a watch")
    for number in range(5):
        tenant.declare(inline(config_map(f"c{number}")), f"s{number}")
        tenant.until(name=f"s{number}")
    tenant.patch({"metadata": {"labels": {"team": "a"}}}, name="s0")
    tenant.until(name="s0", also=lambda status: status["counts"]["changed"] == 0)
    eventually(lambda: rounds(port) == 2 + 5 + 1)
    assert len([event for event in audit.requests if (event.verb, event.resource) == ("watch", "configmaps")]) == 1


@pytest.mark.parametrize(("everywhere", "watches"), [(True, 1), (False, 5)])
def test_a_widespread_kind_has_one_watch_if_the_account_may(tenant, start, plane, everywhere, watches):
    places = [tenant, *(Tenant(plane, plane.namespace()) for _ in range(4))]
    for namespace in [None] if everywhere else [place.namespace for place in places]:
        plane.grant(tenant.account, namespace=namespace)
    audit = plane.audit()
    start()
    tenant.declare(inline(*(config_map("a", namespace=place.namespace) for place in places)))
    assert "warnings" not in tenant.until(also=lambda status: status["counts"]["changed"] == 0)
    places[2].delete("ConfigMap", "a")
    eventually(lambda: places[2].value("a"))
    eventually(lambda: sum((it.verb, it.resource) == ("watch", "configmaps") for it in audit.requests) == watches)


def test_a_new_spec_ends_a_wait_and_a_wait_holds_up_nobody(tenant, start):
    start("--workers=1")
    tenant.declare(inline(config_map("a"), deployment("web")), wait=True, timeout="1h")
    tenant.until("Applying")
    assert {name: it["status"] for name, it in conditions(tenant.get()).items()} == {
        "Ready": "Unknown",
        "Reconciling": "True",
    }
    tenant.declare(inline(config_map("b")), "other")
    tenant.until(name="other")
    tenant.declare(inline(config_map("a")), wait=True, timeout="1h")
    tenant.until()
    assert not tenant.get("Deployment", "web")


def test_the_cluster_lock_stops_applies_and_deletions(tenant, start, capstan):
    start()
    tenant.declare(inline(config_map("a")), "going", deletionPolicy="Destroy")
    tenant.until(name="going")
    capstan("lock", "--reason=freeze")
    try:
        tenant.delete(name="going")
        tenant.declare(inline(config_map("b")))
        for name in ("shop", "going"):
            assert "freeze" in tenant.until("Locked", name)["errors"][0]["message"]
        assert (tenant.value("a"), tenant.value("b")) == ("1", None)
    finally:
        capstan("unlock")
    eventually(lambda: (tenant.value("a"), tenant.value("b")) == (None, "1"))


def test_a_destroy_without_rights_waits_unless_the_namespace_is_going(stranger, start, api):
    start()
    stranger.declare(inline(config_map("a")), deletionPolicy="Destroy")
    stranger.until("Forbidden")
    stranger.delete()
    stranger.until("Forbidden")
    api.delete("Namespace", stranger.namespace)
    eventually(lambda: not stranger.get())


def test_one_leads_and_each_shard_has_its_own(tenant, start):
    leader = start()
    leader.until_printed("leading")
    standby, shard = start(), start("--shard=east")
    standby.until_printed("standing by")
    tenant.declare(inline(config_map("a")), "plain")
    tenant.declare(inline(config_map("b")), "eastern", {"capstan.dev/shard": "east"})
    leader.until_printed('"name":"plain"')
    shard.until_printed('"name":"eastern"')
    assert "eastern" not in leader.output and "plain" not in shard.output + standby.output

    leader.signal(signal.SIGTERM)
    leader.wait()
    tenant.declare(inline(config_map("a", "2")), "plain")
    standby.until_printed('"name":"plain"')

    tenant.plane.api.delete("Lease", f"capstan-controller.{tenant.namespace}", HOME)
    assert "was lost" in standby.wait(code=2).stderr


def test_with_an_endpoint_the_account_travels_with_the_call(stranger, start, capstan):
    server = capstan.serve()
    start("--endpoint", server.endpoint)
    stranger.declare(inline(config_map("a")))
    stranger.until("Forbidden")
    stranger.grant()
    stranger.until()
    assert stranger.value("a") == "1" and "configmaps/a" in server.process.output


@pytest.mark.parametrize(
    ("source", "spec"),
    [
        ({"path": "/etc"}, {}),
        ({"inline": "{}", "url": "oci://a"}, {}),
        ({"inline": "{}"}, {"interval": "0s"}),
        ({"inline": "{}"}, {"target": {}}),
    ],
)
def test_the_schema_refuses_what_has_no_meaning(stranger, source, spec):
    with pytest.raises(ApiError, match="422"):
        stranger.declare(source, **spec)


def test_the_crd_keeps_all_that_the_first_release_stored(stranger, api):
    for stored in json.loads((ROOT / "tests/fixtures/manifestsets-v1alpha1.json").read_text()):
        name = stored["metadata"]["name"]
        api.create(stored | {"metadata": {"name": name, "namespace": stranger.namespace}})
        api.set_status("ManifestSet", name, stranger.namespace, stored["status"])
        found = stranger.get(name=name)
        assert (found["spec"], found["status"]) == (stored["spec"], stored["status"])


def test_a_chart_takes_values_from_objects_and_keeps_its_password(start, tenant):
    start()
    template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata:\n"
    template += "  key: {{ .Values.a }} {{ .Values.b }} {{ .Values.c.d }} {{ .Release.Namespace }} {{ randAlpha 12 }}"
    tenant.put("ConfigMap", "plain", {"values.yaml": "{a: weak, b: stored}"})
    tenant.put("Secret", "hidden", {"word": SECRET})
    stored = [
        {"kind": "ConfigMap", "name": "plain"},
        {"kind": "Secret", "name": "hidden", "key": "word", "targetPath": "c.d"},
    ]
    source = {"files": chart({"map.yaml": template}), "chart": {"values": {"a": "inline"}, "valuesFrom": stored}}
    tenant.declare(source)
    assert SECRET not in json.dumps(tenant.until())
    *given, password = tenant.value("web").split()
    assert given == ["inline", "stored", SECRET, tenant.namespace]
    tenant.put("ConfigMap", "plain", {"values.yaml": "b: changed"})
    eventually(lambda: tenant.value("web").split()[1] == "changed", "the new value")
    assert tenant.value("web").split()[-1] == password
