//! Lays what is sent over what is there, by the rules of an apply or of a patch.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::{Segment, managed::ListKind, schema::Place};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rules {
    Apply,
    Strategic,
    Merge,
}

impl Rules {
    pub fn value(self, target: &mut Value, sent: &Value, place: Place<'_>) {
        let (whole, kind) = match self {
            Self::Apply => (place.is_atomic(), place.list_kind()),
            Self::Strategic => (place.is_replaced(), place.strategic_list_kind()),
            Self::Merge => (false, ListKind::Whole),
        };
        match (target, sent) {
            (Value::Object(map), Value::Object(sent)) if !whole => self.map(map, sent, place),
            (Value::Array(list), Value::Array(sent)) if kind != ListKind::Whole => self.list(list, sent, place, &kind),
            // To an apply, null is a map or list with nothing to add.
            (Value::Object(map), Value::Null) if self == Self::Apply && !whole && !map.is_empty() => {}
            (Value::Array(list), Value::Null) if self == Self::Apply && kind != ListKind::Whole && !list.is_empty() => {
            }
            (stored, _) => *stored = sent.clone(),
        }
    }

    fn map(self, map: &mut Map<String, Value>, sent: &Map<String, Value>, place: Place<'_>) {
        for (key, value) in sent {
            if let Some(list) = key.strip_prefix("$deleteFromPrimitiveList/").filter(|_| self == Self::Strategic) {
                if let Some(Value::Array(items)) = map.get_mut(list) {
                    items.retain(|item| !crate::meta::items(value).contains(item));
                }
                continue;
            }
            // A patch's directives and nulls are not stored, in a new value either.
            if value.is_null() && self != Self::Apply {
                map.remove(key);
                continue;
            }
            let start = || if value.is_object() { Value::Object(Map::new()) } else { Value::Array(Vec::new()) };
            let known = map.entry(key).or_insert_with(|| if value.is_null() { Value::Null } else { start() });
            self.value(known, value, place.field(key));
        }
    }

    /// The sent items come in the order in which they are sent. Any other item keeps its place behind the last sent
    /// one that came before it in both lists.
    fn list(self, list: &mut Vec<Value>, sent: &[Value], place: Place<'_>, kind: &ListKind) {
        let (gone, sent): (Vec<_>, Vec<_>) =
            sent.iter().partition(|item| self == Self::Strategic && item["$patch"] == "delete");
        let gone: Vec<_> = gone.into_iter().map(|item| place.name(kind, item)).collect();
        let ranks: HashMap<Segment, usize> = sent.iter().map(|item| place.name(kind, item)).zip(0..).collect();
        let named = std::mem::take(list).into_iter().map(|item| (place.name(kind, &item), item));
        let old: Vec<_> = named
            .filter(|(name, _)| !gone.contains(name))
            .map(|(name, item)| (ranks.get(&name).copied(), item))
            .collect();

        let mut known = vec![Vec::new(); sent.len()];
        let mut awaited = itertools::sorted(old.iter().filter_map(|(rank, _)| *rank)).collect::<Vec<_>>();
        awaited.dedup();
        let (mut awaited, mut passed, mut ordered) = (awaited.into_iter().peekable(), 0, Vec::new());
        for (rank, item) in old {
            let Some(rank) = rank else {
                ordered.push((passed, item));
                continue;
            };
            known[rank].push(item);
            passed = awaited.next_if_eq(&rank).map_or(passed, |rank| rank + 1);
        }
        for (rank, (item, known)) in sent.into_iter().zip(known).enumerate() {
            // Items of one name give way to the sent one, and nothing of them is kept.
            let mut merged = <[Value; 1]>::try_from(known).map_or(Value::Null, |[one]| one);
            self.value(&mut merged, item, place.item());
            ordered.push((rank, merged));
        }
        ordered.sort_by_key(|(rank, _)| *rank);
        list.extend(ordered.into_iter().map(|(_, item)| item));
    }
}
