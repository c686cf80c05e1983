//! A set's members as far as its label shows them, for a caller who may not read its inventory.

use capstan_api::Result;
use capstan_kube::{Cluster, Query};
use capstan_object::{Directives, Id, SetName, managed};
use capstan_state::inventory::{Inventory, Member, Role};
use futures::future::join_all;

/// The members in the set's own namespace, of the kinds that the caller may list.
pub async fn members(cluster: &Cluster, set: &SetName) -> Result<Inventory> {
    let discovery = cluster.discover().await?;
    let query = Query {
        namespace: set.namespace().into(),
        labels: set.selector(),
        metadata_only: true,
        once: true,
        ..Query::default()
    };
    let resources = discovery.resources().filter(|resource| resource.namespaced && resource.supports("list"));
    let lists: Vec<_> = resources.map(|resource| cluster.list(resource, &query)).collect();
    let objects = join_all(lists).await.into_iter().flatten().flat_map(|list| list.items);
    // Controllers copy labels onto what they make.
    let objects = objects.filter(|object| managed::written_by_us(object) && Directives::of(object).hook.is_none());
    let mut inventory = Inventory::default();
    for object in objects {
        let api_version = object["apiVersion"].as_str().unwrap_or_default().into();
        inventory.members.insert(Id::of(&object), Member { api_version, role: Role::Object { receipt: None } });
    }
    Ok(inventory)
}
