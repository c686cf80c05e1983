//! Conditions, and which status of each is the usual one.

use capstan_api::inspect::v1::{Condition, Polarity};
use serde_json::Value;

use crate::fields::{Fields, Path, time};

const NEGATIVE: [&str; 7] = ["Deleting", "Paused", "Remediating", "RollingOut", "ScalingDown", "ScalingUp", "Updating"];

/// Besides the summaries, the conditions that are written at every reconcile. Others, such as ControlPlaneInitialized
/// or a third party's, keep the generation at which they last changed.
const REWRITTEN: [&str; 18] = [
    "BootstrapConfigReady",
    "ControlPlaneAvailable",
    "ControlPlaneMachinesReady",
    "ControlPlaneMachinesUpToDate",
    "InfrastructureReady",
    "MachinesReady",
    "MachinesUpToDate",
    "RefVersionsUpToDate",
    "Remediating",
    "RollingOut",
    "ScalingDown",
    "ScalingUp",
    "TopologyReconciled",
    "UpToDate",
    "VariablesReady",
    "WorkerMachinesReady",
    "WorkerMachinesUpToDate",
    "WorkersAvailable",
];

/// Where a spec can declare the polarity of further conditions.
const GATES: [Path; 2] = ["spec.readinessGates", "spec.availabilityGates"];

/// The conditions at `path`, sorted by type.
pub(crate) fn read(fields: &Fields, path: Path) -> Vec<Condition> {
    let gates = GATES.iter().flat_map(|path| fields.items(path));
    let declared: Vec<_> =
        gates.filter(|gate| gate["polarity"] == "Negative").filter_map(|gate| gate["conditionType"].as_str()).collect();
    let one = |entry: &Value| {
        let text = |key| entry[key].as_str().filter(|text| !text.is_empty());
        let r#type = text("type")?;
        let negative = NEGATIVE.contains(&r#type) || declared.contains(&r#type);
        Some(Condition {
            r#type: r#type.into(),
            status: text("status")?.into(),
            reason: Some(text("reason").unwrap_or_default().into()),
            message: text("message").map(Into::into),
            polarity: if negative { Polarity::Negative } else { Polarity::Positive }.into(),
            severity: text("severity").map(Into::into),
            last_transition_time: text("lastTransitionTime").and_then(time),
            observed_generation: entry["observedGeneration"].as_i64().filter(|&generation| generation > 0),
        })
    };
    let mut conditions: Vec<_> =
        fields.items(path).iter().filter_map(|entry| one(entry).or_else(|| fields.note(path))).collect();
    conditions.sort_by(|a, b| a.r#type.cmp(&b.r#type));
    conditions
}

pub(crate) fn find<'a>(conditions: &'a [Condition], r#type: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.r#type == r#type)
}

/// Whether a condition is as it is in a settled object. Unknown never is.
pub(crate) fn is_usual(condition: &Condition) -> bool {
    condition.status == if condition.polarity() == Polarity::Negative { "False" } else { "True" }
}

/// Whether a condition only sums up others.
pub(crate) fn is_summary(condition: &Condition) -> bool {
    matches!(condition.r#type.as_str(), "Ready" | "Available")
}

/// Whether a condition says no more than that a rollout is due.
pub(crate) fn is_outdated(condition: &Condition) -> bool {
    matches!(condition.r#type.as_str(), "UpToDate" | "MachinesUpToDate")
}

/// Whether a condition answers an earlier spec, and will be written again for this `generation`.
pub(crate) fn is_behind(condition: &Condition, generation: i64) -> bool {
    condition.observed_generation.is_some_and(|observed| observed < generation)
        && (is_summary(condition) || REWRITTEN.contains(&condition.r#type.as_str()))
}

/// Whether the condition is there, and not as in a settled object.
pub(crate) fn is_off(conditions: &[Condition], r#type: &str) -> bool {
    find(conditions, r#type).is_some_and(|condition| !is_usual(condition))
}
