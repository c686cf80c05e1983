//! What a build gives.

use std::{path::Path, sync::Arc};

use capstan_yaml::Node;
use foldhash::HashSet;

use crate::{Location, resource::Id, schema::Schemas};

/// The result of a build.
#[derive(Debug)]
pub struct Output {
    /// The objects, in kustomize's order. Printed and joined by `---\n`, they are its output.
    pub objects: Vec<Object>,
    /// Deprecated fields and unused vars.
    pub warnings: Vec<Warning>,
}

/// One rendered object.
#[derive(Debug)]
pub struct Object {
    /// Its settled tree.
    pub node: Node,
    /// Where it was written, or the generator that made it.
    pub location: Location,
    /// The name without its hash suffix, if it was given one.
    pub unhashed_name: Option<String>,
    /// The other files whose content went into it: generator inputs, helm values, patches, and the sources of
    /// replacements and vars.
    pub inputs: Vec<Arc<Path>>,
}

/// Something that the author should change, though the build went through.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Warning {
    /// Where.
    pub location: Location,
    /// What.
    pub message: String,
}

/// The file that `kustomize build -o DIR` writes each object to. A name may hold any character that the object's does.
pub fn file_names<'a>(objects: impl IntoIterator<Item = &'a Node>) -> Vec<String> {
    let schemas = Schemas::default();
    let ids: Vec<Id> = objects.into_iter().map(|node| Id::of(node, &schemas)).collect();
    let namespaces: HashSet<&str> = ids.iter().filter(|id| !id.cluster_scoped).map(Id::scope).collect();
    let name = |id: &Id| {
        let namespace = if namespaces.len() > 1 && !id.cluster_scoped { id.scope() } else { "" };
        let parts =
            [namespace, &id.gvk.group, &id.gvk.version, &id.gvk.kind].into_iter().filter(|part| !part.is_empty());
        format!("{}_{}.yaml", parts.collect::<Vec<_>>().join("_"), id.name).to_lowercase()
    };
    ids.iter().map(name).collect()
}
