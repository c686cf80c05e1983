//! Lists clusters.

use capstan_api::{
    Error, Result,
    inspect::v1::{ListClustersRequest, ListClustersResponse},
    reply::{Sender, batches},
};
use capstan_capi::Fleet;
use capstan_kube::Cluster;

use crate::{
    chunks,
    mirror::{Mirror, Mode},
    scope::Scope,
    snapshot::Snapshot,
};

pub(crate) async fn run(
    cluster: Cluster,
    request: ListClustersRequest,
    out: Sender<ListClustersResponse>,
) -> Result<()> {
    // A token is the last cluster that was sent, so it never expires.
    let after = match request.page_token.split_once('/') {
        Some((namespace, name)) => (namespace.to_owned(), name.to_owned()),
        None if request.page_token.is_empty() => Default::default(),
        None => return Err(Error::bad_request("page_token is not one that ListClusters has sent")),
    };
    let scope = Scope::many(&cluster, &request.namespace, request.all_namespaces, &request.selector);
    let snapshot = Mirror::open(cluster, scope, Mode::Once).await?.snapshot();
    for message in snapshot.judge(move |fleet, snapshot| page(fleet, snapshot, &request, &after)).await? {
        out.send(message).await?;
    }
    Ok(())
}

fn page(
    fleet: &Fleet,
    snapshot: &Snapshot,
    request: &ListClustersRequest,
    after: &(String, String),
) -> Vec<ListClustersResponse> {
    let later = fleet.clusters().filter(|it| (&it.object().namespace, &it.object().name) > (&after.0, &after.1));
    let mut statuses = (later.map(|cluster| snapshot.status(fleet, cluster, request.with_objects)))
        .filter(|status| request.verdicts.is_empty() || request.verdicts.contains(&status.verdict));
    let size = if request.page_size == 0 { usize::MAX } else { request.page_size as usize };
    let mut last = String::new();
    let page = statuses.by_ref().take(size).flat_map(|status| {
        last = format!("{}/{}", status.namespace, status.cluster);
        chunks::split(status)
    });
    let mut messages: Vec<_> =
        batches(page).map(|clusters| ListClustersResponse { clusters, ..Default::default() }).collect();
    let closing = messages.pop().unwrap_or_default();
    messages.push(ListClustersResponse { next_page_token: statuses.next().map(|_| last), ..closing });
    messages
}
