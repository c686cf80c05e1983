//! What the charts of one build share. A source may be rendered many times, and each time sees the same world.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use capstan_api::{
    Result,
    build::v1::{BuildRequest, Format, Target},
};
use capstan_helm::{
    Capabilities, Chart,
    keep::{Draws, GeneratedValues, Installed, Memory},
};
use capstan_kube::{Cluster, Discovery};
use capstan_template::Lookup;
use parking_lot::Mutex;
use serde_json::Value;

#[derive(Default)]
pub(crate) struct Charts {
    pub target: Option<Target>,
    /// The request's namespace.
    pub namespace: String,
    /// Whether a chart ends the build, for the caller to send the source on as it is.
    pub defers: bool,
    /// Whether a chart is to be given as helm prints it.
    pub verbatim: bool,
    pub draws: Draws,
    pub generated_values: Mutex<Option<GeneratedValues>>,
    /// The target, read when the first chart is met.
    pub place: OnceLock<Result<Place>>,
    pub seen: Mutex<Seen>,
}

/// The cluster and the set that charts are rendered for.
pub(crate) struct Place {
    pub cluster: Cluster,
    pub discovery: Arc<Discovery>,
    pub capabilities: Capabilities,
    pub namespace: String,
    /// The set's name, without its namespace.
    pub set: Option<String>,
    pub stored: Vec<u8>,
    pub memory: Memory,
}

#[derive(Default)]
pub(crate) struct Seen {
    /// Whether any chart has been met, and whether one was a source by itself.
    pub any: bool,
    pub any_source: bool,
    /// The charts in directories, and their digests.
    pub charts: HashMap<PathBuf, Arc<Digested>>,
    /// The directories of the charts that were pulled, by repository, name and range.
    pub pulled: HashMap<[String; 3], PathBuf>,
    /// The version that each range has been resolved to.
    pub versions: BTreeMap<String, String>,
    pub lookups: HashMap<Lookup, Option<Arc<Value>>>,
    /// The names and the values, as JSON, of each release that has found a Secret.
    pub given: BTreeSet<String>,
    pub releases: BTreeSet<Installed>,
    /// The releases whose values have met their schemas.
    pub checked: BTreeSet<u64>,
    /// The notes of the current render, by release.
    pub notes: BTreeMap<String, String>,
    pub masked_notes: Vec<String>,
    pub warnings: BTreeSet<String>,
    /// Whether a chart without a target has asked for a random value or a lookup.
    pub is_blind: bool,
    /// A chart as helm prints it, or packed, in place of objects.
    pub text: Option<String>,
    pub archive: Vec<u8>,
}

impl Charts {
    pub fn new(request: &BuildRequest) -> Self {
        let is_whole = |source: &capstan_api::build::v1::Source| {
            source.sources.is_empty()
                && source.overrides.is_none()
                && source.variables.is_empty()
                && source.variables_from.is_empty()
        };
        let is_plain = request.format() != Format::Json && !request.deployable && request.target.is_none();
        Self {
            target: request.target.clone(),
            namespace: request.namespace.clone(),
            defers: request.defer_charts,
            verbatim: request.verbatim
                && is_plain
                && request.selector.is_empty()
                && request.source.as_ref().is_some_and(is_whole),
            ..Self::default()
        }
    }
}

/// A chart, and a place for its digest.
pub(crate) type Digested = (Arc<Chart>, OnceLock<String>);
