//! Rewrites an object's `managedFields`, so that the fields of others become ours.

use serde_json::{Map, Value, json};

use crate::{
    Id, Path, Segment, defaults, is_built_in,
    managed::{Entry, Shape, entries, segment, union, unite},
    meta::{self, MANAGER},
    path::DEFAULT_PROTOCOL,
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
/// removes those that the manifest lacks. The `emptied` maps and lists are no longer ours, and empty but for what the
/// server has put there for good.
pub fn taken_over(live: &Value, managers: &[String], claimed: &[Path], emptied: &[Path]) -> Value {
    let (mut result, (mut fields, _)) = (without_hollows(live, claimed), ours_and_others(live, managers, claimed));
    for path in emptied {
        forget(&mut fields, &path.0);
        if let Some(value) = path.get_mut(&mut result) {
            *value = if value.is_array() { json!([]) } else { json!({}) };
        }
    }
    if !emptied.is_empty() {
        given_in_maps(live).iter().for_each(|path| path.set(&mut result, path.get(live).cloned().unwrap_or_default()));
    }
    let all = entries_without(live, claimed);
    result["metadata"]["managedFields"] =
        all.iter().filter(|entry| !Entry::read(entry).becomes_ours(managers)).cloned().collect();
    add_ours(&mut result, fields);
    result
}

/// The values that the server has given for good and no one owns, in maps that a manifest can leave out.
pub(crate) fn given_in_maps(live: &Value) -> Vec<Path> {
    let mut given = if defaults::are_known(live) { defaults::kept(live) } else { Vec::new() };
    given.retain(|path| {
        let is_in_map = path.0.len() > 2 && path.0.iter().all(|step| matches!(step, Segment::Field(_)));
        is_in_map && !entries(live).any(|entry| entry.owns(path, live))
    });
    given
}

/// The entries of `managedFields`, less the `claimed` fields: an apply removes no field that has another owner.
fn entries_without(live: &Value, claimed: &[Path]) -> Vec<Value> {
    let mut entries = meta::items(&live["metadata"]["managedFields"]).to_vec();
    for fields in entries.iter_mut().filter_map(|entry| entry.get_mut("fieldsV1")) {
        claimed.iter().for_each(|path| forget(fields, &path.0));
    }
    entries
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
    let all = entries_without(live, claimed);
    let all = all.iter().map(Entry::read);
    let (ours, others): (Vec<_>, Vec<_>) = all.partition(|entry| entry.becomes_ours(managers));
    let mut fields = union(ours);
    // Whoever applied a Secret's `stringData` owns keys that exist only under `data`.
    if let Some(keys) =
        fields.as_object_mut().filter(|_| Id::of(live).is_secret()).and_then(|it| it.remove("f:stringData"))
    {
        unite(&mut fields, &json!({"f:data": keys}));
    }
    if is_built_in(&Id::of(live).group) {
        name_ports_as_stored(&mut fields);
    }
    let others = union(others);
    for path in claimed.iter().filter(|path| !path.get(live).is_some_and(is_hollow)) {
        if let Some((node, value)) = entry_for(path, live, &mut fields, &others) {
            *node = claim(value);
        }
    }
    (fields, others)
}

/// Whoever applied a port with a blank protocol owns it under that key, though it is stored as TCP.
fn name_ports_as_stored(fields: &mut Value) {
    const BLANKS: [&str; 2] = [r#""protocol":""}"#, r#""protocol":null}"#];
    let Some(map) = fields.as_object_mut() else { return };
    let renamed =
        |key: &String| Some((key.clone(), BLANKS.iter().find_map(|blank| key.strip_suffix(blank))?.to_owned()));
    for (key, start) in map.keys().filter_map(renamed).collect::<Vec<_>>() {
        let item = map.remove(&key).unwrap_or_default();
        unite(map.entry(format!(r#"{start}"protocol":"{DEFAULT_PROTOCOL}"}}"#)).or_insert_with(|| item.clone()), &item);
    }
    map.values_mut().for_each(name_ports_as_stored);
}

/// The part of our field set that is about the value at `path`, which is made if need be, and that value.
fn entry_for<'a, 'b>(
    path: &Path,
    live: &'b Value,
    ours: &'a mut Value,
    others: &Value,
) -> Option<(&'a mut Value, &'b Value)> {
    let (mut node, mut value, mut others) = (ours, live, Shape(Some(others)));
    for step in &path.0 {
        let name = match (step, value) {
            (Segment::Field(key), Value::Object(map)) => {
                (value, others) = (map.get(key)?, others.field(key));
                format!("f:{key}")
            }
            (_, Value::Array(items)) => {
                value = &items[step.position(items)?];
                let name =
                    [Shape(Some(node)), others].iter().find_map(|list| list.list_kind().entry_name(value, |_| None));
                others = others.item(value);
                name?
            }
            _ => return None,
        };
        node = node.as_object_mut()?.entry(name).or_insert_with(|| json!({}));
    }
    Some((node, value))
}

/// Whether a value is an empty list, or a map of such values.
pub(crate) fn is_hollow(value: &Value) -> bool {
    match value {
        Value::Object(map) => !map.is_empty() && map.values().all(is_hollow),
        _ => value.as_array().is_some_and(Vec::is_empty),
    }
}

/// `live` without the claimed values that no apply can own, and so none can remove.
pub(crate) fn without_hollows(live: &Value, claimed: &[Path]) -> Value {
    let mut result = live.clone();
    claimed.iter().filter(|path| path.get(live).is_some_and(is_hollow)).for_each(|path| drop(path.remove(&mut result)));
    result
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
