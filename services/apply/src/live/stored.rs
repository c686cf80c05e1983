//! What the plan service says of a set's present revision: how the members differ from it, and its order.

use std::time::Duration;

use capstan_api::{
    Call, Channel, Error, Fault, MAX_REQUEST_BYTES, Reason, Result,
    live::v1::{GetOrderResponse, WatchDriftResponse},
    plan::v1::{Action, GraphRequest, Options, PlanRequest, plan_service_client::PlanServiceClient},
    reply::{Reader, Sender},
};
use capstan_kube::Cluster;
use capstan_object::SetName;
use capstan_state::{
    history::{Entry, Outcome, Revision},
    inventory::Inventory,
};
use futures::{StreamExt, future::join_all, stream};
use serde_json::Value;
use tokio::time::{Instant, sleep};
use tracing::instrument;

use crate::{
    health::{Target, Watches},
    revisions::{compose, restore},
    sets::status::inventory_changes,
};

/// The least time between two comparisons. It is also three times as long as the last one took.
const REST: Duration = Duration::from_millis(200);
const MOST_WARNINGS: usize = 20;

/// One set, for one call.
pub struct Stored {
    pub plan: Channel,
    pub call: Call,
    pub cluster: Cluster,
    pub set: SetName,
    /// The Cluster API Cluster that holds the set, if any.
    pub place: String,
}

impl Stored {
    #[instrument(name = "watch drift", skip_all, fields(set = %self.set))]
    pub async fn watch_drift(self, out: Sender<WatchDriftResponse>) -> Result<()> {
        let Self { cluster, set, .. } = &self;
        let mut told = None;
        loop {
            let (inventory, discovery) = tokio::try_join!(Inventory::existing(cluster, set), cluster.rediscover())?;
            let watches = Watches::new(cluster, Some(set), inventory.members.keys().map(|id| &*id.namespace));
            let follow = |(id, member): (_, &capstan_state::inventory::Member)| {
                let id: &capstan_object::Id = id;
                Some(watches.follow(Target::new(discovery.readable(&member.api_version, &id.kind)?, id), None, true))
            };
            let mut states: Vec<_> = inventory.members.iter().filter_map(follow).collect();
            join_all(states.iter_mut().map(StreamExt::next).collect::<Vec<_>>()).await;
            let mut edits = stream::select_all(states).ready_chunks(4096).chain(stream::pending());
            let mut replaced = Box::pin(inventory_changes(cluster, set, &inventory));
            loop {
                let began = Instant::now();
                let report = self.drift(&inventory).await?;
                if told.replace(report.clone()).as_ref() != Some(&report) {
                    let WatchDriftResponse { changes, revision, warnings, .. } = report;
                    out.send_all(changes, |changes| WatchDriftResponse { changes, ..Default::default() }).await?;
                    out.send(WatchDriftResponse { complete: true, revision, warnings, ..Default::default() }).await?;
                }
                sleep(REST.max(began.elapsed() * 3)).await;
                tokio::select! {
                    biased;
                    changed = &mut replaced => break changed?,
                    _ = edits.next() => {}
                }
            }
        }
    }

    async fn drift(&self, inventory: &Inventory) -> Result<WatchDriftResponse> {
        if inventory.history.present().is_some_and(|present| present.outcome == Outcome::Unfinished) {
            let warnings = vec!["Nothing is compared while the last apply is unfinished.".into()];
            return Ok(WatchDriftResponse { warnings, ..Default::default() });
        }
        let present = self.present(inventory)?;
        // No consent is at stake, since nothing is applied.
        let options =
            Options { force_conflicts: true, recreate: true, cluster: self.place.clone(), ..Options::default() };
        let restored = restore::restore((&self.cluster, &self.set), inventory, present, None, options).await?;
        let mut report = WatchDriftResponse { revision: present.number, ..Default::default() };
        if let left @ 1.. = restored.restoration.left_alone.len() {
            report.warnings.push(format!("{left} of its members, such as CRDs and Jobs, are not compared."));
        }
        let request = PlanRequest {
            source: Some(restored.manifests.into()),
            set: self.set.to_string(),
            options: Some(restored.options),
            restoration: Some(restored.restoration),
            read_only: true,
            ..PlanRequest::default()
        };
        let (mut reply, mut is_whole) = (Reader::new(self.client().plan(self.call.request(request)).await)?, false);
        loop {
            match reply.next().await {
                Ok(Some(part)) => {
                    is_whole |= part.summary.is_some();
                    let differs = [Action::Create, Action::Update, Action::Recreate];
                    report.changes.extend(part.changes.into_iter().filter(|change| differs.contains(&change.action())));
                }
                Ok(None) => return Ok(report),
                Err(error) if is_whole => {
                    report.warnings.extend(error.faults().iter().take(MOST_WARNINGS).map(Fault::to_string));
                    return Ok(report);
                }
                Err(error) => return Err(error),
            }
        }
    }

    #[instrument(name = "get order", skip_all, fields(set = %self.set))]
    pub async fn order(self, out: Sender<GetOrderResponse>) -> Result<()> {
        let inventory = Inventory::existing(&self.cluster, &self.set).await?;
        let contents = inventory.shelf(&self.cluster, &self.set).get(self.present(&inventory)?).await?;
        let known = contents.entries.iter().filter(|entry| !entry.text.is_empty());
        let manifests: Vec<_> = known.map(|entry| compose::manifest(entry, placed_text(entry))).collect();
        let request =
            GraphRequest { source: Some(manifests.into()), cluster: self.place.clone(), ..Default::default() };
        let mut reply = Reader::new(self.client().graph(self.call.request(request)).await)?;
        while let Some(part) = reply.next().await? {
            out.send(GetOrderResponse { nodes: part.nodes, ..Default::default() }).await?;
        }
        Ok(())
    }

    fn present<'a>(&self, inventory: &'a Inventory) -> Result<&'a Revision> {
        inventory.history.revisions.iter().rfind(|revision| revision.is_restorable()).ok_or_else(|| {
            let fault = Fault::new(Reason::NotFound, format!("the set {} has no stored revision", self.set));
            Error::from(fault.with_hint("Its next apply stores one, unless its history limit is 0."))
        })
    }

    fn client(&self) -> PlanServiceClient<Channel> {
        PlanServiceClient::new(self.plan.clone()).max_decoding_message_size(MAX_REQUEST_BYTES)
    }
}

/// An entry as a manifest that stands on its own. A Secret's values play no part in the order, and may be withheld.
fn placed_text(entry: &Entry) -> String {
    let Ok(Value::Object(mut body)) = serde_json::from_str(&entry.text) else { return entry.text.clone() };
    if entry.id().is_secret() {
        body.retain(|key, _| key != "data" && key != "stringData");
    }
    if let Some(Value::Object(metadata)) = body.get_mut("metadata").filter(|_| !entry.namespace.is_empty()) {
        metadata.insert("namespace".into(), entry.namespace.as_str().into());
    }
    Value::Object(body).to_string()
}
