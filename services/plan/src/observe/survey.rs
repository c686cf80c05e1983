//! What every plan reads first.

use std::{collections::HashSet, sync::Arc};

use capstan_api::Result;
use capstan_kube::{Cluster, Discovery, Resource};
use capstan_object::{Id, SetName, meta};
use capstan_state::inventory::Inventory;

use super::live;
use crate::decide::{live::LiveObjects, objects::Resolved, snapshot::Snapshot};

/// What can be read before the source is built.
pub struct Survey {
    pub discovery: Arc<Discovery>,
    pub inventory: Inventory,
    pub members: LiveObjects,
}

/// Reads what the cluster serves, and the set's inventory and members.
pub async fn survey(cluster: Cluster, set: Option<SetName>) -> Result<Survey> {
    let inventory = async {
        let Some(set) = &set else { return Ok(None) };
        Inventory::recent(&cluster, set).await
    };
    let (discovery, inventory) = tokio::try_join!(cluster.discover(), inventory)?;
    let inventory = inventory.unwrap_or_default();
    let members = match &set {
        Some(set) => live::members(&cluster, &discovery, set, &inventory).await,
        None => LiveObjects::default(),
    };
    Ok(Survey { discovery, inventory, members })
}

/// Reads the desired objects and departed members that the lists of members missed.
#[tracing::instrument(name = "plan.look_up", skip_all)]
pub async fn complete(cluster: &Cluster, snapshot: &mut Snapshot) {
    let mut known = std::mem::take(&mut snapshot.live);
    let Snapshot { scope, discovery, objects, .. } = &*snapshot;
    let asked = || objects.selected.iter().filter(|object| scope.asks_about(object.id()));
    let readers = || {
        let named = asked().filter(|object| !object.desired.has_generate_name());
        named.filter_map(|object| {
            Some((object.id(), discovery.readable(object.desired.api_version(), &object.id().kind)?))
        })
    };
    // Namespaces first: nothing exists in one that does not.
    live::look_up(cluster, &mut known, readers().filter(|(id, _)| id.is_namespace()).collect()).await;
    let is_new = |id: &Id| known.get(id).is_ok_and(|live| live.is_none_or(|live| live.metadata.terminating));
    let new = asked().map(Resolved::id).filter(|id| id.is_namespace() && is_new(id));
    let new: HashSet<_> = new.map(|id| &id.name).chain(&scope.expected.new_namespaces).cloned().collect();

    let departed = snapshot.departed();
    let departed = departed.filter_map(|(id, member)| Some((id, discovery.readable(&member.api_version, &id.kind)?)));
    let rest = readers().filter(|(id, _)| !id.is_namespace()).chain(departed);
    live::look_up(cluster, &mut known, rest.filter(|(id, _)| !new.contains(&id.namespace)).collect()).await;
    (snapshot.live, snapshot.new_namespaces) = (known, new);
}

/// The uid that identifies the cluster, or nothing if the caller may not read it.
pub async fn cluster_uid(cluster: &Cluster) -> String {
    let read = async {
        let namespace = cluster.get(&Resource::namespaces(), "", "kube-system").await;
        meta::text(&namespace.ok().flatten().unwrap_or_default(), "uid").to_owned()
    };
    cluster.recent("uid", read).await
}
