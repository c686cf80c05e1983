//! One build: its threads, its caches and its budget.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use capstan_threads::Threads;
use parking_lot::Mutex;

use crate::{
    error::{Error, ErrorKind, Location, Result, Warning},
    host::Host,
    kinds::{config::merger::Merger, schema::Schemas},
    options::Options,
    parse::files::Files,
    syntax::pattern::Patterns,
};

/// Most builds are over by then, sooner than threads would have paid for their start.
const ALONE_FOR: Duration = Duration::from_millis(1);

/// What all the kustomizations of a build share.
pub(crate) struct Session<'a> {
    pub host: &'a dyn Host,
    pub options: &'a Options,
    /// Its own, so that a slow host holds up no other build.
    pub threads: Threads,
    pub files: Files,
    pub schemas: Schemas,
    pub patterns: Patterns,
    pub configs: Merger,
    /// The names in each kustomization's `images` that matched an image.
    pub matched_images: Mutex<BTreeMap<Arc<Path>, Vec<String>>>,
    evaluations: AtomicUsize,
    written: AtomicUsize,
    /// The first limit that was passed, which stops every thread.
    overrun: OnceLock<Box<Error>>,
    warnings: Mutex<BTreeSet<Warning>>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(host: &'a dyn Host, options: &'a Options, files: Files, schemas: Schemas) -> Self {
        Self {
            host,
            options,
            threads: Threads::after(ALONE_FOR),
            files,
            schemas,
            patterns: Patterns::default(),
            configs: Merger::default(),
            matched_images: Mutex::default(),
            evaluations: AtomicUsize::new(0),
            written: AtomicUsize::new(0),
            overrun: OnceLock::new(),
            warnings: Mutex::default(),
        }
    }

    pub(crate) fn take_warnings(&self) -> Vec<Warning> {
        std::mem::take(&mut *self.warnings.lock()).into_iter().collect()
    }

    pub(crate) fn warn(&self, location: Location, message: String) {
        self.warnings.lock().insert(Warning { location, message });
    }

    /// Fails if the build should not go on.
    pub(crate) fn checkpoint(&self) -> Result {
        if self.options.cancel.load(Relaxed) || self.schemas.needs_order() {
            return Err(Error::new(ErrorKind::Cancelled, "the build was cancelled"));
        }
        self.overrun.get().cloned().map_or(Ok(()), Err)
    }

    fn within(&self, used: usize, limit: usize, what: &str) -> Result {
        if used <= limit {
            return Ok(());
        }
        Err(self
            .overrun
            .get_or_init(|| Error::new(ErrorKind::Limit, format!("the build has more than {limit} {what}")))
            .clone())
    }

    /// Counts the evaluation of a kustomization that is `depth` levels down.
    pub(crate) fn count_evaluation(&self, depth: usize) -> Result {
        let limits = &self.options.limits;
        self.within(depth, limits.depth, "levels of kustomizations")?;
        self.within(self.evaluations.fetch_add(1, Relaxed) + 1, limits.kustomizations, "kustomizations to evaluate")?;
        self.checkpoint()
    }

    pub(crate) fn check_size(&self, objects: usize, bytes: usize) -> Result {
        self.within(objects, self.options.limits.objects, "objects")?;
        self.within(bytes, self.options.limits.bytes, "bytes of objects")
    }

    pub(crate) fn check_nesting(&self, depth: usize) -> Result {
        self.within(depth, self.options.limits.yaml.depth, "levels of nesting in an object")
    }

    /// Counts bytes that a step is about to add to an object.
    pub(crate) fn count_written(&self, bytes: usize) -> Result {
        self.check_size(0, self.written.fetch_add(bytes, Relaxed).saturating_add(bytes))
    }
}
