//! The schema that decides each kind's scope and how patches merge its lists.

mod builtin;
mod hints;

use std::sync::{
    LazyLock, OnceLock,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use capstan_yaml::{Node, Text};
use foldhash::HashMap;
pub(crate) use hints::{Comments, Hints};

use crate::{
    Error,
    edit::text_at,
    error::{Errors, Result},
    kustomization::Kustomization,
    resource::Gvk,
    site::Site,
};

const BUILTIN_VERSION: &str = "v1.21.2";

static BUILTIN: LazyLock<Schema> = LazyLock::new(|| Schema::of(&[&builtin::add_kubernetes]));

/// The part of an OpenAPI schema that a merge needs.
#[derive(Clone, Default)]
pub(crate) struct Shape {
    /// The definition that this stands for.
    definition: Option<String>,
    fields: HashMap<Text, Shape>,
    other_fields: Option<Box<Shape>>,
    items: Option<Box<Shape>>,
    /// Set if this is a list that merges: by these keys of its items, or by value if there are none.
    pub merge_keys: Option<Vec<Text>>,
}

impl Shape {
    fn read(node: &Node) -> Self {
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
    definitions: HashMap<String, Shape>,
    /// The definition of each API version and kind.
    kinds: HashMap<(Text, Text), String>,
    namespaced: HashMap<(Text, Text), bool>,
}

impl Schema {
    /// A schema of several sources, of which a later one wins.
    fn of(sources: &[&dyn Fn(&mut Self)]) -> Self {
        let mut schema = Self::default();
        sources.iter().for_each(|add| add(&mut schema));
        builtin::add_kustomization(&mut schema);
        schema
    }

    fn add_document(&mut self, document: &Node) {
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

    fn follow<'a>(&'a self, shape: &'a Shape) -> Option<&'a Shape> {
        const MOST_REFERENCES: usize = 32;
        let chain = std::iter::successors(Some(shape), |shape| self.definitions.get(shape.definition.as_ref()?));
        chain.take(MOST_REFERENCES).find(|shape| shape.definition.is_none())
    }
}

/// The schema of a build.
///
/// In kustomize, the first `openapi` field that is met decides it from then on, and the built-in schema stays beside a
/// custom one only if it was needed before. So a build with such a field below its top starts again, in order.
#[derive(Default)]
pub(crate) struct Schemas {
    /// Set by the first `openapi` field; `None` inside if that names the built-in schema.
    chosen: OnceLock<Option<Schema>>,
    ordered: bool,
    needs_order: AtomicBool,
    merged: AtomicBool,
    met_unknown_kind: AtomicBool,
}

impl Schemas {
    pub(crate) fn ordered() -> Self {
        Self { ordered: true, ..Self::default() }
    }

    pub(crate) fn is_ordered(&self) -> bool {
        self.ordered
    }

    pub(crate) fn needs_order(&self) -> bool {
        self.needs_order.load(Relaxed)
    }

    fn note(&self, flag: &AtomicBool) {
        if self.ordered {
            flag.store(true, Relaxed);
        }
    }

    fn custom(&self) -> Option<&Schema> {
        self.chosen.get()?.as_ref()
    }

    pub(crate) fn for_merge(&self) -> &Schema {
        self.note(&self.merged);
        self.custom().unwrap_or_else(|| &BUILTIN)
    }

    pub(crate) fn is_cluster_scoped(&self, api_version: &str, kind: &str) -> bool {
        builtin::is_cluster_scoped(api_version, kind).unwrap_or_else(|| {
            self.note(&self.met_unknown_kind);
            self.custom()
                .is_some_and(|schema| schema.namespaced.get(&(api_version.into(), kind.into())) == Some(&false))
        })
    }

    /// Follows the `openapi` field of a kustomization.
    pub(crate) fn choose(&self, site: &Site<'_>, kustomization: &Kustomization) -> Result<(), Errors> {
        let field = &kustomization.openapi;
        self.choose_from(site, field.get("path"), field.get("version"))
            .map_err(|error| Errors::from(error).under(&kustomization.at(field.line)))
    }

    fn choose_from(&self, site: &Site<'_>, path: Option<&Text>, version: Option<&Text>) -> Result {
        let file = path.map(|path| site.load(path)).transpose()?;
        if self.chosen.get().is_some() || (file.is_none() && version.is_none_or(|version| version.is_empty())) {
            return Ok(());
        }
        if site.parent.is_some() && !self.ordered {
            self.needs_order.store(true, Relaxed);
            return site.session.checkpoint();
        }
        let schema = match (file, version) {
            (Some(_), Some(_)) => return Err(Error::invalid("openapi takes a path or a version, not both")),
            (None, Some(version)) if version == BUILTIN_VERSION => None,
            (None, _) => return Err(Error::invalid(format!("the only built-in OpenAPI version is {BUILTIN_VERSION}"))),
            (Some(file), None) => {
                let document = file.settings(&site.session.options.limits.yaml)?;
                if document.as_map().is_none() && !document.is_null() {
                    return Err(Error::invalid("expected an OpenAPI document").at(&file.location(document.line)));
                }
                let custom = |schema: &mut Schema| schema.add_document(&document);
                Some(match (self.merged.load(Relaxed), self.met_unknown_kind.load(Relaxed)) {
                    (true, _) => Schema::of(&[&builtin::add_kubernetes, &custom]),
                    (false, true) => Schema::of(&[&custom, &builtin::add_kubernetes]),
                    (false, false) => Schema::of(&[&custom]),
                })
            }
        };
        self.chosen.get_or_init(|| schema);
        Ok(())
    }
}

/// Whether a kind is one of Kubernetes' own that have no namespace, as far as kustomize knows them.
pub fn is_cluster_scoped(api_version: &str, kind: &str) -> bool {
    builtin::is_cluster_scoped(api_version, kind) == Some(true)
}
