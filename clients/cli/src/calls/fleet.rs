//! Makes a rollout, and shows it.

use capstan_api::{
    Fault, Reason, Result,
    apply::v1::{Fleet, RolloutSummary},
    fleet::Operation,
};

use tokio::time::interval;

use super::apply::{TICK, unless_interrupted};
use crate::{
    backend::{Backend, Service},
    render::fleet::{Screen, View},
};

/// What the service says at the end of a rollout.
pub struct End {
    /// The counts of the clusters.
    pub summary: RolloutSummary,
    /// The saved plan of all clusters, if one was asked for.
    pub saved_plan: String,
    /// The clusters whose plans have changes, in words.
    pub clusters: Vec<String>,
}

/// Has `operation` made of each cluster of `fleet`, and shows each as it ends.
pub async fn roll_out(fleet: Fleet, operation: Operation, view: View, backend: &Backend) -> Result<End> {
    let (mut screen, mut summary, mut saved_plan) = (Screen::new(view), None, String::new());
    let reading = async {
        let mut reply = operation.roll_out(backend.channel(Service::Apply)?, &backend.call(), fleet).await?;
        let mut ticks = interval(TICK);
        loop {
            tokio::select! {
                part = reply.next() => {
                    let Some(mut part) = part? else { return Ok(()) };
                    saved_plan += &std::mem::take(&mut part.saved_plan);
                    summary = part.summary.clone().or(summary.take());
                    screen.show(part)?;
                }
                _ = ticks.tick() => screen.tick(),
            }
        }
    };
    // A signal handler stays for good, and would keep Ctrl-C from ending the question that follows a preview.
    let end = match view {
        View::Preview(_) => reading.await,
        View::Result(..) => {
            let end = unless_interrupted(reading).await;
            backend.wind_down().await;
            end
        }
    };
    let Some(summary) = summary.filter(|summary| summary.done + summary.failed + summary.skipped > 0) else {
        let nothing = Fault::new(Reason::NotFound, "no Cluster matches the selector");
        return end.and(Err(nothing.with_hint("--cluster-namespace says where to look").into()));
    };
    screen.sum_up(&summary)?;
    end.map(|()| End { summary, saved_plan, clusters: screen.changing })
}
