//! `capstan apply`.

use std::path::Path;

use capstan_api::{
    Result,
    apply::v1::{ApplyRequest, ProjectApply, apply_service_client::ApplyServiceClient, run_project_request::Work},
    fleet::Operation,
    plan::v1::PlanRequest,
};

use super::Outcome;
use crate::{
    arguments::{ApprovalArgs, HealthCheckArgs, HistoryArgs, OptionArgs, ProjectArgs, SourceArgs},
    backend::{Backend, Service},
    calls::{self, apply::follow, fleet::roll_out},
    files,
};

/// The arguments of `capstan apply`.
#[derive(clap::Args)]
pub struct Args {
    /// Remember the objects as this set, and prune those that have left it
    #[arg(long, value_name = "[NAMESPACE/]NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    set: Option<String>,
    #[command(flatten)]
    project: ProjectArgs,
    /// Wait until every object is healthy; a certain failure ends the wait at once
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    history: HistoryArgs,
    #[command(flatten)]
    checks: HealthCheckArgs,
    #[command(flatten)]
    approval: ApprovalArgs,
    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    source: SourceArgs,
}

/// Runs the command.
pub async fn run(args: Args, backend: &Backend) -> Result<Outcome> {
    if let Some(file) =
        args.project.file(!args.source.sources.is_empty() || args.set.is_some() || args.options.target.is_given())?
    {
        return project(&file, &args, backend).await;
    }
    let mut client = ApplyServiceClient::new(backend.channel(Service::Apply)?);
    let (set, health_checks) = (args.set.unwrap_or_default(), args.checks.read()?);
    let (source, options) = (Some(args.source.source(backend).await?), Some(args.options.options(backend)));
    let to_plan = PlanRequest {
        source: source.clone(),
        set: set.clone(),
        options: options.clone(),
        rollback_on_failure: args.history.rollback_on_failure,
        ..Default::default()
    };
    let (wait, timeout, fleet) = (args.wait, args.approval.timeout(), args.options.target.fleet());
    let plan = args.approval.approve(to_plan, fleet.as_ref(), args.source.reads_standard_input(), backend).await?;
    let request = ApplyRequest {
        source,
        set,
        options,
        plan,
        wait,
        timeout,
        health_checks,
        logs: args.approval.logs(),
        ..args.history.request()
    };
    if let Some(fleet) = fleet {
        let end = roll_out(fleet, Operation::Apply(request), args.approval.output.into(), backend).await?;
        return Ok(Outcome::after_change(&end.summary));
    }
    follow(client.apply(backend.call().request(request)), |message| message.events, args.approval.output, backend)
        .await?;
    Ok(Outcome::Done)
}

async fn project(file: &Path, args: &Args, backend: &Backend) -> Result<Outcome> {
    let flags = ApplyRequest {
        source: Some(args.source.for_project(backend)?),
        options: Some(args.options.options(backend)),
        wait: args.wait,
        timeout: args.approval.timeout(),
        health_checks: args.checks.read()?,
        logs: args.approval.logs(),
        ..args.history.request()
    };
    let request = args.project.request(file, flags, &args.options.target, backend).await?;
    let piped = args.source.reads_standard_input() || files::is_standard_input(file);
    let plan = args.approval.approve_project(&request, piped, backend).await?;
    let end =
        calls::project::run(request, Work::Apply(ProjectApply { plan }), args.approval.output.into(), backend).await?;
    Ok(Outcome::after_project(&end.summary))
}
