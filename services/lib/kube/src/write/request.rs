//! The request that writes an object in each mode.

use capstan_object::{Instruction, Mode, Write, meta};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{Request, Resource};

/// A resourceVersion that no object has. The server ignores it when it creates an object, and refuses it for one
/// that exists, which makes a server-side apply create-only.
pub const ABSENT: &str = "1";
/// Asks for the answer's `metadata` alone.
pub const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
pub(super) const MERGE_PATCH: &str = "application/merge-patch+json";
const JSON_PATCH: &str = "application/json-patch+json";
const STRATEGIC_MERGE_PATCH: &str = "application/strategic-merge-patch+json";

/// The server-side apply of a complete object.
pub fn apply_request(resource: &Resource, body: &Value) -> Request {
    let path = resource.path(meta::text(body, "namespace"), meta::text(body, "name"));
    let request = Request::patch(path, "application/apply-patch+yaml", as_yaml(body)).query("force", "true");
    // An apply refuses unknown fields in any case. Validation would parse the body again, only to look for a key twice.
    request.query("fieldManager", meta::MANAGER).query("fieldValidation", "Ignore")
}

/// JSON that means the same as YAML, which refuses some characters and takes others for line breaks.
fn as_yaml(body: &Value) -> Vec<u8> {
    let json = body.to_string();
    let differs =
        |c: char| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    if !json.contains(differs) {
        return json.into();
    }
    json.chars().map(|c| if differs(c) { format!("\\u{:04x}", c as u32) } else { c.into() }).collect::<String>().into()
}

fn as_ours(request: Request) -> Request {
    request.query("fieldManager", meta::MANAGER).query("fieldValidation", "Strict")
}

fn bytes(body: &Value) -> Vec<u8> {
    serde_json::to_vec(body).expect("a JSON value serializes")
}

pub(super) fn resource(write: &Write<'_>) -> Resource {
    let id = &write.desired.id;
    Resource::new(write.desired.api_version(), &id.kind, &write.instruction.plural, !id.namespace.is_empty())
}

pub(super) fn path(write: &Write<'_>) -> String {
    resource(write).path(&write.desired.id.namespace, &write.desired.id.name)
}

pub(super) fn post(write: &Write<'_>, body: &Value) -> Request {
    let request = as_ours(Request::post(resource(write).path(&write.desired.id.namespace, ""), bytes(body)));
    // A repeat would make a second object.
    if write.desired.has_generate_name() { request.once() } else { request }
}

/// The request that turns `live` into `result`. As a patch, it needs no other right than an apply.
pub(super) fn patch_into(write: &Write<'_>, live: &Value, result: &Value) -> Request {
    let keys = [live, result].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys()).unique();
    // The resourceVersion in the metadata is the precondition.
    let operations = keys.filter(|key| *key == "metadata" || live.get(key) != result.get(key)).map(|key| {
        let path = format!("/{}", json_patch::jsonptr::Token::new(key).encoded());
        match result.get(key) {
            Some(value) => json!({"op": "add", "path": path, "value": value}),
            None => json!({"op": "remove", "path": path}),
        }
    });
    as_ours(Request::patch(path(write), JSON_PATCH, bytes(&operations.collect())))
}

/// The request that gives the object the instruction's owners, in the state that was planned against.
pub(super) fn set_owners(write: &Write<'_>) -> Option<Request> {
    let Instruction { owners, resource_version, .. } = write.instruction;
    let owners: Value = serde_json::from_str(owners).ok().filter(|_| !resource_version.is_empty())?;
    let operations = json!([
        {"op": "add", "path": "/metadata/resourceVersion", "value": resource_version},
        {"op": "add", "path": "/metadata/managedFields", "value": owners},
    ]);
    Some(as_ours(Request::patch(path(write), JSON_PATCH, bytes(&operations))))
}

/// The request that writes `body` over the resourceVersion `version`, or creates it if there is none.
pub(super) fn write(
    write: &Write<'_>,
    body: &Value,
    live: Option<&Value>,
    version: Option<&str>,
    strategic: bool,
) -> Request {
    let bound = |mut payload: Value| {
        payload["metadata"]["resourceVersion"] = version.unwrap_or(ABSENT).into();
        if version.is_some() {
            payload["metadata"]["uid"] = write.instruction.uid.as_str().into();
        }
        payload
    };
    // Such a hook is made by a create, also once it has been given a name.
    let is_generated = write.desired.directives.hook.is_some() && !meta::text(body, "generateName").is_empty();
    if write.is_apply() && (version.is_some() || !is_generated) {
        return apply_request(&resource(write), &bound(body.clone()));
    }
    let Some(live) = live else { return post(write, body) };
    let strategic = strategic && write.instruction.mode == Mode::StrategicMergePatch;
    let payload = bytes(&bound(write.payload(body, live, strategic)));
    as_ours(match write.instruction.mode {
        Mode::Replace => Request::put(path(write), payload),
        _ => Request::patch(path(write), if strategic { STRATEGIC_MERGE_PATCH } else { MERGE_PATCH }, payload),
    })
}
