//! What a build has read: to tell whether the cache has given it all that it should, and for its `inputs`.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{answers::Question, listing::Listing};

/// One thing that the result of a build depends on.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Read {
    /// A look at a path.
    Path(Look, PathBuf),
    /// The data of a ConfigMap or Secret: its kind, namespace and name.
    Data(String, String, String),
    /// The caller's right to keys of the server's.
    Right(String),
    /// A remote base of a kustomization.
    Base { repository: String, reference: Option<String>, submodules: bool, timeout: Duration },
    /// A chart that another depends on.
    Chart { repository: String, name: String, range: String },
    /// Something that only another build could tell a change of, such as a download.
    Other,
}

/// What is learned about a path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Look {
    Type,
    Entries,
    Content,
}

/// A tree that the cache has lent without going through it again.
pub(crate) struct Loan {
    pub question: Question,
    pub top: PathBuf,
    pub listing: Arc<Listing>,
}

#[derive(Default)]
pub(crate) struct Reads {
    /// Most builds are of local files, and need no record.
    wanted: AtomicBool,
    all: Mutex<BTreeSet<Read>>,
    loans: Mutex<Vec<Loan>>,
    /// Whether all that a deferred chart is made of has been read.
    pub covers_chart: AtomicBool,
}

impl Reads {
    /// Keeps a record from now on.
    pub fn start(&self) {
        self.wanted.store(true, Ordering::Relaxed);
    }

    pub fn note(&self, read: impl FnOnce() -> Read) {
        if self.wanted.load(Ordering::Relaxed) {
            self.all.lock().insert(read());
        }
    }

    pub fn look(&self, look: Look, path: &Path) {
        self.note(|| Read::Path(look, path.into()));
    }

    pub fn all(&self) -> BTreeSet<Read> {
        self.all.lock().clone()
    }

    /// Empties the record.
    pub fn restart(&self) {
        self.all.lock().clear();
    }

    pub fn borrow(&self, loan: Loan) {
        self.start();
        self.loans.lock().push(loan);
    }

    /// The borrowed trees in which something that was read is not as it was.
    pub fn damaged(&self) -> Vec<Question> {
        let all = self.all.lock();
        let paths: BTreeSet<_> =
            all.iter().filter_map(|read| if let Read::Path(_, path) = read { Some(path) } else { None }).collect();
        let is_damaged = |Loan { top, listing, .. }: &&Loan| {
            paths.iter().filter_map(|path| path.strip_prefix(top).ok()).any(|inside| !listing.holds(top, inside))
        };
        self.loans.lock().iter().filter(is_damaged).map(|loan| loan.question).collect()
    }
}
