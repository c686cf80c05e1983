//! The controller for ManifestSets. It is a client of the services, and applies nothing itself.
//!
//! - `leader` holds the Lease of a shard, and gives each of its ManifestSets a task, which runs `reconcile`.
//! - `flux`, `dependencies`, `secrets` and `readings` get what many sets need, once for all of them.
//! - `store` writes the status, the finalizer and the Events.
//! - `watches` wake a reconciler when a member or an input of its set changes, and `receiver` when a push comes.
//! - `notify` and `metrics` tell others how the rounds end.
//!
//! Only `leader` and `store` use the controller's own rights. All else acts as the `account` of a ManifestSet.

mod account;
mod context;
#[cfg(test)]
mod crd;
mod dependencies;
mod flux;
mod leader;
mod metrics;
mod notify;
mod options;
mod pace;
mod readings;
mod receiver;
mod reconcile;
mod secrets;
mod shared;
mod signing;
mod store;
mod watches;

use std::sync::Arc;

use capstan_api::{Call, Channel, Channels, Result};
use capstan_kube::Connector;
use capstan_wire::{Hosts, misconfigured};
use futures::future::OptionFuture;
use parking_lot::Mutex;
use tokio::{net::TcpListener, sync::Semaphore};

pub use crate::options::Options;
use crate::{
    context::{Context, Leader},
    notify::Notifier,
    secrets::Secrets,
    store::Store,
    watches::Watches,
};

/// How many statuses are written at once for sets that a revision has not touched.
const CHORES: usize = 2;

/// Keeps the ManifestSets of `namespace`, or of all if it is empty, until `stop` completes or the Lease is lost.
///
/// `connector` must reach the same cluster as the services behind `channels` and `history`.
pub async fn run(
    options: Options,
    namespace: String,
    connector: Connector,
    (channels, history): (Channels, Channel),
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let hosts = Hosts::parse(&options.notify_hosts, "notify", "--notify-host")?;
    let bind = |address| async move {
        TcpListener::bind(address).await.map_err(|error| misconfigured(format!("cannot listen on {address}: {error}")))
    };
    let listener = OptionFuture::from(options.receiver_listen.map(bind)).await.transpose()?;
    let own = connector.connect(&Call::default()).await?;
    let (store, secrets) = (Store::new(own.clone()), Arc::new(Secrets::new(connector.clone())));
    let context = Arc::new(Context {
        turns: Semaphore::new(options.workers.into()),
        chores: Semaphore::new(CHORES),
        watches: Arc::new(Watches::new(connector.clone())),
        notifier: Arc::new(Notifier::new(hosts, options.cluster_name.clone(), secrets.clone(), store.clone())),
        leader: Mutex::new(Leader::Other(None)),
        readings: Default::default(),
        artifacts: Default::default(),
        dependencies: Default::default(),
        store,
        secrets,
        options,
        channels,
        history,
        connector,
    });
    let address = listener.as_ref().and_then(|listener| listener.local_addr().ok());
    let receiving = OptionFuture::from(listener.map(|listener| receiver::serve(listener, context.clone())));
    tokio::select! {
        end = leader::lead(context, own, namespace, address, stop) => end,
        Some(never) = receiving => match never {},
    }
}
