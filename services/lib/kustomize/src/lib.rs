//! The kustomize engine: the same bytes as kustomize 5.8.1 for everything that runs no program of the user's.
//!
//! [`build`] renders a [`Target`] into an [`Output`], or gives every [`Error`] that it met. The engine itself opens no
//! file, socket or process: it asks a [`Host`].
//!
//! Inside, `layer` evaluates one kustomization at a `site`: it gathers `resource`s, runs what is in `generate`, and then
//! the steps of `transform`, `patch` and `replacement`. `finish` does what is done once, at the top: hashes, name
//! references, vars and order.

mod config;
mod decode;
mod edit;
mod error;
mod excerpt;
mod field_spec;
mod files;
mod finish;
mod generate;
mod git_url;
mod go_json;
mod host;
mod kustomization;
mod label_selector;
mod layer;
mod manifests;
mod memory;
pub mod names;
mod options;
mod origin;
mod output;
mod past;
mod patch;
mod pattern;
mod plugin;
mod replacement;
mod resource;
mod schema;
mod selector;
mod session;
mod set;
mod site;
#[cfg(test)]
mod tests;
mod threads;
mod transform;

pub use error::{Error, ErrorKind, Location, ObjectName};
pub use excerpt::manifest_excerpt;
pub use git_url::GitUrl;
pub use host::{FileKind, HelmPull, HelmTemplate, Host, HostError};
pub use label_selector::{LabelSelector, SelectorError};
pub use memory::Memory;
pub use options::{Limits, LoadRestrictor, Options, Reorder, Target};
pub use output::{Object, Output, Warning, file_names};
pub use schema::is_cluster_scoped;
pub use session::build;

/// The names that a kustomization file may have.
pub const KUSTOMIZATION_FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
