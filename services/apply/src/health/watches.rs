//! Follows many objects through few watches.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use capstan_kube::{ApiError, Cluster, Event, Query, Resource};
use capstan_object::{Id, SetName, meta};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{sync::watch, time::sleep};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

/// Past this many namespaces, one watch of the whole cluster costs less than one for each, even with no selector.
const FEW_NAMESPACES: usize = 8;
/// For callers who may get an object but not watch its kind.
const POLL: Duration = Duration::from_secs(1);

/// An object, or `None` if it is not in the cluster.
pub type State = Option<Arc<Value>>;

/// The watches of one call. Each starts when it is first needed, and ends with this value.
pub struct Watches {
    cluster: Cluster,
    /// The label selector that most of the objects match. Empty if there is none.
    marks: String,
    namespaces: usize,
    /// For the sets of every namespace: those in which other objects than members have been looked for so far.
    searched: Option<Mutex<HashSet<String>>>,
    /// Whether changes matter, or the first list is enough.
    follows: bool,
    changes: watch::Sender<()>,
    feeds: Mutex<HashMap<(Resource, Query), Arc<Feed>>>,
    tasks: Mutex<Vec<AbortOnDropHandle<()>>>,
}

/// An object to follow.
#[derive(Clone)]
pub struct Target {
    pub resource: Resource,
    pub namespace: String,
    pub name: String,
}

impl Target {
    pub fn new(resource: &Resource, id: &Id) -> Self {
        Self { resource: resource.clone(), namespace: id.namespace.clone(), name: id.name.clone() }
    }
}

/// What one watch has seen, by namespace and name.
#[derive(Default)]
struct Feed {
    objects: Mutex<BTreeMap<(String, String), watch::Sender<Sighting>>>,
    phase: watch::Sender<Phase>,
}

/// The latest state of an object. A deleted one keeps its last, which may tell how a Job ended.
#[derive(Clone, Default)]
struct Sighting {
    object: State,
    exists: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Listing,
    Watching,
    Broken,
}

impl Watches {
    /// Watches for objects in these `namespaces`, most of which are members of `set`.
    pub fn new<'a>(cluster: &Cluster, set: Option<&SetName>, namespaces: impl IntoIterator<Item = &'a str>) -> Self {
        let namespaces = namespaces.into_iter().filter(|name| !name.is_empty()).collect::<HashSet<_>>().len();
        Self::with(cluster, set.map(SetName::selector).unwrap_or_default(), namespaces)
    }

    /// Watches for the members of any number of sets. `is_wide` says that those are of every namespace.
    pub fn of_all_sets(cluster: &Cluster, is_wide: bool) -> Self {
        Self { searched: is_wide.then(Mutex::default), ..Self::with(cluster, SetName::PART_OF.into(), 1) }
    }

    fn with(cluster: &Cluster, marks: String, namespaces: usize) -> Self {
        let (cluster, changes) = (cluster.with_deadline(None), watch::Sender::new(()));
        Self {
            cluster,
            marks,
            namespaces,
            searched: None,
            follows: true,
            changes,
            feeds: Mutex::default(),
            tasks: Mutex::default(),
        }
    }

    /// The same, for a caller who asks only how things are now unless it `follows`. Then no watch is opened.
    pub fn following(self, follows: bool) -> Self {
        Self { follows, ..self }
    }

    /// Changes whenever one of the watches has news.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// The states of an object, none older than `known`, beginning with the present one.
    pub fn follow(
        &self,
        target: Target,
        known: Option<&Value>,
        metadata_only: bool,
    ) -> BoxStream<'_, Result<State, ApiError>> {
        let queries = self.queries(&target.namespace, !self.marks.is_empty(), metadata_only);
        let newest = known.and_then(version).unwrap_or(0);
        let follower = Follower { watches: self, target, queries, source: None, newest, polled: false, deleted: false };
        stream::unfold(follower, |mut follower| async { Some((follower.next().await, follower)) }).boxed()
    }

    /// The objects in a namespace whose names begin with `prefix`. None if the caller may not watch their kind.
    pub async fn named(
        &self,
        resource: &Resource,
        namespace: &str,
        prefix: &str,
        metadata_only: bool,
    ) -> Vec<Arc<Value>> {
        let feed = self.first_feed(resource, &mut self.queries(namespace, false, metadata_only)).await;
        feed.map(|feed| feed.named(namespace, prefix)).unwrap_or_default()
    }

    /// The objects in a namespace, if the caller may watch their kind.
    pub async fn all(&self, resource: &Resource, namespace: &str) -> Option<Vec<Arc<Value>>> {
        Some(self.first_feed(resource, &mut self.queries(namespace, false, false)).await?.named(namespace, ""))
    }

    /// The watches that would see an object, the best last.
    fn queries(&self, namespace: &str, marked: bool, metadata_only: bool) -> Vec<Query> {
        let labels = if marked { self.marks.clone() } else { String::new() };
        let narrow = Query { namespace: namespace.into(), labels, metadata_only, ..Query::default() };
        let is_many = match &self.searched {
            // One workload that is unwell is no reason to watch every Pod of the cluster.
            Some(searched) if !marked => {
                let mut searched = searched.lock();
                searched.insert(namespace.into());
                searched.len() > FEW_NAMESPACES
            }
            Some(_) => true,
            None => self.namespaces > if marked { 1 } else { FEW_NAMESPACES },
        };
        if !namespace.is_empty() && is_many {
            return vec![narrow.clone(), Query { namespace: String::new(), ..narrow }];
        }
        vec![narrow]
    }

    /// The feed of the best query that works. Those that do not are taken from the list.
    async fn first_feed(&self, resource: &Resource, queries: &mut Vec<Query>) -> Option<Arc<Feed>> {
        loop {
            let feed = self.feed(resource, queries.last()?);
            let mut phases = feed.phase.subscribe();
            if phases.wait_for(|phase| *phase != Phase::Listing).await.is_ok_and(|phase| *phase == Phase::Watching) {
                return Some(feed);
            }
            queries.pop();
        }
    }

    fn feed(&self, resource: &Resource, query: &Query) -> Arc<Feed> {
        let start = || {
            let feed = Arc::new(Feed::default());
            let events = self.cluster.watch(resource, query.clone());
            let events = if self.follows { events } else { events.take(1).chain(stream::pending()).boxed() };
            let filling = feed.clone().fill(events, self.changes.clone());
            self.tasks.lock().push(AbortOnDropHandle::new(tokio::spawn(filling.in_current_span())));
            feed
        };
        self.feeds.lock().entry((resource.clone(), query.clone())).or_insert_with(start).clone()
    }
}

impl Feed {
    fn named(&self, namespace: &str, prefix: &str) -> Vec<Arc<Value>> {
        let objects = self.objects.lock();
        let from = objects.range((namespace.to_owned(), prefix.to_owned())..);
        let named = from.take_while(|((space, name), _)| space == namespace && name.starts_with(prefix));
        named.map(|(_, slot)| slot.borrow().clone()).filter(|seen| seen.exists).filter_map(|seen| seen.object).collect()
    }

    async fn fill(
        self: Arc<Self>,
        mut events: BoxStream<'static, Result<Event, ApiError>>,
        changes: watch::Sender<()>,
    ) {
        while let Some(Ok(event)) = events.next().await {
            match event {
                Event::Listed(objects) => {
                    let mut listed: HashMap<_, _> = objects.into_iter().map(|object| (key(&object), object)).collect();
                    for (key, slot) in self.objects.lock().iter() {
                        let object = listed.remove(key).map(slim);
                        slot.send_replace(Sighting { exists: object.is_some(), object });
                    }
                    listed.into_values().for_each(|object| self.put(object, true));
                    self.phase.send_replace(Phase::Watching);
                }
                Event::Changed(object) => self.put(object, true),
                Event::Deleted(object) => self.put(object, false),
            }
            changes.send_replace(());
        }
        self.phase.send_replace(Phase::Broken);
    }

    fn put(&self, object: Value, exists: bool) {
        let (mut objects, key) = (self.objects.lock(), key(&object));
        let slot = objects.entry(key.clone()).or_default();
        slot.send_replace(Sighting { object: Some(slim(object)), exists });
        if !exists && slot.receiver_count() == 0 {
            objects.remove(&key);
        }
    }
}

struct Follower<'a> {
    watches: &'a Watches,
    target: Target,
    queries: Vec<Query>,
    source: Option<(watch::Receiver<Sighting>, watch::Receiver<Phase>)>,
    /// The resourceVersion of the latest state given. A watch may lag behind a write or a read.
    newest: u64,
    polled: bool,
    /// The last state heard was that of a deleted object.
    deleted: bool,
}

impl Follower<'_> {
    async fn next(&mut self) -> Result<State, ApiError> {
        loop {
            // A watch also loses an object that it has yet to see, or that has lost its label, so absence is checked.
            let state = match self.hear().await {
                Some(object) => Some(object),
                None => self.read().await?,
            };
            match state.as_deref().and_then(version) {
                Some(version) if version < self.newest => continue,
                version => self.newest = version.unwrap_or(self.newest),
            }
            return Ok(state);
        }
    }

    /// What a watch next says. With no watch, it says nothing, but not too often.
    async fn hear(&mut self) -> State {
        if std::mem::take(&mut self.deleted) {
            return None;
        }
        loop {
            if let Some((states, phases)) = &mut self.source {
                let heard = tokio::select! {
                    changed = states.changed() => changed.is_ok(),
                    _ = phases.wait_for(|phase| *phase == Phase::Broken) => false,
                };
                if heard {
                    let Sighting { object, exists } = states.borrow_and_update().clone();
                    self.deleted = object.is_some() && !exists;
                    return object;
                }
            }
            let Some(feed) = self.watches.first_feed(&self.target.resource, &mut self.queries).await else {
                self.source = None;
                if std::mem::replace(&mut self.polled, true) {
                    sleep(POLL).await;
                }
                return None;
            };
            let key = (self.target.namespace.clone(), self.target.name.clone());
            let mut states = feed.objects.lock().entry(key).or_default().subscribe();
            states.mark_changed();
            self.source = Some((states, feed.phase.subscribe()));
        }
    }

    async fn read(&mut self) -> Result<State, ApiError> {
        let Target { resource, namespace, name } = &self.target;
        let object = self.watches.cluster.get(resource, namespace, name).await?;
        if let (Some(object), Some(query)) = (&object, self.queries.last())
            && !query.labels.is_empty()
            && !is_marked(object, &query.labels)
        {
            (self.queries, self.source) = (self.watches.queries(namespace, false, query.metadata_only), None);
        }
        Ok(object.map(slim))
    }
}

/// Whether `object` matches the selector of one set, or that of all.
fn is_marked(object: &Value, selector: &str) -> bool {
    meta::label(object, SetName::PART_OF)
        .is_some_and(|id| selector.split_once('=').is_none_or(|(_, wanted)| wanted == id))
}

fn key(object: &Value) -> (String, String) {
    (meta::text(object, "namespace").into(), meta::text(object, "name").into())
}

fn version(object: &Value) -> Option<u64> {
    object["metadata"]["resourceVersion"].as_str()?.parse().ok()
}

fn slim(mut object: Value) -> Arc<Value> {
    object["metadata"]["managedFields"].take();
    Arc::new(object)
}
