//! The objects of a kustomization, in order, with indexes to find them by.

use capstan_yaml::Text;
use foldhash::{HashMap, HashMapExt};

use super::{
    id::Id,
    index::{Clue, Index},
    resource::Resource,
    taint::Taint,
};
use crate::{
    error::{Error, ErrorKind, Errors, Result},
    session::Session,
};

/// The fewest objects that are worth another thread.
pub(crate) const BATCH: usize = 128;

/// This many objects are looked through sooner than they are looked up.
const FEW: usize = 32;

#[derive(Clone, Default)]
pub(crate) struct Set {
    items: Vec<Resource>,
    /// For each name, at least the objects that have or had it. Built once look-ups have shown that it pays.
    by_name: Option<HashMap<Text, Vec<usize>>>,
    lookups: usize,
    /// For selectors that give no plain name. It too is used once `searches` have shown that it pays.
    by_clue: Index,
    searches: usize,
}

impl Set {
    /// Every object by its place. Deleted ones keep theirs until [`Set::compact`].
    pub(crate) fn items(&self) -> &[Resource] {
        &self.items
    }

    pub(crate) fn live(&self) -> impl Iterator<Item = (usize, &Resource)> {
        self.items.iter().enumerate().filter(|(_, resource)| !resource.is_deleted())
    }

    pub(crate) fn into_items(mut self) -> Vec<Resource> {
        self.compact();
        self.items
    }

    pub(crate) fn weight(&self) -> usize {
        self.items.iter().map(|resource| resource.weight).sum()
    }

    pub(crate) fn push(&mut self, resource: Resource) {
        self.items.push(resource);
        self.index(self.items.len() - 1);
    }

    pub(crate) fn reserve(&mut self, more: usize) {
        self.items.reserve(more);
    }

    pub(crate) fn append(&mut self, mut more: Vec<Resource>) {
        self.forget_index();
        if self.items.capacity() == 0 { self.items = more } else { self.items.append(&mut more) }
    }

    pub(crate) fn compact(&mut self) {
        let before = self.items.len();
        self.items.retain(|resource| !resource.is_deleted());
        if self.items.len() < before {
            self.forget_index();
        }
    }

    fn forget_index(&mut self) {
        (self.by_name, self.lookups, self.by_clue, self.searches) = (None, 0, Index::default(), 0);
    }

    fn index(&mut self, place: usize) {
        self.by_clue.update(place, &self.items[place]);
        let Some(by_name) = &mut self.by_name else { return };
        for alias in self.items[place].aliases() {
            let places = by_name.entry(alias.name.into()).or_default();
            if let Err(slot) = places.binary_search(&place) {
                places.insert(slot, place);
            }
        }
    }

    /// The places of the objects that pass `test`. If `name` is given, only objects that have or had it may pass.
    pub(crate) fn find(&mut self, name: Option<&str>, mut test: impl FnMut(&Resource) -> bool) -> Vec<usize> {
        self.lookups += usize::from(name.is_some());
        if self.by_name.is_none() && self.lookups > 8 && self.items.len() > FEW {
            self.by_name = Some(HashMap::with_capacity(self.items.len()));
            (0..self.items.len()).for_each(|place| self.index(place));
        }
        let passes = |&place: &usize| !self.items[place].is_deleted() && test(&self.items[place]);
        match (name, &self.by_name) {
            (Some(name), Some(by_name)) => by_name.get(name).into_iter().flatten().copied().filter(passes).collect(),
            _ => (0..self.items.len()).filter(passes).collect(),
        }
    }

    /// Like [`Set::find`]. `clues` hold of every object that passes `test`.
    pub(super) fn search(
        &mut self,
        name: Option<&str>,
        clues: impl FnOnce() -> Vec<Clue>,
        mut test: impl FnMut(&Resource) -> bool,
    ) -> Vec<usize> {
        let is_common =
            |name| self.by_name.as_ref().and_then(|by_name| by_name.get(name)).is_some_and(|places| places.len() > FEW);
        if self.items.len() > FEW && name.is_none_or(is_common) {
            self.searches += 1;
            if self.searches > FEW
                && let Some(mut places) = self.by_clue.candidates(&self.items, &clues())
            {
                places.retain(|&place| !self.items[place].is_deleted() && test(&self.items[place]));
                return places;
            }
        }
        self.find(name, test)
    }

    /// The places of the objects that have or had the identity `id`.
    pub(crate) fn find_id(&mut self, id: &Id) -> Vec<usize> {
        let sought = id.alias();
        self.find(Some(&id.name), |resource| {
            let gvk = &resource.id.gvk;
            gvk.group == id.gvk.group
                && gvk.version == id.gvk.version
                && resource.aliases().any(|alias| alias == sought)
        })
    }

    /// Changes one object.
    pub(crate) fn edit(
        &mut self,
        place: usize,
        session: &Session<'_>,
        change: impl FnOnce(&mut Resource) -> Result,
    ) -> Result {
        let result = edit(&mut self.items[place], session, change);
        self.index(place);
        result
    }

    /// Changes every object.
    pub(crate) fn edit_all(
        &mut self,
        session: &Session<'_>,
        change: impl Fn(&mut Resource) -> Result + Sync,
    ) -> Result<(), Errors> {
        self.forget_index();
        let failure =
            |resource: &mut Resource| (!resource.is_deleted()).then(|| edit(resource, session, &change).err())?;
        let failures = session.threads.map(self.items.iter_mut(), BATCH, failure);
        let mut errors = Errors::default();
        failures.into_iter().flatten().for_each(|error| errors.add(error));
        errors.or(())
    }

    /// Fails for each object that has the identity of an earlier one.
    pub(crate) fn check_unique(&self) -> Result<(), Errors> {
        let mut errors = Errors::default();
        let mut seen = HashMap::with_capacity(self.items.len());
        for (_, resource) in self.live() {
            let Id { gvk, .. } = &resource.id;
            if let Some(first) = seen.insert((&gvk.group, &gvk.version, resource.id.alias()), &resource.location) {
                let message = match *first == resource.location {
                    true => "the object is included twice under one name".into(),
                    false => format!("another object has the same name; it comes from {first}"),
                };
                errors.add(Error::new(ErrorKind::Duplicate, message).at(&resource.location).about(&resource.id));
            }
        }
        errors.or(())
    }
}

fn edit(resource: &mut Resource, session: &Session<'_>, change: impl FnOnce(&mut Resource) -> Result) -> Result {
    change(resource).map_err(|error| error.about(&resource.id))?;
    if !resource.is_deleted() {
        let was_secret = resource.id.is_secret();
        resource.id = Id::of(&resource.node, &session.schemas);
        if was_secret && !resource.id.is_secret() {
            for data in ["data", "stringData"].iter().filter_map(|field| resource.node.get(field)) {
                resource.taint.add(&Taint::of(data));
            }
        }
    }
    Ok(())
}
