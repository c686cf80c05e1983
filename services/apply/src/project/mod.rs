//! The sets of a project, taken together. Every rule of projects is here, so clients only show what a run says.
//!
//! - `request` checks what is asked, and `site` finds the services of each set's context.
//! - `schedule` starts each set after those that it depends on, and `visit` makes one request of one set.
//! - `plan` plans all sets, each with what `expected` makes of its dependencies' plans. `claims` finds those that get in
//!   one another's way, and `markdown` joins their reports.
//! - `apply` carries out what has been planned so.

mod apply;
mod claims;
mod expected;
mod markdown;
mod plan;
mod request;
mod schedule;
mod site;
mod visit;

use std::sync::Arc;

use capstan_api::{
    Call, Reason, Result,
    apply::v1::{RunProjectRequest, RunProjectResponse, project_service_server::ProjectService},
    reply::{self, Sender, Stream},
};
use tonic::{Request, Response, Status};

pub use self::site::{Contexts, Site};
use self::{
    request::{Project, Work},
    visit::{End, Run},
};
use crate::fleet::saved;

/// The project service.
#[derive(Clone)]
pub struct Projects {
    contexts: Contexts,
}

impl Projects {
    /// A service that has each set's work done by the services of its context.
    pub fn new(contexts: Contexts) -> Self {
        Self { contexts }
    }

    #[tracing::instrument(name = "project", skip_all)]
    async fn run(self, call: Call, request: RunProjectRequest, out: Sender<RunProjectResponse>) -> Result<()> {
        let call = Call { shared: call.shared.or_new(), ..call };
        let project = Project::check(request)?;
        let places = site::find(&project, &self.contexts, &call).await?;
        let run = Arc::new(Run::new(project, places, call, out));
        let taken = run.pass_over_the_excused().await?;
        match &run.project.work {
            Work::Plan(asked) => {
                let plans = plan::all(&run, &taken).await?;
                if asked.save && plans.values().all(|plan| !plan.end.stops_others()) {
                    let texts = plans.iter().filter(|(_, plan)| !plan.saved.is_empty());
                    let texts = texts.map(|(&set, plan)| (run.name(set).to_owned(), plan.saved.clone()));
                    let text = saved::PROJECT.to_text(&texts.collect())?;
                    run.out
                        .send_text(&text, |saved_plan| RunProjectResponse { saved_plan, ..Default::default() })
                        .await?;
                }
                if asked.markdown {
                    let reports = taken.iter().map(|set| plans[set].report(run.name(*set))).collect();
                    run.out
                        .send(RunProjectResponse { markdown: markdown::join(reports), ..Default::default() })
                        .await?;
                }
            }
            Work::Apply(_) => apply::all(&run, &taken).await?,
            Work::Status => {
                let start = |set, _: &[_]| status(run.clone(), set);
                schedule::each(&taken, |_| Vec::new(), run.project.parallel, start).await?;
            }
        }
        run.close().await
    }
}

#[tracing::instrument(name = "status of set", skip_all, fields(set = run.name(set)))]
async fn status(run: Arc<Run>, set: usize) -> Result<()> {
    let end = match run.visit(set, run.project.sets[set].status(), &run.call, Some).await {
        End::Failed(error) if error.reason() == Reason::NotFound => End::Absent("it has not been applied"),
        end => end,
    };
    run.finish(set, &end, false).await
}

#[tonic::async_trait]
impl ProjectService for Projects {
    type RunProjectStream = Stream<RunProjectResponse>;

    async fn run_project(
        &self,
        request: Request<RunProjectRequest>,
    ) -> Result<Response<Self::RunProjectStream>, Status> {
        let (call, this) = (Call::of(&request), self.clone());
        Ok(reply::stream(|out| this.run(call, request.into_inner(), out)))
    }
}
