//! Keeping secret values and credentials out of what a build reports.

pub(crate) mod secrets;
pub(crate) mod urls;
