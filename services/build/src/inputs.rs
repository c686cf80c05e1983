//! Tells that a new revision changes nothing of what an earlier build read, without another build.
//!
//! The caller keeps a list of those reads, with a digest of the request and one of what they gave. To check it, the
//! reads are made again. The list comes from the caller, so each is confined as it would be in a build.

use std::{
    collections::{BTreeSet, HashSet},
    fs,
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
    sync::atomic::Ordering,
};

use capstan_api::{
    Reason,
    build::v1::{BuildRequest, Source},
};
use capstan_kustomize::GitUrl;
use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};

use crate::{
    fetch::{Fetcher, archive::digest_of, repository::ChartRef},
    session::{
        Session,
        reads::{Look, Read},
    },
};

/// A longer list is not given, so that it fits in a message.
const MOST_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Inputs {
    request: String,
    /// With paths from the top of the source's tree.
    reads: BTreeSet<Read>,
    results: String,
}

/// A digest of `request`, but for what only says which revision is meant, and how to find it.
pub(crate) fn digest(request: &BuildRequest) -> String {
    let mut bare = BuildRequest { max_age: None, record_inputs: false, known_inputs: Vec::new(), ..request.clone() };
    if let Some(Source { archive, digest, pinned_revision, .. }) = &mut bare.source {
        (*archive, *digest, *pinned_revision) = Default::default();
    }
    let mut fields = serde_json::to_value(bare).unwrap_or_default();
    fields.sort_all_objects();
    digest_of(format!("{} {fields}", env!("CARGO_PKG_VERSION")).as_bytes())
}

/// The tree of a source, in which reads are made again.
pub(crate) struct Replay<'a, 'b> {
    pub session: &'a Session,
    pub fetcher: &'a Fetcher<'b>,
    pub top: &'a Path,
    /// The request's [`digest`].
    pub request: &'a str,
}

impl Replay<'_, '_> {
    /// Whether all that `known` lists gives what it gave then.
    #[tracing::instrument(name = "compare inputs", skip_all)]
    pub fn holds(&self, known: &[u8]) -> bool {
        let known = serde_json::from_slice::<Inputs>(known).ok().filter(|known| known.request == self.request);
        let holds = known.is_some_and(|known| self.results(&known.reads) == Some(known.results));
        if !holds {
            self.session.reads.restart();
        }
        holds
    }

    /// The inputs of the build that has just read the tree. `None` if they do not tell all that it depends on.
    pub fn record(&self) -> Option<Vec<u8>> {
        let Session { reads, rights, charts, .. } = self.session;
        if charts.seen.lock().any && !reads.covers_chart.load(Ordering::Relaxed) {
            return None;
        }
        // The files of a remote base are covered by its commit.
        let relative = |read| match read {
            Read::Path(look, path) => Some(Read::Path(look, path.strip_prefix(self.top).ok()?.into())),
            other => Some(other),
        };
        let reads = reads.all().into_iter().filter_map(relative).chain(rights.reads()).collect();
        let inputs = Inputs { request: self.request.into(), results: self.results(&reads)?, reads };
        serde_json::to_vec(&inputs).ok().filter(|bytes| bytes.len() <= MOST_BYTES)
    }

    fn results(&self, reads: &BTreeSet<Read>) -> Option<String> {
        let (rewind, mut sum, mut real) = (self.session.rewinder(), Context::new(&SHA256), HashSet::new());
        let all = reads.iter().try_for_each(|read| {
            let result = self.result(read, &mut real)?;
            sum.update(&result.len().to_be_bytes());
            sum.update(&result);
            Some(())
        });
        rewind();
        all.map(|()| hex::encode(sum.finish()))
    }

    fn result(&self, read: &Read, real: &mut HashSet<PathBuf>) -> Option<Vec<u8>> {
        let Self { session, fetcher, .. } = self;
        session.proceed().ok()?;
        match read.clone() {
            Read::Path(look, inside) => self.look(look, &inside, real),
            Read::Data(kind, namespace, name) => match session.rights.data(&kind, &namespace, &name) {
                Err(error) if error.reason() == Reason::NotFound => Some(Vec::new()),
                data => serde_json::to_vec(&data.ok()?).ok(),
            },
            Read::Right(name) => session.rights.may_use(&name).ok().map(|()| Vec::new()),
            Read::Base { repository, reference, submodules, timeout } => {
                let base = GitUrl { repository, reference, subdirectory: String::new(), submodules, timeout };
                Some(fetcher.checkout(&base).ok()?.revision.into())
            }
            Read::Chart { repository, name, range } => Some(
                fetcher.chart_revision(&ChartRef { repository: &repository, name: &name, range: &range }).ok()?.into(),
            ),
            Read::Other => None,
        }
    }

    fn look(&self, look: Look, inside: &Path, real: &mut HashSet<PathBuf>) -> Option<Vec<u8>> {
        if !inside.components().all(|step| matches!(step, Component::Normal(_))) {
            return None;
        }
        // No link is followed: a build goes through one by looking at it, and then at where it leads.
        let above: Vec<_> = inside.ancestors().skip(1).take_while(|above| !real.contains(*above)).collect();
        for directory in above.into_iter().rev() {
            fs::symlink_metadata(self.top.join(directory)).ok().filter(fs::Metadata::is_dir)?;
            real.insert(directory.into());
        }
        let path = self.top.join(inside);
        self.session.reads.look(look, &path);
        let mark = |kind: fs::FileType| [kind.is_dir(), kind.is_file(), kind.is_symlink()].map(u8::from);
        match (look, fs::symlink_metadata(&path).ok()) {
            (Look::Type, None) => Some(Vec::new()),
            (Look::Type, Some(found)) => {
                let target = found.is_symlink().then(|| fs::read_link(&path)).transpose().ok()?.unwrap_or_default();
                Some([&mark(found.file_type()), target.as_os_str().as_bytes()].concat())
            }
            (Look::Entries, Some(found)) if found.is_dir() => {
                let line = |entry: fs::DirEntry| {
                    Some([entry.file_name().as_bytes(), b"/", &mark(entry.file_type().ok()?)].concat())
                };
                let lines: Option<BTreeSet<_>> = fs::read_dir(&path).ok()?.map(|entry| line(entry.ok()?)).collect();
                Some(lines?.into_iter().flatten().collect())
            }
            (Look::Content, Some(found)) if found.is_file() => {
                self.session.admit(found.len()).ok()?;
                fs::read(&path).ok()
            }
            _ => None,
        }
    }
}
