//! An artifact in an OCI registry: which one a tag means, and its archive.

use std::{collections::HashMap, sync::Arc};

use capstan_api::Result;
use serde::Deserialize;

use super::{
    archive, blobs,
    registry::{Registry, decode},
};
use crate::{
    faults::invalid,
    session::{answers::Question, limits},
};

const FLUX_LAYER: &str = "application/vnd.cncf.flux.content.v1.tar+gzip";
const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

/// A manifest, or an index of them.
#[derive(Deserialize)]
pub(super) struct Manifest {
    pub layers: Option<Vec<Descriptor>>,
    pub manifests: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Descriptor {
    #[serde(default)]
    pub media_type: String,
    pub digest: String,
    pub artifact_type: Option<String>,
    pub annotations: Option<HashMap<String, String>>,
}

/// An artifact that has been found, and perhaps not been pulled. All that is read of it must hash to its digest.
pub(super) struct Artifact<'a> {
    pub registry: Registry<'a>,
    /// Of its manifest, as `sha256:HEX`.
    pub digest: String,
    pub revision: String,
    manifest: Option<Arc<[u8]>>,
}

impl<'a> Artifact<'a> {
    /// The artifact with `digest`, or else the one that has `tag` now. The tag is a part of its revision.
    pub fn find(mut registry: Registry<'a>, tag: &str, digest: &str) -> Result<Self> {
        let manifest = if digest.starts_with("sha256:") {
            None
        } else {
            let reference = if digest.is_empty() { tag } else { digest };
            let question = Question::new(("manifest", &registry.scope, reference));
            let bytes: Arc<[u8]> = registry.session.share(question, || {
                let bytes = registry.get("manifests", reference)?;
                limits::MANIFEST_BYTES.check(bytes.len() as u64).map(|()| bytes.into())
            })?;
            archive::verify(&bytes, digest)?;
            Some(bytes)
        };
        let digest = manifest.as_ref().map_or_else(|| digest.into(), |bytes| archive::digest_of(bytes));
        let revision = if tag.is_empty() { digest.clone() } else { format!("{tag}@{digest}") };
        Ok(Self { registry, digest, revision, manifest })
    }

    /// The artifact that a URL with this tag and digest names.
    pub fn named(registry: Registry<'a>, tag: &str, digest: &str) -> Result<Self> {
        match (tag, digest) {
            ("", "") => Self::find(registry, "latest", ""),
            (_, "") => Self::find(registry, tag, ""),
            _ => Self::find(registry, "", digest),
        }
    }

    pub fn manifest(&mut self) -> Result<Arc<[u8]>> {
        let known = self.manifest.take();
        let bytes = known.map_or_else(|| self.registry.get_verified("manifests", &self.digest).map(Into::into), Ok)?;
        Ok(self.manifest.insert(bytes).clone())
    }

    pub fn archive(&mut self) -> Result<Vec<u8>> {
        let mut manifest: Manifest = decode(&self.manifest()?)?;
        if let Some(first) = manifest.manifests.iter().flatten().next() {
            manifest = decode(&self.registry.get_verified("manifests", &first.digest)?)?;
        }
        let layers = manifest.layers.unwrap_or_default();
        // A chart's provenance, or a signature, may come before the archive.
        let layer =
            layers.iter().min_by_key(|layer| (layer.media_type != FLUX_LAYER, !layer.media_type.ends_with("gzip")));
        let layer = layer.ok_or_else(|| invalid("the artifact has no layer"))?;
        let (session, access) = (self.registry.session, self.registry.access.clone());
        let mut download = || self.registry.get_verified("blobs", &layer.digest);
        if layer.media_type == CHART_LAYER { blobs::get(session, &access, &layer.digest, download) } else { download() }
    }
}
