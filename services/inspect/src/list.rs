//! Lists clusters.

use capstan_api::{
    Error, Result,
    inspect::v1::{ClusterStatus, ListClustersRequest, ListClustersResponse},
    reply::{Sender, batches},
};
use capstan_kube::Cluster;

use crate::{
    mirror::{Mirror, Mode},
    pieces,
    scope::Scope,
};

pub(crate) async fn run(
    cluster: Cluster,
    request: ListClustersRequest,
    out: Sender<ListClustersResponse>,
) -> Result<()> {
    // A token is the last cluster that was sent, so it never expires.
    let after = match request.page_token.split_once('/') {
        Some(after) => after,
        None if request.page_token.is_empty() => ("", ""),
        None => return Err(Error::bad_request("page_token is not one that ListClusters has sent")),
    };
    let scope = Scope::many(&cluster, &request.namespace, request.all_namespaces, &request.selector);
    let mirror = Mirror::open(cluster, scope, Mode::Once).await?;

    let wanted = |status: &ClusterStatus| {
        (status.namespace.as_str(), status.cluster.as_str()) > after
            && (request.verdicts.is_empty() || request.verdicts.contains(&status.verdict))
    };
    let mut statuses = mirror.statuses(request.with_objects).filter(wanted);
    let size = if request.page_size == 0 { usize::MAX } else { request.page_size as usize };
    let mut last = String::new();
    let page = statuses.by_ref().take(size).flat_map(|status| {
        last = format!("{}/{}", status.namespace, status.cluster);
        pieces::split(status)
    });
    let mut messages: Vec<_> =
        batches(page).map(|clusters| ListClustersResponse { clusters, ..Default::default() }).collect();
    let mut closing = messages.pop().unwrap_or_default();
    closing.next_page_token = statuses.next().map(|_| last);
    for message in messages.into_iter().chain([closing]) {
        out.send(message).await?;
    }
    Ok(())
}
