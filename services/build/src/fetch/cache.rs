//! Git checkouts and unpacked archives, kept by commit or digest.
//!
//! A tree appears by one rename and never changes, so processes share the cache without a lock. Others do change
//! caches, such as programs that clear out old files, and an object whose file is gone would be pruned. So a tree is
//! named after a digest of its listing, and is used only while that holds. A process goes through a whole tree now and
//! then. In between, each build has just what it read compared with the listing.

use std::{
    fs, io,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use capstan_api::Result;
use ring::digest;
use walkdir::WalkDir;

use super::{archive, tree::Tree};
use crate::{
    faults::from_scratch,
    session::{Session, answers::Question, listing::Listing, reads::Loan},
};

/// Older entries go when there are more than this many.
const KEPT: usize = 64;
/// An entry that was used this lately may be in use still.
const IN_USE: Duration = Duration::from_secs(3600);
/// How often a process goes through a tree that it uses, and marks it as used.
const BETWEEN_CHECKS: Duration = Duration::from_secs(600);

/// The parts of an entry.
const FILES: &str = "files";
const NOTE: &str = "note";

/// A tree, with what was noted when it was made.
#[derive(Clone)]
pub(super) struct Kept {
    pub tree: Tree,
    pub note: Arc<[u8]>,
    /// `None` for a tree that the cache could not take.
    listing: Option<Arc<Listing>>,
}

/// The tree that `id` names in `scope`. If there is none, `fill` writes it into a directory, and returns its note.
///
/// Builds share a tree only within a scope, so that has to hold their credentials.
pub(super) fn tree(
    session: &Session,
    scope: &str,
    id: &str,
    fill: impl FnOnce(&Path) -> Result<Vec<u8>>,
) -> Result<Kept> {
    let question = Question::new(("tree", scope, id));
    let kept = session.share_since(question, Instant::now().checked_sub(BETWEEN_CHECKS), || {
        let cache = Cache::open(session.settings.cache(), scope);
        if let Some(kept) = cache.get(id) {
            return Ok(kept);
        }
        let draft = cache.prepare().map_err(from_scratch)?;
        let note = fill(&draft.top.join(FILES))?;
        Ok(cache.keep(id, draft, note))
    })?;
    if kept.listing.is_none() {
        // A temporary directory goes with the last build that uses it.
        session.settings.answers.forget(question);
    }
    Ok(lend(session, question, kept))
}

/// The tree in the tar.gz that `id` names in `scope`. It is kept only for a caller who will be back for it.
pub(crate) fn unpacked<B: AsRef<[u8]>>(
    session: &Session,
    scope: &str,
    id: &str,
    download: impl FnOnce() -> Result<B>,
) -> Result<Tree> {
    let question = Question::new(("tree", scope, id));
    let kept = if session.follows {
        tree(session, scope, id, |top| archive::unpack_into(session, download()?.as_ref(), top).map(|()| Vec::new()))?
    } else if let Some(kept) = session.settings.answers.peek(question) {
        lend(session, question, kept)
    } else {
        return archive::unpack(session, download()?.as_ref());
    };
    Ok(Tree { is_artifact: true, ..kept.tree })
}

fn lend(session: &Session, question: Question, kept: Kept) -> Kept {
    if let Some(listing) = kept.listing.clone() {
        session.reads.borrow(Loan { question, top: kept.tree.top.clone(), listing });
    }
    kept
}

/// The trees of one scope on disk.
struct Cache<'a> {
    /// `None` where there is no writable cache, as on a read-only root.
    directory: Option<PathBuf>,
    scope: &'a str,
}

impl<'a> Cache<'a> {
    fn open(directory: Option<PathBuf>, scope: &'a str) -> Self {
        let usable = |directory: PathBuf| {
            let directory = directory.join("trees-v1");
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&directory).ok()?;
            directory.canonicalize().ok()
        };
        Self { directory: directory.and_then(usable), scope }
    }

    fn entry(&self, id: &str) -> Option<PathBuf> {
        let key = digest::digest(&digest::SHA256, format!("{id}\n{}", self.scope).as_bytes());
        Some(self.directory.as_ref()?.join(hex::encode(key)))
    }

    fn get(&self, id: &str) -> Option<Kept> {
        let entry = self.entry(id)?;
        fs::File::open(&entry).ok()?.set_modified(SystemTime::now()).ok();
        for place in fs::read_dir(&entry).ok()?.flatten().map(|place| place.path()) {
            match (seal(&place), fs::read(place.join(NOTE))) {
                (Ok((seal, listing)), Ok(note)) if place.ends_with(&seal) => return Some(at(&place, listing, &note)),
                _ => discard(self.directory.as_ref()?, &place).ok(),
            };
        }
        None
    }

    /// A new entry, whose files are to be written.
    fn prepare(&self) -> io::Result<Tree> {
        let within = self.directory.as_deref().and_then(|directory| Tree::temporary_in(directory).ok());
        let draft = within.map_or_else(Tree::temporary, Ok)?;
        fs::create_dir(draft.top.join(FILES)).map(|()| draft)
    }

    /// Keeps a finished entry. If that fails, as it does with no cache, `draft` serves.
    fn keep(&self, id: &str, draft: Tree, note: Vec<u8>) -> Kept {
        let kept = || {
            let entry = self.entry(id)?;
            let (seal, listing) = fs::write(draft.top.join(NOTE), &note).and_then(|()| seal(&draft.top)).ok()?;
            let place = entry.join(seal);
            fs::create_dir_all(entry).and_then(|()| fs::rename(&draft.top, &place)).ok()?;
            evict(self.directory.as_ref()?).ok();
            Some(at(&place, listing, &note))
        };
        kept().unwrap_or_else(|| Kept {
            tree: Tree { top: draft.top.join(FILES), ..draft },
            note: note.into(),
            listing: None,
        })
    }
}

fn at(place: &Path, listing: Listing, note: &[u8]) -> Kept {
    Kept { tree: Tree::lasting(place.join(FILES)), note: note.into(), listing: Some(listing.into()) }
}

/// A digest of the name, the type, the size and the time of each file under `place`, and the listing of its tree.
fn seal(place: &Path) -> io::Result<(String, Listing)> {
    let (mut sum, mut listing, top) = (digest::Context::new(&digest::SHA256), Listing::default(), place.join(FILES));
    for entry in WalkDir::new(place).min_depth(1).sort_by_file_name() {
        let entry = entry?;
        let file = entry.metadata()?;
        sum.update(&entry.depth().to_be_bytes());
        sum.update(entry.file_name().as_encoded_bytes());
        let facts = (!file.is_dir()).then(|| (file.is_symlink(), file.len(), file.mtime(), file.mtime_nsec()));
        sum.update(format!("/{facts:?}/").as_bytes());
        entry.path().strip_prefix(&top).into_iter().for_each(|inside| listing.add(inside, &file));
    }
    Ok((hex::encode(sum.finish()), listing))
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
        let cache = Cache::open(Some(directory.path().into()), "repository");
        for index in 0..=KEPT as u32 {
            cache.keep(&index.to_string(), cache.prepare().unwrap(), b"noted".into());
            fs::File::open(cache.entry(&index.to_string()).unwrap())
                .unwrap()
                .set_modified(SystemTime::now() - IN_USE * (100 - index))
                .unwrap();
        }
        assert!(cache.get("0").is_none());
        assert_eq!(*cache.get("5").unwrap().note, *b"noted");
        assert!(Cache::open(Some(directory.path().into()), "another").get("5").is_none());
    }
}
