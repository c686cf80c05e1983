//! Reads live objects, in as few requests as the caller's rights allow.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use capstan_kube::{ApiError, Cluster, Discovery, Query, Request, Resource};
use capstan_object::{Id, SetName, split_api_version};
use capstan_state::inventory::{Inventory, Member};
use futures::future::join_all;
use itertools::Itertools;
use tokio::task::JoinSet;
use tracing::Instrument;

use super::neighbours::Neighbours;
use crate::decide::live::{Live, LiveObjects, Reading};

/// From this many unknown objects of a kind on, lists take the place of their GETs.
const WORTH_A_LIST: usize = 8;

/// The namespaces in which to list each kind.
type Places<'a> = HashMap<&'a Resource, BTreeSet<&'a str>>;

/// Reads one object.
pub async fn get(cluster: &Cluster, resource: &Resource, id: &Id) -> Reading {
    match cluster.send(Request::get(resource.path(&id.namespace, &id.name))).await {
        Ok(response) => Ok(Some(Arc::new(of_kind(response.json()?, resource)))),
        Err(error) if error.is_not_found() => Ok(None),
        Err(error) => Err(error),
    }
}

/// Lists the members of a set by its label. A list that fails leaves its objects to [`look_up`].
#[tracing::instrument(name = "plan.list", skip_all, fields(members = inventory.members.len()))]
pub async fn members<'a>(
    cluster: &Cluster,
    discovery: &Discovery,
    set: &SetName,
    inventory: &'a Inventory,
) -> LiveObjects {
    let mut places = Places::new();
    let place = |(id, member): &(&'a Id, &'a Member)| (&member.api_version, &id.kind, &id.namespace);
    for (id, member) in inventory.members.iter().dedup_by(|one, other| place(one) == place(other)) {
        if let Some(resource) = discovery.readable(&member.api_version, &id.kind) {
            places.entry(resource).or_default().insert(&id.namespace);
        }
    }
    by_label(cluster, places, set.selector()).await
}

/// Reads objects without an inventory. Where they are many and one is a member of a set, that set's label lists them.
pub async fn all(cluster: &Cluster, objects: Vec<(&Id, &Resource)>) -> LiveObjects {
    let mut kinds = objects.iter().map(|(id, resource)| (*resource, *id)).into_group_map();
    kinds.retain(|_, ids| ids.len() >= WORTH_A_LIST);
    let mut known = LiveObjects::default();
    if let Some((id, resource)) = objects.iter().find(|(_, resource)| kinds.contains_key(resource))
        && let Ok(Some(first)) = get(cluster, resource, id).await
        && let Some(set) = &first.metadata.part_of
    {
        let places = kinds.into_iter().map(|(kind, ids)| (kind, ids.iter().map(|id| &*id.namespace).collect()));
        known = by_label(cluster, places.collect(), format!("{}={set}", SetName::PART_OF)).await;
    }
    look_up(cluster, &mut known, objects).await;
    known
}

async fn by_label(cluster: &Cluster, places: Places<'_>, selector: String) -> LiveObjects {
    // As tasks, so that the lists are digested side by side.
    let mut lists = JoinSet::new();
    for (resource, namespaces) in places {
        let namespaces = namespaces.into_iter().map(String::from).collect();
        lists.spawn(labelled(cluster.clone(), resource.clone(), namespaces, selector.clone()).in_current_span());
    }
    lists.join_all().await.into()
}

/// Makes sure that each of these objects has been read into `known`, in the version of its resource.
pub async fn look_up(cluster: &Cluster, known: &mut LiveObjects, objects: Vec<(&Id, &Resource)>) {
    let is_read = |id: &Id, resource: &Resource| match known.get(id) {
        Ok(live) => live.is_some_and(|live| split_api_version(&live.metadata.api_version).1 == resource.version),
        Err(_) => true,
    };
    let missing = objects.into_iter().filter(|(id, resource)| !is_read(id, resource));
    let groups = missing.map(|(id, resource)| (resource, id)).into_group_map();
    let reads: Vec<_> = groups.into_iter().map(|(resource, ids)| read(cluster, resource, ids)).collect();
    for (id, reading) in join_all(reads).await.into_iter().flatten() {
        known.put(id.clone(), reading);
    }
}

fn of_kind(mut live: Live, resource: &Resource) -> Live {
    live.metadata.name_kind(resource);
    live
}

async fn list(cluster: &Cluster, resource: &Resource, query: &Query) -> Result<Vec<Live>, ApiError> {
    Ok(cluster.list_as::<Live>(resource, query).await?.items.into_iter().map(|live| of_kind(live, resource)).collect())
}

async fn labelled(cluster: Cluster, resource: Resource, namespaces: Vec<String>, labels: String) -> Vec<Live> {
    let within = async |namespace: String| {
        list(&cluster, &resource, &Query { namespace, labels: labels.clone(), ..Query::default() }).await
    };
    if namespaces.len() > 1 {
        match within(String::new()).await {
            Err(error) if error.is_forbidden() => {}
            listed => return listed.unwrap_or_default(),
        }
    }
    let lists: Vec<_> = namespaces.into_iter().map(&within).collect();
    join_all(lists).await.into_iter().flatten().flatten().collect()
}

/// Reads objects of one kind: by lists of the whole cluster, the rest by those of their namespaces, or else one by one.
async fn read<'a>(cluster: &Cluster, resource: &Resource, mut ids: Vec<&'a Id>) -> Vec<(&'a Id, Reading)> {
    let is_spread = !ids.iter().map(|id| &id.namespace).all_equal();
    let mut readings = if is_spread { by_lists(cluster, resource, "", &mut ids).await } else { Vec::new() };
    let mut reads = Vec::new();
    for (namespace, mut ids) in ids.into_iter().into_group_map_by(|id| id.namespace.as_str()) {
        reads.push(async move {
            let mut readings = by_lists(cluster, resource, namespace, &mut ids).await;
            let gets: Vec<_> = ids.iter().map(|id| get(cluster, resource, id)).collect();
            readings.extend(ids.into_iter().zip(join_all(gets).await));
            readings
        });
    }
    readings.extend(join_all(reads).await.into_iter().flatten());
    readings
}

/// Takes from `ids` those that two lists can tell of, in a namespace or in all, without reading any other object whole.
async fn by_lists<'a>(
    cluster: &Cluster,
    resource: &Resource,
    namespace: &str,
    ids: &mut Vec<&'a Id>,
) -> Vec<(&'a Id, Reading)> {
    if ids.len() < WORTH_A_LIST {
        return Vec::new();
    }
    let Some(neighbours) = Neighbours::of(cluster, resource, namespace, ids.len()).await else { return Vec::new() };
    let mut readings: Vec<_> = ids.extract_if(.., |id| !neighbours.has(id)).map(|id| (id, Ok(None))).collect();
    if ids.len() >= WORTH_A_LIST
        && let Some(query) = neighbours.query_for(ids)
        && let Ok(listed) = list(cluster, resource, &query).await
    {
        let mut listed: HashMap<_, _> = listed.into_iter().map(|live| (live.metadata.id.clone(), live)).collect();
        // One that the list lacks may only have lost a label, or have the name of another that was left out.
        ids.retain(|&id| listed.remove(id).map(|live| readings.push((id, Ok(Some(Arc::new(live)))))).is_none());
    }
    readings
}
