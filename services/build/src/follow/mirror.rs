//! Sources that are taken from this machine in place of their URLs.

use std::sync::{Arc, OnceLock};

use capstan_api::{Error, Reason, Result};
use capstan_template::semver::Version;
use capstan_yaml::{Dialect, Limits};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{
    repository::{
        git::Git,
        snapshot::{Item, Snapshot, Spot, split},
    },
    wanted::Reference,
};
use crate::{
    chart::faults::from_chart,
    fetch::versions::{newest_chart, newest_tag},
    session::Session,
};

/// What one thread works out while the others that need it wait.
pub(super) type Slot<T> = Arc<OnceLock<Result<T>>>;

/// A git repository of this machine, at any of its commits.
pub(super) struct Commits {
    pub git: Git,
    label: String,
    known: Mutex<HashMap<Reference, Slot<Arc<Shelf>>>>,
}

impl Commits {
    pub fn new(git: Git, label: String) -> Self {
        Self { git, label, known: Mutex::default() }
    }

    /// The files at `reference`. The fault is `NotFound` if the repository lacks it.
    pub fn at(&self, session: &Session, reference: &Reference) -> Result<Arc<Shelf>> {
        let slot = self.known.lock().entry(reference.clone()).or_default().clone();
        let list = async {
            let (name, start): (String, &[&str]) = match reference {
                Reference::Branch(name) if name.is_empty() => ("HEAD".into(), &[""]),
                Reference::Branch(name) | Reference::Named(name) => (name.clone(), &["", "origin/"]),
                Reference::Pinned(name) if name.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                    (name.clone(), &["refs/tags/", ""])
                }
                Reference::Pinned(name) => (name.trim_start_matches("refs/tags/").into(), &["refs/tags/"]),
                Reference::Range(range) => {
                    (newest_tag(&self.git.tags(session).await?, |tag| tag, range)?.clone(), &["refs/tags/"])
                }
            };
            // git would also take a way to a commit, such as `:/text` or `@{1}`.
            for start in start.iter().filter(|_| !name.contains([':', '{', '^', '~'])) {
                if let Some(commit) = self.git.find(session, &format!("{start}{name}")).await? {
                    let mut snapshot = self.git.snapshot(session, &commit).await?;
                    snapshot.label = if self.label.is_empty() { format!("{name}:") } else { self.label.clone() };
                    return Ok(Arc::new(Shelf::new(snapshot.into())));
                }
            }
            Err(Error::new(Reason::NotFound, format!("the repository on this machine lacks {name:?}")))
        };
        slot.get_or_init(|| session.wait(list)).clone()
    }

    /// A chart at the head, or else at a tag that is named after its version.
    pub fn chart(&self, session: &Session, name: &str, range: &str) -> Result<Spot> {
        self.at(session, &Reference::Branch(String::new()))?.chart(name, range).or_else(|error| {
            let version = range.trim_start_matches('v');
            let tags =
                [format!("{name}-{version}"), format!("{name}/{version}"), format!("v{version}"), version.into()];
            let tagged = |tag| self.at(session, &Reference::Pinned(tag))?.chart(name, range);
            tags.into_iter().find_map(|tag| tagged(tag).ok()).ok_or(error)
        })
    }
}

/// Files among which charts are looked for, at any depth.
pub(super) struct Shelf {
    pub spot: Spot,
    /// The version and the path of each, by name.
    charts: OnceLock<HashMap<String, Vec<(String, String)>>>,
    unpacked: Mutex<HashMap<String, Spot>>,
}

impl Shelf {
    pub fn new(spot: Spot) -> Self {
        Self { spot, charts: OnceLock::new(), unpacked: Mutex::default() }
    }

    /// Another version than the one that is asked for is never given: a change of version would look like none.
    pub fn chart(&self, name: &str, range: &str) -> Result<Spot> {
        let known = self.charts.get_or_init(|| self.search()).get(name).map(Vec::as_slice).unwrap_or_default();
        let (_, path) = newest_chart(known, |(version, _)| version, range, name).map_err(|error| {
            error.map(|mut fault| {
                fault.message = fault.message.replace("the repository", "the mirror");
                fault
            })
        })?;
        let snapshot = self.spot.snapshot.clone();
        if snapshot.is_directory(path) {
            return Ok(Spot { snapshot, path: path.clone() });
        }
        let mut unpacked = self.unpacked.lock();
        if !unpacked.contains_key(path) {
            unpacked.insert(path.clone(), unpack(&snapshot.read(path)?, name)?);
        }
        Ok(unpacked[path].clone())
    }

    fn search(&self) -> HashMap<String, Vec<(String, String)>> {
        let snapshot = &self.spot.snapshot;
        let describe = |path: &str| match split(path) {
            (directory, "Chart.yaml") => {
                let bytes = snapshot.read(path).ok()?;
                let text = capstan_yaml::decode(&bytes).ok()?;
                let fields = capstan_yaml::parse_first(&text, Dialect::Kustomize, &Limits::default()).ok()?;
                Some((
                    fields.get("name")?.as_text()?.into(),
                    fields.get("version")?.as_text()?.into(),
                    directory.into(),
                ))
            }
            (_, file) => {
                let stem = file.strip_suffix(".tgz")?;
                let mut cuts = stem.match_indices('-').map(|(at, _)| (&stem[..at], &stem[at + 1..]));
                let (name, version) = cuts.find(|(_, rest)| rest.contains('.') && Version::parse(rest).is_some())?;
                Some((name.into(), version.into(), path.into()))
            }
        };
        let mut charts = HashMap::<String, Vec<_>>::default();
        let files = snapshot.below(&self.spot.path).filter(|(_, item)| matches!(item, Item::File(_)));
        for (name, version, path) in files.filter_map(|(path, _)| describe(path)) {
            charts.entry(name).or_default().push((version, path));
        }
        charts
    }
}

/// The chart in an archive.
pub(super) fn unpack(archive: &[u8], name: &str) -> Result<Spot> {
    let files = capstan_helm::unpack(archive).map_err(from_chart)?;
    let files = files.into_iter().map(|capstan_helm::File { name, content }| (name, content.to_vec()));
    let mut snapshot = Snapshot::of_files(&format!("{name}/"), files);
    snapshot.is_artifact = true;
    Ok(snapshot.into())
}
