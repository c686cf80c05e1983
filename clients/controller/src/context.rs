//! What the reconcilers share.

use std::sync::Arc;

use capstan_api::Channels;
use capstan_kube::Connector;
use tokio::sync::Semaphore;

use crate::{options::Options, store::Store, watches::Watches};

pub struct Context {
    pub options: Options,
    pub channels: Channels,
    pub connector: Connector,
    pub store: Store,
    pub watches: Arc<Watches>,
    pub turns: Semaphore,
}
