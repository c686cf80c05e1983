"""Verdicts and root causes, on objects given in a file."""

import json

import pytest
import yaml

from rig.capi import LATELY, LONG_AGO, Workload, counts, reference, set_conditions


@pytest.fixture
def prod():
    return Workload()


@pytest.fixture
def status(offline, prod):
    def judge():
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": prod.objects})
        result = offline("inspect", "prod", "-f", "-", "-o", "json", stdin=text, code=None)
        assert result.code == int("rootCause" in result.json)
        return result.json

    return judge


@pytest.fixture
def verdict(status):
    """The verdict, and the root cause as KIND/NAME."""

    def judge():
        found = status()
        cause = [f"{cause['kind']}/{cause['name']}" for cause in [found.get("rootCause")] if cause]
        return " ".join([found["verdict"].removeprefix("VERDICT_").lower(), *cause])

    return judge


def find(status, kind, name):
    return next(obj for obj in status["objects"] if (obj["kind"], obj["name"]) == (kind, name))


def break_node(machine, since=LATELY):
    set_conditions(machine, since, NodeHealthy="False/NodeNotHealthy/kubelet is down", Ready="False", Available="False")


def provision(machine):
    machine["status"] |= {"phase": "Provisioning", "initialization": {}, "nodeRef": None}
    set_conditions(machine, InfrastructureReady="False/NotReady", Ready="False", Available="False")


def delete(*objects):
    for obj in objects:
        obj["metadata"]["deletionTimestamp"] = LATELY
        set_conditions(obj, Deleting="True")


def fail(machine):
    machine["status"]["deprecated"] = {"v1beta1": {"failureReason": "CreateError", "failureMessage": "no capacity"}}


def test_a_settled_cluster_has_no_root_cause(verdict):
    assert verdict() == "well"


def test_a_cluster_that_no_controller_has_seen_is_its_own_cause(prod, verdict, status):
    prod.remove("MetalCluster")
    for obj in prod.objects:
        del obj["status"]
    assert verdict() == "progressing Cluster/prod"
    assert find(status(), "MachineDeployment", "prod-md")["replicas"] == {"desired": 2}


def test_of_new_objects_the_uppermost_is_the_cause(prod, verdict):
    for kind in ("Machine", "KubeadmConfig", "MetalMachine"):
        del prod.get(kind, "md-1")["status"]
    assert verdict() == "progressing Machine/prod-md-1"


def test_a_status_of_an_older_generation_is_not_believed(prod, verdict):
    prod.deployment["metadata"]["generation"] = 2
    assert verdict() == "progressing MachineDeployment/prod-md"


def test_phase_provisioned_with_the_control_plane_down_names_the_machine(prod, verdict, status):
    set_conditions(prod.cluster, Available="False", ControlPlaneAvailable="False")
    set_conditions(prod.plane, Available="False")
    set_conditions(prod.get("Machine", "cp-1"), APIServerPodHealthy="False/Failed/CrashLoopBackOff", Ready="False")
    break_node(prod.get("Machine", "md-0"), LONG_AGO)
    assert verdict() == "degraded Machine/prod-cp-1"
    cause = status()["rootCause"]
    assert [step["kind"] for step in cause["path"]] == ["Cluster", "KubeadmControlPlane", "Machine"]
    assert (cause["since"], cause["why"]) == (LATELY, "APIServerPodHealthy is False (Failed): CrashLoopBackOff")


def test_machines_that_cannot_be_seen_are_not_blamed(prod, verdict):
    set_conditions(prod.cluster, Available="False", RemoteConnectionProbe="False/ProbeFailed")
    for machine in (obj for obj in prod.objects if obj["kind"] == "Machine"):
        set_conditions(machine, NodeHealthy="Unknown/ConnectionDown", Ready="Unknown", Available="False")
    assert verdict() == "degraded Cluster/prod"


@pytest.mark.parametrize(("removed", "cause"), [((), "MetalCluster/prod"), (("MetalCluster",), "Cluster/prod")])
def test_everything_waits_for_the_infrastructure(prod, verdict, removed, cause):
    prod.cluster["status"]["initialization"] = {}
    set_conditions(prod.cluster, InfrastructureReady="False", Available="False")
    prod.objects[1]["status"] = {}
    provision(prod.get("Machine", "md-0"))
    prod.remove(*removed)
    assert verdict() == f"progressing {cause}"


def test_a_provider_is_read_by_the_old_contract_too(prod, verdict):
    provision(prod.get("Machine", "md-1"))
    prod.get("MetalMachine", "md-1")["status"] = {"ready": False, "failureMessage": "no such image"}
    assert verdict() == "failed MetalMachine/prod-md-1"


def test_a_providers_own_conditions_and_fields_do_not_count(prod, verdict):
    provider = prod.get("MetalMachine", "md-1")
    set_conditions(provider, DiskPressure="False")
    provider["status"]["phase"] = {"name": "up"}
    assert verdict() == "well"


def test_bootstrap_comes_before_infrastructure(prod, verdict):
    provision(prod.get("Machine", "md-1"))
    for kind in ("KubeadmConfig", "MetalMachine"):
        prod.get(kind, "md-1")["status"]["initialization"] = {}
        set_conditions(prod.get(kind, "md-1"), Ready="False")
    assert verdict() == "progressing KubeadmConfig/prod-md-1"


@pytest.mark.parametrize(("present", "cause"), [(True, "HostedControlPlane/hosted"), (False, "Cluster/prod")])
def test_a_control_plane_may_be_of_any_kind(prod, verdict, present, cause):
    prod.objects = [obj for obj in prod.objects if "-cp" not in obj["metadata"]["name"]]
    prod.cluster["spec"]["controlPlaneRef"] = reference("HostedControlPlane", "hosted")
    if present:
        hosted = prod.add("HostedControlPlane", "hosted", None, {}, {"initialized": True, "ready": True})
    assert verdict() == "well"

    prod.cluster["status"]["initialization"]["controlPlaneInitialized"] = False
    set_conditions(prod.cluster, ControlPlaneInitialized="False", Available="False")
    provision(prod.get("Machine", "md-0"))
    if present:
        hosted["status"] = {"ready": False}
    assert verdict() == f"progressing {cause}"


def test_a_failed_worker_outranks_a_rollout_of_the_control_plane(prod, verdict):
    set_conditions(prod.plane, RollingOut="True")
    provision(prod.get("Machine", "cp-2"))
    assert verdict() == "progressing Machine/prod-cp-2"
    fail(prod.get("Machine", "md-1"))
    assert verdict() == "failed Machine/prod-md-1"


def test_a_failure_that_is_being_remediated_is_not_final(prod, verdict):
    machine = prod.get("Machine", "md-1")
    fail(machine)
    set_conditions(machine, OwnerRemediated="False/WaitingForRemediation")
    assert verdict() == "degraded Machine/prod-md-1"
    delete(machine)
    assert verdict() == "progressing Machine/prod-md-1"


def test_of_like_causes_the_oldest_is_named(prod, verdict):
    break_node(prod.get("Machine", "md-0"))
    break_node(prod.get("Machine", "md-1"), LONG_AGO)
    assert verdict() == "degraded Machine/prod-md-1"


def test_a_node_that_has_just_joined_is_not_degraded(prod, verdict):
    machine = prod.get("Machine", "md-0")
    machine["metadata"]["creationTimestamp"] = "2026-03-01T11:58:00Z"
    break_node(machine)
    assert verdict() == "progressing Machine/prod-md-0"


def test_old_machines_are_not_what_holds_a_rollout_up(prod, verdict, status):
    for suffix in ("md-0", "md-1"):
        set_conditions(prod.get("Machine", suffix), UpToDate="False")
    set_conditions(prod.machine_set, MachinesUpToDate="False")
    set_conditions(prod.deployment, MachinesUpToDate="False", RollingOut="True")
    prod.deployment["spec"]["paused"] = True
    assert verdict() == "progressing MachineDeployment/prod-md"
    assert "spec.paused" in status()["rootCause"]["next"]

    new = prod.add("MachineSet", "prod-new", prod.deployment, {"replicas": 1}, counts(0))
    set_conditions(new, ScalingUp="True/ScalingUp/the template does not exist")
    assert verdict() == "progressing MachineSet/prod-new"


def test_a_halted_rollout_with_nothing_to_roll_out_is_well(prod, verdict, status):
    prod.deployment["spec"]["paused"] = True
    deployment = find(status(), "MachineDeployment", "prod-md")
    assert (verdict(), deployment["paused"], deployment["rolloutPaused"]) == ("well", False, True)


def test_a_pause_is_the_cause_where_it_was_set(prod, verdict, status):
    for obj in (prod.deployment, prod.machine_set):
        obj["metadata"]["annotations"] = {"cluster.x-k8s.io/paused": ""}
    assert verdict() == "paused MachineDeployment/prod-md"
    assert not find(status(), "Machine", "prod-md-0")["paused"]
    prod.cluster["spec"]["paused"] = True
    fail(prod.get("Machine", "md-0"))
    assert verdict() == "paused Cluster/prod"


def test_a_deletion_waits_for_what_is_being_deleted(prod, verdict):
    delete(prod.cluster)
    break_node(prod.get("Machine", "cp-0"))
    assert verdict() == "deleting Cluster/prod"
    delete(prod.deployment, prod.machine_set, prod.get("Machine", "md-1"), prod.get("MetalMachine", "md-1"))
    assert verdict() == "deleting MetalMachine/prod-md-1"


def test_a_pool_is_judged_by_its_nodes(prod, verdict):
    up = {"bootstrapDataSecretCreated": True, "infrastructureProvisioned": True}
    old = {"readyReplicas": 2, "availableReplicas": 2}
    status = counts(2) | {"phase": "Running", "initialization": up, "deprecated": {"v1beta1": old}}
    prod.add("MachinePool", "prod-pool", prod.cluster, {"replicas": 2}, status)
    assert verdict() == "well"
    del old["readyReplicas"]
    assert verdict() == "progressing MachinePool/prod-pool"


def test_a_gate_declares_its_polarity(prod, verdict):
    machine = prod.get("Machine", "md-0")
    machine["spec"]["readinessGates"] = [{"conditionType": "Overheating", "polarity": "Negative"}]
    set_conditions(machine, Overheating="False")
    assert verdict() == "well"
    set_conditions(machine, Overheating="True")
    assert verdict() == "degraded Machine/prod-md-0"


def test_a_class_is_the_cause_only_if_the_topology_waits_for_it(prod, verdict):
    prod.cluster["spec"]["topology"] = {"classRef": {"name": "standard"}}
    set_conditions(prod.add("ClusterClass", "standard", None, {}, {}), VariablesReady="False/VariableDiscoveryFailed")
    assert verdict() == "well"
    set_conditions(prod.cluster, TopologyReconciled="False/ClusterClassNotReconciled")
    assert verdict() == "degraded ClusterClass/standard"


def test_an_owner_with_another_uid_is_not_the_parent(prod, status):
    prod.machine_set["metadata"]["uid"] = "new"
    prod.get("Machine", "md-0")["metadata"]["ownerReferences"][0]["uid"] = "old"
    prod.get("Machine", "md-1")["metadata"]["ownerReferences"][0]["uid"] = "new"
    assert [find(status(), "Machine", f"prod-md-{n}")["parent"]["kind"] for n in (0, 1)] == ["Cluster", "MachineSet"]


def test_owners_in_a_cycle_are_all_shown(prod, status):
    prod.deployment["metadata"]["ownerReferences"] = [{"kind": "Machine", "name": "prod-md-0"}]
    assert find(status(), "MachineDeployment", "prod-md")["parent"] == {"kind": "Cluster", "name": "prod"}


@pytest.mark.parametrize(
    ("broken", "path"),
    [
        ("soon", "status"),
        ({"observedGeneration": 1, "conditions": {"Ready": True}}, "status.conditions"),
        ({"observedGeneration": 1, "conditions": [{"type": "Ready"}, 7]}, "status.conditions"),
        ({"observedGeneration": 1, "initialization": []}, "status.initialization"),
        ({"observedGeneration": 1, "certificatesExpiryDate": "next year"}, "status.certificatesExpiryDate"),
    ],
)
def test_a_malformed_status_spoils_only_its_own_object(prod, status, broken, path):
    before = status()
    prod.get("Machine", "md-0")["status"] = broken
    after = status()
    assert [new["name"] for new, old in zip(after["objects"], before["objects"], strict=True) if new != old] == [
        "prod-md-0"
    ]
    assert find(after, "Machine", "prod-md-0")["malformed"] == [path]


def test_the_tree_groups_like_machines(offline):
    prod = Workload(workers=40)
    break_node(prod.get("Machine", "md-7"))
    prod.get("Machine", "md-7")["status"]["conditions"][-3]["message"] = "\x1b[2Jgone"
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": prod.objects})
    tree = offline("inspect", "-f", "-", stdin=text, code=1).stdout
    assert "39 Machines" in tree and "3 Machines" in tree and "Machine/prod-md-7" in tree
    assert "\x1b" not in tree and len(tree.splitlines()) < 20
    assert offline("inspect", "-f", "-", "--expand", stdin=text, code=1).stdout.count("─ Machine/") == 43
    assert "\x1b[32mwell" in offline("inspect", "-f", "-", "--color=always", stdin=text, code=1).stdout


def test_an_object_without_its_cluster_is_judged_alone(offline, prod):
    machine = prod.get("Machine", "md-0")
    fail(machine)
    answer = offline("inspect", "-f", "-", "-o", "json", stdin=json.dumps(machine), code=1).json
    assert (answer["clusters"], [obj["verdict"] for obj in answer["objects"]]) == ([], ["VERDICT_FAILED"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same(offline, prod, encoding):
    text = yaml.safe_dump_all(prod.objects)
    saved = text.replace("\n", "\r\n").encode(encoding)
    assert offline("inspect", "-f", "-", stdin=saved).stdout == offline("inspect", "-f", "-", stdin=text).stdout


CLUSTER = "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {name: a}\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "there is no object of Cluster API"),
        ("a: [\n", "in.yaml:"),
        (CLUSTER.replace("v1beta2", "v1alpha4"), "Capstan reads v1beta2 and v1beta1"),
        (CLUSTER.replace("name: a", ""), "has no name"),
        (f"{CLUSTER}---\n{CLUSTER}", "in.yaml:5"),
    ],
)
def test_a_bad_file_is_named(offline, tree, text, words):
    assert words in offline("inspect", "-f", tree({"in.yaml": text}) / "in.yaml", code=2).stderr
