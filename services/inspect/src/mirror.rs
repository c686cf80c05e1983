//! A call's copy of the objects of its clusters.
//!
//! It starts with Cluster API's own kinds. A reference that leads nowhere then adds its kind: first the objects with the
//! cluster's label, and if that is not enough, those with none. So the requests depend on the kinds alone.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use capstan_api::{
    Error, Result,
    inspect::v1::{ClusterStatus, Presence, Reference, Role},
};
use capstan_capi::{Fleet, Kind, Record};
use capstan_kube::{ApiError, Cluster, Event, Query, Request, Resource};
use futures::{
    FutureExt, StreamExt,
    future::join_all,
    stream::{BoxStream, SelectAll},
};
use tokio::time::{Instant, timeout_at};

use crate::{catalog::Catalog, scope::Scope};

/// How often a watch looks for kinds that were not installed.
const REDISCOVERY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Once,
    Follow,
}

type News = Result<Event<Record>, ApiError>;

/// One list or watch.
struct Source {
    resource: Resource,
    query: Query,
    state: State,
}

enum State {
    Loading,
    /// By namespace and name.
    Loaded(HashMap<(String, String), Record>),
    Failed(ApiError),
}

pub(crate) struct Mirror {
    cluster: Cluster,
    scope: Scope,
    mode: Mode,
    catalog: Catalog,
    discovered: Instant,
    /// The kinds that references have named, by group and kind.
    referred: HashMap<(String, String), Result<Resource, Presence>>,
    sources: Vec<Source>,
    /// With the place of its source. The lock is never taken: it only lets a mirror be read across an await.
    news: parking_lot::Mutex<SelectAll<BoxStream<'static, (usize, News)>>>,
}

impl Mirror {
    /// Returns once everything has been read.
    #[tracing::instrument(name = "read", skip_all)]
    pub async fn open(cluster: Cluster, scope: Scope, mode: Mode) -> Result<Self> {
        let catalog = Catalog::new(cluster.discover().await?)?;
        let (referred, sources, news) = Default::default();
        let mut mirror = Self { cluster, scope, mode, catalog, discovered: Instant::now(), referred, sources, news };
        mirror.add_own_kinds();
        mirror.complete().await?;
        Ok(mirror)
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// Waits until something may have changed.
    pub async fn changed(&mut self) -> Result<()> {
        match timeout_at(self.discovered + REDISCOVERY, self.next()).await {
            Ok(news) => self.take(news)?,
            Err(_) => self.rediscover().await,
        }
        // A burst of changes is judged once.
        while let Some(news) = self.next().now_or_never() {
            self.take(news)?;
        }
        self.complete().await
    }

    /// Each cluster's status, by namespace and name.
    pub fn statuses(&self, with_objects: bool) -> impl Iterator<Item = ClusterStatus> {
        let (fleet, warnings) = (self.fleet(), self.warnings());
        fleet.clusters().collect::<Vec<_>>().into_iter().map(move |cluster| {
            let status = match with_objects {
                true => fleet.status(cluster, &|reference| self.presence(reference)),
                false => fleet.summary(cluster),
            };
            ClusterStatus { warnings: warnings.clone(), ..status }
        })
    }

    fn fleet(&self) -> Fleet<'_> {
        let loaded = self.sources.iter().filter_map(|source| match &source.state {
            State::Loaded(records) => Some(records.values()),
            _ => None,
        });
        loaded.flatten().collect()
    }

    fn failures(&self) -> impl Iterator<Item = (&Resource, &ApiError)> {
        self.sources.iter().filter_map(|source| match &source.state {
            State::Failed(error) if !error.is_not_found() => Some((&source.resource, error)),
            _ => None,
        })
    }

    fn warnings(&self) -> Vec<String> {
        self.failures().map(|(resource, error)| format!("no {} could be read: {error}", resource.kind)).collect()
    }

    /// Why a reference leads to no object.
    fn presence(&self, reference: &Reference) -> Presence {
        let resource = match self.referred.get(&(reference.group.clone(), reference.kind.clone())) {
            Some(Ok(resource)) => resource,
            Some(Err(presence)) => return *presence,
            None => return Presence::Absent,
        };
        match self.failures().find(|(failed, _)| *failed == resource) {
            Some((_, error)) if error.is_forbidden() => Presence::Forbidden,
            Some(_) => Presence::Unavailable,
            None => Presence::Absent,
        }
    }

    fn add_own_kinds(&mut self) {
        for kind in Kind::all().filter(|&kind| kind != Kind::ClusterClass) {
            if let Some(resource) = self.catalog.own(kind).cloned() {
                self.add(&resource, if kind == Kind::Cluster { self.scope.clusters() } else { self.scope.members() });
            }
        }
    }

    /// Starts a source, and says whether it is new.
    fn add(&mut self, resource: &Resource, query: Query) -> bool {
        if self.sources.iter().any(|source| source.resource == *resource && source.query == query) {
            return false;
        }
        let news = match self.mode {
            Mode::Follow => self.cluster.watch_as(resource, query.clone()),
            Mode::Once => {
                let name = self.scope.name.clone().filter(|_| kind_of(resource) == Some(Kind::Cluster));
                read(self.cluster.clone(), resource.clone(), query.clone(), name).into_stream().boxed()
            }
        };
        let place = self.sources.len();
        self.news().push(news.map(move |news| (place, news)).boxed());
        self.sources.push(Source { resource: resource.clone(), query, state: State::Loading });
        true
    }

    fn news(&mut self) -> &mut SelectAll<BoxStream<'static, (usize, News)>> {
        self.news.get_mut()
    }

    async fn next(&mut self) -> (usize, News) {
        match self.news().next().await {
            Some(news) => news,
            None => std::future::pending().await,
        }
    }

    fn take(&mut self, (place, news): (usize, News)) -> Result<()> {
        let key = |record: &Record| (record.object().namespace.clone(), record.object().name.clone());
        let Source { resource, state, .. } = &mut self.sources[place];
        match (news, &mut *state) {
            (Ok(Event::Listed(records)), _) => {
                *state = State::Loaded(records.into_iter().map(|record| (key(&record), record)).collect());
            }
            (Ok(Event::Changed(record)), State::Loaded(records)) => _ = records.insert(key(&record), record),
            (Ok(Event::Deleted(record)), State::Loaded(records)) => _ = records.remove(&key(&record)),
            (Ok(_), _) => {}
            (Err(error), _) if error.code == 400 => return Err(Error::bad_request(error.message)),
            (Err(error), State::Loading) if is_dispensable(resource, &error) => *state = State::Failed(error),
            (Err(error), _) if error.is_not_found() && is_dispensable(resource, &error) => {
                *state = State::Failed(error)
            }
            (Err(error), _) => return Err(error.into()),
        }
        Ok(())
    }

    /// Reads until every source is loaded, and every reference has been looked for.
    async fn complete(&mut self) -> Result<()> {
        loop {
            while self.sources.iter().any(|source| matches!(source.state, State::Loading)) {
                let news = self.next().await;
                self.take(news)?;
            }
            if !self.follow_references().await {
                return Ok(());
            }
        }
    }

    /// Says whether any source was added.
    async fn follow_references(&mut self) -> bool {
        let wanted: BTreeSet<_> = (self.fleet().unresolved())
            .map(|it| (&it.group, &it.kind, (it.role() == Role::Class).then_some(&it.namespace)))
            .collect();
        let wanted: Vec<_> = wanted
            .into_iter()
            .map(|(group, kind, namespace)| ((group.clone(), kind.clone()), namespace.cloned()))
            .collect();

        let new: BTreeSet<_> =
            wanted.iter().map(|(kind, _)| kind).filter(|kind| !self.referred.contains_key(kind)).collect();
        let found = join_all(new.iter().map(|(group, kind)| self.catalog.referred(&self.cluster, group, kind))).await;
        self.referred.extend(new.into_iter().cloned().zip(found));

        let mut added = false;
        for (kind, class_namespace) in wanted {
            let Ok(resource) = self.referred[&kind].clone() else { continue };
            added |= match class_namespace {
                Some(namespace) => self.add(&resource, self.scope.classes(&namespace)),
                None if self.failures().any(|(failed, _)| *failed == resource) => false,
                None => self.add(&resource, self.scope.members()) || self.add(&resource, self.scope.unclaimed()),
            };
        }
        added
    }

    /// Looks again for the kinds that were missing. A failure leaves them missing until the next time.
    async fn rediscover(&mut self) {
        self.discovered = Instant::now();
        if self.referred.values().all(Result::is_ok) && Kind::all().all(|kind| self.catalog.own(kind).is_some()) {
            return;
        }
        let known = self.cluster.rediscover().await.and_then(Catalog::new);
        if let Ok(catalog) = known {
            self.catalog = catalog;
            self.referred.retain(|_, found| found.is_ok());
            self.add_own_kinds();
        }
    }
}

fn kind_of(resource: &Resource) -> Option<Kind> {
    Kind::named(&resource.group, &resource.kind)
}

/// Whether a verdict is worth giving without a kind. A broken provider must not hide the clusters that it breaks.
fn is_dispensable(resource: &Resource, error: &ApiError) -> bool {
    match kind_of(resource) {
        Some(Kind::Cluster) => false,
        Some(_) => error.is_forbidden() || error.is_not_found(),
        None => error.code != 0,
    }
}

/// One object by its name needs only the right to get it.
async fn read(cluster: Cluster, resource: Resource, query: Query, name: Option<String>) -> News {
    let Some(name) = name else { return Ok(Event::Listed(cluster.list_as(&resource, &query).await?.items)) };
    match cluster.send(Request::get(resource.path(&query.namespace, &name))).await {
        Ok(response) => Ok(Event::Listed(vec![response.json()?])),
        Err(error) if error.is_not_found() => Ok(Event::Listed(Vec::new())),
        Err(error) => Err(error),
    }
}
