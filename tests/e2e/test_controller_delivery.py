"""What a ManifestSet applies and when: dependencies, overrides, tags, signatures and rollbacks."""

import json

import pytest

from rig import eventually
from rig.charts import below, chart
from rig.controller import BY_VALUE, HOME, Tenant, conditions, inline
from rig.objects import config_map
from rig.signing import Committer

TEMPLATE = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {key: {{ quote .Values.key }} }"


def message(tenant, name="shop"):
    return conditions(tenant.get(name=name))["Ready"]["message"]


def writes(audit, name):
    return [event for event in audit.writes if (event.resource, event.name) == ("configmaps", name)]


def test_a_set_waits_until_its_dependency_is_ready_and_is_mended_meanwhile(tenant, controller):
    def database(value):
        tenant.declare(inline(config_map("db", value)), "db", wait=True, healthChecks=BY_VALUE)

    controller()
    # Its variables are what the dependency brings.
    source = inline(config_map("web", "${key}")) | {"variablesFrom": [{"kind": "ConfigMap", "name": "db"}]}
    tenant.declare(source, dependsOn=[{"name": "db"}])
    tenant.until("DependencyNotReady")
    assert f"{tenant.namespace}/db does not exist" in message(tenant)
    database("crash")
    eventually(lambda: "is not ready" in message(tenant))
    assert tenant.value("web") is None
    database("1")
    tenant.until()
    assert tenant.value("web") == "1"

    database("bad")
    tenant.until("DependencyNotReady")
    tenant.delete("ConfigMap", "web")
    assert eventually(lambda: tenant.value("web")) == "1"


def test_one_commit_reaches_a_dependency_first(tenant, controller, host):
    controller()
    host.commit("shop.git", {f"{name}/a.yaml": config_map(name) for name in ("db", "web")})
    tenant.declare({"url": f"{host.url}/shop.git//db"}, "db")
    tenant.declare({"url": f"{host.url}/shop.git//web"}, dependsOn=[{"name": "db"}])
    tenant.until()
    for changed in (["db", "web"], ["web"]):
        value, audit = "+".join(changed), tenant.plane.audit()
        host.commit("shop.git", {f"{name}/a.yaml": config_map(name, value) for name in changed})
        # Only the dependent is asked, and the interval is an hour.
        tenant.answer()
        eventually(lambda value=value: tenant.value("web") == value)
        assert [event.name for event in audit.writes if event.resource == "configmaps"] == changed


def test_a_circle_is_reported_until_it_is_broken(tenant, controller):
    def declare(name, *needs):
        tenant.declare(inline(config_map(name)), name, dependsOn=[{"name": need} for need in needs])

    controller()
    for name, *needs in (["a"], ["b", "a"], ["c", "b"]):
        declare(name, *needs)
        tenant.until(name=name)
    declare("a", "c")
    tenant.until("InvalidRequest", "a")
    assert " -> ".join(f"{tenant.namespace}/{name}" for name in "acba") in message(tenant, "a")
    declare("c")
    tenant.until(name="a")


def test_a_dependency_elsewhere_is_read_as_the_account(tenant, controller):
    other = Tenant(tenant.plane, tenant.plane.namespace())
    other.declare(inline(config_map("db")), "db")
    controller()
    tenant.declare(inline(config_map("web")), dependsOn=[{"name": "db", "namespace": other.namespace}])
    tenant.until("Forbidden")
    rule = {"apiGroups": ["capstan.dev"], "resources": ["manifestsets"], "verbs": ["get", "list", "watch"]}
    tenant.plane.grant(tenant.account, [rule], other.namespace)
    tenant.until("DependencyNotReady")
    ready = {"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True"}]}
    tenant.plane.api.set_status("ManifestSet", "db", other.namespace, ready)
    tenant.until()


def test_patches_and_components_change_the_source(tenant, controller):
    component = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "resources": ["b.yaml"]}
    files = {
        "app/kustomization.yaml": {"resources": ["a.yaml"]},
        "app/a.yaml": config_map("a"),
        "extra/kustomization.yaml": component,
        "extra/b.yaml": config_map("b"),
    }
    patches = [
        {"patch": json.dumps(config_map("a", "merged"))},
        {"patch": "- {op: replace, path: /data/key, value: replaced}", "target": {"kind": "ConfigMap", "name": "b"}},
    ]
    controller()
    source = {"files": {path: json.dumps(content) for path, content in files.items()}, "path": "app"}
    tenant.declare(source | {"overrides": {"patches": patches, "components": ["../extra"]}})
    tenant.until()
    assert (tenant.value("a"), tenant.value("b")) == ("merged", "replaced")


@pytest.mark.parametrize("kind", ["git", "oci"])
def test_the_newest_tag_in_a_range_is_followed(tenant, controller, host, kind):
    def release(tag):
        files = {"a.yaml": json.dumps(config_map("a", tag))}
        host.commit("shop.git", files)
        host.git("shop.git", "tag", tag)
        host.publish("shop", tag, files)
        host.routes["/v2/shop/tags/list"] = json.dumps({"tags": host.git("shop.git", "tag").split()}).encode()

    controller()
    for tag in ("v1.9.0", "v1.10.0", "v2.0.0"):
        release(tag)
    url = {"git": f"{host.url}/shop.git", "oci": f"oci://{host.address}/shop"}[kind]
    tenant.declare({"url": url, "tagRange": "1.x"}, interval="1s")
    assert tenant.until()["appliedRevision"].startswith("v1.10.0@")
    release("v1.11.0")
    eventually(lambda: tenant.value("a") == "v1.11.0")


def test_a_commit_without_the_signature_is_not_applied(tenant, controller, host, tmp_path):
    def commit(value, key):
        keys[key].commit(host, "shop.git", {"a.yaml": config_map("a", value)})

    def trust(*names):
        lines = [f"{name}@shop.test {keys[name].public.read_text()}" for name in names]
        tenant.put("Secret", "signers", {"allowed_signers": "".join(lines)})

    keys = {name: Committer(tmp_path / name) for name in ("ada", "bob")}
    controller()
    commit("1", "ada")
    tenant.declare({"url": f"{host.url}/shop.git", "verify": {}})
    assert tenant.answer()["errors"] and tenant.value("a") is None
    trust("ada")
    tenant.declare({"url": f"{host.url}/shop.git", "verify": {"keysFrom": [{"name": "signers"}]}})
    assert tenant.until()["signer"] == "ada@shop.test"
    commit("2", "bob")
    assert tenant.answer()["errors"][0]["reason"] == "Unverified" and tenant.value("a") == "1"
    trust("ada", "bob")
    assert tenant.until()["signer"] == "bob@shop.test" and tenant.value("a") == "2"


def restart(process, controller, tenant):
    process.kill()
    tenant.plane.api.delete("Lease", f"capstan-controller.{tenant.namespace}", HOME)
    tenant.delete("Lease", "capstan.shop")
    return controller()


@pytest.fixture(params=["manifests", "chart"])
def push(request, host):
    """Commits the ConfigMap a with a value."""

    def commit(value):
        files = (
            chart({"a.yaml": TEMPLATE}, {"key": value})
            if request.param == "chart"
            else {"a.yaml": config_map("a", value)}
        )
        return host.commit("shop.git", below("prod", files))

    return commit


def test_a_bad_revision_is_rolled_back_and_left_alone_until_it_changes(tenant, controller, host, push):
    process = controller()
    good = push("1")
    tenant.declare({"url": f"{host.url}/shop.git//prod"}, rollbackOnFailure=True, healthChecks=BY_VALUE, interval="1s")
    tenant.until()
    bad = push("bad")
    status = tenant.until("RolledBack")
    assert good in status["appliedRevision"] and bad in status["rolledBack"]["revision"] and tenant.value("a") == "1"
    assert conditions(tenant.get())["Stalled"]["status"] == "True" and "ConfigMap" in message(tenant)

    audit = tenant.plane.audit()
    unrelated = host.commit("shop.git", {"README": "news"})
    tenant.until("RolledBack", also=lambda status: unrelated in status["attemptedRevision"])
    restart(process, controller, tenant).until_printed("leading")
    tenant.delete("ConfigMap", "a")
    assert eventually(lambda: tenant.value("a")) == "1"
    eventually(lambda: [event for event in tenant.events() if event["reason"] == "Mended"])
    assert len(writes(audit, "a")) == 1

    assert tenant.answer()["rolledBack"] and len(writes(audit, "a")) == 3
    push("2")
    assert "rolledBack" not in tenant.until() and tenant.value("a") == "2"


def test_drift_is_mended_while_git_is_down_also_after_a_restart(tenant, controller, host, push):
    process = controller()
    push("1")
    tenant.declare({"url": f"{host.url}/shop.git//prod"})
    tenant.until()
    (host.folder / "shop.git").rename(host.folder / "away")
    for _ in range(2):
        assert tenant.answer()["errors"]
        tenant.delete("ConfigMap", "a")
        assert eventually(lambda: tenant.value("a")) == "1"
        process = restart(process, controller, tenant)
