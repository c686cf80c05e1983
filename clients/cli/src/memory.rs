//! The allocator. It is tuned for a command's short life, so a server tunes it again.

use std::{thread, time::Duration};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RETURN_INTERVAL: Duration = Duration::from_secs(5);

/// Makes a process that lives long shrink again after a burst of work. Call it before other threads start.
pub fn stay_small() {
    forgo_huge_pages();
    // By itself, the allocator returns freed memory only in the course of later allocations.
    thread::spawn(|| {
        loop {
            thread::sleep(RETURN_INTERVAL);
            mimalloc::collect(true);
        }
    });
}

/// One live byte keeps all 2 MiB of a huge page resident.
fn forgo_huge_pages() {
    mimalloc::option_set(mimalloc::sys::mi_option_allow_thp, 0);
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code, reason = "the standard library has no prctl")]
    // SAFETY: this request takes only numbers, and touches no memory.
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 1_usize, 0_usize, 0_usize, 0_usize);
    }
}
