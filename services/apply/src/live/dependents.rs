//! The workloads and Pods that a set's members own.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use capstan_api::{
    ObjectRef,
    apply::v1::{Health, MemberStatus},
    live::v1::Node,
};
use capstan_kube::Resource;
use capstan_object::{
    Id, group_of,
    health::{Checks, Facts, Verdict, judge, trouble},
    is_built_in, is_cluster_api, meta,
    redact::Scrubber,
};
use capstan_state::inventory::Inventory;
use futures::future::join_all;
use serde_json::Value;

use crate::health::{Watches, cause};

/// The kinds that are looked for, as version, kind and plural, with the built-in kinds that make them at any depth.
/// An operator may make any of them.
const OWNED: [(&str, &str, &str, &[&str]); 6] = [
    ("v1", "Pod", "pods", &["CronJob", "DaemonSet", "Deployment", "Job", "ReplicaSet", "StatefulSet"]),
    ("apps/v1", "ReplicaSet", "replicasets", &["Deployment"]),
    ("batch/v1", "Job", "jobs", &["CronJob"]),
    ("apps/v1", "DaemonSet", "daemonsets", &[]),
    ("apps/v1", "Deployment", "deployments", &[]),
    ("apps/v1", "StatefulSet", "statefulsets", &[]),
];

/// Where a set's dependents may be: rows of [`OWNED`], and namespaces.
pub struct Places(BTreeSet<(usize, String)>);

/// The objects in those places, by their owners.
#[derive(Default)]
pub struct Dependents {
    by_owner: HashMap<Id, Vec<Arc<Value>>>,
    pub warnings: Vec<String>,
}

impl Places {
    pub fn of(inventory: &Inventory) -> Self {
        let mut places = BTreeSet::new();
        for id in inventory.members.keys().filter(|id| !id.namespace.is_empty() && !is_cluster_api(&id.group)) {
            let makes = |row: &usize| !is_built_in(&id.group) || OWNED[*row].3.contains(&&*id.kind);
            places.extend((0..OWNED.len()).filter(makes).map(|row| (row, id.namespace.clone())));
        }
        Self(places)
    }

    pub async fn look(&self, watches: &Watches) -> Dependents {
        let look = async |(row, namespace): &(usize, String)| {
            let (api_version, kind, plural, _) = OWNED[*row];
            let found = watches.all(&Resource::new(api_version, kind, plural, true), namespace).await;
            found.ok_or_else(|| {
                format!("{kind}s are left out: they take the right to list and watch {plural} in {namespace}")
            })
        };
        let mut dependents = Dependents::default();
        for found in join_all(self.0.iter().map(&look).collect::<Vec<_>>()).await {
            match found {
                Ok(objects) => objects.into_iter().for_each(|object| dependents.add(object)),
                Err(warning) => dependents.warnings.push(warning),
            }
        }
        dependents
    }
}

impl Dependents {
    fn add(&mut self, object: Arc<Value>) {
        let owners = meta::items(&object["metadata"]["ownerReferences"]);
        let Some(owner) = owners.iter().find(|owner| owner["controller"] == true).or(owners.first()) else { return };
        let [api_version, kind, name] =
            ["apiVersion", "kind", "name"].map(|key| owner[key].as_str().unwrap_or_default());
        let owner = Id::new(group_of(api_version), kind, meta::text(&object, "namespace"), name);
        self.by_owner.entry(owner).or_default().push(object);
    }

    /// The node of each member, and of all that is below it. An object that is itself a member stays at the top.
    pub fn nodes(mut self, inventory: &Inventory, members: &[MemberStatus], checks: &Checks) -> HashMap<Id, Node> {
        let mut nodes = HashMap::with_capacity(members.len());
        for MemberStatus { object, health, message } in members.iter().cloned() {
            let mut member = Node { object, health, message, ..Node::default() };
            let mut below = Vec::new();
            self.descend(&member.object.clone().unwrap_or_default(), inventory, checks, &mut below);
            let is_unwell = |node: &Node| !matches!(node.health(), Health::Current | Health::Unchecked);
            let pods = below.iter().filter(|node| is_unwell(node) && node.object.iter().any(|it| it.kind == "Pod"));
            let worst = pods.rev().max_by_key(|pod| (pod.health() == Health::Failed, pod.restarts));
            member.culprit = worst.filter(|_| is_unwell(&member)).and_then(|pod| pod.object.clone());
            let keyed = |node: Node| (node.object.as_ref().map(Id::from).unwrap_or_default(), node);
            nodes.extend(below.into_iter().chain([member]).map(keyed));
        }
        nodes
    }

    fn descend(&mut self, owner: &ObjectRef, inventory: &Inventory, checks: &Checks, nodes: &mut Vec<Node>) {
        // Taken out, so that a circle of owners ends.
        for object in self.by_owner.remove(&Id::from(owner)).unwrap_or_default() {
            let id = Id::of(&object);
            let is_spent =
                id.kind == "ReplicaSet" && object["spec"]["replicas"] == 0 && !self.by_owner.contains_key(&id);
            if is_spent || inventory.members.contains_key(&id) {
                continue;
            }
            let (verdict, reference) =
                (verdict(&object, checks), id.reference(object["apiVersion"].as_str().unwrap_or_default()));
            let restarts = cause::containers(&object).filter_map(|status| status["restartCount"].as_u64()).sum::<u64>();
            nodes.push(Node {
                object: Some(reference.clone()),
                owner: Some(owner.clone()),
                health: verdict.health.into(),
                message: Scrubber::of([&*object]).scrub(&verdict.message),
                culprit: None,
                restarts: restarts.try_into().unwrap_or(u32::MAX),
            });
            self.descend(&reference, inventory, checks, nodes);
        }
    }
}

/// Its health. That of a Pod says which container is at fault, and whether waiting will mend it.
fn verdict(object: &Value, checks: &Checks) -> Verdict {
    let own = judge(object, &Facts::default(), checks);
    let is_unwell_pod = object["kind"] == "Pod" && matches!(own.health, Health::InProgress | Health::Failed);
    let Some(trouble) = is_unwell_pod.then(|| trouble(object, &[object])).flatten() else { return own };
    let message = trouble.message.split_once(": ").map_or(&*trouble.message, |(_pod, message)| message);
    Verdict::new(if trouble.certain { Health::Failed } else { own.health }, message)
}
