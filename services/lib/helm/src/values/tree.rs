//! From YAML to the values that templates see.

use capstan_template::{Map, Value};
use capstan_yaml::{Content, Dialect, Limits, Node, Tag, decode};

use crate::{Result, fields::Fields};

/// The documents of a file of values.
pub(crate) fn parse(bytes: &[u8]) -> Result<Vec<Node>> {
    let documents = capstan_yaml::parse(&decode(bytes)?, Dialect::Kubectl, &Limits::default())?;
    documents.iter().try_for_each(|document| Fields::of(document, "values").map(drop))?;
    Ok(documents)
}

/// Every number becomes a float, as it does on Helm's way through JSON.
pub(crate) fn to_value(node: &Node) -> Value {
    match (&node.content, node.tag) {
        (Content::Seq(items), _) => Value::list(items.iter().map(to_value)),
        (Content::Map(entries), _) => {
            Map::new(entries.iter().map(|entry| (entry.key.as_str().into(), to_value(&entry.value))).collect()).into()
        }
        (_, Tag::Null) => Value::Nil,
        (Content::Scalar(text), Tag::Bool) => Value::Bool(text == "true"),
        (Content::Scalar(text), Tag::Int | Tag::Float) => Value::Float(text.parse().unwrap_or_default()),
        (Content::Scalar(text), _) => text.as_str().into(),
    }
}

/// `target` with each document merged over it.
pub(crate) fn merged(target: Map, documents: &[Node]) -> Map {
    documents.iter().fold(target, |target, document| match to_value(document) {
        Value::Map(stronger) => merge(target, &stronger),
        _ => target,
    })
}

/// Mappings are merged, and anything else replaces what was there, null too.
pub(super) fn merge(target: Map, stronger: &Map) -> Map {
    if target.is_empty() {
        return stronger.clone();
    }
    let entries = stronger.entries();
    let over = entries.iter().map(|(key, new)| match (target.get(key), new) {
        (Some(Value::Map(old)), Value::Map(new)) => (key.clone(), merge(old, new).into()),
        _ => (key.clone(), new.clone()),
    });
    Map::new(target.entries().iter().cloned().chain(over).collect())
}

/// The mapping at the end of a dotted path.
pub(crate) fn table(start: &Map, path: &str) -> Option<Map> {
    path.split('.').try_fold(start.clone(), |map, key| map.get(key)?.as_map().cloned())
}

/// What is at the end of a dotted path, unless that is a mapping.
pub(crate) fn leaf(start: &Map, path: &str) -> Option<Value> {
    let found = match path.rsplit_once('.') {
        Some((above, key)) => table(start, above)?.get(key),
        None => start.get(path),
    };
    found.filter(|value| value.as_map().is_none())
}
