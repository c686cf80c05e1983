//! Makes a request of every cluster of a config, and keeps what a status needs of the replies.

use std::collections::{BTreeMap, BTreeSet};

use capstan_api::{
    Call, Channel, Channels, ObjectRef, Result, Shared,
    apply::v1::{Activity, ClusterResult, Outcome, RevisionOutcome, Totals, event::Kind, rollout_response::News},
    fleet::Operation,
    history::v1::{ListRevisionsRequest, history_service_client::HistoryServiceClient},
    plan::v1::{Action, HookPhase, Summary},
    reply::Reader,
};
use capstan_object::group_of;
use futures::TryStreamExt;
use tokio_util::sync::CancellationToken;

use super::config::{Config, Target};
use crate::watches::Collection;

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
    /// Of a plan: what follows from each object's change, if anything does.
    pub effects: BTreeMap<String, Vec<String>>,
    /// Whether the result of a hook was a failure.
    pub hook_failed: bool,
    /// Whether the apply was rolled back, and if so whether that succeeded.
    pub rolled_back: Option<bool>,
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

    fn take(&mut self, news: News, waiting: &CancellationToken) {
        match news {
            News::Plan(plan) => {
                for change in plan.changes {
                    if let (Some(object), effects @ [_, ..]) = (&change.object, &change.effects()[..]) {
                        self.effects.insert(object.to_string(), effects.into());
                    }
                    self.place(change.action(), change.object);
                }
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

    fn follow(&mut self, event: Kind, waiting: &CancellationToken) {
        match event {
            Kind::Rollback(_) => self.rolled_back = self.totals.map(|_| false),
            Kind::Revision(made) if made.automatic => {
                self.rolled_back = Some(made.outcome() == RevisionOutcome::Succeeded);
            }
            // The counts stay those of the apply that failed.
            Kind::Plan(_) | Kind::Totals(_) if self.rolled_back.is_some() => {}
            Kind::Plan(summary) => self.sum_up(summary),
            Kind::Progress(progress) => match progress.activity() {
                Activity::Warning => _ = self.warnings.insert(progress.message),
                Activity::Waiting => waiting.cancel(),
                _ => {}
            },
            Kind::Result(result) => {
                if let (Action::Keep, Some(object)) = (result.action(), &result.object) {
                    self.warnings.insert(format!("{object} is kept: {}", result.message));
                }
                self.hook_failed |= result.outcome() == Outcome::Failed && result.hook() != HookPhase::Unspecified;
                self.place(result.action(), result.object);
            }
            Kind::Totals(totals) => self.totals = Some(totals),
            Kind::Notes(_) | Kind::Revision(_) | Kind::Log(_) => {}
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

/// What the replies to one request came to.
#[derive(Default)]
pub struct Replies {
    pub reports: Reports,
    /// Of a plan: what holds a change of all its clusters to it.
    pub saved_plan: String,
    /// The clusters that go first in the next rollout.
    pub halted_by: Vec<String>,
}

/// A failure in a cluster is in its report. `waiting` is told when an apply waits for something.
pub async fn make(
    channels: &Channels,
    config: &Config,
    shared: Shared,
    operation: Operation,
    waiting: &CancellationToken,
) -> Result<Replies> {
    let (call, mut replies) = (Call { shared, ..config.call() }, Replies::default());
    match &config.target {
        Target::One(cluster) => {
            let report = replies.reports.entry(cluster.clone()).or_default();
            let reading = async {
                let mut reply = operation.ask(channels, &call, cluster).await?;
                while let Some(news) = reply.try_next().await? {
                    report.take(news, waiting);
                }
                Ok(())
            };
            report.result = reading.await.into();
            replies.saved_plan.clone_from(&report.saved_plan);
        }
        Target::Fleet(fleet) => {
            let mut reply = operation.roll_out(channels.apply.clone(), &call, fleet.clone()).await?;
            // After the summary come only the faults that the reports have.
            while let Some(part) = reply.next().await? {
                replies.saved_plan += &part.saved_plan;
                if let Some(news) = part.news {
                    replies.reports.entry(part.cluster).or_default().take(news, waiting);
                }
                if let Some(summary) = part.summary {
                    replies.halted_by = summary.halted_by;
                    while let Ok(Some(_)) = reply.next().await {}
                    break;
                }
            }
        }
    }
    Ok(replies)
}

/// Applies the set's present revision again, from its history in `cluster`. `None` if that has no good one.
pub async fn restore(
    history: &Channel,
    config: &Config,
    cluster: &str,
    waiting: &CancellationToken,
) -> Result<Option<Report>> {
    let (call, mut client) = (config.call(), HistoryServiceClient::new(history.clone()));
    let request = ListRevisionsRequest { set: config.set.to_string(), cluster: cluster.into(), ..Default::default() };
    let present = client.list_revisions(call.request(request)).await?.into_inner().revisions.pop();
    let Some(present) = present.filter(|it| it.restorable && it.outcome() == RevisionOutcome::Succeeded) else {
        return Ok(None);
    };
    let mut reply = Reader::new(client.rollback(call.request(config.restore(cluster, present.number))).await)?;
    let mut report = Report::default();
    while let Some(part) = reply.next().await? {
        part.events.into_iter().filter_map(|event| event.kind).for_each(|event| report.follow(event, waiting));
    }
    Ok(Some(report))
}

/// Whether any cluster has ended in this way.
pub fn any(reports: &Reports, outcome: Outcome) -> bool {
    reports.values().any(|report| report.result.outcome() == outcome)
}
