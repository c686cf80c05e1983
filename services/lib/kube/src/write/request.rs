//! The request that writes an object in each mode.

use std::borrow::Cow;

use capstan_api::plan::v1::{Instruction, Mode};
use capstan_object::{Desired, Path, meta, patch};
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

/// An object, and how to write it.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    /// The object.
    pub desired: &'a Desired,
    /// How to write it.
    pub instruction: &'a Instruction,
}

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

fn paths(texts: &[String]) -> Vec<Path> {
    texts.iter().filter_map(|text| text.parse().ok()).collect()
}

impl<'a> Write<'a> {
    /// Whether the mode is server-side apply.
    pub fn is_apply(&self) -> bool {
        matches!(self.instruction.mode(), Mode::Unspecified | Mode::ServerSideApply)
    }

    /// Whether a patch comes before the apply, to make fields ours or to empty some.
    pub fn takes_over(&self) -> bool {
        let Instruction { take_over, claimed, emptied, .. } = self.instruction;
        self.is_apply() && !(take_over.is_empty() && claimed.is_empty() && emptied.is_empty())
    }

    /// The fields that are claimed in order to remove them.
    pub fn claimed(&self) -> Vec<Path> {
        paths(&self.instruction.claimed)
    }

    pub(super) fn emptied(&self) -> Vec<Path> {
        paths(&self.instruction.emptied)
    }

    /// The manifest as it is sent to `live`, without preconditions.
    pub fn body(&self, live: Option<&Value>) -> Cow<'a, Value> {
        let mut body = Cow::Borrowed(&self.desired.body);
        if let Some(status) = self.desired.status.as_ref().filter(|_| self.instruction.with_status) {
            body.to_mut()["status"] = status.clone();
        }
        if let Some(live) = live.filter(|_| !self.instruction.ignored.is_empty()) {
            let Instruction { ignored, take_over, .. } = self.instruction;
            patch::leave_alone(body.to_mut(), live, &paths(ignored), self.is_apply(), take_over);
        }
        if matches!(self.instruction.mode(), Mode::MergePatch | Mode::StrategicMergePatch) {
            patch::remember(body.to_mut());
        }
        body
    }

    /// What is sent to change `live` in a mode other than server-side apply.
    pub fn payload(&self, body: &Value, live: &Value, strategic: bool) -> Value {
        let mut payload = match self.instruction.mode() {
            Mode::Replace => patch::replacement(body, live),
            Mode::MergePatch | Mode::StrategicMergePatch => patch::three_way(body, live, strategic),
            _ => patch::additive(body),
        };
        for path in self.claimed() {
            if self.instruction.mode() == Mode::Replace {
                path.remove(&mut payload);
            } else {
                path.set(&mut payload, Value::Null);
            }
        }
        payload
    }

    pub(super) fn needs_live(&self) -> bool {
        !self.is_apply() || self.takes_over() || !self.instruction.ignored.is_empty()
    }

    pub(super) fn resource(&self) -> Resource {
        let id = &self.desired.id;
        Resource::new(self.desired.api_version(), &id.kind, &self.instruction.plural, !id.namespace.is_empty())
    }

    pub(super) fn path(&self) -> String {
        self.resource().path(&self.desired.id.namespace, &self.desired.id.name)
    }

    pub(super) fn post(&self, body: &Value) -> Request {
        let request = as_ours(Request::post(self.resource().path(&self.desired.id.namespace, ""), bytes(body)));
        // A repeat would make a second object.
        if self.desired.has_generate_name() { request.once() } else { request }
    }

    /// The request that turns `live` into `result`. As a patch, it needs no other right than an apply.
    pub(super) fn patch_into(&self, live: &Value, result: &Value) -> Request {
        let keys = [live, result].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys()).unique();
        // The resourceVersion in the metadata is the precondition.
        let operations = keys.filter(|key| *key == "metadata" || live.get(key) != result.get(key)).map(|key| {
            let path = format!("/{}", json_patch::jsonptr::Token::new(key).encoded());
            match result.get(key) {
                Some(value) => json!({"op": "add", "path": path, "value": value}),
                None => json!({"op": "remove", "path": path}),
            }
        });
        as_ours(Request::patch(self.path(), JSON_PATCH, bytes(&operations.collect())))
    }

    /// The request that writes `body` over the resourceVersion `version`, or creates it if there is none.
    pub(super) fn request(
        &self,
        body: &Value,
        live: Option<&Value>,
        version: Option<&str>,
        strategic: bool,
    ) -> Request {
        let bound = |mut payload: Value| {
            payload["metadata"]["resourceVersion"] = version.unwrap_or(ABSENT).into();
            if version.is_some() {
                payload["metadata"]["uid"] = self.instruction.uid.as_str().into();
            }
            payload
        };
        if self.is_apply() && !self.desired.has_generate_name() {
            return apply_request(&self.resource(), &bound(body.clone()));
        }
        let Some(live) = live else { return self.post(body) };
        let strategic = strategic && self.instruction.mode() == Mode::StrategicMergePatch;
        let payload = bound(self.payload(body, live, strategic));
        if self.instruction.mode() == Mode::Replace {
            return as_ours(Request::put(self.path(), bytes(&payload)));
        }
        as_ours(Request::patch(
            self.path(),
            if strategic { STRATEGIC_MERGE_PATCH } else { MERGE_PATCH },
            bytes(&payload),
        ))
    }
}
