//! The metadata of all that some removals may reach.

use std::{
    collections::{BTreeSet, HashMap, HashSet, hash_map::Entry},
    sync::Arc,
};

use capstan_kube::{ApiError, Refusal, Resource};
use capstan_object::{Id, group_of};
use itertools::Itertools;

use super::removal::Removal;
use crate::decide::{
    live::{Metadata, Owner},
    question::{Known, Listed, all},
    snapshot::Snapshot,
};

/// Up to this many requests, each namespace is listed by itself. Beyond, one list a kind covers the cluster.
const FEW_LISTS: usize = 256;

/// How far a census goes. Each depth costs more, and is needed only for the removals that the last one has allowed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// The removals' own objects.
    Itself,
    /// The members too, which have been read anyway.
    Members,
    /// Claims too, and their owners.
    Claims,
    /// Every kind.
    All,
}

/// Objects that could not be listed.
pub struct Gap {
    /// Its `plural` is empty where a whole API group does not answer.
    pub resource: Resource,
    pub error: ApiError,
    place: Place,
}

enum Place {
    In(String),
    Outside(BTreeSet<String>),
}

impl Gap {
    /// Whether it may hide objects of a namespace or, if that is empty, of any.
    pub fn hides(&self, namespace: &str) -> bool {
        match &self.place {
            _ if namespace.is_empty() => true,
            _ if !self.resource.namespaced => false,
            Place::In(own) => own == namespace,
            Place::Outside(listed) => !listed.contains(namespace),
        }
    }

    /// Whether asking again would not help: the caller lacks the right, or what serves the kind is down.
    pub fn is_lasting(&self) -> bool {
        matches!(self.error.code, 403 | 405 | 503) || self.error.refusal() == Refusal::ConversionDown
    }

    pub fn name(&self) -> String {
        match (self.resource.plural.as_str(), self.resource.group.as_str()) {
            ("", group) => format!("the kinds of {group}"),
            (plural, "") => plural.into(),
            (plural, group) => format!("{plural}.{group}"),
        }
    }
}

/// The lists of one census.
#[derive(Default)]
pub struct Lists {
    lists: Vec<Arc<Listed<Metadata>>>,
    /// The volumes that are deleted with their claims, each with that claim as its owner.
    volumes: Vec<Metadata>,
    pub gaps: Vec<Gap>,
}

impl Lists {
    pub fn of(snapshot: &Snapshot, removals: &[&Removal], depth: Depth) -> Known<Self> {
        let roots = || removals.iter().filter(|removal| removal.reaches_others()).map(|removal| &removal.object.id);
        let near = roots().map(|id| if id.is_namespace() { &id.name } else { &id.namespace });
        let namespaces: BTreeSet<String> = near.filter(|name| !name.is_empty()).cloned().collect();
        // What is cluster-scoped can own objects anywhere.
        let reach = Reach { everywhere: roots().any(|id| id.namespace.is_empty()), namespaces };
        match depth {
            _ if roots().next().is_none() => Ok(Self::default()),
            Depth::Itself | Depth::Members => Ok(Self::default()),
            Depth::Claims => Self::of_claims(snapshot, &reach),
            Depth::All => Self::of_all(snapshot, &reach),
        }
    }

    fn of_claims(snapshot: &Snapshot, reach: &Reach) -> Known<Self> {
        let known: HashSet<_> = snapshot.live.iter().map(|live| &live.metadata.uid).collect();
        let mut kinds: Vec<_> = snapshot.discovery.preferred("", "PersistentVolumeClaim").into_iter().collect();
        loop {
            let lists = reach.list(snapshot, &kinds)?;
            let owners = lists.objects().flat_map(|object| &object.owners);
            let unknown = owners.filter(|owner| !known.contains(&owner.uid) && owner.kind != "Pod");
            let more = unknown.filter_map(|owner| resource_of(snapshot, owner));
            let more: Vec<_> = more.filter(|resource| !kinds.contains(resource)).unique().collect();
            if more.is_empty() {
                return Ok(lists);
            }
            kinds.extend(more);
        }
    }

    fn of_all(snapshot: &Snapshot, reach: &Reach) -> Known<Self> {
        let is_collected = |resource: &&Resource| {
            let is_event = resource.kind == "Event" && ["", "events.k8s.io"].contains(&resource.group.as_str());
            resource.supports("list") && resource.supports("delete") && !is_event
        };
        let kinds: Vec<_> = snapshot.discovery.resources().filter(is_collected).collect();
        let mut lists = reach.list(snapshot, &kinds)?;
        if !reach.everywhere {
            lists.add_owners_above(snapshot)?;
        }
        lists.gaps.extend(snapshot.discovery.unavailable().map(|group| Gap {
            resource: Resource { group: group.into(), namespaced: true, ..Resource::default() },
            error: ApiError { code: 503, message: "the API group does not answer".into(), ..ApiError::default() },
            place: Place::Outside(BTreeSet::new()),
        }));
        let volumes = snapshot.discovery.preferred("", "PersistentVolume");
        let may_lose_claims = snapshot.scope.consents.data_loss && lists.objects().any(|object| object.id.is_claim());
        if let Some(resource) = volumes.filter(|_| may_lose_claims) {
            let volumes = snapshot.list(resource, "")?;
            let reclaimed =
                volumes.iter().flatten().filter(|one| one["spec"]["persistentVolumeReclaimPolicy"] == "Delete");
            lists.volumes.extend(reclaimed.filter_map(|volume| {
                let (uid, kind) = (volume["spec"]["claimRef"]["uid"].as_str()?.into(), "PersistentVolumeClaim".into());
                let claim = Owner { uid, api_version: "v1".into(), kind, controller: false };
                Some(Metadata { owners: vec![claim], ..Metadata::of(volume) })
            }));
        }
        Ok(lists)
    }

    /// Adds the cluster-scoped owners, at any height. One may keep a dependent alive, or tie it to a kept member.
    fn add_owners_above(&mut self, snapshot: &Snapshot) -> Known<()> {
        let mut listed = Vec::new();
        loop {
            let kinds = self.objects().flat_map(|object| &object.owners).filter_map(|one| resource_of(snapshot, one));
            let more: Vec<_> = kinds.filter(|kind| !kind.namespaced && !listed.contains(kind)).unique().collect();
            if more.is_empty() {
                return Ok(());
            }
            self.lists.extend(all(more.iter().map(|kind| snapshot.list_metadata(kind, "")))?);
            listed.extend(more);
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = &Metadata> {
        self.volumes.iter().chain(self.lists.iter().flat_map(|list| list.iter().flatten()))
    }
}

fn resource_of<'a>(snapshot: &'a Snapshot, owner: &Owner) -> Option<&'a Resource> {
    snapshot.discovery.preferred(group_of(&owner.api_version), &owner.kind)
}

/// Where the dependents of some objects can be.
struct Reach {
    everywhere: bool,
    namespaces: BTreeSet<String>,
}

impl Reach {
    fn list(&self, snapshot: &Snapshot, kinds: &[&Resource]) -> Known<Lists> {
        let kinds: Vec<_> = kinds.iter().copied().filter(|kind| kind.namespaced || self.everywhere).collect();
        let at_once = self.everywhere || self.namespaces.len() > 1 && self.namespaces.len() * kinds.len() > FEW_LISTS;
        let of_kind = |kind: &Resource| {
            let mut found = Vec::new();
            if at_once {
                let list = snapshot.list_metadata(kind, "")?;
                if !kind.namespaced || !list.as_ref().as_ref().is_err_and(ApiError::is_forbidden) {
                    return Ok(vec![(Place::Outside(BTreeSet::new()), list)]);
                }
                found.push((Place::Outside(self.namespaces.clone()), list));
            }
            let one = |name: &String| Ok((Place::In(name.clone()), snapshot.list_metadata(kind, name)?));
            found.extend(all(self.namespaces.iter().map(one))?);
            Ok(found)
        };
        let mut lists = Lists::default();
        for (kind, found) in kinds.iter().zip(all(kinds.iter().copied().map(of_kind))?) {
            for (place, list) in found {
                match &*list {
                    Ok(_) => lists.lists.push(list),
                    Err(error) if error.is_not_found() => {}
                    Err(error) => lists.gaps.push(Gap { resource: (*kind).clone(), error: error.clone(), place }),
                }
            }
        }
        Ok(lists)
    }
}

/// Objects, indexed by the ways in which one goes with another.
#[derive(Default)]
pub struct Census<'a> {
    pub objects: Vec<&'a Metadata>,
    by_id: HashMap<&'a Id, usize>,
    /// One object can be served under several API groups.
    by_uid: HashMap<&'a str, Vec<usize>>,
    by_owner: HashMap<&'a str, Vec<usize>>,
    by_namespace: HashMap<&'a str, Vec<usize>>,
    by_kind: HashMap<(&'a str, &'a str), Vec<usize>>,
}

impl<'a> Census<'a> {
    /// Of two readings of one object, the first counts.
    pub fn new(objects: impl Iterator<Item = &'a Metadata>) -> Self {
        let mut census = Self::default();
        for object in objects.filter(|object| !object.uid.is_empty()) {
            let (index, id) = (census.objects.len(), &object.id);
            let Entry::Vacant(unseen) = census.by_id.entry(id) else { continue };
            unseen.insert(index);
            census.objects.push(object);
            census.by_uid.entry(&object.uid).or_default().push(index);
            census.by_namespace.entry(&id.namespace).or_default().push(index);
            census.by_kind.entry((&id.group, &id.kind)).or_default().push(index);
            object.owners.iter().for_each(|owner| census.by_owner.entry(&owner.uid).or_default().push(index));
        }
        census
    }

    pub fn find(&self, id: &Id) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    pub fn with_uid(&self, uid: &str) -> &[usize] {
        self.by_uid.get(uid).map_or(&[], Vec::as_slice)
    }

    pub fn dependents(&self, uid: &str) -> &[usize] {
        self.by_owner.get(uid).map_or(&[], Vec::as_slice)
    }

    pub fn in_namespace(&self, name: &str) -> &[usize] {
        self.by_namespace.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn of_kind(&self, group: &'a str, kind: &'a str) -> &[usize] {
        self.by_kind.get(&(group, kind)).map_or(&[], Vec::as_slice)
    }

    /// What these objects own at any depth, each with the one of them that it is under.
    pub fn owned_by<'k>(&self, owners: impl Iterator<Item = &'k Id>) -> HashMap<&'a Id, &'k Id> {
        let mut owned = HashMap::new();
        for owner in owners {
            let mut open: Vec<_> = self.find(owner).into_iter().collect();
            while let Some(index) = open.pop() {
                for &dependent in self.dependents(&self.objects[index].uid) {
                    if let Entry::Vacant(unseen) = owned.entry(&self.objects[dependent].id) {
                        unseen.insert(owner);
                        open.push(dependent);
                    }
                }
            }
        }
        owned
    }
}
