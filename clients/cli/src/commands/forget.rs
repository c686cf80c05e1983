//! `capstan forget`.

use capstan_api::{
    Result,
    apply::v1::{ForgetRequest, SetInfo, apply_service_client::ApplyServiceClient},
    fleet::Operation,
};

use super::Outcome;
use crate::{
    arguments::{TargetArgs, confirm},
    backend::{Backend, Service},
    calls::fleet::roll_out,
    render::{output::Format, terminal::plain},
};

/// The arguments of `capstan forget`.
#[derive(clap::Args)]
pub struct Args {
    /// The set to forget
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    set: String,
    /// Do not ask
    #[arg(short, long = "yes")]
    yes: bool,
    /// The time allowed.
    #[command(flatten)]
    pub time: crate::arguments::TimeoutArgs,
    /// The notation of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    target: TargetArgs,
}

/// Runs the command.
pub async fn run(args: Args, backend: &Backend) -> Result<Outcome> {
    if !args.yes {
        confirm(&format!("Forget the set {}, and delete its history", plain(&args.set)), Ok(())).await?;
    }
    let request = ForgetRequest { set: args.set, namespace: backend.namespace(), cluster: args.target.cluster() };
    if let Some(fleet) = args.target.fleet() {
        let end = roll_out(fleet, Operation::Forget(request), args.output.into(), backend).await?;
        return Ok(Outcome::after_change(&end.summary));
    }
    let request = backend.call().request(request);
    let response = ApplyServiceClient::new(backend.channel(Service::Apply)?).forget(request).await?;
    let place = backend.cluster_line(&args.target.cluster()).await;
    args.output.print(response.get_ref(), |response| {
        let SetInfo { namespace, name, members, .. } = response.set.clone().unwrap_or_default();
        format!("{place}Forgot {}/{}. Members left in the cluster: {members}.\n", plain(namespace), plain(name))
    })?;
    Ok(Outcome::Done)
}
