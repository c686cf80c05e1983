//! Watches that wake sets.
//!
//! A watch is of one kind, mostly in one namespace. It reads only metadata, and is made as an account.
//! All sets of that account share it, and it ends with the last of them. So the controller needs no right of its own to
//! read members, and no tenant learns of another's objects.

mod alarms;
mod feed;
mod key;

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Weak},
    time::Duration,
};

use capstan_api::{Error, Reason, Result};
use capstan_kube::{Connector, Resource};
use futures::future::join_all;
use parking_lot::Mutex;
use tokio::time::Instant;

use self::{
    alarms::Alarms,
    feed::{Feed, State},
    key::{Key, Role, Topic},
};
pub use self::{
    alarms::{Alarm, Listener, Wake},
    key::{Cause, Collection, Input, Interests},
};
use crate::{account::call_as, secrets::SecretName};

/// A watch that has broken is not started again sooner, since that wakes its sets.
const BROKEN: Duration = Duration::from_secs(10);
/// A kind that a set has in more namespaces is watched in all at once, if its account may do that.
const FEW_NAMESPACES: usize = 4;

pub struct Watches {
    connector: Connector,
    feeds: Mutex<HashMap<Key, Weak<Feed>>>,
    alarms: Alarms,
}

/// Keeps watches going, until it is dropped.
#[derive(Default)]
pub struct Subscription {
    feeds: Vec<Arc<Feed>>,
    /// The watches that could not be started.
    refused: Vec<(Key, Error)>,
}

impl Watches {
    pub fn new(connector: Connector) -> Self {
        Self { connector, feeds: Mutex::default(), alarms: Alarms::default() }
    }

    /// Rings `alarm` whenever something happens that a set has an interest in.
    pub fn listen(&self, interests: &Interests, alarm: &Alarm) -> Listener {
        self.alarms.listen(interests.topics(), alarm)
    }

    /// The Secrets of this name that any set has for its receiver, in one namespace or in all, in a steady order.
    pub fn receivers(&self, namespace: Option<&str>, name: &str) -> Vec<SecretName> {
        let mut secrets = self.alarms.topics(|topic| match topic {
            Topic::Push(it) if it.name == name && namespace.is_none_or(|only| only == it.namespace) => Some(it.clone()),
            _ => None,
        });
        secrets.sort();
        secrets
    }

    /// Wakes the sets that have `secret` for their receiver, for a push at `time`. Gives their number.
    pub fn push(&self, secret: &SecretName, time: Instant) -> usize {
        self.alarms.ring(&Topic::Push(secret.clone()), time)
    }

    /// Has a ManifestSet look at its source as it was at `since` or later, if this process keeps it.
    pub fn hasten(&self, namespace: &str, name: &str, since: Instant) {
        self.alarms.ring(&Topic::Awaited(namespace.into(), name.into()), since);
    }

    /// Makes sure of the watches for the inputs of a set and for `members`, and waits until each has listed.
    pub async fn subscribe(
        self: &Arc<Self>,
        interests: &Interests,
        members: &BTreeSet<(String, Collection)>,
    ) -> Subscription {
        let key = |cluster, collection, role| Key { account: interests.account.clone(), cluster, collection, role };
        let inputs = interests.inputs.iter().map(|input| input.key(&interests.account));
        let mut kinds = HashMap::<_, Vec<_>>::new();
        for (cluster, collection) in members {
            let everywhere =
                key(cluster.clone(), Collection { namespace: String::new(), ..collection.clone() }, Role::Members);
            kinds.entry(everywhere).or_default().push(key(cluster.clone(), collection.clone(), Role::Members));
        }
        let widespread = kinds.iter().filter(|(_, places)| places.len() > FEW_NAMESPACES).map(|(kind, _)| kind.clone());
        let mut wide = self.open(&interests.account, widespread.collect()).await.feeds;
        wide.retain(|feed| matches!(feed.state(), State::Live(_)) && kinds.remove(&feed.key).is_some());

        let mut subscription =
            self.open(&interests.account, inputs.chain(kinds.into_values().flatten()).collect()).await;
        subscription.feeds.extend(wide);
        subscription
    }

    async fn open(self: &Arc<Self>, account: &str, keys: Vec<Key>) -> Subscription {
        let (mut subscription, mut missing) = (Subscription::default(), HashMap::<_, Vec<_>>::new());
        for key in keys {
            match usable(&self.feeds.lock(), &key) {
                Some(feed) => subscription.feeds.push(feed),
                None => missing.entry(key.cluster.clone()).or_default().push(key),
            }
        }
        let starts: Vec<_> = missing.iter().map(|(cluster, keys)| self.start(account, cluster, keys)).collect();
        for (keys, started) in missing.values().zip(join_all(starts).await) {
            match started {
                Ok(feeds) => subscription.feeds.extend(feeds),
                Err(error) => subscription.refused.extend(keys.iter().map(|key| (key.clone(), error.clone()))),
            }
        }
        for feed in &subscription.feeds {
            feed.started().await;
        }
        subscription
    }

    async fn start(self: &Arc<Self>, account: &str, cluster: &str, keys: &[Key]) -> Result<Vec<Arc<Feed>>> {
        let call = call_as(account);
        let discovery = self.connector.connect_to(&call, cluster).await?.discover().await?;
        // Another value, since the first would hold on to all that it has discovered.
        let cluster = self.connector.connect_to(&call, cluster).await?;
        let start = |key: &Key| {
            let Collection { group, kind, .. } = &key.collection;
            let resource: Result<Resource> = discovery
                .preferred(group, kind)
                .cloned()
                .ok_or_else(|| Error::new(Reason::UnknownKind, "the kind is not served"));
            let mut feeds = self.feeds.lock();
            usable(&feeds, key).unwrap_or_else(|| {
                let registered = Registered(self.clone(), key.clone());
                let feed =
                    Arc::new(Feed::start(self.alarms.clone(), key.clone(), cluster.clone(), resource, registered));
                feeds.insert(key.clone(), Arc::downgrade(&feed));
                feed
            })
        };
        Ok(keys.iter().map(start).collect())
    }

    /// Forgets a watch that has ended, unless another has taken its place.
    fn forget(&self, key: &Key) {
        let mut feeds = self.feeds.lock();
        if feeds.get(key).is_some_and(|feed| feed.strong_count() == 0) {
            feeds.remove(key);
        }
    }
}

/// Takes a watch off the register when its task is dropped, which is never under the register's lock.
struct Registered(Arc<Watches>, Key);

impl Drop for Registered {
    fn drop(&mut self) {
        self.0.forget(&self.1);
    }
}

fn usable(feeds: &HashMap<Key, Weak<Feed>>, key: &Key) -> Option<Arc<Feed>> {
    feeds.get(key)?.upgrade().filter(|feed| match feed.state() {
        State::Starting | State::Live(_) => true,
        State::Broken(since, _) => since.elapsed() < BROKEN,
        State::Refused(_) => false,
    })
}

impl Subscription {
    /// Rings `alarm` for what a watch may have missed by starting late: after the round had `started`, or for a source
    /// after the time `since` which the round would take any answer.
    pub fn catch_up(&self, interests: &Interests, alarm: &Alarm, started: Instant, since: Instant) {
        for feed in &self.feeds {
            let State::Live(listed) = feed.state() else { continue };
            let input = interests.inputs.iter().find(|input| input.key(&interests.account) == feed.key);
            match input.map_or(Cause::Drift, |input| input.cause) {
                Cause::Source if listed > since => alarm.ring(Cause::Source, listed),
                // Nothing is known to have changed, so what was given up stays so.
                Cause::Values if listed > started => alarm.ring(Cause::Due, listed),
                cause if listed > started => alarm.ring(cause, listed),
                _ => {}
            }
        }
    }

    /// A warning for each watch that does not work.
    pub fn troubles(&self) -> impl Iterator<Item = String> {
        let ended = self.feeds.iter().filter_map(|feed| match feed.state() {
            State::Broken(_, error) | State::Refused(error) => Some((feed.key.clone(), error)),
            State::Starting | State::Live(_) => None,
        });
        ended.chain(self.refused.iter().cloned()).map(|(key, error)| {
            format!(
                "A change to a {} is noticed only at the interval, since it cannot be watched: {error}",
                key.collection.kind
            )
        })
    }
}
