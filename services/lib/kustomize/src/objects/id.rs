//! The identity of an object.

use std::fmt;

use capstan_yaml::{Node, Text};

use crate::{
    error::ObjectName,
    kinds::{gvk::Gvk, schema::Schemas},
    tree::edit::text_at,
};

/// The scope of objects that are in no namespace, spelt as kustomize's selectors see it.
pub(crate) const CLUSTER: &str = "_non_namespaceable_";

/// What an object is called now.
#[derive(Clone)]
pub(crate) struct Id {
    pub gvk: Gvk,
    pub name: Text,
    pub namespace: Text,
    pub cluster_scoped: bool,
}

/// A namespace, with none taken for `default`.
pub(crate) fn or_default(namespace: &str) -> &str {
    if namespace.is_empty() { "default" } else { namespace }
}

impl Id {
    pub(crate) fn of(node: &Node, schemas: &Schemas) -> Self {
        let (api_version, kind) = (text_at(node, &["apiVersion"]), text_at(node, &["kind"]));
        Self {
            gvk: Gvk::new(api_version, kind),
            name: text_at(node, &["metadata", "name"]).into(),
            namespace: text_at(node, &["metadata", "namespace"]).into(),
            cluster_scoped: schemas.is_cluster_scoped(api_version, kind),
        }
    }

    /// The namespace that the object will be in, or [`CLUSTER`].
    pub(crate) fn scope(&self) -> &str {
        if self.cluster_scoped { CLUSTER } else { or_default(&self.namespace) }
    }

    pub(crate) fn is_secret(&self) -> bool {
        self.gvk.kind == "Secret" && self.gvk.group.is_empty()
    }

    pub(crate) fn alias(&self) -> Alias<'_> {
        Alias { kind: &self.gvk.kind, scope: self.scope(), name: &self.name }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{} ({})", self.gvk.kind, self.namespace, self.name, self.gvk.api_version())
    }
}

/// A name that an object has or had. Its group and version are always the present ones.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Alias<'a> {
    pub kind: &'a str,
    pub scope: &'a str,
    pub name: &'a str,
}

impl From<&Id> for ObjectName {
    fn from(id: &Id) -> Self {
        Self {
            group: id.gvk.group.to_string(),
            kind: id.gvk.kind.to_string(),
            namespace: id.namespace.to_string(),
            name: id.name.to_string(),
        }
    }
}
