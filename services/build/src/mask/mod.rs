//! Keeping secret values and credentials out of what a build reports.

pub(crate) mod aliases;
pub(crate) mod keys;
mod revealed;
pub(crate) mod secrets;
pub(crate) mod urls;
