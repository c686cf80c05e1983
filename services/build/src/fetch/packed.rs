//! An artifact or a chart that has been found. Its digest is known before it is downloaded, so it need not be again.

use capstan_api::Result;
use url::Url;

use super::{access::Access, archive, blobs, cache, oci::Artifact, tree::Tree};
use crate::session::Session;

#[expect(clippy::large_enum_variant, reason = "a build has one at a time, on its stack")]
pub(super) enum Packed<'a> {
    Artifact(Artifact<'a>),
    Listed(Listed<'a>),
}

/// A chart that an index lists.
pub(super) struct Listed<'a> {
    session: &'a Session,
    access: Access,
    url: Url,
    version: String,
    digest: String,
    /// Downloaded already, since the index gives no digest.
    archive: Option<Vec<u8>>,
}

impl<'a> Packed<'a> {
    pub fn listed(session: &'a Session, access: Access, url: Url, version: &str, digest: &str) -> Result<Self> {
        let archive = digest.is_empty().then(|| access.download(session, &url)).transpose()?;
        let digest = archive.as_deref().map_or_else(|| digest.into(), archive::digest_of);
        Ok(Self::Listed(Listed { session, access, url, version: version.into(), digest, archive }))
    }

    pub fn revision(&self) -> String {
        match self {
            Self::Artifact(artifact) => artifact.revision.clone(),
            Self::Listed(Listed { version, digest, .. }) => format!("{version}@{digest}"),
        }
    }

    /// Of an artifact's manifest, or else of the archive.
    pub fn digest(&self) -> &str {
        let (Self::Artifact(Artifact { digest, .. }) | Self::Listed(Listed { digest, .. })) = self;
        digest
    }

    /// Fails unless it has the digest `expected`, if there is one. That may be of another algorithm.
    pub fn verify(&mut self, expected: &str) -> Result<()> {
        match self {
            _ if expected.is_empty() || expected == self.digest() => Ok(()),
            Self::Artifact(artifact) => archive::verify(&artifact.manifest()?, expected),
            Self::Listed(_) => archive::verify(&self.archive()?, expected),
        }
    }

    pub fn archive(&mut self) -> Result<Vec<u8>> {
        match self {
            Self::Artifact(artifact) => artifact.archive(),
            Self::Listed(Listed { archive: Some(archive), .. }) => Ok(archive.clone()),
            Self::Listed(Listed { session, access, url, digest, .. }) => {
                blobs::get(session, access, digest, || access.download(session, url))
            }
        }
    }

    pub fn unpack(mut self) -> Result<Tree> {
        let (session, scope) = match &self {
            Self::Artifact(Artifact { registry, .. }) => (registry.session, registry.scope.clone()),
            Self::Listed(Listed { session, access, url, .. }) => (*session, access.scope(session, url.as_str())),
        };
        let (digest, revision) = (self.digest().to_owned(), self.revision());
        Ok(Tree { revision, ..cache::unpacked(session, &scope, &digest, || self.archive())? })
    }
}
