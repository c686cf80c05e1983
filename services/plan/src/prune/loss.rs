//! What cannot be deleted without losing data.

use std::{collections::HashMap, sync::Arc};

use capstan_api::{Fault, ObjectRef, Reason};
use capstan_kube::{Query, Resource};
use capstan_object::{Id, group_of, meta};
use serde_json::Value;

use crate::{memo::Memo, planner::Planner};

/// The kinds that hold data, and what to say about each.
const HOLDERS: &[(&str, &str, &str)] = &[
    ("", "Namespace", "a Namespace takes all its objects with it"),
    ("", "PersistentVolume", "a volume holds data"),
    ("", "PersistentVolumeClaim", "a claim holds data"),
    ("apiextensions.k8s.io", "CustomResourceDefinition", "a CRD takes all its objects with it"),
    ("cluster.x-k8s.io", "Cluster", "a Cluster takes its machines with it"),
];
/// How far the owners of a claim are followed.
const MAX_OWNER_DEPTH: usize = 8;

fn retention<'a>(object: &'a Value, when: &str) -> Option<&'a str> {
    let is_stateful =
        object["kind"] == "StatefulSet" && !meta::items(&object["spec"]["volumeClaimTemplates"]).is_empty();
    object["spec"]["persistentVolumeClaimRetentionPolicy"][when].as_str().filter(|_| is_stateful)
}

/// Why deleting this object loses data, going by the object alone.
pub fn holds_data(object: &Value) -> Option<&'static str> {
    let id = Id::of(object);
    let by_kind = HOLDERS.iter().find(|(group, kind, _)| id.is(group, kind)).map(|(.., why)| *why);
    by_kind.or((retention(object, "whenDeleted") == Some("Delete")).then_some("its claims are deleted with it"))
}

/// Whether going from one state to the other makes the StatefulSet controller delete claims.
pub fn scales_away_claims(live: &Value, after: &Value) -> bool {
    let replicas = |object: &Value| object["spec"]["replicas"].as_i64().unwrap_or(1);
    retention(after, "whenScaled") == Some("Delete") && replicas(after) < replicas(live)
}

pub fn needs_consent(loss: String) -> Fault {
    Fault::new(Reason::ConsentRequired, loss).with_hint("give --allow-data-loss if that is meant")
}

/// Why deleting this object would take claims with it.
pub async fn owns_claims(planner: &Planner, live: &Value) -> Option<String> {
    planner.claims.owned_by(planner, live).await.loss()
}

/// The claims under one object.
#[derive(Default)]
pub struct Owned {
    pub found: Vec<ObjectRef>,
    /// The claims cannot be listed, and the object is of a kind that often owns some.
    unknown: bool,
}

impl Owned {
    pub fn loss(&self) -> Option<String> {
        let unknown = || self.unknown.then(|| "it may own claims, which cannot be listed".into());
        self.found.first().map(|claim| format!("it takes {claim} with it")).or_else(unknown)
    }
}

/// The claims by the uid of each direct or indirect owner.
type ByOwner = HashMap<String, Vec<ObjectRef>>;

/// The owners of claims, by namespace. `None` where the claims cannot be listed.
#[derive(Default)]
pub struct Claims {
    by_namespace: Memo<String, Option<Arc<ByOwner>>>,
    owners: Memo<String, Arc<Value>>,
}

impl Claims {
    pub async fn owned_by(&self, planner: &Planner, live: &Value) -> Owned {
        let (id, uid) = (Id::of(live), meta::text(live, "uid"));
        match self.by_namespace.get(id.namespace.clone(), self.read(planner, &id.namespace)).await {
            Some(by_owner) => Owned { found: by_owner.get(uid).cloned().unwrap_or_default(), unknown: false },
            None => Owned { unknown: id.group.contains('.') && !id.group.ends_with(".k8s.io"), ..Owned::default() },
        }
    }

    async fn read(&self, planner: &Planner, namespace: &str) -> Option<Arc<ByOwner>> {
        let resource = Resource::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims", true);
        let query = Query { namespace: namespace.into(), metadata_only: true, ..Query::default() };
        let claims = planner.cluster.list(&resource, &query).await.ok()?.items;
        let chains: Vec<_> = claims.iter().map(|claim| self.owners_of(planner, claim)).collect();
        let mut by_owner = ByOwner::new();
        for (claim, uids) in claims.iter().zip(futures::future::join_all(chains).await) {
            uids.into_iter().for_each(|uid| by_owner.entry(uid).or_default().push(Id::of(claim).reference("v1")));
        }
        Some(Arc::new(by_owner))
    }

    async fn owners_of(&self, planner: &Planner, claim: &Value) -> Vec<String> {
        let (mut uids, mut level) = (Vec::new(), meta::items(&claim["metadata"]["ownerReferences"]).to_vec());
        for _ in 0..MAX_OWNER_DEPTH {
            let mut next = Vec::new();
            for owner in level {
                let text = |key: &str| owner[key].as_str().unwrap_or_default();
                let id =
                    Id::new(group_of(text("apiVersion")), text("kind"), meta::text(claim, "namespace"), text("name"));
                uids.push(text("uid").to_owned());
                // A Pod's claim is scratch space that goes with every restart, so the Pod's owners lose nothing.
                if let Some(resource) =
                    planner.discovery.readable(text("apiVersion"), &id.kind).filter(|_| !id.is("", "Pod"))
                {
                    let read = async {
                        Arc::new(
                            planner
                                .cluster
                                .get(resource, &id.namespace, &id.name)
                                .await
                                .ok()
                                .flatten()
                                .unwrap_or_default(),
                        )
                    };
                    next.extend_from_slice(meta::items(
                        &self.owners.get(text("uid").into(), read).await["metadata"]["ownerReferences"],
                    ));
                }
            }
            level = next;
        }
        uids
    }
}
