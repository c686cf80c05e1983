//! The health of whole sets, for the list of sets.

use std::sync::Arc;

use capstan_api::apply::v1::SetInfo;
use capstan_kube::{Cluster, Discovery};
use capstan_object::SetName;
use capstan_state::inventory::Inventory;
use futures::future::join_all;

use super::{inventories::judge, status::Members};
use crate::health::{Inspector, Monitor, Watches};

/// Each set, with the health of its least healthy member. `is_wide` says that they are those of every namespace.
pub async fn with_health(
    cluster: &Cluster,
    discovery: &Discovery,
    inspector: Inspector,
    is_wide: bool,
    sets: Vec<(SetName, Inventory)>,
) -> Vec<SetInfo> {
    let watches = Watches::of_all_sets(cluster, is_wide).following(false);
    let monitor = Monitor::new(cluster, watches, inspector, Arc::default(), None);
    let following: Vec<_> = sets.iter().map(|(_, inventory)| Members::follow(&monitor, discovery, inventory)).collect();
    let members = join_all(following).await;
    sets.iter().zip(members).map(|((set, inventory), members)| judge(set, inventory, &members.now)).collect()
}
