//! The identity of an object.

use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
};

use capstan_api::ObjectRef;
use serde_json::Value;

use crate::meta;

/// What makes two manifests the same object. The version is no part of it.
#[derive(Clone, Debug, Default, Eq)]
pub struct Id {
    /// The API group. Empty for the core group.
    pub group: String,
    /// The kind.
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// The name.
    pub name: String,
}

/// The group and the version of an `apiVersion`.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// The group of an `apiVersion`.
pub fn group_of(api_version: &str) -> &str {
    split_api_version(api_version).0
}

impl Id {
    /// An identity from its parts.
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    /// The identity that an object states.
    pub fn of(object: &Value) -> Self {
        let top = |key: &str| object[key].as_str().unwrap_or_default();
        Self::new(group_of(top("apiVersion")), top("kind"), meta::text(object, "namespace"), meta::text(object, "name"))
    }

    /// Whether the object is of this group and kind.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && order(&self.group, group).is_eq()
    }

    /// Whether the object is a Job or a Pod, the built-in kinds that run to an end.
    pub fn is_batch(&self) -> bool {
        self.is("batch", "Job") || self.is("", "Pod")
    }

    /// Whether the object is a Namespace.
    pub fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    /// Whether the object is a CustomResourceDefinition.
    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// Whether the object is a PersistentVolumeClaim.
    pub fn is_claim(&self) -> bool {
        self.is("", "PersistentVolumeClaim")
    }

    /// Whether the object is a Secret.
    pub fn is_secret(&self) -> bool {
        self.is("", "Secret")
    }

    /// The object as the contracts name it, in the given `apiVersion`.
    pub fn reference(&self, api_version: &str) -> ObjectRef {
        let Self { kind, namespace, name, .. } = self.clone();
        ObjectRef { api_version: api_version.into(), kind, namespace, name }
    }
}

/// As `str` orders them, but never through `memcmp` for an empty one, as the core group is. An empty string points to
/// no memory, and glibc's masked load from such an address takes hundreds of cycles.
fn order(one: &str, other: &str) -> Ordering {
    if one.is_empty() || other.is_empty() { one.len().cmp(&other.len()) } else { one.cmp(other) }
}

impl Ord for Id {
    fn cmp(&self, other: &Self) -> Ordering {
        order(&self.group, &other.group)
            .then_with(|| order(&self.kind, &other.kind))
            .then_with(|| order(&self.namespace, &other.namespace))
            .then_with(|| order(&self.name, &other.name))
    }
}

impl PartialOrd for Id {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.group, &self.kind, &self.namespace, &self.name).hash(state);
    }
}

impl From<&ObjectRef> for Id {
    fn from(object: &ObjectRef) -> Self {
        Self::new(group_of(&object.api_version), &object.kind, &object.namespace, &object.name)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reference("").fmt(f)
    }
}
