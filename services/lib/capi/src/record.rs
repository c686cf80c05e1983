//! One object, read and judged.

use capstan_api::inspect::v1::{Name, Object, ScaledBy, Scaling, Verdict};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    CLUSTER_LABEL, Kind,
    fields::{Fields, time},
    finding::{self, Finding},
    scaling::{self, Entry},
    settings, status,
};

const CONTROL_PLANE: &str = "cluster.x-k8s.io/control-plane";
const PAUSED: &str = "cluster.x-k8s.io/paused";

/// One object of Cluster API or of a provider. It deserializes from the object's JSON, whatever its spec and status hold.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Document")]
pub struct Record {
    /// What is known without the rest of its cluster.
    pub(crate) object: Object,
    /// `None` for a provider's kind.
    pub(crate) kind: Option<Kind>,
    pub(crate) uid: String,
    pub(crate) owner_uid: String,
    pub(crate) cluster: Option<String>,
    /// A Cluster's `spec.paused`.
    pub(crate) pauses_all: bool,
    /// It has the label of a control plane's Machines.
    pub(crate) serves_control_plane: bool,
    pub(crate) finding: Option<Finding>,
    entry: Option<Entry>,
    open_entries: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    api_version: String,
    kind: String,
    metadata: Metadata,
    #[serde(default)]
    spec: Value,
    #[serde(default)]
    status: Value,
}

/// Leaves out `managedFields`, which is often half of an object.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Metadata {
    name: String,
    namespace: Option<String>,
    uid: Option<String>,
    generation: Option<i64>,
    creation_timestamp: Option<String>,
    deletion_timestamp: Option<String>,
    #[serde(default)]
    labels: Value,
    #[serde(default)]
    annotations: Value,
    owner_references: Option<Vec<Owner>>,
}

#[derive(Deserialize)]
struct Owner {
    kind: String,
    name: String,
    uid: Option<String>,
    controller: Option<bool>,
}

impl Metadata {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(|value| value.as_str().unwrap_or_default())
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(|value| value.as_str().unwrap_or_default())
    }
}

impl From<Document> for Record {
    fn from(Document { api_version, kind: kind_name, metadata, spec, status }: Document) -> Self {
        let kind = Kind::of(&api_version, &kind_name);
        let fields = Fields::new(&spec, &status, is_v1beta2(kind, &api_version, &status));
        let owners = metadata.owner_references.as_deref().unwrap_or_default();
        let owner = owners.iter().find(|owner| owner.controller == Some(true)).or(owners.first());
        let is_cluster = kind == Some(Kind::Cluster);
        let pauses_all = is_cluster && fields.flag("spec.paused");

        let mut object = Object {
            kind: kind_name,
            name: metadata.name.clone(),
            namespace: metadata.namespace.clone().unwrap_or_default(),
            api_version,
            owner: owner.map(|owner| Name { kind: owner.kind.clone(), name: owner.name.clone() }),
            paused: Some(pauses_all || metadata.annotation(PAUSED).is_some()),
            deleting: Some(metadata.deletion_timestamp.is_some()),
            create_time: metadata.creation_timestamp.as_deref().and_then(time),
            delete_time: metadata.deletion_timestamp.as_deref().and_then(time),
            ..Object::default()
        };
        settings::read(&mut object, kind, &fields);
        status::read(&mut object, kind, metadata.generation.unwrap_or_default(), &fields);
        let scalable = object.replicas.is_some() && (kind.is_some() || is_control_plane(&object.api_version));
        object.scaling = scalable.then(|| scaling::read(&object, kind, &metadata, &fields));
        let open_entries = if is_cluster { scaling::open_entries(&fields) } else { Vec::new() };
        let cluster = match is_cluster {
            true => Some(metadata.name.as_str()),
            false => metadata.label(CLUSTER_LABEL).or(spec["clusterName"].as_str().filter(|_| kind.is_some())),
        };

        object.malformed = fields.into_malformed();
        // Beyond the contract, a provider may use any name for anything.
        object.malformed.retain(|path| kind.is_some() || path == "status" || path.ends_with("conditions"));
        let finding = finding::assess(&object, kind, pauses_all);
        object.set_verdict(finding.as_ref().map_or(Verdict::Well, |finding| finding.verdict));
        object.why = finding.as_ref().map(|finding| finding.why.clone());
        Self {
            kind,
            owner_uid: owner.and_then(|owner| owner.uid.clone()).unwrap_or_default(),
            cluster: cluster.map(Into::into),
            entry: scaling::entry(kind, &metadata),
            serves_control_plane: metadata.label(CONTROL_PLANE).is_some(),
            uid: metadata.uid.unwrap_or_default(),
            object,
            pauses_all,
            finding,
            open_entries,
        }
    }
}

/// A provider's own version says nothing about the contract that it follows, so there the status has to tell.
fn is_v1beta2(kind: Option<Kind>, api_version: &str, status: &Value) -> bool {
    let has = |key| !status[key].is_null();
    match kind {
        Some(_) => api_version.ends_with("/v1beta2"),
        None if has("v1beta2") => false,
        None => {
            has("deprecated")
                || has("initialization")
                || !["ready", "failureReason", "failureMessage"].into_iter().any(has)
        }
    }
}

fn is_control_plane(api_version: &str) -> bool {
    api_version.starts_with("controlplane.")
}

impl Record {
    /// The object, as far as it is known without the rest of its cluster.
    pub fn object(&self) -> &Object {
        &self.object
    }

    /// Its kind, unless it is a provider's.
    pub fn kind(&self) -> Option<Kind> {
        self.kind
    }

    /// Its API group.
    pub fn group(&self) -> &str {
        self.object.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// The name of its cluster, if it names one.
    pub fn cluster(&self) -> Option<&str> {
        self.cluster.as_deref()
    }

    /// Whether it is a Cluster with `spec.paused`, which pauses all its objects.
    pub fn pauses_all(&self) -> bool {
        self.pauses_all
    }

    /// Whether and how far it can be scaled. What a topology made is the topology's, unless `cluster` says otherwise.
    pub fn scaling(&self, cluster: Option<&Self>) -> Option<Scaling> {
        let own = self.object.scaling?;
        let open = |entry| cluster.is_some_and(|cluster| cluster.open_entries.contains(entry));
        Some(match &self.entry {
            Some(entry) if !open(entry) => {
                Scaling { allowed: Some(false), scaled_by: ScaledBy::Topology.into(), ..own }
            }
            _ => own,
        })
    }
}
