//! The kustomize engine: the same bytes as kustomize 5.8.1 for everything that runs no program of the user's.
//!
//! [`build`] renders a [`Target`] into an [`Output`], or gives every [`Error`] that it met. The engine itself opens no
//! file, socket or process: it asks a [`Host`].

mod error;
mod excerpt;
mod git_url;
mod host;
mod label_selector;
mod options;
mod output;

pub use error::{Error, ErrorKind, Location, ObjectName};
pub use excerpt::manifest_excerpt;
pub use git_url::GitUrl;
pub use host::{FileKind, HelmPull, HelmTemplate, Host, HostError};
pub use label_selector::{LabelSelector, SelectorError};
pub use options::{Limits, LoadRestrictor, Options, Reorder, Target};
pub use output::{Object, Output, Warning, file_names};

/// The names that a kustomization file may have.
pub const KUSTOMIZATION_FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Renders a kustomization. It blocks, and works on threads of its own.
pub fn build(_host: &dyn Host, _target: Target<'_>, _options: &Options) -> Result<Output, Vec<Error>> {
    Err(vec![*Error::new(ErrorKind::Unsupported, "kustomizations cannot be built yet")])
}
