//! The files and the remote sources as one render sees them, and what it has asked of them.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use capstan_api::{Error, Reason, Result};
use capstan_kustomize::{FileKind, GitUrl};
use capstan_template::{Recipe, Str};
use foldhash::HashSet;
use parking_lot::{Mutex, RwLock};

use super::{
    remotes::Revision,
    repository::snapshot::{Item, Snapshot, Spot, join, split},
    wanted::{Content, Reference, Wanted},
    world::World,
};
use crate::{
    faults::{hinted, invalid},
    fetch::{refuse_repository, repository::ChartRef, tree::Tree},
    read::mount::{MOUNTED, Mount, SharedChart, mount_point},
};

/// What a render has met.
#[derive(Default)]
pub(super) struct Facts {
    /// Something that it has read differs between the revisions.
    pub is_touched: AtomicBool,
    /// It has stopped at a chart or a remote source, which may not be needed.
    pub is_postponed: AtomicBool,
    /// It needs something remote.
    pub is_remote: AtomicBool,
    /// What it has read says that its objects may declare further sources.
    pub may_declare: AtomicBool,
    pub has_drawn: AtomicBool,
    pub has_looked_up: AtomicBool,
    /// The version of each chart, by name.
    pub charts: Mutex<HashMap<String, String>>,
}

/// Only the trees that this render has asked for are mounted, so it cannot reach into another's.
pub(super) struct View<'a> {
    pub world: &'a World<'a>,
    pub revision: &'a Revision,
    /// Whether charts are rendered and remote bases are fetched.
    is_awake: bool,
    /// What decides the stand-ins for generated values. `None` for real ones.
    seed: Option<u8>,
    pub facts: Facts,
    mounts: RwLock<Vec<Spot>>,
    /// Files that have another content for this render.
    replaced: RwLock<Vec<(Spot, Vec<u8>)>>,
    /// Links, with their targets, by which charts that were pulled have their own names.
    links: RwLock<Vec<(PathBuf, PathBuf)>>,
}

impl<'a> View<'a> {
    pub fn new(world: &'a World<'a>, revision: &'a Revision, is_awake: bool, seed: Option<u8>) -> Self {
        let (facts, mounts, replaced, links) = Default::default();
        Self { world, revision, is_awake, seed, facts, mounts, replaced, links }
    }

    /// The top of the revision.
    pub fn own(&self) -> Spot {
        Spot { snapshot: self.revision.snapshot.clone(), path: String::new() }
    }

    /// Makes the files at and below `top` readable.
    pub fn mount(&self, top: &Spot) -> Tree {
        let mut mounts = self.mounts.write();
        mounts.push(top.clone());
        let Snapshot { label, is_artifact, .. } = &*top.snapshot;
        let label = if top.path.is_empty() { label.clone() } else { format!("{label}{}/", top.path) };
        Tree { label, is_artifact: *is_artifact, ..Tree::lasting(mount_point(mounts.len() - 1)) }
    }

    pub fn replace(&self, file: Spot, content: Vec<u8>) {
        self.replaced.write().push((file, content));
    }

    /// Adds `patterns` to the .sourceignore at `top`.
    pub fn ignore(&self, top: &Spot, patterns: &str) {
        let file = top.join(".sourceignore");
        let own = file.snapshot.read(&file.path).unwrap_or_default();
        self.replace(file, [&own, &b"\n"[..], patterns.as_bytes()].concat());
    }

    fn replacement(&self, snapshot: &Arc<Snapshot>, path: &str) -> Option<Vec<u8>> {
        let replaced = self.replaced.read();
        let found = replaced.iter().rev().find(|(file, _)| Arc::ptr_eq(&file.snapshot, snapshot) && file.path == path);
        found.map(|(_, content)| content.clone())
    }

    /// Fails unless the render is known to be needed.
    pub fn postpone(&self) -> Result<()> {
        if self.is_awake {
            return Ok(());
        }
        self.facts.is_postponed.store(true, Relaxed);
        Err(Error::new(Reason::Unavailable, "this is put off"))
    }

    pub fn touch(&self, is_touched: bool) {
        self.facts.is_touched.fetch_or(is_touched, Relaxed);
    }

    /// Counts all that is at or below `spot` as read.
    pub fn touch_below(&self, spot: &Spot) {
        self.touch(spot.snapshot.is_own && self.world.changes.above.contains(&*spot.path));
    }

    /// Counts as read which of the paths in the snapshot of `spot` are `taken`.
    pub fn touch_matching(&self, spot: &Spot, is_taken: &dyn Fn(&str) -> bool) {
        self.touch(spot.snapshot.is_own && self.world.changes.reshaped.iter().any(|path| is_taken(path)));
    }

    /// Counts all as read that a render of `spot` could read.
    pub fn watch(&self, spot: &Spot) {
        let surveyed = self.world.survey(self.revision, spot);
        self.touch(surveyed.is_touched);
        self.facts.may_declare.fetch_or(surveyed.survey.may_declare, Relaxed);
    }

    /// A source that is fetched whether or not the change touches it, since it may lead back to what does.
    pub fn remote(&self, wanted: &Wanted) -> Result<Spot> {
        self.world.remotes.get(self.world.session, self.revision, wanted)
    }

    /// A source that is fetched only for a render that is needed.
    pub fn remote_if_needed(&self, wanted: &Wanted) -> Result<Spot> {
        let remotes = &self.world.remotes;
        if !remotes.is_own(&wanted.url) {
            let mirror = remotes.in_repository(wanted);
            self.touch(mirror.is_some_and(|mirror| self.world.changes.above.contains(mirror)));
            remotes.note(self.revision, [wanted.named()]);
            self.facts.is_remote.store(true, Relaxed);
            self.postpone()?;
        }
        self.remote(wanted)
    }

    /// Gives `look` the snapshot that `path` is in, and the path in that. A path of `differing` touches the render.
    fn at<T>(
        &self,
        path: &Path,
        differing: &HashSet<Box<str>>,
        look: impl FnOnce(&Arc<Snapshot>, &str) -> Result<T>,
    ) -> Result<T> {
        let rest = path.to_str().and_then(|path| path.get(MOUNTED.len() + 1..)).unwrap_or_default();
        let (number, inside) = rest.split_once('/').unwrap_or((rest, ""));
        let mounts = self.mounts.read_recursive();
        let top = number.parse().ok().and_then(|number: usize| mounts.get(number));
        let Spot { snapshot, path: top } =
            top.ok_or_else(|| invalid("the path leads outside the source's own files"))?;
        let joined = (!top.is_empty()).then(|| join(top, inside));
        let inside = joined.as_deref().unwrap_or(inside);
        if snapshot.is_own && differing.contains(inside) {
            self.touch(true);
        }
        look(snapshot, inside)
    }
}

impl Mount for View<'_> {
    fn probe(&self, path: &Path) -> Result<Option<FileKind>> {
        if let Some((_, target)) = self.links.read().iter().find(|(link, _)| link == path) {
            return Ok(Some(FileKind::Link(target.clone())));
        }
        self.at(path, &self.world.changes.reshaped, |snapshot, path| {
            Ok(match snapshot.get(path) {
                None => self.replacement(snapshot, path).map(|_| FileKind::File),
                Some(Item::Directory(_)) => Some(FileKind::Directory),
                Some(Item::File(_)) => Some(FileKind::File),
                Some(Item::Link(_)) => Some(FileKind::Link(snapshot.target(path)?)),
                Some(Item::Submodule(_)) => {
                    return Err(hinted(
                        Reason::Unsupported,
                        format!("{path} is a submodule"),
                        "submodules are not read",
                    ));
                }
            })
        })
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        self.at(path, &self.world.changes.changed, |snapshot, path| {
            self.replacement(snapshot, path).map_or_else(|| Ok(snapshot.read(path)?.to_vec()), Ok)
        })
    }

    fn list(&self, directory: &Path) -> Result<Vec<(String, FileKind)>> {
        self.at(directory, &self.world.changes.relisted, |snapshot, directory| {
            let Some(Item::Directory(names)) = snapshot.get(directory) else {
                return Err(Error::new(Reason::NotFound, "no such directory"));
            };
            let kind = |name: &str| match snapshot.get(&join(directory, name))? {
                Item::Directory(_) => Some(FileKind::Directory),
                Item::File(_) => Some(FileKind::File),
                Item::Link(_) | Item::Submodule(_) => Some(FileKind::Link("".into())),
            };
            let real = names.iter().filter(|name| !matches!(&***name, "" | "." | ".."));
            Ok(real.filter_map(|name| Some((name.to_string(), kind(name)?))).collect())
        })
    }

    fn download(&self, url: &str) -> Result<Vec<u8>> {
        refuse_repository(url)?;
        let file = self.remote_if_needed(&Wanted::new(url, Content::File))?;
        self.touch(file.snapshot.is_own && self.world.changes.changed.contains(&*file.path));
        Ok(file.snapshot.read(&file.path)?.to_vec())
    }

    fn checkout(&self, repository: &GitUrl) -> Result<Tree> {
        let reference = Reference::guess(repository.reference.as_deref().unwrap_or_default());
        Ok(self.mount(&self.remote_if_needed(&Wanted::git(
            &repository.repository,
            reference,
            repository.submodules,
        ))?))
    }

    fn pull(&self, wanted: &ChartRef<'_>) -> Result<(Tree, PathBuf)> {
        let Spot { snapshot, path } =
            self.remote_if_needed(&Wanted::chart(wanted.repository, wanted.name, wanted.range))?;
        // Its dependencies may be beside it.
        let (tree, (around, name)) = (self.mount(&Spot { snapshot, path: String::new() }), split(&path));
        let around: PathBuf = tree.top.join(around).components().collect();
        if name != wanted.name {
            self.links.write().push((around.join(wanted.name), Path::new(".").join(name)));
        }
        Ok((tree, around))
    }

    fn chart(&self, directory: &Path, load: &dyn Fn() -> Result<SharedChart>) -> Result<SharedChart> {
        let spot = |snapshot: &Arc<Snapshot>, path: &str| Ok(Spot { snapshot: snapshot.clone(), path: path.into() });
        let spot = self.at(directory, &self.world.changes.above, spot)?;
        if spot.snapshot.is_own {
            self.watch(&spot);
        }
        self.postpone()?;
        let is_replaced = self.replacement(&spot.snapshot, &join(&spot.path, "values.yaml")).is_some();
        let chart = if is_replaced { load() } else { self.world.chart(&spot, load) }?;
        self.facts.charts.lock().insert(chart.0.metadata.name.clone(), chart.0.metadata.version.clone());
        Ok(chart)
    }

    fn stand_in(&self, recipe: &Recipe) -> Option<capstan_template::Result<Str>> {
        self.facts.has_drawn.store(true, Relaxed);
        // Every call gets the same, since an edit of a template moves the calls in it.
        self.seed.map(|seed| recipe.sketch(&[seed]))
    }

    fn note_lookup(&self) {
        self.facts.has_looked_up.store(true, Relaxed);
    }
}
