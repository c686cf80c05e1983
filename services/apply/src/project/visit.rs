//! Makes one request of one set, and keeps count of how the sets have ended.

use std::collections::HashMap;

use capstan_api::{
    Call, Error, Fault, Result,
    apply::v1::{ClusterResult, Outcome, ProjectSummary, RolloutResponse, RunProjectResponse, SetResult},
    fleet::Operation,
    reply::Sender,
};
use futures::TryStreamExt;
use parking_lot::Mutex;

use super::{
    request::{Project, Work},
    site::Place,
};

/// One call's work on a project.
pub struct Run {
    pub project: Project,
    /// Of the selected sets.
    pub places: HashMap<usize, Place>,
    pub call: Call,
    pub out: Sender<RunProjectResponse>,
    tally: Mutex<(ProjectSummary, Vec<(usize, Fault)>)>,
}

/// How the work on a set has ended.
#[derive(Clone)]
pub enum End {
    /// With the number of clusters that its fleet has skipped.
    Done(u32),
    Failed(Error),
    /// It was not begun, because another set has failed.
    Stopped(String),
    /// There is nothing to work on, or nothing that may be. The sets that depend on it go on.
    Absent(&'static str),
    Suspended,
}

impl End {
    pub fn stops_others(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::Stopped(_))
    }
}

impl Run {
    pub fn new(project: Project, places: HashMap<usize, Place>, call: Call, out: Sender<RunProjectResponse>) -> Self {
        Self { project, places, call, out, tally: Mutex::default() }
    }

    pub fn name(&self, set: usize) -> &str {
        &self.project.sets[set].name
    }

    /// Ends the selected sets that take no part, and gives the others.
    pub async fn pass_over_the_excused(&self) -> Result<Vec<usize>> {
        let mut taken = Vec::new();
        for &set in &self.project.selected {
            if self.project.sets[set].suspend && !matches!(self.project.work, Work::Status) {
                self.finish(set, &End::Suspended, false).await?;
            } else if self.project.approval(set).is_some_and(|plan| plan.is_empty()) {
                self.finish(set, &End::Absent("no plan was approved for it"), false).await?;
            } else {
                taken.push(set);
            }
        }
        Ok(taken)
    }

    /// Makes the request of the set's cluster or fleet. What `take` gives back of each part is passed on to the caller.
    pub async fn visit(
        &self,
        set: usize,
        operation: Operation,
        call: &Call,
        mut take: impl FnMut(RolloutResponse) -> Option<RolloutResponse>,
    ) -> End {
        let Place { site, cluster, .. } = &self.places[&set];
        let visit = async {
            let Some(fleet) = self.project.sets[set].fleet.clone() else {
                let mut reply = operation.ask(&site.channels, call, cluster).await?;
                while let Some(news) = reply.try_next().await? {
                    self.tell(set, take(RolloutResponse { news: Some(news), ..Default::default() })).await?;
                }
                return Ok(End::Done(0));
            };
            let (mut reply, mut summary) = (operation.roll_out(site.channels.apply.clone(), call, fleet).await?, None);
            while let Some(part) = reply.next().await? {
                summary = part.summary.clone().or(summary);
                self.tell(set, take(part)).await?;
            }
            Ok(match summary.unwrap_or_default() {
                summary if summary.done > 0 => End::Done(summary.skipped),
                summary if summary.skipped > 0 => End::Absent("every cluster of its fleet was skipped"),
                _ => End::Absent("no Cluster matches its selector"),
            })
        };
        Box::pin(visit).await.unwrap_or_else(End::Failed)
    }

    /// Sends news of a set, if there is any.
    pub async fn tell(&self, set: usize, news: Option<RolloutResponse>) -> Result<()> {
        match news.filter(|news| *news != RolloutResponse::default()) {
            None => Ok(()),
            news => self.out.send(RunProjectResponse { name: self.name(set).into(), news, ..Default::default() }).await,
        }
    }

    /// Sends the result of a set.
    pub async fn finish(&self, set: usize, end: &End, has_changes: bool) -> Result<()> {
        let skipped =
            |why: &str| ClusterResult { outcome: Outcome::Skipped.into(), message: why.into(), ..Default::default() };
        let result = match end {
            End::Done(_) => Ok(()).into(),
            End::Failed(error) => Err(error.clone()).into(),
            End::Stopped(why) => skipped(why),
            End::Absent(why) => skipped(why),
            End::Suspended => skipped("it is suspended"),
        };
        {
            let (summary, faults) = &mut *self.tally.lock();
            *match end {
                End::Done(_) => &mut summary.done,
                End::Failed(_) => &mut summary.failed,
                End::Stopped(_) | End::Absent(_) => &mut summary.skipped,
                End::Suspended => &mut summary.suspended,
            } += 1;
            summary.with_changes += u32::from(has_changes);
            summary.skipped_clusters += if let End::Done(skipped) = end { *skipped } else { 0 };
            faults.extend(result.faults.iter().map(|fault| (set, fault.clone())));
        }
        let Place { context, server, set: named, .. } = &self.places[&set];
        let (context, server) = (context.clone(), server.clone());
        let result = SetResult { end: Some(result), set: named.clone(), context, server, has_changes };
        self.out
            .send(RunProjectResponse { name: self.name(set).into(), result: Some(result), ..Default::default() })
            .await
    }

    /// Sends the summary, and fails with the sets' faults.
    pub async fn close(&self) -> Result<()> {
        let (summary, mut faults) = std::mem::take(&mut *self.tally.lock());
        self.out.send(RunProjectResponse { summary: Some(summary), ..Default::default() }).await?;
        faults.sort_by_key(|(set, _)| *set);
        Error::check(faults.into_iter().map(|(set, fault)| self.project.sets[set].blame(fault)).collect())
    }
}
