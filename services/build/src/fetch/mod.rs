//! Remote sources: files and archives over HTTP, git repositories, and OCI artifacts.

mod access;
pub(crate) mod archive;
mod blobs;
mod cache;
mod docker;
mod git;
pub(crate) mod helm_config;
mod http;
mod oci;
mod remote;
pub(crate) mod repository;
mod ssh;
pub(crate) mod tree;

use std::{path::Path, sync::OnceLock};

use capstan_api::{Error, Reason, Result, build::v1::Source};
use capstan_kustomize::GitUrl;

use self::{
    access::Access,
    http::{Answer, Http},
    repository::{ChartRef, Pulled},
    tree::Tree,
};
use crate::{
    faults::{hinted, invalid},
    mask::urls::redact_urls,
    session::Session,
};

/// Whether `text` names a remote source, and not a path.
pub fn is_url(text: &str) -> bool {
    text.starts_with("oci://") || is_http(text) || GitUrl::parse(text).is_some()
}

fn is_http(text: &str) -> bool {
    text.split_once("://")
        .is_some_and(|(scheme, _)| scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https"))
}

/// Whether a URL that can be read as a repository's cannot also mean a file over HTTP.
fn is_surely_git(url: &str) -> bool {
    let path = url.split('?').next().unwrap_or_default().split_once("://").unwrap_or_default().1;
    let marked = path.contains("//") || path.split('/').skip(1).any(|step| step == "_git" || step.ends_with(".git"));
    !is_http(url) || (marked && !names_file(url))
}

fn names_file(url: &str) -> bool {
    let extension = url.split('?').next().and_then(|path| path.rsplit_once('.')).unwrap_or_default().1;
    ["yaml", "yml", "json", "gz", "tgz"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// What a source's URL turned out to hold.
pub(crate) enum Fetched {
    Stream(Vec<u8>),
    /// A tree, and the directory in it that the URL names.
    Tree(Tree, String),
}

/// Fetches for one source.
pub(crate) struct Fetcher<'a> {
    session: &'a Session,
    source: &'a Source,
    access: Access,
    /// Loading the system's certificates is slow, so the client is made on first use.
    http: OnceLock<Result<Http<'a>>>,
}

impl<'a> Fetcher<'a> {
    pub fn new(session: &'a Session, source: &'a Source) -> Result<Self> {
        Ok(Self { session, source, access: Access::of(session, source)?, http: OnceLock::new() })
    }

    /// Fetches `source.url`.
    #[tracing::instrument(name = "fetch", skip_all, fields(url = %redact_urls(&source.url)))]
    pub fn source(&self, source: &Source) -> Result<Fetched> {
        let label = format!("{}//", redact_urls(&source.url));
        let (name, range) = source.chart.as_ref().map_or(("", ""), |chart| (&chart.name, &chart.version));
        let in_registry = source.url.starts_with("oci://");
        if in_registry || !name.is_empty() {
            let is_tagged =
                in_registry && name.is_empty() && source.url.rsplit('/').next().is_some_and(|last| last.contains(':'));
            let search = || self.chart(&ChartRef { repository: &source.url, name, range });
            let tagged = || {
                oci::layer(self.session, source, &self.access).map(|(archive, revision)| Pulled { archive, revision })
            };
            let pulled = match (is_tagged, name, range) {
                (true, _, "") => tagged()?,
                (true, ..) => {
                    return Err(Error::bad_request("give a chart's version in the URL or by itself, not both"));
                }
                // An artifact is tagged `latest`, and a chart with its version.
                (_, "", "") => tagged().or_else(|error| {
                    if error.reason() == Reason::NotFound { search().or(Err(error)) } else { Err(error) }
                })?,
                _ => search()?,
            };
            archive::verify(&pulled.archive, if in_registry { "" } else { &source.digest })?;
            let tree = Tree { label, revision: pulled.revision, ..archive::unpack(self.session, &pulled.archive)? };
            return Ok(Fetched::Tree(tree, String::new()));
        }
        let clone = |repository: GitUrl| Ok(Fetched::Tree(self.checkout(&repository)?, repository.subdirectory));
        let repository = GitUrl::parse(&source.url);
        if !source.digest.is_empty() && repository.is_some() && is_surely_git(&source.url) {
            return Err(Error::bad_request("a digest cannot pin a git repository: give the commit as ?ref=HASH"));
        }
        let answer = match repository.filter(|_| source.digest.is_empty()) {
            Some(repository) if is_surely_git(&source.url) => return clone(repository),
            // As for kustomize, what is no file may be a repository. Forges answer those URLs with a page, or refuse.
            Some(repository) => match self.get(&source.url)? {
                answer if answer.is_document() || names_file(&source.url) => answer,
                _ => return clone(repository),
            },
            None if is_http(&source.url) => self.get(&source.url)?,
            None => {
                let hint = "give an https://, oci:// or git URL";
                return Err(hinted(Reason::InvalidRequest, "this is not a URL that can be fetched", hint));
            }
        };
        let bytes = answer.body()?;
        archive::verify(&bytes, &source.digest)?;
        if !archive::is_gzip(&bytes) {
            return Ok(Fetched::Stream(bytes));
        }
        let tree = archive::unpack(self.session, &bytes)?;
        Ok(Fetched::Tree(Tree { label, revision: archive::digest_of(&bytes), ..tree }, String::new()))
    }

    /// Downloads a packaged chart.
    pub fn chart(&self, wanted: &ChartRef<'_>) -> Result<Pulled> {
        self.chart_with(wanted, None)
    }

    /// Likewise, with the repositories of Helm's directory `home` in place of the user's own.
    #[tracing::instrument(name = "pull chart", skip_all, fields(chart = wanted.name))]
    pub fn chart_with(&self, wanted: &ChartRef<'_>, home: Option<&Path>) -> Result<Pulled> {
        repository::pull(self.session, self.source, &self.access, wanted, home)
    }

    /// Downloads a file that a kustomization names.
    #[tracing::instrument(name = "download", skip_all, fields(url = %redact_urls(url)))]
    pub fn download(&self, url: &str) -> Result<Vec<u8>> {
        if GitUrl::parse(url).is_some() && is_surely_git(url) {
            return Err(invalid("this is a git repository, and a file is needed"));
        }
        self.get(url)?.body()
    }

    pub fn checkout(&self, repository: &GitUrl) -> Result<Tree> {
        let label = format!("{}//", redact_urls(&repository.repository));
        Ok(Tree { label, ..git::checkout(self.session, repository, &self.access)? })
    }

    fn get(&self, url: &str) -> Result<Answer> {
        let url = http::parse(url)?;
        http::permit(self.session, &url)?;
        let client = self.http.get_or_init(|| self.access.client(self.session));
        client.as_ref().map_err(Clone::clone)?.get(&url, self.access.authorization(&url).as_deref(), "*/*")
    }
}
