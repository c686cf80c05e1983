//! One request, made of many clusters.

mod pace;
mod work;

use std::collections::HashMap;

use capstan_api::{
    Call, Channels, Error, Fault, Result,
    apply::v1::{ClusterResult, Fleet, Outcome, RolloutRequest, RolloutResponse, rollout_response::News},
    inspect::v1::{ClusterStatus, ListClustersRequest, Verdict, inspect_service_client::InspectServiceClient},
    reply::{Reader, Sender},
};
use futures::{StreamExt, stream::FuturesUnordered};
use tracing::{Instrument, info_span};

use self::{pace::Pace, work::Work};
use crate::service::invalid;

const DEFAULT_PARALLEL: u32 = 3;
const MOST_PARALLEL: u32 = 64;
const MOST_FAULTS: usize = 100;

/// Answers a Rollout call.
#[tracing::instrument(name = "rollout", skip_all)]
pub async fn run(channels: Channels, call: Call, request: RolloutRequest, out: Sender<RolloutResponse>) -> Result<()> {
    let RolloutRequest { fleet, work, approved_plans } = request;
    let fleet = fleet.filter(|fleet| !fleet.selector.trim().is_empty());
    let fleet = fleet.ok_or_else(|| invalid("fleet.selector is required"))?;
    if fleet.parallel > MOST_PARALLEL {
        return Err(invalid(&format!("a rollout takes at most {MOST_PARALLEL} clusters at once")));
    }
    let mut work = Work::check(work, !approved_plans.is_empty())?;
    let (warnings, clusters) = tokio::try_join!(work.build(&channels, &call), list(&channels, &call, &fleet))?;
    out.send_all(warnings, |warnings| RolloutResponse { warnings, ..Default::default() }).await?;

    let mut queue = Vec::new();
    for status in clusters {
        let cluster = format!("{}/{}", status.namespace, status.cluster);
        let unwell = unwell(&status, &fleet).filter(|_| !work.takes_unwell());
        match unwell.or_else(|| unapproved(&cluster, &approved_plans)) {
            Some(why) => skip(&out, cluster, why).await?,
            None => queue.push(cluster),
        }
    }

    let parallel = if fleet.parallel == 0 { DEFAULT_PARALLEL } else { fleet.parallel };
    let mut pace = Pace::new(queue, parallel as usize, work.writes());
    let (mut running, mut failures) = (FuturesUnordered::new(), Vec::new());
    loop {
        while let Some(cluster) = pace.start() {
            let (work, channels, call, out) = (&work, &channels, &call, &out);
            let approved = approved_plans.get(&cluster).cloned().unwrap_or_default();
            let span = info_span!("cluster", cluster);
            running.push(
                async move { (work.perform(channels, call, &cluster, approved, out).await, cluster) }.instrument(span),
            );
        }
        let Some((outcome, cluster)) = running.next().await else { break };
        pace.finish(outcome.is_ok());
        let mut faults = outcome.err().map(Error::into_faults).unwrap_or_default();
        faults.truncate(MOST_FAULTS);
        failures.extend(faults.first().map(|first| (cluster.clone(), first.clone())));
        let outcome = if faults.is_empty() { Outcome::Done } else { Outcome::Failed };
        let result = ClusterResult { outcome: outcome.into(), faults, ..Default::default() };
        tell(&out, &cluster, News::Result(result)).await?;
    }

    if let Some((failed, _)) = failures.first() {
        for cluster in pace.rest() {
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

/// Why a cluster is not fit for a change.
fn unwell(status: &ClusterStatus, fleet: &Fleet) -> Option<String> {
    let word = match status.verdict() {
        Verdict::Well => return None,
        Verdict::Progressing | Verdict::Degraded if fleet.include_unwell => return None,
        verdict => verdict.as_str_name().trim_start_matches("VERDICT_").to_lowercase(),
    };
    let cause = status.root_cause.as_ref().map(|cause| format!(": {} {}: {}", cause.kind, cause.name, cause.why));
    Some(format!("the cluster is {word}{}", cause.unwrap_or_default()))
}

fn unapproved(cluster: &str, plans: &HashMap<String, String>) -> Option<String> {
    let approved = plans.is_empty() || plans.get(cluster).is_some_and(|plan| !plan.is_empty());
    (!approved).then(|| "no plan was approved for it".into())
}

async fn skip(out: &Sender<RolloutResponse>, cluster: String, message: String) -> Result<()> {
    let result = ClusterResult { outcome: Outcome::Skipped.into(), message, ..Default::default() };
    tell(out, &cluster, News::Result(result)).await
}

async fn tell(out: &Sender<RolloutResponse>, cluster: &str, news: News) -> Result<()> {
    out.send(RolloutResponse { cluster: cluster.into(), news: Some(news), ..Default::default() }).await
}
