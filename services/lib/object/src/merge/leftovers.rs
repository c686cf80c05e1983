//! What an update would leave in an object although a new one, made from the same manifest, would not have it.

use std::{cell::LazyCell, collections::HashMap};

use serde_json::Value;

use super::{
    Apply,
    prune::owns_any,
    stored::{is_custom, stored},
};
use crate::{
    Lookup, Path, Segment,
    defaults::{self, Outdated},
    managed::{self, Entry, ListKind, Shape},
    schema::{Model, Place},
    takeover::{self, is_hollow},
};

impl Apply<'_> {
    /// The fields that no one owns, and that have to be claimed in order to go: outdated defaults, what is left
    /// of a struct that has become null, and the empty lists of a custom resource that the manifest no longer has.
    pub fn leftovers(&self, live: &Value, model: &Model) -> Vec<Path> {
        let mut found = self.nulled(live, model);
        if !is_custom(live) {
            let outdated = self.outdated(live, || self.merged(live, model)).removable;
            let apart: Vec<_> =
                outdated.into_iter().filter(|path| !found.iter().any(|outer| path.starts_with(outer))).collect();
            return [found, apart].concat();
        }
        let all = managed::union(managed::entries(live));
        let others = LazyCell::new(|| takeover::ours_and_others(live, self.take_over, self.claimed).1);
        let is_free = |path: &Path| Shape(Some(&others)).under(path, live).is_none();
        let search = Hollows { is_guess: model.is_inferred(), is_free: &is_free };
        search.map(live, Some(self.body), Shape(Some(&all)), Place::root(model), &Path::default(), &mut found);
        found
    }

    /// The fields that `after`, the result of the apply, still has as they were, and that a new object would not.
    pub fn surviving(&self, live: &Value, after: &Value, model: &Model) -> Vec<Path> {
        // A prediction has our new entry behind the old one.
        let owned = |object| managed::entries(object).filter(Entry::is_ours).last().map(|entry| entry.fields);
        let drops = owned(live) != owned(after) || !self.take_over.is_empty();
        let mut paths = if drops { self.onto(live, model).removed } else { Vec::new() };
        let (lasting, mut given) = (defaults::lasting(live), Vec::new());
        let [old, new, sent] = [live, after, self.body].map(Lookup::new);
        if !lasting.is_empty() {
            paths.extend(self.outdated(live, || after.clone()).lasting);
            given.extend(lasting.into_iter().filter(|path| sent.get(path).is_some()));
        }
        let stays = |path: &Path| !path.names_an_item() && new.get(path).is_some_and(|it| Some(it) == old.get(path));
        paths.retain(stays);
        given.retain(stays);
        if paths.is_empty() && given.is_empty() {
            return paths;
        }
        let fresh = stored(self.body.clone(), None, model);
        let fresh = Lookup::new(&fresh);
        // A manifest that leaves a value to the server has not dropped it.
        paths.extend(given.into_iter().filter(|path| !fresh.get(path).is_some_and(defaults::is_unknown)));
        paths.retain(|path| fresh.get(path) != old.get(path));
        paths.sort();
        paths.dedup();
        paths
    }

    /// The structs that the manifest now has as null. An apply takes that to say nothing about the defaults in them.
    fn nulled(&self, live: &Value, model: &Model) -> Vec<Path> {
        let mut found = Vec::new();
        nulls(self.body, live, Place::root(model), &mut Path::default(), &mut found);
        if found.is_empty() {
            return found;
        }
        let (last, others) = takeover::ours_and_others(live, self.take_over, self.claimed);
        found.retain(|path| {
            // What admission puts into a struct that has always been null stays.
            let Some(ours) = Shape(Some(&last)).under(path, live) else { return false };
            let was_ours = !managed::is_leaf(ours);
            let is_free =
                Shape(Some(&others)).under(path, live).is_none() && path.0[0] != Segment::Field("metadata".into());
            is_free && (was_ours || is_custom(live) || defaults::only_fill(path, self.body, live))
        });
        found
    }

    fn outdated(&self, live: &Value, result: impl FnOnce() -> Value) -> Outdated {
        if !defaults::are_known(live) {
            return Outdated::default();
        }
        let owners = LazyCell::new(|| takeover::ours_and_others(live, self.take_over, self.claimed));
        let (old, sent) = (Lookup::new(live), Lookup::new(self.body));
        let has = |fields: &Value, path: &Path| Shape(Some(fields)).look_up(path, &old).is_some();
        let was_set = |path: &Path| has(&owners.0, path) || has(&owners.1, path);
        let is_set = |path: &Path| sent.get(path).is_some_and(|it| !it.is_null()) || has(&owners.1, path);
        defaults::outdated(live, &result(), was_set, is_set)
    }
}

/// Finds where `sent` has null and `live` a map with something in it.
fn nulls(sent: &Value, live: &Value, place: Place<'_>, path: &mut Path, found: &mut Vec<Path>) {
    let mut follow = |step: Segment, sent, live, place| {
        path.0.push(step);
        nulls(sent, live, place, path, found);
        path.0.pop();
    };
    match (sent, live) {
        (Value::Object(sent), Value::Object(live)) => {
            for (key, sent, live) in sent.iter().filter_map(|(key, sent)| Some((key, sent, live.get(key)?))) {
                if live.is_object() || live.is_array() {
                    follow(Segment::Field(key.clone()), sent, live, place.field(key));
                }
            }
        }
        (Value::Array(sent), Value::Array(live)) => {
            let kind @ ListKind::Keyed(_) = place.list_kind() else { return };
            let live: HashMap<_, _> = live.iter().map(|item| (place.name(&kind, item), item)).collect();
            for (name, sent) in sent.iter().map(|item| (place.name(&kind, item), item)) {
                if let Some(live) = live.get(&name) {
                    follow(name, sent, live, place.item());
                }
            }
        }
        (Value::Null, Value::Object(live)) if !live.is_empty() => found.push(path.clone()),
        _ => {}
    }
}

/// A search for the empty lists that merge by item. An apply stores one without owning it, and so never removes it.
struct Hollows<'a> {
    /// Whether no one else has a field. Whoever made the object by an update may own such a list.
    is_free: &'a dyn Fn(&Path) -> bool,
    /// Whether any empty list may be one, for lack of a schema.
    is_guess: bool,
}

impl Hollows<'_> {
    fn map(
        &self,
        live: &Value,
        sent: Option<&Value>,
        owned: Shape<'_>,
        place: Place<'_>,
        path: &Path,
        found: &mut Vec<Path>,
    ) {
        let is_content = |key: &str| !path.0.is_empty() || !["metadata", "status"].contains(&key);
        for (key, value) in live.as_object().into_iter().flatten().filter(|(key, _)| is_content(key)) {
            let (sent, owned, place) = (sent.and_then(|sent| sent.get(key)), owned.field(key), place.field(key));
            let path = || path.join(Segment::Field(key.clone()));
            match (value, sent) {
                (_, None) if owned.0.is_none() || (is_hollow(value) && !self.is_guess) => {
                    let is_ours = self.is_guess || (!owns_any(value, place) && place.default().is_none());
                    found.extend((is_hollow(value) && is_ours).then(path).filter(self.is_free));
                }
                (Value::Object(_), _) if !place.is_atomic() => self.map(value, sent, owned, place, &path(), found),
                (Value::Array(items), Some(Value::Array(sent))) if owned.0.is_some_and(|it| !managed::is_leaf(it)) => {
                    let kind = place.list_kind();
                    let sent: HashMap<_, _> = sent.iter().map(|item| (place.name(&kind, item), item)).collect();
                    for (name, item) in items.iter().map(|item| (place.name(&kind, item), item)) {
                        if let Some(sent) = sent.get(&name).filter(|_| !place.item().is_atomic()) {
                            self.map(item, Some(sent), owned.item(item), place.item(), &path().join(name), found);
                        }
                    }
                }
                _ => {}
            }
        }
    }
}
