//! A manifest, made ready to send.

use base64::{Engine, prelude::BASE64_STANDARD};
use capstan_api::{Error, Fault, Location, ObjectRef, Reason, Result, build::v1::Manifest};
use serde_json::{Map, Value};

use crate::{Directives, Id, Path, SetName, defaults, meta, redact};

/// An object as the source wants it. It has no `Debug`, since it can hold Secret values.
#[derive(Clone)]
pub struct Desired {
    /// The identity. For a hook with `generateName`, the name is that prefix.
    pub id: Id,
    /// What is sent: in its namespace, marked as a member, without the fields that the server writes.
    pub body: Value,
    /// The manifest's status. It is sent only for kinds that have no status subresource.
    pub status: Option<Value>,
    /// Where the object starts in the source.
    pub origin: Option<Location>,
    /// For a generated ConfigMap or Secret, its name without the hash suffix.
    pub generated_name: String,
    /// What its marks ask for.
    pub directives: Directives,
    /// JSON pointers of the fields that hold a value which a chart has generated just now.
    pub fresh: Vec<String>,
    /// What binds the rest of those fields. A secret value could be guessed from it.
    pub draft_digest: String,
}

impl Desired {
    /// An object that comes from no source, as it is.
    pub fn of(body: Value) -> Self {
        let (id, directives) = (Id::of(&body), Directives::of(&body));
        let (status, origin, generated_name, fresh, draft_digest) = Default::default();
        Self { id, body, status, origin, generated_name, directives, fresh, draft_digest }
    }

    /// Reads a JSON manifest and puts it into `namespace`, which is empty for a cluster-scoped kind.
    pub fn new(manifest: &Manifest, namespace: &str, set: Option<&SetName>) -> Result<Self> {
        let place = |fault: Fault| Fault { object: manifest.object.clone(), ..fault.at(manifest.origin.clone()) };
        // The parser's message could quote a value.
        let mut body: Value = serde_json::from_str(&manifest.text).map_err(|_| {
            place(Fault::new(Reason::InvalidObject, "the manifest is not JSON, or is nested too deeply"))
        })?;
        Error::check(shape_faults(&body)).map_err(|error| error.map(place))?;

        let status = body.as_object_mut().and_then(|top| top.remove("status"));
        clean(&mut body, namespace);
        redact::mark_sensitive(&mut body, &manifest.sensitive_fields);
        let (directives, mut faults) = Directives::checked(&body);
        faults.iter_mut().for_each(|fault| fault.message = redact::Scrubber::of([&body]).scrub(&fault.message));
        let mut id = Id::of(&body);
        if id.name.is_empty() {
            id.name = meta::text(&body, "generateName").into();
            if id.name.is_empty() || directives.hook.is_none() {
                faults.push(invalid(["metadata", "name"], "is required; only a hook may use generateName"));
            }
        }
        if id.is_secret() {
            faults.extend(fold_string_data(&mut body));
        }
        Error::check(faults).map_err(|error| error.map(place))?;
        defaults::drop_unsaid(&mut body);

        if let Some(set) = set {
            meta::put(&mut body, "labels", SetName::PART_OF, set.id());
            meta::put(&mut body, "annotations", SetName::ANNOTATION, set.to_string());
        }
        let (origin, generated_name) = (manifest.origin.clone(), manifest.generated_name.clone());
        let folded = |field: &String| {
            field
                .strip_prefix("/stringData/")
                .filter(|_| id.is_secret())
                .map_or(field.clone(), |key| format!("/data/{key}"))
        };
        let fresh = manifest.fresh_fields.iter().map(folded).collect();
        Ok(Self {
            id,
            body,
            status,
            origin,
            generated_name,
            directives,
            fresh,
            draft_digest: manifest.draft_digest.clone(),
        })
    }

    /// Replaces, in a state of the object, the generated values that an apply would make anew.
    pub fn hide_fresh(&self, state: &mut Value) {
        for field in &self.fresh {
            if let Some(value) = state.pointer_mut(field) {
                *value = crate::defaults::UNKNOWN.into();
            }
        }
    }

    /// The manifest's `apiVersion`.
    pub fn api_version(&self) -> &str {
        self.body["apiVersion"].as_str().unwrap_or_default()
    }

    /// The object as the contracts name it.
    pub fn reference(&self) -> ObjectRef {
        self.id.reference(self.api_version())
    }

    /// Whether the server makes up the name.
    pub fn has_generate_name(&self) -> bool {
        meta::text(&self.body, "name").is_empty()
    }

    /// Makes a fault about this object, at its place in the source.
    pub fn blame(&self, fault: Fault) -> Fault {
        fault.about(self.reference()).at(self.origin.clone())
    }
}

fn invalid<'a>(field: impl IntoIterator<Item = &'a str>, message: &str) -> Fault {
    Fault::new(Reason::InvalidObject, message).in_field(Path::fields(field).to_string())
}

fn shape_faults(body: &Value) -> Vec<Fault> {
    let Some(metadata) = body["metadata"].as_object() else { return vec![invalid(["metadata"], "must be a map")] };
    let mut faults = Vec::new();
    for field in ["name", "generateName", "namespace"] {
        if metadata.get(field).is_some_and(|value| !value.is_string() && !value.is_null()) {
            faults.push(invalid(["metadata", field], "must be a string; put it in quotes"));
        }
    }
    for section in ["labels", "annotations"] {
        match metadata.get(section) {
            None | Some(Value::Null) => {}
            Some(Value::Object(map)) => faults.extend(
                (map.iter().filter(|(_, value)| !value.is_string() && !value.is_null()))
                    .map(|(key, _)| invalid(["metadata", section, key], "must be a string; put it in quotes")),
            ),
            Some(_) => faults.push(invalid(["metadata", section], "must be a map")),
        }
    }
    faults
}

/// Drops what an exported manifest brings along, and sets the namespace.
fn clean(body: &mut Value, namespace: &str) {
    meta::drop_server_fields(body);
    if meta::take(body, "annotations", SetName::ANNOTATION).is_some() {
        meta::take(body, "labels", SetName::PART_OF);
    }
    for key in [meta::KUBECTL_LAST_APPLIED, meta::LAST_APPLIED, meta::PENDING] {
        meta::take(body, "annotations", key);
    }
    if let Some(spec) = body.get_mut("spec") {
        drop_null_timestamps(spec);
    }
    let field = Path::fields(["metadata", "namespace"]);
    if namespace.is_empty() { drop(field.remove(body)) } else { field.set(body, namespace.into()) }
}

/// Go programs print `creationTimestamp: null` in the metadata of templates.
fn drop_null_timestamps(value: &mut Value) {
    let Some(map) = value.as_object_mut() else { return };
    if let Some(metadata) = map.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, value| key != "creationTimestamp" || !value.is_null());
    }
    for key in ["template", "jobTemplate", "spec"] {
        map.get_mut(key).map(drop_null_timestamps);
    }
}

/// Moves `stringData` into `data`, where the server tracks who owns each key. Checks both here, because the
/// server's own complaints quote the value.
fn fold_string_data(secret: &mut Value) -> Vec<Fault> {
    let (mut faults, mut folded, mut any) = (Vec::new(), Map::new(), false);
    for section in ["data", "stringData"] {
        let entries = match secret.as_object_mut().and_then(|top| top.remove(section)) {
            None | Some(Value::Null) => continue,
            Some(Value::Object(entries)) => entries,
            Some(_) => return vec![invalid([section], "must be a map")],
        };
        any = true;
        for (key, value) in entries {
            let encoded = match value {
                Value::Null => String::new(),
                Value::String(text) if section == "stringData" => BASE64_STANDARD.encode(text),
                Value::String(text) => match redact::decode(&text) {
                    Some(bytes) => BASE64_STANDARD.encode(bytes),
                    None => {
                        let fault = invalid([section, &key], "is not valid base64");
                        faults.push(fault.with_hint("plain text belongs under stringData"));
                        continue;
                    }
                },
                _ => {
                    faults.push(invalid([section, &key], "must be a string; put it in quotes"));
                    continue;
                }
            };
            folded.insert(key, encoded.into());
        }
    }
    if any && !folded.is_empty() {
        secret["data"] = folded.into();
    }
    faults
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn desired(body: Value) -> Result<Desired> {
        Desired::new(&Manifest { text: body.to_string(), ..Manifest::default() }, "shop", None)
    }

    #[test]
    fn an_exported_manifest_loses_the_servers_fields_and_keeps_null_and_empty() {
        let exported = desired(json!({
            "metadata": {"name": "a", "uid": "1", "annotations": {meta::KUBECTL_LAST_APPLIED: "{}"}},
            "spec": {"a": null, "b": {}, "template": {"metadata": {"creationTimestamp": null}}},
            "status": {"ready": true},
        }));
        let spec = json!({"a": null, "b": {}, "template": {"metadata": {}}});
        assert_eq!(exported.ok().unwrap().body, json!({"metadata": {"name": "a", "namespace": "shop"}, "spec": spec}));
    }

    #[test]
    fn string_data_wins_and_faults_name_only_the_key() {
        let secret = |data: Value, text: Value| {
            desired(
                json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": data, "stringData": text}),
            )
        };
        let folded = secret(json!({"a": "eA==", "b": "eH\nl6"}), json!({"a": "y"})).ok().unwrap().body;
        assert_eq!((&folded["data"], folded.get("stringData")), (&json!({"a": "eQ==", "b": "eHl6"}), None));
        let error = secret(json!({"a": "hunter2!"}), json!({"pin": 4711})).err().unwrap();
        let text: Vec<_> = error.faults().iter().map(Fault::to_string).collect();
        assert_eq!(text, ["data.a: is not valid base64", "stringData.pin: must be a string; put it in quotes"]);
    }
}
