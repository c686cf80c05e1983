//! `capstan rollback`.

use std::path::PathBuf;

use capstan_api::{
    Error, Result,
    history::v1::{PlanRollbackRequest, RollbackRequest, history_service_client::HistoryServiceClient},
};
use clap::value_parser;

use super::Outcome;
use crate::{
    arguments::{ApprovalArgs, HealthCheckArgs, OptionArgs},
    backend::{Backend, Service},
    calls::{apply::follow, rollback::plan},
    files,
    render::history,
};

/// The arguments of `capstan rollback`.
#[derive(clap::Args)]
#[command(mut_arg("selector", |flag| flag.hide(true)), mut_arg("regenerate", |flag| flag.hide(true)))]
#[command(mut_arg("plan", |flag| flag.help("Go on only if this plan, saved by --dry-run --save, still holds")))]
pub struct Args {
    /// The set to roll back
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    set: String,
    /// The revision to go back to [default: the last good one before the present one]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    to: Option<u32>,
    /// Show the plan, and write nothing; exit status 1 means that there are changes
    #[arg(long, conflicts_with = "plan")]
    dry_run: bool,
    /// Save that plan, for --plan
    #[arg(long, value_name = "FILE", requires = "dry_run")]
    save: Option<PathBuf>,
    /// Wait until every object is healthy; a certain failure ends the wait at once
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    checks: HealthCheckArgs,
    #[command(flatten)]
    approval: ApprovalArgs,
    #[command(flatten)]
    options: OptionArgs,
}

/// Runs the command.
pub async fn run(args: Args, backend: &Backend) -> Result<Outcome> {
    if args.options.target.fleet().is_some() {
        return Err(Error::bad_request("each cluster has its own history: name one with --cluster"));
    }
    let (set, revision, options) = (args.set, args.to.unwrap_or_default(), Some(args.options.options(backend)));
    let to_plan =
        PlanRollbackRequest { set: set.clone(), revision, options: options.clone(), save: args.save.is_some() };
    if args.dry_run {
        let (mut plan, end) = plan(to_plan, backend).await?;
        let saved = std::mem::take(&mut plan.saved_plan);
        if let Some(path) = args.save.filter(|_| end.is_ok()) {
            files::write(&path, &saved)?;
        }
        args.approval.output.print(&plan, |plan| history::plan(plan, args.approval.detail.detail())).and(end)?;
        return Ok(if plan.summary.is_some_and(|summary| summary.has_changes) {
            Outcome::Pending
        } else {
            Outcome::Done
        });
    }
    let request = RollbackRequest {
        health_checks: args.checks.read()?,
        plan: args.approval.approve_rollback(to_plan, backend).await?,
        wait: args.wait,
        timeout: args.approval.timeout(),
        logs: args.approval.logs(),
        manifest_set: String::new(),
        set,
        revision,
        options,
    };
    let mut client = HistoryServiceClient::new(backend.channel(Service::History)?);
    follow(client.rollback(backend.call().request(request)), |message| message.events, args.approval.output, backend)
        .await?;
    Ok(Outcome::Done)
}
