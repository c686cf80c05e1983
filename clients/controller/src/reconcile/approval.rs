//! Plans that wait for a person.
//!
//! No plan is stored. Each round plans anew and works out the plan's id. If that is the approved one, the fresh saved
//! plans go with the apply, which holds to them.

use capstan_api::{Error, ObjectRef, Reason, Result, apply::v1::Outcome};
use capstan_spec::{
    Spec,
    manifest_set::{
        Metadata,
        status::{Change, Plan, Status},
        whole,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::calls::Reports;

const MOST_CHANGES: usize = 500;
/// For all diffs together. The whole ManifestSet must fit in etcd.
const DIFF_BYTES: usize = 128 << 10;
/// For the spec and the compressed plan together.
const SHARED_BYTES: usize = 768 << 10;
const MOST_TAKEN: usize = 20;
const ID_BYTES: usize = 16;

#[derive(Serialize, Deserialize)]
struct Saved {
    changes: Vec<Entry>,
    #[serde(flatten)]
    bindings: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    object: ObjectRef,
    action: String,
    #[serde(default, rename = "takesWithIt")]
    takes_with_it: Vec<String>,
    /// No part of the id, since it holds values that the server makes up anew for each plan.
    #[serde(skip_serializing)]
    diff: String,
    #[serde(flatten)]
    bindings: Map<String, Value>,
}

/// What a round's plan comes to.
#[derive(Clone)]
pub struct Offer {
    /// `None` if there are no changes.
    pub plan: Option<Plan>,
    /// The id of the last plan that ceased to hold before it was carried out.
    pub withdrawn: String,
}

impl Offer {
    /// Each plan that ends, by being carried out or by ceasing to hold, goes into the ids of those that follow. So no
    /// id comes back, and an annotation that was left behind approves nothing.
    pub fn new(reports: &Reports, metadata: &Metadata, spec: &Spec, status: &Status) -> Result<Self> {
        let room = SHARED_BYTES.saturating_sub(serde_json::to_vec(spec).map_or(0, |spec| spec.len()));
        let has_changes = reports.values().any(|report| report.summary.has_changes);
        let after = |withdrawn: &String| {
            let occasion = (&metadata.uid, metadata.generation, &status.last_approved_plan, withdrawn);
            let plan = has_changes.then(|| plan(reports, occasion, room)).transpose()?;
            Ok::<_, Error>(Self { plan, withdrawn: withdrawn.clone() })
        };
        let offer = after(&status.withdrawn_plan)?;
        if status.offered_plan.is_empty() || offer.id() == status.offered_plan {
            Ok(offer)
        } else {
            after(&status.offered_plan)
        }
    }

    pub fn id(&self) -> &str {
        self.plan.as_ref().map_or("", |plan| &plan.id)
    }
}

/// The plan of all clusters. Its id also depends on `occasion`, so that an approval serves only once.
fn plan(reports: &Reports, occasion: impl Serialize, room: usize) -> Result<Plan> {
    let unreadable = |_| Error::new(Reason::Internal, "the plan service sent a saved plan that cannot be read");
    let mut plans = Vec::new();
    for (cluster, report) in reports.iter().filter(|(_, report)| report.result.outcome() == Outcome::Done) {
        plans.push((cluster, serde_json::from_str::<Saved>(&report.saved_plan).map_err(unreadable)?));
    }
    let digest = Sha256::digest(serde_json::to_vec(&(occasion, &plans)).map_err(unreadable)?);

    let entries =
        plans.into_iter().flat_map(|(cluster, plan)| plan.changes.into_iter().map(move |entry| (cluster, entry)));
    let change = |(cluster, Entry { object, action, takes_with_it, diff, .. }): (&String, Entry)| Change {
        cluster: cluster.clone(),
        effects: reports[cluster].effects.get(&object.to_string()).cloned().unwrap_or_default(),
        object: object.to_string(),
        action,
        diff,
        takes_with_it,
    };
    let mut all: Vec<_> = entries.map(change).collect();
    let destroys =
        |change: &Change| matches!(&*change.action, "delete" | "recreate") || !change.takes_with_it.is_empty();
    all.sort_by_key(|change| (!destroys(change), change.effects.is_empty()));
    let (total, changes) = (all.len(), spell_out(&all));
    let whole = if changes == all { String::new() } else { whole::pack(all, room) };
    Ok(Plan { id: hex::encode(&digest[..ID_BYTES]), total, changes, whole })
}

/// As much as a status shows in plain text.
fn spell_out(all: &[Change]) -> Vec<Change> {
    let mut room = DIFF_BYTES;
    let shown = all.iter().take(MOST_CHANGES).cloned().map(|change| {
        let left = room.checked_sub(change.diff.len());
        room = left.unwrap_or(room);
        let diff = if left.is_some() { change.diff } else { whole::LEFT_OUT.into() };
        Change { diff, takes_with_it: shorten(change.takes_with_it), effects: shorten(change.effects), ..change }
    });
    shown.collect()
}

fn shorten(mut taken: Vec<String>) -> Vec<String> {
    let rest = taken.drain(taken.len().min(MOST_TAKEN)..).count();
    taken.extend((rest > 0).then(|| format!("and {rest} more")));
    taken
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::reconcile::calls::Report;

    /// Makes a round that finds `manifest` to create, or nothing, and gives its plan's id.
    fn round(status: &mut Status, manifest: &str, diff: &str) -> String {
        let entry = json!({"object": {"name": "web"}, "action": "create", "manifest": manifest, "diff": diff});
        let mut report = Report { saved_plan: json!({"changes": [entry]}).to_string(), ..Report::default() };
        report.result.set_outcome(Outcome::Done);
        report.summary.has_changes = !manifest.is_empty();
        let offer =
            Offer::new(&[(String::new(), report)].into(), &Metadata::default(), &Spec::default(), status).unwrap();
        (status.offered_plan, status.withdrawn_plan) = (offer.id().into(), offer.withdrawn);
        status.offered_plan.clone()
    }

    #[test]
    fn a_plan_keeps_its_id_while_it_holds_whatever_the_diff() {
        let mut status = Status::default();
        assert_eq!(round(&mut status, "a", "clusterIP: 1"), round(&mut status, "a", "clusterIP: 2"));
        assert_eq!(round(&mut status, "b", ""), round(&mut status, "b", ""));
    }

    #[test]
    fn no_id_comes_back() {
        let mut status = Status::default();
        let mut ids = ["a", "b", "a", "", "a", "b"].map(|manifest| round(&mut status, manifest, "")).to_vec();
        status.last_approved_plan = std::mem::take(&mut status.offered_plan);
        ids.push(round(&mut status, "b", ""));
        assert_eq!(std::collections::HashSet::<_>::from_iter(&ids).len(), ids.len());
    }
}
