//! What a plan says about going back.

use capstan_api::plan::v1::{Action, Change};
use capstan_object::Id;
use itertools::Itertools;

use crate::decide::snapshot::Snapshot;

/// The Secrets that a rollback reverts, or what would follow the failure of an apply.
pub fn note<'a>(snapshot: &Snapshot, changes: impl Iterator<Item = &'a Change>) -> Option<String> {
    if snapshot.scope.left_alone.is_some() {
        let reverts = |change: &&Change| match change.action() {
            Action::Create | Action::Recreate => true,
            Action::Update => change.fields.iter().any(|field| field.path.starts_with("data")),
            _ => false,
        };
        let home = snapshot.scope.set.as_ref()?.namespace();
        let objects = changes.filter(reverts).filter_map(|change| change.object.as_ref());
        let mut secrets = objects.filter(|object| Id::from(*object).is_secret() && object.namespace == home);
        let names = secrets.join(", ");
        return (!names.is_empty()).then(|| format!("These get their earlier values back: {names}."));
    }
    snapshot.scope.rollback_on_failure.then(|| match snapshot.inventory.history.last_good() {
        Some(good) => format!("If this apply fails, what it has touched is rolled back to revision {}.", good.number),
        None => "If this apply fails, nothing is rolled back, since the set has no good revision yet.".into(),
    })
}
