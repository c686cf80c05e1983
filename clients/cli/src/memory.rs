//! The allocator.
//!
//! It takes no huge pages: one live byte keeps all 2 MiB of one resident, and in a virtual machine the first touch of
//! one can take longer than a whole small build.

use std::{thread, time::Duration};

use tokio::{runtime::Handle, time::sleep};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RETURN_INTERVAL: Duration = Duration::from_secs(5);
const HOLD: Duration = Duration::from_millis(1);

/// Keeps the allocator from returning its memory piece by piece, now that the process ends.
pub fn abandon() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, -1);
}

/// Makes a process that lives long shrink again after a burst of work.
///
/// By itself, the allocator returns a thread's freed memory only in the course of that thread's later allocations.
pub async fn keep_returning() {
    loop {
        sleep(RETURN_INTERVAL).await;
        for _ in 0..Handle::current().metrics().num_workers() {
            tokio::spawn(async {
                // This holds one worker, so that the next task goes to another.
                thread::sleep(HOLD);
                mimalloc::collect(true);
            });
        }
    }
}
