//! Who sets an object's replicas, and within which bounds.

use capstan_api::inspect::v1::{Object, ScaledBy, Scaling};

use crate::{Kind, fields::Fields, record::Metadata};

const TOPOLOGY_OWNED: &str = "topology.cluster.x-k8s.io/owned";
const MANAGED_BY: &str = "cluster.x-k8s.io/replicas-managed-by";
const MIN_SIZE: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size";
const MAX_SIZE: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size";

/// For each kind of worker: its list in a topology, and the label that names its entry there.
const WORKERS: [(Kind, &str, &str); 2] = [
    (Kind::MachineDeployment, "spec.topology.workers.machineDeployments", "topology.cluster.x-k8s.io/deployment-name"),
    (Kind::MachinePool, "spec.topology.workers.machinePools", "topology.cluster.x-k8s.io/pool-name"),
];

/// An entry of a Cluster's topology.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    ControlPlane,
    Workers(Kind, String),
}

/// The entries of a Cluster's topology that set no replicas, and so leave them to others.
pub(crate) fn open_entries(fields: &Fields) -> Vec<Entry> {
    let mut open = Vec::new();
    if fields.get("spec.topology.controlPlane.replicas").is_none() {
        open.push(Entry::ControlPlane);
    }
    for (kind, path, _) in WORKERS {
        let names = fields.items(path).iter().filter(|entry| entry["replicas"].is_null());
        open.extend(names.filter_map(|entry| Some(Entry::Workers(kind, entry["name"].as_str()?.into()))));
    }
    open
}

/// The entry of its Cluster's topology from which an object was made.
pub(crate) fn entry(kind: Option<Kind>, metadata: &Metadata) -> Option<Entry> {
    metadata.label(TOPOLOGY_OWNED)?;
    match (kind, WORKERS.iter().find(|row| Some(row.0) == kind)) {
        (_, Some(&(kind, _, label))) => Some(Entry::Workers(kind, metadata.label(label).unwrap_or_default().into())),
        (Some(Kind::KubeadmControlPlane) | None, _) => Some(Entry::ControlPlane),
        _ => None,
    }
}

/// What the object itself says, as if no topology had made it.
pub(crate) fn read(object: &Object, kind: Option<Kind>, metadata: &Metadata, fields: &Fields) -> Scaling {
    let bound = |name| metadata.annotation(name)?.parse::<i32>().ok();
    let bounds = bound(MIN_SIZE).zip(bound(MAX_SIZE));
    let deployed = object.owner.as_ref().is_some_and(|owner| owner.kind == Kind::MachineDeployment.name());
    let scaled_by = if deployed {
        ScaledBy::Owner
    } else if bounds.is_some() || metadata.annotation(MANAGED_BY).is_some_and(|manager| manager != "false") {
        ScaledBy::Autoscaler
    } else {
        ScaledBy::Unspecified
    };
    let kubeadm = kind == Some(Kind::KubeadmControlPlane);
    Scaling {
        allowed: Some(scaled_by == ScaledBy::Unspecified && !object.deleting()),
        scaled_by: scaled_by.into(),
        // A control plane of no Machines would lose the cluster's state.
        min: Some(bounds.map_or(i32::from(kubeadm || kind.is_none()), |(min, _)| min)),
        max: bounds.map(|(_, max)| max),
        odd_only: Some(kubeadm && fields.get("spec.kubeadmConfigSpec.clusterConfiguration.etcd.external").is_none()),
    }
}
