//! A rollout, cluster by cluster.

use std::collections::HashMap;

use capstan_api::{
    Result,
    apply::v1::{
        ClusterResult, Event, Outcome, RolloutResponse, RolloutSummary, StatusResponse, rollout_response::News,
    },
    plan::v1::PlanResponse,
};

use super::{
    faults,
    output::{self, Format},
    plan::{self, Detail},
    progress, status,
    terminal::{BOLD, GREEN, RED, YELLOW, plain, styled},
};

/// How a rollout is shown.
#[derive(Clone, Copy)]
pub enum View {
    /// As the command's result.
    Result(Format, Detail),
    /// On standard error, as the plans that are about to be approved.
    Preview,
}

impl From<Format> for View {
    fn from(format: Format) -> Self {
        Self::Result(format, Detail::Fitting)
    }
}

/// The news of a cluster, kept until its result so that clusters are not mixed up on the screen.
#[derive(Default)]
struct Gathered {
    plan: Option<PlanResponse>,
    events: Vec<Event>,
    status: Option<StatusResponse>,
}

/// Shows each cluster as it ends.
pub struct Screen {
    view: View,
    clusters: HashMap<String, Gathered>,
}

impl Screen {
    /// One that has shown nothing yet.
    pub fn new(view: View) -> Self {
        Self { view, clusters: HashMap::new() }
    }

    /// Takes the next part of the reply.
    pub fn show(&mut self, part: RolloutResponse) -> Result<()> {
        match self.view {
            View::Result(format @ (Format::Json | Format::Yaml), _) if part != RolloutResponse::default() => {
                format.print(&part, |_| String::new())?;
            }
            _ => part.warnings.iter().for_each(|warning| output::warn(warning)),
        }
        let Some(news) = part.news else { return Ok(()) };
        let gathered = self.clusters.entry(part.cluster.clone()).or_default();
        match news {
            News::Plan(plan) => gathered.plan.get_or_insert_default().append(plan),
            News::Progress(progress) => {
                if gathered.events.is_empty() {
                    output::note(&format!("working on {}\n", plain(&part.cluster)));
                }
                gathered.events.extend(progress.events);
            }
            News::Status(status) => {
                let all = gathered.status.get_or_insert_default();
                all.members.extend(status.members);
                all.failed_run = status.failed_run;
            }
            News::Result(result) => self.finish(part.cluster, result)?,
        }
        Ok(())
    }

    /// Prints the last line.
    pub fn sum_up(&self, RolloutSummary { done, failed, skipped, .. }: &RolloutSummary) -> Result<()> {
        self.print(&format!(
            "{}\n",
            styled(BOLD, format_args!("Clusters: {done} done, {failed} failed, {skipped} skipped"))
        ))
    }

    fn finish(&mut self, cluster: String, result: ClusterResult) -> Result<()> {
        let Gathered { plan, events, status } = self.clusters.remove(&cluster).unwrap_or_default();
        let (style, word) = match result.outcome() {
            Outcome::Done => (GREEN, "done"),
            Outcome::Skipped => (YELLOW, "skipped: "),
            _ => (RED, "failed"),
        };
        let title = styled(BOLD, format!("Cluster {cluster}"));
        self.print(&format!("{title}: {}{}\n", styled(style, word), plain(&result.message)))?;
        if let Some(plan) = plan {
            let plan = PlanResponse { faults: result.faults.clone(), ..plan };
            let detail = if let View::Result(_, detail) = self.view { detail } else { Detail::Fitting };
            self.print(&plan::render(&plan, detail))?;
        }
        if let Some(status) = status {
            self.print(&status::members(&status))?;
        }
        if matches!(self.view, View::Result(Format::Text, _)) {
            progress::replay(events)?;
        }
        // The first fault of each cluster ends the command.
        if result.faults.len() > 1 {
            output::note(&faults::render(&result.faults));
        }
        self.print("\n")
    }

    fn print(&self, text: &str) -> Result<()> {
        match self.view {
            View::Result(Format::Text, _) => return output::text(text),
            View::Result(..) => {}
            View::Preview => output::note(text),
        }
        Ok(())
    }
}
