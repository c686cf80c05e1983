//! Whether a ManifestSet would undo a rollback by hand.

use capstan_api::{Fault, Reason, Result};
use capstan_kube::{Cluster, Resource};
use capstan_object::{Id, SetName};
use capstan_state::history::History;

const API_VERSION: &str = "capstan.dev/v1alpha1";

/// Fails if a ManifestSet other than `asking` keeps the set applied.
///
/// `management` is the caller's own cluster, and `cluster` the Cluster API Cluster that holds the set, if one does.
pub async fn check(management: &Cluster, cluster: &str, set: &SetName, history: &History, asking: &str) -> Result<()> {
    let recorded = history.revisions.iter().rev().find_map(|revision| revision.manifest_set.split_once('/'));
    // It is named as its set is. One that has yet to change anything is in no revision.
    let beside = match cluster.split_once('/') {
        Some((namespace, _)) => namespace,
        None if cluster.is_empty() => set.namespace(),
        None => management.default_namespace(),
    };
    let (namespace, name) = recorded.unwrap_or((beside, set.name()));
    if asking.split_once('/') == Some((namespace, name)) {
        return Ok(());
    }
    let object = Id::new("capstan.dev", "ManifestSet", namespace, name).reference(API_VERSION);
    let spec =
        match management.get(&Resource::new(API_VERSION, "ManifestSet", "manifestsets", true), namespace, name).await {
            Ok(found) => found.unwrap_or_default()["spec"].take(),
            // Most sets have none, and their users need no right to look.
            Err(error) if error.is_forbidden() && recorded.is_none() => return Ok(()),
            Err(error) => {
                let hint = "This ManifestSet has applied the set, and must be seen to be suspended.";
                return Err(Fault::from(error).about(object).with_hint(hint).into());
            }
        };
    let owns = spec.is_object() && (recorded.is_some() || spec["target"].is_null() == cluster.is_empty());
    if owns && spec["suspend"] != true {
        let fault =
            Fault::new(Reason::OwnedElsewhere, "keeps this set applied, and would undo a rollback").about(object);
        return Err(fault.with_hint(format!("Suspend it first: `capstan suspend --set {namespace}/{name}`.")).into());
    }
    Ok(())
}
