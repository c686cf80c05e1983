//! The kustomize engine: the same bytes as kustomize 5.8.1 for everything that runs no program of the user's.
//!
//! [`build`] renders a [`Target`] into an [`Output`], or gives every [`Error`] that it met. The engine itself opens no
//! file, socket or process: it asks a [`Host`].
//!
//! The stages are folders. `load` reads a kustomization, `generate` and `transform` run its fields, and `evaluate` puts
//! these in order and descends into bases and components. `finish` does what is done once, at the top: hashes, name
//! references, vars and order.
//!
//! They stand on `objects`, the `session` of the build, `parse`, `kinds`, `tree` and `syntax`. Each of these imports only
//! those after it.

mod build;
mod error;
mod evaluate;
mod finish;
mod generate;
mod host;
mod kinds;
mod load;
mod memory;
mod objects;
mod options;
mod output;
mod parse;
mod session;
mod syntax;
#[cfg(test)]
mod tests;
mod transform;
mod tree;

pub use build::build;
pub use error::{Error, ErrorKind, Location, ObjectName, Warning};
pub use finish::file_names::file_names;
pub use host::{FileKind, HelmPull, HelmTemplate, Host, HostError, git_url::GitUrl};
pub use kinds::schema::is_cluster_scoped;
pub use load::loader::KUSTOMIZATION_FILES;
pub use memory::Memory;
pub use objects::taint::Taint;
pub use options::{Limits, LoadRestrictor, Options, Reorder, Target};
pub use output::{Object, Output};
pub use parse::manifests::emptiness;
pub use syntax::{
    excerpt::manifest_excerpt,
    label_selector::{LabelSelector, SelectorError},
    names,
};
