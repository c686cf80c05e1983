//! An object during the build, with the names that it has had.

use std::{path::Path, sync::Arc};

use capstan_yaml::{Node, Text};

use super::{
    id::{Alias, Id},
    lineage::Lineage,
    taint::{Taint, is_secret_field},
};
use crate::{
    error::{Error, Location, Result},
    kinds::{
        field_spec::{FieldSpec, Make},
        schema::{Schemas, hints::Hints},
    },
    parse::manifests::Manifest,
    session::Session,
    tree::edit::{Editor, flatten, is_blank, text_at, untyped},
};

/// What names an object, or those that it waits for. A plan cannot mask it.
const IDENTITY: [&[&str]; 6] = [
    &["apiVersion"],
    &["kind"],
    &["metadata", "name"],
    &["metadata", "generateName"],
    &["metadata", "namespace"],
    &["metadata", "annotations", "config.kubernetes.io/depends-on"],
];
const SECRET_IDENTITY: &str = "a Secret's value cannot be part of an object's name, namespace, type or depends-on, which \
    plans show; take it from a ConfigMap";
/// Stands in a tree for the annotations in which kustomize keeps what [`Lineage`] holds.
const LINEAGE_MARK: &str = "internal.config.kubernetes.io/refBy";

#[derive(Clone)]
pub(crate) struct Resource {
    /// Null once a patch has deleted the object.
    pub node: Node,
    /// Kept in step with `node` by [`Set`](crate::objects::set::Set).
    pub id: Id,
    pub lineage: Lineage,
    /// The vars that take their value from it.
    pub vars: Vec<Text>,
    pub location: Location,
    pub inputs: Vec<Arc<Path>>,
    pub taint: Taint,
    pub unhashed_name: Option<String>,
    pub weight: usize,
    pub hints: Hints,
    links: u16,
}

impl Resource {
    pub(crate) fn new(Manifest { node, location, weight, hints }: Manifest, schemas: &Schemas) -> Self {
        let lineage = Lineage::of(&node);
        let id = Id::of(&node, schemas);
        Self {
            node,
            id,
            lineage,
            vars: vec![],
            location,
            inputs: vec![],
            taint: Taint::default(),
            unhashed_name: None,
            weight,
            hints,
            links: 0,
        }
    }

    pub(crate) fn is_deleted(&self) -> bool {
        is_blank(&self.node)
    }

    /// The earlier names, oldest first.
    pub(crate) fn former(&self) -> impl Iterator<Item = Alias<'_>> + Clone {
        self.lineage.ids.iter().map(|[kind, scope, name]| Alias { kind, scope, name })
    }

    /// The earlier names and the present one.
    pub(crate) fn aliases(&self) -> impl Iterator<Item = Alias<'_>> + Clone {
        self.former().chain([self.id.alias()])
    }

    pub(crate) fn original(&self) -> Alias<'_> {
        self.former().next().unwrap_or_else(|| self.id.alias())
    }

    /// Records the present name, before a step that may change it.
    pub(crate) fn remember(&mut self) {
        let now = self.id.alias();
        self.lineage.ids.push([now.kind, now.scope, now.name].map(Text::from));
        self.weight += 2 * size_of::<[Text; 3]>();
    }

    /// A mark for nodes that are to change together; 0 when they have run out.
    pub(crate) fn new_link(&mut self) -> u16 {
        self.links.checked_add(1).inspect(|&link| self.links = link).unwrap_or(0)
    }

    /// Accounts for bytes that a step adds.
    pub(crate) fn grow(&mut self, bytes: usize, session: &Session<'_>) -> Result {
        self.weight += bytes;
        session.count_written(bytes)
    }

    /// Calls `write` at each field of `spec`, where it adds about `bytes`.
    pub(crate) fn write(
        &mut self,
        spec: &FieldSpec,
        make: Make,
        bytes: usize,
        session: &Session<'_>,
        mut write: impl FnMut(&mut Node, &mut Editor) -> Result,
    ) -> Result {
        session.check_nesting(spec.depth())?;
        spec.visit(&mut self.node, make, |node, editor| {
            self.weight += bytes;
            session.count_written(bytes)?;
            write(node, editor)
        })
    }

    pub(crate) fn add_inputs<'a>(&mut self, files: impl IntoIterator<Item = &'a Arc<Path>>) {
        for file in files {
            if !self.sources().any(|known| Arc::ptr_eq(known, file)) {
                self.inputs.push(file.clone());
            }
        }
    }

    /// Every file that the object's content came from.
    pub(crate) fn sources(&self) -> impl Iterator<Item = &Arc<Path>> {
        self.inputs.iter().chain([&self.location.file])
    }

    /// What is secret in `node`, which is somewhere under the top-level `field` of this object.
    pub(crate) fn taint_of(&self, field: &str, node: &Node) -> Taint {
        if self.id.is_secret() && is_secret_field(field) { Taint::of(node) } else { self.taint.carried_by(node) }
    }

    /// Runs `write`, which may put a Secret's value anywhere if `secret`, but not into what names the object.
    pub(crate) fn receive(
        &mut self,
        secret: bool,
        session: &Session<'_>,
        write: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        if !secret || !session.options.deployable {
            return write(self);
        }
        let before = self.node.clone();
        let written = write(self);
        if IDENTITY.iter().all(|path| text_at(&before, path) == text_at(&self.node, path)) {
            return written;
        }
        // Later errors would name the object.
        self.node = before;
        Err(Error::transform(SECRET_IDENTITY))
    }

    /// Fails if something secret has come into what names the object, since its tree was `before`.
    pub(crate) fn refuse_secret_identity(&self, before: &Node, session: &Session<'_>) -> Result {
        let is_secret = |path: &&[&str]| {
            let now = text_at(&self.node, path);
            now != text_at(before, path) && self.taint.shows_in(now)
        };
        if session.options.deployable && IDENTITY.iter().any(is_secret) {
            return Err(Error::transform(SECRET_IDENTITY));
        }
        Ok(())
    }

    /// The error for a part of the object that JSON cannot hold. A part that a step put there has no line.
    pub(crate) fn unsettled(&self, error: capstan_yaml::Error) -> Box<Error> {
        let line = if error.line == 0 { self.location.line } else { error.line };
        Error::yaml(capstan_yaml::Error { line, ..error }, &self.location.file)
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<&str> {
        self.node.at(&["metadata", "annotations", key]).and_then(Node::as_text)
    }

    /// The object's annotations, made a mapping if they are none.
    pub(crate) fn annotations_mut(&mut self) -> Option<&mut Node> {
        let empty = || Node::map(Vec::new());
        let annotations = self.node.get_or_insert("metadata", empty)?.get_or_insert("annotations", empty)?;
        if annotations.as_text().is_some() || is_blank(annotations) {
            *annotations = empty();
        }
        Some(annotations)
    }

    pub(crate) fn annotate(&mut self, key: &str, value: &str) {
        if let Some(annotations) = self.annotations_mut() {
            annotations.set(key, Node::string(value));
        }
    }

    /// Like [`Resource::annotate`], but every annotation becomes its text.
    pub(crate) fn annotate_flat(&mut self, key: &str, value: &str) {
        self.annotate(key, value);
        flatten(&mut self.node, "annotations");
    }

    /// Runs an edit that can reach `metadata.annotations`. If it throws them away, the lineage goes with them.
    pub(crate) fn edit_with_annotations(&mut self, edit: impl FnOnce(&mut Self) -> Result) -> Result {
        if self.lineage.is_empty() {
            return edit(self);
        }
        self.annotate(LINEAGE_MARK, "");
        edit(self)?;
        let annotations = self.node.get_mut("metadata").and_then(|metadata| metadata.get_mut("annotations"));
        if annotations.and_then(|annotations| annotations.remove(LINEAGE_MARK)).is_none() {
            self.lineage = Lineage::default();
        }
        Ok(())
    }
}

/// Sets an object's name and its namespace, or removes the namespace if `namespace` is empty.
pub(crate) fn set_identity(object: &mut Node, name: Option<&str>, namespace: &str) -> Result {
    let Some(metadata) = object.get_or_insert("metadata", || Node::map(Vec::new())) else { return Ok(()) };
    let mut editor = Editor::default();
    if let Some(name) = name {
        editor.set_field(metadata, "name", untyped(name))?;
    }
    if namespace.is_empty() {
        metadata.remove("namespace");
        return Ok(());
    }
    editor.set_field(metadata, "namespace", untyped(namespace))
}
