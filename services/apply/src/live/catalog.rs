//! Follows every set and its health, through watches that all of them share.

use std::{collections::HashMap, sync::Arc, time::Duration};

use capstan_api::{Result, apply::v1::SetInfo, blocking, live::v1::WatchSetsResponse, reply::Sender};
use capstan_kube::{Cluster, Event, Resource};
use capstan_object::{Id, SetName};
use capstan_state::inventory::Inventory;
use futures::StreamExt;
use serde_json::Value;
use tokio::{
    sync::mpsc::{UnboundedSender, unbounded_channel},
    time::sleep,
};
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, instrument};

use crate::{
    health::{Inspector, Monitor, Watches},
    sets::{inventories, status::Members},
};

/// News gathers for this long, so that a storm of changes makes few messages.
const GATHERING: Duration = Duration::from_millis(50);

/// A set's health, with the version of the inventory that it is for.
type Judgement = (Id, String, SetInfo);

struct Followed {
    version: String,
    told: SetInfo,
    _judging: AbortOnDropHandle<()>,
}

struct Catalog {
    cluster: Cluster,
    monitor: Arc<Monitor>,
    judgements: UnboundedSender<Judgement>,
    /// By the inventory's Secret.
    sets: HashMap<Id, Followed>,
    /// By `NAMESPACE/NAME`. `None` for one that is gone.
    news: HashMap<String, Option<SetInfo>>,
}

#[instrument(name = "watch sets", skip_all, fields(%namespace))]
pub async fn watch(
    cluster: Cluster,
    inspector: Inspector,
    namespace: String,
    out: Sender<WatchSetsResponse>,
) -> Result<()> {
    let watches = Watches::of_all_sets(&cluster, namespace.is_empty());
    let monitor = Arc::new(Monitor::new(&cluster, watches, inspector, Arc::default(), None));
    let mut parents = cluster.watch(&Resource::secrets(), inventories::query(namespace)).ready_chunks(1024);
    let (judgements, mut judged) = unbounded_channel();
    let mut catalog = Catalog { cluster, monitor, judgements, sets: HashMap::new(), news: HashMap::new() };
    let (mut batch, mut is_first) = (Vec::new(), true);
    loop {
        tokio::select! {
            Some(events) = parents.next() => for event in events {
                catalog.take(event.map_err(inventories::refusal)?).await?;
            },
            _ = judged.recv_many(&mut batch, usize::MAX) => batch.drain(..).for_each(|it| catalog.judged(it)),
        }
        if catalog.news.is_empty() && !is_first {
            continue;
        }
        is_first = false;
        let (mut sets, mut removed) = (Vec::new(), Vec::new());
        for (name, info) in catalog.news.drain() {
            match info {
                Some(info) => sets.push(info),
                None => removed.push(name),
            }
        }
        out.send_all(sets, |sets| WatchSetsResponse { sets, ..Default::default() }).await?;
        out.send_all(removed, |removed| WatchSetsResponse { removed, ..Default::default() }).await?;
        out.send(WatchSetsResponse { complete: true, ..Default::default() }).await?;
        sleep(GATHERING).await;
    }
}

impl Catalog {
    async fn take(&mut self, event: Event) -> Result<()> {
        let read = |parent: &Value| (Id::of(parent), inventories::read(parent));
        match event {
            Event::Listed(parents) => {
                let listing = blocking(move || parents.iter().map(read).collect::<HashMap<_, _>>());
                let (listed, _) = tokio::try_join!(listing, self.cluster.discover())?;
                let gone: Vec<_> = self.sets.keys().filter(|id| !listed.contains_key(id)).cloned().collect();
                gone.into_iter().for_each(|id| self.put((id, None), false));
                listed.into_iter().for_each(|entry| self.put(entry, false));
            }
            Event::Changed(parent) => self.put(read(&parent), true),
            Event::Deleted(parent) => self.put((Id::of(&parent), None), false),
        }
        Ok(())
    }

    /// `is_recent` says that the set may have brought new kinds.
    fn put(&mut self, (id, set): (Id, Option<(SetName, Inventory)>), is_recent: bool) {
        let Some((set, inventory)) = set else {
            self.news.extend(self.sets.remove(&id).map(|gone| (name(&gone.told), None)));
            return;
        };
        let version = inventory.version().to_owned();
        if self.sets.get(&id).is_some_and(|known| known.version == version) {
            return;
        }
        let told = self.sets.remove(&id).map(|known| known.told).unwrap_or_else(|| {
            let info = inventories::describe(&set, &inventory);
            self.news.insert(name(&info), Some(info.clone()));
            info
        });
        let (cluster, monitor, judgements) = (self.cluster.clone(), self.monitor.clone(), self.judgements.clone());
        let (key, of) = (id.clone(), version.clone());
        let judging = async move {
            let Ok(mut discovery) = cluster.discover().await else { return };
            let is_unknown = |(id, member): (&Id, &capstan_state::inventory::Member)| {
                discovery.readable(&member.api_version, &id.kind).is_none()
            };
            if is_recent && inventory.members.iter().any(is_unknown) {
                discovery = cluster.rediscover().await.unwrap_or(discovery);
            }
            let mut members = Members::follow(&monitor, &discovery, &inventory).await;
            while judgements.send((key.clone(), of.clone(), inventories::judge(&set, &inventory, &members.now))).is_ok()
            {
                members.changed().await;
            }
        };
        let _judging = AbortOnDropHandle::new(tokio::spawn(judging.in_current_span()));
        self.sets.insert(id, Followed { version, told, _judging });
    }

    fn judged(&mut self, (id, version, info): Judgement) {
        if let Some(set) = self.sets.get_mut(&id).filter(|set| set.version == version && set.told != info) {
            set.told = info.clone();
            self.news.insert(name(&info), Some(info));
        }
    }
}

fn name(set: &SetInfo) -> String {
    format!("{}/{}", set.namespace, set.name)
}
