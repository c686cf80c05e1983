//! `capstan lock` and `capstan unlock`.

use capstan_api::{
    Result,
    apply::v1::{LockRequest, UnlockRequest, apply_service_client::ApplyServiceClient},
};

use super::Outcome;
use crate::{
    backend::{Backend, Service},
    render::{output::Format, status, terminal::plain},
};

/// The arguments of `capstan lock`.
#[derive(clap::Args)]
pub struct Args {
    /// Why; each refused command shows it, and every user of the cluster can read it
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Do not ask, which this never does
    #[arg(short, long, hide = true)]
    yes: bool,
    /// The notation of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

/// The arguments of `capstan unlock`.
#[derive(clap::Args)]
pub struct UnlockArgs {
    /// Do not ask, which this never does
    #[arg(short, long, hide = true)]
    yes: bool,
    /// The notation of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

/// Runs `capstan lock`.
pub async fn lock(args: Args, backend: &Backend) -> Result<Outcome> {
    let request = backend.call().request(LockRequest { reason: args.reason.unwrap_or_default() });
    let response = ApplyServiceClient::new(backend.channel(Service::Apply)?).lock(request).await?;
    let place = backend.cluster_line("").await;
    args.output
        .print(response.get_ref(), |response| place + &response.lock.as_ref().map(status::lock).unwrap_or_default())?;
    Ok(Outcome::Done)
}

/// Runs `capstan unlock`.
pub async fn unlock(args: UnlockArgs, backend: &Backend) -> Result<Outcome> {
    let request = backend.call().request(UnlockRequest {});
    let response = ApplyServiceClient::new(backend.channel(Service::Apply)?).unlock(request).await?;
    let place = backend.cluster_line("").await;
    args.output.print(response.get_ref(), |response| match &response.lock {
        Some(lock) => format!("{place}The cluster is unlocked. The reason was: {}\n", plain(&lock.reason)),
        None => format!("{place}The cluster was not locked.\n"),
    })?;
    Ok(Outcome::Done)
}
