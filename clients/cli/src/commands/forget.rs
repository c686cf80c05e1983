//! `capstan forget`.

use capstan_api::{
    Result,
    apply::v1::{ForgetRequest, SetInfo, apply_service_client::ApplyServiceClient, rollout_request::Work},
};

use super::Outcome;
use crate::{
    backend::Backend,
    fleet::{TargetArgs, roll_out},
    output::Format,
    services::Service,
    terminal::plain,
};

/// The arguments of `capstan forget`.
#[derive(clap::Args)]
pub struct Args {
    /// The set to forget
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    set: String,
    /// The notation of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    target: TargetArgs,
}

/// Runs the command.
pub async fn run(args: Args, backend: &Backend) -> Result<Outcome> {
    let request = ForgetRequest { set: args.set, namespace: backend.namespace(), cluster: args.target.cluster() };
    if let Some(fleet) = args.target.fleet() {
        return Ok(roll_out(fleet, Work::Forget(request), Default::default(), args.output.into(), backend)
            .await?
            .outcome());
    }
    let request = backend.call().request(request);
    let response = ApplyServiceClient::new(backend.channel(Service::Apply)?).forget(request).await?;
    args.output.print(response.get_ref(), |response| {
        let SetInfo { namespace, name, members } = response.set.clone().unwrap_or_default();
        format!("Forgot {}/{}. Members left in the cluster: {members}.\n", plain(namespace), plain(name))
    })?;
    Ok(Outcome::Done)
}
