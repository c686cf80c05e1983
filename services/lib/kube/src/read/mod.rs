//! Reads other than one object: which kinds are served, what the caller may do, a whole collection, and its changes.

mod access;
pub(crate) mod discovery;
pub(crate) mod list;
pub(crate) mod watch;
