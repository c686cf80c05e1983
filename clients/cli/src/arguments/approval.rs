//! What `apply` and `destroy` have in common: consent to a plan, and the time allowed.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Write},
    os::fd::AsFd,
    path::PathBuf,
    time::Duration,
};

use capstan_api::{
    Error, Fault, Reason, Result,
    apply::v1::{Fleet, ProjectPlan, RunProjectRequest, run_project_request::Work},
    fleet::Operation,
    history::v1::PlanRollbackRequest,
    plan::v1::PlanRequest,
};

use super::DetailArgs;
use crate::{
    backend::Backend,
    calls, files,
    render::{
        fleet::View,
        output::{self, Format},
        plan::{self, Detail},
        terminal::plain,
    },
};

/// How a change is approved, and how it is followed.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct ApprovalArgs {
    /// Go on only if this plan, saved by `capstan plan --save`, still holds
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// How much of the plan is shown.
    #[command(flatten)]
    pub detail: DetailArgs,
    /// How long it may all take [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = capstan_runtime::parse_duration)]
    timeout: Option<Duration>,
    /// Show the logs of hooks, and the last lines of a container that fails [default: on a terminal]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(hide_possible_values = true)]
    logs: Option<bool>,
    /// The notation of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub output: Format,
}

impl ApprovalArgs {
    /// The timeout, as requests take it.
    pub fn timeout(&self) -> Option<pbjson_types::Duration> {
        self.timeout.map(Into::into)
    }

    /// Whether to ask for logs. They can hold secrets, so unasked they go only where a person reads them.
    pub fn logs(&self) -> bool {
        self.logs.unwrap_or_else(|| self.output == Format::Text && io::stderr().is_terminal())
    }

    /// Shows the plan of a rollback, and asks as for an apply.
    pub async fn approve_rollback(&self, request: PlanRollbackRequest, backend: &Backend) -> Result<Option<String>> {
        let preview = async {
            let (plan, end) = calls::rollback::plan(PlanRollbackRequest { save: true, ..request }, backend).await?;
            output::note(&crate::render::history::plan(&plan, self.detail.detail()));
            let summary = plan.summary.unwrap_or_default();
            end.map(|()| Preview { has_changes: summary.has_changes, saved: plan.saved_plan, place: summary.cluster() })
        };
        self.settle(false, false, preview).await
    }

    /// The saved plan that binds the change: that of `--plan`, the one shown on a terminal, or none.
    ///
    /// `request` plans the change, in each cluster of `fleet` if there is one. `piped` says that standard input has
    /// carried a source.
    pub async fn approve(
        &self,
        request: PlanRequest,
        fleet: Option<&Fleet>,
        piped: bool,
        backend: &Backend,
    ) -> Result<Option<String>> {
        let destroy = request.destroy;
        self.settle(
            destroy,
            piped,
            preview(PlanRequest { save: true, ..request }, fleet, self.detail.detail(), backend),
        )
        .await
    }

    /// Likewise for all the sets of a project.
    pub async fn approve_project(
        &self,
        project: &RunProjectRequest,
        piped: bool,
        backend: &Backend,
    ) -> Result<Option<String>> {
        let preview = async {
            let plan = Work::Plan(ProjectPlan { save: true, ..ProjectPlan::default() });
            let end = calls::project::run(project.clone(), plan, View::Preview(self.detail.detail()), backend).await?;
            Ok(Preview {
                has_changes: end.summary.with_changes > 0,
                saved: end.saved_plan,
                place: in_words(end.clusters),
            })
        };
        self.settle(false, piped, preview).await
    }

    /// `preview` shows the plan, and is awaited only if there is someone to ask.
    async fn settle(
        &self,
        destroy: bool,
        piped: bool,
        preview: impl Future<Output = Result<Preview>>,
    ) -> Result<Option<String>> {
        let saved = self.plan.as_deref().map(|path| files::text("the saved plan", path)).transpose()?;
        if self.yes || saved.is_some() && !destroy {
            return Ok(saved);
        }
        let Some(terminal) = terminal(piped) else {
            let unanswered = Fault::new(Reason::ConsentRequired, "destroy needs an answer, and there is no terminal");
            return if destroy { Err(unanswered.with_hint("Pass --yes.").into()) } else { Ok(None) };
        };
        let Preview { has_changes, saved: shown, place } = preview.await?;
        if destroy || has_changes {
            let deed = if destroy { "Destroy the set in" } else { "Apply this plan to" };
            ask(terminal, &format!("{deed} {}", plain(place))).await?;
        }
        Ok(saved.or(Some(shown)))
    }
}

/// A plan that has been shown, and is about to be approved.
struct Preview {
    has_changes: bool,
    saved: String,
    /// The cluster or clusters, in words.
    place: String,
}

async fn preview(request: PlanRequest, fleet: Option<&Fleet>, detail: Detail, backend: &Backend) -> Result<Preview> {
    if let Some(fleet) = fleet {
        let end =
            calls::fleet::roll_out(fleet.clone(), Operation::Plan(request), View::Preview(detail), backend).await?;
        return Ok(Preview {
            has_changes: end.summary.has_changes,
            saved: end.saved_plan,
            place: in_words(end.clusters),
        });
    }
    let (plan, end) = calls::plan::fetch(request, backend).await?;
    output::note(&plan::render(&plan, detail));
    let summary = plan.summary.unwrap_or_default();
    end.map(|()| Preview { has_changes: summary.has_changes, saved: plan.saved_plan, place: summary.cluster() })
}

/// The first few of the clusters, each once.
fn in_words(mut clusters: Vec<String>) -> String {
    const NAMED: usize = 5;
    clusters.sort();
    clusters.dedup();
    match clusters.len() {
        0 => "these clusters".into(),
        1..=NAMED => clusters.join(", "),
        count => format!("{} and {} more", clusters[..NAMED].join(", "), count - NAMED),
    }
}

/// Asks a person on the terminal. Where there is none, the result is `unanswered`.
pub async fn confirm(question: &str, unanswered: Result<()>) -> Result<()> {
    let Some(terminal) = terminal(false) else { return unanswered };
    ask(terminal, question).await
}

/// Where a person can answer: standard input, or in place of one that was `piped`, the terminal of the process.
fn terminal(piped: bool) -> Option<File> {
    let of = |stream: &dyn AsFd| stream.as_fd().try_clone_to_owned().ok().map(File::from).filter(File::is_terminal);
    let own = || File::options().read(true).write(true).open("/dev/tty").ok().or_else(|| of(&io::stderr()));
    of(&io::stdin()).or_else(|| piped.then(own)?)
}

async fn ask(mut terminal: File, question: &str) -> Result<()> {
    let question = format!("\n{question}? [y/N] ");
    output::note(&question);
    if !io::stderr().is_terminal() {
        // Or nobody would know what the command waits for.
        terminal.write_all(question.as_bytes()).ok();
    }
    let answer = tokio::task::spawn_blocking(|| BufReader::new(terminal).lines().next()).await;
    match answer.ok().flatten().and_then(|line| line.ok()).unwrap_or_default().trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::new(Reason::Cancelled, "not approved, so nothing was changed")),
    }
}
