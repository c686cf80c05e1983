//! A rollout, cluster by cluster.

use std::collections::HashMap;

use capstan_api::{
    Result,
    apply::v1::{ClusterResult, Outcome, RolloutResponse, RolloutSummary, rollout_response::News},
    plan::v1::{PlanResponse, Summary},
};

use super::{
    faults,
    gathered::Gathered,
    output::{self, Format},
    plan::{self, Detail},
    status,
    terminal::{BOLD, GREEN, RED, YELLOW, plain, styled},
};

/// How a rollout is shown.
#[derive(Clone, Copy)]
pub enum View {
    /// As the command's result.
    Result(Format, Detail),
    /// On standard error, as the plans that are about to be approved.
    Preview(Detail),
}

impl From<Format> for View {
    fn from(format: Format) -> Self {
        Self::Result(format, Detail::Fitting)
    }
}

impl View {
    /// How much of a plan is shown.
    pub fn detail(self) -> Detail {
        let (Self::Result(_, detail) | Self::Preview(detail)) = self;
        detail
    }

    /// Prints text for people, unless the format is another.
    pub fn print(self, text: &str) -> Result<()> {
        match self {
            Self::Result(Format::Text, _) => return output::text(text),
            Self::Result(..) => {}
            Self::Preview(_) => output::note(text),
        }
        Ok(())
    }
}

/// Shows each cluster as it ends.
pub struct Screen {
    view: View,
    clusters: HashMap<String, Gathered>,
    /// The clusters whose plans have changes, in words.
    pub changing: Vec<String>,
}

impl Screen {
    /// One that has shown nothing yet.
    pub fn new(view: View) -> Self {
        Self { view, clusters: HashMap::new(), changing: Vec::new() }
    }

    /// Takes the next part of the reply.
    pub fn show(&mut self, part: RolloutResponse) -> Result<()> {
        match self.view {
            View::Result(format @ (Format::Json | Format::Yaml), _) if part != RolloutResponse::default() => {
                format.print(&part, |_| String::new())?;
            }
            _ => part.warnings.iter().for_each(|warning| output::warn(warning)),
        }
        match part.news {
            None => Ok(()),
            Some(News::Result(result)) => self.finish(part.cluster, result),
            Some(news) => {
                if matches!(news, News::Progress(_)) && !self.clusters.contains_key(&part.cluster) {
                    output::note(&format!("working on {}\n", plain(&part.cluster)));
                }
                self.clusters.entry(part.cluster).or_insert_with_key(|cluster| Gathered::new(cluster)).take(news)
            }
        }
    }

    /// Prints the remarks that are due.
    pub fn tick(&mut self) {
        self.clusters.values_mut().for_each(|gathered| gathered.progress.tick());
    }

    /// Prints the last line.
    pub fn sum_up(&self, RolloutSummary { done, failed, skipped, .. }: &RolloutSummary) -> Result<()> {
        self.view.print(&format!(
            "{}\n",
            styled(BOLD, format_args!("Clusters: {done} done, {failed} failed, {skipped} skipped"))
        ))
    }

    fn finish(&mut self, cluster: String, result: ClusterResult) -> Result<()> {
        let Gathered { plan, mut progress, status } =
            self.clusters.remove(&cluster).unwrap_or_else(|| Gathered::new(""));
        let (style, word) = match result.outcome() {
            Outcome::Done => (GREEN, "done"),
            Outcome::Skipped => (YELLOW, "skipped: "),
            _ => (RED, "failed"),
        };
        let title = styled(BOLD, format!("Cluster {cluster}"));
        self.view.print(&format!("{title}: {}{}\n", styled(style, word), plain(&result.message)))?;
        if let Some(plan) = plan {
            let plan = PlanResponse { faults: result.faults.clone(), ..plan };
            self.changing.extend(plan.summary.iter().filter(|summary| summary.has_changes).map(Summary::cluster));
            self.view.print(&plan::render(&plan, self.view.detail()))?;
        }
        if let Some(status) = status {
            self.view.print(&status::members(&status))?;
        }
        self.view.print(&progress.take_lines())?;
        // The first fault of each cluster ends the command.
        if result.faults.len() > 1 {
            output::note(&faults::render(&result.faults));
        }
        self.view.print("\n")
    }
}
