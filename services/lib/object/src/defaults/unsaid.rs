//! Blanks that leave a value to the server, and that do harm when they are sent.

use serde_json::{Map, Value};

use super::{Field, are_known, is_blank, table::Rule, walk};
use crate::{Path, Segment, meta, references::kind_of};

/// The fields that the server stores as none if they are null or empty, and that it then takes to have changed. It
/// refuses that where they are immutable.
fn emptiable(kind: (&str, &str)) -> &'static [&'static [&'static str]] {
    match kind {
        ("", "ConfigMap" | "Secret") => &[&["data"], &["binaryData"]],
        ("batch", "Job") => &[&["spec", "selector"]],
        ("storage.k8s.io", "StorageClass") => &[&["parameters"]],
        _ => &[],
    }
}

/// Drops those, the blank keys of list items, and the blanks in the place of what the server allocates.
///
/// A blank key is stored as its default, so each apply would add the item again. A `nodePort: 0` would give up the
/// port that the Service has, and a `volumeName: ""` would try to unbind the claim.
pub(crate) fn drop_unsaid(body: &mut Value) {
    for path in emptiable(kind_of(body)).iter().map(|keys| Path::fields(keys.iter().copied())) {
        if path.get(body).is_some_and(|value| value.is_null() || value.as_object().is_some_and(Map::is_empty)) {
            path.remove(body);
        }
    }
    if !are_known(body) || !has_zero(&body["spec"]) {
        return;
    }
    let (mut omitted, mut kept, mut keys) = (Vec::new(), Vec::<Path>::new(), Vec::new());
    walk(body, &mut |field| match field.rule {
        _ if !field.holder.get(field.key).is_some_and(is_zero) => {}
        _ if is_key(&field) => keys.push(field.path()),
        Rule::Omitted => omitted.push(field.path()),
        Rule::Kept(_) => kept.push(field.path()),
        _ => {}
    });
    kept.retain(|path| omitted.contains(path));
    for path in kept.iter().chain(&keys) {
        path.remove(body);
    }
}

fn is_key(field: &Field<'_>) -> bool {
    matches!(field.path.0.last(), Some(Segment::Item(keys)) if keys.iter().any(|(key, _)| key == field.key))
}

fn is_zero(value: &Value) -> bool {
    is_blank(value) || value == 0
}

fn has_zero(value: &Value) -> bool {
    let inner = value.as_object().into_iter().flat_map(|map| map.values()).chain(meta::items(value));
    inner.into_iter().any(|inner| is_zero(inner) || has_zero(inner))
}
