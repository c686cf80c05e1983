//! One request, made of many clusters. Every rule of fleets is here, so clients only show what a rollout says.

mod batches;
mod request;
pub mod saved;
mod tally;

use capstan_api::{
    Call, Channels, Error, Fault, Result,
    apply::v1::{ClusterResult, Fleet, Outcome, RolloutRequest, RolloutResponse, rollout_response::News},
    fleet::Operation,
    inspect::v1::{ClusterStatus, ListClustersRequest, inspect_service_client::InspectServiceClient},
    reply::{Reader, Sender},
};
use futures::{StreamExt, TryStreamExt, stream};
use tracing::{Instrument, info_span};

pub use self::tally::Seen;
use self::{request::Rollout, tally::Tally};

/// Answers a Rollout call.
#[tracing::instrument(name = "rollout", skip_all)]
pub async fn roll_out(
    channels: Channels,
    call: Call,
    request: RolloutRequest,
    out: Sender<RolloutResponse>,
) -> Result<()> {
    let (call, mut rollout) = (Call { shared: call.shared.or_new(), ..call }, Rollout::check(request)?);
    let fleet = rollout.fleet.clone();
    let (warnings, clusters) =
        tokio::try_join!(rollout.build(channels.build.clone(), &call), list(&channels, &call, &fleet))?;
    out.send_all(warnings, |warnings| RolloutResponse { warnings, ..Default::default() }).await?;

    let (mut tally, mut queue) = (Tally::default(), Vec::new());
    let finish = |tally: &mut Tally, cluster: String, result: ClusterResult, seen: Seen| {
        tally.add(&cluster, &result, seen, &fleet.first);
        out.send(about(cluster, News::Result(result)))
    };
    let skipped = |message| ClusterResult { outcome: Outcome::Skipped.into(), message, ..Default::default() };
    for status in clusters {
        match rollout.excuse(&status) {
            Some(why) => finish(&mut tally, batches::name(&status), skipped(why), Seen::default()).await?,
            None => queue.push(batches::name(&status)),
        }
    }

    let mut batches = rollout.batches(queue).into_iter();
    while tally.failures.is_empty()
        && let Some(batch) = batches.next()
    {
        let start = |cluster: String| {
            let span = info_span!("cluster", cluster);
            visit(rollout.operation(&cluster), cluster, &channels, &call, &out).instrument(span)
        };
        let mut running = stream::iter(batch).map(start).buffer_unordered(rollout.parallel());
        while let Some((cluster, result, seen)) = running.next().await {
            finish(&mut tally, cluster, result, seen).await?;
        }
    }

    if let Some((failed, _)) = tally.failures.first() {
        let why = format!("the rollout halted, since {failed} failed");
        for cluster in batches.flatten() {
            finish(&mut tally, cluster, skipped(why.clone()), Seen::default()).await?;
        }
    } else if rollout.saves() {
        let text = saved::ROLLOUT.to_text(&tally.plans)?;
        out.send_text(&text, |saved_plan| RolloutResponse { saved_plan, ..Default::default() }).await?;
    }
    out.send(RolloutResponse { summary: Some(tally.summary), ..Default::default() }).await?;
    let named = |(cluster, fault): (String, Fault)| Fault {
        message: format!("{} (in the cluster {cluster})", fault.message),
        ..fault
    };
    Error::check(tally.failures.into_iter().map(named).collect())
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

/// Makes the request of one cluster, and passes its reply on.
async fn visit(
    operation: Operation,
    cluster: String,
    channels: &Channels,
    call: &Call,
    out: &Sender<RolloutResponse>,
) -> (String, ClusterResult, Seen) {
    let mut seen = Seen::default();
    let reading = async {
        let mut reply = operation.ask(channels, call, &cluster).await?;
        while let Some(news) = reply.try_next().await? {
            seen.take(&news);
            out.send(about(cluster.clone(), news)).await?;
        }
        Ok(())
    };
    let result = reading.await.into();
    (cluster, result, seen)
}

fn about(cluster: String, news: News) -> RolloutResponse {
    RolloutResponse { cluster, news: Some(news), ..Default::default() }
}
