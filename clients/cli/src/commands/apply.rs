//! `capstan apply`.

use capstan_api::{
    Result,
    apply::v1::{ApplyRequest, apply_service_client::ApplyServiceClient},
    fleet::Operation,
    plan::v1::PlanRequest,
};

use super::Outcome;
use crate::{
    arguments::{ApprovalArgs, HealthCheckArgs, OptionArgs, SourceArgs},
    backend::{Backend, Service},
    calls::{apply::follow, fleet::roll_out},
};

/// The arguments of `capstan apply`.
#[derive(clap::Args)]
pub struct Args {
    /// Remember the objects as this set, and prune those that have left it
    #[arg(long, value_name = "[NAMESPACE/]NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    set: Option<String>,
    /// Wait until every object is healthy; a certain failure ends the wait at once
    #[arg(long)]
    wait: bool,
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
    let mut client = ApplyServiceClient::new(backend.channel(Service::Apply)?);
    let (set, health_checks) = (args.set.unwrap_or_default(), args.checks.read()?);
    let (source, options) = (Some(args.source.source(backend).await?), Some(args.options.options(backend)));
    let to_plan =
        PlanRequest { source: source.clone(), set: set.clone(), options: options.clone(), ..Default::default() };
    let (wait, timeout, fleet) = (args.wait, args.approval.timeout(), args.options.target.fleet());
    let plan = args.approval.approve(to_plan, fleet.as_ref(), args.source.reads_standard_input(), backend).await?;
    let request = ApplyRequest { source, set, options, plan, wait, timeout, health_checks, ..Default::default() };
    if let Some(fleet) = fleet {
        let end = roll_out(fleet, Operation::Apply(request), args.approval.output.into(), backend).await?;
        return Ok(Outcome::after_change(&end.summary));
    }
    follow(client.apply(backend.call().request(request)), |message| message.events, args.approval.output, backend)
        .await?;
    Ok(Outcome::Done)
}
