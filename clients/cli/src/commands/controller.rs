//! `capstan controller`.

use capstan_api::{Channels, Error, Result};
use capstan_runtime::Signals;
use tokio_util::sync::CancellationToken;

use super::Outcome;
use crate::backend::{Backend, Service, Services};

/// The arguments of `capstan controller`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: capstan_controller::Options,
    #[command(flatten)]
    sources: capstan_build::ServerArgs,
}

/// Keeps ManifestSets until it is told to stop.
pub async fn run(Args { options, sources }: Args, backend: &Backend) -> Result<Outcome> {
    let invalid = |message| Err(Error::bad_request(message));
    let credentials = backend.flags.credentials();
    let has_token = credentials.token.is_some() || credentials.token_file.is_some();
    // These look as if they confined the controller, and would not.
    if backend.flags.impersonation().is_some() || has_token && !backend.is_remote() {
        return invalid(
            "the controller's own rights are its kubeconfig's: it takes no --as, and a token only for --endpoint",
        );
    }
    if backend.is_remote() && sources != capstan_build::ServerArgs::default() {
        return invalid("with --endpoint, the flags for sources belong to that server");
    }
    let services = Services { settings: sources.settings()?, ..Services::local(&backend.flags) };
    let channel = |service| backend.remote().unwrap_or_else(|| services.channel(service));
    let [build, plan, apply, inspect] = [Service::Build, Service::Plan, Service::Apply, Service::Inspect].map(channel);

    let mut signals = Signals::new()?;
    if let Some(address) = options.metrics_listen {
        capstan_runtime::serve_probes(address, CancellationToken::new()).await?;
    }
    let channels = (Channels { build, plan, apply, inspect }, channel(Service::History));
    let end =
        capstan_controller::run(options, backend.namespace(), services.connector.clone(), channels, signals.next())
            .await;
    services.wind_down().await;
    end.map(|()| Outcome::Done)
}
