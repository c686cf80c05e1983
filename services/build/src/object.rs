//! An object on its way from a source to the reply.

use std::collections::BTreeSet;

use capstan_api::{Error, Fault, Location, ObjectRef, Reason};
use capstan_yaml::Node;

/// A settled tree, with what is known about it.
#[derive(Debug)]
pub(crate) struct Object {
    pub node: Node,
    pub origin: Location,
    pub generated_name: String,
    /// JSON pointers, with `*` for any list item.
    pub sensitive: BTreeSet<String>,
    /// JSON pointers of the fields that hold a value which was generated just now.
    pub fresh: BTreeSet<String>,
    /// What binds the rest of those fields.
    pub draft_digest: String,
    /// Whether it may name another namespace than the request does.
    pub free_namespace: bool,
    /// Whether it comes from a chart that has guessed at its cluster.
    pub provisional: bool,
}

impl Object {
    pub fn new(node: Node, origin: Location) -> Self {
        let (generated_name, sensitive, fresh, draft_digest) = Default::default();
        Self { node, origin, generated_name, sensitive, fresh, draft_digest, free_namespace: false, provisional: false }
    }

    /// The text at a path of keys; empty if there is none.
    pub fn text(&self, path: &[&str]) -> &str {
        self.node.at(path).filter(|node| !node.is_null()).and_then(Node::as_text).unwrap_or_default()
    }

    pub fn is_secret(&self) -> bool {
        self.text(&["kind"]) == "Secret" && self.text(&["apiVersion"]) == "v1"
    }

    pub fn reference(&self) -> ObjectRef {
        ObjectRef {
            api_version: self.text(&["apiVersion"]).into(),
            kind: self.text(&["kind"]).into(),
            namespace: self.text(&["metadata", "namespace"]).into(),
            name: self.text(&["metadata", "name"]).into(),
        }
    }

    pub fn fault(&self, reason: Reason, message: impl Into<String>) -> Fault {
        Fault::new(reason, message).about(self.reference()).at(self.origin.clone())
    }

    /// Says that `error` is about this object.
    pub fn blame(&self, error: Error) -> Error {
        error.map(|fault| fault.about(self.reference()).at(self.origin.clone()))
    }
}

/// The way from an object's root to one of its values: keys, and `*` for an item of a list.
#[derive(Debug, Default)]
pub(crate) struct Pointer(String);

impl Pointer {
    /// Runs `visit` one step further down.
    pub fn within<T>(&mut self, step: &str, visit: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.0.len();
        self.0.push('/');
        self.0.push_str(&step.replace('~', "~0").replace('/', "~1"));
        let result = visit(self);
        self.0.truncate(length);
        result
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the value is where a Secret has its data.
    pub fn is_in_data(&self) -> bool {
        matches!(self.0.split('/').nth(1), Some("data" | "stringData"))
    }

    /// Whether the value is part of what names the object or those that it waits for, which every plan shows.
    pub fn is_identity(&self) -> bool {
        matches!(
            self.as_str(),
            "" | "/apiVersion"
                | "/kind"
                | "/metadata"
                | "/metadata/name"
                | "/metadata/generateName"
                | "/metadata/namespace"
                | "/metadata/annotations/config.kubernetes.io~1depends-on"
        )
    }
}
