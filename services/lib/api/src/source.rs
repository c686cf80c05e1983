//! Has a source built for a cluster.

use std::{collections::HashMap, time::Instant};

use crate::{
    Call, Channel, Error, MAX_REQUEST_BYTES, Result,
    build::v1::{BuildRequest, Format, Manifest, Provision, Source, Target, build_service_client::BuildServiceClient},
    plan::v1::Options,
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
    /// What a saved plan binds of the source's charts.
    pub bound: HashMap<String, String>,
    /// Whether an apply has something to remember of them.
    pub has_unsettled_charts: bool,
    /// The source itself in place of manifests, if [`pin`] has met a chart in it.
    pub deferred: Option<Source>,
    /// Who signed the source, if it asks for a signature.
    pub signer: String,
    /// What the build has read, for the next [`refresh`]. Empty if that cannot be told.
    pub inputs: Vec<u8>,
    /// The inputs that [`refresh`] was given still hold, so there is nothing here but the revision and the signer.
    pub unchanged: bool,
}

impl Built {
    /// What to plan or apply.
    pub fn to_source(&self) -> Source {
        self.deferred.clone().unwrap_or_else(|| self.manifests.clone().into())
    }

    /// Whether both give the same objects, as far as that is known before charts are rendered.
    pub fn is_like(&self, other: &Self) -> bool {
        self.manifests == other.manifests
            && self.deferred == other.deferred
            && (self.deferred.is_none() || self.revision == other.revision)
    }
}

/// Why [`refresh`] has failed.
#[derive(Debug)]
pub struct Unbuilt {
    /// What was fetched, and cannot be built or trusted. Empty if the fetch itself has failed.
    pub revision: String,
    /// The faults.
    pub error: Error,
}

impl From<Unbuilt> for Error {
    fn from(unbuilt: Unbuilt) -> Self {
        unbuilt.error
    }
}

/// What charts are rendered for in a run with these options.
pub fn target(set: &str, options: &Options) -> Target {
    let Options { cluster, namespace, default_namespace, adopt, regenerate, .. } = options.clone();
    Target { set: set.into(), cluster, namespace, default_namespace, adopt, regenerate, ..Target::default() }
}

/// The namespace of objects that name none, which is a release's too. `context` is the kubeconfig's.
pub fn default_namespace(target: &Target, call: &Call, context: &str) -> String {
    // A server's own namespace, which holds its keys, is nothing that the caller has chosen.
    let of_set = target.set.split_once('/').filter(|_| call.remote && target.cluster.is_empty()).unwrap_or_default().0;
    [&target.namespace, &target.default_namespace, of_set]
        .into_iter()
        .find(|name| !name.is_empty())
        .unwrap_or(context)
        .into()
}

/// Has the build service behind `channel` build `source`.
pub async fn build(channel: Channel, call: &Call, source: Source, target: Target) -> Result<Built> {
    Ok(ask(channel, call, BuildRequest { source: Some(source), target: Some(target), ..BuildRequest::default() })
        .await?)
}

/// Builds `source` for any cluster. One with charts is left as it is, since they are rendered for each.
pub async fn pin(channel: Channel, call: &Call, source: Source) -> Result<Built> {
    pin_expecting(channel, call, source, Vec::new()).await
}

/// Like [`pin`], in the light of what other sets will bring.
pub async fn pin_expecting(channel: Channel, call: &Call, source: Source, expected: Vec<Provision>) -> Result<Built> {
    let target = (!expected.is_empty()).then(|| Target { expected, ..Target::default() });
    let request = BuildRequest { source: Some(source), target, defer_charts: true, ..BuildRequest::default() };
    Ok(ask(channel, call, request).await?)
}

/// Like [`pin`], for a caller that follows a source. What a remote host has been asked since `since` is not asked
/// again, and nothing is built while the `inputs` of an earlier result hold.
pub async fn refresh(
    channel: Channel,
    call: &Call,
    source: Source,
    since: Instant,
    inputs: &[u8],
) -> std::result::Result<Built, Unbuilt> {
    let request = BuildRequest {
        source: Some(source),
        defer_charts: true,
        max_age: Some(since.elapsed().into()),
        record_inputs: true,
        known_inputs: inputs.into(),
        ..BuildRequest::default()
    };
    ask(channel, call, request).await
}

async fn ask(channel: Channel, call: &Call, request: BuildRequest) -> std::result::Result<Built, Unbuilt> {
    let mut built = Built::default();
    match read(channel, call, request, &mut built).await {
        Ok(()) => Ok(built),
        Err(error) => Err(Unbuilt { revision: built.revision, error }),
    }
}

async fn read(channel: Channel, call: &Call, request: BuildRequest, built: &mut Built) -> Result<()> {
    let mut deferrable = request.source.as_ref().filter(|_| request.defer_charts).cloned();
    let request = BuildRequest { format: Format::Json.into(), ..request };
    let mut client = BuildServiceClient::new(channel).max_decoding_message_size(MAX_REQUEST_BYTES);
    let mut reply = Reader::new(client.build(call.request(request)).await)?;
    while let Some(part) = reply.next().await? {
        built.manifests.extend(part.manifests);
        built.revision += &part.revision;
        built.warnings.extend(part.warnings);
        built.has_unsettled_charts |=
            part.releases.iter().any(|it| it.previous != it.pending || it.pending != it.settled);
        built.bound.extend(part.releases.into_iter().flat_map(|releases| releases.bound));
        built.deferred = built.deferred.take().or(deferrable.take_if(|_| part.has_charts));
        built.signer += &part.signer;
        built.inputs.extend(part.inputs);
        built.unchanged |= part.unchanged;
    }
    if let Some(source) = built.deferred.as_mut().filter(|source| !source.url.is_empty()) {
        source.pinned_revision.clone_from(&built.revision);
    }
    Ok(())
}

impl From<Vec<Manifest>> for Source {
    fn from(manifests: Vec<Manifest>) -> Self {
        // On the wire an empty list is no source at all, so a blank text stands in for it.
        Self { text: if manifests.is_empty() { "\n" } else { "" }.into(), manifests, ..Self::default() }
    }
}
