//! The stated bounds on one build.

use std::sync::atomic::{AtomicU64, Ordering};

use capstan_api::{Error, Reason, Result};

const MIB: u64 = 1 << 20;

/// The largest file, stream or download.
pub const MAX_FILE_BYTES: u64 = 64 * MIB;

/// Trees are walked recursively, as deep as the limit on nesting.
pub(crate) const STACK_BYTES: usize = 16 << 20;

/// A bound, with the words that say what it counts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limit {
    pub most: u64,
    unit: &'static str,
}

pub(crate) const FILE_BYTES: Limit = Limit { most: MAX_FILE_BYTES, unit: "bytes in one file or download" };
pub(crate) const READ_BYTES: Limit = Limit { most: 128 * MIB, unit: "bytes read by one build" };
pub(crate) const READ_FILES: Limit = Limit { most: 200_000, unit: "files read by one build" };
pub(crate) const ARCHIVE_BYTES: Limit = Limit { most: 256 * MIB, unit: "bytes in an unpacked archive" };
pub(crate) const MANIFEST_BYTES: Limit = Limit { most: 4 * MIB, unit: "bytes in the manifest of an OCI artifact" };
pub(crate) const REPOSITORY_BYTES: Limit = Limit { most: 1024 * MIB, unit: "bytes in a git checkout" };
pub(crate) const GIT_MEMORY: Limit = Limit { most: 1024 * MIB, unit: "bytes of memory for one run of git" };
pub(crate) const TREE_FILES: Limit = Limit { most: 100_000, unit: "files in an archive, checkout or directory" };
pub(crate) const FETCHES: Limit = Limit { most: 1000, unit: "downloads and checkouts by one build" };
pub(crate) const SUBMODULE_DEPTH: Limit = Limit { most: 8, unit: "levels of submodules" };
pub(crate) const OBJECTS: Limit = Limit { most: 100_000, unit: "objects from one build" };
/// Leaves room for the rest of a reply under the 4 MiB that default clients accept.
pub(crate) const OBJECT_BYTES: Limit = Limit { most: 4_000_000, unit: "bytes in one rendered object" };
pub(crate) const OUTPUT_BYTES: Limit = Limit { most: 128 * MIB, unit: "bytes of output from one build" };

impl Limit {
    pub const fn new(most: u64, unit: &'static str) -> Self {
        Self { most, unit }
    }

    pub fn check(self, amount: u64) -> Result<()> {
        if amount <= self.most { Ok(()) } else { Err(self.exceeded()) }
    }

    pub fn exceeded(self) -> Error {
        let most = match self.most % MIB {
            0 => format!("{} MiB", self.most / MIB),
            _ => self.most.to_string(),
        };
        let unit = if most.ends_with("MiB") { self.unit.trim_start_matches("bytes ") } else { self.unit };
        Error::new(Reason::LimitExceeded, format!("past the limit of {most} {unit}"))
    }
}

/// A running total under a [`Limit`].
#[derive(Debug)]
pub(crate) struct Budget {
    limit: Limit,
    spent: AtomicU64,
}

impl Budget {
    pub fn new(limit: Limit) -> Self {
        Self { limit, spent: AtomicU64::new(0) }
    }

    pub fn spent(&self) -> u64 {
        self.spent.load(Ordering::Relaxed)
    }

    pub fn reset(&self, spent: u64) {
        self.spent.store(spent, Ordering::Relaxed);
    }

    pub fn spend(&self, amount: u64) -> Result<()> {
        self.limit.check(self.spent.fetch_add(amount, Ordering::Relaxed).saturating_add(amount))
    }
}
