//! Works out what a write would do, for when the server cannot be asked.
//!
//! The result lacks the defaults of new fields, and what admission would change.

use serde_json::Value;

use crate::{
    Path, Segment,
    managed::{self, ListKind, Shape},
    path::key_text,
};

/// Defaults that the server fills into values that are replaced whole. A manifest without them changes nothing.
const DEFAULTS: &[(&str, &str)] = &[
    ("apiGroup", "rbac.authorization.k8s.io"),
    ("apiVersion", "v1"),
    ("defaultMode", "420"),
    ("divisor", "0"),
    ("kind", "PersistentVolumeClaim"),
    ("protocol", "TCP"),
    ("scope", "*"),
    ("status", r#"{"phase":"Pending"}"#),
    ("volumeMode", "Filesystem"),
];

/// The maps whose values are quantities, which the server stores in a canonical form.
const QUANTITY_MAPS: &[&str] = &["capacity", "default", "defaultRequest", "hard", "limits", "max", "min", "requests"];

/// The live object after `body` is applied by a manager that also has the fields of `take_over`, and `claimed`.
pub fn applied(live: &Value, body: &Value, take_over: &[String], claimed: &[Path]) -> Value {
    let mut result = live.clone();
    for path in claimed {
        path.remove(&mut result);
    }
    let (ours, others): (Vec<_>, Vec<_>) = managed::entries(live).partition(|entry| entry.becomes_ours(take_over));
    for path in ours.iter().flat_map(managed::Entry::paths) {
        if path.get(body).is_none() && !others.iter().any(|other| other.under(&path, live).is_some()) {
            remove_with_emptied_parents(&mut result, path, body);
        }
    }
    overlay(&mut result, body, Shape(Some(&managed::union(managed::entries(live)))), false);
    result
}

/// The live object after a patch, in which null removes a field.
pub fn patched(live: &Value, patch: &Value) -> Value {
    let mut result = live.clone();
    overlay(&mut result, patch, Shape(Some(&managed::union(managed::entries(live)))), false);
    result
}

fn remove_with_emptied_parents(object: &mut Value, mut path: Path, body: &Value) {
    // An item that another manager keeps alive keeps its keys.
    if let [.., Segment::Item(keys), Segment::Field(field)] = path.0.as_slice()
        && keys.iter().any(|(key, _)| key == field)
    {
        return;
    }
    while path.remove(object).is_some() && path.0.pop().is_some() && path.get(body).is_none() {
        if !path.get(object).is_some_and(is_empty) {
            break;
        }
    }
}

fn is_empty(value: &Value) -> bool {
    value.as_object().is_some_and(|map| map.is_empty()) || value.as_array().is_some_and(Vec::is_empty)
}

fn overlay(target: &mut Value, body: &Value, shape: Shape<'_>, quantities: bool) {
    match (target, body) {
        (Value::Object(map), Value::Object(wanted)) if !shape.is_atomic() || wanted.is_empty() => {
            for (key, value) in wanted {
                let quantities = quantities || QUANTITY_MAPS.contains(&key.as_str());
                match map.get_mut(key) {
                    Some(known) if value.is_null() && !known.is_null() => drop(map.remove(key)),
                    Some(known) => overlay(known, value, shape.field(key), quantities),
                    // The server stores no empty field of a built-in kind.
                    None if value.is_null() || is_empty(value) => {}
                    None => drop(map.insert(key.clone(), value.clone())),
                }
            }
        }
        (Value::Array(list), Value::Array(wanted)) if shape.list_kind() != ListKind::Whole => {
            overlay_items(list, wanted, shape);
        }
        (stored, _) if is_same(stored, body, quantities) => {}
        (stored, _) => *stored = body.clone(),
    }
}

/// Merges by key. The wanted items take the places of their old selves in the wanted order, and others stay put.
fn overlay_items(list: &mut Vec<Value>, wanted: &[Value], shape: Shape<'_>) {
    let kind = shape.list_kind();
    let (mut places, mut merged) = (Vec::new(), Vec::new());
    for item in wanted {
        let name = match &kind {
            ListKind::Keyed(keys) if keys.iter().any(|key| key == "protocol") && item.get("protocol").is_none() => {
                let mut complete = item.clone();
                Path::fields(["protocol"]).set(&mut complete, "TCP".into());
                Segment::keyed(&complete, keys)
            }
            ListKind::Keyed(keys) => Segment::keyed(item, keys),
            _ => Segment::Scalar(key_text(item).into_owned()),
        };
        let place = name.position(list).filter(|place| !places.contains(place)).unwrap_or_else(|| {
            list.push(item.clone());
            list.len() - 1
        });
        let mut value = list[place].clone();
        overlay(&mut value, item, shape.item(&list[place]), false);
        places.push(place);
        merged.push(value);
    }
    places.sort_unstable();
    for (place, value) in places.into_iter().zip(merged) {
        list[place] = value;
    }
}

/// Whether `stored` is what the server makes of `wanted`.
fn is_same(stored: &Value, wanted: &Value, quantities: bool) -> bool {
    match (stored, wanted) {
        (Value::Object(stored), Value::Object(wanted)) => {
            let is_default = |key: &str, value: &Value| DEFAULTS.contains(&(key, &key_text(value))) || is_empty(value);
            stored.iter().all(|(key, value)| wanted.contains_key(key) || is_default(key, value))
                && wanted.iter().all(|(key, value)| match stored.get(key) {
                    Some(known) => is_same(known, value, quantities || QUANTITY_MAPS.contains(&key.as_str())),
                    None => value.is_null() || value == "" || is_empty(value),
                })
        }
        (Value::Array(stored), Value::Array(wanted)) => {
            stored.len() == wanted.len() && stored.iter().zip(wanted).all(|(a, b)| is_same(a, b, quantities))
        }
        _ if quantities && let Some((a, b)) = quantity(stored).zip(quantity(wanted)) => {
            (a - b).abs() <= a.abs() * 1e-12
        }
        _ => stored == wanted,
    }
}

fn quantity(value: &Value) -> Option<f64> {
    let text = key_text(value);
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let power = |letters: &str, letter: char| letters.find(letter).map(|index| index as i32);
    let factor = match text[number.len()..].chars().collect::<Vec<_>>()[..] {
        [] => 1.0,
        [letter, 'i'] => 1024f64.powi(power(" KMGTPE", letter)?),
        [letter] => 1000f64.powi(power("num kMGTPE", letter)? - 3),
        _ => return None,
    };
    Some(number.parse::<f64>().ok()? * factor)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::managed::tests::sample;

    #[test]
    fn our_dropped_fields_go_and_those_of_others_stay() {
        let body = json!({"spec": {"containers": [{"name": "new"}, {"name": "web", "image": "web:2"}]}});
        let result = applied(&sample(), &body, &[], &[]);
        assert_eq!(result["metadata"]["labels"], json!({"note": "x"}));
        let web = json!({"name": "web", "image": "web:2", "imagePullPolicy": "Always"});
        assert_eq!(result["spec"]["containers"], json!([{"name": "new"}, {"name": "proxy"}, web]));
        assert_eq!(applied(&sample(), &body, &["kubectl-label".into()], &[])["metadata"].get("labels"), None);
    }

    #[test]
    fn canonical_quantities_and_defaults_are_no_change() {
        let stored = json!([{"protocol": "TCP", "requests": {"cpu": "100m", "memory": "1Gi"}}]);
        assert!(is_same(&stored, &json!([{"requests": {"cpu": 0.1, "memory": "1024Mi"}}]), false));
        assert!(!is_same(&stored, &json!([{"requests": {"cpu": 0.1, "memory": "1G"}}]), false));
        assert!(!is_same(&json!("1000m"), &json!("1"), false));
    }
}
