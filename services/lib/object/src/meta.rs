//! Reading and writing an object's metadata.

use serde_json::{Map, Value};

/// The name under which Capstan writes fields.
pub const MANAGER: &str = "capstan";
/// The name under which Capstan notes a pending configuration, which leaves the ownership of other fields alone.
pub const HOLD_MANAGER: &str = "capstan-hold";
/// The field manager of `capstan scale`, which counts as a change by hand.
pub const SCALE_MANAGER: &str = "capstan-scale";
/// The annotation on a held object that says what is waiting to be applied.
pub const PENDING: &str = "capstan.dev/pending";
/// The annotation that lists the fields whose values are masked.
pub const SENSITIVE: &str = "capstan.dev/sensitive-fields";
/// The annotation from which the patch modes learn which fields the last apply set.
pub const LAST_APPLIED: &str = "capstan.dev/last-applied";
/// kubectl's copy of the last manifest.
pub const KUBECTL_LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// razee's copy of the last manifest.
pub const RAZEE_LAST_APPLIED: &str = "deploy.razee.io/last-applied-configuration";

/// The fields of `metadata` that the server writes.
pub const SERVER_FIELDS: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// A string field of `metadata`, or "".
pub fn text<'a>(object: &'a Value, field: &str) -> &'a str {
    object["metadata"][field].as_str().unwrap_or_default()
}

/// The value of a label.
pub fn label<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object["metadata"]["labels"][key].as_str()
}

/// The value of an annotation.
pub fn annotation<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object["metadata"]["annotations"][key].as_str()
}

/// Whether the object has been deleted and waits for its finalizers.
pub fn is_terminating(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

/// The items of a list, or none if the value is no list.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Sets an entry of `labels` or `annotations`. The object's metadata must be a map, and that section a map or null.
pub fn put(object: &mut Value, section: &str, key: &str, value: impl Into<Value>) {
    object["metadata"][section][key] = value.into();
}

/// Removes an entry of `labels` or `annotations`, and the section with its last entry.
pub fn take(object: &mut Value, section: &str, key: &str) -> Option<Value> {
    let metadata = object.get_mut("metadata")?.as_object_mut()?;
    let value = metadata.get_mut(section)?.as_object_mut()?.remove(key)?;
    if metadata[section].as_object().is_some_and(Map::is_empty) {
        metadata.remove(section);
    }
    Some(value)
}

/// Removes the metadata that the server writes.
pub fn drop_server_fields(object: &mut Value) {
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, _| !SERVER_FIELDS.contains(&key.as_str()));
    }
}

/// A copy without the server's metadata and, unless `with_status`, without status: the part that a manifest can set.
pub fn content(object: &Value, with_status: bool) -> Value {
    let copy = |map: &Map<String, Value>, skip: &[&str]| -> Map<String, Value> {
        map.iter().filter(|(key, _)| !skip.contains(&key.as_str())).map(|(k, v)| (k.clone(), v.clone())).collect()
    };
    let (Some(top), Some(metadata)) = (object.as_object(), object["metadata"].as_object()) else {
        return object.clone();
    };
    let mut content = copy(top, if with_status { &["metadata"] } else { &["metadata", "status"] });
    content.insert("metadata".into(), copy(metadata, &SERVER_FIELDS).into());
    content.into()
}
