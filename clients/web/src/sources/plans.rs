//! Plans, comparisons and all else that is read of a set's revisions.

use std::time::Duration;

use capstan_api::{
    Error, Result,
    apply::v1::{Revision, SetInfo},
    control::v1::{PendingPlan, ReadPlanRequest},
    history::v1::*,
    live::v1::{GetOrderRequest, WatchDriftRequest},
    plan::v1::{Change, GraphNode},
    reply::Reader,
};
use ring::digest::{SHA256, digest};

use crate::session::{Api, Feed, Source};

/// A request whose answer holds until the set's history moves on.
#[derive(Debug)]
pub struct AtRevision<R> {
    request: R,
    #[allow(dead_code, reason = "it tells sources apart, through Debug")]
    present: Option<(u32, i32)>,
}

impl<R> AtRevision<R> {
    pub fn new(request: R, set: Option<&SetInfo>) -> Self {
        Self { request, present: set.and_then(|set| set.revision.as_ref()).map(|it| (it.number, it.outcome)) }
    }
}

/// What differs between two states of a set.
#[derive(Default)]
pub struct Changes {
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
    /// The revisions that were compared. Drift has only the first.
    pub between: (u32, u32),
}

#[derive(Default)]
pub struct RollbackPlan {
    pub revision: Revision,
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
    /// The saved plan, which binds the rollback.
    pub saved: String,
    /// Names the saved plan.
    pub id: String,
    /// Why it cannot be carried out.
    pub objection: Option<Error>,
}

impl Source for ReadPlanRequest {
    type Value = PendingPlan;
    const AGAIN: Option<Duration> = None;

    async fn fill(&self, api: &Api, feed: &Feed<PendingPlan>) -> Result<()> {
        let mut reply = Reader::new(api.control().read_plan(api.briefly().request(self.clone())).await)?;
        let mut whole = PendingPlan::default();
        while let Some(part) = reply.next().await? {
            if let Some(PendingPlan { id, total, changes }) = part.plan {
                (whole.id, whole.total) = (id, total);
                whole.changes.extend(changes);
            }
        }
        feed.publish(whole);
        Ok(())
    }
}

impl Source for WatchDriftRequest {
    type Value = Changes;

    async fn fill(&self, api: &Api, feed: &Feed<Changes>) -> Result<()> {
        let (mut reply, mut changes) =
            (Reader::new(api.live().watch_drift(api.call.request(self.clone())).await)?, Vec::new());
        while let Some(part) = reply.next().await? {
            changes.extend(part.changes);
            if part.complete {
                feed.publish(Changes {
                    changes: std::mem::take(&mut changes),
                    notes: part.warnings,
                    between: (part.revision, 0),
                });
            }
        }
        Ok(())
    }
}

impl Source for AtRevision<GetOrderRequest> {
    type Value = Vec<GraphNode>;
    const AGAIN: Option<Duration> = None;

    async fn fill(&self, api: &Api, feed: &Feed<Self::Value>) -> Result<()> {
        let mut reply = Reader::new(api.live().get_order(api.briefly().request(self.request.clone())).await)?;
        let mut nodes = Vec::new();
        while let Some(part) = reply.next().await? {
            nodes.extend(part.nodes);
        }
        feed.publish(nodes);
        Ok(())
    }
}

impl Source for AtRevision<ListRevisionsRequest> {
    type Value = ListRevisionsResponse;
    const AGAIN: Option<Duration> = None;

    async fn fill(&self, api: &Api, feed: &Feed<Self::Value>) -> Result<()> {
        feed.publish(api.history().list_revisions(api.briefly().request(self.request.clone())).await?.into_inner());
        Ok(())
    }
}

impl Source for AtRevision<CompareRevisionsRequest> {
    type Value = Changes;
    const AGAIN: Option<Duration> = None;

    async fn fill(&self, api: &Api, feed: &Feed<Changes>) -> Result<()> {
        let mut reply =
            Reader::new(api.history().compare_revisions(api.briefly().request(self.request.clone())).await)?;
        let mut whole = Changes::default();
        while let Some(part) = reply.next().await? {
            whole.changes.extend(part.changes);
            if let Some(summary) = part.summary {
                (whole.notes, whole.between) = (summary.notes, (part.from_revision, part.to_revision));
            }
        }
        feed.publish(whole);
        Ok(())
    }
}

impl Source for AtRevision<PlanRollbackRequest> {
    type Value = RollbackPlan;
    const AGAIN: Option<Duration> = None;

    async fn fill(&self, api: &Api, feed: &Feed<RollbackPlan>) -> Result<()> {
        let mut reply = Reader::new(api.history().plan_rollback(api.briefly().request(self.request.clone())).await)?;
        let (mut plan, mut is_whole) = (RollbackPlan::default(), false);
        loop {
            match reply.next().await {
                Ok(Some(part)) => {
                    plan.revision = part.revision.unwrap_or(plan.revision);
                    plan.changes.extend(part.changes);
                    plan.saved += &part.saved_plan;
                    is_whole |= part.summary.is_some();
                    plan.notes.extend(part.summary.into_iter().flat_map(|summary| summary.notes));
                }
                Ok(None) => break,
                Err(error) if is_whole => break plan.objection = Some(error),
                Err(error) => return Err(error),
            }
        }
        plan.id = hex::encode(&digest(&SHA256, plan.saved.as_bytes()).as_ref()[..16]);
        feed.publish(plan);
        Ok(())
    }
}
