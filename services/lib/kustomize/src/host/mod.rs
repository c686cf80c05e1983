//! What the engine asks of the program around it.

pub(crate) mod git_url;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use self::git_url::GitUrl;

/// Why a [`Host`] could not or would not do something. It comes back in [`ErrorKind::Host`](crate::ErrorKind::Host).
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

/// What is at a path.
#[derive(Clone, Debug)]
pub enum FileKind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A symbolic link, with its target as written.
    Link(PathBuf),
}

/// Files, remote bases and helm. Methods are called from several threads, and may block.
///
/// The engine follows symbolic links itself, so each path that it passes is absolute and has no `..` and no link before
/// its last part: `starts_with` is enough to keep a build under a root.
pub trait Host: Sync {
    /// What is at `path`, without following a link; `None` if nothing is.
    fn probe(&self, path: &Path) -> Result<Option<FileKind>, HostError>;

    /// The content of a path that [`Host::probe`] called a file. Each file is read once in a build.
    fn read(&self, path: &Path) -> Result<Vec<u8>, HostError>;

    /// The body of an `http` or `https` URL. After a failure, the engine tries a resource's URL as a git repository.
    fn download(&self, url: &str) -> Result<Vec<u8>, HostError>;

    /// Checks out a repository and gives the canonical path of its top, whatever [`GitUrl::subdirectory`] says.
    fn checkout(&self, repository: &GitUrl) -> Result<PathBuf, HostError>;

    /// Does what `helm pull` does, and gives the canonical path of the directory that it unpacked the chart *into*.
    fn helm_pull(&self, pull: &HelmPull) -> Result<PathBuf, HostError>;

    /// Gives what `helm template` prints.
    fn helm_template(&self, template: &HelmTemplate) -> Result<Vec<u8>, HostError>;
}

/// A chart to fetch, because it is not beside the kustomization.
#[derive(Clone, Debug)]
pub struct HelmPull {
    /// The repository's URL, `oci://` included.
    pub repository: String,
    /// The chart's name.
    pub name: String,
    /// The version or range; empty for the newest.
    pub version: String,
    /// Whether development versions count.
    pub devel: bool,
    /// The kustomization's `helmGlobals.configHome`, as an absolute path that has not been probed.
    pub config_home: Option<PathBuf>,
}

impl HelmPull {
    /// The arguments that make helm unpack the chart into `directory`.
    pub fn arguments(&self, directory: &Path) -> Vec<OsString> {
        let mut arguments = vec!["pull".into(), "--untar".into(), "--untardir".into(), directory.into()];
        if self.repository.starts_with("oci://") {
            arguments.push(format!("{}/{}", self.repository.trim_end_matches('/'), self.name).into());
        } else {
            arguments.extend(["--repo", &self.repository, &self.name].map(OsString::from));
        }
        if !self.version.is_empty() {
            arguments.extend(["--version", &self.version].map(OsString::from));
        }
        arguments.extend(self.devel.then(|| "--devel".into()));
        arguments
    }
}

/// A chart to render.
#[derive(Clone)]
pub struct HelmTemplate {
    /// The chart's directory, canonical.
    pub chart: PathBuf,
    /// The contents of the values files, weakest first.
    pub values: Vec<Vec<u8>>,
    /// The release's name; `None` lets helm make one up.
    pub release: Option<String>,
    /// A template for that name, or empty.
    pub name_template: String,
    /// The release's namespace, or empty.
    pub namespace: String,
    /// The version of Kubernetes, or empty.
    pub kube_version: String,
    /// APIs to assume.
    pub api_versions: Vec<String>,
    /// Whether the files in `crds/` are printed.
    pub include_crds: bool,
    /// Whether hooks that are tests are left out.
    pub skip_tests: bool,
    /// Whether all hooks are.
    pub skip_hooks: bool,
    /// helm's `--debug`.
    pub debug: bool,
    /// helm's `--devel`.
    pub devel: bool,
    /// As in [`HelmPull::config_home`].
    pub config_home: Option<PathBuf>,
}

impl HelmTemplate {
    /// The arguments for helm, once each of [`HelmTemplate::values`] has been written to one of `values_files`.
    pub fn arguments(&self, values_files: &[PathBuf]) -> Vec<OsString> {
        let release = self.release.as_deref().unwrap_or("--generate-name");
        let mut arguments = vec!["template".into(), release.into(), self.chart.clone().into()];
        arguments.extend(values_files.iter().flat_map(|file| ["-f".into(), file.into()]));
        let valued = [
            ("--namespace", &self.namespace),
            ("--name-template", &self.name_template),
            ("--kube-version", &self.kube_version),
        ];
        let valued = valued.into_iter().chain(self.api_versions.iter().map(|version| ("--api-versions", version)));
        arguments.extend(
            valued.filter(|(_, value)| !value.is_empty()).flat_map(|(flag, value)| [flag.into(), value.into()]),
        );
        let switches = [
            ("--include-crds", self.include_crds),
            ("--skip-tests", self.skip_tests),
            ("--no-hooks", self.skip_hooks),
            ("--debug", self.debug),
            ("--devel", self.devel),
        ];
        arguments.extend(switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag.into()));
        arguments
    }
}
