//! What a plan means for the Machines of Cluster API. The rules are those of `capstan_capi::forecast`.

use capstan_capi::{
    Kind, VERSIONS,
    forecast::{Edit, Effect, Live, Need, forecast},
};
use capstan_kube::{Discovery, Resource};
use capstan_object::is_cluster_api;
use jiff::Timestamp;
use serde_json::Value;

use super::{
    decision::{Action, Decision},
    question::{Known, all},
    snapshot::Snapshot,
};

/// Whether a decision can mean anything for Machines.
pub fn concerns(decision: &Decision) -> bool {
    is_cluster_api(&decision.id.group)
        && decision.hook.is_none()
        && matches!(decision.action, Action::Create(_) | Action::Update(_) | Action::Recreate(_))
}

pub fn effects(snapshot: &Snapshot, edits: &[Edit], now: Timestamp) -> Known<Vec<Effect>> {
    let mut live = Live::default();
    loop {
        let needs = match forecast(edits, &live, now) {
            Ok(effects) => return Ok(effects),
            Err(needs) => needs,
        };
        let lists = all(needs.iter().map(|need| list(snapshot, need)))?;
        needs.into_iter().zip(lists).for_each(|(need, objects)| live.insert(need, objects));
    }
}

/// `None` if they cannot be read. A kind that is not served has no objects.
fn list(snapshot: &Snapshot, need: &Need) -> Known<Option<Vec<Value>>> {
    let Some(resource) = resource(&snapshot.discovery, need) else {
        return Ok((!snapshot.discovery.is_unavailable(&need.group)).then(Vec::new));
    };
    Ok(snapshot.list_labelled(resource, &need.namespace, need.selector())?.as_ref().as_ref().ok().cloned())
}

fn resource<'a>(discovery: &'a Discovery, need: &Need) -> Option<&'a Resource> {
    let served = discovery.versions(&need.group, &need.kind);
    let at = |version: &str| served.iter().find(|resource| resource.version == version);
    match &need.version {
        Some(version) => at(version),
        None if Kind::named(&need.group, &need.kind).is_some() => VERSIONS.into_iter().find_map(at),
        None => served.first(),
    }
}
