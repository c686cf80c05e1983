//! Field-level differences between two states of an object.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use crate::{
    Path, Segment,
    managed::{ListKind, Shape},
};

/// One field that differs.
#[derive(Debug, PartialEq)]
pub struct Difference<'a> {
    /// The field, with list items named by key where the list has one.
    pub path: Path,
    /// The old value, if there was one.
    pub before: Option<&'a Value>,
    /// The new value, if there is one.
    pub after: Option<&'a Value>,
    /// The values are lists whose common items changed places. Their other differences are listed apart.
    pub reordered: bool,
}

/// The differences between two objects. `shape` says which lists have keys; other lists are matched by `name` if they
/// can be, else by position if they are as long as before.
pub fn diff<'a>(before: &'a Value, after: &'a Value, shape: Shape<'_>) -> Vec<Difference<'a>> {
    let mut found = Vec::new();
    compare(&Path::default(), Some(before), Some(after), shape, &mut found);
    found
}

impl<'a> Difference<'a> {
    /// The same, but a map that is emptied is listed by its keys. These are the live values that are replaced, whether
    /// the map stays or goes.
    pub fn by_keys(&self) -> Vec<Self> {
        let mut found = Vec::new();
        match (self.before, self.after) {
            (Some(Value::Object(old)), Some(Value::Object(_))) => old.iter().for_each(|(key, value)| {
                compare(&self.path.join(Segment::Field(key.clone())), Some(value), None, Shape(None), &mut found);
            }),
            _ => found.push(Self { path: self.path.clone(), ..*self }),
        }
        found
    }
}

fn compare<'a>(
    path: &Path,
    before: Option<&'a Value>,
    after: Option<&'a Value>,
    shape: Shape<'_>,
    found: &mut Vec<Difference<'a>>,
) {
    let whole = |reordered| Difference { path: path.clone(), before, after, reordered };
    match (before, after) {
        _ if before == after => {}
        // By its keys, a map that is emptied would read like one that goes.
        (Some(Value::Object(_)), Some(Value::Object(new))) if new.is_empty() => found.push(whole(false)),
        // A map that comes or goes is listed by its keys, which is how a person thinks of labels or data.
        (Some(Value::Object(_)), Some(Value::Object(_)))
        | (Some(Value::Object(_)), None)
        | (None, Some(Value::Object(_)))
            if before.is_some() == after.is_some() || is_filled_field(path, before.or(after)) =>
        {
            let keys = [before, after].into_iter().flatten().filter_map(Value::as_object).flat_map(|map| map.keys());
            for key in keys.collect::<BTreeSet<_>>() {
                let (old, new) = (before.and_then(|map| map.get(key)), after.and_then(|map| map.get(key)));
                if old != new {
                    compare(&path.join(Segment::Field(key.clone())), old, new, shape.field(key), found);
                }
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            let Some((old_names, new_names)) = item_names(old, new, shape) else { return found.push(whole(false)) };
            let old_items: HashMap<_, _> = old_names.iter().zip(old).collect();
            let new_items: HashMap<_, _> = new_names.iter().zip(new).collect();
            let stayed = old_names.iter().filter(|name| new_items.contains_key(name));
            if !stayed.eq(new_names.iter().filter(|name| old_items.contains_key(name))) {
                found.push(whole(true));
            }
            for name in old_names.iter().filter(|name| !new_items.contains_key(name)).chain(&new_names) {
                let (old, new) = (old_items.get(name).copied(), new_items.get(name).copied());
                if let Some(item) = old.or(new).filter(|_| old != new) {
                    compare(&path.join(name.clone()), old, new, shape.item(item), found);
                }
            }
        }
        _ => found.push(whole(false)),
    }
}

fn is_filled_field(path: &Path, map: Option<&Value>) -> bool {
    matches!(path.0.last(), Some(Segment::Field(_)))
        && map.and_then(Value::as_object).is_some_and(|map| !map.is_empty())
}

/// A segment for each item of two lists, if their items can be matched.
pub fn item_names(old: &[Value], new: &[Value], shape: Shape<'_>) -> Option<(Vec<Segment>, Vec<Segment>)> {
    let kind = shape.list_kind();
    let name = |item: &Value| match &kind {
        ListKind::Keyed(keys) => Some(Segment::keyed(item, keys)).filter(|name| *name != Segment::Item(Vec::new())),
        ListKind::Set => Some(Segment::Scalar(crate::path::key_text(item).into_owned())),
        ListKind::Whole => item["name"].is_string().then(|| Segment::keyed(item, &["name"])),
    };
    let names = |list: &[Value]| {
        let names: Vec<_> = list.iter().map(name).collect::<Option<_>>()?;
        (names.iter().collect::<HashSet<_>>().len() == names.len()).then_some(names)
    };
    let positions = || (0..old.len()).map(Segment::Index).collect();
    names(old).zip(names(new)).or_else(|| (old.len() == new.len()).then(|| (positions(), positions())))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn paths(before: Value, after: Value, fields: Value) -> Vec<String> {
        let found = diff(&before, &after, Shape(Some(&fields)));
        found.iter().map(|d| format!("{}{}", d.path, if d.reordered { " (order)" } else { "" })).collect()
    }

    #[test]
    fn items_are_matched_by_key() {
        let port = |protocol: &str, name: &str| json!({"port": 53, "protocol": protocol, "name": name});
        let fields = json!({"f:ports": {r#"k:{"port":53,"protocol":"TCP"}"#: {}}});
        let (before, after) = ([port("TCP", "a"), port("UDP", "b")], [port("UDP", "c"), port("TCP", "a")]);
        assert_eq!(
            paths(json!({"ports": before}), json!({"ports": after}), fields),
            ["ports (order)", "ports[port=53,protocol=UDP].name"]
        );
    }

    #[test]
    fn null_empty_and_absent_are_kept_apart() {
        let before = json!({"a": null, "b": {}, "args": ["x"], "labels": {"k": "v"}});
        assert_eq!(
            paths(before, json!({"a": {}, "c": null, "args": ["x", "y"]}), json!({})),
            ["a", "args", "b", "c", "labels.k"]
        );
        let selector = json!({"selector": {"matchLabels": {"k": "v"}}, "other": 1});
        assert_eq!(paths(selector.clone(), json!({"selector": {}, "other": 1}), json!({})), ["selector"]);
        assert_eq!(paths(selector, json!({"other": 1}), json!({})), ["selector.matchLabels.k"]);
    }
}
