//! Finds many paths in one object, without a search of a list for each.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
};

use itertools::Itertools;
use serde_json::Value;

use crate::{
    Path, Segment,
    path::{has_other_protocol, key_text},
};

/// A shorter list is searched sooner than it is indexed.
const WORTH_AN_INDEX: usize = 16;

/// An object whose long lists are indexed when a path first leads through them.
pub struct Lookup<'a> {
    object: &'a Value,
    /// By the list's address, and the fields that name its items.
    lists: RefCell<HashMap<(*const Value, Vec<String>), Positions>>,
}

/// The position that each name of an item stands for.
type Positions = HashMap<Segment, usize>;

impl<'a> Lookup<'a> {
    /// A lookup with no index yet.
    pub fn new(object: &'a Value) -> Self {
        Self { object, lists: RefCell::default() }
    }

    /// What [`Path::get`] gives.
    pub fn get(&self, path: &Path) -> Option<&'a Value> {
        path.0.iter().try_fold(self.object, |value, step| self.step(value, step))
    }

    /// The value that `step` leads to from `parent`, a part of the object.
    pub(crate) fn step(&self, parent: &'a Value, step: &Segment) -> Option<&'a Value> {
        let (list, pairs) = match (parent, step) {
            (Value::Array(list), Segment::Item(pairs)) if list.len() >= WORTH_AN_INDEX => (list, &pairs[..]),
            (Value::Array(list), Segment::Scalar(_)) if list.len() >= WORTH_AN_INDEX => (list, &[][..]),
            _ => return step.get(parent),
        };
        let keys: Vec<_> = pairs.iter().map(|(key, _)| key.clone()).collect();
        let mut lists = self.lists.borrow_mut();
        let positions = lists.entry((list.as_ptr(), keys)).or_insert_with_key(|(_, keys)| {
            let name = |item| {
                if keys.is_empty() { Segment::Scalar(key_text(item).into()) } else { Segment::keyed(item, keys) }
            };
            let best_last = list.iter().enumerate().rev().sorted_by_key(|(_, item)| !has_other_protocol(item));
            best_last.map(|(index, item)| (name(item), index)).collect()
        });
        if let Some(index) = positions.get(step) {
            return Some(&list[*index]);
        }
        // An item may lack one of its keys.
        let without = |left_out| Segment::Item(pairs.iter().filter(|pair| *pair != left_out).cloned().collect());
        let near: HashSet<_> = pairs.iter().filter_map(|pair| positions.get(&without(pair))).collect();
        let fits = |index: &&usize| step.position(&list[**index..=**index]).is_some();
        near.into_iter().filter(fits).min().map(|index| &list[*index])
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_long_list_gives_what_a_search_gives() {
        let port = |port: usize| {
            if port.is_multiple_of(2) { json!({"port": port}) } else { json!({"port": port, "protocol": "UDP"}) }
        };
        let ports: Value = [json!({"port": 2, "protocol": "SCTP"})].into_iter().chain((0..40).map(port)).collect();
        let object = json!({"ports": ports, "tags": (0..40).collect::<Value>()});
        let lookup = Lookup::new(&object);
        for number in [2, 3, 50] {
            let named = ["ports[port=N,protocol=TCP]", "ports[port=N,protocol=UDP].port", "ports[port=N]"];
            for form in named.into_iter().chain(["ports[N]", "tags[=N]"]) {
                let path: Path = form.replace('N', &number.to_string()).parse().unwrap();
                assert_eq!(lookup.get(&path), path.get(&object), "{path}");
            }
        }
    }
}
