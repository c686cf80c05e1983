//! The names of the files that objects are written to.

use capstan_yaml::Node;
use foldhash::HashSet;

use crate::{kinds::schema::Schemas, objects::id::Id};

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
