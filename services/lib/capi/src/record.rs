//! One object, read and judged.

use capstan_api::inspect::v1::{Name, Object, Reference, Role, ScaledBy, Scaling, Verdict};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    CLUSTER_LABEL, Kind,
    fields::{Fields, time},
    finding::{self, Finding},
    metadata::Metadata,
    scaling, settings, status,
    topology::{self, Entry, Part},
};

const CLONED_FROM: &str = "cluster.x-k8s.io/cloned-from-name";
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
    /// The part of its Cluster's topology that made it.
    pub(crate) part: Option<Part>,
    /// The template that it is a copy of.
    pub(crate) cloned_from: Option<String>,
    /// Those of a Cluster's topology.
    pub(crate) entries: Vec<Entry>,
    /// What each of a class's templates is for.
    template_users: Vec<Part>,
    /// The failure domain and the bootstrap data that its template gives a Machine.
    placement: [Option<String>; 2],
}

/// What a Machine is made from. A change of any of it replaces the Machine.
#[derive(Debug, PartialEq)]
pub(crate) struct Blueprint<'a> {
    pub version: Option<&'a str>,
    pub templates: &'a [Reference],
    pub failure_domain: Option<&'a str>,
    pub bootstrap_data: Option<&'a str>,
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
            generation: metadata.generation.unwrap_or_default(),
            ..Object::default()
        };
        settings::read(&mut object, kind, &fields);
        status::read(&mut object, kind, &fields);
        let scalable = object.replicas.is_some() && (kind.is_some() || is_control_plane(&object.api_version));
        object.scaling = scalable.then(|| scaling::read(&object, kind, &metadata, &fields));
        let entries = if is_cluster { topology::entries(&fields) } else { Vec::new() };
        let mut template_users = Vec::new();
        if kind == Some(Kind::ClusterClass) {
            (template_users, object.templates) = topology::templates(&fields, &object.namespace).into_iter().unzip();
        }
        let machine = &spec["template"]["spec"];
        let placement = [&machine["failureDomain"], &machine["bootstrap"]["dataSecretName"]]
            .map(|value| value.as_str().filter(|text| !text.is_empty()).map(Into::into));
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
            part: topology::part_of(kind, &metadata),
            cloned_from: metadata.annotation(CLONED_FROM).map(Into::into),
            entries: entries.into_iter().map(|(entry, _)| entry).collect(),
            serves_control_plane: metadata.label(CONTROL_PLANE).is_some(),
            uid: metadata.uid.unwrap_or_default(),
            object,
            pauses_all,
            finding,
            template_users,
            placement,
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

    /// The ClusterClass of a Cluster's topology.
    pub fn class(&self) -> Option<&Reference> {
        self.object.references.iter().find(|reference| reference.role() == Role::Class)
    }

    pub(crate) fn class_templates(&self) -> impl Iterator<Item = (&Part, &Reference)> {
        self.template_users.iter().zip(&self.object.templates)
    }

    pub(crate) fn blueprint(&self) -> Blueprint<'_> {
        let [failure_domain, bootstrap_data] = self.placement.each_ref().map(Option::as_deref);
        let (version, templates) = (self.object.version.as_deref(), &self.object.templates);
        Blueprint { version, templates, failure_domain, bootstrap_data }
    }

    /// Its templates, if its controller is at work and cannot finish without them.
    pub(crate) fn needed_templates(&self) -> &[Reference] {
        let at_work = matches!(self.object.verdict(), Verdict::Progressing | Verdict::Degraded);
        // An old MachineSet that only shrinks can do without.
        let full = self.object.replicas.is_some_and(|replicas| replicas.current() >= replicas.desired());
        let needed = at_work && finding::is_taken_up(&self.object) && !(self.kind == Some(Kind::MachineSet) && full);
        if needed { &self.object.templates } else { &[] }
    }

    /// Whether and how far it can be scaled. What a topology made is the topology's, unless `cluster` says otherwise.
    pub fn scaling(&self, cluster: Option<&Self>) -> Option<Scaling> {
        let own = self.object.scaling?;
        let mut entries = cluster.into_iter().flat_map(|cluster| &cluster.entries);
        Some(match &self.part {
            Some(part) if !entries.any(|entry| entry.part == *part && entry.replicas.is_none()) => {
                Scaling { allowed: Some(false), scaled_by: ScaledBy::Topology.into(), ..own }
            }
            _ => own,
        })
    }
}
