//! What `apply` and `destroy` have in common: consent to a plan, and the time allowed.

use std::{
    fs,
    io::{self, IsTerminal},
    path::PathBuf,
    time::Duration,
};

use capstan_api::{Error, Fault, Location, Reason, Result, plan::v1::PlanRequest};

use crate::{
    backend::Backend,
    output::{self, Format},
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
    /// How long it may all take [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = capstan_runtime::parse_duration)]
    timeout: Option<Duration>,
    /// The notation of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub output: Format,
}

impl ApprovalArgs {
    /// The timeout, as requests take it.
    pub fn timeout(&self) -> Option<pbjson_types::Duration> {
        self.timeout.map(Into::into)
    }

    /// The saved plan that binds the change: that of `--plan`, the one shown on a terminal, or none.
    pub async fn approve(&self, request: PlanRequest, backend: &Backend) -> Result<String> {
        let saved = self.saved_plan()?;
        if self.yes || saved.is_some() && !request.destroy {
            return Ok(saved.unwrap_or_default());
        }
        if !io::stdin().is_terminal() {
            let unanswered = Fault::new(Reason::ConsentRequired, "destroy needs an answer, and there is no terminal");
            return if request.destroy { Err(unanswered.with_hint("Pass --yes.").into()) } else { Ok(String::new()) };
        }
        let verb = if request.destroy { "Destroy the set" } else { "Apply this plan" };
        let asks = request.destroy;
        let (summary, shown) = crate::plan::show(PlanRequest { save: true, ..request }, backend).await?;
        if asks || summary.has_changes {
            ask(verb).await?;
        }
        Ok(saved.unwrap_or(shown))
    }

    fn saved_plan(&self) -> Result<Option<String>> {
        let Some(path) = &self.plan else { return Ok(None) };
        let invalid = |problem: String| {
            Error::from(
                Fault::new(Reason::InvalidRequest, problem).at(Location { file: path.display().to_string(), line: 0 }),
            )
        };
        let plan = fs::read_to_string(path).map_err(|error| invalid(format!("cannot read the saved plan: {error}")))?;
        // To the service, no text means no plan, and it would apply whatever it finds.
        if plan.is_empty() { Err(invalid("the saved plan is empty".into())) } else { Ok(Some(plan)) }
    }
}

async fn ask(question: &str) -> Result<()> {
    output::note(&format!("\n{question}? [y/N] "));
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
    match answer.ok().flatten().and_then(|line| line.ok()).unwrap_or_default().trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::new(Reason::Cancelled, "not approved, so nothing was changed")),
    }
}
