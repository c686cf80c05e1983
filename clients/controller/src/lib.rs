//! The controller for ManifestSets. It is a client of the services, and applies nothing itself.
//!
//! - `manifest_set` has the stored types, from which the CRD is generated.
//! - `leader` holds the Lease of a shard, and gives each of its ManifestSets a task, which runs `reconcile`.
//! - `store` writes the status, the finalizer and the Events.
//! - `watches` wake a reconciler when a member or an input of its set changes.
//!
//! Only `leader` and `store` use the controller's own rights. All else acts as the `account` of a ManifestSet.

mod account;
mod context;
mod leader;
mod manifest_set;
mod options;
mod reconcile;
mod store;
mod watches;

use std::sync::Arc;

use capstan_api::{Call, Channels, Result};
use capstan_kube::Connector;
use tokio::sync::Semaphore;

pub use crate::options::Options;
use crate::{context::Context, store::Store, watches::Watches};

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
