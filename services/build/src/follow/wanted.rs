//! A remote source, as a declaration or a kustomization names it.

use super::address::Address;

/// Which commit of a git repository.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reference {
    /// A branch, or with no name the default one.
    Branch(String),
    /// A tag or a commit.
    Pinned(String),
    /// Any of those.
    Named(String),
    /// The newest tag in a range of versions.
    Range(String),
}

impl Reference {
    /// As Argo CD and kustomize take a name.
    pub fn guess(name: &str) -> Self {
        match name {
            "" | "HEAD" => Self::Branch(String::new()),
            _ if matches!(name.len(), 40 | 64) && name.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                Self::Pinned(name.into())
            }
            _ if name.contains(['*', '<', '>', '^', '~']) || name.ends_with(".x") => Self::Range(name.into()),
            _ => Self::Named(name.into()),
        }
    }
}

/// What is at a URL.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Content {
    Git {
        reference: Reference,
        submodules: bool,
    },
    /// A chart of the repository or the registry.
    Chart {
        name: String,
        range: String,
    },
    /// An OCI artifact. `version` is `:TAG`, `@DIGEST` or nothing.
    Artifact {
        version: String,
        range: String,
    },
    /// One file.
    File,
    /// A file, or an archive that must have this digest.
    Download {
        digest: String,
    },
}

/// It has no `Debug`, since the URL may hold a password.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Wanted {
    pub url: String,
    pub content: Content,
    pub plain_http: bool,
    /// It is a chart that is named by a URL of its own, which says nothing of the others beside it.
    pub stands_alone: bool,
}

/// The name under which one file that was downloaded is in its snapshot.
pub(super) const DOWNLOADED: &str = "download.yaml";

impl Wanted {
    pub fn new(url: &str, content: Content) -> Self {
        Self { url: url.into(), content, plain_http: false, stands_alone: false }
    }

    pub fn git(url: &str, reference: Reference, submodules: bool) -> Self {
        Self::new(url, Content::Git { reference, submodules })
    }

    /// The chart that `url` ends in.
    pub fn chart_at(url: &str, range: &str) -> Self {
        let (repository, name) = url.trim_end_matches('/').rsplit_once('/').unwrap_or_default();
        Self { stands_alone: true, ..Self::chart(repository, name, range) }
    }

    /// What a revision names by wanting it.
    pub fn named(&self) -> Address {
        if self.stands_alone { self.address() } else { Address::of(&self.url) }
    }

    /// Empty unless it is a chart.
    pub fn chart_name(&self) -> &str {
        if let Content::Chart { name, .. } = &self.content { name } else { "" }
    }

    /// A chart's is below that of its repository.
    pub fn address(&self) -> Address {
        Address::of(&self.url).join(self.chart_name())
    }

    pub fn chart(repository: &str, name: &str, range: &str) -> Self {
        Self::new(repository.trim_end_matches('/'), Content::Chart { name: name.into(), range: range.into() })
    }
}
