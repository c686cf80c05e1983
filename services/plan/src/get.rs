//! The live objects that a source names, or that are the members of a set.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use capstan_api::{
    Error, Fault, Result, blocking,
    plan::v1::{GetResponse, LiveObject},
    reply::Sender,
};
use capstan_kube::{Cluster, Discovery, Event, Query, Resource};
use capstan_object::{Desired, Id, meta, redact::Secrecy};
use capstan_state::inventory::Inventory;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::{Either, Itertools};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::{
    decide::{
        live::Live,
        objects::{Objects, Resolved},
    },
    observe,
};

const BATCH: usize = 256;
const BATCHES_AT_ONCE: usize = 4;

/// An object, and what the cluster has of it.
type State<'a> = (&'a Resolved, Option<Arc<Live>>);

/// A set's members, each with no more than its name.
pub fn members(inventory: &Inventory, discovery: &Discovery) -> Objects {
    let mut objects = Objects::default();
    for (position, (id, member)) in inventory.members.iter().filter(|(_, member)| !member.is_hook()).enumerate() {
        let served = discovery.readable(&member.api_version, &id.kind);
        let api_version = served.map_or_else(|| member.api_version.clone(), Resource::api_version);
        let body = json!({"apiVersion": api_version, "kind": id.kind, "metadata": {"name": id.name}});
        let desired = Desired { id: id.clone(), ..Desired::of(body) };
        objects.select(Resolved::new(position, desired, served.cloned().unwrap_or_default().into(), served.is_some()));
    }
    objects
}

fn named(objects: &Objects) -> impl Iterator<Item = &Resolved> {
    objects.selected.iter().filter(|resolved| !resolved.desired.has_generate_name())
}

/// Masks and sends the live states of objects. Each is made a tree only while it is masked.
async fn send(out: &Sender<GetResponse>, states: Vec<State<'_>>) -> Result<()> {
    let show = |(object, secrecy, live): (_, Secrecy, Option<Arc<Live>>)| {
        let text = live.map(|live| live.parse()).map(|mut live| {
            live["metadata"].as_object_mut().map(|metadata| metadata.remove("managedFields"));
            secrecy.and([&live]).mask(&mut live);
            live.to_string()
        });
        LiveObject { object: Some(object), exists: text.is_some(), text: text.unwrap_or_default() }
    };
    let states =
        states.into_iter().map(|(resolved, live)| (resolved.desired.reference(), Secrecy::of([resolved.body()]), live));
    let batches: Vec<Vec<_>> = states.chunks(BATCH).into_iter().map(Vec::from_iter).collect();
    let shown = stream::iter(batches).map(|batch| blocking(move || batch.into_iter().map(show).collect()));
    let mut shown = shown.buffered(BATCHES_AT_ONCE);
    while let Some(objects) = shown.try_next().await? {
        out.send_all(objects, |objects| GetResponse { objects, ..GetResponse::default() }).await?;
    }
    Ok(())
}

/// The states that can be read, and why the others cannot.
async fn read<'a>(cluster: &Cluster, discovery: &Discovery, wanted: Vec<&'a Resolved>) -> (Vec<State<'a>>, Vec<Fault>) {
    let readers = wanted.iter().filter_map(|resolved| {
        Some((resolved.id(), discovery.readable(resolved.desired.api_version(), &resolved.id().kind)?))
    });
    let live = observe::live::all(cluster, readers.collect()).await;
    let state = |resolved: &'a Resolved| match live.get(resolved.id()) {
        Ok(live) => Either::Left((resolved, live)),
        Err(error) => Either::Right(resolved.desired.blame(error.into())),
    };
    wanted.into_iter().partition_map(state)
}

/// Sends each object once.
pub async fn once(
    cluster: &Cluster,
    discovery: &Discovery,
    objects: &Objects,
    out: &Sender<GetResponse>,
) -> Result<()> {
    let (states, faults) = read(cluster, discovery, named(objects).collect()).await;
    send(out, states).await?;
    Error::check(faults)
}

/// Sends each object, and again whenever it changes, until the caller leaves.
///
/// Only metadata is watched, so that no other object of a namespace is read whole.
pub async fn watch(
    cluster: &Cluster,
    discovery: &Discovery,
    objects: &Objects,
    out: &Sender<GetResponse>,
) -> Result<()> {
    let (served, unserved): (Vec<_>, Vec<_>) = named(objects).partition(|resolved| resolved.served);
    send(out, unserved.into_iter().map(|resolved| (resolved, None)).collect()).await?;

    let groups = served.into_iter().into_group_map_by(|resolved| (&resolved.resource, &resolved.id().namespace));
    let groups: Vec<Vec<&Resolved>> = groups.into_values().collect();
    let mut watches = Vec::new();
    for (number, group) in groups.iter().enumerate() {
        let query = Query { namespace: group[0].id().namespace.clone(), metadata_only: true, ..Query::default() };
        watches.push(cluster.watch_as::<Value>(&group[0].resource, query).map(move |event| (number, event)));
    }
    // The watches go on while objects are read: their lists hold turns that those reads wait for.
    let (touched, news) = (Mutex::new(BTreeMap::new()), Notify::new());
    let noting = async {
        let mut events = stream::select_all(watches);
        while let Some((number, event)) = events.next().await {
            let group = &groups[number];
            let concerned = match event? {
                Event::Listed(_) => group.clone(),
                Event::Changed(object) | Event::Deleted(object) => {
                    let id = Id { name: meta::text(&object, "name").into(), ..group[0].id().clone() };
                    objects.get(&id).into_iter().collect()
                }
            };
            touched.lock().extend(concerned.into_iter().map(|resolved| (resolved.position, resolved)));
            news.notify_one();
        }
        Ok(())
    };
    let sending = async {
        let mut sent = HashMap::<&Id, Option<String>>::new();
        loop {
            news.notified().await;
            let wanted = std::mem::take(&mut *touched.lock()).into_values().collect();
            let (mut states, faults) = read(cluster, discovery, wanted).await;
            states.retain(|(resolved, live)| {
                let version = live.as_ref().map(|live| meta::text(&live.parse(), "resourceVersion").to_owned());
                sent.insert(resolved.id(), version.clone()) != Some(version)
            });
            send(out, states).await?;
            Error::check(faults)?;
        }
    };
    tokio::select! {
        end = noting => end,
        end = sending => end,
    }
}
