//! The OpenAPI schema of a kind: which values are valid, and how two of them merge.

mod place;

use std::{collections::HashMap, sync::Arc};

use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::place::Place;
use crate::{
    Segment,
    managed::{self, ListKind, Shape},
};

/// The part of an OpenAPI schema that Capstan reads.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "the fields are OpenAPI's")]
pub struct Schema {
    pub r#type: String,
    pub properties: HashMap<String, Schema>,
    pub additional_properties: Option<Additional>,
    pub items: Option<Box<Schema>>,
    pub required: Vec<String>,
    pub default: Option<Value>,
    pub nullable: bool,
    pub r#enum: Vec<Value>,
    pub minimum: Option<f64>,
    pub maximum: Option<f64>,
    pub min_length: Option<usize>,
    pub max_length: Option<usize>,
    pub min_items: Option<usize>,
    pub max_items: Option<usize>,
    pub pattern: Option<String>,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    pub open: bool,
    #[serde(rename = "x-kubernetes-embedded-resource")]
    pub embedded: bool,
    #[serde(rename = "x-kubernetes-list-map-keys")]
    pub keys: Vec<String>,
    #[serde(rename = "x-kubernetes-list-type")]
    pub list_type: String,
    #[serde(rename = "$ref")]
    reference: Option<String>,
    all_of: Vec<Schema>,
    #[serde(rename = "x-kubernetes-map-type")]
    map_type: String,
    #[serde(rename = "x-kubernetes-patch-strategy")]
    patch_strategy: String,
    #[serde(rename = "x-kubernetes-patch-merge-key")]
    patch_key: Option<String>,
    #[serde(rename = "x-kubernetes-group-version-kind")]
    kinds: Vec<HashMap<String, String>>,
}

/// What a map says about the keys that it does not name.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Additional {
    /// Whether they may have any value.
    Allowed(bool),
    /// The schema of their values.
    Schema(Box<Schema>),
}

/// What the server publishes about one API version.
#[derive(Deserialize)]
pub struct Document {
    components: Components,
}

#[derive(Deserialize)]
struct Components {
    #[serde(default)]
    schemas: Arc<Named>,
}

type Named = HashMap<String, Arc<Schema>>;

impl Document {
    /// The model of one of its kinds.
    pub fn model(&self, group: &str, kind: &str) -> Option<Model> {
        let is = |known: &HashMap<String, String>, key: &str, value: &str| known.get(key).is_some_and(|v| v == value);
        let describes = |known: &HashMap<String, String>| is(known, "kind", kind) && is(known, "group", group);
        let named = &self.components.schemas;
        let root = named.values().find(|schema| schema.kinds.iter().any(describes))?;
        Some(Model { root: root.clone(), named: named.clone() })
    }
}

/// The schema of a kind, with those that it refers to.
#[derive(Clone)]
pub struct Model {
    root: Arc<Schema>,
    named: Arc<Named>,
}

impl From<Schema> for Model {
    fn from(root: Schema) -> Self {
        Self { root: root.into(), named: Arc::default() }
    }
}

impl Model {
    /// As much as the `managedFields` of an object reveal, for a kind whose schema the server does not publish.
    pub fn inferred(object: &Value) -> Self {
        let mut root = Schema::default();
        root.learn(&managed::union(managed::entries(object)));
        root.into()
    }

    /// Whether it has only what [`inferred`](Self::inferred) can know.
    pub(crate) fn is_inferred(&self) -> bool {
        self.root.r#type.is_empty()
    }

    /// The schema of a whole object.
    pub fn root(&self) -> &Schema {
        &self.root
    }

    /// The schema that `schema` refers to, or itself.
    pub fn resolve<'a>(&'a self, schema: &'a Schema) -> &'a Schema {
        schema.reference().and_then(|name| self.named.get(name)).map_or(schema, Arc::as_ref)
    }
}

impl Schema {
    /// The name of the schema that this one refers to. Only those of kinds that are compiled into a server do.
    pub fn reference(&self) -> Option<&str> {
        self.all_of.first().unwrap_or(self).reference.as_ref()?.rsplit('/').next()
    }

    fn learn(&mut self, fields: &Value) {
        match Shape(Some(fields)).list_kind() {
            ListKind::Keyed(keys) => {
                (self.patch_strategy, self.patch_key) = ("merge".into(), keys.first().cloned());
                // A port is the one item whose manifest may leave out a key.
                if let Some(key) = keys.iter().skip(1).find(|key| *key == "protocol") {
                    let protocol = self.items.get_or_insert_default().properties.entry(key.clone()).or_default();
                    protocol.default = Some(crate::path::DEFAULT_PROTOCOL.into());
                }
                (self.list_type, self.keys) = ("map".into(), keys);
            }
            ListKind::Set => self.list_type = "set".into(),
            ListKind::Whole => {}
        }
        for (key, child) in fields.as_object().into_iter().flatten() {
            match managed::segment(key) {
                Some(Segment::Field(name)) => self.properties.entry(name).or_default().learn(child),
                Some(_) => self.items.get_or_insert_default().learn(child),
                None => {}
            }
        }
    }
}
