"""Plans, waits and the status of sets with objects of Cluster API. The tests play its controllers."""

import copy

import pytest

from rig.capi import GROUPS, Workload, install, load, reference, set_conditions, write_status

MEMBERS = ("Cluster", "KubeadmControlPlane", "MachineDeployment")


@pytest.fixture(scope="module")
def plane(private_plane):
    plane = private_plane()
    install(plane.api)
    return plane


@pytest.fixture
def prod(shop, api, namespace):
    """A cluster that is well, whose uppermost objects are members of `shop`."""
    prod = Workload(namespace=namespace)
    load(api, prod.objects)
    shop.apply(manifests(prod), "--force-conflicts", "--wait")
    return prod


def manifests(prod):
    def manifest(obj):
        metadata = {key: obj["metadata"][key] for key in ("name", "labels")}
        return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata, "spec": obj["spec"]}

    return copy.deepcopy([manifest(obj) for obj in prod.objects if obj["kind"] in MEMBERS])


def set_ready(api, machine, ready):
    set_conditions(machine, Ready=f"{ready}/Tested/the kubelet says so")
    write_status(api, machine)


def health(result):
    return {it["object"]["kind"]: (it["health"], it.get("message", "")) for it in result.json["members"]}


def test_status_judges_each_member_by_its_tree(shop, api, prod):
    set_ready(api, prod.get("Machine", "md-1"), False)
    blamed = ("HEALTH_IN_PROGRESS", "degraded: Machine prod-md-1: Ready is False (Tested): the kubelet says so")
    expected = {"Cluster": blamed, "MachineDeployment": blamed, "KubeadmControlPlane": ("HEALTH_CURRENT", "")}
    assert health(shop.run("status", "-o", "json")) == expected


def test_a_wait_names_the_root_cause_and_ends_with_it(shop, api, prod):
    set_ready(api, machine := prod.get("Machine", "cp-0"), False)
    waiting = shop.start_apply(manifests(prod), "--wait")
    waiting.until_printed("Machine prod-cp-0: Ready is False")
    set_ready(api, machine, True)
    waiting.wait()


def test_a_wait_ends_at_a_failed_machine(shop, api, prod):
    machine = prod.get("Machine", "md-0")
    machine["status"]["deprecated"] = {"v1beta1": {"failureMessage": "no capacity"}}
    set_ready(api, machine, False)
    assert "not healthy: Machine prod-md-0: no capacity" in shop.apply(manifests(prod), "--wait", code=2).stderr


def test_a_wait_outlasts_a_status_that_is_well_before_the_rollout(shop, api, prod):
    prod.deployment["spec"]["template"] = {"spec": {"version": "v1.35.0"}}
    waiting = shop.start_apply(manifests(prod), "--wait", "--force-conflicts")
    waiting.until(lambda: shop.get("MachineDeployment", "prod-md")["metadata"]["generation"] == 2)
    prod.deployment["status"]["observedGeneration"] = 2
    write_status(api, prod.deployment)
    waiting.until_printed("MachineSet prod-md still has Machines of an older template")
    api.delete("MachineSet", "prod-md", shop.namespace)
    waiting.wait()


@pytest.mark.parametrize("rolled_out", [True, False])
def test_a_wait_prunes_an_old_template_once_no_machine_set_needs_it(shop, api, prod, rolled_out):
    template = {"apiVersion": f"{GROUPS['MetalMachineTemplate']}/v1beta2", "kind": "MetalMachineTemplate"}
    shop.apply([*manifests(prod), template | {"metadata": {"name": "old"}}])
    spec = {"replicas": 1, "template": {"spec": {"infrastructureRef": reference("MetalMachineTemplate", "old")}}}
    load(api, [Workload("other", shop.namespace).add("MachineSet", "user", None, spec, {})])
    assert "An apply with --wait deletes it" in shop.plan(manifests(prod)).stdout
    set_ready(api, machine := prod.get("Machine", "md-0"), False)
    waiting = shop.start_apply(manifests(prod), "--wait")
    waiting.until_printed("Machine prod-md-0")
    if rolled_out:
        shop.patch("MachineSet", "user", {"spec": {"replicas": 0}})
    set_ready(api, machine, True)
    waiting.wait()
    assert shop.names("MetalMachineTemplate") == (set() if rolled_out else {"old"})


def test_whoever_may_not_see_the_tree_is_told_so(shop, plane, prod):
    user = plane.user()
    rules = [{"apiGroups": [GROUPS[kind]], "resources": [f"{kind.lower()}s"], "verbs": ["get"]} for kind in MEMBERS[1:]]
    plane.grant(user, [*rules, {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}], shop.namespace)
    result = shop.capstan.using(user.kubeconfig)("status", *shop.flags, "-o", "json", code=None)
    state, message = health(result)["MachineDeployment"]
    assert state == "HEALTH_CURRENT" and message.startswith("judged by its own status only")


def test_a_plan_says_which_machines_roll_in_every_format(shop, prod):
    prod.plane["spec"] |= {"version": "v1.35.0"}
    prod.deployment["spec"] |= {"replicas": 5}
    lines = [
        f"KubeadmControlPlane {shop.namespace}/prod-cp: replaces 3 Machines (it goes to v1.35.0)",
        f"MachineDeployment {shop.namespace}/prod-md: scales from 2 to 5",
    ]

    def plan(*flags):
        return shop.plan(manifests(prod), "--force-conflicts", *flags, code=1)

    for flags in ((), ("--read-only",)):
        assert [line for line in lines if line not in plan(*flags).stdout] == []
    assert "replaces 3 Machines" in plan("-o", "markdown").stdout
    effects = [effect for change in plan("-o", "json").json["changes"] for effect in change.get("machines", [])]
    assert effects[0]["replaced"] == {"count": 3, "names": ["prod-cp-0", "prod-cp-1", "prod-cp-2"]}


def test_machines_are_read_only_for_a_change_that_can_replace_them(shop, plane, prod):
    def reads_machines():
        audit = plane.audit()
        shop.plan(manifests(prod), "--force-conflicts", code=None)
        return any("/machines?" in event.uri for event in audit.requests)

    assert not reads_machines()
    prod.deployment["spec"] |= {"replicas": 3, "minReadySeconds": 5}
    assert not reads_machines()
    prod.plane["spec"] |= {"version": "v1.35.0"}
    assert reads_machines()
