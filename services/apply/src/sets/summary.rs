//! The health of a whole set, for the list of sets.

use std::sync::Arc;

use capstan_api::apply::v1::{Health, MemberStatus, SetInfo};
use capstan_kube::{Cluster, Discovery};
use capstan_object::SetName;
use capstan_state::{history::Outcome, inventory::Inventory};
use futures::{StreamExt, future::join_all};

use super::{inventories::describe, status::statuses};
use crate::health::{Inspector, Monitor, Watches};

/// From the worst.
const UNWELL: [Health; 5] = [Health::Failed, Health::Missing, Health::Unknown, Health::Terminating, Health::InProgress];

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
    let (health, message) = verdict(&inventory, &members);
    SetInfo { health: health.into(), message, ..describe(&set, &inventory) }
}

fn verdict(inventory: &Inventory, members: &[MemberStatus]) -> (Health, String) {
    let count = |health| members.iter().filter(|member| member.health() == health).count();
    let worst = UNWELL.into_iter().find_map(|health| members.iter().find(|member| member.health() == health));
    match worst {
        _ if inventory.runs.failure.is_some() && count(Health::Failed) == 0 => {
            (Health::Failed, "its last apply or destroy failed".into())
        }
        Some(member) => (member.health(), format!("{}: {}", member.object.clone().unwrap_or_default(), member.message)),
        None if inventory.history.present().is_some_and(|present| present.outcome == Outcome::Unfinished) => {
            (Health::InProgress, "its last apply is unfinished".into())
        }
        None if count(Health::Unchecked) > 0 => {
            (Health::Unchecked, format!("nothing proves the health of {} of its members", count(Health::Unchecked)))
        }
        None => (Health::Current, String::new()),
    }
}
