//! Jobs that their TTL removes. Such a Job runs once for each manifest.

use capstan_state::inventory::runs;

use super::{objects::Resolved, snapshot::Snapshot};

/// How far the clocks of two applies may differ, in seconds.
const SKEW: i64 = 60;

/// The TTL of a member, if it has one.
pub fn ttl(object: &Resolved) -> Option<i64> {
    let is_job = object.id().is("batch", "Job") && !object.is_hook();
    is_job.then(|| object.body()["spec"]["ttlSecondsAfterFinished"].as_i64())?
}

/// Whether a Job has been made from this manifest, and has removed itself.
pub fn has_expired(snapshot: &Snapshot, object: &Resolved) -> bool {
    let (Snapshot { inventory, live, .. }, id) = (snapshot, object.id());
    let is_gone = || live.get(id).is_ok_and(|live| live.is_none_or(|live| live.metadata.terminating));
    if ttl(object).is_none()
        || !inventory.members.contains_key(id)
        || snapshot.new_namespaces.contains(&id.namespace)
        || !is_gone()
    {
        return false;
    }
    match inventory.runs.expiring.get(&runs::key(id, 0)) {
        // One that has gone sooner was deleted by hand.
        Some(made) => made.manifest == object.digest && snapshot.now + SKEW >= made.not_before,
        None => inventory.source_digest == snapshot.objects.digest(),
    }
}
