//! The directory of one kustomization, and the rules for what it may load.

use std::{path::Path, sync::Arc};

use capstan_yaml::Text;

use super::kustomization::Kustomization;
use crate::{
    error::{Error, ErrorKind, Errors, Result},
    host::git_url::GitUrl,
    objects::origin::Origin,
    options::{LoadRestrictor, Target},
    parse::files::{File, Found, resolve},
    session::Session,
};

/// The names that a kustomization file may have.
pub const KUSTOMIZATION_FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The name under which errors speak of a kustomization that the host supplied.
const SUPPLIED: &str = "(generated kustomization)";

pub(crate) struct Loader<'a> {
    pub session: &'a Session<'a>,
    pub directory: Arc<Path>,
    pub parent: Option<&'a Loader<'a>>,
    pub depth: usize,
    /// The top of the git checkout that this is in.
    pub repository: Option<Arc<Path>>,
    /// The URL that led here, if this is a remote base.
    url: Option<&'a str>,
    /// Whether the kustomization is the host's, so that the directory's own may still be included.
    supplied: bool,
    /// Where this is, for `buildMetadata`; `None` if that is not asked for.
    pub origin: Option<Origin>,
    /// The namespace of the nearest kustomization above that has one.
    pub helm_namespace: Text,
}

pub(crate) fn is_download(path: &str) -> bool {
    path.split_once(':')
        .is_some_and(|(scheme, _)| ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known)))
}

/// A path for a message. Something that was meant as YAML or as `key=value` may hold a secret, and is not shown.
fn quoted(path: &str) -> String {
    if path.contains(['\n', '=', ':', '{', '@']) { "the path given here".into() } else { format!("{path:?}") }
}

impl<'a> Loader<'a> {
    pub(crate) fn top(session: &'a Session<'a>, target: Target<'_>) -> Self {
        Self {
            session,
            directory: target.directory.into(),
            parent: None,
            depth: 0,
            repository: target.repository.map(Arc::from),
            url: None,
            supplied: target.kustomization.is_some(),
            origin: None,
            helm_namespace: Text::default(),
        }
    }

    pub(crate) fn find(&self, path: &str) -> Result<Option<Found>> {
        resolve(self.session.host, &self.directory, path.as_ref())
    }

    /// Reads a file or downloads a URL.
    pub(crate) fn load(&self, path: &str) -> Result<Arc<File>> {
        if is_download(path) {
            return self.session.files.download(self.session.host, path);
        }
        match self.find(path)? {
            Some(Found::File(found)) => self.read(&found, path),
            Some(Found::Directory(_)) => Err(Error::invalid(format!("{} is a directory, not a file", quoted(path)))),
            None => Err(Error::new(ErrorKind::NotFound, format!("{} does not exist", quoted(path)))),
        }
    }

    /// Reads the canonical path `found`, which the kustomization wrote as `path`.
    pub(crate) fn read(&self, found: &Path, path: &str) -> Result<Arc<File>> {
        let restricted = self.repository.is_some() || self.session.options.load_restrictor == LoadRestrictor::RootOnly;
        if restricted && !found.starts_with(&self.directory) {
            let remedy =
                if self.repository.is_some() { "" } else { "; --load-restrictor LoadRestrictionsNone allows it" };
            let message = format!("{} is not in or below the kustomization's directory{remedy}", quoted(path));
            return Err(Error::new(ErrorKind::Restricted, message));
        }
        self.session.files.read(self.session.host, found)
    }

    /// The loader of a base or a component. `found` is what is at `path` locally.
    pub(crate) fn enter<'b>(&'b self, path: &'b str, found: Option<Found>, namespace: &Text) -> Result<Loader<'b>> {
        let cycle = || {
            Error::new(
                ErrorKind::Cycle,
                format!("{} is or contains a kustomization that includes this one", quoted(path)),
            )
        };
        let url = GitUrl::parse(path);
        let (repository, found) = match &url {
            Some(_) if self.ancestry().any(|loader| loader.url.is_some_and(|url| url.starts_with(path))) => {
                return Err(cycle());
            }
            Some(url) => {
                let top = self.session.host.checkout(url).map_err(Error::host)?;
                let found = resolve(self.session.host, &top, url.subdirectory.as_ref())?;
                (Some(top.into()), found)
            }
            None if path.is_empty() || path.starts_with('/') => {
                return Err(Error::invalid(format!(
                    "{} is not a file, nor the relative path of a directory",
                    quoted(path)
                )));
            }
            None => (self.repository.clone(), found),
        };
        let shown = || quoted(url.as_ref().map_or(path, |url| &url.subdirectory));
        let directory = match found {
            Some(Found::Directory(directory)) => directory,
            Some(Found::File(_)) => return Err(Error::invalid(format!("{} is a file, not a directory", shown()))),
            None => return Err(Error::new(ErrorKind::NotFound, format!("{} does not exist", shown()))),
        };
        if repository.as_ref().is_some_and(|top: &Arc<Path>| !directory.starts_with(top)) {
            return Err(Error::new(ErrorKind::Restricted, format!("{} is outside its git repository", shown())));
        }
        if url.is_none() && self.is_inside(&directory) {
            return Err(cycle());
        }
        Ok(Loader {
            session: self.session,
            directory: directory.into(),
            parent: Some(self),
            depth: self.depth + 1,
            repository,
            url: url.map(|_| path),
            supplied: false,
            origin: self.origin.as_ref().map(|origin| origin.join(path)),
            helm_namespace: if namespace.is_empty() { &self.helm_namespace } else { namespace }.clone(),
        })
    }

    fn ancestry(&self) -> impl Iterator<Item = &Loader<'a>> {
        std::iter::successors(Some(self), |loader| loader.parent)
    }

    /// Whether this loader, or one that includes it, is in or below `directory`. kustomize calls that a cycle.
    pub(crate) fn is_inside(&self, directory: &Path) -> bool {
        let prefix = directory.as_os_str().as_encoded_bytes();
        self.ancestry().filter(|loader| !loader.supplied).any(|loader| {
            let rest = loader.directory.as_os_str().as_encoded_bytes().strip_prefix(prefix);
            rest.is_some_and(|rest| matches!(rest, [] | [b'/', ..]) || prefix == b"/")
        })
    }

    /// Reads the loader's kustomization, or the text that stands in for it.
    pub(crate) fn kustomization(&self, supplied: Option<&str>) -> Result<Kustomization, Errors> {
        self.session.count_evaluation(self.depth)?;
        if let Some(text) = supplied {
            let file = File::new(&self.directory.join(SUPPLIED), text.into());
            return Kustomization::read(&file, KUSTOMIZATION_FILES[0], self.session);
        }
        let mut present = Vec::new();
        for name in KUSTOMIZATION_FILES {
            if let Some(Found::File(found)) = self.find(name)? {
                present.push((name, found));
            }
        }
        let directory = self.directory.display();
        match &present[..] {
            [(name, found)] => Kustomization::read(&*self.read(found, name)?, name, self.session),
            [] => Err(Error::new(ErrorKind::NotFound, format!("{directory} has no kustomization.yaml")).into()),
            [(a, _), (b, _), ..] => Err(Error::invalid(format!("{directory} has both {a} and {b}")).into()),
        }
    }
}
