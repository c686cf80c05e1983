//! What `apply` and `destroy` have in common: consent to a plan, and the time allowed.

use std::{
    collections::HashMap,
    io::{self, IsTerminal},
    path::PathBuf,
    time::Duration,
};

use capstan_api::{
    Error, Fault, Reason, Result,
    apply::v1::{Fleet, rollout_request::Work},
    plan::v1::PlanRequest,
};

use crate::{
    backend::Backend,
    fleet::{self, View},
    input,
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
        let show = async |request| {
            let (summary, shown) = crate::plan::show(request, backend).await?;
            Ok((summary.has_changes, shown))
        };
        Ok(self.consent(self.saved_plan()?, request, show).await?.unwrap_or_default())
    }

    /// The same for each cluster of a fleet.
    pub async fn approve_each(
        &self,
        fleet: &Fleet,
        request: PlanRequest,
        backend: &Backend,
    ) -> Result<HashMap<String, String>> {
        let show = async |request| {
            let tally =
                fleet::roll_out(fleet.clone(), Work::Plan(request), HashMap::new(), View::Preview, backend).await?;
            Ok((tally.has_changes, tally.plans))
        };
        let saved = self.saved_plan()?.as_deref().map(fleet::saved::parse).transpose()?;
        match self.consent(saved, request, show).await? {
            // To the service, no plans mean that none is needed.
            Some(plans) if plans.is_empty() => Err(Error::new(Reason::Unhealthy, "no cluster has a plan to approve")),
            plans => Ok(plans.unwrap_or_default()),
        }
    }

    /// Asks, where that is due. `show` gives whether there are changes, and what it has shown.
    async fn consent<T>(
        &self,
        saved: Option<T>,
        request: PlanRequest,
        show: impl AsyncFnOnce(PlanRequest) -> Result<(bool, T)>,
    ) -> Result<Option<T>> {
        if self.yes || saved.is_some() && !request.destroy {
            return Ok(saved);
        }
        if !io::stdin().is_terminal() {
            let unanswered = Fault::new(Reason::ConsentRequired, "destroy needs an answer, and there is no terminal");
            return if request.destroy { Err(unanswered.with_hint("Pass --yes.").into()) } else { Ok(None) };
        }
        let verb = if request.destroy { "Destroy the set" } else { "Apply this plan" };
        let asks = request.destroy;
        let (has_changes, shown) = show(PlanRequest { save: true, ..request }).await?;
        if asks || has_changes {
            ask(verb).await?;
        }
        Ok(saved.or(Some(shown)))
    }

    fn saved_plan(&self) -> Result<Option<String>> {
        let Some(path) = &self.plan else { return Ok(None) };
        let plan = input::text(path)?;
        // To the service, no text means no plan, and it would apply whatever it finds.
        let empty =
            || Fault::new(Reason::InvalidRequest, "the saved plan is empty").at(input::whole(&path.to_string_lossy()));
        if plan.is_empty() { Err(empty().into()) } else { Ok(Some(plan)) }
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
