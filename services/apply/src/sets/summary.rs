//! The health of a whole set, for the list of sets.

use std::sync::Arc;

use capstan_api::apply::v1::SetInfo;
use capstan_kube::{Cluster, Discovery};
use capstan_object::SetName;
use capstan_state::inventory::Inventory;
use futures::{StreamExt, future::join_all};

use super::{inventories::judge, status::statuses};
use crate::health::{Inspector, Monitor, Watches};

/// A set, with the health of its least healthy member.
pub async fn with_health(
    cluster: &Cluster,
    discovery: &Discovery,
    inspector: &Inspector,
    set: SetName,
    inventory: Inventory,
) -> SetInfo {
    let watches = Watches::new(cluster, Some(&set), inventory.members.keys().map(|id| &*id.namespace));
    let monitor = Monitor::new(cluster, watches, inspector.clone(), Arc::default(), None);
    let mut streams = statuses(&monitor, discovery, &inventory);
    let members: Vec<_> = join_all(streams.iter_mut().map(StreamExt::next)).await.into_iter().flatten().collect();
    judge(&set, &inventory, &members)
}
