//! `capstan apply`.

use capstan_api::{
    Result,
    apply::v1::{ApplyRequest, apply_service_client::ApplyServiceClient, rollout_request::Work},
    plan::v1::PlanRequest,
};

use super::Outcome;
use crate::{
    approval::ApprovalArgs, backend::Backend, fleet::roll_out, health_checks::HealthCheckArgs, options::OptionArgs,
    progress, services::Service, source::SourceArgs,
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
    let (wait, timeout) = (args.wait, args.approval.timeout());
    let request = ApplyRequest { source, set, options, plan: String::new(), wait, timeout, health_checks };
    if let Some(fleet) = args.options.target.fleet() {
        let plans = args.approval.approve_each(&fleet, to_plan, backend).await?;
        return Ok(roll_out(fleet, Work::Apply(request), plans, args.approval.output.into(), backend).await?.outcome());
    }
    let plan = args.approval.approve(to_plan, backend).await?;
    let call = client.apply(backend.call().request(ApplyRequest { plan, ..request }));
    progress::follow(call, |message| message.events, args.approval.output, backend).await?;
    Ok(Outcome::Done)
}
