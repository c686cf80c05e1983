//! An object during the build, with the names that it has had.

use std::{fmt, path::Path, sync::Arc};

use capstan_yaml::{Node, Text};
use compact_str::format_compact;

use crate::{
    Error, Location,
    decode::record,
    edit::{Editor, flatten, is_blank, text_at, untyped},
    error::Result,
    field_spec::{FieldSpec, Make},
    manifests::Manifest,
    past::Past,
    schema::{Hints, Schemas},
    session::Session,
};

/// The scope of objects that are in no namespace, spelt as kustomize's selectors see it.
pub(crate) const CLUSTER: &str = "_non_namespaceable_";
/// Stands in a tree for the annotations in which kustomize keeps what [`Past`] holds.
const PAST_MARK: &str = "internal.config.kubernetes.io/refBy";

record! {
    /// A group, version and kind. As a filter, an empty part matches anything.
    #[derive(PartialEq, Eq, Hash)]
    Gvk { "group" => group: Text, "version" => version: Text, "kind" => kind: Text }
}

impl Gvk {
    pub(crate) fn new(api_version: &str, kind: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    pub(crate) fn api_version(&self) -> Text {
        if self.group.is_empty() { self.version.clone() } else { format_compact!("{}/{}", self.group, self.version) }
    }

    #[inline]
    pub(crate) fn selects(&self, other: &Self) -> bool {
        self.selects_as(other, &other.kind)
    }

    /// Whether this filter would match `other` if that had `kind`.
    #[inline]
    pub(crate) fn selects_as(&self, other: &Self, kind: &str) -> bool {
        (self.kind.is_empty() || self.kind == kind)
            && (self.group.is_empty() || self.group == other.group)
            && (self.version.is_empty() || self.version == other.version)
    }
}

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

#[derive(Clone)]
pub(crate) struct Resource {
    /// Null once a patch has deleted the object.
    pub node: Node,
    /// Kept in step with `node` by [`Set`](crate::set::Set).
    pub id: Id,
    pub past: Past,
    /// The vars that take their value from it.
    pub vars: Vec<Text>,
    pub location: Location,
    pub inputs: Vec<Arc<Path>>,
    pub unhashed_name: Option<String>,
    pub weight: usize,
    pub hints: Hints,
    links: u16,
}

impl Resource {
    pub(crate) fn new(Manifest { node, location, weight, hints }: Manifest, schemas: &Schemas) -> Self {
        let past = Past::of(&node);
        let id = Id::of(&node, schemas);
        Self { node, id, past, vars: vec![], location, inputs: vec![], unhashed_name: None, weight, hints, links: 0 }
    }

    pub(crate) fn is_deleted(&self) -> bool {
        is_blank(&self.node)
    }

    /// The earlier names, oldest first.
    pub(crate) fn former(&self) -> impl Iterator<Item = Alias<'_>> + Clone {
        self.past.ids.iter().map(|[kind, scope, name]| Alias { kind, scope, name })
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
        self.past.ids.push([now.kind, now.scope, now.name].map(Text::from));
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

    /// Runs an edit that can reach `metadata.annotations`. If it throws them away, the past goes with them.
    pub(crate) fn edit_with_annotations(&mut self, edit: impl FnOnce(&mut Self) -> Result) -> Result {
        if self.past.is_empty() {
            return edit(self);
        }
        self.annotate(PAST_MARK, "");
        edit(self)?;
        let annotations = self.node.get_mut("metadata").and_then(|metadata| metadata.get_mut("annotations"));
        if annotations.and_then(|annotations| annotations.remove(PAST_MARK)).is_none() {
            self.past = Past::default();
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
