//! The allocator. It is tuned for a command's short life, so a server tunes it again.

use std::{thread, time::Duration};

use tokio::{runtime::Handle, time::sleep};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RETURN_INTERVAL: Duration = Duration::from_secs(5);
const HOLD: Duration = Duration::from_millis(1);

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

/// One live byte keeps all 2 MiB of a huge page resident. Call it before other threads start.
pub fn forgo_huge_pages() {
    mimalloc::option_set(mimalloc::sys::mi_option_allow_thp, 0);
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code, reason = "the standard library has no prctl")]
    // SAFETY: this request takes only numbers, and touches no memory.
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 1_usize, 0_usize, 0_usize, 0_usize);
    }
}
