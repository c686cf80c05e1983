//! Work on threads of this call's own.

use std::{
    num::NonZero,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use tracing::Span;

use crate::session::limits::STACK_BYTES;

pub(super) fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// The result of `task` for each item, in order. A task may block.
pub(super) fn map<I: Sync, O: Send>(threads: usize, items: &[I], task: impl Fn(&I) -> O + Sync) -> Vec<O> {
    let (next, span) = (AtomicUsize::new(0), Span::current());
    let work = || {
        let _entered = span.enter();
        let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        places.map_while(|place| Some((place, task(items.get(place)?)))).collect::<Vec<_>>()
    };
    let mut done = thread::scope(|scope| {
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads.min(items.len())).filter_map(start).collect();
        let mut done = work();
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|(place, _)| *place);
    done.into_iter().map(|(_, result)| result).collect()
}
