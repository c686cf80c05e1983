//! What to look at next.

use capstan_api::inspect::v1::{Object, Role, Verdict};

use crate::finding::{Finding, is_unfinished};

const DRAIN: &str = "Look at the Pods on its Node that cannot be evicted, and at their PodDisruptionBudgets.";
const VOLUMES: &str = "Look at the volumes that are still attached to its Node.";
const HOOK: &str = "Look at the controller behind the hook in its annotations.";
const NODE: &str = "Look at its Node in the workload cluster: the kubelet, and the machine's boot log.";
const PODS: &str = "Look at the control plane's Pods on its Node, in kube-system.";
const CONTROLLER: &str = "Look at whether its controller is running, and at that controller's log.";

/// By a condition's reason or, failing that, its type.
const ADVICE: &[(&str, &str)] = &[
    ("DrainingNode", DRAIN),
    ("DrainingSucceeded", DRAIN),
    ("WaitingForVolumeDetach", VOLUMES),
    ("VolumeDetachSucceeded", VOLUMES),
    ("WaitingForPreDrainHook", HOOK),
    ("WaitingForPreTerminateHook", HOOK),
    ("WaitingExternalHook", HOOK),
    ("WaitingForBeforeDeleteHook", "Look at the runtime extension that serves the BeforeClusterDelete hook."),
    ("WaitingForMinReadySeconds", "Nothing: it is ready, and waits out its minReadySeconds."),
    ("CannotBeRemediated", "Remediation has given up. Fix the cause, then delete the Machine to have it replaced."),
    ("Updating", "Look at the runtime extension that updates it in place."),
    ("TopologyReconciled", "Look at its spec.topology, its ClusterClass, and the log of the topology controller."),
    (
        "RemoteConnectionProbe",
        "Look at the way to the workload cluster's API server: its endpoint and kubeconfig Secret.",
    ),
    ("RemediationAllowed", "Too many Machines are unhealthy for it to act. Look for a cause that they share."),
    ("DataSecretAvailable", "Look at the log of the bootstrap controller."),
    ("NodeHealthy", NODE),
    ("NodeReady", NODE),
    ("APIServerPodHealthy", PODS),
    ("ControllerManagerPodHealthy", PODS),
    ("SchedulerPodHealthy", PODS),
    ("EtcdPodHealthy", PODS),
    ("EtcdMemberHealthy", "Look at the members of etcd, and their alarms."),
    ("EtcdClusterHealthy", "Look at the members of etcd, and their alarms."),
];

/// Conditions, or reasons, that pass on the state of an object that the spec refers to.
const MIRRORS: [(&str, Role); 8] = [
    ("InfrastructureReady", Role::Infrastructure),
    ("WaitingForInfrastructureDeletion", Role::Infrastructure),
    ("BootstrapConfigReady", Role::Bootstrap),
    ("BootstrapReady", Role::Bootstrap),
    ("ControlPlaneInitialized", Role::ControlPlane),
    ("ControlPlaneAvailable", Role::ControlPlane),
    ("ControlPlaneReady", Role::ControlPlane),
    ("WaitingForControlPlaneDeletion", Role::ControlPlane),
];

pub(crate) fn next(object: &Object, finding: &Finding) -> String {
    let topics: Vec<&str> = finding.condition.iter().flat_map(|it| [it.reason(), &it.r#type]).collect();
    let referred = |role| object.references.iter().find(|reference| reference.role() == role);
    let look_at =
        |role| referred(role).map(|it| format!("Look at {} {}, and at its provider's log.", it.kind, it.name));
    let listed = topics.iter().find_map(|topic| ADVICE.iter().find(|row| row.0 == *topic)).map(|row| row.1);
    let mirrored = topics.iter().find_map(|topic| look_at(MIRRORS.iter().find(|row| row.0 == *topic)?.1));
    let on_delete = object.rollout.as_ref().is_some_and(|rollout| rollout.strategy() == "OnDelete");

    match (finding.verdict, listed) {
        (Verdict::Paused, _) => "Lift the pause once whatever it was set for, such as a move, is done.".into(),
        _ if let Some(template) = &finding.template => {
            format!("Create {} {}, or name a template that exists.", template.kind, template.name)
        }
        (_, Some(DRAIN)) if object.deletion_timeout_seconds.is_none_or(|limits| limits.node_drain() == 0) => {
            format!("{DRAIN} The drain has no time limit.")
        }
        (_, Some(advice)) => advice.into(),
        _ if let Some(advice) = mirrored => advice,
        (Verdict::Failed, _) if object.kind == "Machine" => {
            let cause = look_at(Role::Infrastructure).unwrap_or_default();
            format!("{cause} Then delete the Machine to have it replaced.").trim_start().into()
        }
        (Verdict::Deleting, _) => "Look at its finalizers, and at the controllers behind them.".into(),
        _ if is_unfinished(object) => "Look for an error in its controller's log.".into(),
        _ if object.stale() || !object.malformed.is_empty() => CONTROLLER.into(),
        _ if object.rollout_paused() => "Its spec.paused halts rollouts. Clear it to go on.".into(),
        _ if on_delete && topics.contains(&"RollingOut") => "Its strategy is OnDelete: delete the old Machines.".into(),
        _ => "Look at its conditions and events, and at its controller's log.".into(),
    }
}
