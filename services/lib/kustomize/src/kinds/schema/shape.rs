//! The part of an OpenAPI document that scopes and merges depend on.

use capstan_yaml::{Node, Text};
use foldhash::HashMap;

use crate::{kinds::gvk::Gvk, tree::edit::text_at};

/// The part of an OpenAPI schema that a merge needs.
#[derive(Clone, Default)]
pub(crate) struct Shape {
    /// The definition that this stands for.
    pub(super) definition: Option<String>,
    pub(super) fields: HashMap<Text, Shape>,
    pub(super) other_fields: Option<Box<Shape>>,
    pub(super) items: Option<Box<Shape>>,
    /// Set if this is a list that merges: by these keys of its items, or by value if there are none.
    pub merge_keys: Option<Vec<Text>>,
}

impl Shape {
    pub(super) fn read(node: &Node) -> Self {
        let inner =
            |key| node.get(key).filter(|inner| inner.as_map().is_some()).map(|inner| Box::new(Self::read(inner)));
        let keys = || match node.get("x-kubernetes-list-map-keys").and_then(Node::as_seq) {
            Some(keys) => keys.iter().filter_map(Node::as_text).map(Text::from).collect(),
            None => {
                node.get("x-kubernetes-patch-merge-key").and_then(Node::as_text).map(Text::from).into_iter().collect()
            }
        };
        let fields = node.get("properties").and_then(Node::as_map).unwrap_or_default();
        Self {
            definition: node
                .get("$ref")
                .and_then(Node::as_text)
                .map(|name| name.trim_start_matches("#/definitions/").into()),
            fields: fields.iter().map(|field| (field.key.clone(), Self::read(&field.value))).collect(),
            other_fields: inner("additionalProperties"),
            items: inner("items").filter(|_| text_at(node, &["type"]) == "array"),
            merge_keys: text_at(node, &["x-kubernetes-patch-strategy"])
                .split(',')
                .any(|part| part == "merge")
                .then(keys),
        }
    }
}

#[derive(Default)]
pub(crate) struct Schema {
    pub(super) definitions: HashMap<String, Shape>,
    /// The definition of each API version and kind.
    pub(super) kinds: HashMap<(Text, Text), String>,
    pub(super) namespaced: HashMap<(Text, Text), bool>,
}

impl Schema {
    pub(super) fn add_document(&mut self, document: &Node) {
        const KIND: &str = "x-kubernetes-group-version-kind";
        let key = |node: &Node| {
            let [group, version, kind] = ["group", "version", "kind"].map(|key| Text::from(text_at(node, &[key])));
            (Gvk { group, version, kind: Text::default() }.api_version(), kind)
        };
        let entries = |key| document.get(key).and_then(Node::as_map).unwrap_or_default();
        for definition in entries("definitions") {
            self.definitions.insert(definition.key.to_string(), Shape::read(&definition.value));
            let kinds = definition.value.get(KIND).and_then(Node::as_seq).unwrap_or_default();
            self.kinds.extend(kinds.iter().map(|kind| (key(kind), definition.key.to_string())));
        }
        for path in entries("paths") {
            if let Some(kind) = path.value.at(&["get", KIND]) {
                *self.namespaced.entry(key(kind)).or_default() |= path.key.contains("namespaces/{namespace}");
            }
        }
    }

    /// The shape of `node`, if it is an object of a known kind.
    pub(crate) fn of_object(&self, node: &Node) -> Option<&Shape> {
        let kind = node.get("kind")?.as_text()?;
        self.definitions.get(self.kinds.get(&(text_at(node, &["apiVersion"]).into(), kind.into()))?)
    }

    pub(crate) fn field<'a>(&'a self, shape: &'a Shape, key: &str) -> Option<&'a Shape> {
        self.follow(shape.fields.get(key).or(shape.other_fields.as_deref())?)
    }

    pub(crate) fn item<'a>(&'a self, shape: &'a Shape) -> Option<&'a Shape> {
        self.follow(shape.items.as_deref()?)
    }

    pub(super) fn follow<'a>(&'a self, shape: &'a Shape) -> Option<&'a Shape> {
        const MOST_REFERENCES: usize = 32;
        let chain = std::iter::successors(Some(shape), |shape| self.definitions.get(shape.definition.as_ref()?));
        chain.take(MOST_REFERENCES).find(|shape| shape.definition.is_none())
    }
}
