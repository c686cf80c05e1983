"""Who may do what. The servers' own kubeconfig is an administrator's, so any right that they lent would show."""

import json
import shutil
from dataclasses import dataclass

import pytest

from rig import Authority, Capstan, ControlPlane, User, capi, eventually, free_port, run, write_tree
from rig.controller import inline, install, manifest_set
from rig.grpcurl import Grpcurl
from rig.hosting import GIT_ENVIRONMENT
from rig.objects import config_map, manifest
from rig.services import Services
from rig.stubs import methods

BUILD = "capstan.build.v1.BuildService/Build"
PLAN = "capstan.plan.v1.PlanService/Plan"
APPLY = "capstan.apply.v1.ApplyService/Apply"
LIST_SETS = "capstan.apply.v1.ApplyService/ListSets"
HEALTH = "grpc.health.v1.Health/Check"
CANARY = "only-the-administrator-reads-this"
INLINE = {"source": {"text": json.dumps(config_map("settings", namespace="private"))}}
PRIVATE = {"source": {"path": "private"}, "set": "private/shop"}

# In an order in which each works for the administrator.
CALLS = [
    (BUILD, {"source": PRIVATE["source"]}),
    (
        BUILD,
        {
            "source": INLINE["source"]
            | {"variablesFrom": [{"kind": "ConfigMap", "namespace": "private", "name": "settings"}]}
        },
    ),
    ("capstan.build.v1.FollowService/Follow", {"entry": {"path": "private"}}),
    ("capstan.diff.v1.DiffService/Diff", {"entry": {"path": "private"}}),
    (PLAN, PRIVATE),
    (PLAN, PRIVATE | INLINE),
    (PLAN, PRIVATE | INLINE | {"readOnly": True}),
    (PLAN, {"set": "private/shop", "destroy": True}),
    ("capstan.plan.v1.PlanService/Prepare", {"job": {"set": "private/shop", "destroy": True}, "complete": True}),
    ("capstan.plan.v1.PlanService/Get", INLINE),
    ("capstan.plan.v1.PlanService/Graph", {"source": PRIVATE["source"]}),
    (APPLY, PRIVATE),
    (APPLY, {"source": {"text": json.dumps(config_map("new", namespace="private"))}}),
    ("capstan.apply.v1.ApplyService/Status", {"set": "private/shop"}),
    (LIST_SETS, {}),
    ("capstan.history.v1.HistoryService/ListRevisions", {"set": "private/shop"}),
    ("capstan.history.v1.HistoryService/CompareRevisions", {"set": "private/shop"}),
    ("capstan.history.v1.HistoryService/PlanRollback", {"set": "private/shop", "revision": 1}),
    ("capstan.history.v1.HistoryService/Rollback", {"set": "private/shop", "revision": 1}),
    ("capstan.live.v1.LiveService/GetOrder", {"set": "private/shop"}),
    ("capstan.apply.v1.ApplyService/Forget", {"set": "private/shop"}),
    ("capstan.apply.v1.ApplyService/Destroy", {"set": "private/shop"}),
    (
        "capstan.apply.v1.ApplyService/Scale",
        {"kind": "MachineDeployment", "namespace": "private", "name": "prod-md", "replicas": 2},
    ),
    (
        "capstan.apply.v1.ApplyService/Rollout",
        {"fleet": {"namespace": "private", "selector": "env=prod"}, "forget": {"set": "private/shop"}},
    ),
    ("capstan.apply.v1.ProjectService/RunProject", {"sets": [{"name": "shop", "apply": PRIVATE}], "apply": {}}),
    ("capstan.apply.v1.ApplyService/Lock", {"reason": "audit"}),
    ("capstan.apply.v1.ApplyService/Unlock", {}),
    ("capstan.control.v1.ControlService/ListManifestSets", {}),
    ("capstan.control.v1.ControlService/ReadPlan", {"set": "private/manual"}),
    ("capstan.control.v1.ControlService/Approve", {"set": "private/manual", "planId": "1"}),
    *[
        (f"capstan.control.v1.ControlService/{method}", {"set": "private/manual"})
        for method in ("GetManifestSet", "Reconcile", "Suspend", "Resume")
    ],
    ("capstan.inspect.v1.InspectService/GetCluster", {"namespace": "private", "name": "prod"}),
    ("capstan.inspect.v1.InspectService/ListClusters", {"allNamespaces": True}),
    ("capstan.inspect.v1.InspectService/ListTrees", {"namespace": "private", "cluster": "prod"}),
    ("capstan.inspect.v1.InspectService/WatchCluster", {"namespace": "private", "name": "prod", "untilWell": True}),
]
# These do not end for the administrator, or need a node.
SETTINGS = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "private", "name": "settings"}
OPEN_ENDED_CALLS = [
    ("capstan.control.v1.ControlService/WatchManifestSets", {"namespace": "private"}),
    ("capstan.live.v1.LiveService/WatchSets", {"namespace": "private"}),
    ("capstan.live.v1.LiveService/WatchTree", {"set": "private/shop"}),
    ("capstan.live.v1.LiveService/WatchDrift", {"set": "private/shop"}),
    ("capstan.live.v1.LiveService/WatchObject", {"object": SETTINGS}),
    ("capstan.live.v1.LiveService/ReadLog", {"namespace": "private", "pod": "web"}),
]
READS_ONLY_ITS_REQUEST = {"capstan.inspect.v1.InspectService/Normalize"}
ACCESS = "capstan.access.v1.AccessService"
TELLS_OF_THE_CALLER = {f"{ACCESS}/{method}" for method in ("GetCaller", "CheckAccess", "FindNamespaces")}


@dataclass
class World:
    plane: ControlPlane
    capstan: Capstan
    services: Services
    tenant: User

    def call(self, user, method, request, status="OK", acting_as=None):
        grpcurl = self.services.grpcurl(method).with_token(user.token)
        flags = ["-H", f"impersonate-user: {acting_as}"] if acting_as else []
        return grpcurl.with_flags(*flags)(method, request, status)


@pytest.fixture(scope="module")
def world(private_plane, tmp_path_factory):
    plane, root = private_plane(), tmp_path_factory.mktemp("root")
    for name in ("private", "tenant"):
        plane.api.create(manifest("v1", "Namespace", name))
    capi.install(plane.api)
    capi.load(plane.api, capi.Workload("prod", "private").objects)
    write_tree(
        root,
        {
            "private/a.yaml": config_map("settings", CANARY, namespace="private"),
            "tenant/a.yaml": config_map("settings", namespace="tenant"),
        },
    )
    for command in (["init", "--initial-branch=main"], ["commit", "--allow-empty", "--message=Start"]):
        run("git", *command, env=GIT_ENVIRONMENT, cwd=root / "private")
    install(plane)
    plane.api.create(manifest_set("manual", "private", inline(config_map("settings", CANARY))))
    plane.api.set_status("ManifestSet", "manual", "private", {"observedGeneration": 1, "plan": {"id": "1"}})
    tenant = plane.user()
    plane.grant(tenant, namespace="tenant")
    plane.grant(
        tenant,
        [{"apiGroups": ["capstan.dev"], "resources": ["sources"], "resourceNames": ["tenant"], "verbs": ["get"]}],
    )
    kubeconfig = plane.certificate_kubeconfig("capstan", ["system:masters"])
    with Capstan(tmp_path_factory.mktemp("home"), kubeconfig) as capstan:
        yield World(plane, capstan, Services(capstan, root), tenant)


def tls_server(world, folder, *flags, service="all"):
    authority = Authority(folder / "tls")
    pair = authority.issue("server")
    flags = ["--tls-cert", pair.cert, "--tls-key", pair.key, *flags]
    return world.capstan.serve(service, *flags, listen=f"127.0.0.1:{free_port()}"), authority


@pytest.mark.parametrize("method", methods())
def test_no_token_and_a_bad_token_are_refused(world, method):
    grpcurl = world.services.grpcurl(method)
    assert "needs a Kubernetes bearer token" in grpcurl(method, {}, "UNAUTHENTICATED").stderr
    grpcurl.with_token("not-a-token")(method, {}, "UNAUTHENTICATED")


def test_health_is_open(world):
    assert world.services.grpcurl(BUILD)(HEALTH).json == {"status": "SERVING"}


def test_a_name_alone_proves_nothing(world):
    world.services.grpcurl(BUILD).with_flags("-H", "impersonate-user: admin")(BUILD, INLINE, "UNAUTHENTICATED")


def test_loopback_needs_no_tls_but_still_a_token(world):
    server = world.capstan.serve(listen=f"127.0.0.1:{free_port()}")
    status = ["status", "--set=tenant/none", "--endpoint", server.endpoint]
    assert "needs a Kubernetes bearer token" in world.capstan(*status, code=2).stderr
    assert "none" in world.capstan(*status, env={"CAPSTAN_TOKEN": world.tenant.token}, code=2).stderr


def test_plaintext_off_loopback_is_refused(offline):
    assert "needs TLS" in offline("serve", "all", "--listen", f"0.0.0.0:{free_port()}", code=2).stderr


def test_a_client_refuses_a_foreign_ca_and_a_server_refuses_plaintext(world, tmp_path):
    status = ["status", "--set=a", "--token", world.tenant.token, "--endpoint", world.services.endpoint("apply")]
    assert "cannot trust" in world.capstan(*status, "--ca-file", Authority(tmp_path).cert, code=2).stderr
    assert "if the server uses TLS" in world.capstan(*status, code=2).stderr


def test_every_method_has_a_tenants_case():
    cases = {method for method, _ in CALLS + OPEN_ENDED_CALLS}
    assert cases | READS_ONLY_ITS_REQUEST | TELLS_OF_THE_CALLER == set(methods())


@pytest.mark.parametrize(("method", "request_"), OPEN_ENDED_CALLS, ids=[it.split("/")[1] for it, _ in OPEN_ENDED_CALLS])
def test_a_tenant_cannot_look_on(world, method, request_):
    world.call(world.plane.admin, APPLY, PRIVATE)
    audit = world.plane.audit()
    assert CANARY not in world.call(world.tenant, method, request_, "PERMISSION_DENIED").output
    assert {event.user for event in audit.requests} == {world.tenant.name}


def test_a_tenant_learns_its_own_rights(world):
    def ask(method, request):
        return world.call(world.tenant, f"{ACCESS}/{method}", request).json

    assert ask("GetCaller", {})["user"] == world.tenant.name
    pod = {"deed": "DEED_READ_LOG", "object": {"namespace": "tenant", "name": "web"}}
    assert ask("CheckAccess", pod) == {"allowed": True}
    steer = {"deed": "DEED_STEER", "object": {"namespace": "private", "name": "manual"}}
    assert ask("CheckAccess", steer) == {"missing": "the right to get and patch manifestsets.capstan.dev in private"}
    found = ask("FindNamespaces", {"subject": "SUBJECT_SETS", "candidates": ["private", "tenant"]})
    assert found == {"namespaces": ["tenant"], "missing": "the right to list and watch secrets"}


@pytest.mark.parametrize(("method", "request_"), CALLS, ids=[method.split("/")[1] for method, _ in CALLS])
def test_a_tenant_is_refused_before_and_right_after_the_administrator(world, method, request_):
    admin = world.plane.admin
    world.call(admin, APPLY, PRIVATE)
    if method.endswith("Unlock"):
        world.call(admin, "capstan.apply.v1.ApplyService/Lock", {"reason": "audit"})
    try:
        audit = world.plane.audit()
        before = world.call(world.tenant, method, request_, "PERMISSION_DENIED")
        assert {event.user for event in audit.requests} == {world.tenant.name}
        world.call(admin, method, request_)
        after = world.call(world.tenant, method, request_, "PERMISSION_DENIED")
    finally:
        world.call(admin, "capstan.apply.v1.ApplyService/Unlock", {})
    assert CANARY not in before.output + after.output


def test_a_tenant_works_within_its_rights_and_as_itself(world):
    audit = world.plane.audit()
    world.call(world.tenant, APPLY, {"source": {"path": "tenant"}, "set": "tenant/shop"})
    assert world.plane.api.get("ConfigMap", "settings", "tenant")
    assert {event.user for event in audit.requests} == {world.tenant.name}
    for path in ("tenant/../private", ".", "private/a.yaml"):
        result = world.call(world.tenant, BUILD, {"source": {"path": path, "recursive": True}}, status=None)
        assert result.code != 0
        assert CANARY not in result.output


def test_impersonation_needs_the_callers_own_right(world, tree):
    world.call(world.tenant, BUILD, INLINE, "PERMISSION_DENIED", acting_as="admin")
    world.call(world.plane.admin, PLAN, PRIVATE, "PERMISSION_DENIED", acting_as=world.tenant.name)

    audit = world.plane.audit()
    source = tree({"a.yaml": config_map("impersonated", namespace="tenant")})
    flags = [*world.services.flags("apply"), "--token", world.plane.admin.token, "--as", world.tenant.name]
    world.capstan("plan", source, *flags, code=1)
    world.capstan("apply", source, *flags)
    eventually(
        lambda: [event.raw.get("impersonatedUser", {}).get("username") for event in audit.writes] == [world.tenant.name]
    )


def test_the_socket_lends_nothing_to_a_caller_with_a_token(world):
    grpcurl = world.capstan.serve().grpcurl
    grpcurl(LIST_SETS)
    grpcurl.with_token(world.tenant.token)(LIST_SETS, {}, "PERMISSION_DENIED")
    grpcurl.with_token("not-a-token")(BUILD, INLINE, "UNAUTHENTICATED")


def test_a_client_certificate_becomes_impersonation_where_it_is_opted_in(world, tmp_path):
    clients, foreign = Authority(tmp_path / "clients"), Authority(tmp_path / "foreign")
    root = write_tree(tmp_path / "root", {"private/a.yaml": config_map("a", CANARY)})
    server, authority = tls_server(world, tmp_path, "--client-ca", clients.cert, "--root", root)

    def holding(pair, grpcurl=None):
        grpcurl = grpcurl or Grpcurl(server.endpoint, ("-cacert", authority.cert))
        return grpcurl.with_flags("-cert", pair.cert, "-key", pair.key)

    tenant, operator = clients.issue(world.tenant.name), clients.issue("operator", ["staff", "system:masters"])
    holding(tenant)(LIST_SETS, {"namespace": "tenant"})
    holding(tenant)(LIST_SETS, {}, "PERMISSION_DENIED")
    holding(tenant)(BUILD, {"source": {"path": "private"}}, "PERMISSION_DENIED")
    holding(tenant).with_flags("-H", "impersonate-user: admin")(LIST_SETS, {}, "PERMISSION_DENIED")
    holding(operator)(LIST_SETS)
    holding(operator, world.services.grpcurl(LIST_SETS))(LIST_SETS, {}, "UNAUTHENTICATED")

    def plan(pair, code):
        flags = ["--ca-file", authority.cert, "--client-cert", pair.cert, "--client-key", pair.key]
        return world.capstan("plan", root / "private", "--endpoint", server.endpoint, *flags, code=code)

    plan(operator, 1)
    assert CANARY not in plan(foreign.issue("operator", ["system:masters"]), 2).output


def test_a_certificate_is_renewed_without_a_restart(world, tmp_path):
    server, old = tls_server(world, tmp_path, service="build")
    new = Authority(tmp_path / "new")
    renewed = new.issue("server")

    shutil.copy(renewed.cert, old.cert.with_name("server.crt"))
    Grpcurl(server.endpoint, ("-cacert", old.cert))(HEALTH)
    assert "keeping the previous certificate" in server.process.stderr
    shutil.copy(renewed.key, old.cert.with_name("server.key"))
    Grpcurl(server.endpoint, ("-cacert", new.cert))(HEALTH)


def test_a_servers_token_is_renewed_without_a_restart(world, tmp_path):
    token = tmp_path / "token"
    token.write_text("expired\n")
    downstream = ["--build-endpoint", world.services.endpoint("build"), "--ca-file", world.services.authority.cert]
    grpcurl = world.capstan.serve("plan", *downstream, "--token-file", token).grpcurl
    grpcurl(PLAN, PRIVATE, "UNAUTHENTICATED")
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        token.write_text(world.plane.admin.token + "\r\n", encoding)
        grpcurl(PLAN, PRIVATE)
    grpcurl.with_token(world.tenant.token)(PLAN, {"source": PRIVATE["source"]}, "PERMISSION_DENIED")
