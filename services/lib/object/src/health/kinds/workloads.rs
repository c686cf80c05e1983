//! What runs Pods or virtual machines, and what scales them.

use serde_json::Value;

use super::row::{Need::*, Row};
use crate::{
    health::{
        general::NO_STATUS,
        status::{condition, describe, number, unmet},
        verdict::Verdict,
    },
    references::text,
};

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    Row("apps.kruise.io", "CloneSet StatefulSet", &[
        Has("status.observedGeneration"), NoFault, Reaches("status.readyReplicas", "spec.replicas"), Rule(updated),
    ]),
    Row("apps.kruise.io", "DaemonSet", &[
        Has("status.observedGeneration"), Reaches("status.numberReady", "status.desiredNumberScheduled"), Rule(updated),
    ]),
    Row("apps.kruise.io", "BroadcastJob", &[FailsAt("status.phase", "failed"), Rule(broadcast)]),
    Row("apps.kruise.io", "AdvancedCronJob", &[]),
    Row("game.kruise.io", "GameServer",
        &[Is("status.currentState", "Ready"), Is("status.podStatus.conditions.*.status", "True"), NoFault]),
    Row("apps.openshift.io", "DeploymentConfig", &[
        True("Progressing"), Usual,
        Reaches("status.updatedReplicas", "spec.replicas"), Reaches("status.availableReplicas", "spec.replicas"),
    ]),
    Row("keda.sh", "ScaledJob ScaledObject", &[True("Ready"), NotTrue("Fallback")]),
    Row("keda.sh", "ClusterTriggerAuthentication TriggerAuthentication", &[]),
    Row("autoscaling.k8s.io", "VerticalPodAutoscaler", &[NotTrue("ConfigUnsupported")]),

    Row("serving.knative.dev operator.knative.dev", "*", &[True("Ready")]),
    // The old model is still served, and so it is ready, while the new one fails to load.
    Row("serving.kserve.io", "InferenceService",
        &[True("Ready"), Is("status.modelStatus.transitionStatus", "UpToDate|")]),
    Row("camel.apache.org", "Integration Pipe", &[True("Ready")]),
    Row("core.spinkube.dev", "SpinApp", &[Usual]),

    Row("kubevirt.io", "VirtualMachine", &[Rule(virtual_machine)]),
    Row("kubevirt.io", "VirtualMachineInstance",
        &[Exempt("status.phase", "Succeeded"), FailsAt("status.phase", "Failed"), True("Ready")]),
    Row("cdi.kubevirt.io", "DataVolume", &[Is("status.phase", "Succeeded|WaitForFirstConsumer|PendingPopulation")]),

    // A streaming application never ends. FAILED comes only after the last retry.
    Row("sparkoperator.k8s.io", "SparkApplication", &[
        Is("status.applicationState.state", "RUNNING|COMPLETED|SUSPENDED"),
        FailsAt("status.applicationState.state", "FAILED"),
    ]),
    Row("flink.apache.org", "FlinkDeployment FlinkSessionJob", &[Is("status.error", ""), Rule(flink)]),
    Row("ray.io", "RayCluster", &[Is("status.state", "ready|suspended")]),
    Row("ray.io", "RayJob",
        &[Is("status.jobDeploymentStatus", "Complete|Suspended"),
          FailsAt("status.jobDeploymentStatus", "Failed|ValidationFailed")]),
    Row("kubeflow.org", "MPIJob PaddleJob PyTorchJob TFJob XGBoostJob", &[FailsOn("Failed"), True("Succeeded")]),
    Row("numaflow.numaproj.io", "InterStepBufferService MonoVertex Pipeline Vertex",
        &[Is("status.phase", "Running|Paused"), NoFault]),
    Row("numaplane.numaproj.io", "*", &[Is("status.phase", "Deployed"), Rule(children)]),
];

/// OpenKruise leaves as many Pods on the old revision as its partition says, which is a number or a share.
fn updated(workload: &Value) -> Option<Verdict> {
    let (strategy, status) = (&workload["spec"]["updateStrategy"], &workload["status"]);
    let first = |values: [&Value; 2]| values.into_iter().find_map(number).unwrap_or(0);
    let all = first([&status["desiredNumberScheduled"], &workload["spec"]["replicas"]]);
    let partition = strategy["rollingUpdate"].get("partition").unwrap_or(&strategy["partition"]);
    let share = text(partition).strip_suffix('%').and_then(|share| share.parse::<i64>().ok());
    let left = share.map(|share| all.saturating_mul(share).saturating_add(99) / 100).or(number(partition)).unwrap_or(0);
    let (updated, wanted) =
        (first([&status["updatedNumberScheduled"], &status["updatedReplicas"]]), all.saturating_sub(left));
    let is_short = updated < wanted && strategy["type"] != "OnDelete";
    is_short.then(|| Verdict::in_progress(format!("{updated} of {wanted} Pods are updated")))
}

/// A job that is never to complete stays running, to serve the nodes that are yet to come.
fn broadcast(job: &Value) -> Option<Verdict> {
    let status = &job["status"];
    let is_standing = job["spec"]["completionPolicy"]["type"] == "Never" && status["phase"] == "running";
    let is_done = status["phase"] == "completed" || is_standing && status["succeeded"] == status["desired"];
    (!is_done).then(|| Verdict::in_progress("it has not completed"))
}

fn virtual_machine(machine: &Value) -> Option<Verdict> {
    let (spec, status) = (&machine["spec"], &machine["status"]);
    let may_rest = spec["running"] == false || !["", "Always"].contains(&text(&spec["runStrategy"]));
    unmet(machine, status, "Ready").filter(|_| !(may_rest && status["printableStatus"] == "Stopped"))
}

fn flink(deployment: &Value) -> Option<Verdict> {
    let status = &deployment["status"];
    let fields = ["/reconciliationStatus/state", "/jobStatus/state", "/jobManagerDeploymentStatus"];
    let [spec, job, manager] = fields.map(|path| status.pointer(path).map_or("", text));
    Some(Verdict::in_progress(match (spec, job, manager) {
        (_, "", "") => NO_STATUS.into(),
        ("UPGRADING" | "ROLLING_BACK" | "ROLLED_BACK", ..) => format!("its spec is {spec}"),
        // A session cluster has no job, and a session job no manager.
        (_, "SUSPENDED" | "FINISHED", _) | (_, "RUNNING" | "", "READY" | "") => return None,
        (_, "CANCELED", _) if deployment["spec"]["job"]["state"] == "suspended" => return None,
        (_, "RUNNING" | "", _) => format!("its job manager is {manager}"),
        _ => format!("its job is {job}"),
    }))
}

/// The health of a paused child is not known. After a failed upgrade, the healthy child is the old one.
fn children(rollout: &Value) -> Option<Verdict> {
    if let Some(upgrade) = condition(rollout, "ProgressiveUpgradeSucceeded", "False") {
        return Some(Verdict::in_progress(describe(upgrade)));
    }
    let is_paused = ["MonoVertexPausingOrPaused", "PipelinePausingOrPaused"]
        .iter()
        .any(|kind| condition(rollout, kind, "True").is_some());
    unmet(rollout, &rollout["status"], "ChildResourcesHealthy").filter(|_| !is_paused)
}
