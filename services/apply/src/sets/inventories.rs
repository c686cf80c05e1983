//! Finding and listing sets.

use capstan_api::{Fault, Result, apply::v1::SetInfo};
use capstan_kube::{Cluster, Query, Resource};
use capstan_object::{SetName, meta};
use capstan_state::inventory::{ID_LABEL, Inventory};

use crate::revisions::message;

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

/// The sets of a namespace, or of all. Other tools' ApplySets are left out.
pub async fn list(cluster: &Cluster, namespace: String) -> Result<Vec<(SetName, Inventory)>> {
    let parents =
        cluster.list(&Resource::secrets(), &Query { namespace, labels: ID_LABEL.into(), ..Query::default() }).await;
    let parents = parents.map_err(|error| match error.is_forbidden() {
        true => {
            Fault::from(error).with_hint("A set's inventory is a Secret. Name a namespace where you may list those.")
        }
        false => error.into(),
    })?;
    let info = |parent| {
        let name = meta::text(parent, "name").strip_prefix(SetName::PARENT_PREFIX)?;
        let set = SetName::parse(name, meta::text(parent, "namespace")).ok()?;
        Some((set, Inventory::from_parent(parent).ok()?))
    };
    Ok(parents.items.iter().filter_map(info).collect())
}
