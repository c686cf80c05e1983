//! `capstan destroy`.

use capstan_api::{
    Result,
    apply::v1::{DestroyRequest, apply_service_client::ApplyServiceClient, rollout_request::Work},
    plan::v1::PlanRequest,
};

use super::Outcome;
use crate::{
    approval::ApprovalArgs, backend::Backend, fleet::roll_out, options::OptionArgs, progress, services::Service,
};

/// The arguments of `capstan destroy`.
#[derive(clap::Args)]
pub struct Args {
    /// The set to destroy
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    set: String,
    #[command(flatten)]
    approval: ApprovalArgs,
    #[command(flatten)]
    options: OptionArgs,
}

/// Runs the command.
pub async fn run(Args { set, approval, options }: Args, backend: &Backend) -> Result<Outcome> {
    let mut client = ApplyServiceClient::new(backend.channel(Service::Apply)?);
    let (fleet, options) = (options.target.fleet(), Some(options.options(backend)));
    let to_plan = PlanRequest { set: set.clone(), options: options.clone(), destroy: true, ..Default::default() };
    let request = DestroyRequest { set, options, plan: String::new(), timeout: approval.timeout() };
    if let Some(fleet) = fleet {
        let plans = approval.approve_each(&fleet, to_plan, backend).await?;
        return Ok(roll_out(fleet, Work::Destroy(request), plans, approval.output.into(), backend).await?.outcome());
    }
    let plan = approval.approve(to_plan, backend).await?;
    let call = client.destroy(backend.call().request(DestroyRequest { plan, ..request }));
    progress::follow(call, |message| message.events, approval.output, backend).await?;
    Ok(Outcome::Done)
}
