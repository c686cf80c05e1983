//! Lets one list read the objects that are wanted, and none of the others in their namespace.

use std::collections::{BTreeMap, HashSet};

use capstan_kube::{Cluster, Query, Resource};
use capstan_object::Id;
use itertools::Itertools;
use serde::Deserialize;

/// Among more objects than this for each that is wanted, and [`SPARE`], single reads cost less than a list of names.
const EACH: usize = 4;
const SPARE: usize = 16;
/// Once escaped, selectors of this size still fit the 8 KiB that proxies allow a request's first line.
const MAX_SELECTOR_BYTES: usize = 4 << 10;

type Labels = BTreeMap<String, String>;

/// The labels of all objects of a kind in a namespace, by name.
pub struct Neighbours(BTreeMap<String, Labels>);

impl Neighbours {
    /// Those of `wanted`, which are of one namespace. `None` if they are too many, or cannot be listed.
    pub async fn of(cluster: &Cluster, resource: &Resource, wanted: &[&Id]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Item {
            metadata: Named,
        }
        #[derive(Deserialize)]
        struct Named {
            name: String,
            labels: Option<Labels>,
        }
        let query = Query { namespace: wanted.first()?.namespace.clone(), metadata_only: true, ..Query::default() };
        let items: Vec<Item> = cluster.list_few(resource, &query, EACH * wanted.len() + SPARE).await.ok()??;
        Some(Self(items.into_iter().map(|it| (it.metadata.name, it.metadata.labels.unwrap_or_default())).collect()))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// What selects `wanted` alone: the labels that they share, less each other object that has those too.
    pub fn query_for(&self, wanted: &[&Id]) -> Option<Query> {
        let names: HashSet<_> = wanted.iter().map(|id| &id.name).collect();
        let (ours, others): (Vec<_>, Vec<_>) = self.0.iter().partition(|(name, _)| names.contains(name));
        let bears = |labels: &Labels, (key, value): (&String, &String)| labels.get(key) == Some(value);
        let is_shared = |label: &(_, _)| ours.iter().all(|(_, labels)| bears(labels, *label));
        let shared: Vec<_> = ours.first()?.1.iter().filter(is_shared).collect();
        let alike = others.iter().filter(|(_, labels)| shared.iter().all(|label| bears(labels, *label)));
        let query = Query {
            namespace: wanted.first()?.namespace.clone(),
            labels: shared.iter().map(|(key, value)| format!("{key}={value}")).join(","),
            fields: Query::all_but(alike.map(|(name, _)| name.as_str())),
            ..Query::default()
        };
        (query.labels.len() + query.fields.len() <= MAX_SELECTOR_BYTES).then_some(query)
    }
}
