//! Git checkouts, kept by commit.
//!
//! A checkout appears by one rename and never changes, so processes share the cache without a lock. Others do change
//! caches, such as programs that clear out old files, and an object whose file is gone would be pruned. So a checkout
//! is named after a digest of its listing, and is used only while that holds.

use std::{
    fs, io,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use ring::digest;
use walkdir::WalkDir;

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
            let directory = directory.join("git-v2");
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
        let entry = self.entry(commit)?;
        fs::File::open(&entry).ok()?.set_modified(SystemTime::now()).ok();
        for checkout in fs::read_dir(&entry).ok()?.flatten() {
            match seal(&checkout.path()) {
                Ok(seal) if checkout.file_name() == *seal => return Some(Tree::lasting(checkout.path())),
                _ => discard(self.directory.as_ref()?, &checkout.path()).ok(),
            };
        }
        None
    }

    /// An empty tree to check out into.
    pub fn prepare(&self) -> io::Result<Tree> {
        self.directory
            .as_deref()
            .and_then(|directory| Tree::temporary_in(directory).ok())
            .map_or_else(Tree::temporary, Ok)
    }

    /// Keeps a finished checkout. If that fails, as it does with no cache, `tree` serves.
    pub fn keep(&self, commit: &str, tree: Tree) -> Tree {
        let kept = || {
            let entry = self.entry(commit)?;
            let top = entry.join(seal(&tree.top).ok()?);
            fs::create_dir_all(entry).and_then(|()| fs::rename(&tree.top, &top)).ok()?;
            evict(self.directory.as_ref()?).ok();
            Some(Tree::lasting(top))
        };
        kept().unwrap_or(tree)
    }
}

/// A digest of the name, the type, the size and the time of each file under `top`.
fn seal(top: &Path) -> io::Result<String> {
    let mut sum = digest::Context::new(&digest::SHA256);
    for entry in WalkDir::new(top).min_depth(1).sort_by_file_name() {
        let entry = entry?;
        sum.update(&entry.depth().to_be_bytes());
        sum.update(entry.file_name().as_encoded_bytes());
        let file = (!entry.file_type().is_dir()).then(|| entry.metadata()).transpose()?;
        let facts = file.map(|file| (file.is_symlink(), file.len(), file.mtime(), file.mtime_nsec()));
        sum.update(format!("/{facts:?}/").as_bytes());
    }
    Ok(hex::encode(sum.finish()))
}

/// Removes `path` from the cache in `directory`. It is moved away first, so that no build finds half of it.
fn discard(directory: &Path, path: &Path) -> io::Result<()> {
    fs::rename(path, &Tree::temporary_in(directory)?.top)
}

fn evict(directory: &Path) -> io::Result<()> {
    let idle = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?.elapsed().ok()?, entry.path()));
    let mut entries: Vec<_> = fs::read_dir(directory)?.flatten().filter_map(idle).collect();
    entries.sort();
    for (_, path) in entries.into_iter().skip(KEPT).filter(|(idle, _)| *idle > IN_USE) {
        discard(directory, &path)?;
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
            fs::File::open(tree.top.parent().unwrap())
                .unwrap()
                .set_modified(SystemTime::now() - IN_USE * (100 - index))
                .unwrap();
        }
        assert!(cache.get("0").is_none());
        assert!(cache.get("5").is_some());
        assert!(Cache::open(Some(directory.path().into()), "another".into()).get("5").is_none());
    }
}
