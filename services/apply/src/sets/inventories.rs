//! Finding and listing sets.

use capstan_api::{
    Fault, Result,
    apply::v1::{Health, MemberStatus, SetInfo},
};
use capstan_kube::{ApiError, Cluster, Query, Resource};
use capstan_object::{SetName, meta};
use capstan_state::{
    history::Outcome,
    inventory::{ID_LABEL, Inventory},
};
use serde_json::Value;

use crate::revisions::message;

/// From the worst.
const UNWELL: [Health; 5] = [Health::Failed, Health::Missing, Health::Unknown, Health::Terminating, Health::InProgress];

/// Reads a set's name. One with no namespace is in `namespace`, else in the kubeconfig's.
pub fn name(cluster: &Cluster, set: &str, namespace: &str) -> Result<SetName> {
    SetName::parse(set, if namespace.is_empty() { cluster.default_namespace() } else { namespace })
}

pub fn describe(set: &SetName, inventory: &Inventory) -> SetInfo {
    let members = inventory.members.values().filter(|member| !member.is_hook()).count();
    SetInfo {
        namespace: set.namespace().into(),
        name: set.name().into(),
        members: members.try_into().unwrap_or(u32::MAX),
        revision: inventory.history.present().map(message::of),
        create_time: inventory.created.map(Into::into),
        ..SetInfo::default()
    }
}

/// Likewise, with the health that follows from that of its `members`.
pub fn judge(set: &SetName, inventory: &Inventory, members: &[MemberStatus]) -> SetInfo {
    let (health, message) = verdict(inventory, members);
    SetInfo { health: health.into(), message, ..describe(set, inventory) }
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

/// The sets of a namespace, or of all. Other tools' ApplySets are left out.
pub async fn list(cluster: &Cluster, namespace: String) -> Result<Vec<(SetName, Inventory)>> {
    let parents = cluster.list(&Resource::secrets(), &query(namespace)).await.map_err(refusal)?;
    Ok(parents.items.iter().filter_map(read).collect())
}

/// The Secrets that may be inventories.
pub fn query(namespace: String) -> Query {
    Query { namespace, labels: ID_LABEL.into(), ..Query::default() }
}

/// Why those could not be listed.
pub fn refusal(error: ApiError) -> Fault {
    match error.is_forbidden() {
        true => {
            Fault::from(error).with_hint("A set's inventory is a Secret. Name a namespace where you may list those.")
        }
        false => error.into(),
    }
}

/// The set that such a Secret is the inventory of, if it is one.
pub fn read(parent: &Value) -> Option<(SetName, Inventory)> {
    let name = meta::text(parent, "name").strip_prefix(SetName::PARENT_PREFIX)?;
    let set = SetName::parse(name, meta::text(parent, "namespace")).ok()?;
    Some((set, Inventory::from_parent(parent).ok()?))
}
