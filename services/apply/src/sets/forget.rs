//! Forgetting a set: its members stay as they are, and are nobody's.

use capstan_api::{Error, Fault, Result, apply::v1::SetInfo};
use capstan_kube::{
    ApiError, Cluster, Request, Resource,
    write::{METADATA, scrubbed},
};
use capstan_object::{Id, SetName, meta, release};
use capstan_state::{inventory::Inventory, lock};
use futures::future::join_all;
use serde_json::Value;

use super::{exclusion::take_lease, inventories::describe};
use crate::report::Report;

/// How often a member is read again because it has changed before its patch.
const ATTEMPTS: usize = 10;

/// Releases a set's members and then deletes its inventory, once no apply of it is under way.
pub async fn forget(cluster: &Cluster, set: &SetName) -> Result<SetInfo> {
    tokio::try_join!(lock::check(cluster), Inventory::existing(cluster, set))?;
    let lease = take_lease(cluster, set, &Report::new().0).await?;
    let forgetting = async {
        let ((), mut inventory) = tokio::try_join!(lock::check(cluster), Inventory::existing(cluster, set))?;
        release_all(cluster, set, &inventory).await?;
        let was = describe(set, &inventory);
        inventory.delete(cluster, set).await.map(|()| was)
    };
    let outcome = forgetting.await;
    lease.release().await;
    outcome
}

async fn release_all(cluster: &Cluster, set: &SetName, inventory: &Inventory) -> Result<()> {
    let discovery = cluster.discover().await?;
    let hint = format!("Run the command again. To leave the marks where they are, delete the Secret {}.", set.parent());
    let mut releases = Vec::new();
    for (id, member) in &inventory.members {
        let Some(resource) = discovery.readable(&member.api_version, &id.kind) else { continue };
        let blame = |error| Fault::from(error).about(id.reference(&member.api_version)).with_hint(&hint);
        releases.push(async move { release_one(cluster, set, resource, id).await.err().map(blame) });
    }
    Error::check(join_all(releases).await.into_iter().flatten().collect())
}

async fn release_one(cluster: &Cluster, set: &SetName, resource: &Resource, id: &Id) -> Result<(), ApiError> {
    let path = resource.path(&id.namespace, &id.name);
    let attempt = async || {
        let live: Value = cluster.send(Request::get(&path).accept(METADATA)).await?.json()?;
        let Some(patch) = release(&live, set, &resource.api_version()) else { return Ok(()) };
        let request = Request::patch(&path, "application/merge-patch+json", patch.to_string().into());
        cluster.send(request.query("fieldManager", meta::MANAGER).accept(METADATA)).await.map(drop)
    };
    let mut attempts = 1..ATTEMPTS;
    loop {
        match attempt().await {
            Err(error) if error.is_conflict() && attempts.next().is_some() => {}
            Err(error) if !error.is_not_found() => {
                // A webhook may have quoted the object.
                let live = cluster.get(resource, &id.namespace, &id.name).await.ok().flatten();
                return Err(scrubbed(error, live.as_ref()));
            }
            _ => return Ok(()),
        }
    }
}
