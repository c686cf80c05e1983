//! What a removal destroys, by the rules of the garbage collector and of the controllers that delete on their own.

use std::collections::BTreeSet;

use capstan_kube::{ApiError, Resource};
use capstan_object::{Id, Path, loss, managed};
use itertools::Itertools;
use serde_json::Value;

use super::{
    census::{Census, Depth},
    removal::{Removal, Route},
    staying::Staying,
    verdict::LostField,
};
use crate::decide::{
    live::{Metadata, Owner},
    question::{Known, all},
    snapshot::Snapshot,
};

/// How far owners are followed to see whether controllers have made them all.
const MAX_DERIVATION: usize = 8;

/// All that one removal destroys besides its own object.
#[derive(Default)]
pub struct Losses<'a> {
    /// Each with whether controllers make and replace it as they go.
    pub objects: Vec<(&'a Metadata, bool)>,
    pub fields: Vec<LostField>,
    /// Why the objects that may lose fields cannot be listed.
    pub unlisted: Option<ApiError>,
}

/// What goes if all of some removals are carried out. A dependent with several owners goes only with the last.
pub struct Doom<'a> {
    snapshot: &'a Snapshot,
    census: &'a Census<'a>,
    depth: Depth,
    doomed: Vec<bool>,
}

/// The resource that a CRD defines, if it is served.
pub fn defined_by<'a>(snapshot: &'a Snapshot, id: &Id) -> Option<&'a Resource> {
    let (plural, group) = id.name.split_once('.').filter(|_| id.is_crd())?;
    snapshot.discovery.resources().find(|resource| resource.plural == plural && resource.group == group)
}

impl<'a> Doom<'a> {
    pub fn new(snapshot: &'a Snapshot, census: &'a Census<'a>, depth: Depth, removals: &[&Removal]) -> Self {
        let mut doom = Self { snapshot, census, depth, doomed: vec![false; census.objects.len()] };
        let mut open: Vec<usize> = removals.iter().flat_map(|removal| doom.first(removal)).collect();
        while let Some(index) = open.pop() {
            if !std::mem::replace(&mut doom.doomed[index], true) {
                open.extend(doom.followers(index));
            }
        }
        doom
    }

    pub fn includes(&self, id: &Id) -> bool {
        self.census.find(id).is_some_and(|index| self.doomed[index])
    }

    /// What one of the removals destroys.
    pub fn destroyed_by(&self, removal: &Removal, staying: &Staying) -> Known<Losses<'a>> {
        let mut losses = Losses::default();
        if self.depth == Depth::Itself {
            return Ok(losses);
        }
        let (mut reached, mut open) =
            (BTreeSet::new(), if removal.reaches_others() { self.first(removal) } else { Vec::new() });
        while let Some(index) = open.pop() {
            if reached.insert(index) {
                open.extend(self.followers(index));
            }
        }
        // The inventory owns the Secrets of the set's history.
        let is_own_inventory = |object: &Metadata| {
            object.parent.as_ref().is_some_and(|parent| self.snapshot.scope.is_own(&parent.id))
                || object.id.is_secret() && object.owners.iter().any(|owner| owner.uid == self.snapshot.inventory.uid())
        };
        let others = reached.into_iter().map(|index| self.census.objects[index]);
        let others =
            others.filter(|object| object.id != removal.object.id && !object.terminating && !is_own_inventory(object));
        losses.objects.extend(others.map(|object| (object, self.is_derived(object, removal, MAX_DERIVATION))));
        losses.objects.sort_by_key(|(object, _)| &object.id);
        self.add_fields(removal, staying, &mut losses)?;
        Ok(losses)
    }

    /// What the request itself deletes, or has the object's controller delete.
    fn first(&self, removal: &Removal) -> Vec<usize> {
        let itself = if removal.route == Route::Update { &[] } else { self.census.with_uid(&removal.object.uid) };
        let near = |_| self.census.in_namespace(&removal.object.id.namespace);
        let is_lost = |index: &&usize| {
            removal.claims.as_ref().is_some_and(|lost| lost.contains(&self.census.objects[**index].id))
        };
        itself.iter().chain(removal.claims.iter().flat_map(near).filter(is_lost)).copied().collect()
    }

    /// What goes because this object does.
    fn followers(&self, index: usize) -> Vec<usize> {
        let (census, object) = (self.census, self.census.objects[index]);
        let id = &object.id;
        let contents = match defined_by(self.snapshot, id) {
            Some(resource) => census.of_kind(&resource.group, &resource.kind),
            None if id.is_namespace() => census.in_namespace(&id.name),
            None => &[],
        };
        let endpoints = id.is("", "Service").then(|| census.find(&Id { kind: "Endpoints".into(), ..id.clone() }));
        let is_orphaned = |index: &&usize| census.objects[**index].owners.iter().all(|owner| self.is_gone(owner));
        let collected = census.dependents(&object.uid).iter().filter(is_orphaned);
        census
            .with_uid(&object.uid)
            .iter()
            .chain(contents)
            .chain(collected)
            .copied()
            .chain(endpoints.flatten())
            .collect()
    }

    /// An owner that a census of every kind has not seen counts as gone, and one that a smaller has not seen as there.
    fn is_gone(&self, owner: &Owner) -> bool {
        let found = self.census.with_uid(&owner.uid).first();
        found.map_or(self.depth == Depth::All, |&index| self.doomed[index] || self.census.objects[index].terminating)
    }

    /// Whether the object comes and goes by itself, as a Pod of a doomed workload does, or is made by the run.
    fn is_derived(&self, object: &Metadata, removal: &Removal, steps: usize) -> bool {
        let id = &object.id;
        let is_own_hook = object.is_hook && object.part_of.as_ref().is_some_and(|set| self.snapshot.scope.is_own(set));
        let is_stamped =
            loss::is_stamped(id) && object.owners.iter().any(|owner| owner.controller && self.is_gone(owner));
        // A Pod's claim is scratch space that goes with every restart.
        let passes_on = |owner: &Owner| {
            let found = self.census.with_uid(&owner.uid).first().map(|&index| self.census.objects[index]);
            (!id.is_claim() || owner.kind == "Pod")
                && found.is_some_and(|owner| self.is_derived(owner, removal, steps - 1))
        };
        let is_inherited = || steps > 0 && !object.owners.is_empty() && object.owners.iter().all(passes_on);
        let is_plain = loss::kind_holds_data(id).is_none();
        *id != removal.object.id
            && (loss::is_automatic(id) || is_stamped || (is_own_hook && is_plain) || is_inherited())
    }

    fn add_fields(&self, removal: &Removal, staying: &Staying, losses: &mut Losses<'_>) -> Known<()> {
        let served = (!removal.narrowings.is_empty()).then(|| defined_by(self.snapshot, &removal.object.id));
        let Some(preferred) = served.flatten() else { return Ok(()) };
        let versions = self.snapshot.discovery.versions(&preferred.group, &preferred.kind);
        let reader = |version: &str| versions.iter().find(|resource| resource.version == version).unwrap_or(preferred);
        let lists = all(removal.narrowings.iter().map(|narrowing| self.snapshot.list(reader(&narrowing.version), "")))?;
        for (narrowing, list) in removal.narrowings.iter().zip(lists) {
            losses.unlisted = losses.unlisted.take().or(list.as_ref().as_ref().err().cloned());
            for object in list.iter().flatten() {
                let (id, api_version) = (Id::of(object), object["apiVersion"].as_str().unwrap_or_default());
                let lost = if staying.leaving.contains(&id) { Vec::new() } else { narrowing.lost(object) };
                let unasked = lost.into_iter().filter(|path| !self.is_dropped(object, &id, path));
                losses.fields.extend(unasked.map(|path| LostField {
                    id: id.clone(),
                    api_version: api_version.into(),
                    path,
                }));
            }
        }
        losses.fields = std::mem::take(&mut losses.fields).into_iter().unique_by(LostField::to_string).collect();
        Ok(())
    }

    /// Whether the source drops the field too, so that the object's own update shows it.
    fn is_dropped(&self, object: &Value, id: &Id, path: &Path) -> bool {
        let is_only_ours = || {
            let mut owners = managed::entries(object)
                .filter(|entry| entry.under(path, object).is_some() || entry.owns(path, object));
            owners.all(|entry| entry.is_capstan())
        };
        self.snapshot.objects.get(id).is_some_and(|desired| path.get(desired.body()).is_none() && is_only_ours())
    }
}
