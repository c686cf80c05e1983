//! Generates `deploy/controller/crd.yaml`, and checks that it is fresh.

// The columns repeat `type_`, which clippy takes for one attribute given twice.
#![allow(clippy::duplicated_attributes)]

use std::{env, fs};

use capstan_spec::{Spec, manifest_set::status::Status};
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/controller/crd.yaml");
const UPDATE: &str = "CAPSTAN_UPDATE_CRD=1 cargo test -p capstan-controller crd";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(group = "capstan.dev", version = "v1alpha1", kind = "ManifestSet", root = "Root", shortname = "mset")]
#[kube(namespaced, status = "Status", doc = "A source that is kept applied, as the set of the same name.")]
#[kube(printcolumn(name = "Ready", type_ = "string", json_path = r#".status.conditions[?(@.type=="Ready")].status"#))]
#[kube(printcolumn(name = "Reason", type_ = "string", json_path = r#".status.conditions[?(@.type=="Ready")].reason"#))]
#[kube(printcolumn(name = "Objects", type_ = "integer", json_path = ".status.counts.objects"))]
#[kube(printcolumn(name = "Suspended", type_ = "boolean", json_path = ".spec.suspend"))]
#[kube(printcolumn(name = "Revision", type_ = "string", json_path = ".status.appliedRevision"))]
#[kube(printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"))]
#[kube(printcolumn(
    name = "Message",
    type_ = "string",
    json_path = r#".status.conditions[?(@.type=="Ready")].message"#,
    priority = "1"
))]
#[serde(transparent)]
pub struct Stored(Spec);

fn crd() -> Value {
    let mut crd = json!(Root::crd());
    let schema = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    tidy(schema);
    // The names of a set's inventory and Lease are longer than its own.
    schema["properties"]["metadata"] =
        json!({"type": "object", "properties": {"name": {"type": "string", "maxLength": 200}}});
    crd
}

/// Removes what says how Rust holds a field, and not what the field means.
fn tidy(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, value| match keyword.as_str() {
        // The API server would write it into every object, where `has()` would then find it.
        "default" => !is_zero(value),
        "nullable" | "title" => false,
        "format" => !value.as_str().is_some_and(|format| format.starts_with("uint")),
        _ => true,
    });
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(tidy),
            ("items" | "additionalProperties", inner) => tidy(inner),
            ("enum", Value::Array(values)) => values.retain(|value| !value.is_null()),
            _ => {}
        }
    }
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().all(is_zero),
        _ => [json!(null), json!(false), json!(0), json!(""), json!([])].contains(value),
    }
}

#[test]
fn the_file_is_fresh() {
    let head = format!("# Generated from services/lib/spec and clients/controller/src/manifest_set by: {UPDATE}\n");
    let text = head + &capstan_yaml::value_to_yaml(&crd());
    if env::var_os("CAPSTAN_UPDATE_CRD").is_some() {
        fs::write(FILE, &text).unwrap();
    }
    assert!(fs::read_to_string(FILE).unwrap() == text, "the CRD is older than its types: run {UPDATE}");
}
