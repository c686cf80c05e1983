//! One watch, and which of its events are worth a round.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use capstan_api::{Error, Result};
use capstan_kube::{Cluster, Event, Query, Resource};
use capstan_object::SetName;
use capstan_spec::manifest_set::Metadata;
use futures::TryStreamExt;
use serde::Deserialize;
use tokio::{sync::watch, time::Instant};
use tokio_util::task::AbortOnDropHandle;

use super::{
    alarms::Alarms,
    key::{Key, Role, Sight, Topic},
};

#[derive(Clone)]
pub enum State {
    Starting,
    /// It has listed, at this time.
    Live(Instant),
    /// It could not list.
    Refused(Error),
    /// It had listed, and failed at this time.
    Broken(Instant, Error),
}

/// A watch, which ends when this is dropped.
pub struct Feed {
    pub key: Key,
    state: watch::Receiver<State>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Deserialize)]
struct Object {
    metadata: Metadata,
}

impl Feed {
    /// `guard` is dropped with the watch's task.
    pub fn start(
        alarms: Alarms,
        key: Key,
        cluster: Cluster,
        resource: Result<Resource>,
        guard: impl Send + 'static,
    ) -> Self {
        let (report, state) = watch::channel(State::Starting);
        let watched = key.clone();
        let task = tokio::spawn(async move {
            let (key, _guard) = (&watched, guard);
            let mut seen = Seen::new(key);
            let ring = |sights: Vec<Sight>| {
                let topics = sights.into_iter().map(|sight| Topic::Seen(key.account.clone(), sight));
                topics.for_each(|topic| _ = alarms.ring(&topic, Instant::now()));
            };
            let following = async {
                let labels = if key.role == Role::Members { SetName::PART_OF } else { "" }.into();
                let namespace = key.collection.namespace.clone();
                let query = Query { namespace, labels, metadata_only: true, ..Query::default() };
                let mut events = cluster.watch_as(&resource?, query);
                while let Some(event) = events.try_next().await? {
                    let sights = seen.take(event);
                    if matches!(*report.borrow(), State::Live(_)) {
                        ring(sights);
                        continue;
                    }
                    report.send_replace(State::Live(Instant::now()));
                }
                Ok(())
            };
            if let Err(error) = following.await {
                let was_live = matches!(*report.borrow(), State::Live(_));
                report.send_replace(if was_live {
                    State::Broken(Instant::now(), error)
                } else {
                    State::Refused(error)
                });
                ring(seen.take(Event::Listed(Vec::new())));
            }
            report.closed().await;
        });
        Self { key, state, _task: AbortOnDropHandle::new(task) }
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    pub async fn started(&self) {
        self.state.clone().wait_for(|state| !matches!(state, State::Starting)).await.ok();
    }
}

/// The sight of each object and a digest of it, by its place.
struct Seen<'a> {
    key: &'a Key,
    objects: HashMap<String, (Sight, u64)>,
}

impl<'a> Seen<'a> {
    fn new(key: &'a Key) -> Self {
        Self { key, objects: HashMap::new() }
    }

    /// The sights that an event concerns.
    fn take(&mut self, event: Event<Object>) -> Vec<Sight> {
        match event {
            Event::Changed(object) => {
                let before = self.objects.remove(&place(&object.metadata));
                self.note(object.metadata, before)
            }
            Event::Deleted(object) => {
                self.objects.remove(&place(&object.metadata)).into_iter().map(|(sight, _)| sight).collect()
            }
            Event::Listed(objects) => {
                let (mut gone, mut sights) = (std::mem::take(&mut self.objects), Vec::new());
                for Object { metadata } in objects {
                    let before = gone.remove(&place(&metadata));
                    sights.extend(self.note(metadata, before));
                }
                sights.extend(gone.into_values().map(|(sight, _)| sight));
                sights
            }
        }
    }

    fn note(&mut self, metadata: Metadata, before: Option<(Sight, u64)>) -> Vec<Sight> {
        let (role, collection) = (self.key.role, self.key.collection.clone());
        let sight = match role {
            Role::Members => Sight::Members(metadata.labels.get(SetName::PART_OF).cloned().unwrap_or_default()),
            Role::Named => Sight::Input(collection, Some(metadata.name.clone())),
            Role::Any => Sight::Input(collection, None),
        };
        // Where there is a generation, it tells a change of the spec from one of the status. But the status of a Flux
        // source is what matters about it.
        let version = (role == Role::Named || metadata.generation == 0).then_some(&metadata.resource_version);
        let Metadata { uid, generation, labels, annotations, deletion_timestamp, .. } = &metadata;
        let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one((
            uid,
            generation,
            version,
            labels,
            annotations,
            deletion_timestamp,
        ));
        self.objects.insert(place(&metadata), (sight.clone(), digest));
        match before {
            Some((_, old)) if old == digest => match sight {
                Sight::Members(set) => vec![Sight::Statuses(set)],
                _ => Vec::new(),
            },
            Some((old, _)) if old != sight => vec![old, sight],
            // A new member is one that a round has just made.
            None if role == Role::Members => Vec::new(),
            _ => vec![sight],
        }
    }
}

fn place(metadata: &Metadata) -> String {
    format!("{}/{}", metadata.namespace, metadata.name)
}

#[cfg(test)]
mod tests {
    use super::{super::key::Input, *};

    fn member(name: &str, generation: i64, version: &str) -> Object {
        let labels = [(SetName::PART_OF.into(), format!("set of {name}"))].into();
        Object {
            metadata: Metadata {
                name: name.into(),
                generation,
                resource_version: version.into(),
                labels,
                ..Metadata::default()
            },
        }
    }

    #[test]
    fn only_drift_wakes_a_set_also_across_a_gap() {
        let collection = Input::any("apps", "Deployment", "shop").collection;
        let key = Key { account: String::new(), cluster: String::new(), collection, role: Role::Members };
        let mut seen = Seen::new(&key);
        let mut wakes = |event| seen.take(event).iter().filter(|sight| matches!(sight, Sight::Members(_))).count();
        assert_eq!(wakes(Event::Listed(vec![member("a", 1, "1"), member("b", 0, "1")])), 0);
        assert_eq!(wakes(Event::Changed(member("c", 1, "2"))), 0, "made");
        assert_eq!(wakes(Event::Changed(member("a", 1, "3"))), 0, "a status");
        assert_eq!(wakes(Event::Changed(member("a", 2, "4"))), 1, "a spec");
        assert_eq!(wakes(Event::Changed(member("b", 0, "5"))), 1, "a kind without generations");
        assert_eq!(wakes(Event::Listed(vec![member("a", 2, "6"), member("b", 0, "7")])), 2, "b changed, c went");
        assert_eq!(wakes(Event::Deleted(member("a", 2, "8"))), 1);
    }
}
