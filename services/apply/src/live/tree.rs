//! Follows the members of one set, and what they own.

use std::{collections::HashMap, sync::Arc, time::Duration};

use capstan_api::{
    Reason, Result,
    live::v1::{Node, WatchTreeResponse},
    reply::Sender,
};
use capstan_kube::Cluster;
use capstan_object::{Id, SetName, health::Checks};
use capstan_state::inventory::Inventory;
use tokio::time::sleep;
use tracing::instrument;

use super::dependents::Places;
use crate::{
    health::{Inspector, Monitor, Watches},
    sets::{
        inventories::judge,
        status::{self, Members},
    },
};

/// The least time between two pictures.
const GATHERING: Duration = Duration::from_millis(100);
/// How often the members are looked for, for a caller who may not watch the inventory.
const SEARCH: Duration = Duration::from_secs(15);

/// What the caller has been sent.
#[derive(Default)]
struct Told {
    nodes: HashMap<Id, Node>,
    last: WatchTreeResponse,
}

#[instrument(name = "watch tree", skip_all, fields(%set))]
pub async fn watch(
    cluster: Cluster,
    set: SetName,
    checks: Checks,
    inspector: Inspector,
    out: Sender<WatchTreeResponse>,
) -> Result<()> {
    let (checks, mut told) = (Arc::new(checks), Told::default());
    loop {
        let (visible, discovery) = tokio::join!(status::visible(&cluster, &set), cluster.rediscover());
        let ((inventory, by_label), discovery) = match visible {
            Err(error) if error.reason() == Reason::NotFound => ((Inventory::default(), None), discovery?),
            visible => (visible?, discovery?),
        };
        let exists = by_label.is_some() || !inventory.version().is_empty();
        let watches = Watches::new(&cluster, Some(&set), inventory.members.keys().map(|id| &*id.namespace));
        let (mut changes, places) = (watches.changes(), Places::of(&inventory));
        let monitor = Monitor::new(&cluster, watches, inspector.clone(), checks.clone(), None);
        let following = async {
            let (mut members, _) =
                tokio::join!(Members::follow(&monitor, &discovery, &inventory), places.look(&monitor.watches));
            loop {
                changes.mark_unchanged();
                let mut dependents = places.look(&monitor.watches).await;
                let last = WatchTreeResponse {
                    complete: true,
                    set: exists.then(|| judge(&set, &inventory, &members.now)),
                    failed_run: inventory.runs.failure.as_ref().map(status::failed_run),
                    warnings: by_label.iter().cloned().chain(dependents.warnings.drain(..)).collect(),
                    ..Default::default()
                };
                told.send(dependents.nodes(&inventory, &members.now, &checks), last, &out).await?;
                sleep(GATHERING).await;
                tokio::select! {
                    biased;
                    _ = members.changed() => {}
                    _ = changes.changed() => {}
                }
            }
        };
        tokio::select! {
            ended = following => return ended,
            changed = status::inventory_changes(&cluster, &set, &inventory), if by_label.is_none() => changed?,
            () = sleep(SEARCH), if by_label.is_some() => {}
        }
    }
}

impl Told {
    /// Sends what is new in this picture. If it is given up halfway, the next one sends that again.
    async fn send(
        &mut self,
        nodes: HashMap<Id, Node>,
        last: WatchTreeResponse,
        out: &Sender<WatchTreeResponse>,
    ) -> Result<()> {
        let changed = nodes.iter().filter(|(id, node)| self.nodes.get(id) != Some(node));
        let changed: Vec<_> = changed.map(|(id, node)| (id.clone(), node.clone())).collect();
        let removed = self.nodes.iter().filter(|(id, _)| !nodes.contains_key(id));
        let removed: Vec<_> = removed.filter_map(|(_, node)| node.object.clone()).collect();
        if changed.is_empty() && removed.is_empty() && last == self.last {
            return Ok(());
        }
        // Until all is sent, it is not known what the caller has of these.
        self.last = WatchTreeResponse::default();
        let doubt = |(id, node): &(Id, Node)| (id.clone(), Node { object: node.object.clone(), ..Node::default() });
        self.nodes.extend(changed.iter().map(doubt));
        let changed = changed.into_iter().map(|(_, node)| node).collect();
        out.send_all(changed, |nodes| WatchTreeResponse { nodes, ..Default::default() }).await?;
        out.send_all(removed, |removed| WatchTreeResponse { removed, ..Default::default() }).await?;
        out.send(last.clone()).await?;
        (self.nodes, self.last) = (nodes, last);
        Ok(())
    }
}
