//! Follows one object and its Events, with all that is secret masked.

use std::{cmp::Reverse, collections::HashMap, sync::Arc, time::Duration};

use capstan_api::{
    Error, Fault, ObjectRef, Reason, Result,
    live::v1::{Container, ObjectEvent, WatchObjectResponse},
    reply::Sender,
};
use capstan_kube::{ApiError, Cluster, Event, LogPart, Query, Resource};
use capstan_object::{
    Id, meta,
    redact::{MASK, Scrubber, Secrecy},
};
use futures::{
    FutureExt, StreamExt,
    stream::{self, BoxStream},
};
use serde_json::Value;
use tokio::time::sleep;
use tracing::instrument;

use crate::health::{Masks, cause};

const MOST_EVENTS: usize = 50;
const MAX_MESSAGE_BYTES: usize = 2 << 10;
const MAX_MANIFEST_BYTES: usize = 2 << 20;
/// The least time between two pictures.
const GATHERING: Duration = Duration::from_millis(200);
/// For callers who may get an object but not watch its kind.
const POLL: Duration = Duration::from_secs(2);
/// The fields of a ManifestSet that hold manifests, and so perhaps Secrets.
const SOURCES: [&str; 3] = ["/spec/source/inline", "/spec/source/files", "/spec/source/overrides/patches"];

type Feed = BoxStream<'static, Result<Event, ApiError>>;

/// The objects of one watch, by name.
#[derive(Default)]
struct Seen(HashMap<String, Value>);

#[instrument(name = "watch object", skip_all, fields(%object))]
pub async fn watch(
    cluster: Cluster,
    object: ObjectRef,
    secrets: Vec<Id>,
    out: Sender<WatchObjectResponse>,
) -> Result<()> {
    let about = |error: ApiError| Error::from(Fault::from(error).about(object.clone()));
    let discovery = cluster.discover().await?;
    let resource = discovery.readable(&object.api_version, &object.kind);
    let unknown = || Fault::new(Reason::UnknownKind, "the cluster does not serve its kind").about(object.clone());
    let resource = resource.ok_or_else(unknown)?;
    if resource.namespaced && object.namespace.is_empty() {
        return Err(Error::bad_request(format!("a {} has a namespace", object.kind)));
    }
    let place = if resource.namespaced { &object.namespace } else { "default" };
    let fields = format!("involvedObject.kind={},involvedObject.name={}", literal(&object.kind), literal(&object.name));
    let query = Query { namespace: place.into(), fields, ..Query::default() };
    let (mut states, mut events) = (states(&cluster, resource, &object), cluster.watch(&cause::events(), query).fuse());

    let (mut state, mut told, mut warnings) = (Seen::default(), Seen::default(), Vec::new());
    let mut hear = |told: &mut Seen, event: Result<Event, ApiError>| match event {
        Ok(event) => told.take(event),
        Err(error) if error.is_forbidden() => {
            warnings.push(format!("Events are left out: they take the right to list and watch events in {place}"));
        }
        Err(error) => warnings.push(format!("Events are left out: {}", error.message)),
    };
    let (first, first_events) = tokio::join!(states.next(), events.next());
    first.transpose().map_err(about)?.into_iter().for_each(|event| state.take(event));
    first_events.into_iter().for_each(|event| hear(&mut told, event));
    let mut sent = None;
    loop {
        // New each time, since a Secret may have changed.
        let masks = Masks::new(&cluster, Arc::new([]), secrets.clone());
        let picture = describe(state.0.values().next(), &told, &masks).await;
        let picture = WatchObjectResponse { warnings: [picture.warnings, warnings.clone()].concat(), ..picture };
        if sent.replace(picture.clone()).as_ref() != Some(&picture) {
            out.send(picture).await?;
        }
        sleep(GATHERING).await;
        let mut news = stream::select(states.by_ref().map(|it| (true, it)), events.by_ref().map(|it| (false, it)));
        let mut next = news.next().await;
        while let Some((is_state, event)) = next {
            match event {
                Ok(event) => if is_state { &mut state } else { &mut told }.take(event),
                Err(error) if is_state => return Err(about(error)),
                Err(error) => warnings.push(format!("Events are no longer followed: {}", error.message)),
            }
            next = news.next().now_or_never().flatten();
        }
    }
}

/// A watch of the one object, or else a poll.
fn states(cluster: &Cluster, resource: &Resource, object: &ObjectRef) -> Feed {
    let namespace = if resource.namespaced { object.namespace.clone() } else { String::new() };
    let query = Query {
        namespace: namespace.clone(),
        fields: format!("metadata.name={}", literal(&object.name)),
        ..Query::default()
    };
    let watched = cluster.watch(resource, query).take_while(|event| std::future::ready(event.is_ok()));
    let target = Arc::new((cluster.clone(), resource.clone(), namespace, object.name.clone()));
    let polled = stream::iter([Duration::ZERO]).chain(stream::repeat(POLL)).then(move |pause| {
        let target = target.clone();
        async move {
            sleep(pause).await;
            let (cluster, resource, namespace, name) = &*target;
            Ok(Event::Listed(cluster.get(resource, namespace, name).await?.into_iter().collect()))
        }
    });
    watched.chain(polled).boxed()
}

/// `text` as the value in a field selector.
fn literal(text: &str) -> String {
    text.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=")
}

impl Seen {
    fn take(&mut self, event: Event) {
        let named = |object: Value| (meta::text(&object, "name").to_owned(), object);
        match event {
            Event::Listed(objects) => self.0 = objects.into_iter().map(named).collect(),
            Event::Changed(object) => self.0.extend([named(object)]),
            Event::Deleted(object) => _ = self.0.remove(meta::text(&object, "name")),
        }
    }
}

async fn describe(object: Option<&Value>, events: &Seen, masks: &Masks) -> WatchObjectResponse {
    // Without the object, it is not known which Secrets its Events may repeat.
    let Some(object) = object else {
        return WatchObjectResponse { warnings: vec!["It is not in the cluster".into()], ..Default::default() };
    };
    let is_its_own =
        |event: &&Value| event["involvedObject"].get("uid").is_none_or(|uid| *uid == object["metadata"]["uid"]);
    let mut events: Vec<_> = events.0.values().filter(is_its_own).map(event).collect();
    events.sort_by_cached_key(|event| (Reverse(event.time), event.message.clone()));
    events.truncate(MOST_EVENTS);

    let mut shown = object.clone();
    shown["metadata"].as_object_mut().map(|metadata| metadata.remove("managedFields"));
    Secrecy::of([object]).mask(&mut shown);
    if Id::of(object).is("capstan.dev", "ManifestSet") {
        SOURCES.iter().for_each(|field| shown.pointer_mut(field).into_iter().for_each(|it| *it = MASK.into()));
    }
    // What programs and controllers have said may repeat what they were given.
    let mut said: Vec<_> = events.iter_mut().map(|event| &mut event.message).collect();
    shown.get_mut("status").into_iter().for_each(|status| texts(status, &mut said));
    if !said.is_empty() {
        let clean = masks.of(object).await.scrub(Scrubber::of([object]).scrub_all(&said)).await;
        said.into_iter().zip(clean).for_each(|(text, clean)| *text = clean);
    }
    events.iter_mut().for_each(|event| event.message.truncate(event.message.floor_char_boundary(MAX_MESSAGE_BYTES)));
    let mut manifest = capstan_yaml::value_to_yaml(&shown);
    manifest.truncate(manifest.floor_char_boundary(MAX_MANIFEST_BYTES));
    WatchObjectResponse { manifest, events, containers: containers(object), ..Default::default() }
}

fn texts<'a>(value: &'a mut Value, found: &mut Vec<&'a mut String>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter_mut().for_each(|item| texts(item, found)),
        Value::Object(fields) => fields.values_mut().for_each(|field| texts(field, found)),
        _ => {}
    }
}

fn event(event: &Value) -> ObjectEvent {
    let count = event["series"]["count"].as_u64().or(event["count"].as_u64()).unwrap_or(1);
    ObjectEvent {
        warning: event["type"] == "Warning",
        reason: event["reason"].as_str().unwrap_or_default().into(),
        message: event["message"].as_str().unwrap_or_default().trim().into(),
        count: count.try_into().unwrap_or(u32::MAX),
        time: cause::last_seen(event).map(Into::into),
    }
}

fn containers(pod: &Value) -> Vec<Container> {
    let suspect = cause::suspect(pod);
    let container = |spec: &Value| {
        let name = spec["name"].as_str().unwrap_or_default();
        let status = cause::containers(pod).find(|status| status["name"] == name).unwrap_or(&Value::Null);
        let suspect = suspect.as_ref().filter(|suspect| suspect.name == name);
        Container {
            name: name.into(),
            ready: status["ready"] == true,
            restarts: status["restartCount"].as_u64().and_then(|count| count.try_into().ok()).unwrap_or_default(),
            suspect: suspect.is_some(),
            see_previous: suspect.is_some_and(|suspect| matches!(suspect.log, LogPart::LastBefore(_))),
        }
    };
    let lists = ["initContainers", "containers"].into_iter().filter(|_| Id::of(pod).is("", "Pod"));
    lists.flat_map(|list| meta::items(&pod["spec"][list])).map(container).collect()
}
