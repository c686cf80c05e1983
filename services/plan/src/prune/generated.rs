//! Generated ConfigMaps and Secrets, whose names change with their content.

use std::{collections::HashMap, sync::Arc};

use capstan_api::plan::v1::Action;
use capstan_kube::{Query, Resource};
use capstan_object::{Id, meta, references};
use serde_json::Value;

use crate::{
    live::Live,
    memo::Memo,
    planner::{Planned, Planner},
    report::{self, strip_hash},
    wanted::Wanted,
};

/// For each object that running Pods use, one of its users.
type Users = HashMap<Id, Id>;

/// The generated objects of the source, and the users of their predecessors.
pub struct Generations<'a> {
    planner: &'a Planner,
    /// By the identity without the hash suffix.
    current: HashMap<Id, &'a Wanted>,
    users: Memo<String, Option<Arc<Users>>>,
}

impl<'a> Generations<'a> {
    pub fn new(planner: &'a Planner) -> Self {
        let generated = planner.objects.selected.iter().filter(|wanted| !wanted.desired.generated_name.is_empty());
        let by_stem =
            |wanted: &'a Wanted| (Id { name: wanted.desired.generated_name.clone(), ..wanted.id().clone() }, wanted);
        Self { planner, current: generated.map(by_stem).collect(), users: Memo::default() }
    }

    /// The object of the source that replaces a departed one.
    pub fn successor(&self, id: &Id) -> Option<&'a Wanted> {
        self.current.get(&Id { name: strip_hash(&id.name)?.into(), ..id.clone() }).copied()
    }

    /// Why a replaced object has to outlive its replacement.
    pub async fn user(&self, id: &Id) -> Option<String> {
        self.successor(id)?;
        match self.users.get(id.namespace.clone(), self.read_users(&id.namespace)).await {
            Some(users) => users.get(id).map(|user| format!("{user} still uses it")),
            None => Some("Pods and ReplicaSets cannot be listed to see whether one still uses it".into()),
        }
    }

    async fn read_users(&self, namespace: &str) -> Option<Arc<Users>> {
        let (cluster, query) = (&self.planner.cluster, Query { namespace: namespace.into(), ..Query::default() });
        let kinds =
            [Resource::new("v1", "Pod", "pods", true), Resource::new("apps/v1", "ReplicaSet", "replicasets", true)];
        let (pods, replica_sets) =
            tokio::try_join!(cluster.list(&kinds[0], &query), cluster.list(&kinds[1], &query)).ok()?;
        let pods =
            pods.items.iter().filter(|pod| !matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed")));
        let replica_sets = replica_sets.items.iter().filter(|replica_set| replica_set["spec"]["replicas"] != 0);
        let uses = |user: &Value| references(user).into_iter().map(|used| (used, Id::of(user))).collect::<Vec<_>>();
        Some(Arc::new(pods.chain(replica_sets).flat_map(uses).collect()))
    }

    /// Shows each new generated object as a change from the newest of its predecessors.
    pub fn pair(&self, wanted: &mut [Planned], departures: &mut [Planned]) {
        let mut newest = HashMap::<usize, (&Wanted, Value)>::new();
        for departure in departures {
            let id = departure.id();
            let Some((successor, old)) = self.successor(&id).zip(self.planner.live.found(&id).map(Live::parse)) else {
                continue;
            };
            departure.change_mut().generated_name.clone_from(&successor.desired.generated_name);
            let made = |object: &Value| {
                (
                    meta::text(object, "creationTimestamp").to_owned(),
                    meta::text(object, "resourceVersion").parse::<u64>().ok(),
                )
            };
            if newest.get(&successor.position).is_none_or(|(_, known)| made(known) < made(&old)) {
                newest.insert(successor.position, (successor, old));
            }
        }
        for planned in wanted.iter_mut().filter(|planned| planned.change().action() == Action::Create) {
            let Some((successor, old)) = planned.step.manifest.and_then(|position| newest.get(&(position as usize)))
            else {
                continue;
            };
            let mut new = successor.body().clone();
            new["metadata"]["name"] = old["metadata"]["name"].clone();
            if let Some(kind) = old.get("type").filter(|_| new.get("type").is_none()) {
                new["type"] = kind.clone();
            }
            report::compare(self.planner, planned, Some(old), Some(&new), false);
            planned.replaced.clear();
            let (change, name) = (planned.change_mut(), meta::text(old, "name"));
            (change.predecessor, change.reason) = (name.into(), format!("replaces {name}"));
        }
    }
}
