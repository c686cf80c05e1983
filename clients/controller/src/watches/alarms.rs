//! Which sets a change wakes, and what they are told of it.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::{sync::watch, time::Instant};

use super::key::{Cause, Topic};

/// All that has happened to a set since its last round began.
#[derive(Clone, Copy, Default)]
pub struct Wake {
    /// The source may have moved. What its host has said before this time no longer serves.
    pub source: Option<Instant>,
    /// The members are to be planned, whatever the source gives.
    pub members: bool,
    pub health: bool,
    pub values: bool,
    pub dependency: bool,
    /// Another set waits for this one's status.
    pub awaited: bool,
    /// A person has changed the ManifestSet.
    pub asked: bool,
}

/// Gathers a set's [`Wake`].
#[derive(Clone, Default)]
pub struct Alarm(watch::Sender<Wake>);

impl Alarm {
    /// `since` is the time of the cause, or any before which the set need not have looked at its source.
    pub fn ring(&self, cause: Cause, since: Instant) {
        self.0.send_modify(|wake| {
            match cause {
                Cause::Health => wake.health = true,
                Cause::Dependency => wake.dependency = true,
                Cause::Drift | Cause::Due => wake.members = true,
                Cause::Source => {}
                Cause::Dependent => wake.awaited = true,
                Cause::Values => (wake.values, wake.members) = (true, true),
                Cause::Request => (wake.asked, wake.members) = (true, true),
            }
            if !matches!(cause, Cause::Health | Cause::Dependency | Cause::Drift) {
                wake.source = wake.source.max(Some(since));
            }
        });
    }

    /// What has gathered, which is then forgotten.
    pub fn take(&self) -> Wake {
        self.0.send_replace(Wake::default())
    }

    /// Waits until what has gathered meets `condition`.
    pub async fn until(&self, condition: impl Fn(&Wake) -> bool) -> Wake {
        self.0.subscribe().wait_for(condition).await.map(|wake| *wake).unwrap_or_default()
    }
}

type Listening = HashMap<Topic, Vec<(Alarm, Cause)>>;

#[derive(Clone, Default)]
pub struct Alarms(Arc<Mutex<Listening>>);

/// Has an alarm rung, until it is dropped.
pub struct Listener {
    alarms: Alarms,
    topics: Vec<(Topic, Cause)>,
    alarm: Alarm,
}

impl Alarms {
    pub fn listen(&self, topics: Vec<(Topic, Cause)>, alarm: &Alarm) -> Listener {
        let mut alarms = self.0.lock();
        topics.iter().for_each(|(topic, cause)| alarms.entry(topic.clone()).or_default().push((alarm.clone(), *cause)));
        Listener { alarms: self.clone(), topics, alarm: alarm.clone() }
    }

    /// Gives the number of those that listen.
    pub fn ring(&self, topic: &Topic, since: Instant) -> usize {
        self.0.lock().get(topic).into_iter().flatten().map(|(alarm, cause)| alarm.ring(*cause, since)).count()
    }

    /// What `choose` makes of the topics that anyone listens to.
    pub fn topics<T>(&self, choose: impl Fn(&Topic) -> Option<T>) -> Vec<T> {
        self.0.lock().keys().filter_map(choose).collect()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut alarms = self.alarms.0.lock();
        for (topic, cause) in &self.topics {
            let Some(listening) = alarms.get_mut(topic) else { continue };
            let is_this = |(alarm, its): &(Alarm, Cause)| its == cause && alarm.0.same_channel(&self.alarm.0);
            if let Some(position) = listening.iter().position(is_this) {
                listening.swap_remove(position);
            }
            if listening.is_empty() {
                alarms.remove(topic);
            }
        }
    }
}
