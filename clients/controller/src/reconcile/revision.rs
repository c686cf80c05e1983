//! A set's source, fetched and built at the least cost that is right.

use std::sync::Arc;

use bytes::Bytes;
use capstan_api::{
    Error, Fault, Reason,
    build::v1::Source,
    source::{self, Built, Unbuilt},
};
use sha2::{Digest, Sha256};
use tokio::time::{Instant, timeout};

use super::config::Config;
use crate::context::Context;

/// A source as it was at one time. It holds Secret values.
#[derive(Clone)]
pub struct Revision {
    pub name: String,
    pub signer: String,
    /// Revisions that give the same objects share this.
    built: Arc<Built>,
    /// What the build has read.
    inputs: Arc<[u8]>,
    /// The digest and the bytes of a Flux source's artifact, which all its sets share.
    artifact: Option<(String, Bytes)>,
}

/// One look at a set's source.
pub struct Look<'a> {
    pub context: &'a Context,
    pub config: &'a Config,
    /// What any set has fetched since then serves.
    pub since: Instant,
    /// The last revision of the same spec.
    pub last: Option<&'a Revision>,
    /// Whether an object that gives variables or values is known to have changed.
    pub has_new_values: bool,
    /// Whether nothing but the source itself is in question.
    pub is_only_source: bool,
}

impl Revision {
    /// What to plan or apply.
    pub fn to_source(&self) -> Source {
        let mut source = self.built.to_source();
        match &self.artifact {
            _ if self.built.deferred.is_none() => {}
            Some((digest, archive)) => (source.digest, source.archive) = (digest.clone(), archive.to_vec()),
            None if source.url.is_empty() => {}
            None => source.pinned_revision.clone_from(&self.name),
        }
        source
    }

    pub fn warnings(&self) -> &[String] {
        &self.built.warnings
    }

    pub fn has_objects_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.built, &other.built)
    }
}

impl Look<'_> {
    pub async fn revision(&self) -> Result<Revision, Unbuilt> {
        let late = |_| Fault::new(Reason::TimedOut, "the source was not built in time").in_field("spec.timeout");
        timeout(self.config.timeout, self.fetch()).await.map_err(|elapsed| unfetched(late(elapsed).into()))?
    }

    async fn fetch(&self) -> Result<Revision, Unbuilt> {
        let (Context { artifacts, connector, options, .. }, config) = (self.context, self.config);
        let mut source = config.source().map_err(unfetched)?;
        let Some(flux) = config.flux_source() else {
            let name = source.url.is_empty().then(|| inline_revision(config));
            return self.build(source, name, None).await;
        };
        let artifact = artifacts.find((connector, &config.account), &flux, &options.flux_hosts, self.since).await;
        let artifact = artifact.map_err(unfetched)?;
        let is_known = |last: &&Revision| last.artifact.as_ref().is_some_and(|(digest, _)| *digest == artifact.digest);
        if let Some(last) = self.last.filter(is_known).filter(|_| self.is_only_source) {
            return Ok(Revision { name: artifact.revision, ..last.clone() });
        }
        let archive = artifacts.archive(&artifact, self.since).await.map_err(unfetched)?;
        (source.digest, source.archive) = (artifact.digest.clone(), archive.to_vec());
        self.build(source, Some(artifact.revision), Some((artifact.digest, archive))).await
    }

    /// `name` is the revision's, unless the build is to tell it.
    async fn build(
        &self,
        source: Source,
        name: Option<String>,
        artifact: Option<(String, Bytes)>,
    ) -> Result<Revision, Unbuilt> {
        let (channel, known) = (self.context.channels.build.clone(), self.last.map_or(&[][..], |last| &last.inputs));
        let built = source::refresh(channel, &self.config.call(), source, self.since.into(), known).await;
        let mut built =
            built.map_err(|failure| Unbuilt { revision: name.clone().unwrap_or(failure.revision), ..failure })?;
        let (name, signer) = (name.unwrap_or_else(|| built.revision.clone()), std::mem::take(&mut built.signer));
        if let Some(last) = self.last.filter(|_| built.unchanged) {
            return Ok(Revision { name, signer, artifact, ..last.clone() });
        }
        if let Some(deferred) = built.deferred.as_mut().filter(|_| artifact.is_some()) {
            deferred.archive = Vec::new();
        }
        let inputs: Arc<[u8]> = std::mem::take(&mut built.inputs).into();
        // Charts are not rendered yet. Where the build can tell what they read, it has just found that changed.
        let may_be_same = built.deferred.is_none() || inputs.is_empty() && !self.has_new_values;
        let same =
            self.last.filter(|last| may_be_same && last.built.is_like(&built) && last.warnings() == built.warnings);
        let built = same.map_or_else(|| Arc::new(built), |last| last.built.clone());
        Ok(Revision { name, signer, built, inputs, artifact })
    }
}

fn unfetched(error: Error) -> Unbuilt {
    Unbuilt { revision: String::new(), error }
}

/// A digest of the spec's own text. One of the built objects would tell of the Secrets that went into them.
fn inline_revision(config: &Config) -> String {
    let source = &config.spec.source;
    let text = if source.files.is_empty() { &source.inline } else { &serde_json::json!(source.files).to_string() };
    format!("inline@sha256:{}", hex::encode(Sha256::digest(text)))
}
