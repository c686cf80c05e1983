//! The threads on which the engines work: few, started late, and with stacks for deep trees.

use std::{
    sync::OnceLock,
    time::{Duration, Instant},
};

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

const MOST_THREADS: usize = 8;
/// A thread that waits takes on other work, on top of its own stack.
const STACK_BYTES: usize = 16 << 20;

/// A pool that starts when it is first worth it.
pub struct Threads {
    not_before: Instant,
    /// `None` inside if there is one core, or no thread could be started.
    pool: OnceLock<Option<ThreadPool>>,
}

impl Threads {
    /// For this long, the caller's thread does all the work.
    pub fn after(alone_for: Duration) -> Self {
        Self { not_before: Instant::now() + alone_for, pool: OnceLock::new() }
    }

    fn pool(&self) -> Option<&ThreadPool> {
        let start = || {
            let cores = std::thread::available_parallelism().ok().filter(|cores| cores.get() > 1)?;
            ThreadPoolBuilder::new().num_threads(cores.get().min(MOST_THREADS)).stack_size(STACK_BYTES).build().ok()
        };
        self.pool.get().or_else(|| (Instant::now() >= self.not_before).then(|| self.pool.get_or_init(start)))?.as_ref()
    }

    fn running(&self) -> Option<&ThreadPool> {
        self.pool.get()?.as_ref()
    }

    /// How many threads are at work.
    pub fn count(&self) -> usize {
        self.running().map_or(1, ThreadPool::current_num_threads)
    }

    /// The result of `task` for each item, in order. A thread takes at least `batch` items at a time.
    pub fn map<I: Send, O: Send>(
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

    /// Like [`map`](Self::map), for tasks of which a few take most of the time: each is handed out by itself.
    pub fn map_uneven<I: Sync, O: Send>(&self, items: &[I], task: impl Fn(&I) -> O + Sync) -> Vec<O> {
        match self.pool() {
            Some(pool) => pool.install(|| items.par_iter().with_max_len(1).map(&task).collect()),
            None => items.iter().map(task).collect(),
        }
    }

    /// Drops `garbage` without making the caller wait, if there is a thread to do it.
    pub fn discard(self, garbage: impl Send + 'static) {
        if let Some(pool) = self.running() {
            pool.spawn(move || drop(garbage));
        }
    }
}
