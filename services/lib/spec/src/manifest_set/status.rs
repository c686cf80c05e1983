//! The status of a ManifestSet, as it is stored. The doc comments of its fields are the CRD's descriptions.

#![allow(missing_docs, reason = "each doc comment here becomes a description in the CRD")]

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const READY: &str = "Ready";
pub const RECONCILING: &str = "Reconciling";
pub const STALLED: &str = "Stalled";
pub const SUSPENDED: &str = "Suspended";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
// So that kstatus does not take a ManifestSet that no controller has seen for current.
#[schemars(extend("default" = {"observedGeneration": -1}))]
pub struct Status {
    pub observed_generation: i64,
    /// Ready, and Reconciling, Stalled or Suspended while they are true.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The last revision that was applied everywhere.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub applied_revision: String,
    /// Who signed it, if the source asks for a signature.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub signer: String,
    /// The revision of the last round.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub attempted_revision: String,
    /// The objects of the last round, in all clusters together.
    pub counts: Counts,
    /// The first 20 errors of the last round.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Problem>,
    /// The first 20 warnings of the last round.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// How the last round ended in each of the first 500 target clusters.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<ClusterState>,
    /// The clusters that a change has failed in. They go first, until it succeeds there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub halted_by: Vec<String>,
    /// The plan that waits for approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
    /// The id of the last plan that was carried out.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_approved_plan: String,
    /// Who approved it, if the approval named anyone.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_approver: String,
    /// The id of the plan that was last shown, until it is carried out or withdrawn.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub offered_plan: String,
    /// The id of the last plan that ceased to hold before it was carried out. No later plan gets that id.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub withdrawn_plan: String,
    /// The value of the annotation capstan.dev/request when the last round began.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub handled_request: String,
    /// How many rounds in a row a hook has failed in, for this source. After three there is no other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hook_failures: Option<u32>,
    /// The revision that was rolled back. It is not tried again until it changes or a round is asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rolled_back: Option<RolledBack>,
    /// The last failure, until the set is ready again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}

impl Status {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == kind)
    }

    /// The condition that says most: `Suspended` if it is there, else `Ready`.
    pub fn headline(&self) -> Option<&Condition> {
        self.condition(SUSPENDED).or_else(|| self.condition(READY))
    }

    /// Whether the condition of this type is true.
    pub fn is(&self, kind: &str) -> bool {
        self.condition(kind).is_some_and(|condition| condition.status == "True")
    }

    pub fn is_ready(&self) -> bool {
        self.is(READY)
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RolledBack {
    pub revision: String,
    /// Whether the members were all put back.
    pub restored: bool,
    /// The first error of the apply that failed.
    pub cause: Problem,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Failure {
    /// When the first of the failures since the set was last ready happened.
    #[schemars(extend("format" = "date-time"))]
    pub since: String,
    pub reason: String,
    /// Empty if the source could not be fetched.
    pub revision: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["status", "type"]))]
pub struct Condition {
    pub r#type: String,
    #[schemars(extend("enum" = ["True", "False", "Unknown"]))]
    pub status: String,
    pub reason: String,
    pub message: String,
    pub observed_generation: i64,
    #[schemars(extend("format" = "date-time"))]
    pub last_transition_time: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Counts {
    pub objects: u32,
    pub changed: u32,
    pub failed: u32,
    pub skipped: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Problem {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cluster: String,
    pub reason: String,
    pub message: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub hint: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ClusterState {
    pub name: String,
    /// Done, Planned, Failed or Skipped.
    pub outcome: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
}

// It is made from saved plans, which hold nothing that tells of a Secret's value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Plan {
    pub id: String,
    /// How many changes there are.
    pub total: usize,
    /// The first 500. Those that destroy something come first.
    pub changes: Vec<Change>,
    /// If changes or diffs are left out above, all of them, compressed. `capstan ui` shows them.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub whole: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Change {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cluster: String,
    pub object: String,
    pub action: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub diff: String,
    /// The other objects and the stored fields that it destroys. Past 20, the last entry counts the rest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub takes_with_it: Vec<String>,
    /// Machines that are replaced, Pods that restart, and whose fields it overwrites. Cut as `takesWithIt` is.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<String>,
}
