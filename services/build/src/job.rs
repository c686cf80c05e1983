//! One call's work: who asked, what it has spent, and whether it is still wanted.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use capstan_api::{Call, Error, Reason, Result};
use capstan_kube::Connector;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::{
    Settings,
    limits::{self, Budget},
    rights::Rights,
};

/// The context of one build. It lives on a thread of its own, and waits for I/O through [`Job::wait`].
pub(crate) struct Job {
    pub settings: Arc<Settings>,
    pub call: Call,
    pub rights: Rights,
    /// The same as `cancel`, for the engine.
    pub stopped: Arc<AtomicBool>,
    cancel: CancellationToken,
    pub fetches: Budget,
    pub objects: Budget,
    bytes: Budget,
    files: Budget,
    runtime: Handle,
}

impl Job {
    pub fn new(settings: Arc<Settings>, connector: Connector, call: Call) -> Self {
        Self {
            settings,
            call,
            rights: Rights::new(connector),
            stopped: Arc::default(),
            cancel: CancellationToken::new(),
            fetches: Budget::new(limits::FETCHES),
            objects: Budget::new(limits::OBJECTS),
            bytes: Budget::new(limits::READ_BYTES),
            files: Budget::new(limits::READ_FILES),
            runtime: Handle::current(),
        }
    }

    /// Fails once the caller has left.
    pub fn proceed(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(cancelled()) } else { Ok(()) }
    }

    /// Accounts for a file before it is read.
    pub fn admit(&self, bytes: u64) -> Result<()> {
        self.proceed()?;
        limits::FILE_BYTES.check(bytes)?;
        self.files.spend(1)?;
        self.bytes.spend(bytes)
    }

    /// Blocks until `work` is done, or drops it when the caller leaves.
    pub fn wait<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.runtime.block_on(self.cancel.run_until_cancelled(work)).unwrap_or_else(|| Err(cancelled()))
    }
}

/// Ends a job when it is dropped.
pub(crate) struct Stop(pub Arc<Job>);

impl Drop for Stop {
    fn drop(&mut self) {
        self.0.stopped.store(true, Ordering::Relaxed);
        self.0.cancel.cancel();
    }
}

fn cancelled() -> Error {
    Error::new(Reason::Cancelled, "the caller has left")
}
