//! What a tree in the cache looked like when it was found whole.

use std::{
    collections::HashMap,
    fs,
    hash::{BuildHasher, RandomState},
    os::unix::fs::MetadataExt,
    path::Path,
};

/// The type, size and time of each file and directory, by path. Both are hashed, since a tree may have 100,000.
#[derive(Default)]
pub(crate) struct Listing {
    hasher: RandomState,
    facts: HashMap<u64, u64>,
}

impl Listing {
    pub fn add(&mut self, inside: &Path, metadata: &fs::Metadata) {
        self.facts.insert(self.hasher.hash_one(inside), self.hash(metadata));
    }

    /// Whether the path `inside` of `top` is as it was. For a directory, that holds for its list of entries too.
    pub fn holds(&self, top: &Path, inside: &Path) -> bool {
        let now = fs::symlink_metadata(top.join(inside)).ok().map(|metadata| self.hash(&metadata));
        now == self.facts.get(&self.hasher.hash_one(inside)).copied()
    }

    fn hash(&self, metadata: &fs::Metadata) -> u64 {
        self.hasher.hash_one((metadata.file_type(), metadata.len(), metadata.mtime(), metadata.mtime_nsec()))
    }
}
