//! Cluster API clusters, as their watch has them.

use std::{collections::BTreeMap, sync::Arc};

use capstan_api::{
    Result,
    inspect::v1::{ClusterStatus, WatchClusterRequest},
    reply::Reader,
};

use crate::session::{Api, Feed, Source};

/// By `NAMESPACE/NAME`.
pub type Clusters = BTreeMap<Arc<str>, Arc<ClusterStatus>>;

impl Source for WatchClusterRequest {
    type Value = Clusters;

    async fn fill(&self, api: &Api, feed: &Feed<Clusters>) -> Result<()> {
        let request = Self { mark_complete: true, ..self.clone() };
        let mut reply = Reader::new(api.inspect().watch_cluster(api.call.request(request)).await)?;
        let (mut clusters, mut begun) = (Clusters::new(), None::<ClusterStatus>);
        while let Some(part) = reply.next().await? {
            if part.complete() {
                feed.publish(clusters.clone());
            }
            let Some(mut status) = part.cluster else { continue };
            if let Some(mut start) = begun.take() {
                start.objects.append(&mut status.objects);
                status = ClusterStatus { continues: status.continues, ..start };
            }
            let name = format!("{}/{}", status.namespace, status.cluster);
            match status {
                _ if status.continues() => begun = Some(status),
                _ if status.deleted() => _ = clusters.remove(&*name),
                _ => _ = clusters.insert(name.into(), status.into()),
            }
        }
        Ok(())
    }
}
