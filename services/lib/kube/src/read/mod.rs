//! Reads other than one object: which kinds are served, what the caller may do, a whole collection, its changes, and logs.

mod access;
mod discovery;
pub(crate) mod list;
pub(crate) mod log;
pub(crate) mod watch;
