//! Whose a live object is.

use capstan_object::SetName;

use super::{live::Metadata, question::Known, snapshot::Snapshot};

/// The set that an object names, if its label bears that out.
pub fn named_set(object: &Metadata) -> Option<SetName> {
    SetName::parse(object.set.as_ref()?, "").ok().filter(|set| object.part_of.as_deref() == Some(set.id()))
}

/// The other set or tool that an object belongs to. Only a set that is known to be rid of it has no claim.
pub fn other_owner(snapshot: &Snapshot, object: &Metadata) -> Known<Option<String>> {
    if object.peer.is_some() {
        return Ok(object.peer.clone());
    }
    let Some(id) = object.part_of.as_ref().filter(|id| !snapshot.scope.is_own(id)) else { return Ok(None) };
    let Some(set) = named_set(object) else { return Ok(Some(format!("the ApplySet {id}"))) };
    let inventory = snapshot.inventory_of(set.clone())?;
    let is_member = Option::as_ref(&inventory).is_none_or(|inventory| inventory.members.contains_key(&object.id));
    Ok(is_member.then(|| format!("the set {set}")))
}
