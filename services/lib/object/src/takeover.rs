//! Rewrites an object's `managedFields`, so that the fields of others become ours.

use serde_json::{Map, Value, json};

use crate::{
    Path, Segment,
    managed::{Entry, segment, union},
    meta::{self, MANAGER},
};

/// Adds an entry of ours with these fields.
pub(crate) fn add_ours(object: &mut Value, fields: Value) {
    let ours = json!({
        "manager": MANAGER, "operation": "Apply", "apiVersion": object["apiVersion"],
        "fieldsType": "FieldsV1", "fieldsV1": fields,
    });
    let all = &mut object["metadata"]["managedFields"];
    *all = meta::items(all).iter().cloned().chain([ours]).collect();
}

/// The object in which our entry also has the fields of these managers, and the `claimed` ones. The next apply then
/// removes those that the manifest lacks. The `emptied` maps and lists are empty, and no longer ours.
pub fn taken_over(live: &Value, managers: &[String], claimed: &[Path], emptied: &[Path]) -> Value {
    let (mut result, (mut fields, _)) = (live.clone(), ours_and_others(live, managers, claimed));
    for path in emptied {
        forget(&mut fields, &path.0);
        if let Some(value) = path.get_mut(&mut result) {
            *value = if value.is_array() { json!([]) } else { json!({}) };
        }
    }
    let all = meta::items(&live["metadata"]["managedFields"]);
    result["metadata"]["managedFields"] =
        all.iter().filter(|entry| !Entry::read(entry).becomes_ours(managers)).cloned().collect();
    add_ours(&mut result, fields);
    result
}

fn forget(fields: &mut Value, path: &[Segment]) {
    let (Some(fields), Some((step, rest))) = (fields.as_object_mut(), path.split_first()) else { return };
    fields.retain(|key, child| {
        let on_path = segment(key).as_ref() == Some(step);
        if on_path {
            forget(child, rest);
        }
        !(on_path && rest.is_empty())
    });
}

/// After such a takeover, our field set and that of all other entries, those of the status included.
pub(crate) fn ours_and_others(live: &Value, managers: &[String], claimed: &[Path]) -> (Value, Value) {
    let all = meta::items(&live["metadata"]["managedFields"]).iter().map(Entry::read);
    let (ours, others): (Vec<_>, Vec<_>) = all.partition(|entry| entry.becomes_ours(managers));
    let mut fields = union(ours);
    for path in claimed {
        let mut node = &mut fields;
        for step in &path.0 {
            if let Segment::Field(key) = step {
                node = &mut node[format!("f:{key}")];
            }
        }
        *node = claim(path.get(live).unwrap_or(&Value::Null));
    }
    (fields, union(others))
}

/// The field set that owns all of a value.
fn claim(value: &Value) -> Value {
    let fields = value.as_object().into_iter().flatten().map(|(key, child)| (format!("f:{key}"), claim(child)));
    fields.chain(value.is_object().then(|| (".".into(), json!({})))).collect::<Map<_, _>>().into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::managed::{entries, ours, tests::sample};

    #[test]
    fn taking_over_merges_entries_into_ours() {
        let object = taken_over(&sample(), &["kubectl-label".into()], &[], &[]);
        assert_eq!(entries(&object).map(|entry| entry.manager).collect::<Vec<_>>(), ["mesh", "capstan"]);
        assert!(ours(&object).unwrap().owns(&"metadata.labels.note".parse().unwrap(), &object));
    }
}
