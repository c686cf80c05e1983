//! The latest state of one source.

use std::{
    fmt::Debug,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicI64, Ordering::SeqCst},
    },
    time::Duration,
};

use capstan_api::{Reason, Result};
use tokio::{sync::watch, time::sleep};

use super::Api;

const AFTER_AN_OUTAGE: Duration = Duration::from_secs(2);
const AFTER_A_FAILURE: Duration = Duration::from_secs(15);

/// Something that pages read. Two with the same `Debug` are the same.
pub trait Source: Debug + Send + Sync + 'static {
    type Value: Send + Sync + 'static;

    /// How soon it is read again once `fill` has succeeded. `None` for what never changes.
    const AGAIN: Option<Duration> = Some(AFTER_AN_OUTAGE);

    /// Publishes the value, and for a watch each later one.
    fn fill(&self, api: &Api, feed: &Feed<Self::Value>) -> impl Future<Output = Result<()>> + Send;
}

/// A number that is higher than any before it, those of an earlier process included.
pub fn tick() -> i64 {
    static CLOCK: LazyLock<AtomicI64> = LazyLock::new(|| AtomicI64::new(jiff::Timestamp::now().as_microsecond()));
    CLOCK.fetch_add(1, SeqCst)
}

pub struct Feed<T> {
    /// The tick at which it was made.
    pub id: i64,
    /// The tick of its last change. It moves after the state, so whoever reads it first misses nothing.
    pub version: Arc<AtomicI64>,
    pub state: watch::Sender<Option<Result<Arc<T>>>>,
    pulse: watch::Sender<()>,
}

impl<T> Feed<T> {
    pub fn new(pulse: watch::Sender<()>) -> Self {
        Self { id: tick(), version: Arc::default(), state: watch::Sender::new(None), pulse }
    }

    pub fn publish(&self, value: T) {
        self.put(Ok(Arc::new(value)));
    }

    fn put(&self, state: Result<Arc<T>>) {
        self.state.send_replace(Some(state));
        self.version.store(tick(), SeqCst);
        self.pulse.send_replace(());
    }

    /// Keeps it filled, through failures.
    pub async fn run<S: Source<Value = T>>(&self, source: S, api: Api) {
        loop {
            let pause = match (source.fill(&api, self).await, S::AGAIN) {
                (Ok(()), None) => return,
                (Ok(()), Some(pause)) => pause,
                (Err(error), _) => {
                    let is_passing = matches!(error.reason(), Reason::Unavailable | Reason::NotFound);
                    if !matches!(&*self.state.borrow(), Some(Err(known)) if *known == error) {
                        self.put(Err(error));
                    }
                    if is_passing { AFTER_AN_OUTAGE } else { AFTER_A_FAILURE }
                }
            };
            sleep(pause).await;
        }
    }
}
