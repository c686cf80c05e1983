//! The files of a revision, read in place: from git's objects, from a directory, or from memory.

mod blobs;
pub(super) mod changes;
pub(super) mod git;
pub(super) mod locate;
pub(super) mod snapshot;
