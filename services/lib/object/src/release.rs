//! Gives an object up: it keeps every value, and nothing says any more that it is Capstan's.

use serde_json::{Value, json};

use crate::{SetName, managed::Entry, meta};

/// The merge patch that takes the marks of `set` and Capstan's field managers off `live`. Only its metadata is read.
///
/// There is none for an object that another set has taken.
pub fn release(live: &Value, set: &SetName, api_version: &str) -> Option<Value> {
    if meta::label(live, SetName::PART_OF).is_some_and(|id| id != set.id()) {
        return None;
    }
    let all = meta::items(&live["metadata"]["managedFields"]);
    let mut others: Vec<_> = all.iter().filter(|entry| !Entry::read(entry).is_capstan()).cloned().collect();
    if others.len() == all.len() && meta::label(live, SetName::PART_OF).is_none() {
        return None;
    }
    if others.is_empty() {
        // With no entry at all, the next apply would find every field owned by "before-first-apply", and conflict.
        others.push(json!({
            "manager": "nobody", "operation": "Update", "apiVersion": api_version,
            "fieldsType": "FieldsV1", "fieldsV1": {"f:metadata": {"f:name": {}}},
        }));
    }
    Some(json!({"metadata": {
        "resourceVersion": live["metadata"]["resourceVersion"],
        "labels": {SetName::PART_OF: null},
        "annotations": {SetName::ANNOTATION: null, meta::LAST_APPLIED: null, meta::PENDING: null},
        "managedFields": others,
    }}))
}
