//! Who sets an object's replicas, and within which bounds.

use capstan_api::inspect::v1::{Object, ScaledBy, Scaling};

use crate::{Kind, fields::Fields, metadata::Metadata};

const MANAGED_BY: &str = "cluster.x-k8s.io/replicas-managed-by";
const MIN_SIZE: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size";
const MAX_SIZE: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size";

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
