//! Git checkouts, kept by commit.
//!
//! An entry appears by one rename and never changes, so processes share the cache without a lock.

use std::{
    fs, io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use ring::digest;

use super::tree::Tree;

/// Older entries go when there are more than this many.
const KEPT: usize = 64;
/// An entry that was used this lately may be in use still.
const IN_USE: Duration = Duration::from_secs(3600);

/// The checkouts of one repository that one set of credentials has fetched.
pub(super) struct Cache {
    /// `None` where there is no writable cache, as on a read-only root.
    directory: Option<PathBuf>,
    scope: String,
}

impl Cache {
    pub fn open(directory: Option<PathBuf>, scope: String) -> Self {
        let usable = |directory: PathBuf| {
            let directory = directory.join("git-v1");
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&directory).ok()?;
            directory.canonicalize().ok()
        };
        Self { directory: directory.and_then(usable), scope }
    }

    fn entry(&self, commit: &str) -> Option<PathBuf> {
        let key = digest::digest(&digest::SHA256, format!("{commit}\n{}", self.scope).as_bytes());
        Some(self.directory.as_ref()?.join(hex::encode(key)))
    }

    pub fn get(&self, commit: &str) -> Option<Tree> {
        let top = self.entry(commit)?;
        fs::File::open(&top).ok()?.set_modified(SystemTime::now()).ok();
        Some(Tree::lasting(top))
    }

    /// An empty tree to check out into.
    pub fn prepare(&self) -> io::Result<Tree> {
        self.directory
            .as_deref()
            .and_then(|directory| Tree::temporary_in(directory).ok())
            .map_or_else(Tree::temporary, Ok)
    }

    /// Keeps a finished checkout. If that fails, another build was first or there is no cache, and `tree` serves.
    pub fn keep(&self, commit: &str, tree: Tree) -> Tree {
        match (self.entry(commit), &self.directory) {
            (Some(top), Some(directory)) if fs::rename(&tree.top, &top).is_ok() => {
                evict(directory).ok();
                Tree::lasting(top)
            }
            _ => tree,
        }
    }
}

fn evict(directory: &Path) -> io::Result<()> {
    let idle = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?.elapsed().ok()?, entry.path()));
    let mut entries: Vec<_> = fs::read_dir(directory)?.flatten().filter_map(idle).collect();
    entries.sort();
    for (_, path) in entries.into_iter().skip(KEPT).filter(|(idle, _)| *idle > IN_USE) {
        // The entry is moved away first, so that no build finds half of it.
        let bin = Tree::temporary_in(directory)?;
        fs::rename(path, &bin.top)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_entries_go_once_there_are_too_many() {
        let directory = tempfile::tempdir().unwrap();
        let cache = Cache::open(Some(directory.path().into()), "repository".into());
        for index in 0..=KEPT as u32 {
            let tree = cache.keep(&index.to_string(), cache.prepare().unwrap());
            fs::File::open(tree.top).unwrap().set_modified(SystemTime::now() - IN_USE * (100 - index)).unwrap();
        }
        assert!(cache.get("0").is_none());
        assert!(cache.get("5").is_some());
        assert!(Cache::open(Some(directory.path().into()), "another".into()).get("5").is_none());
    }
}
