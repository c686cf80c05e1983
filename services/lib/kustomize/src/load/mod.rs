//! Reading a kustomization and what it names, under the rules of its directory.

pub(crate) mod args;
pub(crate) mod configurations;
pub(crate) mod kustomization;
pub(crate) mod loader;
pub(crate) mod openapi;
pub(crate) mod plugin;
