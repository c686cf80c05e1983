//! One entry of a project file, checked.

use std::path::{Component, Path, PathBuf};

use capstan_api::{
    Error, Fault, Location, Result,
    apply::v1::{ApplyRequest, ProjectSet},
    build::v1::{Source, Values, values::From},
};
use capstan_object::SetName;
use capstan_yaml::Node;

use super::{schema::Entry, shape::wrong};
use crate::{Approval, Place, request::within};

/// A set of a project.
pub struct Set {
    /// Its key in the file.
    pub name: String,
    /// Where that key stands.
    pub origin: Location,
    /// What the file says. `set` is never empty.
    pub entry: Entry,
    node: Node,
}

impl Set {
    /// `written` has the shape that the schema asks for.
    pub(super) fn new(file: &str, written: &capstan_yaml::Entry) -> Result<Self> {
        let (name, node) = (written.key.to_string(), written.value.clone());
        // The parser's message can quote a value.
        let unreadable = |_| wrong(file, written.line, "cannot be read").in_field(format!("sets.{name}"));
        let mut entry: Entry = serde_json::from_value(node.to_value()).map_err(unreadable)?;
        if entry.set.is_empty() {
            entry.set.clone_from(&name);
        }
        let set = Self { name, origin: Location { file: file.into(), line: written.line }, entry, node };
        set.check().map_err(|error| set.placed(error))?;
        Ok(set)
    }

    fn check(&self) -> Result<()> {
        let Entry { set, spec, .. } = &self.entry;
        SetName::parse(set, "default").map_err(|error| error.map(|fault| fault.in_field("set")))?;
        let source = &spec.source;
        match [!source.inline.is_empty(), !source.files.is_empty(), !source.url.is_empty()].map(u8::from).iter().sum() {
            0 if source.path.is_empty() => {
                return Err(crate::invalid("source", "needs one of path, url, inline and files"));
            }
            0 | 1 => {}
            2u8.. => return Err(crate::invalid("source", "give only one of url, inline and files")),
        }
        if spec.target.as_ref().is_some_and(|target| target.cluster.is_empty() == target.cluster_selector.is_empty()) {
            return Err(crate::invalid("target", "give one of cluster and clusterSelector"));
        }
        spec.interval().and(spec.timeout()).map(drop)
    }

    /// The names of the sets that it depends on.
    pub fn depends_on(&self) -> impl Iterator<Item = &str> {
        self.entry.spec.depends_on.iter().map(|dependency| dependency.name.as_str())
    }

    /// The namespace that `set` names, or else `namespace`. Empty for the context's.
    pub fn namespace(&self) -> &str {
        self.entry.set.split_once('/').map_or(&self.entry.spec.namespace, |(namespace, _)| namespace)
    }

    /// The source. Its paths begin as that of the project file does, and `read` gives the text of a file of values.
    pub fn source(&self, read: &mut dyn FnMut(&str) -> Result<String>) -> Result<Source> {
        let asked = &self.entry.spec.source;
        let mut source = asked.to_request(self.namespace()).map_err(|error| self.placed(error))?;
        if asked.is_path() {
            source.path = self.beside(&asked.path);
        } else if !asked.inline.is_empty() && asked.path.is_empty() {
            source.path = format!("sets.{}.source.inline", self.name);
        }
        for values in source.chart.iter_mut().flat_map(|chart| &mut chart.values).filter(|it| !it.name.is_empty()) {
            values.name = format!("sets.{}.source.chart.values", self.name);
        }
        for (place, file) in self.entry.values_files.iter().enumerate() {
            let name = self.beside(file);
            let unread = |fault: Fault| {
                let at = self.fault(&format!("valuesFiles.{place}"), format!("{name}: {}", fault.message));
                Fault { reason: fault.reason, ..at }
            };
            let from = Some(From::Text(read(&name).map_err(|error| error.map(unread))?));
            source.chart.get_or_insert_default().values.insert(place, Values { from, name, ..Values::default() });
        }
        Ok(source)
    }

    /// The apply of `source` as this set. It names no cluster: [`Spec::place`](crate::Spec::place) does.
    pub fn apply(&self, source: Source) -> Result<ApplyRequest> {
        let (spec, namespace) = (&self.entry.spec, self.namespace());
        let name = self.entry.set.rsplit('/').next().unwrap_or_default();
        spec.apply(&within(spec.home(namespace), name), namespace, source).map_err(|error| self.placed(error))
    }

    /// The set as the project service takes it.
    pub fn to_message(&self, source: Source) -> Result<ProjectSet> {
        let (spec, mut apply) = (&self.entry.spec, self.apply(source)?);
        let fleet = match spec.place(self.namespace()) {
            Place::Fleet(fleet) => Some(fleet),
            Place::One(cluster) => {
                apply.options.get_or_insert_default().cluster = cluster;
                None
            }
        };
        Ok(ProjectSet {
            name: self.name.clone(),
            apply: Some(apply),
            depends_on: self.depends_on().map(Into::into).collect(),
            context: self.entry.context.clone(),
            fleet,
            suspend: spec.suspend,
            needs_approval: spec.approval == Approval::Manual,
            origin: Some(self.origin.clone()),
        })
    }

    /// A fault at `field` of the entry, such as `source.path` or `dependsOn.0`, or as near to it as the file goes.
    pub fn fault(&self, field: &str, message: impl Into<String>) -> Fault {
        let (mut node, mut line, mut path) = (Some(&self.node), self.origin.line, format!("sets.{}", self.name));
        for step in field.split_terminator('.') {
            let (inner, found) = match step.parse() {
                Ok(place) => {
                    path += &format!("[{place}]");
                    node.and_then(|node| node.child(place)).map(|item| (item, item.line)).unzip()
                }
                Err(_) => {
                    path += &format!(".{step}");
                    let entry = node.and_then(Node::as_map).unwrap_or_default().iter().find(|entry| entry.key == step);
                    entry.map(|entry| (&entry.value, entry.line)).unzip()
                }
            };
            (node, line) = (inner, found.unwrap_or(line));
        }
        wrong(&self.origin.file, line, message).in_field(path)
    }

    /// Gives their lines to faults that name a field of the spec.
    fn placed(&self, error: Error) -> Error {
        error.map(|fault| self.fault(fault.field.trim_start_matches("spec."), fault.message).with_hint(fault.hint))
    }

    /// `path`, which is relative to the project file.
    fn beside(&self, path: &str) -> String {
        let joined = Path::new(&self.origin.file).parent().unwrap_or(Path::new("")).join(path);
        let tidy: PathBuf = joined.components().filter(|part| *part != Component::CurDir).collect();
        if tidy.as_os_str().is_empty() { ".".into() } else { tidy.to_string_lossy().into() }
    }
}
