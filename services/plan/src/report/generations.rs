//! Shows each new generated ConfigMap or Secret as a change from the newest of its predecessors.

use std::collections::HashMap;

use capstan_object::{
    compare::{Comparison, Detail, compare},
    meta,
};
use serde_json::Value;

use super::description::Planned;
use crate::decide::{decision::Action, live::Live, snapshot::Snapshot};

pub fn pair(snapshot: &Snapshot, planned: &mut [Planned], detail: Detail) {
    let made = |object: &Value| {
        (meta::text(object, "creationTimestamp").to_owned(), meta::text(object, "resourceVersion").parse::<u64>().ok())
    };
    let mut newest = HashMap::<usize, Value>::new();
    for id in planned.iter().map(|one| &one.decision).filter(|decision| decision.index.is_none()).map(|one| &one.id) {
        if let Some(successor) = snapshot.objects.successor(id)
            && let Some(old) = snapshot.live.found(id).map(Live::parse)
            && newest.get(&successor.position).is_none_or(|known| made(known) < made(&old))
        {
            newest.insert(successor.position, old);
        }
    }
    for Planned { decision, description } in
        planned.iter_mut().filter(|one| matches!(one.decision.action, Action::Create(_)))
    {
        let Some(successor) = decision.index.map(|index| &snapshot.objects.selected[index]) else { continue };
        let Some(old) = newest.get(&successor.position) else { continue };
        let mut new = successor.body().clone();
        new["metadata"]["name"] = old["metadata"]["name"].clone();
        if let Some(kind) = old.get("type").filter(|_| new.get("type").is_none()) {
            new["type"] = kind.clone();
        }
        description.comparison = Comparison { replaced: Vec::new(), ..compare(Some(old), Some(&new), false, detail) };
        description.predecessor = meta::text(old, "name").into();
        decision.reason = format!("replaces {}", description.predecessor);
    }
}
