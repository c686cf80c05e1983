//! Warnings about a plan as a whole.

use std::collections::BTreeSet;

use capstan_object::{
    Id, managed, meta,
    owners::{self, Owner, Record},
};
use itertools::Itertools;
use serde_json::Value;

use super::{
    live::Live,
    question::{Known, all},
    scope::{Extent, IgnoreRule, Run},
    snapshot::Snapshot,
};

/// The warnings.
pub fn warnings(snapshot: &Snapshot) -> Known<Vec<String>> {
    let scope = &snapshot.scope;
    if scope.run == Run::Destroy || scope.extent != Extent::Whole {
        return Ok(Vec::new());
    }
    let adopted = snapshot.objects.selected.iter().filter(|_| scope.consents.adopt);
    let adopted =
        adopted.filter_map(|object| snapshot.live.found(object.id())).filter(|live| live.metadata.peer.is_some());
    let owners: BTreeSet<_> = adopted.flat_map(|live| owners::of(&live.parse())).collect();
    let dangers = all(owners.iter().map(|owner| danger(snapshot, owner)))?;
    Ok(dangers.into_iter().flatten().chain(scope.rules.iter().flat_map(|rule| unmatched(snapshot, rule))).collect())
}

/// A warning if the owner that objects are taken from would still delete them, or if that cannot be seen.
fn danger(snapshot: &Snapshot, owner: &Owner) -> Known<Option<String>> {
    let Some(resource) = snapshot
        .discovery
        .resources()
        .find(|resource| owner.is_kept_in(&resource.group, &resource.kind, &resource.plural))
    else {
        return Ok(None);
    };
    let deletes = match owner.record {
        Record::Object if !owner.namespace.is_empty() => {
            let id = Id::new(&resource.group, &resource.kind, &owner.namespace, &owner.name);
            snapshot.read(resource, &id, 0)?.ok().map(|live| live.is_some_and(|live| owner.deletes(&live.parse())))
        }
        Record::Object => {
            let is_it = |record: &&Value| meta::text(record, "name") == owner.name;
            Result::as_ref(&*snapshot.list(resource, "")?)
                .ok()
                .map(|list| list.iter().filter(is_it).any(|it| owner.deletes(it)))
        }
        Record::Revisions => {
            let listed = snapshot.list_metadata(resource, &owner.namespace)?;
            Result::as_ref(&*listed).ok().map(|list| list.iter().any(|it| owner.is_revision(&it.id.name)))
        }
    };
    let remedy = owner.remedy();
    Ok(match deletes {
        Some(false) => None,
        Some(true) => Some(format!("{owner} would still delete the objects that are adopted from it. {remedy}")),
        None => {
            Some(format!("{owner} cannot be read, and may still delete the objects that are adopted from it. {remedy}"))
        }
    })
}

/// A warning for each part of an ignore rule that matches nothing, and so protects nothing.
fn unmatched(snapshot: &Snapshot, rule: &IgnoreRule) -> Vec<String> {
    let Snapshot { objects, live, .. } = snapshot;
    let place = [&rule.kind, &rule.namespace, &rule.name].into_iter().filter(|part| !part.is_empty()).join("/");
    if !objects.ids().any(|id| rule.covers(id)) {
        return Vec::from_iter(
            (!place.is_empty())
                .then(|| format!("An ignore rule is for {place}, which matches no object of the source.")),
        );
    }
    // What the selector leaves out has not been read.
    if objects.ids().any(|id| rule.covers(id) && objects.get(id).is_none()) {
        return Vec::new();
    }
    let covered = || objects.selected.iter().filter(|object| rule.covers(object.id()));
    let states = || covered().filter_map(|object| live.found(object.id())).map(Live::parse);
    let of = if place.is_empty() { "any object".into() } else { place };
    let paths = rule.paths.iter().filter(|path| {
        let is_in = |object: &Value| path.expand(object).iter().any(|path| path.get(object).is_some());
        !covered().any(|object| is_in(object.body())) && !states().any(|state| is_in(&state))
    });
    let managers = rule.managers.iter().filter(|manager| {
        states().next().is_some()
            && !states().any(|state| managed::entries(&state).any(|entry| entry.manager == **manager))
    });
    let paths = paths.map(|path| format!("An ignore rule names {path}, which matches no field of {of}."));
    paths
        .chain(managers.map(|name| format!("An ignore rule names the manager {name}, which owns no field of {of}.")))
        .collect()
}
