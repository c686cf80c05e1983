//! Plans that wait for a person.
//!
//! No plan is stored. Each round plans anew and works out the plan's id. If that is the approved one, the fresh saved
//! plans go with the apply, which holds to them.

use capstan_api::{Error, ObjectRef, Reason, Result, apply::v1::Outcome};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::calls::Reports;
use crate::manifest_set::status::{Change, Plan};

const MOST_CHANGES: usize = 500;
/// For all diffs together. The whole ManifestSet must fit in etcd.
const DIFF_BYTES: usize = 128 << 10;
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
    /// No part of the id, since it holds values that the server makes up anew for each plan.
    #[serde(skip_serializing)]
    diff: String,
    #[serde(flatten)]
    bindings: Map<String, Value>,
}

impl Plan {
    /// The plan of all clusters. Its id also depends on `occasion`, so that an approval serves only once.
    pub fn new(reports: &Reports, occasion: impl Serialize) -> Result<Self> {
        let unreadable = |_| Error::new(Reason::Internal, "the plan service sent a saved plan that cannot be read");
        let mut plans = Vec::new();
        for (cluster, report) in reports.iter().filter(|(_, report)| report.result.outcome() == Outcome::Done) {
            plans.push((cluster, serde_json::from_str::<Saved>(&report.saved_plan).map_err(unreadable)?));
        }
        let digest = Sha256::digest(serde_json::to_vec(&(occasion, &plans)).map_err(unreadable)?);

        let total = plans.iter().map(|(_, plan)| plan.changes.len()).sum();
        let entries =
            plans.into_iter().flat_map(|(cluster, plan)| plan.changes.into_iter().map(move |entry| (cluster, entry)));
        let mut room = DIFF_BYTES;
        let changes = entries.take(MOST_CHANGES).map(|(cluster, Entry { object, action, diff, .. })| {
            let left = room.checked_sub(diff.len());
            room = left.unwrap_or(room);
            let diff = if left.is_some() { diff } else { "(too long to show)".into() };
            Change { cluster: cluster.clone(), object: object.to_string(), action, diff }
        });
        Ok(Self { id: hex::encode(&digest[..ID_BYTES]), total, changes: changes.collect() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::reconcile::calls::Report;

    #[test]
    fn the_id_follows_what_is_bound_and_the_occasion_but_not_the_diff() {
        let id = |manifest: &str, diff: &str, occasion: u32| {
            let entry = json!({"object": {"name": "web"}, "action": "create", "manifest": manifest, "diff": diff});
            let mut report = Report { saved_plan: json!({"changes": [entry]}).to_string(), ..Report::default() };
            report.result.set_outcome(Outcome::Done);
            Plan::new(&[(String::new(), report)].into(), occasion).unwrap().id
        };
        assert_eq!(id("a", "clusterIP: 1", 1), id("a", "clusterIP: 2", 1));
        assert_ne!(id("a", "", 1), id("b", "", 1));
        assert_ne!(id("a", "", 1), id("a", "", 2));
    }
}
