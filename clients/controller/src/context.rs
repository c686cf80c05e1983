//! What the reconcilers share.

use std::{net::SocketAddr, sync::Arc};

use capstan_api::{Channel, Channels};
use capstan_kube::Connector;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::{
    dependencies::Dependencies, flux::Artifacts, notify::Notifier, options::Options, readings::Readings,
    secrets::Secrets, store::Store, watches::Watches,
};

pub struct Context {
    pub options: Options,
    pub channels: Channels,
    pub history: Channel,
    pub connector: Connector,
    pub store: Store,
    pub watches: Arc<Watches>,
    pub secrets: Arc<Secrets>,
    pub readings: Readings,
    pub artifacts: Artifacts,
    pub dependencies: Dependencies,
    pub notifier: Arc<Notifier>,
    pub leader: Mutex<Leader>,
    /// A round takes one.
    pub turns: Semaphore,
    /// The write of a status that nobody waits for takes one.
    pub chores: Semaphore,
}

/// Who holds the shard's Lease.
#[derive(Clone, Copy)]
pub enum Leader {
    This,
    /// With the address of its receiver, if that is known.
    Other(Option<SocketAddr>),
}
