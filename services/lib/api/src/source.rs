//! Has a source built for a cluster.

use std::collections::HashMap;

use crate::{
    Call, Channel, MAX_REQUEST_BYTES, Result,
    build::v1::{BuildRequest, Format, Manifest, Source, Target, build_service_client::BuildServiceClient},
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
    /// The source itself in place of manifests, if [`pin`] has met a chart in it.
    pub deferred: Option<Source>,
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
    ask(channel, call, BuildRequest { source: Some(source), target: Some(target), ..BuildRequest::default() }).await
}

/// Builds `source` for any cluster. One with charts is left as it is, since they are rendered for each.
pub async fn pin(channel: Channel, call: &Call, source: Source) -> Result<Built> {
    ask(channel, call, BuildRequest { source: Some(source), defer_charts: true, ..BuildRequest::default() }).await
}

async fn ask(channel: Channel, call: &Call, request: BuildRequest) -> Result<Built> {
    let mut deferrable = request.source.as_ref().filter(|_| request.defer_charts).cloned();
    let request = BuildRequest { format: Format::Json.into(), ..request };
    let mut client = BuildServiceClient::new(channel).max_decoding_message_size(MAX_REQUEST_BYTES);
    let mut reply = Reader::new(client.build(call.request(request)).await)?;
    let mut built = Built::default();
    while let Some(part) = reply.next().await? {
        built.manifests.extend(part.manifests);
        built.revision += &part.revision;
        built.warnings.extend(part.warnings);
        built.bound.extend(part.releases.into_iter().flat_map(|releases| releases.bound));
        built.deferred = built.deferred.or(deferrable.take_if(|_| part.has_charts));
    }
    Ok(built)
}

impl From<Vec<Manifest>> for Source {
    fn from(manifests: Vec<Manifest>) -> Self {
        // On the wire an empty list is no source at all, so a blank text stands in for it.
        Self { text: if manifests.is_empty() { "\n" } else { "" }.into(), manifests, ..Self::default() }
    }
}
