//! The Namespaces that a request asks to have made. They are no members, so nothing ever deletes them.

use std::collections::BTreeSet;

use capstan_kube::{ApiError, Cluster, Resource};
use futures::future::join_all;

use crate::decide::{
    decision::Check,
    scope::{Extent, Method, Run},
    snapshot::Snapshot,
    whole::namespace_id,
};

/// Those that are needed and that nothing else brings, each with what the server says to making it.
pub async fn missing(cluster: &Cluster, snapshot: &Snapshot) -> Vec<(String, Result<Check, ApiError>)> {
    let Snapshot { scope, objects, .. } = snapshot;
    if !scope.creates_namespaces || scope.run != Run::Apply || scope.extent != Extent::Whole {
        return Vec::new();
    }
    let of_objects = objects.selected.iter().map(|object| object.id());
    // One that holds a member is there.
    let of_objects = of_objects.filter(|id| snapshot.live.found(id).is_none()).map(|id| id.namespace.as_str());
    let home = scope.set.iter().filter(|_| snapshot.inventory.version().is_empty()).map(|set| set.namespace());
    let is_brought = |name: &str| objects.contains(&namespace_id(name)) || scope.expected.new_namespaces.contains(name);
    let needed: BTreeSet<_> = of_objects.chain(home).filter(|name| !name.is_empty() && !is_brought(name)).collect();
    let tries = needed.into_iter().map(|name| async move {
        // A caller who may not read a Namespace is usually one who is confined to it.
        cluster.get(&Resource::namespaces(), "", name).await.ok()?.is_none().then_some(())?;
        let answer = match scope.method {
            Method::ReadOnly => Ok(Check::Unchecked),
            _ => cluster.make_namespace(name, true).await.map(|_| Check::DryRun),
        };
        Some((name.to_owned(), answer))
    });
    let tries: Vec<_> = tries.collect();
    join_all(tries).await.into_iter().flatten().collect()
}
