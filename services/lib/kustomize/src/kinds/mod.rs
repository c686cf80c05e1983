//! What kustomize knows about kinds: their order, their scope, how their lists merge, and which fields mean what.

pub(crate) mod config;
pub(crate) mod field_spec;
pub(crate) mod gvk;
pub(crate) mod schema;
