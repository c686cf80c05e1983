//! The OpenAPI schema of a kind: which values are valid, and how two of them merge.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use serde::Deserialize;
use serde_json::Value;

use crate::{
    Segment,
    managed::{self, ListKind, Shape},
    path::key_text,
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

    /// The schema of a whole object.
    pub fn root(&self) -> &Schema {
        &self.root
    }

    /// The schema that `schema` refers to, or itself.
    pub fn resolve<'a>(&'a self, schema: &'a Schema) -> &'a Schema {
        let reference = schema.all_of.first().and_then(|inner| inner.reference.as_ref()).or(schema.reference.as_ref());
        reference.and_then(|reference| self.named.get(reference.rsplit('/').next()?)).map_or(schema, Arc::as_ref)
    }

    /// Whether the kind is compiled into the server. Those come in parts that refer to each other, and a CRD in one.
    pub fn is_built_in(&self) -> bool {
        self.root.properties.iter().any(|(key, field)| key != "metadata" && !field.all_of.is_empty())
            || self.root.kinds.iter().any(|kind| kind.get("group").is_some_and(String::is_empty))
    }
}

impl Schema {
    fn learn(&mut self, fields: &Value) {
        match Shape(Some(fields)).list_kind() {
            ListKind::Keyed(keys) => (self.list_type, self.keys) = ("map".into(), keys),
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

/// A place in a model. Below what the model describes, maps merge by key and lists are replaced whole.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    model: &'a Model,
    /// As it stands at this place, where it may override the type that it refers to.
    schema: &'a Schema,
}

impl<'a> Place<'a> {
    pub fn root(model: &'a Model) -> Self {
        Self { model, schema: model.root() }
    }

    fn at(self, schema: Option<&'a Schema>) -> Self {
        static ANY: LazyLock<Schema> = LazyLock::new(Schema::default);
        Self { schema: schema.unwrap_or(&ANY), ..self }
    }

    fn resolved(self) -> &'a Schema {
        self.model.resolve(self.schema)
    }

    /// Whether the schema names this key of a map, as it does the fields of a struct.
    pub fn declares(self, key: &str) -> bool {
        self.resolved().properties.contains_key(key)
    }

    pub fn field(self, key: &str) -> Self {
        self.at(match (self.resolved().properties.get(key), &self.resolved().additional_properties) {
            (None, Some(Additional::Schema(any))) => Some(any),
            (declared, _) => declared,
        })
    }

    pub fn item(self) -> Self {
        self.at(self.resolved().items.as_deref())
    }

    pub fn default(self) -> Option<&'a Value> {
        self.schema.default.as_ref()
    }

    /// The fields of this map that have a default, each with it.
    pub fn defaults(self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        self.resolved().properties.iter().filter_map(|(key, field)| Some((key, field.default.as_ref()?)))
    }

    /// Whether an apply replaces this map whole.
    pub fn is_atomic(self) -> bool {
        [self.schema, self.resolved()]
            .iter()
            .find(|it| !it.map_type.is_empty())
            .is_some_and(|it| it.map_type == "atomic")
    }

    /// Whether a strategic merge patch replaces this map whole.
    pub fn is_replaced(self) -> bool {
        self.schema.patch_strategy == "replace"
    }

    /// How an apply tells the items of this list apart.
    pub fn list_kind(self) -> ListKind {
        match self.schema.list_type.as_str() {
            "map" => ListKind::Keyed(itertools::sorted(self.schema.keys.clone()).collect()),
            "set" => ListKind::Set,
            "" => self.strategic_list_kind(),
            _ => ListKind::Whole,
        }
    }

    /// How a strategic merge patch tells the items of this list apart.
    pub fn strategic_list_kind(self) -> ListKind {
        match &self.schema.patch_key {
            _ if !self.schema.patch_strategy.contains("merge") => ListKind::Whole,
            Some(key) => ListKind::Keyed(vec![key.clone()]),
            None => ListKind::Set,
        }
    }

    /// The fields and items of a value, as a field set.
    pub fn field_set(self, value: &Value) -> Value {
        let item = |item: &Value| {
            let name = match self.list_kind() {
                ListKind::Keyed(keys) => {
                    let pairs = keys.into_iter().filter_map(|key| Some((key.clone(), self.key(item, &key)?.clone())));
                    format!("k:{}", Value::Object(pairs.collect()))
                }
                ListKind::Set => format!("v:{item}"),
                ListKind::Whole => return None,
            };
            Some((name, self.item().field_set(item)))
        };
        Value::Object(match value {
            Value::Object(map) if !self.is_atomic() => {
                map.iter().map(|(key, value)| (format!("f:{key}"), self.field(key).field_set(value))).collect()
            }
            _ => crate::meta::items(value).iter().filter_map(item).collect(),
        })
    }

    /// A key of an item of this list. One that the item lacks counts with its default.
    fn key<'b>(self, item: &'b Value, key: &str) -> Option<&'b Value>
    where
        'a: 'b,
    {
        item.get(key).or_else(|| self.item().field(key).default())
    }

    /// The name of an item of this list, as a field set has it.
    pub fn name(self, kind: &ListKind, item: &Value) -> Segment {
        let ListKind::Keyed(keys) = kind else { return Segment::Scalar(key_text(item).into_owned()) };
        Segment::Item(
            keys.iter().filter_map(|key| Some((key.clone(), key_text(self.key(item, key)?).into_owned()))).collect(),
        )
    }
}
