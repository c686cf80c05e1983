//! Lets one list read the objects that are wanted, and none of the others of their kind.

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

/// All objects of a kind, in one namespace or in all.
pub struct Neighbours {
    namespace: String,
    labels: BTreeMap<Id, Labels>,
}

impl Neighbours {
    /// `None` if they cannot be listed, or are too many for the number that is `wanted`.
    pub async fn of(cluster: &Cluster, resource: &Resource, namespace: &str, wanted: usize) -> Option<Self> {
        #[derive(Deserialize)]
        struct Item {
            metadata: Named,
        }
        #[derive(Deserialize)]
        struct Named {
            #[serde(default)]
            namespace: String,
            name: String,
            labels: Option<Labels>,
        }
        let query = Query { namespace: namespace.into(), metadata_only: true, ..Query::default() };
        let items: Vec<Item> = cluster.list_few(resource, &query, EACH * wanted + SPARE).await.ok()??;
        let entry = |Item { metadata: Named { namespace, name, labels } }| {
            (Id::new(&resource.group, &resource.kind, &namespace, &name), labels.unwrap_or_default())
        };
        Some(Self { namespace: query.namespace, labels: items.into_iter().map(entry).collect() })
    }

    pub fn has(&self, id: &Id) -> bool {
        self.labels.contains_key(id)
    }

    /// What selects no others but `wanted`: the labels that they share, less the name of each other that has those too.
    pub fn query_for(&self, wanted: &[&Id]) -> Option<Query> {
        let wanted: HashSet<_> = wanted.iter().copied().collect();
        let (ours, others): (Vec<_>, Vec<_>) = self.labels.iter().partition(|(id, _)| wanted.contains(id));
        let bears = |labels: &Labels, (key, value): (&String, &String)| labels.get(key) == Some(value);
        let is_shared = |label: &(_, _)| ours.iter().all(|(_, labels)| bears(labels, *label));
        let shared: Vec<_> = ours.first()?.1.iter().filter(is_shared).collect();
        let alike = others.iter().filter(|(_, labels)| shared.iter().all(|label| bears(labels, *label)));
        let query = Query {
            namespace: self.namespace.clone(),
            labels: shared.iter().map(|(key, value)| format!("{key}={value}")).join(","),
            fields: Query::all_but(alike.map(|(id, _)| id.name.as_str()).unique()),
            ..Query::default()
        };
        (query.labels.len() + query.fields.len() <= MAX_SELECTOR_BYTES).then_some(query)
    }
}
