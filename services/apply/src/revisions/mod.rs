//! What goes into a set's history, and what comes out of it.
//!
//! - `compose` says what the set is after a run, and `withhold` keeps other namespaces' secret values out of that.
//! - `restore` turns a revision into the manifests of a rollback, and `owner` says whether a ManifestSet would undo one.
//! - `compare` and `message` show revisions to a caller.

pub mod compare;
pub mod compose;
pub mod message;
pub mod owner;
pub mod restore;
mod setting;
mod withhold;
