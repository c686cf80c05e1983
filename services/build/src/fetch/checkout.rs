//! Which commit of a git repository is meant, and its files from the cache or else from the remote.

use std::sync::Arc;

use capstan_api::{Error, Reason, Result};
use capstan_kustomize::GitUrl;

use super::{
    access::Access,
    cache,
    git::{Commit, Git, hash_name},
    remote::Remote,
    tree::Tree,
    versions::{self, Pin},
};
use crate::{
    faults::invalid,
    mask::urls::redact_urls,
    session::{Session, answers::Question},
};

/// What chooses the commit in place of the URL's ref.
#[derive(Clone, Copy, Default)]
pub(super) struct Choice<'a> {
    pub range: &'a str,
    pub pin: Option<Pin<'a>>,
}

/// The files of `repository`, and their commit.
#[tracing::instrument(name = "git", skip_all, fields(cached = true))]
pub(super) fn checkout(
    session: &Session,
    repository: &GitUrl,
    access: &Access,
    choice: Choice<'_>,
) -> Result<(Tree, Commit)> {
    session.fetches.spend(1)?;
    let reference = repository.reference.as_deref().unwrap_or("HEAD");
    if reference.starts_with(['-', '+']) || reference.contains(|c: char| c <= ' ' || ":*?[\\^~".contains(c)) {
        return Err(invalid(format!("{reference:?} is not the name of a branch, tag or commit")));
    } else if repository.reference.is_some() && !choice.range.is_empty() {
        return Err(Error::bad_request("give a ref in the URL or a range of tags, not both"));
    }
    let mut remote = Remote::new(session, &repository.repository)?;
    if matches!(remote, Remote::File(_)) && !access.local_repositories {
        return Err(Error::new(Reason::Forbidden, "a file:// repository is outside the source's own files"));
    }
    access.lend(&mut remote);
    let git = || Git::new(session, access, repository);
    let scope = access.scope(session, (&repository.repository, repository.submodules));
    // Who allows git little time must neither wait for one who allows it much, nor make that one fail.
    let question = |about: Option<&str>| Question::new(("refs", &scope, repository.timeout, about));

    // The name in the revision, what to fetch, and the object that this is to give.
    let (name, source, id) = match choice.pin {
        Some(Pin { name, digest }) => {
            let id = digest.split_once(':').map(|(_, id)| id).filter(|id| is_hash(id));
            let id = id.ok_or_else(|| Error::bad_request("the pinned revision is not one of a git repository"))?;
            (name.to_owned(), id.to_owned(), id.to_owned())
        }
        None if !choice.range.is_empty() => {
            let tags: Arc<[_]> = session.share(question(None), || Ok(git()?.tags(&mut remote)?.into()))?;
            let (tag, id) = versions::newest_tag(&tags, |(tag, _)| tag, choice.range)?;
            (tag.clone(), format!("refs/tags/{tag}"), id.clone())
        }
        None if is_hash(reference) => (String::new(), reference.to_lowercase(), reference.to_lowercase()),
        None => {
            let id = session.share(question(Some(reference)), || git()?.resolve(&mut remote, reference))?;
            (reference.to_owned(), reference.to_owned(), id)
        }
    };
    let kept = cache::tree(session, &scope, &id, |top| {
        tracing::Span::current().record("cached", false);
        git()?.fill(top, &mut remote, &source, &id, 0).map(|commit| commit.0.to_vec())
    })?;
    let (commit, at) = (Commit(kept.note), if name.is_empty() { "" } else { "@" });
    let revision = format!("{name}{at}{}:{}", hash_name(commit.id()), commit.id());
    Ok((Tree { label: format!("{}//", redact_urls(&repository.repository)), revision, ..kept.tree }, commit))
}

pub(super) fn is_hash(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
