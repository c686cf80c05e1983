//! A build's own threads, so that a slow [`Host`](crate::Host) holds up no other build.

use std::{
    sync::OnceLock,
    time::{Duration, Instant},
};

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

/// Most builds are over by then, sooner than threads would have paid for their start.
const ALONE_FOR: Duration = Duration::from_millis(1);
const MOST_THREADS: usize = 8;
/// A thread that waits takes on other work, on top of its own stack.
const STACK_BYTES: usize = 16 << 20;

pub(crate) struct Threads {
    began: Instant,
    /// `None` inside if there is one core, or no thread could be started.
    pool: OnceLock<Option<ThreadPool>>,
}

impl Threads {
    pub(crate) fn new() -> Self {
        Self { began: Instant::now(), pool: OnceLock::new() }
    }

    fn pool(&self) -> Option<&ThreadPool> {
        let start = || {
            let cores = std::thread::available_parallelism().ok().filter(|cores| cores.get() > 1)?;
            ThreadPoolBuilder::new().num_threads(cores.get().min(MOST_THREADS)).stack_size(STACK_BYTES).build().ok()
        };
        self.pool.get().or_else(|| (self.began.elapsed() > ALONE_FOR).then(|| self.pool.get_or_init(start)))?.as_ref()
    }

    fn running(&self) -> Option<&ThreadPool> {
        self.pool.get()?.as_ref()
    }

    /// How many threads are at work.
    pub(crate) fn count(&self) -> usize {
        self.running().map_or(1, ThreadPool::current_num_threads)
    }

    /// The result of `task` for each item, in order. A thread takes at least `batch` items at a time.
    pub(crate) fn map<I: Send, O: Send>(
        &self,
        mut items: impl ExactSizeIterator<Item = I>,
        batch: usize,
        task: impl Fn(I) -> O + Sync,
    ) -> Vec<O> {
        let mut done = Vec::with_capacity(items.len());
        while items.len() > 0 {
            if items.len() / 2 >= batch
                && let Some(pool) = self.pool()
            {
                let rest: Vec<I> = items.by_ref().collect();
                pool.install(|| done.par_extend(rest.into_par_iter().with_min_len(batch).map(&task)));
            }
            done.extend(items.next().map(&task));
        }
        done
    }

    /// Drops `garbage` without making the caller wait, if there is a thread to do it.
    pub(crate) fn discard(self, garbage: impl Send + 'static) {
        if let Some(pool) = self.running() {
            pool.spawn(move || drop(garbage));
        }
    }
}
