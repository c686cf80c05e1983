//! A removal of an earlier plan, against what is live now.

use capstan_object::Id;
use serde_json::Value;

use super::{
    guard::{Foreseen, Removal, Route},
    question::Known,
    snapshot::Snapshot,
};

/// A removal as a plan has judged it.
pub struct Planned {
    pub id: Id,
    pub api_version: String,
    pub uid: String,
    pub route: Route,
    /// For an update, the object afterwards.
    pub after: Value,
    pub foreseen: Foreseen,
}

/// The removal as it would be now. There is none if the object is no longer there, or no longer loses anything.
pub fn removal(snapshot: &Snapshot, planned: &Planned) -> Known<Result<Option<Removal>, capstan_kube::ApiError>> {
    let Some(resource) = snapshot.discovery.readable(&planned.api_version, &planned.id.kind) else {
        return Ok(Ok(None));
    };
    let is_read = snapshot.inventory.members.contains_key(&planned.id) && !snapshot.objects.contains(&planned.id);
    let reading = match snapshot.live.get(&planned.id) {
        Ok(None) if !is_read => snapshot.read(resource, &planned.id, 0)?,
        reading => reading,
    };
    Ok(reading.map(|live| {
        let live = live.filter(|live| live.metadata.uid == planned.uid)?.parse();
        let removal = match planned.route {
            Route::Update => Removal::of_update(&live, &planned.after)?,
            route => Removal::new(&live, route),
        };
        Some(Removal { foreseen: Some(planned.foreseen.clone()), ..removal })
    }))
}
