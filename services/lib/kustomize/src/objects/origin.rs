//! The annotations of `buildMetadata`, which say where an object came from and what changed it.

use std::path::Path;

use capstan_yaml::{Dialect, Document, Entry, Limits, Node, string_style};

use super::resource::Resource;
use crate::{host::git_url::GitUrl, parse::files::clean, tree::edit::text_at};

pub(crate) const ORIGIN: &str = "config.kubernetes.io/origin";
pub(crate) const TRANSFORMATIONS: &str = "alpha.config.kubernetes.io/transformations";

/// A path from the top kustomization, or from the top of a repository.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    path: String,
    repository: String,
    reference: String,
}

/// A mapping of the fields that are not empty, in the order given.
fn fields<const N: usize>(fields: [(&str, &str); N]) -> Node {
    let entry = |(key, text)| Entry::new(key, Node { style: string_style(text), ..Node::string(text) });
    Node::map(fields.into_iter().filter(|(_, text)| !text.is_empty()).map(entry).collect())
}

fn join(base: &str, path: &str) -> String {
    let joined = if base.is_empty() { path.into() } else { format!("{base}/{path}") };
    let cleaned = clean(Path::new(&joined)).to_string_lossy().into_owned();
    if cleaned.is_empty() && !joined.is_empty() { ".".into() } else { cleaned }
}

impl Origin {
    pub(crate) fn join(&self, path: &str) -> Self {
        match GitUrl::parse(path) {
            Some(url) => Self {
                path: join("", &url.subdirectory),
                repository: url.repository,
                reference: url.reference.unwrap_or_default(),
            },
            None => Self { path: join(&self.path, path), ..self.clone() },
        }
    }

    /// The annotation for objects read from this path.
    pub(crate) fn of_file(&self) -> String {
        Document::from(fields([("path", &self.path), ("repo", &self.repository), ("ref", &self.reference)])).to_yaml()
    }

    /// The author for a field of the kustomization at this path.
    pub(crate) fn of_builtin(&self, file_name: &str, kind: &str) -> Author {
        let file = join(&self.path, file_name);
        Author::new([&self.repository, &self.reference, &file], ["builtin", kind, "", ""])
    }
}

/// A generator or a transformer, as the annotations name it.
#[derive(Clone)]
pub(crate) struct Author(Node);

impl Author {
    fn new([repository, reference, file]: [&str; 3], [api_version, kind, name, namespace]: [&str; 4]) -> Self {
        let mut node = fields([("repo", repository), ("ref", reference), ("configuredIn", file)]);
        node.set(
            "configuredBy",
            fields([("apiVersion", api_version), ("kind", kind), ("name", name), ("namespace", namespace)]),
        );
        Self(node)
    }

    /// The author for a plugin's configuration, if that has an origin.
    pub(crate) fn of_plugin(config: &Resource) -> Option<Self> {
        let origin =
            capstan_yaml::parse_first(config.annotation(ORIGIN)?, Dialect::Kustomize, &Limits::default()).ok()?;
        let id = &config.id;
        let place = ["repo", "ref", "path"].map(|key| text_at(&origin, &[key]));
        Some(Self::new(place, [&id.gvk.api_version(), &id.gvk.kind, &id.name, &id.namespace]))
    }

    /// Makes this the origin of an object that has none, and says whether it did.
    pub(crate) fn claim(&self, resource: &mut Resource) -> bool {
        let unclaimed = resource.annotation(ORIGIN).is_none();
        if unclaimed {
            resource.annotate_flat(ORIGIN, &Document::from(self.0.clone()).to_yaml());
        }
        unclaimed
    }

    /// Adds this to the transformers that an object has been through, and gives the bytes added.
    pub(crate) fn sign(&self, resource: &mut Resource) -> usize {
        let line = Document::from(Node::seq(vec![self.0.clone()])).to_yaml();
        if !self.claim(resource) {
            let all = format!("{}{line}", resource.annotation(TRANSFORMATIONS).unwrap_or_default());
            resource.annotate_flat(TRANSFORMATIONS, &all);
        }
        line.len()
    }
}
