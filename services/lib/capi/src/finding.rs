//! What is the matter with one object, by its own status.

use capstan_api::{
    Timestamp,
    inspect::v1::{Condition, Object, Polarity, Reference, Verdict},
};

use crate::{
    Kind,
    conditions::{find, is_behind, is_outdated, is_summary, is_usual},
    onset::{self, Onset},
};

/// Conditions in the order in which they explain trouble best. `*` stands for all others; those after it only sum up.
const EXPLAINS: [&str; 22] = [
    "Updating",
    "TopologyReconciled",
    "BootstrapConfigReady",
    "BootstrapReady",
    "InfrastructureReady",
    "ControlPlaneInitialized",
    "RemoteConnectionProbe",
    "ControlPlaneAvailable",
    "NodeHealthy",
    "NodeReady",
    "*",
    "HealthCheckSucceeded",
    "OwnerRemediated",
    "ScalingUp",
    "ScalingDown",
    "RollingOut",
    "Ready",
    "Available",
    "UpToDate",
    "MachinesUpToDate",
    "ControlPlaneMachinesUpToDate",
    "WorkerMachinesUpToDate",
];
/// Conditions that only give advice.
const ADVISORY: [&str; 1] = ["RefVersionsUpToDate"];

#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub verdict: Verdict,
    pub weight: Weight,
    pub why: String,
    pub since: Option<Timestamp>,
    /// The condition that `why` tells of.
    pub condition: Option<Condition>,
    /// Set if conditions make it degraded. Until then it is progressing.
    pub onset: Option<Onset>,
    /// All that is wrong is that its state is unknown.
    pub blind: bool,
    /// The template that it lacks.
    pub template: Option<Reference>,
}

/// How well a finding serves as the cause of its cluster's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Weight {
    /// The object itself holds things up.
    Cause,
    /// It does, since no controller has seen it.
    Unseen,
    /// It does, but only until its time is up.
    Ripening,
    /// It counts only if the object above it is unsettled too.
    Detail,
    /// It follows from trouble elsewhere, as being out of date follows from a rollout.
    Symptom,
}

impl Finding {
    pub fn new(verdict: Verdict, why: impl Into<String>, since: Option<Timestamp>) -> Self {
        let (weight, why) = (Weight::Cause, why.into());
        Self { verdict, weight, why, since, condition: None, onset: None, blind: false, template: None }
    }

    fn of(verdict: Verdict, condition: &Condition) -> Self {
        let mut why = format!("{} is {}", condition.r#type, condition.status);
        if ![&condition.r#type, ""].contains(&condition.reason()) {
            why = format!("{why} ({})", condition.reason());
        }
        if let Some(message) = &condition.message {
            why = format!("{why}: {message}");
        }
        Self { condition: Some(condition.clone()), ..Self::new(verdict, why, condition.last_transition_time) }
    }
}

/// `None` if the object is settled. `kind` is `None` for a provider's object.
pub(crate) fn assess(object: &Object, kind: Option<Kind>, pauses_all: bool) -> Option<Finding> {
    let mut off = off_conditions(object, kind);
    if object.paused() {
        let why = match pauses_all {
            true => "spec.paused stops every controller of this cluster",
            false => "the annotation cluster.x-k8s.io/paused stops its controller",
        };
        let since = off.iter().find(|condition| condition.r#type == "Paused").and_then(|it| it.last_transition_time);
        return Some(Finding::new(Verdict::Paused, why, since));
    }
    if object.deleting() {
        let steps = [
            "Deleting",
            "PreDrainDeleteHookSucceeded",
            "DrainingSucceeded",
            "VolumeDetachSucceeded",
            "PreTerminateDeleteHookSucceeded",
        ];
        let finding = match off.iter().find(|condition| steps.contains(&condition.r#type.as_str())) {
            Some(step) => Finding::of(Verdict::Deleting, step),
            None => Finding::new(Verdict::Deleting, "it is being deleted", None),
        };
        return Some(Finding { since: finding.since.or(object.delete_time), ..finding });
    }
    if let Some(finding) = failure(object, kind, &off) {
        return Some(finding);
    }
    if !object.malformed.is_empty() {
        return Some(Finding::new(Verdict::Degraded, format!("malformed: {}", object.malformed.join(", ")), None));
    }
    if object.stale() {
        return Some(of_stale(object, kind, &off));
    }
    // A provider need not write its conditions again for a new spec, and a KubeadmConfig's work is done once.
    let rewritten = kind.is_some_and(|kind| kind != Kind::KubeadmConfig);
    let is_behind = |condition: &&Condition| rewritten && is_behind(condition, object.generation);
    off.retain(|condition| !is_behind(condition));
    let behind = || {
        let r#type = &object.conditions.iter().find(is_behind)?.r#type;
        Some(format!("its condition {type} is about an earlier spec"))
    };
    let finding = match of_conditions(object, kind, &off) {
        Some(finding) => finding,
        None => Finding::new(Verdict::Progressing, behind().or_else(|| shortfall(object, kind))?, None),
    };
    Some(Finding { weight: weight(kind, &off), ..finding })
}

/// The conditions that count and are not as usual, the most telling first.
pub(crate) fn off_conditions(object: &Object, kind: Option<Kind>) -> Vec<&Condition> {
    // A pool's health is still only in its old conditions.
    let old = object.legacy_conditions.iter().filter(|_| kind == Some(Kind::MachinePool) && !object.legacy());
    let counts = |condition: &&Condition| match kind {
        Some(_) => !ADVISORY.contains(&condition.r#type.as_str()),
        // The contract does not tell the polarity of a provider's own conditions.
        None => is_summary(condition) || condition.polarity() == Polarity::Negative,
    };
    let mut off: Vec<_> = object.conditions.iter().chain(old).filter(|it| !is_usual(it)).filter(counts).collect();
    let place = |r#type: &str| EXPLAINS.iter().position(|known| *known == r#type);
    off.sort_by_cached_key(|condition| {
        let (place, others) = (place(&condition.r#type), place("*"));
        (place > others, condition.status == "Unknown", place.or(others))
    });
    off
}

fn failure(object: &Object, kind: Option<Kind>, off: &[&Condition]) -> Option<Finding> {
    let why = match object.failure.as_ref().filter(|_| object.phase() == "Failed" || !has_recovered(object, kind)) {
        Some(failure) => {
            [&failure.reason, &failure.message].into_iter().flatten().cloned().collect::<Vec<_>>().join(": ")
        }
        None if object.phase() == "Failed" => "its phase is Failed".into(),
        None => return None,
    };
    let remediation = find(&object.conditions, "OwnerRemediated");
    // The legacy condition waits for ever, also when the retries have run out.
    let replacing = !object.legacy() && remediation.is_some_and(|it| it.reason() == "WaitingForRemediation");
    let verdict = if replacing { Verdict::Degraded } else { Verdict::Failed };
    let since = off.first().and_then(|condition| condition.last_transition_time);
    Some(Finding { condition: remediation.cloned(), ..Finding::new(verdict, why, since) })
}

/// Nothing ever clears the old failure fields, so the new conditions win over them.
fn has_recovered(object: &Object, kind: Option<Kind>) -> bool {
    let proof: &[&str] = match kind {
        _ if object.legacy() => return false,
        Some(Kind::MachinePool) => return false,
        Some(Kind::Cluster) => &["InfrastructureReady", "ControlPlaneAvailable"],
        Some(Kind::KubeadmControlPlane) => &["Available"],
        Some(Kind::MachineSet) => &["MachinesReady"],
        _ => &["Ready"],
    };
    proof.iter().all(|r#type| find(&object.conditions, r#type).is_some_and(is_usual))
}

/// Whether a controller has written any condition for the current spec.
pub(crate) fn is_taken_up(object: &Object) -> bool {
    !object.stale() || object.conditions.iter().any(|it| it.observed_generation == Some(object.generation))
}

/// Whether a controller has gone through the current spec without finishing. Paused is written before it starts.
pub(crate) fn is_unfinished(object: &Object) -> bool {
    let is_current = |it: &Condition| it.observed_generation == Some(object.generation) && it.r#type != "Paused";
    object.stale() && object.conditions.iter().any(is_current)
}

/// An error leaves `status.observedGeneration` behind, while the conditions move on.
fn of_stale(object: &Object, kind: Option<Kind>, off: &[&Condition]) -> Finding {
    if object.conditions.is_empty() && object.legacy_conditions.is_empty() {
        let unseen = Finding::new(Verdict::Progressing, "no controller has seen it yet", object.create_time);
        return Finding { weight: Weight::Unseen, ..unseen };
    }
    let is_current = |condition: &&Condition| condition.observed_generation == Some(object.generation);
    let current: Vec<_> = off.iter().copied().filter(is_current).collect();
    of_conditions(object, kind, &current).unwrap_or_else(|| {
        let why = match is_taken_up(object) {
            true => "its controller has not finished with its latest spec yet",
            false => "its controller has not seen its latest spec yet",
        };
        Finding::new(Verdict::Progressing, why, None)
    })
}

fn of_conditions(object: &Object, kind: Option<Kind>, off: &[&Condition]) -> Option<Finding> {
    let onset = onset::of(object, kind, off);
    let finding = Finding::of(if onset.is_some() { Verdict::Degraded } else { Verdict::Progressing }, off.first()?);
    let mut telling = off.iter().filter(|it| !is_outdated(it) && !is_summary(it));
    let blind = off.iter().any(|it| it.status == "Unknown") && telling.all(|it| it.status == "Unknown");
    Some(Finding { onset, blind, ..finding })
}

/// What is missing although no condition says so.
fn shortfall(object: &Object, kind: Option<Kind>) -> Option<String> {
    let summary = match kind {
        Some(Kind::Cluster | Kind::KubeadmControlPlane) if object.legacy() => Some("Ready"),
        Some(Kind::Cluster | Kind::KubeadmControlPlane | Kind::MachineDeployment) => Some("Available"),
        Some(Kind::Machine) => Some("Ready"),
        _ => None,
    };
    if let Some(summary) = summary.filter(|summary| find(&object.conditions, summary).is_none()) {
        return Some(format!("its status has no {summary} condition yet"));
    }
    // A Cluster without a control plane object may never set its flag, so a summary outranks the flag.
    if object.initialized == Some(false) && summary.is_none() {
        return Some("it is not initialized yet".into());
    }
    if matches!(kind, Some(Kind::Machine | Kind::MachinePool)) && !matches!(object.phase(), "" | "Running") {
        return Some(format!("its phase is {}", object.phase()));
    }
    if let Some((healthy, all)) =
        object.health_check.and_then(|check| check.current_healthy.zip(check.expected_machines))
    {
        return (healthy < all).then(|| format!("{healthy} of {all} Machines are healthy"));
    }
    lagging_count(object, kind).map(|(count, desired, state)| format!("{count} of {desired} replicas {state}"))
}

/// The first count that differs from the desired one, that one, and what it counts.
fn lagging_count(object: &Object, kind: Option<Kind>) -> Option<(i32, i32, &'static str)> {
    let replicas = object.replicas?;
    let desired = replicas.desired?;
    let (ready, available, up_to_date) = match object.legacy_replicas {
        // A pool without Machines copies its size into the new counters, whatever its Nodes do.
        Some(old) if kind == Some(Kind::MachinePool) => (old.ready, old.available, None),
        _ => (replicas.ready, replicas.available, replicas.up_to_date),
    };
    let counts = [
        (replicas.current, "exist"),
        (ready, "are ready"),
        (available, "are available"),
        (up_to_date, "are up to date"),
    ];
    counts.into_iter().find_map(|(count, state)| Some((count.filter(|&count| count != desired)?, desired, state)))
}

fn weight(kind: Option<Kind>, off: &[&Condition]) -> Weight {
    let current = || off.iter().filter(|condition| !is_outdated(condition));
    let unseen = off.iter().any(|condition| condition.reason() == "ConnectionDown")
        && current().all(|it| it.status == "Unknown" || is_summary(it));
    match kind {
        Some(Kind::MachineHealthCheck) => Weight::Symptom,
        Some(Kind::Machine | Kind::MachineSet) if !off.is_empty() && current().next().is_none() => Weight::Symptom,
        Some(Kind::Machine | Kind::KubeadmControlPlane) if unseen => Weight::Symptom,
        Some(Kind::Machine) if !off.is_empty() && current().all(|it| it.r#type == "Available") => Weight::Ripening,
        None if off.is_empty() => Weight::Detail,
        _ => Weight::Cause,
    }
}
