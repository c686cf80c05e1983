//! The controller for ManifestSets. It is a client of the services, and applies nothing itself.
//!
//! - `leader` holds the Lease of a shard, and gives each of its ManifestSets a `keeper`: a task that decides when a
//!   round is due, with the pauses that `pace` gives.
//! - A `round` turns the `spec` into an `order`, and makes its `calls`. In manual mode `approval` comes between plan and
//!   apply. `flux` fetches the artifact of a Flux source.
//! - `status` says what a round came to, and `store` writes that, the finalizer and the Events.
//! - `watches` wake a keeper when a member or an input of its set changes.
//!
//! Only `leader` and `store` use the controller's own rights. All else acts as the account that an order names.

mod approval;
mod calls;
mod flux;
mod keeper;
mod leader;
mod order;
mod pace;
mod resource;
mod round;
mod spec;
mod status;
mod store;
mod watches;

use std::{net::SocketAddr, sync::Arc};

use capstan_api::{Call, Channels, Result};
use capstan_kube::Connector;
use clap::{builder::NonEmptyStringValueParser, value_parser};
use tokio::sync::Semaphore;

use crate::{store::Store, watches::Watches};

/// The operator's choices.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
#[group(skip)]
pub struct Options {
    /// Keep the ManifestSets that are labelled capstan.dev/shard=NAME [default: those without that label]
    #[arg(long, value_name = "NAME", value_parser = leader::shard_name)]
    shard: Option<String>,
    /// The namespace of the Lease that elects the leader [default: the context's, or the Pod's]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    lease_namespace: Option<String>,
    /// How many ManifestSets to work on at once. Those that wait for something do not count
    #[arg(long, value_name = "COUNT", default_value_t = 16, value_parser = value_parser!(u16).range(1..))]
    workers: u16,
    /// Let a ManifestSet name any ServiceAccount of its namespace, in place of "capstan"
    #[arg(long)]
    allow_any_service_account: bool,
    /// Let a ManifestSet name any user. Whoever can write one then has the rights of everyone
    #[arg(long)]
    allow_any_user: bool,
    /// A host that serves the artifacts of Flux sources. Sources cannot name it in a URL, unless --allow-host does
    #[arg(long = "flux-host", value_name = "HOST[:PORT]", value_delimiter = ',')]
    flux_hosts: Vec<String>,
    /// Serve /metrics, /healthz and /readyz here, over plain HTTP
    #[arg(long, value_name = "IP:PORT")]
    pub metrics_listen: Option<SocketAddr>,
}

/// What all keepers share.
struct Context {
    options: Options,
    channels: Channels,
    connector: Connector,
    store: Store,
    watches: Arc<Watches>,
    turns: Semaphore,
}

/// Keeps the ManifestSets of `namespace`, or of all if it is empty, until `stop` completes or the Lease is lost.
///
/// `connector` must reach the same cluster as the services behind `channels`.
pub async fn run(
    options: Options,
    namespace: String,
    connector: Connector,
    channels: Channels,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let own = connector.connect(&Call::default()).await?;
    let context = Context {
        turns: Semaphore::new(options.workers.into()),
        watches: Arc::new(Watches::new(connector.clone())),
        store: Store::new(own.clone()),
        options,
        channels,
        connector,
    };
    leader::lead(Arc::new(context), own, namespace, stop).await
}
