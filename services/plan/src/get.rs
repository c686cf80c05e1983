//! The live objects that a source names, or that are the members of a set.

use std::{collections::HashMap, convert::identity};

use capstan_api::{
    Error, Result, blocking,
    plan::v1::{GetResponse, LiveObject},
    reply::Sender,
};
use capstan_kube::{Cluster, Discovery, Event, Query, Resource};
use capstan_object::{Desired, Id, meta, redact::Secrecy};
use capstan_state::inventory::Inventory;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    decide::{
        live::LiveObjects,
        objects::{Objects, Resolved},
    },
    observe,
};

const BATCH: usize = 256;
const BATCHES_AT_ONCE: usize = 4;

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

/// Masks and sends the live states of objects. Each is made a tree by `parse`, and only while it is masked.
async fn send<S: Send + 'static>(
    out: &Sender<GetResponse>,
    states: Vec<(&Resolved, Option<S>)>,
    parse: fn(S) -> Value,
) -> Result<()> {
    let show = move |(object, secrecy, live): (_, Secrecy, Option<S>)| {
        let text = live.map(parse).map(|mut live| {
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

/// Sends each object once.
pub async fn once(
    cluster: &Cluster,
    discovery: &Discovery,
    objects: &Objects,
    out: &Sender<GetResponse>,
) -> Result<()> {
    let readers = named(objects).filter_map(|resolved| {
        Some((resolved.id(), discovery.readable(resolved.desired.api_version(), &resolved.id().kind)?))
    });
    let mut live = LiveObjects::default();
    observe::live::look_up(cluster, &mut live, readers.collect()).await;
    let (found, faults): (Vec<_>, Vec<_>) = named(objects)
        .map(|resolved| match live.get(resolved.id()) {
            Ok(live) => itertools::Either::Left((resolved, live)),
            Err(error) => itertools::Either::Right(resolved.desired.blame(error.into())),
        })
        .partition_map(|either| either);
    send(out, found, |live| live.parse()).await?;
    Error::check(faults)
}

/// Sends each object, and again whenever it changes, until the caller leaves.
pub async fn watch(cluster: &Cluster, objects: &Objects, out: &Sender<GetResponse>) -> Result<()> {
    let (served, unserved): (Vec<_>, Vec<_>) = named(objects).partition(|resolved| resolved.served);
    send(out, unserved.into_iter().map(|resolved| (resolved, None)).collect(), identity).await?;

    let groups = served.into_iter().into_group_map_by(|resolved| (&resolved.resource, &resolved.id().namespace));
    let groups: Vec<Vec<&Resolved>> = groups.into_values().collect();
    let mut watches = Vec::new();
    for (number, group) in groups.iter().enumerate() {
        let query = Query { namespace: group[0].id().namespace.clone(), ..Query::default() };
        watches.push(cluster.watch(&group[0].resource, query).map(move |event| (number, event)));
    }
    let mut events = stream::select_all(watches);
    let mut sent = HashMap::<Id, String>::new();
    while let Some((number, event)) = events.next().await {
        let states: Vec<(Id, Option<Value>)> = match event? {
            Event::Changed(object) => vec![(Id::of(&object), Some(object))],
            Event::Deleted(object) => vec![(Id::of(&object), None)],
            Event::Listed(all) => {
                let mut all: HashMap<_, _> = all.into_iter().map(|object| (Id::of(&object), object)).collect();
                groups[number].iter().map(|resolved| (resolved.id().clone(), all.remove(resolved.id()))).collect()
            }
        };
        let mut changed = Vec::new();
        for (id, live) in states {
            let version = live.as_ref().map(|live| meta::text(live, "resourceVersion")).unwrap_or_default().to_owned();
            if let Some(resolved) = objects.get(&id)
                && sent.insert(id, version.clone()) != Some(version)
            {
                changed.push((resolved, live));
            }
        }
        send(out, changed, identity).await?;
    }
    Ok(())
}
