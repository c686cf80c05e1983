//! What is kept of an object's states once its decision is made.

use capstan_api::plan::v1::MachineEffect;
use capstan_object::compare::{Comparison, Detail, compare};
use capstan_object::{Id, meta, redact::Secrecy};
use serde_json::Value;

use super::restarts::restarts_pods;
use crate::decide::{
    decision::{Decision, Transition},
    guard::{Removal, Route},
    machines,
    snapshot::Snapshot,
};

/// A decision, described.
pub struct Planned {
    pub decision: Decision,
    pub description: Description,
}

#[derive(Default)]
pub struct Description {
    pub comparison: Comparison,
    pub restarts_pods: bool,
    /// For a generated object that replaces another, that one's name.
    pub predecessor: String,
    /// What apply needs of a state, as JSON: the live one of a delete, or the next of an update that destroys.
    pub state: String,
    /// The states of an object of Cluster API, until `machines` is worked out from them.
    pub transition: Option<Transition>,
    pub machines: Vec<MachineEffect>,
}

impl Planned {
    /// Takes the states from a decision, whose `removals` are yet to be judged.
    pub fn new(mut decision: Decision, removals: &[Removal], detail: Detail) -> Self {
        let mut description = Description::default();
        if let Some(transition) = decision.transition.take() {
            let (before, after) = (transition.before.as_deref(), transition.after.as_ref());
            description.comparison = compare(before, after, transition.with_status, detail);
            description.restarts_pods =
                before.zip(after).is_some_and(|(old, new)| restarts_pods(&decision.action, old, new));
            if let Some(after) = after.filter(|_| removals.iter().any(|removal| removal.route == Route::Update)) {
                description.state = masked(after).to_string();
            }
            description.transition = (detail == Detail::Diffs && machines::concerns(&decision)).then_some(transition);
        }
        Self { decision, description }
    }
}

impl Description {
    pub fn of_delete(snapshot: &Snapshot, id: &Id, detail: Detail) -> Self {
        let live = snapshot.live.found(id).map(|live| live.parse()).unwrap_or_default();
        Self {
            comparison: compare(Some(&live), None, false, detail),
            state: outline(&live).to_string(),
            ..Self::default()
        }
    }
}

fn masked(state: &Value) -> Value {
    let mut object = meta::content(state, false);
    Secrecy::of([state]).mask(&mut object);
    object
}

/// As much of an object as the order of deletes depends on.
fn outline(live: &Value) -> Value {
    let mut object = masked(live);
    if let Some(top) = object.as_object_mut() {
        top.retain(|key, _| !["data", "binaryData"].contains(&key.as_str()));
    }
    for version in object.pointer_mut("/spec/versions").and_then(Value::as_array_mut).into_iter().flatten() {
        version.as_object_mut().map(|version| version.remove("schema"));
    }
    object
}
