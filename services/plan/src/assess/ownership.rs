//! Whose a live object is, and what taking it over involves.

use std::sync::Arc;

use capstan_api::{Fault, Reason, Result};
use capstan_object::{Id, Path, SetName, managed, meta, peers};
use capstan_state::inventory::Inventory;
use serde_json::Value;

use crate::{planner::Planner, wanted::Wanted};

/// Fails if the object belongs elsewhere and may not be adopted. Gives the owner that it is taken from.
pub async fn check(planner: &Planner, wanted: &Wanted, live: &Value) -> Result<Option<String>> {
    let owner = match planner.other_owner(live).await {
        // A hook is deleted before it runs, which must not hit a bystander of the same name.
        None if wanted.is_hook()
            && !managed::written_by_us(live)
            && capstan_object::Directives::of(live).hook.is_none() =>
        {
            Some("someone who did not make it as a hook".into())
        }
        owner => owner,
    };
    match owner {
        Some(owner) if !planner.job.options.adopt => {
            let fault = Fault::new(Reason::OwnedElsewhere, format!("exists, and belongs to {owner}"));
            let hint = match SetName::of(live).filter(|_| planner.job.set.is_none()) {
                Some(set) => format!("name that set with --set {set}, or take the object from it with --adopt"),
                None => "take it over with --adopt".into(),
            };
            Err(wanted.desired.blame(fault.with_hint(hint)).into())
        }
        owner => Ok(owner),
    }
}

impl Planner {
    /// The other set or tool that a live object belongs to. Only a set that is known to be rid of it has no claim.
    pub async fn other_owner(&self, live: &Value) -> Option<String> {
        if let Some((peer, name)) = peers::claims(live).next() {
            return Some(format!("{} ({name})", peer.name));
        }
        let id =
            meta::label(live, SetName::PART_OF).filter(|id| self.job.set.as_ref().is_none_or(|set| set.id() != *id))?;
        let Some(set) = SetName::of(live).filter(|set| set.id() == id) else {
            return Some(format!("the ApplySet {id}"));
        };
        let read =
            async { Inventory::read(&self.cluster, &set).await.ok().map(|found| Arc::new(found.unwrap_or_default())) };
        let inventory = self.other_sets.get(set.clone(), read).await;
        inventory
            .is_none_or(|inventory| inventory.members.contains_key(&Id::of(live)))
            .then(|| format!("the set {set}"))
    }
}

/// The managers whose fields a server-side apply takes over, and the peers' bookkeeping that any write removes.
pub fn inherited(live: &Value, body: &Value) -> (Vec<String>, Vec<String>) {
    // Once the object is ours, a client-side apply is one more edit by hand.
    let moving_in = !managed::written_by_us(live) || peers::claims(live).next().is_some();
    let mut managers = if moving_in { peers::predecessors(live) } else { Vec::new() };
    let our_others =
        managed::entries(live).filter(|entry| entry.is_capstan() && !entry.applied && entry.subresource.is_empty());
    managers.extend(our_others.map(|entry| entry.manager.to_owned()));
    let bookkeeping = if moving_in { peers::bookkeeping(live) } else { Vec::new() };
    (managers, bookkeeping.iter().filter(|path| path.get(body).is_none()).map(Path::to_string).collect())
}
