//! Has a project planned, applied or reported on, and shows that.

use capstan_api::{
    MAX_REQUEST_BYTES, Result,
    apply::v1::{
        ProjectSummary, RunProjectRequest, project_service_client::ProjectServiceClient, run_project_request::Work,
    },
    reply::Reader,
};
use tokio::time::interval;

use super::apply::{TICK, unless_interrupted};
use crate::{
    backend::{Backend, Service},
    render::{fleet::View, project::Screen},
};

/// What the service says at the end.
pub struct End {
    /// The counts of the sets.
    pub summary: ProjectSummary,
    /// The saved plan of all sets, if one was asked for.
    pub saved_plan: String,
    /// The clusters that have changes, in words.
    pub clusters: Vec<String>,
}

/// Does `work` with the sets of `request`.
pub async fn run(request: RunProjectRequest, work: Work, view: View, backend: &Backend) -> Result<End> {
    let (mut screen, mut saved_plan) = (Screen::new(&request, &work, view), String::new());
    let changes = matches!(work, Work::Apply(_));
    let request = backend.call().request(RunProjectRequest { work: Some(work), ..request });
    let reading = async {
        let mut client =
            ProjectServiceClient::new(backend.channel(Service::Project)?).max_decoding_message_size(MAX_REQUEST_BYTES);
        let (mut reply, mut ticks) = (Reader::new(client.run_project(request).await)?, interval(TICK));
        loop {
            tokio::select! {
                part = reply.next() => {
                    let Some(mut part) = part? else { return Ok(()) };
                    saved_plan += &std::mem::take(&mut part.saved_plan);
                    screen.show(part)?;
                }
                _ = ticks.tick() => screen.tick(),
            }
        }
    };
    // A signal handler stays for good, and would keep Ctrl-C from ending the question that follows a plan.
    let end = if changes { unless_interrupted(reading).await } else { reading.await };
    let shown = screen.close(end.as_ref().err().map_or(&[], |error| error.faults()));
    if changes {
        backend.wind_down().await;
    }
    end.and(shown).map(|(summary, clusters)| End { summary, saved_plan, clusters })
}
