//! What controllers still use although the source has moved on: the last generation of a ConfigMap or a template.

use capstan_kube::{ApiError, Resource};
use capstan_object::{Id, is_cluster_api, needs};
use itertools::Itertools;
use serde_json::Value;

use super::{
    removal::{Removal, Route},
    staying::Needs,
};
use crate::decide::{
    live::Metadata,
    question::{Collection, Known, all},
    snapshot::Snapshot,
};

type Kinds = &'static [(&'static str, &'static str)];

const CAPI: &str = "cluster.x-k8s.io";
const OF_GENERATED: Kinds = &[("", "Pod"), ("apps", "ReplicaSet")];
const OF_CLASS: Kinds = &[(CAPI, "Cluster")];
const OF_TEMPLATE: Kinds = &[
    (CAPI, "ClusterClass"),
    (CAPI, "MachineDeployment"),
    (CAPI, "MachineSet"),
    ("controlplane.cluster.x-k8s.io", "KubeadmControlPlane"),
];

/// The resources whose objects may still use a member when it leaves the source, in its namespace.
pub fn user_kinds<'a>(snapshot: &'a Snapshot, id: &Id) -> impl Iterator<Item = &'a Resource> + use<'a> {
    let kinds = match snapshot.objects.successor(id) {
        Some(_) => OF_GENERATED,
        None if id.is(CAPI, "ClusterClass") => OF_CLASS,
        None if is_cluster_api(&id.group) && id.kind.ends_with("Template") => OF_TEMPLATE,
        None => &[],
    };
    kinds.iter().filter_map(|(group, kind)| snapshot.discovery.preferred(group, kind))
}

/// The users of some removals' objects.
#[derive(Default)]
pub struct Users {
    pub needs: Needs,
    /// All that were listed, for their owners.
    pub objects: Vec<Metadata>,
    unlisted: Vec<(Collection, ApiError)>,
}

impl Users {
    pub fn of<'a>(snapshot: &Snapshot, removals: impl Iterator<Item = &'a Removal>) -> Known<Self> {
        let pruned = removals.filter(|removal| removal.route == Route::Prune).map(|removal| &removal.object.id);
        let near =
            pruned.flat_map(|id| user_kinds(snapshot, id).map(|resource| Collection::new(resource, &id.namespace)));
        let collections: Vec<_> = near.unique().collect();
        let lists = all(collections.iter().map(|one| snapshot.list(&one.resource, &one.namespace)))?;
        let mut users = Self::default();
        for (collection, list) in collections.into_iter().zip(&lists) {
            users.unlisted.extend(list.as_ref().as_ref().err().map(|error| (collection, error.clone())));
            for object in list.iter().flatten() {
                let metadata = Metadata::of(object);
                // What an object of the source needs is known from its manifest.
                if is_active(object)
                    && !is_outlasted(snapshot, &metadata.id)
                    && snapshot.objects.get(&metadata.id).is_none()
                {
                    users.needs.add(&metadata.id, needs(object));
                }
                users.objects.push(metadata);
            }
        }
        Ok(users)
    }

    /// The resource of this object's users that cannot be listed, if there is one.
    pub fn unlisted(&self, snapshot: &Snapshot, id: &Id) -> Option<&(Collection, ApiError)> {
        let hides = |hidden: &Collection| {
            hidden.namespace == id.namespace && user_kinds(snapshot, id).contains(&hidden.resource)
        };
        self.unlisted.iter().find(|(hidden, _)| hides(hidden))
    }
}

/// A deployment's MachineSets follow it, so once its rollout is over they need no other templates than it does.
fn is_outlasted(snapshot: &Snapshot, user: &Id) -> bool {
    snapshot.scope.after_rollouts && user.is(CAPI, "MachineSet")
}

fn is_active(user: &Value) -> bool {
    match user["kind"].as_str() {
        Some("Pod") => !matches!(user["status"]["phase"].as_str(), Some("Succeeded" | "Failed")),
        Some("ReplicaSet" | "MachineSet") => user["spec"]["replicas"] != 0,
        _ => true,
    }
}
