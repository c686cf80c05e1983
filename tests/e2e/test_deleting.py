"""The routes by which something could be lost that nobody asked to delete."""

from dataclasses import replace

import pytest

from rig import Webhook, capi, eventually
from rig.objects import (
    CLAIM,
    claim,
    config_map,
    crd,
    crd_version,
    deployment,
    job,
    manifest,
    marked,
    owned_by,
    service,
    stateful_set,
    template,
)
from rig.plans import Plan
from rig.sets import Set, outcomes
from rig.webhook import allow, deny

STAYS = config_map("stays")
HOOK, POLICY = "argocd.argoproj.io/hook", "argocd.argoproj.io/hook-delete-policy"
CONSENT = "--allow-data-loss"


def uid(item):
    assert "deletionTimestamp" not in item["metadata"]
    return item["metadata"]["uid"]


def taken(change):
    return [one["name"] for one in change.get("takesWithIt", [])]


def widgets(shop):
    """A CRD of the test's own, an instance of it, and the kind's name."""
    group = f"{shop.namespace}.test"
    return crd(group), manifest(f"{group}/v1", "Widget", "w", namespace=shop.namespace), f"{group}/v1/Widget"


def theirs(shop):
    return replace(shop, name="theirs", folder=shop.folder.with_name("theirs"))


def anywhere(shop, command, objects, *flags, code=0):
    """Runs a command on objects of several namespaces."""
    return shop.capstan(command, shop.source(objects), "--set", f"{shop.namespace}/{shop.name}", *flags, code=code)


def gate(shop):
    """An object that `--wait` waits for, and the function that lets it pass."""
    status = {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}
    item = service("gate", type="LoadBalancer")
    item["metadata"]["namespace"] = shop.namespace
    return item, lambda: shop.plane.api.set_status("Service", "gate", shop.namespace, status)


def part(kind, name, **spec):
    return manifest(f"{capi.GROUPS[kind]}/v1beta2", kind, name, {"spec": spec})


def machines(version):
    return {"spec": {"infrastructureRef": capi.reference("MetalMachineTemplate", version)}}


CLUSTER = [
    part(
        "Cluster",
        "edge",
        controlPlaneRef=capi.reference("KubeadmControlPlane", "control"),
        infrastructureRef=capi.reference("MetalCluster", "metal"),
        topology={"classRef": {"name": "class"}},
    ),
    part("ClusterClass", "class"),
    part("KubeadmControlPlane", "control", machineTemplate=machines("v1")),
    part("MetalCluster", "metal", credentialsSecretName="login"),
    part("MachineDeployment", "workers", clusterName="edge", template=machines("v1")),
    part("MetalMachineTemplate", "v1"),
    manifest("v1", "Secret", "login"),
]


@pytest.fixture(scope="module")
def management(private_plane):
    """A control plane that has Cluster API's kinds."""
    plane = private_plane()
    capi.install(plane.api)
    return plane


@pytest.fixture
def edge(offline, management, tmp_path):
    return Set(offline.using(management.kubeconfig), management, management.namespace(), tmp_path / "source")


def test_a_cluster_that_stays_keeps_its_parts(edge):
    edge.apply([STAYS, config_map("other"), config_map("adopted"), *CLUSTER])
    edge.patch("ConfigMap", "adopted", {"metadata": owned_by(edge.get("MachineDeployment", "workers"))})
    actions = Plan.of(edge, [STAYS]).actions
    assert [name for name, action in actions.items() if action != "keep"] == ["ConfigMap/other"]
    for _ in range(2):
        edge.run("destroy", "--yes")
        assert all(edge.get(item["kind"], item["metadata"]["name"]) for item in CLUSTER)
        assert edge.names("ConfigMap") == {"adopted"}


def test_with_consent_the_cluster_goes_first_and_the_rest_when_it_is_gone(edge):
    edge.apply(CLUSTER)
    cluster = edge.patch("Cluster", "edge", {"metadata": {"finalizers": ["rig.test/machines"]}})
    for kind, name in [("KubeadmControlPlane", "control"), ("MetalCluster", "metal")]:
        edge.patch(kind, name, {"metadata": owned_by(cluster)})
    with Webhook(edge.plane) as webhook:
        webhook.review = lambda _: deny("the class is in use") if edge.get("Cluster", "edge") else allow()
        webhook.install(edge.namespace, ["clusterclasses"], ["DELETE"])
        run = edge.start("destroy", "--yes", CONSENT)
        run.until_printed("rig.test/machines")
        assert all(uid(edge.get(item["kind"], item["metadata"]["name"])) for item in CLUSTER[1:])
        edge.patch("Cluster", "edge", {"metadata": {"finalizers": None}})
        run.wait()
    assert not any(edge.get(item["kind"], item["metadata"]["name"]) for item in CLUSTER)


@pytest.mark.parametrize("user", ["MachineSet", "ClusterClass"])
def test_an_old_template_stays_while_something_names_it(edge, user):
    def source(version):
        return [part("MachineDeployment", "workers", template=machines(version)), part("MetalMachineTemplate", version)]

    edge.apply(source("v1"))
    old = part(user, "old", replicas=2, template=machines("v1"))
    edge.plane.api.create(old | {"metadata": {"name": "old", "namespace": edge.namespace}})
    assert f"{user} {edge.namespace}/old still uses it" in edge.apply(source("v2")).stdout
    assert edge.names("MetalMachineTemplate") == {"v1", "v2"}
    edge.patch(user, "old", {"spec": {"replicas": 0} if user == "MachineSet" else {"template": None}})
    edge.apply(source("v2"))
    assert edge.names("MetalMachineTemplate") == {"v2"}


@pytest.mark.parametrize("flags", [[], [CONSENT]])
def test_a_hook_that_holds_data_is_updated_in_place(shop, api, flags):
    definition, widget, kind = widgets(shop)
    late = {"provisioner": "rig.test/none", "volumeBindingMode": "WaitForFirstConsumer"}
    api.create(manifest("storage.k8s.io/v1", "StorageClass", shop.namespace, late))
    data = claim("data") | {"spec": CLAIM | {"storageClassName": shop.namespace}}

    def source(value):
        hooks = [marked(item, {"helm.sh/hook": "pre-install,pre-upgrade", "v": value}) for item in (definition, data)]
        return [*hooks, config_map("a", value)]

    shop.apply(source("1"))
    theirs(shop).apply([widget])
    before = uid(shop.get(kind, "w")), uid(shop.get("PersistentVolumeClaim", "data"))
    assert set(Plan.of(shop, source("2"), *flags).actions.values()) == {"update"}
    shop.apply(source("2"), *flags)
    assert (uid(shop.get(kind, "w")), uid(shop.get("PersistentVolumeClaim", "data"))) == before
    assert shop.get("PersistentVolumeClaim", "data")["metadata"]["annotations"]["v"] == "2"


@pytest.mark.parametrize("consent", [False, True])
def test_no_delete_policy_takes_a_claim_without_consent(shop, consent):
    run = shop.start_apply([marked(claim("data"), {HOOK: "PreSync", POLICY: "HookFailed"})], *[CONSENT] * consent)
    made = eventually(lambda: shop.get("PersistentVolumeClaim", "data"))
    shop.plane.api.set_status("PersistentVolumeClaim", "data", shop.namespace, {"phase": "Lost"})
    assert "not healthy" in run.wait(2).stderr
    live = shop.get("PersistentVolumeClaim", "data")["metadata"]
    assert (live["uid"], "deletionTimestamp" in live) == (made["metadata"]["uid"], consent)


@pytest.mark.parametrize("mark", [{"capstan.dev/keep": "true"}, {"argocd.argoproj.io/sync-options": "Prune=false"}])
def test_a_keep_mark_holds_on_every_route(shop, mark):
    def source(value):
        return [marked(config_map("hook", value), {HOOK: "PreSync,PostSync", POLICY: "HookSucceeded"} | mark)]

    def fixed(value):
        return marked(config_map("fixed", value) | {"immutable": True}, mark)

    shop.apply([*source("1"), fixed("1")])
    before = [uid(shop.get("ConfigMap", name)) for name in ("hook", "fixed")]
    shop.apply([*source("2"), fixed("1")], "--recreate", CONSENT)
    assert shop.get("ConfigMap", "hook")["data"] == {"key": "2"}
    refused = Plan.of(shop, [*source("2"), fixed("2")], "--recreate", CONSENT, code=2)
    assert [fault["reason"] for fault in refused.faults] == ["REASON_PROTECTED"]
    shop.run("destroy", "--yes", CONSENT)
    assert [uid(shop.get("ConfigMap", name)) for name in ("hook", "fixed")] == before


def test_a_recreate_takes_no_member_with_it(shop, api):
    shop.apply([job("task"), STAYS])
    owner = owned_by(shop.get("Job", "task"))
    api.create(config_map("result", namespace=shop.namespace, **owner))
    changed = [job("task", "task:2"), STAYS]
    assert taken(Plan.of(shop, changed, "--recreate")["task"]) == ["result"]
    shop.patch("ConfigMap", "stays", {"metadata": owner})
    assert f"would take ConfigMap {shop.namespace}/stays" in shop.apply(changed, "--recreate", CONSENT, code=2).stderr


def test_the_owner_of_another_sets_member_stays(shop, api):
    shop.apply([STAYS, config_map("owner")])
    theirs(shop).apply([config_map("member")])
    middle = api.create(
        manifest("v1", "Secret", "middle", namespace=shop.namespace, **owned_by(shop.get("ConfigMap", "owner")))
    )
    shop.patch("ConfigMap", "member", {"metadata": owned_by(middle)})
    assert f"belongs to the set {shop.namespace}/theirs" in shop.apply([STAYS], CONSENT).stdout
    assert shop.get("ConfigMap", "owner")


def test_a_crd_stays_for_another_sets_instance_that_has_an_owner(shop):
    definition, widget, kind = widgets(shop)
    shop.apply([STAYS, definition])
    theirs(shop).apply([widget, config_map("owner")])
    shop.patch(kind, "w", {"metadata": owned_by(shop.get("ConfigMap", "owner"))})
    assert list(Plan.of(shop, [STAYS], CONSENT, code=0).actions.values()) == ["keep"]


@pytest.mark.parametrize("newcomer", ["set", "stranger"])
def test_a_namespace_stays_for_what_moves_in_while_the_apply_waits(shop, api, newcomer):
    inner, (waited, release) = f"{shop.namespace}-inner", gate(shop)
    here = config_map("stays", namespace=shop.namespace)
    anywhere(shop, "apply", [here, manifest("v1", "Namespace", inner)])
    run = shop.capstan.start("apply", shop.source([here, waited]), "--set", f"{shop.namespace}/shop", "--wait", CONSENT)
    run.until_printed("no address")
    late = config_map("late", namespace=inner)
    anywhere(theirs(shop), "apply", [late]) if newcomer == "set" else api.create(late)
    release()
    assert f"take ConfigMap {inner}/late with it" in run.wait().stdout
    assert uid(api.get("Namespace", inner))
    assert Plan(anywhere(shop, "plan", [here, waited], "-o", "json").json).actions == {f"Namespace/{inner}": "keep"}


def test_a_later_delete_is_checked_again_after_a_wait(shop, api):
    shop.apply([STAYS, config_map("last"), marked(config_map("first"), {"capstan.dev/wave": "1"}), config_map("b")])
    shop.patch("ConfigMap", "first", {"metadata": {"finalizers": ["rig.test/slow"]}})
    run = shop.start_apply([STAYS, config_map("b")], "-o", "json")
    eventually(lambda: "deletionTimestamp" in shop.get("ConfigMap", "first")["metadata"])
    api.create(claim("data", namespace=shop.namespace, **owned_by(shop.get("ConfigMap", "last"))))
    shop.patch("ConfigMap", "first", {"metadata": {"finalizers": None}})
    assert outcomes(run.wait())["last"] == "done"
    assert shop.names("ConfigMap") == {"stays", "last", "b"}


@pytest.mark.parametrize("moment", ["before", "during"])
def test_an_approval_binds_what_goes_with_a_delete(shop, api, tmp_path, moment):
    (definition, widget, kind), (waited, release) = widgets(shop), gate(shop)
    shop.apply([STAYS, definition])
    api.path(kind)
    shop.plan([STAYS, waited], CONSENT, "--save", tmp_path / "plan", code=1)
    if moment == "before":
        api.create(widget)
    run = shop.start_apply([STAYS, waited], CONSENT, "--plan", tmp_path / "plan", "--wait")
    if moment == "during":
        run.until_printed("no address")
        api.create(widget)
        release()
    assert f"stale: it would now take Widget {shop.namespace}/w with it" in run.wait(2).stderr
    assert uid(shop.get(kind, "w"))


def test_what_arrives_while_an_apply_waits_its_turn_does_not_go_along(shop, api):
    shop.apply([STAYS, config_map("owner")])
    spec = {"holderIdentity": "another", "leaseDurationSeconds": 600}
    api.create(manifest("coordination.k8s.io/v1", "Lease", "capstan.shop", {"spec": spec}, namespace=shop.namespace))
    run = shop.start_apply([STAYS])
    run.until_printed("another apply")
    api.create(manifest("v1", "Secret", "late", namespace=shop.namespace, **owned_by(shop.get("ConfigMap", "owner"))))
    api.delete("Lease", "capstan.shop", shop.namespace)
    assert f"would now take Secret {shop.namespace}/late with it" in run.wait().stdout
    assert shop.get("ConfigMap", "owner")


def test_the_pods_of_a_workload_are_shown_and_not_bound(controlled_shop, tmp_path):
    shop = controlled_shop
    shop.apply([STAYS, deployment("web")])
    (pod,) = eventually(lambda: shop.plane.api.list("Pod", shop.namespace))
    plan = Plan.of(shop, [STAYS], "--save", tmp_path / "plan")
    assert [one["kind"] for one in plan["web"]["takesWithIt"]] == ["Pod", "ReplicaSet"]
    shop.plane.api.delete("Pod", pod["metadata"]["name"], shop.namespace)
    eventually(lambda: shop.plane.api.list("Pod", shop.namespace))
    shop.apply([STAYS], "--plan", tmp_path / "plan")


def test_a_schema_drops_no_stored_field_without_consent(shop, api, tmp_path):
    _, widget, kind = widgets(shop)

    def definition(*fields):
        return [crd(f"{shop.namespace}.test", crd_version(spec={name: {"type": "integer"} for name in fields}))]

    shop.apply(definition("size", "depth", "unused"))
    api.path(kind)
    api.create(widget | {"spec": {"size": 1, "depth": 2}})
    shop.apply(definition("size", "depth"))
    error = shop.apply(definition("size"), code=2).stderr
    assert f"the field spec.depth of Widget {shop.namespace}/w" in error and CONSENT in error
    (change,) = Plan.of(shop, definition("size"), CONSENT, "--save", tmp_path / "plan").changes
    assert [(one["object"]["name"], one["path"]) for one in change["lostFields"]] == [("w", "spec.depth")]
    assert "drops: spec.depth of Widget" in shop.plan(definition("size"), CONSENT, code=1).stdout
    api.create(widget | {"metadata": {"name": "new", "namespace": shop.namespace}, "spec": {"depth": 3}})
    assert "stale" in shop.apply(definition("size"), CONSENT, "--plan", tmp_path / "plan", code=2).stderr
    shop.apply(definition("size"), CONSENT)


def test_moving_the_ordinals_deletes_no_claim_without_consent(shop, api):
    moved = stateful_set(whenScaled="Delete")
    shop.apply([moved])
    for ordinal in range(2):
        api.create(claim(f"data-db-{ordinal}", namespace=shop.namespace))
    moved["spec"]["ordinals"] = {"start": 1}
    assert CONSENT in shop.apply([moved], code=2).stderr
    assert taken(Plan.of(shop, [moved], CONSENT)["db"]) == ["data-db-0"]
    shop.apply([moved], CONSENT)


def test_a_mark_that_asks_for_confirmation_or_is_unknown_protects(shop):
    options = "argocd.argoproj.io/sync-options"
    marks = {"approved": {options: "Prune=confirm"}, "consented": {options: "Delete=confirm"}}
    marks |= {"argo": {options: "Prune=never"}, "flux": {"kustomize.toolkit.fluxcd.io/prune": "false"}}
    marks |= {"helm": {"helm.sh/resource-policy": "retain"}}
    shop.apply([STAYS, *(config_map(name, annotations=mark) for name, mark in marks.items())])
    assert set(Plan.of(shop, [STAYS], code=0).actions.values()) == {"keep"}
    approval = {"argocd.argoproj.io/deletion-approved": "2027-01-01T00:00:00Z"}
    shop.patch("ConfigMap", "approved", {"metadata": {"annotations": approval}})
    shop.apply([STAYS])
    assert shop.names("ConfigMap") == {"stays", *marks} - {"approved"}
    shop.apply([STAYS], CONSENT)
    assert shop.names("ConfigMap") == {"stays", "argo", "flux", "helm"}


def test_the_guard_against_a_mass_prune_counts_the_selected_members(shop):
    members = [config_map(f"c{number}", labels={"app": ["web", "db"][number % 2]}) for number in range(40)]
    shop.apply(members)
    assert "20 of the set's 20 members" in shop.apply(members[1::2], "-l", "app=web", code=2).stderr
    assert len(shop.names("ConfigMap")) == 40


def test_nothing_that_a_member_names_is_pruned(shop):
    def web(**pod):
        return deployment("web", template=template("web", "web:1", **pod))

    volumes = [{"name": name, "configMap": {"name": name, "optional": name == "maybe"}} for name in ("needed", "maybe")]
    shop.apply([web(volumes=volumes), config_map("needed"), config_map("maybe")])
    assert f"is needed by Deployment {shop.namespace}/web" in shop.apply([web(volumes=volumes)]).stdout
    assert shop.names("ConfigMap") == {"needed"}
    shop.apply([web()])
    assert shop.names("ConfigMap") == set()


def test_the_lists_before_a_delete_do_not_multiply_with_the_namespaces(shop):
    def lists(count):
        one = replace(shop, name=f"of{count}")
        here = config_map(one.name, namespace=shop.namespace)
        anywhere(
            one, "apply", [here, *(manifest("v1", "Namespace", f"{shop.namespace}-{count}-{n}") for n in range(count))]
        )
        audit = shop.plane.audit()
        plan = anywhere(one, "plan", [here], CONSENT, "--allow-mass-prune", "-o", "json", code=1).json
        assert plan["summary"]["delete"] == count
        return len({event.uri for event in audit.requests if event.verb == "list"})

    assert lists(20) == lists(1)


def test_many_deletes_are_dry_run_only_where_something_could_refuse_them(edge):
    shop, plane = edge, edge.plane
    shop.apply([manifest("v1", kind, f"n{number}") for kind in ("ConfigMap", "ServiceAccount") for number in range(12)])
    with Webhook(plane) as webhook:
        webhook.review = lambda request: deny("not this one") if request["name"] == "n7" else allow()
        webhook.install(shop.namespace, ["serviceaccounts"], ["DELETE"])
        audit = plane.audit()
        assert "not this one" in shop.run("destroy", "--yes", code=2).stderr
    assert audit.writes == []
    assert {event.resource for event in audit.requests if event.verb == "delete"} == {"serviceaccounts"}
