//! A call's copy of the objects of its clusters.
//!
//! It starts with Cluster API's own kinds. A reference that leads nowhere then adds its kind: first the objects with the
//! cluster's label, and if that is not enough, the others. So the requests depend on the kinds alone.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use capstan_api::{
    Error, Result,
    inspect::v1::{Presence, Role},
};
use capstan_capi::{Fleet, Kind, Record};
use capstan_kube::{ApiError, Cluster, Event, Query, Request, Resource};
use futures::{
    FutureExt, StreamExt, TryStreamExt,
    future::{BoxFuture, Shared},
    stream::{self, BoxStream, SelectAll},
};
use tokio::time::{Instant, timeout_at};

use crate::{
    catalog::Catalog,
    scope::Scope,
    snapshot::{GroupKind, Records, Snapshot},
};

/// How often a watch looks for kinds that were not installed.
const REDISCOVERY: Duration = Duration::from_secs(30);
/// How often clusters in motion are judged again, since an error that lasts is one that counts.
const RECONSIDERING: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Once,
    Follow,
}

type News = Result<Event<Record>, Gap>;

/// Why a source has no objects.
enum Gap {
    Unserved(Presence),
    Failed(ApiError),
}

/// One list or watch.
struct Source {
    kind: GroupKind,
    query: Query,
    /// `None` while it is loading.
    state: Option<Result<Arc<Records>, Gap>>,
}

/// What a reference names, which decides where it is looked for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Class,
    Template,
    Object,
    /// One that a Machine is expected to name.
    Expected,
}

pub(crate) struct Mirror {
    cluster: Cluster,
    scope: Scope,
    mode: Mode,
    catalog: Catalog,
    discovered: Instant,
    resources: HashMap<GroupKind, Shared<BoxFuture<'static, Result<Resource, Presence>>>>,
    sources: Vec<Source>,
    /// With the place of its source. The lock is never taken: it only lets a mirror be read across an await.
    news: parking_lot::Mutex<SelectAll<BoxStream<'static, (usize, News)>>>,
}

impl Mirror {
    /// Returns once everything has been read.
    #[tracing::instrument(name = "read", skip_all)]
    pub async fn open(cluster: Cluster, scope: Scope, mode: Mode) -> Result<Self> {
        let catalog = Catalog::new(cluster.discover().await?)?;
        let (resources, sources, news) = Default::default();
        let mut mirror = Self { cluster, scope, mode, catalog, discovered: Instant::now(), resources, sources, news };
        mirror.add(&own(Kind::Cluster), mirror.scope.clusters());
        match &mirror.scope.class {
            Some(class) => _ = mirror.add(&own(Kind::ClusterClass), mirror.scope.all(&class.namespace)),
            None => mirror.add_members(""),
        }
        mirror.complete().await?;
        Ok(mirror)
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// Waits until something may have changed. For clusters `in_motion`, the time is enough.
    pub async fn changed(&mut self, in_motion: bool) -> Result<()> {
        let rediscovery = self.discovered + REDISCOVERY;
        let limit = if in_motion { rediscovery.min(Instant::now() + RECONSIDERING) } else { rediscovery };
        match timeout_at(limit, self.next()).await {
            Ok(news) => self.take(news)?,
            Err(_) if limit == rediscovery => self.rediscover().await,
            Err(_) => {}
        }
        self.complete().await
    }

    pub fn snapshot(&self) -> Snapshot {
        let (mut records, mut coverage, mut warnings) = (Vec::new(), HashMap::new(), Vec::new());
        for Source { kind, state, .. } in &self.sources {
            let presence = coverage.entry(kind.clone()).or_insert(Presence::Absent);
            match state {
                None => *presence = Presence::Unspecified,
                Some(Ok(loaded)) => records.push(loaded.clone()),
                Some(Err(Gap::Unserved(why))) => *presence = *why,
                Some(Err(Gap::Failed(error))) if error.is_not_found() => {}
                Some(Err(Gap::Failed(error))) => {
                    *presence = if error.is_forbidden() { Presence::Forbidden } else { Presence::Unavailable };
                    warnings.push(format!("no {} could be read: {error}", kind.1));
                }
            }
        }
        warnings.sort();
        Snapshot { scope: self.scope.clone(), records, coverage, warnings }
    }

    fn add_members(&mut self, namespace: &str) {
        for kind in Kind::all().filter(|kind| !matches!(kind, Kind::Cluster | Kind::ClusterClass)) {
            self.add(&own(kind), self.scope.members(namespace));
        }
    }

    /// Starts a source, and says whether it is new.
    fn add(&mut self, kind: &GroupKind, query: Query) -> bool {
        if self.sources.iter().any(|source| source.kind == *kind && source.query == query) {
            return false;
        }
        self.sources.push(Source { kind: kind.clone(), query, state: None });
        self.start(self.sources.len() - 1);
        true
    }

    fn start(&mut self, place: usize) {
        let Source { kind, query, state } = &mut self.sources[place];
        *state = None;
        let resource = self.resources.entry(kind.clone()).or_insert_with(|| {
            let (catalog, cluster, (group, kind)) = (self.catalog.clone(), self.cluster.clone(), kind.clone());
            async move { catalog.referred(&cluster, &group, &kind).await }.boxed().shared()
        });
        let (cluster, query, mode) = (self.cluster.clone(), query.clone(), self.mode);
        let name = self.scope.name.clone().filter(|_| *kind == own(Kind::Cluster));
        let open = move |resource: Result<Resource, Presence>| match (resource, mode) {
            (Err(presence), _) => stream::iter([Err(Gap::Unserved(presence))]).boxed(),
            (Ok(resource), Mode::Follow) => cluster.watch_as(&resource, query.clone()).map_err(Gap::Failed).boxed(),
            (Ok(resource), Mode::Once) => {
                read(cluster.clone(), resource, query.clone(), name.clone()).into_stream().map_err(Gap::Failed).boxed()
            }
        };
        let likely = self.catalog.served(&kind.0, &kind.1).first().cloned().ok_or(Presence::NotInstalled);
        let news = open_ahead(likely, resource.clone(), open);
        self.news.get_mut().push(news.flatten_stream().map(move |news| (place, news)).boxed());
    }

    async fn next(&mut self) -> (usize, News) {
        match self.news.get_mut().next().await {
            Some(news) => news,
            None => std::future::pending().await,
        }
    }

    fn take(&mut self, (place, news): (usize, News)) -> Result<()> {
        let key = |record: &Record| (record.object().namespace.clone(), record.object().name.clone());
        let Source { kind, state, .. } = &mut self.sources[place];
        match (news, &mut *state) {
            (Ok(Event::Listed(records)), _) => {
                *state = Some(Ok(Arc::new(records.into_iter().map(|record| (key(&record), record)).collect())));
            }
            (Ok(Event::Changed(record)), Some(Ok(records))) => _ = Arc::make_mut(records).insert(key(&record), record),
            (Ok(Event::Deleted(record)), Some(Ok(records))) => _ = Arc::make_mut(records).remove(&key(&record)),
            (Ok(_), _) => {}
            (Err(Gap::Failed(error)), _) if error.code == 400 => return Err(Error::bad_request(error.message)),
            (Err(Gap::Failed(error)), _) if !is_dispensable(kind, &error) => return Err(error.into()),
            (Err(Gap::Failed(error)), Some(_)) if !error.is_not_found() => return Err(error.into()),
            (Err(gap), _) => *state = Some(Err(gap)),
        }
        Ok(())
    }

    /// Reads until every source is loaded, and every reference has been looked for.
    async fn complete(&mut self) -> Result<()> {
        loop {
            // A burst of changes is judged once.
            while let Some(news) = self.next().now_or_never() {
                self.take(news)?;
            }
            self.follow_references().await?;
            let loading = self.loading();
            if loading == 0 {
                return Ok(());
            }
            while self.loading() >= loading {
                let news = self.next().await;
                self.take(news)?;
            }
        }
    }

    fn loading(&self) -> usize {
        self.sources.iter().filter(|source| source.state.is_none()).count()
    }

    /// Looks for what the loaded objects name, while the others are still on their way.
    async fn follow_references(&mut self) -> Result<()> {
        let snapshot = self.snapshot();
        if snapshot.records.is_empty() {
            return Ok(());
        }
        let (namespaces, unresolved) = snapshot.judge(|fleet, _| leads(fleet)).await?;
        if self.scope.class.is_some() {
            namespaces.iter().for_each(|namespace| self.add_members(namespace));
        }
        for (kind, namespace, target) in unresolved {
            let mut sources = self.sources.iter().filter(|source| source.kind == kind);
            if target != Target::Class && !sources.all(|source| matches!(source.state, Some(Ok(_)))) {
                continue;
            }
            let (labelled, all) = (self.scope.members(&namespace), self.scope.all(&namespace));
            _ = match target {
                Target::Class => self.add(&kind, all),
                // Clusters may share a template, whichever of them has labelled it.
                Target::Template => self.add(&kind, labelled) || self.add(&kind, all),
                Target::Expected => self.add(&kind, labelled),
                Target::Object => self.add(&kind, labelled) || self.add(&kind, self.scope.unclaimed(&namespace)),
            };
        }
        Ok(())
    }

    /// Looks again for the kinds that were missing. A failure leaves them missing until the next time.
    async fn rediscover(&mut self) {
        self.discovered = Instant::now();
        let is_unserved = |place: &usize| matches!(self.sources[*place].state, Some(Err(Gap::Unserved(_))));
        let unserved: Vec<_> = (0..self.sources.len()).filter(is_unserved).collect();
        if !unserved.is_empty()
            && let Ok(catalog) = self.cluster.rediscover().await.and_then(Catalog::new)
        {
            self.catalog = catalog;
            self.resources.retain(|_, resource| !matches!(resource.peek(), Some(Err(_))));
            unserved.into_iter().for_each(|place| self.start(place));
        }
    }
}

/// What `open` gives for `chosen`. That is started for the `likely` choice meanwhile, which saves a round trip.
async fn open_ahead<T: Clone + PartialEq>(
    likely: T,
    chosen: impl Future<Output = T>,
    open: impl Fn(T) -> BoxStream<'static, News>,
) -> BoxStream<'static, News> {
    let mut ahead = Box::pin(open(likely.clone()).peekable());
    let chosen = tokio::select! {
        biased;
        chosen = chosen => chosen,
        never = ahead.as_mut().peek().map(drop).then(|()| std::future::pending()) => never,
    };
    if chosen == likely { ahead } else { open(chosen) }
}

/// The namespaces of the clusters, and the kinds in which something is missing, with its namespace.
fn leads(fleet: &Fleet) -> (Vec<String>, Vec<(GroupKind, String, Target)>) {
    let namespaces: BTreeSet<_> = fleet.clusters().map(|cluster| &cluster.object().namespace).collect();
    let unresolved = fleet.unresolved().map(|(reference, is_template)| {
        let target = match reference.role() {
            Role::Class => Target::Class,
            _ if is_template => Target::Template,
            _ => Target::Object,
        };
        (&reference.group, reference.kind.as_str(), &reference.namespace, target)
    });
    let expected = (fleet.used_templates())
        .filter_map(|it| Some((&it.group, it.kind.strip_suffix("Template")?, &it.namespace, Target::Expected)));
    let unresolved = unresolved.chain(expected).collect::<BTreeSet<_>>().into_iter();
    let unresolved =
        unresolved.map(|(group, kind, namespace, it)| ((group.clone(), kind.into()), namespace.clone(), it));
    (namespaces.into_iter().cloned().collect(), unresolved.collect())
}

fn own(kind: Kind) -> GroupKind {
    (kind.group().into(), kind.name().into())
}

/// Whether a verdict is worth giving without a kind. A broken provider must not hide the clusters that it breaks.
fn is_dispensable((group, kind): &GroupKind, error: &ApiError) -> bool {
    match Kind::named(group, kind) {
        Some(Kind::Cluster) => false,
        Some(_) => error.is_forbidden() || error.is_not_found(),
        None => error.code != 0,
    }
}

/// One object by its name needs only the right to get it.
async fn read(
    cluster: Cluster,
    resource: Resource,
    query: Query,
    name: Option<String>,
) -> Result<Event<Record>, ApiError> {
    let Some(name) = name else { return Ok(Event::Listed(cluster.list_as(&resource, &query).await?.items)) };
    match cluster.send(Request::get(resource.path(&query.namespace, &name))).await {
        Ok(response) => Ok(Event::Listed(vec![response.json()?])),
        Err(error) if error.is_not_found() => Ok(Event::Listed(Vec::new())),
        Err(error) => Err(error),
    }
}
