//! Has a source built for a cluster.

use crate::{
    Call, Channel, MAX_REQUEST_BYTES, Result,
    build::v1::{BuildRequest, Format, Manifest, Source, build_service_client::BuildServiceClient},
    reply::Reader,
};

/// A source that was built for a cluster.
#[derive(Debug, Default)]
pub struct Built {
    /// The objects, as JSON. They convert into a source that can no longer change.
    pub manifests: Vec<Manifest>,
    /// What was fetched. Empty if nothing was.
    pub revision: String,
    /// The build's warnings.
    pub warnings: Vec<String>,
}

/// Has the build service behind `channel` build `source`.
pub async fn build(channel: Channel, call: &Call, source: Source) -> Result<Built> {
    let request = BuildRequest { source: Some(source), format: Format::Json.into(), ..BuildRequest::default() };
    let mut client = BuildServiceClient::new(channel).max_decoding_message_size(MAX_REQUEST_BYTES);
    let mut reply = Reader::new(client.build(call.request(request)).await)?;
    let mut built = Built::default();
    while let Some(part) = reply.next().await? {
        built.manifests.extend(part.manifests);
        built.revision += &part.revision;
        built.warnings.extend(part.warnings);
    }
    Ok(built)
}

impl From<Vec<Manifest>> for Source {
    fn from(manifests: Vec<Manifest>) -> Self {
        // On the wire an empty list is no source at all, so a blank text stands in for it.
        Self { text: if manifests.is_empty() { "\n" } else { "" }.into(), manifests, ..Self::default() }
    }
}
