//! Follows ManifestSets.

use std::{collections::HashMap, time::Duration};

use capstan_api::{
    Result,
    control::v1::{self, WatchManifestSetsRequest, WatchManifestSetsResponse},
    reply::Sender,
};
use capstan_kube::{Cluster, Event, Query};
use capstan_object::SetName;
use capstan_spec::manifest_set::ManifestSet;
use futures::StreamExt;
use tokio::time::sleep;

use crate::{
    steer::manifest_sets,
    view::{Detail, view},
};

/// How often a cluster without the CRD is asked again.
const LOOK_AGAIN: Duration = Duration::from_secs(10);

pub async fn run(
    cluster: Cluster,
    WatchManifestSetsRequest { namespace, name }: WatchManifestSetsRequest,
    out: Sender<WatchManifestSetsResponse>,
) -> Result<()> {
    let mut query = Query { namespace, ..Query::default() };
    if !name.is_empty() {
        query.fields = format!("metadata.name={}", SetName::parse(&name, cluster.default_namespace())?.name());
    }
    let mut told = HashMap::<String, v1::ManifestSet>::new();
    loop {
        let mut batches = cluster.watch_as::<ManifestSet>(&manifest_sets(), query.clone()).ready_chunks(1024);
        while let Some(events) = batches.next().await {
            let mut news = HashMap::new();
            for event in events {
                let event =
                    event.or_else(|error| if error.is_not_found() { Ok(Event::Listed(vec![])) } else { Err(error) });
                let seen = |set: &ManifestSet| (key(set), Some(view(set, Detail::Brief)));
                match event? {
                    Event::Listed(sets) => {
                        news = told.keys().map(|key| (key.clone(), None)).chain(sets.iter().map(seen)).collect();
                    }
                    Event::Changed(set) => news.extend([seen(&set)]),
                    Event::Deleted(set) => news.extend([(key(&set), None)]),
                }
            }
            let (mut changed, mut removed) = (Vec::new(), Vec::new());
            for (key, set) in news {
                match set {
                    Some(set) if told.insert(key.clone(), set.clone()).as_ref() != Some(&set) => changed.push(set),
                    None if told.remove(&key).is_some() => removed.push(key),
                    _ => {}
                }
            }
            out.send_all(changed, |manifest_sets| WatchManifestSetsResponse { manifest_sets, ..Default::default() })
                .await?;
            out.send_all(removed, |removed| WatchManifestSetsResponse { removed, ..Default::default() }).await?;
            out.send(WatchManifestSetsResponse { complete: true, ..Default::default() }).await?;
        }
        sleep(LOOK_AGAIN).await;
    }
}

fn key(set: &ManifestSet) -> String {
    format!("{}/{}", set.metadata.namespace, set.metadata.name)
}
