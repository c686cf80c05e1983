"""One management control plane, and two workload control planes that are reached through kubeconfig Secrets."""

import hashlib
import json
from dataclasses import dataclass

import pytest

from rig import ControlPlane, capi, eventually
from rig.charts import below, chart
from rig.controller import Tenant, conditions, inline, install, workload_kubeconfig
from rig.objects import config_map, manifest

WRITER = [{"apiGroups": ["", "coordination.k8s.io"], "resources": ["secrets", "leases"], "verbs": ["*"]}]


@pytest.fixture(scope="module")
def management(private_plane):
    plane = private_plane()
    capi.install(plane.api, ["Cluster"])
    return plane


@pytest.fixture(scope="module")
def controller_kubeconfig(management):
    return install(management)


@dataclass
class Fleet:
    """Clusters in `tenant`'s namespace. Each of `planes` has a namespace of the same name."""

    tenant: Tenant
    planes: dict[str, ControlPlane]

    def add(self, name, **conditions):
        cluster = capi.Workload(name, self.tenant.namespace).cluster
        cluster["spec"] = {}
        cluster["metadata"]["labels"]["env"] = "prod"
        capi.set_conditions(cluster, **conditions)
        self.connect(name, workload_kubeconfig(self.planes[name].admin))
        capi.load(self.tenant.plane.api, [cluster])
        return cluster

    def connect(self, name, kubeconfig):
        self.tenant.put("Secret", f"{name}-kubeconfig", {"value": json.dumps(kubeconfig)})

    def restrict(self, name):
        """Reach a cluster as a user who can keep a set, but may not touch a ConfigMap."""
        user = self.planes[name].user()
        self.planes[name].grant(user, WRITER, self.tenant.namespace)
        self.connect(name, workload_kubeconfig(user))

    def inside(self, name):
        return Tenant(self.planes[name], self.tenant.namespace)

    def values(self):
        """Of the ConfigMap `web`, in each workload cluster. The management cluster must never have one."""
        assert self.tenant.value("web") is None
        return [self.inside(name).value("web") for name in self.planes]


@pytest.fixture
def fleet(management, plane, controlled_plane):
    tenant = Tenant(management, management.namespace())
    for workload in (plane, controlled_plane):
        workload.api.create(manifest("v1", "Namespace", tenant.namespace))
    return Fleet(tenant, {"a": plane, "b": controlled_plane})


@pytest.fixture
def capstan(offline, management):
    return offline.using(management.kubeconfig)


@pytest.fixture
def command(capstan, fleet, tree):
    """Runs a command on the set `shop`, in the whole fleet unless `--cluster` is given."""
    namespace = fleet.tenant.namespace

    def run(verb, *flags, value=None, code=0):
        source = [tree({"web.yaml": config_map("web", value)})] if value else []
        target = [] if "--cluster" in flags else ["--cluster-selector=env=prod", "--cluster-namespace", namespace]
        return capstan(verb, *source, "--set=shop", "-n", namespace, *target, *flags, code=code)

    return run


def outcomes(result):
    ends = [message for message in result.messages if "result" in message]
    return {end["cluster"].split("/")[1]: end["result"]["outcome"].removeprefix("OUTCOME_") for end in ends}


def test_one_cluster_is_planned_applied_and_destroyed(fleet, command):
    fleet.add("b", Available="False")
    target = ("--cluster", f"{fleet.tenant.namespace}/b")
    command("plan", *target, value="1", code=1)
    command("apply", *target, value="1")
    assert fleet.values() == [None, "1"]
    assert "1 of 1 members are current" in command("status", *target).stdout
    command("destroy", *target, "--yes")
    assert fleet.values() == [None, None]


def test_a_rollout_reaches_both_and_halts_when_the_first_fails(fleet, command):
    assert "no Cluster matches" in command("apply", value="1", code=2).stderr
    fleet.add("a"), fleet.add("b")
    assert command("plan", value="1", code=1).stdout.count("create") >= 2
    assert "2 done, 0 failed, 0 skipped" in command("apply", value="1").stdout
    assert fleet.values() == ["1", "1"]
    assert command("status").stdout.count("1 of 1 members are current") == 2

    fleet.restrict("a")
    audit = fleet.planes["b"].audit()
    halted = command("apply", "-o", "json", value="2", code=2)
    assert outcomes(halted) == {"a": "FAILED", "b": "SKIPPED"}
    assert f"in the cluster {fleet.tenant.namespace}/a" in halted.stderr
    assert fleet.values() == ["1", "1"] and not [event for event in audit.requests if event.user == "admin"]
    assert outcomes(command("plan", "-o", "json", value="2", code=2)) == {"a": "FAILED", "b": "DONE"}

    fleet.connect("a", workload_kubeconfig(fleet.planes["a"].admin))
    command("destroy", code=2)
    command("destroy", "--cluster", f"{fleet.tenant.namespace}/a", "--yes")
    command("destroy", "--yes")
    assert fleet.values() == [None, None]


def test_an_unwell_cluster_is_skipped(fleet, command):
    fleet.add("a", Available="False/NotAvailable/no nodes"), fleet.add("b")
    assert "no nodes" in command("apply", value="1", code=1).stdout
    assert fleet.values() == [None, "1"]
    command("apply", "--include-unwell", value="1")
    assert fleet.values() == ["1", "1"]


def test_saved_plans_bind_each_cluster(fleet, command, tmp_path):
    saved = tmp_path / "plans.json"
    fleet.add("a")
    command("plan", "--save", saved, value="1", code=1)
    fleet.add("b")
    saved.write_text(saved.read_text(), encoding="utf-16", newline="\r\n")
    assert "stale" in command("apply", "--plan", saved, value="2", code=2).stderr
    assert outcomes(command("apply", "--plan", saved, "-o", "json", value="1", code=1)) == {"a": "DONE", "b": "SKIPPED"}
    assert fleet.values() == ["1", None]


def test_the_service_saves_and_sums_up_and_takes_no_empty_approval(fleet, capstan):
    fleet.add("a"), fleet.add("b", Available="False")
    namespace, grpcurl = fleet.tenant.namespace, capstan.serve().grpcurl
    asked = {"source": {"text": json.dumps(config_map("web"))}, "set": "shop", "options": {"namespace": namespace}}

    def rollout(status="OK", selector="env=prod", **request):
        request["fleet"] = {"selector": selector, "namespace": namespace}
        return grpcurl("capstan.apply.v1.ApplyService/Rollout", request, status).messages

    def saved(parts):
        return "".join(part.get("savedPlan", "") for part in parts)

    for empty in ("", saved(rollout(selector="env=none", plan=asked | {"save": True}))):
        rollout("INVALID_ARGUMENT", apply=asked | {"plan": empty})
    rollout("INVALID_ARGUMENT", apply=asked, approvedPlans={f"{namespace}/a": ""})
    assert fleet.values() == [None, None]

    planned = rollout(plan=asked | {"save": True})
    assert planned[-1]["summary"] == {"done": 1, "skipped": 1, "hasChanges": True}
    rollout(apply=asked | {"plan": saved(planned)})
    assert fleet.values() == ["1", None]


def test_the_kubeconfig_is_read_as_the_caller_each_time(fleet, command, management, capstan):
    fleet.add("a")
    namespace, user = fleet.tenant.namespace, management.user()
    server = capstan.serve()
    flags = ("--cluster", f"{namespace}/a", "--endpoint", server.endpoint)
    command("apply", *flags, value="1")
    assert "a-kubeconfig" in command("apply", *flags, "--as", user.name, value="2", code=2).stderr
    management.grant(user, [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}], namespace)
    audit = fleet.planes["a"].audit()
    command("apply", *flags, "--as", user.name, value="2")
    assert fleet.values() == ["2", None]
    assert not [event for event in audit.requests if "impersonatedUser" in event.raw]

    request = {"fleet": {"selector": "env=prod", "namespace": namespace}, "status": {"set": f"{namespace}/shop"}}
    assert "HEALTH_CURRENT" in str(server.grpcurl("capstan.apply.v1.ApplyService/Rollout", request))


def test_a_kubeconfig_may_name_no_program_and_no_file(fleet, command, tmp_path):
    admin, ran = fleet.planes["a"].admin, tmp_path / "ran"
    (tmp_path / "token").write_text(admin.token)
    program = {"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [str(ran)]}
    fields = {
        "exec": program,
        "auth-provider": {"name": "gcp", "config": {"cmd-path": "touch", "cmd-args": str(ran)}},
        "tokenFile": str(tmp_path / "token"),
        "client-certificate": str(admin.ca),
        "client-key": str(admin.ca),
    }
    for field, value in fields.items():
        fleet.connect("a", workload_kubeconfig(admin) | {"users": [{"name": "local", "user": {field: value}}]})
        assert f"has {field}" in command("apply", "--cluster", f"{fleet.tenant.namespace}/a", value="1", code=2).stderr
    fleet.connect("a", json.loads(admin.kubeconfig.read_text()))
    refusal = command("apply", "--cluster", f"{fleet.tenant.namespace}/a", value="1", code=2).stderr
    assert "has certificate-authority" in refusal and admin.token not in refusal
    assert not ran.exists() and fleet.values() == [None, None]


def test_a_manifest_set_rolls_out_mends_halts_and_is_destroyed(fleet, offline, controller_kubeconfig):
    tenant = fleet.tenant
    target = {"clusterSelector": "env=prod", "setNamespace": tenant.namespace}

    def declare(value, **spec):
        tenant.declare(inline(config_map("web", value)), target=target, deletionPolicy="Destroy", **spec)

    def ends(status):
        return [cluster["outcome"] for cluster in status.get("clusters", [])]

    offline.using(controller_kubeconfig).start("controller", "-n", tenant.namespace)
    fleet.add("a")
    declare("1")
    tenant.until("Forbidden")
    tenant.grant()
    tenant.until()
    assert fleet.values() == ["1", None]

    late = fleet.add("b", Available="False")
    assert ends(tenant.until("ClustersSkipped")) == ["Done", "Skipped"]
    capi.set_conditions(late, Available="True")
    capi.write_status(tenant.plane.api, late)
    tenant.until()
    fleet.inside("b").delete("ConfigMap", "web")
    eventually(lambda: fleet.values() == ["1", "1"])

    declare("2", approval="Manual")
    plan = tenant.until("AwaitingApproval")["plan"]
    assert [change["cluster"] for change in plan["changes"]] == [f"{tenant.namespace}/{name}" for name in "ab"]
    tenant.approve(plan)
    applied = tenant.until()["appliedRevision"]
    assert fleet.values() == ["2", "2"]

    fleet.restrict("a")
    declare("3")
    halted = tenant.until("Forbidden")
    assert ends(halted) == ["Failed", "Skipped"] and halted["appliedRevision"] == applied
    assert conditions(tenant.get())["Ready"]["status"] == "False" and fleet.values() == ["2", "2"]

    fleet.connect("a", workload_kubeconfig(fleet.planes["a"].admin))
    tenant.delete()
    eventually(lambda: not tenant.get())
    assert fleet.values() == [None, None]


def test_a_change_that_made_a_cluster_unwell_goes_no_further(fleet, offline, controller_kubeconfig):
    tenant = fleet.tenant
    tenant.grant()
    offline.using(controller_kubeconfig).start("controller", "-n", tenant.namespace)
    first, _ = fleet.add("a"), fleet.add("b")
    check = {"apiVersion": "v1", "kind": "ConfigMap", "failed": "data.key == 'bad'", "current": "true"}
    spec = {"target": {"clusterSelector": "env=prod", "setNamespace": tenant.namespace}, "healthChecks": [check]}
    tenant.declare(inline(config_map("web", "bad")), wait=True, **spec)
    assert tenant.until("Unhealthy")["haltedBy"] == [f"{tenant.namespace}/a"]

    capi.set_conditions(first, Available="False")
    capi.write_status(tenant.plane.api, first)
    tenant.patch({"spec": {"timeout": "4m"}})
    tenant.until("Unhealthy")
    assert fleet.values() == ["bad", None]
    tenant.declare(inline(config_map("web", "good")), wait=True, **spec)
    eventually(lambda: fleet.values() == ["good", "good"] and "haltedBy" not in tenant.get()["status"])


def test_a_manifest_set_reads_one_clusters_kubeconfig_as_its_account(fleet, offline, controller_kubeconfig):
    tenant = fleet.tenant
    offline.using(controller_kubeconfig).start("controller", "-n", tenant.namespace)
    fleet.add("b")
    tenant.declare(inline(config_map("web")), target={"cluster": "b", "setNamespace": tenant.namespace})
    assert "b-kubeconfig" in tenant.until("Forbidden")["errors"][0]["message"]
    tenant.grant([{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}])
    assert "cannot be watched" in tenant.until()["warnings"][0]
    assert fleet.values() == [None, "1"]


def test_a_project_takes_clusters_and_fleets_with_what_each_is_brought(fleet, capstan, tree):
    fleet.add("a"), fleet.add("b")
    namespace = fleet.tenant.namespace
    new, everywhere = f"new-{namespace}", {"clusterSelector": "env=prod", "setNamespace": namespace}

    def run(*arguments, base=everywhere, code=0):
        sets = {
            "base": {"set": f"{namespace}/base", "source": {"path": "base.yaml"}, "target": base},
            "web": {"set": f"{namespace}/web", "source": {"path": "web.yaml"}, "target": everywhere},
        }
        sets["web"]["dependsOn"] = [{"name": "base"}]
        files = {"base.yaml": manifest("v1", "Namespace", new), "web.yaml": config_map("web", namespace=new)}
        return capstan(*arguments, code=code, cwd=tree(files | {"capstan.yaml": {"version": 1, "sets": sets}}))

    error = run("plan", base={"cluster": "a", "setNamespace": namespace}, code=2).stderr
    assert f"(in the cluster {namespace}/b)" in error and f"{namespace}/a" not in error
    assert f"web in {namespace}/b:" in run("plan", "--save=plan.json", code=1).stdout
    run("apply", "--plan=plan.json")
    assert all(plane.api.get("ConfigMap", "web", new) for plane in fleet.planes.values())
    assert run("status").stdout.count("Current") == 4
    run("plan")


def test_a_chart_is_fetched_once_for_all_clusters(fleet, capstan, host):
    fleet.add("a"), fleet.add("b")
    namespace = fleet.tenant.namespace
    host.publish(namespace, "1.0.0", below("web", chart({"a.yaml": json.dumps(config_map("web"))})))
    tagged = host.routes[f"/v2/{namespace}/manifests/1.0.0"]
    host.routes[f"/v2/{namespace}/manifests/sha256:{hashlib.sha256(tagged).hexdigest()}"] = tagged
    host.routes[f"/v2/{namespace}/tags/list"] = b'{"tags": ["1.0.0"]}'
    flags = ["--set=shop", "-n", namespace, "--cluster-selector=env=prod", "--cluster-namespace", namespace]
    capstan("apply", f"oci://{host.address}/{namespace}", "--chart-version=1.x", *flags)
    assert fleet.values() == ["1", "1"]
    assert len(host.paths) == len(set(host.paths)), host.paths
