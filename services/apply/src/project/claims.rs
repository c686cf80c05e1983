//! Finds the sets whose plans are valid each by itself, and get in one another's way.

use std::collections::{HashMap, hash_map::Entry};

use capstan_api::{
    Fault, ObjectRef, Reason,
    plan::v1::{Action, PlanResponse},
};
use capstan_object::Id;

use super::site::same_set;

/// What a plan does with an object.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    Writes,
    /// It is made if it is missing, and else left alone.
    Ensures,
    Deletes,
}

/// The server, and the Cluster API Cluster behind it if any.
type Cluster = (String, String);

/// What the plans so far do, and whose they are.
#[derive(Default)]
pub struct Claims {
    objects: HashMap<(Cluster, Id), (String, Claim)>,
    sets: HashMap<(Cluster, String), String>,
}

impl Claims {
    /// Enters the plans of the set `name`, by cluster, and gives their faults in the light of the earlier ones.
    pub fn enter(&mut self, name: &str, server: &str, plans: &[(String, PlanResponse)]) -> Vec<Fault> {
        let mut faults = Vec::new();
        for (cluster, plan) in plans {
            let (cluster, set) = ((server.to_owned(), cluster.clone()), plan.summary.clone().unwrap_or_default().set);
            if let Some(other) = self.sets.insert((cluster.clone(), set.clone()), name.into()) {
                faults.push(Fault::new(Reason::InvalidRequest, same_set(&other, &set)));
                continue;
            }
            let written =
                plan.provisions.iter().map(|it| (&it.object, if it.unowned { Claim::Ensures } else { Claim::Writes }));
            let deleted =
                plan.changes.iter().filter(|it| it.action() == Action::Delete).map(|it| (&it.object, Claim::Deletes));
            for (object, claim) in written.chain(deleted).filter_map(|(object, claim)| Some((object.as_ref()?, claim)))
            {
                match self.objects.entry((cluster.clone(), Id::from(object))) {
                    Entry::Vacant(free) => _ = free.insert((name.into(), claim)),
                    Entry::Occupied(taken) => {
                        faults.extend(clash(object, (name, claim), (&taken.get().0, taken.get().1)))
                    }
                }
            }
        }
        faults
    }
}

fn clash(object: &ObjectRef, one: (&str, Claim), other: (&str, Claim)) -> Option<Fault> {
    let (message, hint) = match (one, other) {
        _ if one.0 == other.0 => return None,
        ((_, Claim::Ensures), (_, Claim::Ensures)) => return None,
        ((old, Claim::Deletes), (new, _)) | ((new, _), (old, Claim::Deletes)) => (
            format!("would be deleted by {old} while {new} takes it over"),
            format!("Apply {new} first, with --only {new}."),
        ),
        ((needs, Claim::Ensures), (has, _)) | ((has, _), (needs, Claim::Ensures)) => {
            (format!("would be made by both {has} and {needs}"), format!("Let {needs} depend on {has}."))
        }
        _ => (
            format!("is also in the source of {}", other.0),
            "Keep it in one set, and let the other depend on that.".into(),
        ),
    };
    Some(Fault::new(Reason::OwnedElsewhere, message).about(object.clone()).with_hint(hint))
}
