//! How the values at one place of a kind merge.

use std::sync::LazyLock;

use serde_json::Value;

use super::{Additional, Model, Schema};
use crate::{Segment, managed::ListKind, path::key_text, takeover::is_hollow};

/// A place in a model. Below what the model describes, maps merge by key and lists are replaced whole.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    model: &'a Model,
    /// As it stands at this place, where it may override the type that it refers to.
    schema: &'a Schema,
}

impl Model {
    /// Whether this inferred model says how `body` merges. It cannot know the default of a list's key, nor whether a
    /// struct with only empty lists in it is owned.
    pub fn suffices_for(&self, body: &Value) -> bool {
        Place::root(self).suffices_for(body)
    }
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

    /// Whether the model is only inferred from an object.
    pub fn is_guessed(self) -> bool {
        self.model.is_inferred()
    }

    pub fn is_struct(self) -> bool {
        !self.resolved().properties.is_empty()
    }

    /// Whether this is a map whose keys are free.
    pub fn is_map(self) -> bool {
        self.resolved().additional_properties.is_some()
    }

    pub fn is_quantity(self) -> bool {
        self.schema.reference().is_some_and(|name| name.ends_with(".api.resource.Quantity"))
    }

    /// Whether a custom resource keeps a null here, as it does where the schema says nothing.
    pub fn takes_null(self) -> bool {
        self.schema.nullable || self.resolved().r#type.is_empty()
    }

    /// What Go makes of a null in a map or list.
    pub fn zero(self) -> Value {
        match self.resolved().r#type.as_str() {
            _ if self.is_quantity() => "0".into(),
            "object" => Value::Object(serde_json::Map::new()),
            "integer" => 0.into(),
            _ => "".into(),
        }
    }

    pub fn requires(self, key: &str) -> bool {
        self.resolved().required.iter().any(|required| required == key)
    }

    /// The fields of this struct that Go writes as null when they have no value: required lists and pointers.
    pub fn written_as_null(self) -> impl Iterator<Item = &'a String> {
        self.resolved().required.iter().filter(move |key| self.field(key).default().is_none())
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
            let name = self.list_kind().entry_name(item, |key| self.item().field(key).default())?;
            Some((name, self.item().field_set(item)))
        };
        Value::Object(match value {
            Value::Object(map) if !self.is_atomic() => {
                map.iter().map(|(key, value)| (format!("f:{key}"), self.field(key).field_set(value))).collect()
            }
            _ => crate::meta::items(value).iter().filter_map(item).collect(),
        })
    }

    /// See [`Model::suffices_for`].
    pub fn suffices_for(self, value: &Value) -> bool {
        let is_named = |item: &Value| {
            self.schema.keys.iter().all(|key| item.get(key).or_else(|| self.item().field(key).default()).is_some())
        };
        match value {
            Value::Object(_) if is_hollow(value) => false,
            Value::Object(map) => map.iter().all(|(key, value)| self.field(key).suffices_for(value)),
            _ => crate::meta::items(value).iter().all(|item| is_named(item) && self.item().suffices_for(item)),
        }
    }

    /// The name of an item of this list, as a field set has it. A key that the item lacks counts with its default.
    pub fn name(self, kind: &ListKind, item: &Value) -> Segment {
        let ListKind::Keyed(keys) = kind else { return Segment::Scalar(key_text(item).into_owned()) };
        let value = |key: &str| item.get(key).or_else(|| self.item().field(key).default());
        Segment::Item(keys.iter().filter_map(|key| Some((key.clone(), key_text(value(key)?).into_owned()))).collect())
    }
}
