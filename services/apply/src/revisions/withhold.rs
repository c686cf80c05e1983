//! Keeps the secret values of other namespaces out of a history, and fills them in from the live objects.
//!
//! Whoever can get Secrets in a set's namespace can read its history, and need have no right anywhere else.

use capstan_api::build::v1::Manifest;
use capstan_object::{
    Desired, Id, Path, managed, meta,
    redact::{MASK, Secrecy},
};
use serde_json::{Map, Value};

/// The text of a manifest with masks in place of its secret values, if it has any. It is empty if that cannot be told.
pub fn masked(manifest: &Manifest, id: &Id) -> Option<String> {
    if !id.is_secret() && manifest.sensitive_fields.is_empty() && !manifest.text.contains(meta::SENSITIVE) {
        return None;
    }
    let Ok(Desired { mut body, status, .. }) = Desired::new(manifest, &id.namespace, None) else {
        return Some(String::new());
    };
    status.into_iter().for_each(|status| body["status"] = status);
    Secrecy::of([&body]).mask(&mut body);
    Some(body.to_string())
}

/// A masked manifest with the values of `live`, unless that lacks one.
pub fn filled(text: &str, live: &Value) -> Option<String> {
    let mut body: Value = serde_json::from_str(text).ok()?;
    let annotations = body["metadata"].get_mut("annotations").and_then(Value::as_object_mut);
    annotations
        .into_iter()
        .for_each(|all| all.retain(|key, value| value != MASK || meta::annotation(live, key).is_some()));
    if Id::of(&body).is_secret() {
        // A key that only the later revision has would be lost for good.
        let is_ours = |key: &str| {
            let path = Path::fields(["data", key]);
            body["data"].get(key).is_some()
                || managed::entries(live).any(|entry| entry.is_capstan() && entry.owns(&path, live))
        };
        let data = live["data"].as_object().into_iter().flatten().filter(|(key, _)| is_ours(key));
        let data: Map<_, _> = data.map(|(key, value)| (key.clone(), value.clone())).collect();
        body.as_object_mut()?.remove("data");
        fill(&mut body, live)?;
        body["data"] = data.into();
    } else {
        fill(&mut body, live)?;
    }
    Some(body.to_string())
}

fn fill(stored: &mut Value, live: &Value) -> Option<()> {
    let is_all_masked = |items: &[Value]| !items.is_empty() && items.iter().all(|item| item == MASK);
    if stored == MASK || is_all_masked(meta::items(stored)) {
        *stored = Some(live).filter(|live| !live.is_null())?.clone();
        return Some(());
    }
    match stored {
        Value::Object(fields) => fields.iter_mut().try_for_each(|(key, value)| fill(value, &live[key])),
        Value::Array(items) => items.iter_mut().try_for_each(|item| fill(item, counterpart(item, meta::items(live)))),
        _ => Some(()),
    }
}

/// The one live item that has this one's name, or else all that it shows. A position would hand one variable the
/// password of another.
fn counterpart<'a>(item: &Value, live: &'a [Value]) -> &'a Value {
    let only = |fits: &dyn Fn(&Value) -> bool| match live.iter().filter(|other| fits(other)).collect::<Vec<_>>()[..] {
        [only] => Some(only),
        _ => None,
    };
    let name = Some(&item["name"]).filter(|name| name.is_string() && *name != MASK);
    let named = name.and_then(|name| only(&|other| other["name"] == *name));
    named.or_else(|| only(&|other| agrees(item, other))).unwrap_or(&Value::Null)
}

/// Whether `live` has all that `stored` shows.
fn agrees(stored: &Value, live: &Value) -> bool {
    match stored {
        Value::Object(fields) => fields.iter().all(|(key, value)| agrees(value, &live[key])),
        Value::Array(items) => items.iter().all(|item| meta::items(live).iter().any(|other| agrees(item, other))),
        _ => stored == MASK || stored == live,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(image: &str, variables: &[(&str, &str)]) -> Value {
        let env: Vec<_> = variables.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "namespace": "b"},
            "spec": {"containers": [{"name": "main", "image": image, "env": env}]}})
    }

    fn stored(body: &Value, fields: &[&str]) -> Option<String> {
        let sensitive_fields = fields.iter().map(|field| field.to_string()).collect();
        masked(&Manifest { text: body.to_string(), sensitive_fields, ..Manifest::default() }, &Id::of(body))
    }

    #[test]
    fn a_live_value_goes_to_the_field_of_its_name_or_nowhere() {
        let earlier = pod("web:1", &[("A", "old-a"), ("B", "old-b")]);
        assert_eq!(stored(&earlier, &[]), None);
        let text = stored(&earlier, &["/spec/containers/*/env/*/value"]).unwrap();
        assert!(!text.contains("old-"));
        let restored = filled(&text, &pod("web:2", &[("C", "c"), ("B", "b"), ("A", "a")])).unwrap();
        assert_eq!(
            serde_json::from_str::<Value>(&restored).unwrap()["spec"],
            pod("web:1", &[("A", "a"), ("B", "b")])["spec"]
        );
        assert_eq!(filled(&text, &pod("web:2", &[("A", "a"), ("C", "c")])), None);
    }

    #[test]
    fn a_secret_keeps_the_live_keys_that_are_the_sets() {
        let earlier = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", "namespace": "b"},
            "stringData": {"both": "hunter2", "dropped": "hunter3"}});
        let ours =
            json!({"manager": "capstan", "operation": "Apply", "fieldsV1": {"f:data": {"f:both": {}, "f:added": {}}}});
        let live =
            json!({"metadata": {"managedFields": [ours]}, "data": {"both": "MQ==", "added": "Mg==", "theirs": "Mw=="}});
        let restored: Value = serde_json::from_str(&filled(&stored(&earlier, &[]).unwrap(), &live).unwrap()).unwrap();
        assert_eq!(restored["data"], json!({"both": "MQ==", "added": "Mg=="}));
    }
}
