//! A tree of files whose listing is in memory. Its paths are relative, and have no `.` or `..`; the top is empty.

use std::{
    ffi::OsStr,
    fs,
    io::Read,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use capstan_api::{Error, Reason, Result};
use foldhash::HashMap;
use walkdir::WalkDir;

use super::blobs::Blobs;
use crate::{
    faults::{from_io, in_file},
    fetch::tree::Tree,
    session::limits,
};

/// As many as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// What is at a path.
#[derive(Clone)]
pub(crate) enum Item {
    /// The names in it, sorted.
    Directory(Vec<Box<str>>),
    File(Body),
    /// Its content is its target.
    Link(Body),
    /// The commit of another repository.
    Submodule(Box<str>),
}

/// Where a content is.
#[derive(Clone)]
pub(crate) enum Body {
    /// Among git's objects.
    Blob(Box<str>),
    /// In the snapshot's directory. If git knows it to be a blob's, that is named.
    Disk(Option<Box<str>>),
    Memory(Arc<[u8]>),
}

impl Body {
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Blob(id) | Self::Disk(Some(id)) => Some(id),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct Snapshot {
    /// Stands before the paths of its files in errors.
    pub label: String,
    /// Whether it was packed, so that what its maker meant to leave out is gone already.
    pub is_artifact: bool,
    /// Whether it is a revision of the repository at hand, so that the other revision may differ.
    pub is_own: bool,
    pub(super) items: HashMap<Box<str>, Item>,
    pub(super) directory: PathBuf,
    pub(super) blobs: Option<Arc<Blobs>>,
    /// Keeps a fetched directory.
    _tree: Option<Tree>,
}

/// A place in a snapshot.
#[derive(Clone)]
pub(crate) struct Spot {
    pub snapshot: Arc<Snapshot>,
    pub path: String,
}

impl Spot {
    /// As Flux and Argo CD take a path: from this place, whether or not it starts with a slash.
    pub fn join(&self, path: &str) -> Self {
        Self { snapshot: self.snapshot.clone(), path: join(&self.path, path) }
    }

    /// The chart, if this is a packaged one, which has it in a directory.
    pub fn unwrapped(self) -> Self {
        let is_chart = |name| self.snapshot.get(&join(&self.path, &format!("{name}/Chart.yaml"))).is_some();
        match self.snapshot.get(&self.path) {
            Some(Item::Directory(names)) if names.len() == 1 && is_chart(&names[0]) => self.join(&names[0]),
            _ => self,
        }
    }

    /// What errors call it.
    pub fn name(&self) -> String {
        format!("{}{}", self.snapshot.label, self.path)
    }
}

impl From<Snapshot> for Spot {
    fn from(snapshot: Snapshot) -> Self {
        Self { snapshot: snapshot.into(), path: String::new() }
    }
}

/// `path` from `directory`, by its letters alone. It starts with `..` if it leads outside.
pub(crate) fn join(directory: &str, path: &str) -> String {
    let mut steps = Vec::new();
    for step in directory.split('/').chain(path.split('/')) {
        match step {
            "" | "." => {}
            ".." if steps.last().is_some_and(|last| *last != "..") => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps.join("/")
}

/// The directory and the name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// `path` and each directory above it, up to the top.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| split(path).0))
}

pub(crate) fn is_yaml(path: &str) -> bool {
    path.ends_with(".yaml") || path.ends_with(".yml")
}

impl Snapshot {
    /// Of these files and links. A later one wins, and the directories follow from them.
    pub fn new(files: impl IntoIterator<Item = (Box<str>, Item)>) -> Self {
        let mut items: HashMap<_, _> = files.into_iter().collect();
        let mut directories = HashMap::<&str, Vec<Box<str>>>::from_iter([("", Vec::new())]);
        for path in items.keys() {
            for (directory, name) in ancestors(path).filter(|path| !path.is_empty()).map(split) {
                let names = directories.entry(directory).or_default();
                names.push(name.into());
                if names.len() > 1 {
                    break;
                }
            }
        }
        let sorted = |(path, mut names): (&str, Vec<Box<str>>)| {
            names.sort_unstable();
            names.dedup();
            (Box::from(path), Item::Directory(names))
        };
        let directories: Vec<_> = directories.into_iter().map(sorted).collect();
        items.extend(directories);
        Self { items, ..Self::default() }
    }

    /// Of files in memory. One whose path leads outside is left out.
    pub fn of_files<T: AsRef<[u8]>>(label: &str, files: impl IntoIterator<Item = (String, T)>) -> Self {
        let files = files.into_iter().map(|(path, content)| (join("", &path), content));
        let inside = files.filter(|(path, _)| !path.starts_with("../"));
        let items = inside.map(|(path, content)| (path.into(), Item::File(Body::Memory(content.as_ref().into()))));
        Self { label: label.into(), ..Self::new(items) }
    }

    /// Of all that is in a real directory, but git's own files.
    pub fn of_directory(directory: &Path) -> Result<Self> {
        let mut files = Vec::new();
        for entry in WalkDir::new(directory).min_depth(1).into_iter().filter_entry(|it| it.file_name() != ".git") {
            let entry = entry.map_err(|error| from_io(error.into()))?;
            let path = entry.path().strip_prefix(directory).unwrap_or(entry.path()).to_string_lossy();
            files.extend(Item::on_disk(entry.file_type()).map(|item| (path.into(), item)));
            limits::TREE_FILES.check(files.len() as u64).map_err(in_file(&directory.to_string_lossy()))?;
        }
        Ok(Self { directory: directory.into(), ..Self::new(files) })
    }

    /// Of what was fetched.
    pub fn of_tree(tree: Tree) -> Result<Self> {
        let listed = Self::of_directory(&tree.top)?;
        Ok(Self { label: tree.label.clone(), is_artifact: tree.is_artifact, _tree: Some(tree), ..listed })
    }

    pub fn get(&self, path: &str) -> Option<&Item> {
        self.items.get(path)
    }

    pub fn is_directory(&self, path: &str) -> bool {
        matches!(self.get(path), Some(Item::Directory(_)))
    }

    /// The paths of all that is in `directory`, at any depth, with a directory before what it holds.
    pub fn below(&self, directory: &str) -> impl Iterator<Item = (&str, &Item)> {
        let mut pending = Vec::from_iter(self.items.get_key_value(directory));
        let all = std::iter::from_fn(move || {
            let (path, item) = pending.pop()?;
            if let Item::Directory(names) = item {
                let slash = if path.is_empty() { "" } else { "/" };
                let inner = |name| self.items.get_key_value(format!("{path}{slash}{name}").as_str());
                pending.extend(names.iter().rev().filter_map(inner));
            }
            Some((&**path, item))
        });
        all.skip(1)
    }

    /// The content of a file, or the target of a link.
    pub fn read(&self, path: &str) -> Result<Arc<[u8]>> {
        let missing = || Error::new(Reason::NotFound, "no such file");
        match self.get(path) {
            Some(Item::File(body) | Item::Link(body)) if let Body::Memory(content) = body => Ok(content.clone()),
            Some(Item::File(Body::Blob(id)) | Item::Link(Body::Blob(id))) => {
                self.blobs.as_ref().ok_or_else(missing)?.read(id)
            }
            Some(Item::Link(_)) => {
                Ok(fs::read_link(self.directory.join(path)).map_err(from_io)?.as_os_str().as_bytes().into())
            }
            Some(Item::File(_)) => {
                let mut content = Vec::with_capacity(4096);
                let file = fs::File::open(self.directory.join(path)).map_err(from_io)?;
                file.take(limits::FILE_BYTES.most + 1).read_to_end(&mut content).map_err(from_io)?;
                limits::FILE_BYTES.check(content.len() as u64).map(|()| content.into())
            }
            _ => Err(missing()),
        }
    }

    pub fn target(&self, link: &str) -> Result<PathBuf> {
        Ok(OsStr::from_bytes(&self.read(link)?).into())
    }

    /// Where `path` leads through links, each of which is given to `passed`. `None` if that is outside.
    pub fn resolve(&self, path: &str, passed: &mut dyn FnMut(&str)) -> Option<String> {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            let Some(link) = ancestors(&path).find(|step| matches!(self.get(step), Some(Item::Link(_)))) else {
                return (path != ".." && !path.starts_with("../")).then_some(path);
            };
            passed(link);
            let target = self.target(link).ok().filter(|target| target.is_relative())?;
            path = join(&join(split(link).0, &target.to_string_lossy()), &path[link.len()..]);
        }
        None
    }
}

impl Item {
    /// `None` for a directory, and for a pipe or a device, which could block for ever.
    pub(super) fn on_disk(kind: fs::FileType) -> Option<Self> {
        if kind.is_symlink() {
            Some(Self::Link(Body::Disk(None)))
        } else {
            kind.is_file().then_some(Self::File(Body::Disk(None)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directories_follow_from_files() {
        let snapshot = Snapshot::of_files("", ["a/b/c", "a/d", "e", "../f"].map(|path| (path.into(), "")));
        assert_eq!(snapshot.below("").map(|(path, _)| path).collect::<Vec<_>>(), ["a", "a/b", "a/b/c", "a/d", "e"]);
    }

    #[test]
    fn a_link_leads_nowhere_outside() {
        let link = |path: &str, target: &str| (path.into(), Item::Link(Body::Memory(target.as_bytes().into())));
        let snapshot = Snapshot::new([link("a/in", "../b"), link("up", ".."), link("top", "/"), link("me", "me")]);
        let resolve = |path| snapshot.resolve(path, &mut |_| ());
        assert_eq!(resolve("a/in/c").as_deref(), Some("b/c"));
        assert_eq!(["up/x", "top/etc", "me"].map(resolve), [None, None, None]);
    }
}
