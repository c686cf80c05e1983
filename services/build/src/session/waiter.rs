//! How a build's own thread waits for I/O, and learns that its caller has left.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use capstan_api::{Error, Reason, Result};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub(crate) struct Waiter {
    /// The same as `cancel`, for the engines.
    pub stopped: Arc<AtomicBool>,
    cancel: CancellationToken,
    runtime: Handle,
}

impl Waiter {
    pub fn new() -> Self {
        Self { stopped: Arc::default(), cancel: CancellationToken::new(), runtime: Handle::current() }
    }

    pub fn proceed(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(cancelled()) } else { Ok(()) }
    }

    pub fn wait<T>(&self, future: impl Future<Output = Result<T>>) -> Result<T> {
        self.runtime.block_on(self.cancel.run_until_cancelled(future)).unwrap_or_else(|| Err(cancelled()))
    }
}

/// Cancels a build when it is dropped.
pub(crate) struct Stop(pub Waiter);

impl Drop for Stop {
    fn drop(&mut self) {
        self.0.stopped.store(true, Ordering::Relaxed);
        self.0.cancel.cancel();
    }
}

fn cancelled() -> Error {
    Error::new(Reason::Cancelled, "the caller has left")
}
