//! One build: its threads, its caches and its budget.

use std::{
    collections::BTreeSet,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;

use crate::{
    Error, ErrorKind, Host, Location, Options, Output, Target, Warning, config,
    error::{Errors, Result},
    files::Files,
    finish, layer,
    pattern::Patterns,
    schema::Schemas,
    site::Site,
    threads::Threads,
};

/// Renders a kustomization. It blocks, and starts threads of its own once it has run for a millisecond.
pub fn build(host: &dyn Host, target: Target<'_>, options: &Options) -> Result<Output, Vec<Error>> {
    let mut session = Session::new(host, options, Files::default(), Schemas::default());
    let mut result = session.run(target);
    if session.schemas.needs_order() {
        session = Session::new(host, options, session.files, Schemas::ordered());
        result = session.run(target);
    }
    let Session { files, bases, threads, .. } = session;
    let result = result.map_err(|errors| errors.0.into_iter().map(|error| files.add_excerpt(error)).collect());
    threads.discard((files, bases));
    result
}

/// What all the kustomizations of a build share.
pub(crate) struct Session<'a> {
    pub host: &'a dyn Host,
    pub options: &'a Options,
    pub threads: Threads,
    pub files: Files,
    pub schemas: Schemas,
    pub patterns: Patterns,
    pub configs: config::Merger,
    pub bases: layer::Bases,
    evaluations: AtomicUsize,
    written: AtomicUsize,
    /// The first limit that was passed, which stops every thread.
    overrun: OnceLock<Box<Error>>,
    warnings: Mutex<BTreeSet<Warning>>,
}

impl<'a> Session<'a> {
    fn new(host: &'a dyn Host, options: &'a Options, files: Files, schemas: Schemas) -> Self {
        Self {
            host,
            options,
            threads: Threads::new(),
            files,
            schemas,
            patterns: Patterns::default(),
            configs: config::Merger::default(),
            bases: layer::Bases::default(),
            evaluations: AtomicUsize::new(0),
            written: AtomicUsize::new(0),
            overrun: OnceLock::new(),
            warnings: Mutex::default(),
        }
    }

    fn run(&self, target: Target<'_>) -> Result<Output, Errors> {
        let mut site = Site::top(self, target);
        let kustomization = site.kustomization(target.kustomization)?;
        site.origin = (!kustomization.build_metadata.is_empty()).then(Default::default);
        let layer = layer::evaluate(&site, &kustomization, Default::default())?;
        let objects = finish::finish(layer, &kustomization, self)?;
        Ok(Output { objects, warnings: std::mem::take(&mut *self.warnings.lock()).into_iter().collect() })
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
