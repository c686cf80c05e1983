//! Makes a request of every cluster of an order, and keeps what a status needs of the replies.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use capstan_api::{
    Channels, Error, Fault, MAX_REQUEST_BYTES, ObjectRef, Result,
    apply::v1::{
        Activity, ClusterResult, Outcome, RolloutRequest, Totals, apply_service_client::ApplyServiceClient,
        event::Kind, rollout_request::Work, rollout_response::News,
    },
    plan::v1::{Action, Summary},
    reply::Reader,
};
use capstan_object::group_of;
use futures::TryStreamExt;
use tokio::sync::Notify;

use crate::{
    order::{Order, Target},
    watches::Collection,
};

/// By cluster. The controller's own has the empty name.
pub type Reports = BTreeMap<String, Report>;

/// What one cluster's reply came to.
#[derive(Default)]
pub struct Report {
    pub result: ClusterResult,
    pub summary: Summary,
    /// Of an apply or a destroy that got as far as being carried out.
    pub totals: Option<Totals>,
    pub saved_plan: String,
    pub warnings: BTreeSet<String>,
    /// Where the members are.
    pub collections: BTreeSet<Collection>,
}

impl Report {
    pub fn totals(&self) -> Totals {
        self.totals.unwrap_or_default()
    }

    /// Whether anything may have been written.
    pub fn has_written(&self) -> bool {
        self.totals.is_some() && self.summary.has_changes
    }

    fn take(&mut self, news: News, waiting: &Notify) {
        match news {
            News::Plan(plan) => {
                plan.changes.into_iter().for_each(|change| self.place(change.action(), change.object));
                self.saved_plan += &plan.saved_plan;
                plan.summary.into_iter().for_each(|summary| self.sum_up(summary));
            }
            News::Progress(progress) => {
                for event in progress.events.into_iter().filter_map(|event| event.kind) {
                    self.follow(event, waiting);
                }
            }
            News::Result(result) => self.result = result,
            News::Status(_) => {}
        }
    }

    fn follow(&mut self, event: Kind, waiting: &Notify) {
        match event {
            Kind::Plan(summary) => self.sum_up(summary),
            Kind::Progress(progress) => match progress.activity() {
                Activity::Warning => _ = self.warnings.insert(progress.message),
                Activity::Waiting => waiting.notify_one(),
                _ => {}
            },
            Kind::Result(result) => {
                if let (Action::Keep, Some(object)) = (result.action(), &result.object) {
                    self.warnings.insert(format!("{object} is kept: {}", result.message));
                }
                self.place(result.action(), result.object);
            }
            Kind::Totals(totals) => self.totals = Some(totals),
        }
    }

    fn sum_up(&mut self, mut summary: Summary) {
        self.warnings.extend(summary.notes.drain(..));
        self.summary = summary;
    }

    fn place(&mut self, action: Action, object: Option<ObjectRef>) {
        if let Some(ObjectRef { api_version, kind, namespace, .. }) = object.filter(|_| action != Action::Delete) {
            self.collections.insert(Collection { group: group_of(&api_version).into(), kind, namespace });
        }
    }
}

/// A failure in a cluster is in its report. `waiting` is told when an apply waits for something.
pub async fn make(
    channels: &Channels,
    order: &Order,
    work: Work,
    mut approved_plans: HashMap<String, String>,
    waiting: &Notify,
) -> Result<Reports> {
    let (call, mut reports) = (order.call(), Reports::new());
    match &order.target {
        Target::One(cluster) => {
            let report = reports.entry(cluster.clone()).or_default();
            let reading = async {
                let mut reply =
                    work.ask(channels, &call, cluster, approved_plans.remove(cluster).unwrap_or_default()).await?;
                while let Some(news) = reply.try_next().await? {
                    report.take(news, waiting);
                }
                Ok(())
            };
            let faults: Vec<Fault> = reading.await.err().map(Error::into_faults).unwrap_or_default();
            let outcome = if faults.is_empty() { Outcome::Done } else { Outcome::Failed };
            report.result = ClusterResult { outcome: outcome.into(), faults, ..Default::default() };
        }
        Target::Fleet(fleet) => {
            let request = call.request(RolloutRequest { fleet: Some(fleet.clone()), work: Some(work), approved_plans });
            let mut client =
                ApplyServiceClient::new(channels.apply.clone()).max_decoding_message_size(MAX_REQUEST_BYTES);
            let mut reply = Reader::new(client.rollout(request).await)?;
            loop {
                match reply.next().await {
                    Ok(Some(part)) => {
                        part.news
                            .into_iter()
                            .for_each(|news| reports.entry(part.cluster.clone()).or_default().take(news, waiting));
                    }
                    Err(error) if !any(&reports, Outcome::Failed) => return Err(error),
                    Ok(None) | Err(_) => break,
                }
            }
        }
    }
    Ok(reports)
}

/// Whether the work on any cluster has ended in this way.
pub fn any(reports: &Reports, outcome: Outcome) -> bool {
    reports.values().any(|report| report.result.outcome() == outcome)
}
