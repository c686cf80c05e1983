//! The type of the project file, and its JSON Schema. The doc comments of fields are what an editor shows.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Spec;

/// The latest format. Every earlier one must go on being read.
pub(super) const VERSION: u32 = 1;

/// The fields of a spec that only a controller can act on, as JSON pointers into an entry's schema, with what to do
/// instead. To ignore one would be to act with other rights, or on other objects, than the file says.
const ONLY_FOR_THE_CONTROLLER: [(&str, &str); 6] = [
    ("/properties/serviceAccountName", "Pass --as, or name a context that has those rights."),
    ("/properties/user", "Pass --as, or name a context that has those rights."),
    ("/properties/receiver", "Run `capstan apply` from the pipeline of the push."),
    ("/properties/notify", "Report from the pipeline, by the exit status."),
    ("/properties/source/properties/flux", "Give the repository's url."),
    ("/properties/dependsOn/items/properties/namespace", "Name the set by its key in this file."),
];

/// The sets of an environment, for `capstan plan`, `apply` and `status`.
#[derive(JsonSchema)]
#[schemars(title = "capstan.yaml", extend("patternProperties" = {"^x-": {"description": "A place for YAML anchors."}}))]
#[expect(dead_code, reason = "the file is read entry by entry, which keeps their order and their lines")]
struct File {
    /// The format of this file.
    #[schemars(extend("enum" = [VERSION]))]
    version: u32,
    /// The sets, by the names that dependsOn and --only use.
    #[schemars(extend("minProperties" = 1))]
    sets: BTreeMap<String, Entry>,
}

/// One set: the spec of a ManifestSet, and where it belongs.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// The set, as NAME or NAMESPACE/NAME. By default the entry's name. The namespace is also that of objects that name
    /// none, and of the Secrets and Clusters that the entry names.
    #[serde(default)]
    pub set: String,
    /// The kubeconfig's context. By default the current one, or that of --context.
    #[serde(default)]
    pub context: String,
    /// Files of values for a chart, relative to this file. A later one wins, and source.chart wins over all.
    #[serde(default)]
    pub values_files: Vec<String>,
    /// The rest.
    #[serde(flatten)]
    pub spec: Spec,
}

/// The JSON Schema of a project file.
pub fn schema() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let generator = settings.with_transform(RecursiveTransform(for_editors)).into_generator();
    let mut schema = generator.into_root_schema_for::<File>().to_value();
    let entry = &mut schema["properties"]["sets"]["additionalProperties"];
    for (field, advice) in ONLY_FOR_THE_CONTROLLER {
        *entry.pointer_mut(field).expect("the spec has that field") = json!({"not": {}, "description": advice});
    }
    entry["required"] = json!(["source"]);
    entry["properties"]["source"]["description"] =
        json!("Where the manifests come from: one of inline, files and url, or else a path relative to this file.");
    schema
}

/// A slip in a field's name must show, and what only an API server understands must go.
fn for_editors(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, value| match keyword.as_str() {
        "default" => value.as_str().is_some_and(|text| !text.is_empty()) || value.as_u64() > Some(0),
        "format" | "not" => false,
        other => !other.starts_with("x-kubernetes-"),
    });
    if keywords.contains_key("properties") {
        keywords.entry("additionalProperties").or_insert(json!(false));
    }
}
