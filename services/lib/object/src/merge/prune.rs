//! What a server-side apply removes: whatever its manager had, no longer sends, and shares with no one.
//!
//! A field of a struct counts as had when anything in it is. So it goes whole, with the defaults in it, once no one has
//! any of it. A list item or a key of a map counts only by itself, so it goes even if others have fields in it.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::stored::is_empty;
use crate::{
    Path, Segment,
    managed::{self, ListKind},
    meta,
    schema::Place,
};

/// Who has one value.
#[derive(Clone, Copy)]
pub(super) struct Owners<'a> {
    /// What we send now.
    pub sent: Option<&'a Value>,
    /// The field set of our last apply.
    pub last: &'a Value,
    /// The field set of everyone else.
    pub others: Option<&'a Value>,
    /// The value lies in an item or key that no one has, so the claims of others do not protect it.
    pub abandoned: bool,
}

/// One pass over a merged object.
pub(super) struct Pruning {
    /// Whether the server stores all empty maps and lists of this kind, as it does for a custom resource.
    pub stores_empty: bool,
    /// The maps and lists that are left empty, if the server stores those.
    pub emptied: Vec<Path>,
    /// The fields and items that go.
    pub removed: Vec<Path>,
}

impl Pruning {
    /// Prunes a map. Gives whether the server would make null of it, because nothing is left.
    pub fn map(&mut self, map: &mut Map<String, Value>, owners: Owners<'_>, place: Place<'_>, path: &Path) -> bool {
        let mut left = false;
        map.retain(|key, value| {
            let name = format!("f:{key}");
            let Some(last) = owners.last.get(&name) else {
                left = true;
                return true;
            };
            let (sent, others) = (owners.sent.and_then(|it| it.get(key)), owners.others.and_then(|it| it.get(&name)));
            let (field, path) = (place.field(key), path.join(Segment::Field(key.clone())));
            let fate = self.value(value, Owners { sent, last, others, ..owners }, field, place.declares(key), &path);
            left |= fate != Fate::Removed;
            let stores_empty = self.stores_empty && path.0[0] != Segment::Field("metadata".into());
            match (fate, sent.filter(|sent| !sent.is_null())) {
                (Fate::Kept, _) => return true,
                (Fate::Emptied, None) if stores_empty && sent.is_some() => {
                    *value = Value::Null;
                    return true;
                }
                (Fate::Emptied, _) if stores_empty => {}
                (Fate::Removed, Some(sent)) if stores_empty => *value = sent.clone(),
                // A struct of a built-in kind is stored too. One with a default comes back by itself.
                (_, Some(sent)) if field.is_struct() && field.default().is_none() => *value = sent.clone(),
                _ => return false,
            }
            left = true;
            self.emptied.push(path);
            true
        });
        !left
    }

    fn value(&mut self, value: &mut Value, owners: Owners<'_>, place: Place<'_>, declared: bool, path: &Path) -> Fate {
        let has = |fields: &Value| declared || managed::is_member(fields);
        let counts = |value: &Value| !declared || owns_any(value, place);
        let sent = owners.sent.is_some_and(counts);
        let owned = sent || (owners.others.is_some_and(has) && !owners.abandoned);
        if !owned && has(owners.last) && counts(value) {
            self.removed.push(path.clone());
            return Fate::Removed;
        }
        let owners = Owners { abandoned: owners.abandoned || !owned, ..owners };
        let emptied = match value {
            _ if is_empty(value) => false,
            Value::Object(map) if !place.is_atomic() => self.map(map, owners, place, path),
            Value::Array(list) if place.list_kind() != ListKind::Whole => self.list(list, owners, place, path),
            _ => false,
        };
        if emptied { Fate::Emptied } else { Fate::Kept }
    }

    fn list(&mut self, list: &mut Vec<Value>, owners: Owners<'_>, place: Place<'_>, path: &Path) -> bool {
        let (kind, sent) = (place.list_kind(), owners.sent.map(meta::items).unwrap_or_default());
        let sent: HashMap<_, _> = sent.iter().map(|item| (place.name(&kind, item), item)).collect();
        let (last, others) = (items(Some(owners.last)), items(owners.others));
        list.retain_mut(|item| {
            let name = place.name(&kind, item);
            let Some(last) = last.get(&name) else { return true };
            let owners = Owners { sent: sent.get(&name).copied(), last, others: others.get(&name).copied(), ..owners };
            self.value(item, owners, place.item(), false, &path.join(name)) != Fate::Removed
        });
        list.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Kept,
    Emptied,
    Removed,
}

fn items(fields: Option<&Value>) -> HashMap<Segment, &Value> {
    let named = fields.and_then(Value::as_object).into_iter().flatten();
    named.filter_map(|(key, fields)| Some((managed::segment(key)?, fields))).collect()
}

/// Whether a value has anything that an apply owns or removes. An empty list that merges by item has not, and
/// without a schema any may be one.
pub(super) fn owns_any(value: &Value, place: Place<'_>) -> bool {
    match value {
        Value::Array(items) => !items.is_empty() || (place.list_kind() == ListKind::Whole && !place.is_guessed()),
        Value::Object(map) if !map.is_empty() && !place.is_atomic() => {
            let is_key = |key| !place.declares(key) && !place.is_guessed();
            map.iter().any(|(key, value)| is_key(key) || owns_any(value, place.field(key)))
        }
        _ => true,
    }
}
