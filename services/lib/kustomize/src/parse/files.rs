//! Paths, and the files of a build, each read and parsed once.

use std::{
    borrow::Cow,
    ffi::OsString,
    path::{Component, Path, PathBuf},
    sync::{Arc, OnceLock},
};

use capstan_yaml::{Dialect, Limits, Node};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::manifests::{self, Stream};
use crate::{
    error::{Error, ErrorKind, Errors, Location, Result},
    host::{FileKind, Host},
    syntax::excerpt::{kustomization_excerpt, manifest_excerpt},
};

const MOST_LINKS: usize = 40;

/// A canonical path that exists.
pub(crate) enum Found {
    File(PathBuf),
    Directory(PathBuf),
}

/// Drops `.`, and `..` with the name before it, as kustomize does before it looks at the disk.
pub(crate) fn clean(path: &Path) -> PathBuf {
    let mut cleaned = PathBuf::with_capacity(path.as_os_str().len());
    for part in path.components() {
        match (part, cleaned.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(cleaned.pop()),
            _ => cleaned.push(part),
        }
    }
    cleaned
}

/// What `path` leads to from the canonical directory `base`. Only the parts that are new are probed.
pub(crate) fn resolve(host: &dyn Host, base: &Path, path: &Path) -> Result<Option<Found>> {
    let (mut here, mut ahead) = (base.to_path_buf(), clean(path));
    'links: for _ in 0..MOST_LINKS {
        let mut parts = ahead.components();
        while let Some(part) = parts.next() {
            match part {
                Component::CurDir => continue,
                Component::ParentDir => drop(here.pop()),
                _ => here.push(part),
            }
            if !matches!(part, Component::Normal(_))
                || (here.as_os_str().len() <= base.as_os_str().len() && base.starts_with(&here))
            {
                continue;
            }
            match host.probe(&here).map_err(Error::host)? {
                None => return Ok(None),
                Some(FileKind::File) => return Ok(parts.next().is_none().then_some(Found::File(here))),
                Some(FileKind::Directory) => {}
                Some(FileKind::Link(target)) => {
                    here.pop();
                    ahead = target.join(parts.as_path());
                    continue 'links;
                }
            }
        }
        return Ok(Some(Found::Directory(here)));
    }
    Err(Error::new(ErrorKind::Cycle, format!("{} leads through too many symbolic links", path.display())))
}

/// A file or a download.
pub(crate) struct File {
    pub path: Arc<Path>,
    pub bytes: Vec<u8>,
    manifests: OnceLock<Result<Stream, Errors>>,
    /// The rule for showing its lines in errors, known once it has been read as something.
    excerpt: OnceLock<fn(&str, u32) -> Option<String>>,
}

impl File {
    pub(crate) fn new(path: &Path, bytes: Vec<u8>) -> Self {
        Self { path: path.into(), bytes, manifests: OnceLock::new(), excerpt: OnceLock::new() }
    }

    pub(crate) fn location(&self, line: u32) -> Location {
        Location { file: self.path.clone(), line }
    }

    pub(crate) fn text(&self) -> Result<Cow<'_, str>> {
        capstan_yaml::decode(&self.bytes).map_err(|error| Error::yaml(error, &self.path))
    }

    /// The file as settings: its first document, in YAML 1.1.
    pub(crate) fn settings(&self, limits: &Limits) -> Result<Node> {
        capstan_yaml::parse_first(&self.text()?, Dialect::Kubectl, limits)
            .map_err(|error| Error::yaml(error, &self.path))
    }

    /// The file as a kustomization, and the first key that it has twice.
    pub(crate) fn kustomization(&self, limits: &Limits) -> Result<(Node, Option<capstan_yaml::Error>)> {
        self.excerpt.get_or_init(|| kustomization_excerpt);
        capstan_yaml::parse_settings(&self.text()?, limits).map_err(|error| Error::yaml(error, &self.path))
    }

    pub(crate) fn manifests(&self, limits: &Limits) -> Result<&Stream, Errors> {
        self.excerpt.get_or_init(|| manifest_excerpt);
        let parsed = self.manifests.get_or_init(|| manifests::read_stream(&self.text()?, &self.path, limits));
        parsed.as_ref().map_err(Errors::clone)
    }
}

type Slot = Arc<OnceLock<Result<Arc<File>>>>;

/// Every file read so far, by canonical path or URL.
#[derive(Default)]
pub(crate) struct Files(Mutex<HashMap<OsString, Slot>>);

impl Files {
    fn once(&self, key: &Path, load: impl FnOnce() -> Result<File>) -> Result<Arc<File>> {
        let slot = self.0.lock().entry(key.into()).or_default().clone();
        slot.get_or_init(|| load().map(Arc::new)).clone()
    }

    pub(crate) fn read(&self, host: &dyn Host, path: &Path) -> Result<Arc<File>> {
        self.once(path, || Ok(File::new(path, host.read(path).map_err(Error::host)?)))
    }

    pub(crate) fn download(&self, host: &dyn Host, url: &str) -> Result<Arc<File>> {
        self.once(url.as_ref(), || {
            Ok(File::new(without_credentials(url).as_ref(), host.download(url).map_err(Error::host)?))
        })
    }

    pub(crate) fn add_excerpt(&self, mut error: Error) -> Error {
        error.excerpt = error.location.as_ref().and_then(|location| {
            let file = self.0.lock().get(location.file.as_os_str())?.get()?.clone().ok()?;
            file.excerpt.get()?(&file.text().ok()?, location.line)
        });
        error
    }
}

/// A URL without its user, password and query.
fn without_credentials(url: &str) -> String {
    let url = url.split_once('?').map_or(url, |(address, _)| address);
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let authority = rest.find('/').unwrap_or(rest.len());
    format!("{scheme}://{}", &rest[rest[..authority].rfind('@').map_or(0, |at| at + 1)..])
}
