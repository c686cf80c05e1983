//! A server, from its first socket to the end of its drain.

mod admin;
mod connection;
mod http;
mod listener;
mod options;
mod routes;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use capstan_api::{Channel, Result};
use capstan_kube::Connector;
use capstan_wire::misconfigured;
pub use options::{Options, parse_duration};
use tokio::{
    net::TcpListener,
    signal::unix::{Signal, SignalKind, signal},
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tonic_health::{ServingStatus, server::HealthReporter};

pub use self::http::HttpListener;
use self::listener::{ACCEPT_PAUSE, Listener};
use crate::{stack, tls};

/// How long calls that were cut off get to tell their callers so.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// Serves `services`, each under its full gRPC name, until SIGTERM or SIGINT. `connector` verifies callers' tokens.
///
/// On the signal, health turns first. Then no new call is taken, and running calls drain. A second signal ends them.
pub async fn serve(options: &Options, services: Vec<(&'static str, Channel)>, connector: Connector) -> Result<()> {
    let mut signals = Signals::new()?;
    let [draining, closing, abort] = std::array::from_fn(|_| CancellationToken::new());
    let names: Vec<_> = services.iter().map(|(name, _)| *name).collect();
    let health = HealthReporter::new();
    report(&health, &names, ServingStatus::Serving).await;

    let services = routes::by_name(services, routes::absent(&names));
    let guarded = stack::around(services, connector, options.max_calls.into(), abort.clone());
    let routes = routes::by_name(routes::open(&names, health.clone(), &closing)?, guarded);

    if let Some(address) = options.metrics_listen {
        serve_probes(address, draining.clone()).await?;
    }
    let tasks = TaskTracker::new();
    for listener in bind(options).await? {
        tracing::info!(endpoint = listener.endpoint(), services = names.join(" "), "listening");
        tasks.spawn(accept(listener, routes.clone(), options.max_calls, tasks.clone(), closing.clone()));
    }
    tasks.close();

    signals.next().await;
    draining.cancel();
    report(&health, &names, ServingStatus::NotServing).await;
    tracing::info!("draining");
    let drain = async {
        sleep(options.drain_delay).await;
        closing.cancel();
        timeout(options.drain_timeout, tasks.wait()).await.ok();
    };
    tokio::select! {
        () = drain => {}
        () = signals.next() => closing.cancel(),
    }
    abort.cancel();
    timeout(LAST_WORDS, tasks.wait()).await.ok();
    tracing::info!("stopped");
    Ok(())
}

/// Starts to serve `/metrics`, `/healthz` and `/readyz`. The last fails once `draining` is cancelled.
pub async fn serve_probes(address: SocketAddr, draining: CancellationToken) -> Result<()> {
    let failed = |error| misconfigured(format!("cannot listen on {address}: {error}"));
    tokio::spawn(admin::serve(TcpListener::bind(address).await.map_err(failed)?, draining));
    Ok(())
}

async fn bind(options: &Options) -> Result<Vec<Listener>> {
    let pair = options.tls_cert.as_deref().zip(options.tls_key.as_deref());
    let tls = pair.map(|(cert, key)| tls::Serving::new(cert, key, options.client_ca.as_deref()).map(Arc::new));
    let tls = tls.transpose()?;
    let addresses = if options.listen.is_empty() { &vec![listener::default_address()?] } else { &options.listen };
    futures::future::try_join_all(addresses.iter().map(|address| Listener::bind(address, tls.clone()))).await
}

async fn accept(listener: Listener, routes: Channel, max_calls: u16, tasks: TaskTracker, closing: CancellationToken) {
    while let Some(accepted) = closing.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok(incoming) => {
                let connection = connection::serve(incoming, routes.clone(), max_calls, closing.clone());
                tasks.spawn(async {
                    connection.await.inspect_err(|error| tracing::debug!(error, "a connection failed"))
                });
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

async fn report(health: &HealthReporter, names: &[&str], status: ServingStatus) {
    // The empty name stands for the server as a whole.
    for name in names.iter().chain(&[""]) {
        health.set_service_status(name, status).await;
    }
}

/// SIGTERM and SIGINT.
#[derive(Debug)]
pub struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Signals {
    /// From now on, neither ends the process.
    pub fn new() -> Result<Self> {
        let watch = |kind| signal(kind).map_err(|error| misconfigured(format!("cannot watch for signals: {error}")));
        Ok(Self { terminate: watch(SignalKind::terminate())?, interrupt: watch(SignalKind::interrupt())? })
    }

    /// Waits for either.
    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}
