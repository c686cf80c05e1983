//! `capstan destroy`.

use capstan_api::{
    Result,
    apply::v1::{DestroyRequest, apply_service_client::ApplyServiceClient},
    fleet::Operation,
    plan::v1::PlanRequest,
};

use super::Outcome;
use crate::{
    arguments::{ApprovalArgs, OptionArgs},
    backend::{Backend, Service},
    calls::{apply::follow, fleet::roll_out},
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
    let plan = approval.approve(to_plan, fleet.as_ref(), false, backend).await?;
    let request = DestroyRequest { set, options, plan, timeout: approval.timeout(), logs: approval.logs() };
    if let Some(fleet) = fleet {
        let end = roll_out(fleet, Operation::Destroy(request), approval.output.into(), backend).await?;
        return Ok(Outcome::after_change(&end.summary));
    }
    follow(client.destroy(backend.call().request(request)), |message| message.events, approval.output, backend).await?;
    Ok(Outcome::Done)
}
