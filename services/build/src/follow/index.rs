//! The objects of a tree that declarations name: sources, ConfigMaps and Secrets.

use std::sync::{Arc, LazyLock};

use capstan_api::Location;
use capstan_yaml::Node;
use foldhash::HashMap;

use super::trees::{first, group, name, namespace, same};
use crate::object::Object;

const SOURCES: &str = "source.toolkit.fluxcd.io";

/// The kind under which an object is found that makes a Secret in the cluster.
pub(super) const MAKER: &str = "Secret's maker";
/// The kind under which a GitRepository is found that the entry point names, whether or not the tree has it.
pub(super) const BOOTSTRAP: &str = "GitRepository of the entry point";

/// A group, a kind, and the field that has the Secret's name if that is not the object's own.
const MAKERS: &[(&str, &str, &[&str])] = &[
    ("bitnami.com", "SealedSecret", &["metadata", "name"]),
    ("cert-manager.io", "Certificate", &["spec", "secretName"]),
    ("external-secrets.io", "ExternalSecret", &["spec", "target", "name"]),
    ("onepassword.com", "OnePasswordItem", &["metadata", "name"]),
    ("secrets.hashicorp.com", "VaultDynamicSecret", &["spec", "destination", "name"]),
    ("secrets.hashicorp.com", "VaultStaticSecret", &["spec", "destination", "name"]),
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key(String);

impl Key {
    pub fn new(cluster: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self([cluster, kind, namespace, name].join("\n"))
    }
}

/// What a render has asked for, and what it has found.
pub(super) type Lookup = (Key, Option<Arc<Object>>);

#[derive(Default)]
pub(super) struct Index(HashMap<Key, Arc<Object>>);

impl Index {
    /// Adds an object of `cluster`, if it is one that can be named. The first of a name stays.
    pub fn add(&mut self, cluster: &str, object: &Arc<Object>, is_of_entry: bool) {
        static PRESENT: LazyLock<Arc<Object>> = LazyLock::new(|| Object::new(Node::null(), Location::default()).into());
        let mut put = |kind: &str, namespace: &str, name: &str, object: &Arc<Object>| {
            self.0.entry(Key::new(cluster, kind, namespace, name)).or_insert_with(|| object.clone());
        };
        match (group(object), object.text(&["kind"])) {
            ("", kind @ ("ConfigMap" | "Secret")) | (SOURCES, kind) => {
                put(kind, namespace(object), name(object), object)
            }
            ("source.extensions.fluxcd.io", "ArtifactGenerator") => {
                let artifacts = object.node.at(&["spec", "artifacts"]).and_then(Node::as_seq).unwrap_or_default();
                for name in artifacts.iter().filter_map(|artifact| artifact.get("name")?.as_text()) {
                    put("ExternalArtifact", namespace(object), name, object);
                }
            }
            ("kustomize.toolkit.fluxcd.io", "Kustomization") if is_of_entry => {
                let named = |field| object.text(&["spec", "sourceRef", field]);
                put(BOOTSTRAP, first([named("namespace"), namespace(object)]), named("name"), &PRESENT);
            }
            found => {
                if let Some((.., field)) = MAKERS.iter().find(|(group, kind, _)| (*group, *kind) == found) {
                    put(MAKER, namespace(object), first([object.text(field), name(object)]), &PRESENT);
                }
            }
        }
    }

    /// The URLs of Flux's sources, whether or not anything uses them.
    pub fn urls(&self) -> impl Iterator<Item = &str> {
        self.0.values().filter(|object| group(object) == SOURCES).map(|object| object.text(&["spec", "url"]))
    }

    pub fn get(&self, key: &Key) -> Option<&Arc<Object>> {
        self.0.get(key)
    }
}

/// The objects that a render can find.
#[derive(Clone, Copy)]
pub(super) struct Known<'a> {
    /// Those that this round has come to, and those of the last.
    pub rounds: [&'a Index; 2],
    /// For the head, those of the base.
    pub base: Option<&'a Index>,
}

impl<'a> Known<'a> {
    pub fn get(&self, key: &Key) -> Option<&'a Arc<Object>> {
        self.rounds.iter().find_map(|index| index.get(key))
    }

    /// Whether the answers would be the same now.
    pub fn confirms(&self, lookups: &[Lookup]) -> bool {
        lookups.iter().all(|(key, found)| match (found, self.get(key)) {
            (Some(then), Some(now)) => same(&then.node, &now.node),
            (then, now) => then.is_none() && now.is_none(),
        })
    }
}
