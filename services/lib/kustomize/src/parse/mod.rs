//! From bytes to manifests, once for each file.

pub(crate) mod files;
pub(crate) mod manifests;
