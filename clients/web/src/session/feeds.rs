//! The feeds of one session. Each starts when a page first reads it, and ends when none has for a while.

use std::{
    any::Any,
    collections::{BTreeMap, HashMap},
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::SeqCst},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{sync::watch, time::Instant};
use tokio_util::task::AbortOnDropHandle;

use super::{Api, Feed, Source};

/// A page in view is fetched every half minute.
const LINGER: Duration = Duration::from_secs(75);
/// For the record of a run, which cannot be read again.
const KEEP: Duration = Duration::from_secs(3600);
/// Fewer than the calls that a server allows one caller.
const MOST: usize = 160;

#[derive(Default)]
pub struct Feeds {
    entries: Mutex<HashMap<String, Entry>>,
    /// Changes whenever a feed has.
    pub pulse: watch::Sender<()>,
}

struct Entry {
    feed: Arc<dyn Any + Send + Sync>,
    id: i64,
    version: Arc<AtomicI64>,
    until: Instant,
    /// `None` for the record of a run.
    filling: Option<AbortOnDropHandle<()>>,
}

impl Feeds {
    pub fn open<S: Source>(&self, source: S, api: &Api) -> Arc<Feed<S::Value>> {
        let (key, mut entries) = (format!("{source:?}"), self.entries.lock());
        if let Some(feed) = entries.get_mut(&key).and_then(Entry::touch) {
            return feed;
        }
        if entries.len() >= MOST {
            let oldest = entries.values().map(|entry| entry.until).min();
            entries.retain(|_, entry| Some(entry.until) != oldest);
        }
        let (feed, api) = (Arc::new(Feed::new(self.pulse.clone())), api.clone());
        let filled = feed.clone();
        let filling = AbortOnDropHandle::new(tokio::spawn(async move { filled.run(source, api).await }));
        entries.insert(key, Entry::new(&feed, LINGER, Some(filling)));
        feed
    }

    /// Has `source` read anew by the next page that needs it.
    pub fn forget(&self, source: &impl Source) {
        self.entries.lock().remove(&format!("{source:?}"));
    }

    /// A feed that its maker fills. [`Self::recorded`] finds it by its id.
    pub fn record<T: Send + Sync + 'static>(&self) -> Arc<Feed<T>> {
        let feed = Arc::new(Feed::new(self.pulse.clone()));
        self.entries.lock().insert(feed.id.to_string(), Entry::new(&feed, KEEP, None));
        feed
    }

    pub fn recorded<T: Send + Sync + 'static>(&self, id: i64) -> Option<Arc<Feed<T>>> {
        self.entries.lock().get_mut(&id.to_string())?.touch()
    }

    /// The version of each, by its id.
    pub fn versions(&self) -> BTreeMap<i64, i64> {
        self.entries.lock().values().map(|entry| (entry.id, entry.version.load(SeqCst))).collect()
    }

    /// Ends those that nobody reads, and says whether any is left.
    pub fn sweep(&self) -> bool {
        let mut entries = self.entries.lock();
        entries.retain(|_, entry| entry.until > Instant::now());
        !entries.is_empty()
    }

    /// Ends every watch.
    pub fn stop(&self) {
        self.entries.lock().retain(|_, entry| entry.filling.is_none());
        self.pulse.send_replace(());
    }
}

impl Entry {
    fn new<T: Send + Sync + 'static>(
        feed: &Arc<Feed<T>>,
        life: Duration,
        filling: Option<AbortOnDropHandle<()>>,
    ) -> Self {
        Self { feed: feed.clone(), id: feed.id, version: feed.version.clone(), until: Instant::now() + life, filling }
    }

    fn touch<T: Send + Sync + 'static>(&mut self) -> Option<Arc<Feed<T>>> {
        self.until = self.until.max(Instant::now() + LINGER);
        self.feed.clone().downcast().ok()
    }
}
