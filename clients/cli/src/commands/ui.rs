//! `capstan ui`.

use capstan_api::{Error, Result};
use capstan_runtime::Signals;
use capstan_web::{Channels, Options, SignIn};
use tokio_util::sync::CancellationToken;

use super::Outcome;
use crate::{
    backend::{Backend, Service},
    render::output,
};

/// Serves the page until it is told to stop.
pub async fn run(options: Options, backend: &Backend) -> Result<Outcome> {
    let (credentials, sign_in) = (backend.flags.credentials(), options.sign_in()?);
    let has_token = credentials.token.is_some() || credentials.token_file.is_some();
    // These look as if they confined the page, and would not.
    if sign_in == SignIn::Token && (has_token || backend.flags.impersonation().is_some()) {
        return Err(Error::bad_request(
            "where people sign in by token, the page acts as each of them: drop --as and --token",
        ));
    }
    let channels = Channels {
        access: backend.channel(Service::Access)?,
        apply: backend.channel(Service::Apply)?,
        control: backend.channel(Service::Control)?,
        history: backend.channel(Service::History)?,
        inspect: backend.channel(Service::Inspect)?,
        live: backend.channel(Service::Live)?,
    };
    let mut signals = Signals::new()?;
    if let Some(address) = options.metrics_listen {
        capstan_runtime::serve_probes(address, CancellationToken::new()).await?;
    }
    if sign_in == SignIn::Link {
        output::note(
            "Open this link to sign in. Each works once, and using one prints the next. Ctrl-C stops the page.\n",
        );
    }
    let announce = |address: &str| _ = output::text(&format!("{address}\n"));
    capstan_web::run(options, (channels, backend.call()), backend.namespace(), announce, signals.next()).await?;
    backend.wind_down().await;
    Ok(Outcome::Done)
}
