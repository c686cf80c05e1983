//! The request bodies of each way to write an object.

use serde_json::{Map, Value, json};

use crate::{
    Id, Path, Segment, defaults,
    managed::{self, ListKind, Shape},
    meta::{self, KUBECTL_LAST_APPLIED, LAST_APPLIED, RAZEE_LAST_APPLIED},
};

/// Changes `body` so that writing it leaves the `ignored` fields as they are in `live`.
///
/// An apply that left out a field which only we own would remove it, so such a field gets its live value instead.
pub fn leave_alone(body: &mut Value, live: &Value, ignored: &[Path], by_apply: bool, take_over: &[String]) {
    // From the back, so that removing an item does not move those that other paths name by position.
    for path in ignored.iter().rev() {
        let kept_by_another = || {
            let mut others = managed::entries(live).filter(|entry| !entry.becomes_ours(take_over));
            by_apply && !names_a_key(path) && others.any(|entry| entry.owns(path, live))
        };
        match path.get(live) {
            Some(value) if !kept_by_another() => path.set(body, value.clone()),
            _ => drop(path.remove(body)),
        }
    }
}

fn names_a_key(path: &Path) -> bool {
    matches!(path.0.as_slice(), [.., Segment::Item(keys), Segment::Field(field)] if keys.iter().any(|key| key.0 == *field))
}

/// Adds the annotation from which the next three-way patch learns what this one set. A Secret's values stay out of it.
pub fn remember(body: &mut Value) {
    let mut copy = body.clone();
    if Id::of(body).is_secret()
        && let Some(data) = copy.get_mut("data").and_then(Value::as_object_mut)
    {
        data.values_mut().for_each(|value| *value = "".into());
    }
    meta::put(body, "annotations", LAST_APPLIED, copy.to_string());
}

/// The patch that sets `body`, and removes what the last apply set and `body` lacks.
pub fn three_way(body: &Value, live: &Value, strategic: bool) -> Value {
    let last = last_applied(live);
    let shape = managed::union(managed::entries(live));
    let mut patch = body.clone();
    add_removals(&mut patch, &last, Shape(strategic.then_some(&shape)));
    patch
}

/// What the last apply set, which may be a peer's.
pub(crate) fn last_applied(live: &Value) -> Value {
    let keys = [LAST_APPLIED, RAZEE_LAST_APPLIED, KUBECTL_LAST_APPLIED];
    let last = keys.into_iter().find_map(|key| serde_json::from_str::<Value>(meta::annotation(live, key)?).ok());
    let mut last = last.unwrap_or_else(|| applied_fields(live));
    meta::drop_server_fields(&mut last);
    if let Some(Value::Object(text)) = last.as_object_mut().and_then(|top| top.remove("stringData")) {
        text.into_iter().for_each(|(key, value)| Path::fields(["data", &key]).set(&mut last, value));
    }
    last
}

/// The map keys that our server-side apply set, for an object that has just changed its mode.
fn applied_fields(live: &Value) -> Value {
    let mut fields = json!({});
    for path in managed::ours(live).map(|entry| entry.paths()).unwrap_or_default() {
        if let Some(value) = path.get(live).filter(|value| !value.is_object()) {
            path.set(&mut fields, value.clone());
        }
    }
    fields
}

fn add_removals(patch: &mut Value, last: &Value, shape: Shape<'_>) {
    let (Some(patch), Some(last)) = (patch.as_object_mut(), last.as_object()) else { return };
    for (key, old) in last {
        let shape = shape.field(key);
        match (old, shape.list_kind()) {
            (Value::Array(old), ListKind::Keyed(keys)) => {
                let Some(items) = patch.entry(key).or_insert(json!([])).as_array_mut() else { continue };
                for item in old {
                    match Segment::keyed(item, &keys).position(items) {
                        Some(place) => add_removals(&mut items[place], item, shape.item(item)),
                        None => {
                            let named = keys.iter().filter_map(|key| Some((key.clone(), item.get(key)?.clone())));
                            items.push(named.chain([("$patch".into(), "delete".into())]).collect::<Map<_, _>>().into());
                        }
                    }
                }
            }
            (Value::Array(old), ListKind::Set) => {
                let kept = patch.get(key).map(meta::items).unwrap_or_default();
                let gone: Vec<_> = old.iter().filter(|item| !kept.contains(item)).cloned().collect();
                if !gone.is_empty() {
                    patch.insert(format!("$deleteFromPrimitiveList/{key}"), gone.into());
                }
            }
            // Others' labels and keys live in these maps too, so only ours go.
            (Value::Object(_), _) if ["labels", "annotations", "data"].contains(&key.as_str()) => {
                add_removals(patch.entry(key).or_insert(json!({})), old, shape);
            }
            _ => add_removals(patch.entry(key).or_insert(Value::Null), old, shape),
        }
    }
}

/// `body` without nulls, which a merge patch would take as removals.
pub fn additive(body: &Value) -> Value {
    let Some(map) = body.as_object() else { return body.clone() };
    let set = map.iter().filter(|(_, value)| !value.is_null());
    set.map(|(key, value)| (key.clone(), additive(value))).collect::<Map<_, _>>().into()
}

/// `body` with the live metadata, and with what the server has filled in for good, to put in the live object's place.
pub fn replacement(body: &Value, live: &Value) -> Value {
    let mut metadata = meta::content(live, false)["metadata"].take();
    json_patch::merge(&mut metadata, &body["metadata"]);
    let finalizers =
        meta::items(&live["metadata"]["finalizers"]).iter().chain(meta::items(&body["metadata"]["finalizers"]));
    let finalizers: Vec<_> = itertools::Itertools::unique(finalizers).cloned().collect();
    if !finalizers.is_empty() {
        metadata["finalizers"] = finalizers.into();
    }
    let mut replacement = body.clone();
    // Admission adds to a Pod's spec only when it is created, and an update may take nothing away from it.
    if Id::of(live).is("", "Pod") && body["spec"].is_object() {
        let all = managed::union(managed::entries(live));
        add_unowned(&mut replacement["spec"], &live["spec"], Shape(Some(&all)).field("spec"));
    }
    for path in defaults::kept(live) {
        let was_ours = managed::entries(live).any(|entry| entry.is_capstan() && entry.under(&path, live).is_some());
        if let Some(value) = path.get(live).filter(|_| !was_ours && path.get(body).is_none()) {
            path.set(&mut replacement, value.clone());
        }
    }
    replacement["metadata"] = metadata;
    replacement
}

/// Adds the fields and items of `live` that no one owns.
fn add_unowned(target: &mut Value, live: &Value, owned: Shape<'_>) {
    match (target, live, owned.list_kind()) {
        _ if owned.0.is_none_or(managed::is_leaf) => {}
        (Value::Object(target), Value::Object(live), _) => {
            for (key, value) in live {
                match (target.get_mut(key), owned.field(key)) {
                    (Some(inner), owned) => add_unowned(inner, value, owned),
                    (None, Shape(None)) => drop(target.insert(key.clone(), value.clone())),
                    _ => {}
                }
            }
        }
        (Value::Array(target), Value::Array(live), ListKind::Keyed(keys)) => {
            for item in live {
                match (Segment::keyed(item, &keys).position(target), owned.item(item)) {
                    (Some(index), owned) => add_unowned(&mut target[index], item, owned),
                    (None, Shape(None)) => target.push(item.clone()),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::managed::tests::sample;

    #[test]
    fn an_ignored_field_is_left_to_its_owner_or_pinned() {
        let mut body = json!({"metadata": {"labels": {"app": "new", "note": "new", "absent": "new"}}});
        let ignored = ["app", "note", "absent"].map(|key| Path::fields(["metadata", "labels", key]));
        leave_alone(&mut body, &sample(), &ignored, true, &[]);
        assert_eq!(body["metadata"]["labels"], json!({"app": "web"}));
    }

    #[test]
    fn a_three_way_patch_removes_only_what_the_last_apply_set() {
        let mut live = sample();
        let containers = json!([{"name": "web", "args": ["a"]}, {"name": "log"}]);
        let last = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": containers}});
        meta::put(&mut live, "annotations", RAZEE_LAST_APPLIED, last.to_string());
        let body = json!({"metadata": {}, "spec": {"containers": [{"name": "web"}]}});
        assert_eq!(
            three_way(&body, &live, false),
            json!({"metadata": {"labels": {"app": null}}, "spec": body["spec"]})
        );
        let strategic = json!([{"name": "web", "args": null}, {"name": "log", "$patch": "delete"}]);
        assert_eq!(three_way(&body, &live, true)["spec"]["containers"], strategic);
    }
}
