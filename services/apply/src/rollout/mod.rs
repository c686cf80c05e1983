//! One request, made of many clusters.

mod batches;
mod work;

use capstan_api::{
    Call, Channels, Error, Fault, Result,
    apply::v1::{ClusterResult, Fleet, Outcome, RolloutRequest, RolloutResponse, rollout_response::News},
    inspect::v1::{ClusterStatus, ListClustersRequest, inspect_service_client::InspectServiceClient},
    reply::{Reader, Sender},
};
use futures::{StreamExt, stream};
use tracing::{Instrument, info_span};

use self::{
    batches::{unapproved, unwell},
    work::Work,
};

const DEFAULT_PARALLEL: u32 = 3;
const MOST_PARALLEL: u32 = 64;
const MOST_FAULTS: usize = 100;

/// Answers a Rollout call.
#[tracing::instrument(name = "rollout", skip_all)]
pub async fn run(channels: Channels, call: Call, request: RolloutRequest, out: Sender<RolloutResponse>) -> Result<()> {
    let RolloutRequest { fleet, work, approved_plans } = request;
    let fleet = fleet.filter(|fleet| !fleet.selector.trim().is_empty());
    let fleet = fleet.ok_or_else(|| Error::bad_request("fleet.selector is required"))?;
    if fleet.parallel > MOST_PARALLEL {
        return Err(Error::bad_request(format!("a rollout takes at most {MOST_PARALLEL} clusters at once")));
    }
    let mut work = Work::check(work, !approved_plans.is_empty())?;
    let (warnings, clusters) = tokio::try_join!(work.build(&channels, &call), list(&channels, &call, &fleet))?;
    out.send_all(warnings, |warnings| RolloutResponse { warnings, ..Default::default() }).await?;

    let mut queue = Vec::new();
    for status in clusters {
        let cluster = batches::name(&status);
        let unwell = unwell(&status, &fleet).filter(|_| !work.takes_unwell());
        match unwell.or_else(|| unapproved(&cluster, &approved_plans)) {
            Some(why) => skip(&out, cluster, why).await?,
            None => queue.push(cluster),
        }
    }

    let parallel = if fleet.parallel == 0 { DEFAULT_PARALLEL } else { fleet.parallel } as usize;
    let batches = if work.writes() { batches::of_change(queue, &fleet.first, parallel) } else { vec![queue] };
    let (mut batches, mut failures) = (batches.into_iter(), Vec::new());
    while failures.is_empty()
        && let Some(batch) = batches.next()
    {
        let visit = |cluster: String| {
            let (work, channels, call, out) = (&work, &channels, &call, &out);
            let (approved, span) =
                (approved_plans.get(&cluster).cloned().unwrap_or_default(), info_span!("cluster", cluster));
            async move { (work.perform(channels, call, &cluster, approved, out).instrument(span).await, cluster) }
        };
        let mut running = stream::iter(batch).map(visit).buffer_unordered(parallel);
        while let Some((outcome, cluster)) = running.next().await {
            let mut faults = outcome.err().map(Error::into_faults).unwrap_or_default();
            faults.truncate(MOST_FAULTS);
            failures.extend(faults.first().map(|first| (cluster.clone(), first.clone())));
            let outcome = if faults.is_empty() { Outcome::Done } else { Outcome::Failed };
            let result = ClusterResult { outcome: outcome.into(), faults, ..Default::default() };
            tell(&out, &cluster, News::Result(result)).await?;
        }
    }

    if let Some((failed, _)) = failures.first() {
        for cluster in batches.flatten() {
            skip(&out, cluster, format!("the rollout halted, since {failed} failed")).await?;
        }
    }
    let named = |(cluster, fault): (String, Fault)| Fault {
        message: format!("{} (in the cluster {cluster})", fault.message),
        ..fault
    };
    Error::check(failures.into_iter().map(named).collect())
}

async fn list(channels: &Channels, call: &Call, fleet: &Fleet) -> Result<Vec<ClusterStatus>> {
    let Fleet { namespace, all_namespaces, selector, .. } = fleet.clone();
    let request = call.request(ListClustersRequest { namespace, all_namespaces, selector, ..Default::default() });
    let mut reply = Reader::new(InspectServiceClient::new(channels.inspect.clone()).list_clusters(request).await)?;
    let mut clusters = Vec::new();
    while let Some(part) = reply.next().await? {
        clusters.extend(part.clusters);
    }
    Ok(clusters)
}

async fn skip(out: &Sender<RolloutResponse>, cluster: String, message: String) -> Result<()> {
    let result = ClusterResult { outcome: Outcome::Skipped.into(), message, ..Default::default() };
    tell(out, &cluster, News::Result(result)).await
}

async fn tell(out: &Sender<RolloutResponse>, cluster: &str, news: News) -> Result<()> {
    out.send(RolloutResponse { cluster: cluster.into(), news: Some(news), ..Default::default() }).await
}
