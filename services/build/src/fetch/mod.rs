//! Remote sources: files and archives over HTTP, git repositories, and OCI artifacts.

mod access;
pub(crate) mod archive;
mod blobs;
pub(crate) mod cache;
mod checkout;
mod docker;
pub(crate) mod git;
pub(crate) mod helm_config;
mod http;
mod index;
mod oci;
mod packed;
mod public;
mod registry;
mod remote;
pub(crate) mod repository;
mod ssh;
pub(crate) mod tree;
pub(crate) mod verify;
pub(crate) mod versions;

use std::{path::Path, sync::OnceLock};

use capstan_api::{Error, Reason, Result, build::v1::Source};
use capstan_kustomize::GitUrl;

use self::{
    access::Access,
    checkout::Choice,
    http::{Answer, Http},
    oci::Artifact,
    packed::Packed,
    registry::Registry,
    repository::{ChartRef, Pulled},
    tree::Tree,
    verify::{Signers, unsignable},
    versions::Pin,
};
use crate::{
    faults::{hinted, invalid},
    mask::urls::redact_urls,
    session::{Session, answers::Question, reads::Read},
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
pub(crate) fn is_surely_git(url: &str) -> bool {
    let path = url.split('?').next().unwrap_or_default().split_once("://").unwrap_or_default().1;
    let marked = path.contains("//") || path.split('/').skip(1).any(|step| step == "_git" || step.ends_with(".git"));
    !is_http(url) || (marked && !names_file(url))
}

/// Fails if `url` cannot be a file's.
pub(crate) fn refuse_repository(url: &str) -> Result<()> {
    let is_git = GitUrl::parse(url).is_some() && is_surely_git(url);
    if is_git { Err(invalid("this is a git repository, and a file is needed")) } else { Ok(()) }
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

    /// Fetches `source.url`, and checks its signature if that is asked for.
    #[tracing::instrument(name = "fetch", skip_all, fields(url = %redact_urls(&source.url)))]
    pub fn source(&self, source: &Source) -> Result<Fetched> {
        let signers = source.verification.as_ref().map(|keys| Signers::of(self.session, keys)).transpose()?;
        let choice = Choice { range: &source.tag_range, pin: Pin::parse(&source.pinned_revision)? };
        if source.url.starts_with("oci://") || source.chart.as_ref().is_some_and(|chart| !chart.name.is_empty()) {
            return self.packed(source, choice, signers.as_ref());
        }
        let repository = GitUrl::parse(&source.url);
        if !source.digest.is_empty() && repository.is_some() && is_surely_git(&source.url) {
            return Err(Error::bad_request("a digest cannot pin a git repository: give the commit as ?ref=HASH"));
        }
        let mut answer = None;
        match repository.filter(|_| source.digest.is_empty()) {
            Some(repository) if self.is_repository(source, &repository, choice, &mut answer)? => {
                let (tree, commit) = checkout::checkout(self.session, &repository, &self.access, choice)?;
                self.announce(&tree.revision, || signers.map(|signers| signers.of_commit(&commit)))?;
                Ok(Fetched::Tree(tree, repository.subdirectory))
            }
            _ if !is_http(&source.url) => {
                let hint = "give an https://, oci:// or git URL";
                Err(hinted(Reason::InvalidRequest, "this is not a URL that can be fetched", hint))
            }
            _ if signers.is_some() => Err(unsignable()),
            _ if !choice.range.is_empty() => Err(Error::bad_request("only a git or OCI repository has tags")),
            _ => self.document(source, choice.pin, answer),
        }
    }

    /// Notes the revision of the source, also for a build that is going to fail, and then who has signed it.
    fn announce(&self, revision: &str, signer: impl FnOnce() -> Option<Result<String>>) -> Result<()> {
        self.session.head.lock().revisions.push(revision.into());
        let signer = signer().transpose()?;
        self.session.head.lock().signers.extend(signer);
        Ok(())
    }

    /// As for kustomize, what is no file may be a repository. Forges answer those URLs with a page, or refuse.
    ///
    /// If this build has had to ask, the answer is left in `answer`.
    fn is_repository(
        &self,
        Source { url, verification, .. }: &Source,
        repository: &GitUrl,
        choice: Choice<'_>,
        answer: &mut Option<Answer>,
    ) -> Result<bool> {
        if is_surely_git(url) || names_file(url) {
            return Ok(is_surely_git(url));
        } else if let Some(Pin { name, .. }) = choice.pin {
            // The revision of an archive has no name, and neither has that of a commit which the URL names.
            return Ok(!name.is_empty() || repository.reference.as_deref().is_some_and(checkout::is_hash));
        } else if verification.is_some() || !choice.range.is_empty() {
            return Ok(true);
        }
        let question = Question::new(("is a repository", self.access.scope(self.session, url)));
        self.session.share(question, || Ok(!answer.insert(self.get(url)?).is_document()))
    }

    /// A stream or a tar.gz over HTTP.
    fn document(&self, source: &Source, pin: Option<Pin<'_>>, answer: Option<Answer>) -> Result<Fetched> {
        let download = || {
            let bytes = answer.map_or_else(|| self.get(&source.url), Ok)?.body()?;
            archive::verify(&bytes, pin.map_or("", |pin| pin.digest))?;
            archive::verify(&bytes, &source.digest).map(|()| bytes)
        };
        let scope = self.access.scope(self.session, (&source.url, &source.digest));
        let (tree, revision) = match pin {
            Some(Pin { digest, .. }) => (cache::unpacked(self.session, &scope, digest, download), digest.into()),
            None => {
                let bytes = download()?;
                if !archive::is_gzip(&bytes) {
                    return Ok(Fetched::Stream(bytes));
                }
                let digest = archive::digest_of(&bytes);
                (cache::unpacked(self.session, &scope, &digest, || Ok(bytes)), digest)
            }
        };
        self.announce(&revision, || None)?;
        Ok(Fetched::Tree(Tree { label: format!("{}//", redact_urls(&source.url)), revision, ..tree? }, String::new()))
    }

    /// An OCI artifact, or a chart in a repository.
    fn packed(&self, source: &Source, choice: Choice<'_>, signers: Option<&Signers<'_>>) -> Result<Fetched> {
        let mut packed = self.find(source, choice)?;
        packed.verify(&source.digest)?;
        self.announce(&packed.revision(), || {
            signers.map(|signers| match &mut packed {
                Packed::Artifact(artifact) => signers.of_artifact(artifact, choice.pin.is_some()),
                Packed::Listed(_) => Err(unsignable()),
            })
        })?;
        Ok(Fetched::Tree(Tree { label: format!("{}//", redact_urls(&source.url)), ..packed.unpack()? }, String::new()))
    }

    fn find(&self, source: &Source, Choice { range: tags, pin }: Choice<'_>) -> Result<Packed<'a>> {
        let (name, version) = source.chart.as_ref().map_or(("", ""), |chart| (&chart.name, &chart.version));
        let search = |range| {
            let wanted = ChartRef { repository: &source.url, name, range };
            repository::find(self.session, self.source, &self.access, &wanted, None, pin)
        };
        if !version.is_empty() && !tags.is_empty() {
            return Err(Error::bad_request("give a chart's version or a range of tags, not both"));
        } else if !name.is_empty() || !version.is_empty() {
            return search(if version.is_empty() { tags } else { version });
        }
        let (mut registry, tag, digest) =
            Registry::at(self.session, self.access.clone(), &source.url, source.plain_http)?;
        let is_bare = tag.is_empty() && digest.is_empty();
        match pin {
            _ if !is_bare && !tags.is_empty() => {
                Err(Error::bad_request("give a tag in the URL or a range of tags, not both"))
            }
            Some(pin) if is_bare && tags.is_empty() && pin.name != "latest" => search(""),
            Some(pin) => Artifact::find(registry, pin.name, pin.digest).map(Packed::Artifact),
            None if !tags.is_empty() => {
                // Helm writes the plus sign of a version as an underscore.
                let known: Vec<_> = registry.tags()?.iter().map(|tag| tag.replace('_', "+")).collect();
                let tag = versions::newest_tag(&known, |tag| tag, tags)?.replace('+', "_");
                Artifact::find(registry, &tag, "").map(Packed::Artifact)
            }
            // An artifact is tagged `latest`, and a chart with its version.
            None => Artifact::named(registry, tag, digest).map(Packed::Artifact).or_else(|error| {
                if is_bare && error.reason() == Reason::NotFound { search("").or(Err(error)) } else { Err(error) }
            }),
        }
    }

    /// Downloads a packaged chart.
    pub fn chart(&self, wanted: &ChartRef<'_>) -> Result<Pulled> {
        self.chart_with(wanted, None)
    }

    /// Likewise, with the repositories of Helm's directory `home` in place of the user's own.
    #[tracing::instrument(name = "pull chart", skip_all, fields(chart = wanted.name))]
    pub fn chart_with(&self, wanted: &ChartRef<'_>, home: Option<&Path>) -> Result<Pulled> {
        let ChartRef { repository, name, range } = *wanted;
        self.refuse_if_signed(&format!("the chart {name}"), "put it into charts/")?;
        self.session.reads.note(|| Read::Chart {
            repository: repository.into(),
            name: name.into(),
            range: range.into(),
        });
        let mut packed = repository::find(self.session, self.source, &self.access, wanted, home, None)?;
        Ok(Pulled { archive: packed.archive()? })
    }

    /// The revision of the chart that [`Self::chart`] would download.
    pub fn chart_revision(&self, wanted: &ChartRef<'_>) -> Result<String> {
        Ok(repository::find(self.session, self.source, &self.access, wanted, None, None)?.revision())
    }

    /// Downloads a file that a kustomization names.
    #[tracing::instrument(name = "download", skip_all, fields(url = %redact_urls(url)))]
    pub fn download(&self, url: &str) -> Result<Vec<u8>> {
        refuse_repository(url)?;
        self.refuse_if_signed(&redact_urls(url), "copy the file into the source")?;
        // What is refused is tried as a repository next, and then counts as that.
        self.get(url)?.body().inspect(|_| self.session.reads.note(|| Read::Other))
    }

    /// Checks out a remote base.
    pub fn checkout(&self, base: &GitUrl) -> Result<Tree> {
        let GitUrl { repository, reference, submodules, timeout, .. } = base.clone();
        if !reference.as_deref().is_some_and(checkout::is_hash) {
            let hint = "give its whole commit hash as ?ref=HASH, or copy it into the source";
            self.refuse_if_signed(&redact_urls(&repository), hint)?;
        }
        self.session.reads.note(|| Read::Base { repository, reference, submodules, timeout });
        Ok(checkout::checkout(self.session, base, &self.access, Choice::default())?.0)
    }

    /// A source that must be signed takes in nothing that could change without its signer.
    pub fn refuse_if_signed(&self, what: &str, hint: &str) -> Result<()> {
        match self.source.verification {
            Some(_) => Err(hinted(Reason::Unverified, format!("the source's signature does not cover {what}"), hint)),
            None => Ok(()),
        }
    }

    fn get(&self, url: &str) -> Result<Answer> {
        let url = http::parse(url)?;
        http::permit(self.session, &url)?;
        let client = self.http.get_or_init(|| self.access.client(self.session));
        client.as_ref().map_err(Clone::clone)?.get(&url, self.access.authorization(&url).as_deref(), "*/*")
    }
}
