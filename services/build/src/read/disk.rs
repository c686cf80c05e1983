//! The files that one source may read, and what they are called in errors.
//!
//! Inline files, archives and checkouts are put on disk, so this is the only place where paths are confined.

use std::{
    env, fs,
    io::{self, Read},
    path::{Component, Path, PathBuf},
};

use capstan_api::{Error, Reason, Result};
use capstan_kustomize::FileKind;
use parking_lot::Mutex;

use super::mount::{MOUNTED, Mount};
use crate::{
    faults::{from_io, invalid},
    fetch::tree::Tree,
    session::{Session, limits, reads::Look},
};

/// As many as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// Where a source starts.
#[derive(Debug)]
pub(crate) enum Home {
    /// The working directory of the person who runs this process. Nothing is confined.
    Anywhere,
    /// The server's root.
    Root(PathBuf),
    /// A tree of the source's own.
    Tree(Tree),
    /// The source is a stream, and has no files.
    Nowhere,
}

/// A real path: absolute, and free of links.
#[derive(Debug)]
pub(crate) struct Found {
    pub path: PathBuf,
    pub is_directory: bool,
}

/// The file system as one source sees it.
pub(crate) struct Disk<'a> {
    session: &'a Session,
    base: PathBuf,
    confined: bool,
    /// Set when the files under `base` are the server's, to which the caller needs a right.
    served: bool,
    trees: Mutex<Vec<Tree>>,
    /// Supplies the trees that are mounted, and every remote source.
    pub mount: Option<&'a dyn Mount>,
}

impl<'a> Disk<'a> {
    pub fn new(session: &'a Session, home: Home) -> Self {
        let (confined, served) = (!matches!(home, Home::Anywhere), matches!(home, Home::Root(_)));
        let (base, trees) = match home {
            Home::Anywhere => (env::current_dir().unwrap_or_else(|_| "/".into()), Vec::new()),
            Home::Root(root) => (root, Vec::new()),
            Home::Tree(tree) => (tree.top.clone(), vec![tree]),
            Home::Nowhere => ("/".into(), Vec::new()),
        };
        Self { session, base, confined, served, trees: Mutex::new(trees), mount: None }
    }

    pub fn through(self, mount: &'a dyn Mount) -> Self {
        Self { mount: Some(mount), ..self }
    }

    fn mount_of(&self, path: &Path) -> Option<&dyn Mount> {
        self.mount.filter(|_| path.as_os_str().as_encoded_bytes().starts_with(MOUNTED.as_bytes()))
    }

    /// Whether there are files that this source may not read.
    pub fn is_confined(&self) -> bool {
        self.confined
    }

    /// Makes the files of a checkout readable, and returns its top.
    pub fn add(&self, tree: Tree) -> PathBuf {
        let top = tree.top.clone();
        self.trees.lock().push(tree);
        top
    }

    /// Whether `path` is in a tree that came with the request or from a URL.
    pub fn is_fetched(&self, path: &Path) -> bool {
        self.trees.lock().iter().any(|tree| path.starts_with(&tree.top))
    }

    /// The top of the tree that `path` is in, and whether that is an artifact.
    pub fn tree_of(&self, path: &Path) -> Option<(PathBuf, bool)> {
        self.trees
            .lock()
            .iter()
            .find(|tree| path.starts_with(&tree.top))
            .map(|tree| (tree.top.clone(), tree.is_artifact))
    }

    /// `message` with the real paths in it called by their names.
    pub fn shorten(&self, message: &str) -> String {
        let trees = self.trees.lock();
        let tops = trees.iter().map(|tree| (&tree.top, tree.label.as_str())).chain([(&self.base, "")]);
        tops.filter(|(top, _)| top.parent().is_some()).fold(message.to_owned(), |message, (top, label)| {
            let top = top.to_string_lossy();
            message.replace(&format!("{top}/"), label)
        })
    }

    /// What a real path is called in errors and origins.
    pub fn name(&self, path: &Path) -> String {
        let within = |top: &Path, label: &str| Some(format!("{label}{}", path.strip_prefix(top).ok()?.display()));
        let name = self.trees.lock().iter().find_map(|tree| within(&tree.top, &tree.label));
        match name.or_else(|| within(&self.base, "")) {
            Some(name) if name.is_empty() => ".".into(),
            Some(name) => name,
            None => path.display().to_string(),
        }
    }

    /// The real directory that relative paths start from.
    pub fn base(&self) -> &Path {
        &self.base
    }

    /// Follows `path` from a real directory one step at a time, so that nothing outside is even looked at.
    pub fn find(&self, from: &Path, path: &Path) -> Result<Found> {
        let mut found = Found { path: from.into(), is_directory: true };
        self.follow(&mut found, path, &mut 0)?;
        self.permit(&found.path).map(|()| found)
    }

    fn follow(&self, at: &mut Found, rest: &Path, links: &mut usize) -> Result<()> {
        for component in rest.components() {
            match component {
                Component::RootDir | Component::Prefix(_) => at.path = "/".into(),
                Component::CurDir => {}
                Component::ParentDir => at.is_directory |= at.path.pop(),
                Component::Normal(name) => {
                    let path = at.path.join(name);
                    match self.probe(&path)?.ok_or_else(|| from_io(io::ErrorKind::NotFound.into()))? {
                        FileKind::Link(_) if *links == MOST_LINKS => {
                            return Err(invalid("symbolic links form a cycle"));
                        }
                        FileKind::Link(target) => {
                            *links += 1;
                            self.follow(at, &target, links)?;
                        }
                        kind => *at = Found { path, is_directory: matches!(kind, FileKind::Directory) },
                    }
                }
            }
        }
        Ok(())
    }

    /// What is at a path whose parent is real.
    pub fn probe(&self, path: &Path) -> Result<Option<FileKind>> {
        if self.leads_in(path) {
            return Ok(Some(FileKind::Directory));
        }
        self.permit(path)?;
        if let Some(mount) = self.mount_of(path) {
            return mount.probe(path);
        }
        self.session.reads.look(Look::Type, path);
        let kind = match fs::symlink_metadata(path).map_err(from_io) {
            Err(error) if error.reason() == Reason::NotFound => return Ok(None),
            metadata => metadata?.file_type(),
        };
        if kind.is_symlink() {
            return Ok(Some(FileKind::Link(fs::read_link(path).map_err(from_io)?)));
        }
        // Opening a pipe or a device could block for ever.
        let known = if kind.is_dir() { Some(FileKind::Directory) } else { kind.is_file().then_some(FileKind::File) };
        known.map(Some).ok_or_else(|| invalid("this is neither a regular file nor a directory"))
    }

    /// Whether `path` is the top of a tree or a directory above one, which are real already.
    fn leads_in(&self, path: &Path) -> bool {
        self.confined
            && (self.base.starts_with(path) || self.trees.lock().iter().any(|tree| tree.top.starts_with(path)))
    }

    fn permit(&self, path: &Path) -> Result<()> {
        if !self.confined || self.is_fetched(path) {
            return Ok(());
        }
        match path.strip_prefix(&self.base) {
            Ok(inside) if self.served => self
                .session
                .rights
                .may_read(&inside.iter().next().map(|first| first.to_string_lossy()).unwrap_or_default()),
            _ if self.served => Err(Error::new(Reason::Forbidden, "the path leads outside the server's root")),
            _ => Err(Error::new(Reason::Forbidden, "the path leads outside the source's own files")),
        }
    }

    /// Reads a real file.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        self.permit(path)?;
        if let Some(mount) = self.mount_of(path) {
            return mount.read(path).and_then(|bytes| self.session.admit(bytes.len() as u64).map(|()| bytes));
        }
        self.session.reads.look(Look::Content, path);
        let file = fs::File::open(path).map_err(from_io)?;
        let size = file.metadata().map_err(from_io)?.len();
        self.session.admit(size)?;
        let mut bytes = Vec::with_capacity(size as usize + 1);
        file.take(limits::FILE_BYTES.most + 1).read_to_end(&mut bytes).map_err(from_io)?;
        limits::FILE_BYTES.check(bytes.len() as u64).map(|()| bytes)
    }

    /// The entries of a real directory, by name. A link counts as a file, so that a walk cannot loop.
    pub fn list(&self, directory: &Path) -> Result<Vec<Found>> {
        Ok(self.list_typed(directory)?.into_iter().map(|(entry, _)| entry).collect())
    }

    /// Likewise, each with whether it is a regular file or a directory, and so is real.
    pub fn list_typed(&self, directory: &Path) -> Result<Vec<(Found, bool)>> {
        self.session.proceed()?;
        self.permit(directory)?;
        if let Some(mount) = self.mount_of(directory) {
            let entry = |(name, kind)| {
                let found = Found { path: directory.join(name), is_directory: matches!(kind, FileKind::Directory) };
                (found, !matches!(kind, FileKind::Link(_)))
            };
            return Ok(mount.list(directory)?.into_iter().map(entry).collect());
        }
        self.session.reads.look(Look::Entries, directory);
        let mut entries = Vec::new();
        for entry in fs::read_dir(directory).map_err(from_io)? {
            let entry = entry.map_err(from_io)?;
            let kind = entry.file_type().map_err(from_io)?;
            entries.push((Found { path: entry.path(), is_directory: kind.is_dir() }, kind.is_dir() || kind.is_file()));
            limits::TREE_FILES.check(entries.len() as u64)?;
        }
        entries.sort_unstable_by(|a, b| a.0.path.as_os_str().cmp(b.0.path.as_os_str()));
        Ok(entries)
    }
}
