//! What to build, and how.

use std::{
    path::Path,
    sync::{Arc, atomic::AtomicBool},
};

/// The kustomization to build.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    /// Its directory, canonical.
    pub directory: &'a Path,
    /// The top of the git checkout that the directory is in, if it was fetched. No base may lie outside it.
    pub repository: Option<&'a Path>,
    /// A kustomization to use in place of the directory's own, which it may name as the resource `.`.
    pub kustomization: Option<&'a str>,
}

impl<'a> Target<'a> {
    /// The kustomization in a local directory.
    pub fn directory(directory: &'a Path) -> Self {
        Self { directory, repository: None, kustomization: None }
    }
}

/// The flags of `kustomize build`, and bounds on the work.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `--load-restrictor`.
    pub load_restrictor: LoadRestrictor,
    /// `--reorder`. The kustomization's `sortOptions` wins over it.
    pub reorder: Reorder,
    /// `--enable-helm`.
    pub enable_helm: bool,
    /// `--helm-kube-version`, for charts that name none.
    pub helm_kube_version: Option<String>,
    /// `--helm-api-versions`, for charts that name none.
    pub helm_api_versions: Vec<String>,
    /// A JSON patch leaves the quotes on strings with `${`, which kustomize drops, for a later substitution to see.
    pub keep_quotes: bool,
    /// The result is for a cluster. Unlike kustomize, the build then refuses to put a Secret's value where it cannot be
    /// masked, in a name or a key, or to ignore the rest of a file. It also warns of files that have no objects.
    pub deployable: bool,
    /// Bounds on the work.
    pub limits: Limits,
    /// Set it to end the build at its next step.
    pub cancel: Arc<AtomicBool>,
}

/// Which files a kustomization may read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LoadRestrictor {
    /// Only those in and below its directory.
    #[default]
    RootOnly,
    /// Any that the host allows. Remote bases stay restricted.
    None,
}

/// The order of the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reorder {
    /// By kind, with Namespaces first and webhooks last.
    #[default]
    Legacy,
    /// As the kustomizations list them.
    None,
}

/// Bounds on one build. The host bounds what it reads.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For each YAML text. Its depth also bounds what patches and replacements make.
    pub yaml: capstan_yaml::Limits,
    /// Levels of kustomizations inside each other.
    pub depth: usize,
    /// How many times kustomizations and components may be evaluated.
    pub kustomizations: usize,
    /// Objects.
    pub objects: usize,
    /// About how many bytes the objects may have.
    pub bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { yaml: Default::default(), depth: 64, kustomizations: 50_000, objects: 100_000, bytes: 256 << 20 }
    }
}
