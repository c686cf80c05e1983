//! What all the stages of one build share: who asked, what it may reach, what it has spent, and whether to go on.

pub(crate) mod charts;
pub(crate) mod limits;
pub(crate) mod rights;
pub(crate) mod settings;
pub(crate) mod waiter;

use std::sync::Arc;

use capstan_api::{Call, Result};
use capstan_kube::Connector;

use self::{limits::Budget, rights::Rights, settings::Settings, waiter::Waiter};

/// One build. It lives on a thread of its own, and waits for I/O through [`Session::wait`].
pub(crate) struct Session {
    pub settings: Arc<Settings>,
    pub rights: Rights,
    pub waiter: Waiter,
    /// Whether the result is for a cluster.
    pub deployable: bool,
    pub charts: charts::Charts,
    pub fetches: Budget,
    pub objects: Budget,
    bytes: Budget,
    files: Budget,
}

impl Session {
    pub fn new(settings: Arc<Settings>, connector: Connector, call: Call, deployable: bool) -> Self {
        let waiter = Waiter::new();
        Self {
            rights: Rights::new(connector, call, settings.local, waiter.clone()),
            settings,
            waiter,
            deployable,
            charts: charts::Charts::default(),
            fetches: Budget::new(limits::FETCHES),
            objects: Budget::new(limits::OBJECTS),
            bytes: Budget::new(limits::READ_BYTES),
            files: Budget::new(limits::READ_FILES),
        }
    }

    /// Fails once the caller has left.
    pub fn proceed(&self) -> Result<()> {
        self.waiter.proceed()
    }

    /// Accounts for a file before it is read.
    pub fn admit(&self, bytes: u64) -> Result<()> {
        self.proceed()?;
        limits::FILE_BYTES.check(bytes)?;
        self.files.spend(1)?;
        self.bytes.spend(bytes)
    }

    /// Gives a function that takes back what has been read from now on, so that it can be read once more.
    pub fn rewinder(&self) -> impl Fn() {
        let budgets = [&self.fetches, &self.objects, &self.bytes, &self.files].map(|budget| (budget, budget.spent()));
        move || budgets.iter().for_each(|(budget, spent)| budget.reset(*spent))
    }

    /// Blocks until `future` is done, or drops it when the caller leaves.
    pub fn wait<T>(&self, future: impl Future<Output = Result<T>>) -> Result<T> {
        self.waiter.wait(future)
    }
}
