//! The news of one of several sets or clusters, kept until its end so that they are not mixed up on the screen.

use capstan_api::{
    Result,
    apply::v1::{StatusResponse, rollout_response::News},
    plan::v1::PlanResponse,
};

use super::progress;

/// What has been said of one set in one cluster. Waits and retries are shown as they happen.
pub struct Gathered {
    /// Its plan.
    pub plan: Option<PlanResponse>,
    /// Its apply or destroy.
    pub progress: progress::Screen,
    /// Its status.
    pub status: Option<StatusResponse>,
}

impl Gathered {
    /// `label` stands before what is shown at once.
    pub fn new(label: &str) -> Self {
        Self { plan: None, progress: progress::Screen::among_others(label), status: None }
    }

    /// Takes the next news.
    pub fn take(&mut self, news: News) -> Result<()> {
        match news {
            News::Plan(plan) => {
                plan.retries.iter().for_each(|retry| self.progress.retry(retry));
                self.plan.get_or_insert_default().append(plan);
            }
            News::Progress(progress) => self.progress.show(progress.events)?,
            News::Status(mut status) => {
                let earlier = self.status.take().unwrap_or_default();
                status.members.splice(..0, earlier.members);
                self.status = Some(status);
            }
            News::Result(_) => {}
        }
        Ok(())
    }
}
