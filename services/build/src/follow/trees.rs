//! Comparing objects, and reading their fields.

use std::sync::Arc;

use capstan_yaml::{Content, Node};
use serde_json::Value;

use crate::object::Object;

/// Whether two trees have the same values in the same order.
pub(super) fn same(a: &Node, b: &Node) -> bool {
    match (&a.content, &b.content) {
        (Content::Scalar(first), Content::Scalar(second)) => first == second && a.tag == b.tag,
        (Content::Seq(a), Content::Seq(b)) => {
            Arc::ptr_eq(a, b) || (a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| same(a, b)))
        }
        (Content::Map(a), Content::Map(b)) => {
            let pairs = || a.iter().zip(b.iter());
            Arc::ptr_eq(a, b)
                || (a.len() == b.len() && pairs().all(|(a, b)| a.key == b.key && same(&a.value, &b.value)))
        }
        _ => false,
    }
}

/// Calls `visit` with the JSON pointer and the text of each scalar.
pub(super) fn scalars(node: &Node, visit: &mut dyn FnMut(&str, &str)) {
    fn within(node: &Node, pointer: &mut String, visit: &mut dyn FnMut(&str, &str)) {
        let mut inner = |step: &str, node| {
            let length = pointer.len();
            pointer.extend(["/", step]);
            within(node, pointer, visit);
            pointer.truncate(length);
        };
        match &node.content {
            Content::Seq(items) => items.iter().enumerate().for_each(|(place, item)| inner(&place.to_string(), item)),
            Content::Map(entries) => {
                entries.iter().for_each(|entry| inner(&entry.key.replace('~', "~0").replace('/', "~1"), &entry.value));
            }
            Content::Scalar(text) => visit(pointer, text),
        }
    }
    within(node, &mut String::new(), visit);
}

pub(super) fn group(object: &Object) -> &str {
    capstan_object::group_of(object.text(&["apiVersion"]))
}

pub(super) fn name(object: &Object) -> &str {
    object.text(&["metadata", "name"])
}

pub(super) fn namespace(object: &Object) -> &str {
    object.text(&["metadata", "namespace"])
}

pub(super) fn spec(object: &Object) -> Value {
    object.node.get("spec").map(Node::to_value).unwrap_or_default()
}

/// Empty for what is no string.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The first that is not empty.
pub(super) fn first<const N: usize>(texts: [&str; N]) -> &str {
    texts.into_iter().find(|text| !text.is_empty()).unwrap_or_default()
}

/// A value as a person would type it. Empty for null.
pub(super) fn typed(value: &Value) -> String {
    match value {
        Value::Null | Value::String(_) => text(value).into(),
        other => other.to_string(),
    }
}

/// The entries of a map, as text.
pub(super) fn pairs(map: &Value) -> impl Iterator<Item = (String, String)> {
    map.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), typed(value)))
}

/// Sets labels or annotations of an object itself.
pub(super) fn put(object: &mut Object, section: &str, pairs: impl IntoIterator<Item = (String, String)>) {
    for (key, value) in pairs {
        let map = object.node.get_mut("metadata").and_then(|metadata| metadata.get_or_insert(section, Node::null));
        let Some(map) = map else { return };
        if map.as_map().is_none() {
            *map = Node::map(Vec::new());
        }
        map.set(&key, Node::string(value));
    }
}
