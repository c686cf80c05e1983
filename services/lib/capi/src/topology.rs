//! What a Cluster's topology asks for, and which templates its ClusterClass has for that.

use capstan_api::inspect::v1::{Reference, Role};
use serde_json::Value;

use crate::{Kind, fields::Fields, metadata::Metadata, settings::reference};

const OWNED: &str = "topology.cluster.x-k8s.io/owned";

/// For each kind of worker: its list in a topology and in a class, and the label that names its entry there.
pub(crate) const WORKERS: [(Kind, &str, &str); 2] = [
    (Kind::MachineDeployment, "machineDeployments", "topology.cluster.x-k8s.io/deployment-name"),
    (Kind::MachinePool, "machinePools", "topology.cluster.x-k8s.io/pool-name"),
];

/// A part of a topology, or of a class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Cluster,
    ControlPlane,
    /// With the name of the entry in a topology, and of the class of workers in a class.
    Workers(Kind, String),
}

/// An entry of a Cluster's topology.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub part: Part,
    /// The part of the class that it is made from.
    pub class: Part,
    /// `None` leaves them to others.
    pub replicas: Option<i32>,
}

/// The entries of a Cluster's topology, each with its fields.
pub(crate) fn entries<'a>(fields: &Fields<'a>) -> Vec<(Entry, &'a Value)> {
    let Some(topology) = fields.get("spec.topology") else { return Vec::new() };
    let entry = |part, class, fields: &'a Value| {
        (Entry { part, class, replicas: fields["replicas"].as_i64().and_then(|count| count.try_into().ok()) }, fields)
    };
    let mut entries = vec![entry(Part::ControlPlane, Part::ControlPlane, &topology["controlPlane"])];
    for (kind, list, _) in WORKERS {
        for fields in fields.items(&format!("spec.topology.workers.{list}")) {
            let part = |key| Part::Workers(kind, fields[key].as_str().unwrap_or_default().into());
            entries.push(entry(part("name"), part("class"), fields));
        }
    }
    entries
}

/// The part of its Cluster's topology from which an object with replicas was made.
pub(crate) fn part_of(kind: Option<Kind>, metadata: &Metadata) -> Option<Part> {
    metadata.label(OWNED)?;
    match (kind, WORKERS.iter().find(|row| Some(row.0) == kind)) {
        (_, Some(&(kind, _, label))) => Some(Part::Workers(kind, metadata.label(label).unwrap_or_default().into())),
        (Some(Kind::KubeadmControlPlane) | None, _) => Some(Part::ControlPlane),
        _ => None,
    }
}

/// The templates of a ClusterClass in `namespace`, each with the part that it is for.
pub(crate) fn templates(fields: &Fields, namespace: &str) -> Vec<(Part, Reference)> {
    let mut templates = Vec::new();
    let mut add = |part: &Part, role, holder: Option<&Value>| {
        let found = holder.and_then(|holder| reference(&holder[fields.either("ref", "templateRef")], role, namespace));
        templates.extend(found.map(|reference| (part.clone(), reference)));
    };
    add(&Part::Cluster, Role::Infrastructure, fields.get("spec.infrastructure"));
    add(&Part::ControlPlane, Role::ControlPlane, fields.get("spec.controlPlane"));
    add(&Part::ControlPlane, Role::Infrastructure, fields.get("spec.controlPlane.machineInfrastructure"));
    for (kind, list, _) in WORKERS {
        for class in fields.items(&format!("spec.workers.{list}")) {
            let part = Part::Workers(kind, class["class"].as_str().unwrap_or_default().into());
            let holder = if fields.v1beta2 { class } else { &class["template"] };
            add(&part, Role::Bootstrap, holder.get("bootstrap"));
            add(&part, Role::Infrastructure, holder.get("infrastructure"));
        }
    }
    templates
}
