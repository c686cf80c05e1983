"""Verdicts and root causes, on objects given in a file."""

import json
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from rig.capi import CORE, LATELY, LONG_AGO, Workload, counts, reference, set_conditions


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


def fail(machine, ready=False):
    machine["status"]["deprecated"] = {"v1beta1": {"failureReason": "CreateError", "failureMessage": "no capacity"}}
    set_conditions(machine, Ready=str(ready))


def just_now(minutes_ago=0):
    return (datetime.now(UTC) - timedelta(minutes=minutes_ago)).strftime("%Y-%m-%dT%H:%M:%SZ")


def template(prod, name, cloned_from=None):
    annotations = {f"{CORE}/cloned-from-name": cloned_from} if cloned_from else {}
    metadata = {"name": name, "namespace": prod.namespace, "annotations": annotations}
    prod.objects.append({"apiVersion": f"infrastructure.{CORE}/v1", "kind": "MetalTemplate", "metadata": metadata})
    return {"apiGroup": f"infrastructure.{CORE}", "kind": "MetalTemplate", "name": name}


def from_class(prod):
    """Make `prod` a cluster whose workers come from the class's template `small`, and return the class."""
    workers = [{"name": "md", "class": "worker", "replicas": 2}]
    topology = {"version": "v1.34.1", "controlPlane": {"replicas": 3}, "workers": {"machineDeployments": workers}}
    prod.cluster["spec"]["topology"] = topology | {"classRef": {"name": "standard"}}
    prod.deployment["metadata"]["labels"] |= {f"topology.{CORE}/owned": "", f"topology.{CORE}/deployment-name": "md"}
    prod.deployment["spec"]["template"]["spec"]["infrastructureRef"] = template(prod, "copy", cloned_from="small")
    worker = {"class": "worker", "infrastructure": {"templateRef": template(prod, "small")}}
    return prod.add("ClusterClass", "standard", None, {"workers": {"machineDeployments": [worker]}}, {})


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


def test_a_young_node_that_was_ready_and_is_not_is_degraded(prod, verdict):
    machine = prod.get("Machine", "md-0")
    machine["metadata"]["creationTimestamp"] = "2026-03-01T11:58:00Z"
    set_conditions(machine, "2026-03-01T11:59:00Z", InfrastructureReady="True")
    break_node(machine)
    assert verdict() == "degraded Machine/prod-md-0"
    # It has been unavailable from the start, however long its Node took to appear.
    machine["metadata"]["creationTimestamp"] = "2026-03-01T10:00:00Z"
    set_conditions(machine, "2026-03-01T10:00:01Z", Available="False")
    assert verdict() == "progressing Machine/prod-md-0"


def test_a_provider_that_is_provisioned_before_it_is_ready_is_starting(prod, verdict):
    set_conditions(prod.get("MetalMachine", "md-0"), Ready="False")
    assert verdict() == "degraded MetalMachine/prod-md-0"
    provision(prod.get("Machine", "md-0"))
    assert verdict() == "progressing MetalMachine/prod-md-0"


def test_the_conditions_win_over_an_old_failure(prod, verdict):
    fail(prod.get("Machine", "md-0"), ready=True)
    fail(prod.get("MetalMachine", "md-0"), ready=True)
    assert verdict() == "well"


def test_of_stale_deployments_the_one_that_lacks_machines_is_named(prod, verdict):
    for name, replicas in {"prod-a": 0, "prod-b": 3}.items():
        prod.add("MachineDeployment", name, prod.cluster, {"replicas": replicas}, counts(0))["metadata"][
            "generation"
        ] = 2
    assert verdict() == "progressing MachineDeployment/prod-b"


@pytest.mark.parametrize(
    ("condition", "value", "answer"),
    [
        ("TopologyReconciled", "True", "progressing Cluster/prod"),
        ("TopologyReconciled", "False/ReconcileFailed", "progressing Cluster/prod"),
        ("ControlPlaneInitialized", "True", "well"),
        ("AuditedByAThirdParty", "True", "well"),
    ],
)
def test_a_condition_counts_only_for_its_own_generation(prod, verdict, condition, value, answer):
    prod.cluster["metadata"]["generation"] = prod.cluster["status"]["observedGeneration"] = 2
    set_conditions(prod.cluster, **{condition: value})
    prod.cluster["status"]["conditions"][-1]["observedGeneration"] = 1
    assert verdict() == answer


@pytest.mark.parametrize(
    ("kind", "conditions"),
    [
        ("Cluster", {"TopologyReconciled": "False/ReconcileFailed"}),
        ("KubeadmControlPlane", {"Available": "Unknown/InspectionFailed"}),
        ("MachineDeployment", {"MachinesReady": "Unknown/InternalError"}),
        ("Machine", {"EtcdMemberHealthy": "Unknown/InspectionFailed", "Ready": "Unknown", "Available": "False"}),
        ("Machine", {"Ready": "Unknown", "Available": "False"}),
    ],
)
def test_what_a_controller_retries_counts_once_it_has_lasted(prod, verdict, kind, conditions):
    obj = next(obj for obj in prod.objects if obj["kind"] == kind)
    set_conditions(obj, just_now(), **conditions)
    assert verdict() == f"progressing {kind}/{obj['metadata']['name']}"
    set_conditions(obj, LATELY, **conditions)
    assert verdict() == f"degraded {kind}/{obj['metadata']['name']}"


def test_an_old_error_does_not_count_where_the_new_condition_is_unknown(prod, verdict):
    machine = prod.get("Machine", "cp-0")
    set_conditions(
        machine, just_now(), EtcdMemberHealthy="Unknown/InspectionFailed", Ready="Unknown", Available="False"
    )
    old = {"type": "EtcdMemberHealthy", "status": "False", "severity": "Error", "reason": "EtcdMemberUnhealthy"}
    machine["status"]["deprecated"] = {"v1beta1": {"conditions": [old]}}
    assert verdict() == "progressing Machine/prod-cp-0"


def test_a_control_plane_may_be_unavailable_while_a_member_joins(prod, verdict):
    set_conditions(prod.cluster, just_now(3), Available="False", ControlPlaneAvailable="False")
    set_conditions(prod.plane, just_now(3), Available="False")
    assert verdict() == "degraded KubeadmControlPlane/prod-cp"
    for obj in (prod.cluster, prod.plane):
        set_conditions(obj, just_now(4), ScalingUp="True")
    provision(prod.get("Machine", "cp-2"))
    assert verdict() == "progressing Machine/prod-cp-2"


def test_a_deletion_degrades_a_cluster_only_once_it_is_stuck(prod, verdict):
    set_conditions(prod.cluster, Available="False")
    delete(machine := prod.get("Machine", "md-0"))
    assert verdict() == "degraded Machine/prod-md-0"
    set_conditions(machine, just_now(), Deleting="True")
    assert verdict() == "progressing Machine/prod-md-0"


def test_a_remediation_that_someone_asked_for_is_ordinary_work(prod, verdict):
    asked = {"HealthCheckSucceeded": "False/HasRemediateAnnotation", "Ready": "False", "Available": "False"}
    set_conditions(machine := prod.get("Machine", "md-0"), **asked, OwnerRemediated="False/WaitingForRemediation")
    set_conditions(prod.machine_set, Remediating="True")
    assert verdict() == "progressing Machine/prod-md-0"
    set_conditions(machine, OwnerRemediated="False/CannotBeRemediated")
    assert verdict() == "degraded Machine/prod-md-0"


def test_a_health_check_is_as_well_as_its_machines(prod, status):
    check = prod.add("MachineHealthCheck", "prod", prod.cluster, {}, {"expectedMachines": 2, "currentHealthy": 1})
    set_conditions(check, RemediationAllowed="False/TooManyUnhealthy")
    verdicts = [find(status(), "MachineHealthCheck", "prod")["verdict"]]
    for change, suffix in ((provision, "md-0"), (break_node, "md-1")):
        change(prod.get("Machine", suffix))
        verdicts.append(find(status(), "MachineHealthCheck", "prod")["verdict"])
    assert verdicts == ["VERDICT_WELL", "VERDICT_PROGRESSING", "VERDICT_DEGRADED"]


def test_a_missing_template_counts_while_it_is_needed(prod, verdict, status):
    prod.plane["spec"]["machineTemplate"] = {"spec": {"infrastructureRef": template(prod, "big") | {"name": "typo"}}}
    assert verdict() == "well"
    set_conditions(prod.plane, ScalingUp="True")
    assert verdict() == "degraded KubeadmControlPlane/prod-cp"
    assert status()["rootCause"]["why"] == "its template MetalTemplate typo does not exist"
    prod.remove("MetalTemplate")  # a file with no such object says nothing about them
    assert verdict() == "progressing KubeadmControlPlane/prod-cp"


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"version": "v1.35.0"}, "KubeadmControlPlane prod-cp is not at v1.35.0 yet"),
        ({"controlPlane": {"replicas": 5}}, "KubeadmControlPlane prod-cp does not ask for 5 replicas yet"),
        ({"workers": {"machineDeployments": [{"name": "gpu"}]}}, "its topology's MachineDeployment gpu does not exist"),
    ],
)
def test_a_topology_is_well_only_once_it_has_reached_its_objects(prod, verdict, status, change, why):
    from_class(prod)
    assert verdict() == "well"
    prod.cluster["spec"]["topology"] |= change
    assert verdict() == "progressing Cluster/prod"
    assert status()["rootCause"]["why"].startswith(why)


def test_an_edit_of_the_class_counts_before_any_status_tells_of_it(prod, verdict):
    standard = from_class(prod)
    standard["metadata"]["generation"] = standard["status"]["observedGeneration"] = 2
    assert verdict() == "well"
    standard["spec"]["workers"]["machineDeployments"][0]["infrastructure"]["templateRef"] = template(prod, "large")
    assert verdict() == "progressing Cluster/prod"


def test_a_new_template_counts_before_any_status_tells_of_it(prod, verdict):
    prod.deployment["spec"]["template"] = {"spec": {"version": "v1.35.0"}}
    assert verdict() == "progressing MachineDeployment/prod-md"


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
