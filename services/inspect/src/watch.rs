//! Follows clusters, and waits until they are well.

use std::collections::BTreeMap;

use capstan_api::{
    Error, Fault, Reason, Result,
    inspect::v1::{ClusterStatus, Verdict, WatchClusterRequest, WatchClusterResponse},
    reply::Sender,
};
use capstan_kube::Cluster;

use crate::{
    chunks,
    mirror::{Mirror, Mode},
    scope::Scope,
};

pub(crate) async fn run(
    cluster: Cluster,
    request: WatchClusterRequest,
    out: Sender<WatchClusterResponse>,
) -> Result<()> {
    let one = !request.name.is_empty();
    let scope = match one {
        true if request.all_namespaces || !request.selector.is_empty() => {
            return Err(Error::bad_request("a name goes with neither all_namespaces nor a selector"));
        }
        true => Scope::one(&cluster, &request.namespace, &request.name)?,
        false => Scope::many(&cluster, &request.namespace, request.all_namespaces, &request.selector),
    };
    let mut mirror = Mirror::open(cluster, scope, Mode::Follow).await?;
    let mut sent = BTreeMap::new();
    loop {
        let statuses = mirror.snapshot().statuses(one).await?.into_iter();
        let now: BTreeMap<_, _> =
            statuses.map(|status| ((status.namespace.clone(), status.cluster.clone()), status)).collect();
        let changed =
            now.iter().filter(|(name, status)| sent.get(*name) != Some(*status)).map(|(_, status)| status.clone());
        let gone = sent.iter().filter(|(name, _)| !now.contains_key(*name));
        let gone = gone.map(|(_, last)| ClusterStatus { deleted: Some(true), ..ClusterStatus::clone(last) });
        for chunk in changed.chain(gone).flat_map(chunks::split).collect::<Vec<_>>() {
            out.send(WatchClusterResponse { cluster: Some(chunk), ..Default::default() }).await?;
        }
        if request.mark_complete {
            out.send(WatchClusterResponse { complete: Some(true), ..Default::default() }).await?;
        }

        if now.is_empty() && (request.until_well || one && sent.is_empty()) {
            return Err(mirror.scope().not_found());
        }
        if request.until_well {
            Error::check(now.values().filter(|status| status.verdict() == Verdict::Failed).map(failure).collect())?;
        }
        if (request.until_well && now.values().all(|status| status.verdict() == Verdict::Well))
            || (one && now.is_empty())
        {
            return Ok(());
        }
        mirror.changed(now.values().any(|status| status.verdict() == Verdict::Progressing)).await?;
        sent = now;
    }
}

fn failure(status: &ClusterStatus) -> Fault {
    let ClusterStatus { namespace, cluster, root_cause, .. } = status;
    let cause = root_cause.clone().unwrap_or_default();
    let message = format!("Cluster {namespace}/{cluster} has failed: {} {}: {}", cause.kind, cause.name, cause.why);
    Fault::new(Reason::Unhealthy, message).with_hint(cause.next)
}
