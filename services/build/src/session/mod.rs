//! What all the stages of one build share: who asked, what it may reach, what it has spent, and whether to go on.

pub(crate) mod answers;
pub(crate) mod charts;
pub(crate) mod limits;
pub(crate) mod listing;
pub(crate) mod reads;
pub(crate) mod rights;
pub(crate) mod settings;
pub(crate) mod waiter;

use std::{sync::Arc, time::Instant};

use capstan_api::{Call, Result};
use capstan_kube::Connector;
use parking_lot::Mutex;

use self::{
    answers::{Question, Since},
    limits::Budget,
    reads::Reads,
    rights::Rights,
    settings::Settings,
    waiter::Waiter,
};

/// One build. It lives on a thread of its own, and waits for I/O through [`Session::wait`].
pub(crate) struct Session {
    pub settings: Arc<Settings>,
    pub rights: Rights,
    pub waiter: Waiter,
    /// Whether the result is for a cluster.
    pub deployable: bool,
    pub charts: charts::Charts,
    /// From when on the answers of remote hosts are new enough.
    pub since: Since,
    /// Whether the caller will be back for the same source, so that unpacked archives are worth keeping.
    pub follows: bool,
    /// What is needed to record and compare inputs, if the caller asks for either.
    pub request: Option<Asked>,
    pub reads: Reads,
    pub head: Mutex<Head>,
    pub fetches: Budget,
    pub objects: Budget,
    bytes: Budget,
    files: Budget,
}

/// What a request says about inputs.
#[derive(Clone)]
pub(crate) struct Asked {
    pub digest: String,
    pub known_inputs: Vec<u8>,
}

/// What the first message of the reply says.
#[derive(Default)]
pub(crate) struct Head {
    pub revisions: Vec<String>,
    pub signers: Vec<String>,
    pub inputs: Vec<u8>,
    pub unchanged: bool,
}

impl Session {
    pub fn new(settings: Arc<Settings>, connector: Connector, call: Call, deployable: bool) -> Self {
        Self::waiting_by(Waiter::new(), settings, connector, call, deployable)
    }

    fn waiting_by(waiter: Waiter, settings: Arc<Settings>, connector: Connector, call: Call, deployable: bool) -> Self {
        Self {
            rights: Rights::new(connector, call, settings.local, waiter.clone()),
            settings,
            waiter,
            deployable,
            charts: charts::Charts::default(),
            since: Some(Instant::now()),
            follows: false,
            request: None,
            reads: Reads::default(),
            head: Mutex::default(),
            fetches: Budget::new(limits::FETCHES),
            objects: Budget::new(limits::OBJECTS),
            bytes: Budget::new(limits::READ_BYTES),
            files: Budget::new(limits::READ_FILES),
        }
    }

    /// Another build for the same caller, with limits of its own. It ends when this one does, and any thread can make it.
    pub fn sibling(&self, settings: Arc<Settings>) -> Self {
        let (connector, call) = (self.rights.connector.clone(), self.rights.call().clone());
        Self { since: self.since, ..Self::waiting_by(self.waiter.clone(), settings, connector, call, self.deployable) }
    }

    /// What `ask` gives, unless another build has asked the same question lately enough for this one.
    pub fn share<T: Clone + Send + Sync + 'static>(
        &self,
        question: Question,
        ask: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.share_since(question, self.since, ask)
    }

    /// Likewise, for an answer that may be as old as `since`, because it cannot change.
    pub fn share_since<T: Clone + Send + Sync + 'static>(
        &self,
        question: Question,
        since: Since,
        ask: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.settings.answers.get(&self.waiter, question, (since, self.since), ask)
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
