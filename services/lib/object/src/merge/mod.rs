//! Works out what a write would do, for when the server cannot be asked about it as it is sent.

mod prune;
mod stored;

use std::collections::HashMap;

use serde_json::{Map, Value};

use self::{
    prune::{Owners, Pruning},
    stored::{QUANTITY_MAPS, is_empty, is_same},
};
use crate::{
    Path, Segment,
    managed::{self, ListKind},
    references::{is_built_in, kind_of},
    schema::{Model, Place},
};

/// A server-side apply by Capstan.
pub struct Apply<'a> {
    /// The manifest as it is sent.
    pub body: &'a Value,
    /// The managers whose fields become ours first.
    pub take_over: &'a [String],
    /// The fields that become ours first, in order to be removed.
    pub claimed: &'a [Path],
}

impl Apply<'_> {
    /// The object that the server merges, before it fills in defaults and runs admission.
    pub fn merged(&self, live: &Value, model: &Model) -> Value {
        self.onto(live, model, false).0
    }

    /// The object that the server would most likely store. It lacks admission's changes and, in a built-in kind, most
    /// defaults of new fields.
    pub fn predicted(&self, live: &Value, model: &Model) -> Value {
        let mut result = with_defaults(self.onto(live, model, true).0, model);
        self.note_keys(&mut result, model);
        result
    }

    /// Adds an entry to the `managedFields` of a result, from which a diff learns the keys of the lists that are sent.
    pub fn note_keys(&self, result: &mut Value, model: &Model) {
        managed::add_ours(result, Place::root(model).field_set(self.body));
    }

    /// The maps and lists of a custom resource that must be emptied by a patch first. An apply that empties one makes
    /// null of it, which the server refuses, or drops it although it is sent.
    pub fn emptied(&self, live: &Value, model: &Model) -> Vec<Path> {
        self.onto(live, model, false).1
    }

    fn onto(&self, live: &Value, model: &Model, guess: bool) -> (Value, Vec<Path>) {
        let (mut result, root) = (live.clone(), Place::root(model));
        Overlay::new(Rules::Apply, live, guess).value(&mut result, self.body, root);
        let (last, others) = managed::ours_and_others(live, self.take_over, self.claimed);
        let owners = Owners { sent: Some(self.body), last: &last, others: Some(&others), abandoned: false };
        let mut pruning = Pruning { stores_empty: is_custom(live), guess, emptied: Vec::new() };
        if let Value::Object(map) = &mut result {
            pruning.map(map, owners, root, &Path::default());
        }
        (result, pruning.emptied)
    }
}

fn is_custom(object: &Value) -> bool {
    !is_built_in(kind_of(object).0)
}

/// The object that the server would most likely store after a JSON merge patch, or a strategic one.
pub fn patched(live: &Value, patch: &Value, model: &Model, strategic: bool) -> Value {
    let (mut result, rules) = (live.clone(), if strategic { Rules::Strategic } else { Rules::Merge });
    Overlay::new(rules, live, true).value(&mut result, patch, Place::root(model));
    with_defaults(result, model)
}

fn with_defaults(mut object: Value, model: &Model) -> Value {
    let custom = is_custom(&object);
    for (key, value) in object.as_object_mut().into_iter().flatten().filter(|(key, _)| *key != "metadata") {
        stored::fill_defaults(value, Place::root(model).field(key), custom);
    }
    object
}

#[derive(Clone, Copy, PartialEq)]
enum Rules {
    Apply,
    Strategic,
    Merge,
}

/// Lays what is sent over what is there.
#[derive(Clone, Copy)]
struct Overlay {
    rules: Rules,
    /// Whether to do what the server most likely does before it stores a value.
    guess: bool,
    /// Whether the server stores empty maps and lists here.
    stores_empty: bool,
    quantities: bool,
}

impl Overlay {
    fn new(rules: Rules, live: &Value, guess: bool) -> Self {
        Self { rules, guess, stores_empty: is_custom(live), quantities: false }
    }

    fn value(self, target: &mut Value, sent: &Value, place: Place<'_>) {
        let (whole, kind) = match self.rules {
            Rules::Apply => (place.is_atomic(), place.list_kind()),
            Rules::Strategic => (place.is_replaced(), place.strategic_list_kind()),
            Rules::Merge => (false, ListKind::Whole),
        };
        match (target, sent) {
            (Value::Object(map), Value::Object(sent)) if !whole => self.map(map, sent, place),
            (Value::Array(list), Value::Array(sent)) if kind != ListKind::Whole => self.list(list, sent, place, &kind),
            // To an apply, null is a map or list with nothing to add.
            (Value::Object(_), Value::Null) if self.rules == Rules::Apply && !whole => {}
            (Value::Array(_), Value::Null) if self.rules == Rules::Apply && kind != ListKind::Whole => {}
            (stored, _) if self.guess && !self.stores_empty && is_same(stored, sent, self.quantities) => {}
            (stored, _) => *stored = sent.clone(),
        }
    }

    fn map(self, map: &mut Map<String, Value>, sent: &Map<String, Value>, place: Place<'_>) {
        for (key, value) in sent {
            if let Some(list) = key.strip_prefix("$deleteFromPrimitiveList/").filter(|_| self.rules == Rules::Strategic)
            {
                if let Some(Value::Array(items)) = map.get_mut(list) {
                    items.retain(|item| !crate::meta::items(value).contains(item));
                }
                continue;
            }
            let quantities = !self.stores_empty && (self.quantities || QUANTITY_MAPS.contains(&key.as_str()));
            let inner = Self { quantities, stores_empty: self.stores_empty && key != "metadata", ..self };
            let was_filled = map.get(key).map(|known| !is_empty(known));
            // A patch's directives and nulls are not stored, in a new value either.
            let start = || if value.is_object() { Value::Object(Map::new()) } else { Value::Array(Vec::new()) };
            let known = map.entry(key).or_insert_with(|| if value.is_null() { Value::Null } else { start() });
            inner.value(known, value, place.field(key));
            let vanishes =
                !self.stores_empty && is_empty(known) && was_filled.is_none_or(|filled| filled && known.is_array());
            if self.guess && (known.is_null() || vanishes) {
                map.remove(key);
            }
        }
    }

    /// The sent items come in the order in which they are sent. Any other item keeps its place behind the last sent
    /// one that came before it in both lists.
    fn list(self, list: &mut Vec<Value>, sent: &[Value], place: Place<'_>, kind: &ListKind) {
        let (gone, sent): (Vec<_>, Vec<_>) =
            sent.iter().partition(|item| self.rules == Rules::Strategic && item["$patch"] == "delete");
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::managed::tests::sample;

    fn applied(live: &Value, body: Value, take_over: &[String]) -> Value {
        Apply { body: &body, take_over, claimed: &[] }.predicted(live, &Model::inferred(&sample()))
    }

    fn containers(names: &[&str]) -> Value {
        json!({"metadata": {}, "spec": {"containers": names.iter().map(|name| json!({"name": name})).collect::<Value>()}})
    }

    #[test]
    fn our_dropped_fields_go_and_those_of_others_stay() {
        let body =
            json!({"metadata": {}, "spec": {"containers": [{"name": "new"}, {"name": "web", "image": "web:2"}]}});
        let result = applied(&sample(), body.clone(), &[]);
        assert_eq!(result["metadata"]["labels"], json!({"note": "x"}));
        let web = json!({"name": "web", "image": "web:2", "imagePullPolicy": "Always"});
        assert_eq!(result["spec"]["containers"], json!([{"name": "new"}, web, {"name": "proxy"}]));
        assert_eq!(applied(&sample(), body, &["kubectl-label".into()])["metadata"].get("labels"), None);
    }

    #[test]
    fn an_item_of_ours_goes_with_the_fields_that_others_put_in_it() {
        let mut live = sample();
        live["spec"]["containers"][1]["image"] = "by-hand".into();
        live["metadata"]["managedFields"][1]["fieldsV1"] =
            json!({"f:spec": {"f:containers": {r#"k:{"name":"log"}"#: {"f:image": {}}}}});
        assert_eq!(applied(&live, containers(&["proxy"]), &[])["spec"], containers(&["proxy"])["spec"]);
    }

    #[test]
    fn without_owners_nothing_is_removed_and_foreign_items_keep_their_places() {
        let merged = |live: &[&str], sent: &[&str]| applied(&containers(live), containers(sent), &[]);
        assert_eq!(merged(&["x", "a", "y"], &["new", "a"]), containers(&["x", "new", "a", "y"]));
        assert_eq!(merged(&["a", "x", "b", "y"], &["b", "a"]), containers(&["x", "b", "y", "a"]));
    }

    #[test]
    fn a_merge_patch_replaces_lists() {
        let result = patched(&sample(), &containers(&["log"]), &Model::inferred(&sample()), false);
        assert_eq!(result["spec"], containers(&["log"])["spec"]);
    }
}
