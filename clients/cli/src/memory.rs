//! The allocator.
//!
//! It takes no huge pages: one live byte keeps all 2 MiB of one resident, and in a virtual machine the first touch of
//! one can take longer than a whole small build.

use std::{convert::Infallible, ffi::c_long, thread, time::Duration};

use tokio::{
    runtime::{Builder, Handle},
    time::sleep,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RETURN_INTERVAL: Duration = Duration::from_secs(5);
const HOLD: Duration = Duration::from_millis(1);
/// Freed pages go back to the system after four times this long. The allocator's own delay is a second.
const PURGE_DELAY_MS: c_long = 50;
const IDLE_THREAD_LIFE: Duration = Duration::from_secs(1);

/// Keeps the allocator from returning its memory piece by piece, now that the process ends.
pub fn abandon() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, -1);
}

/// Makes a process that lives long hold on to less of what it has freed.
pub fn hold_little(runtime: &mut Builder) {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MS);
    // A thread keeps its partly used pages for as long as it lives.
    runtime.thread_keep_alive(IDLE_THREAD_LIFE);
}

/// Makes such a process shrink again after a burst of work. The main thread has to run this.
///
/// By itself, the allocator returns a thread's freed memory only in the course of that thread's later allocations.
pub async fn keep_returning() -> Infallible {
    loop {
        sleep(RETURN_INTERVAL).await;
        mimalloc::collect(true);
        for _ in 0..Handle::current().metrics().num_workers() {
            tokio::spawn(async {
                // This holds one worker, so that the next task goes to another.
                thread::sleep(HOLD);
                mimalloc::collect(true);
            });
        }
    }
}
