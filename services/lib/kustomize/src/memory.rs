//! A host that has files in memory and reaches nothing else, for tests and fuzzers.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
};

use crate::host::{FileKind, HelmPull, HelmTemplate, Host, HostError, git_url::GitUrl};

/// Files under `/`. Every git repository is checked out at `/clone`.
#[derive(Default)]
pub struct Memory {
    pub(crate) files: BTreeMap<PathBuf, String>,
    pub(crate) reads: AtomicUsize,
}

impl Memory {
    /// A name that ends in `/` is that directory's kustomization, and a content of `-> target` is a link.
    pub fn new<P: AsRef<str>, T: AsRef<str>>(files: impl IntoIterator<Item = (P, T)>) -> Self {
        let path =
            |name: &str| format!("/{name}{}", if name.ends_with('/') { "kustomization.yaml" } else { "" }).into();
        Self {
            files: files.into_iter().map(|(name, text)| (path(name.as_ref()), text.as_ref().into())).collect(),
            ..Self::default()
        }
    }
}

impl Host for Memory {
    fn probe(&self, path: &Path) -> Result<Option<FileKind>, HostError> {
        let first = self.files.range(path.to_path_buf()..).next().filter(|(first, _)| first.starts_with(path));
        Ok(first.map(|(first, text)| match text.strip_prefix("-> ") {
            _ if first != path => FileKind::Directory,
            Some(target) => FileKind::Link(target.into()),
            None => FileKind::File,
        }))
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, HostError> {
        self.reads.fetch_add(1, Ordering::Relaxed);
        Ok(self.files[path].clone().into())
    }

    fn download(&self, _: &str) -> Result<Vec<u8>, HostError> {
        Err("no such page".into())
    }

    fn checkout(&self, _: &GitUrl) -> Result<PathBuf, HostError> {
        Ok("/clone".into())
    }

    fn helm_pull(&self, _: &HelmPull) -> Result<PathBuf, HostError> {
        Err("no such chart".into())
    }

    fn helm_template(&self, _: &HelmTemplate) -> Result<Vec<u8>, HostError> {
        Err("no helm".into())
    }
}
