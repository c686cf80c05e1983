//! The health of a set's members.

use std::{collections::HashMap, future::pending, sync::Arc};

use capstan_api::{
    Reason, Result, Timestamp,
    apply::v1::{FailedRun, Failure, MemberStatus, StatusResponse},
    reply::Sender,
};
use capstan_kube::{Cluster, Discovery, Resource};
use capstan_object::{
    Id, SetName,
    health::{Checks, Health, Verdict},
    meta,
};
use capstan_state::inventory::{Inventory, Member, runs};
use futures::{
    StreamExt, TryStreamExt,
    future::join_all,
    stream::{self, BoxStream},
};

use super::{inventories::judge, labelled};
use crate::health::{Inspector, Monitor, Target, Watches};

/// Sends every member's health and then the set. A watch goes on with what changes, membership included.
pub async fn report(
    cluster: Cluster,
    set: SetName,
    checks: Checks,
    inspector: Inspector,
    out: Sender<StatusResponse>,
) -> Result<()> {
    let (checks, mut told) = (Arc::new(checks), HashMap::new());
    let ((mut inventory, by_label), mut discovery) = tokio::try_join!(visible(&cluster, &set), cluster.discover())?;
    loop {
        let members: Vec<_> = inventory.members.iter().filter(|(_, member)| !member.is_hook()).collect();
        let watches = Watches::new(&cluster, Some(&set), inventory.members.keys().map(|id| &*id.namespace));
        let monitor =
            Monitor::new(&cluster, watches.following(inspector.watch), inspector.clone(), checks.clone(), None);
        told.retain(|id, _| inventory.members.contains_key(id));
        let mut tell = |statuses: Vec<MemberStatus>| {
            let is_news = |status: &MemberStatus| {
                let id = status.object.as_ref().map(Id::from).unwrap_or_default();
                told.insert(id, status.clone()).as_ref() != Some(status)
            };
            let news = statuses.into_iter().filter(is_news).collect();
            out.send_all(news, |members| StatusResponse { members, ..Default::default() })
        };

        let mut followed = Members::follow(&monitor, &discovery, &inventory).await;
        let info = judge(&set, &inventory, &followed.now);
        tell(followed.now.clone()).await?;
        let mut warnings = checks.unmatched(members.iter().map(|(id, _)| (&*id.group, &*id.kind)));
        warnings.extend(by_label.clone());
        let failed_run = inventory.runs.failure.as_ref().map(failed_run);
        out.send(StatusResponse { set: Some(info), warnings, failed_run, ..Default::default() }).await?;
        if !inspector.watch {
            return Ok(());
        }
        let following = async {
            loop {
                if let Err(error) = tell(followed.changed().await).await {
                    return error;
                }
            }
        };
        tokio::select! {
            error = following => return Err(error),
            changed = inventory_changes(&cluster, &set, &inventory), if by_label.is_none() => changed?,
        }
        (inventory, discovery) = tokio::try_join!(Inventory::existing(&cluster, &set), cluster.rediscover())?;
    }
}

/// The set's inventory, or what its label shows of it together with a warning.
pub async fn visible(cluster: &Cluster, set: &SetName) -> Result<(Inventory, Option<String>)> {
    match Inventory::existing(cluster, set).await {
        Err(error) if error.reason() == Reason::Forbidden => {
            let found = labelled::members(cluster, set).await?;
            let (namespace, parent) = (set.namespace(), set.parent());
            let warning = format!(
                "these are the labelled objects that you may list in {namespace}; missing members, those elsewhere and the last \
                 failure need the right to get the Secret {parent} there"
            );
            if found.members.is_empty() { Err(error) } else { Ok((found, Some(warning))) }
        }
        inventory => Ok((inventory?, None)),
    }
}

pub fn failed_run(run: &runs::FailedRun) -> FailedRun {
    let failure = |failure: &runs::Failure| Failure {
        object: (!failure.kind.is_empty()).then(|| failure.id().reference(&failure.api_version)),
        hook: failure.hook,
        message: failure.message.clone(),
    };
    FailedRun {
        end_time: Some(Timestamp { seconds: run.time, nanos: 0 }),
        failures: run.failures.iter().map(failure).collect(),
    }
}

/// When its TTL may have removed a member that has not been seen to fail, as a Unix time.
fn expires(inventory: &Inventory, id: &Id) -> Option<i64> {
    inventory.runs.expiring.get(&runs::key(id, 0)).filter(|made| !made.manifest.is_empty()).map(|made| made.not_before)
}

/// The health of each member: as it is, and then as it changes.
pub struct Members<'a> {
    /// In the order of the inventory.
    pub now: Vec<MemberStatus>,
    /// Each with its place in `now`.
    changes: BoxStream<'a, Vec<(usize, MemberStatus)>>,
}

impl<'a> Members<'a> {
    pub async fn follow(monitor: &'a Monitor, discovery: &Discovery, inventory: &Inventory) -> Self {
        let members = inventory.members.iter().filter(|(_, member)| !member.is_hook());
        let mut streams: Vec<_> =
            members.map(|(id, member)| statuses_of(monitor, discovery, id, member, expires(inventory, id))).collect();
        let now = join_all(streams.iter_mut().map(StreamExt::next)).await.into_iter().flatten().collect();
        let placed = streams.into_iter().enumerate().map(|(place, stream)| stream.map(move |status| (place, status)));
        Self { now, changes: stream::select_all(placed).ready_chunks(4096).boxed() }
    }

    /// Waits for some to change, and gives those. Nothing is lost if the wait is given up.
    pub async fn changed(&mut self) -> Vec<MemberStatus> {
        let Some(changes) = self.changes.next().await else { return pending().await };
        changes.iter().for_each(|(place, status)| self.now[*place] = status.clone());
        changes.into_iter().map(|(_, status)| status).collect()
    }
}

fn statuses_of<'a>(
    monitor: &'a Monitor,
    discovery: &Discovery,
    id: &Id,
    member: &Member,
    expires: Option<i64>,
) -> BoxStream<'a, MemberStatus> {
    let object = id.reference(&member.api_version);
    let status = move |Verdict { health, message }| MemberStatus {
        object: Some(object.clone()),
        health: health.into(),
        message,
    };
    let resource = discovery.readable(&member.api_version, &id.kind);
    let Some(resource) = resource else {
        let verdict = match discovery.is_unavailable(&id.group) {
            true => Verdict::new(Health::Unknown, "the server of its API group does not answer"),
            false => Verdict::new(Health::Missing, "the cluster does not serve its kind"),
        };
        return stream::iter([status(verdict)]).boxed();
    };
    let observer = monitor.observe(Target::new(resource, id), None, false);
    let status = move |verdict: Verdict| {
        let has_expired =
            verdict.health == Health::Missing && expires.is_some_and(|time| time <= jiff::Timestamp::now().as_second());
        status(if has_expired {
            Verdict::new(Health::Current, "it has run, and its TTL has removed it")
        } else {
            verdict
        })
    };
    stream::unfold(observer, |mut observer| async { Some((observer.next().await, observer)) }).map(status).boxed()
}

/// Completes when the stored inventory is no longer `known`.
pub async fn inventory_changes(cluster: &Cluster, set: &SetName, known: &Inventory) -> Result<()> {
    let watches = Watches::new(cluster, None, [set.namespace()]);
    let parent = Target::new(&Resource::secrets(), &Id::new("", "Secret", set.namespace(), &set.parent()));
    let mut states = watches.follow(parent, None, true);
    while states.try_next().await?.flatten().as_deref().map_or("", |it| meta::text(it, "resourceVersion"))
        == known.version()
    {}
    Ok(())
}
