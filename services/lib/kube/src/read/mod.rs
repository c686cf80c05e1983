//! Reads more than one object: which kinds are served, a whole collection, and its changes.

pub(crate) mod discovery;
pub(crate) mod list;
pub(crate) mod watch;
