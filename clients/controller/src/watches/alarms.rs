//! Which sets a change wakes.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::key::{Input, Interests, Topic};

/// An account and a topic. One account's watches never wake another's sets.
type Interest = (String, Topic);

#[derive(Clone, Default)]
pub struct Alarms(Arc<Mutex<HashMap<Interest, Vec<Arc<Notify>>>>>);

/// Has an alarm rung, until it is dropped.
pub struct Listener {
    alarms: Alarms,
    topics: Vec<Interest>,
    alarm: Arc<Notify>,
}

impl Alarms {
    pub fn listen(&self, Interests { account, set, inputs }: &Interests, alarm: &Arc<Notify>) -> Listener {
        let inputs = inputs.iter().map(|Input(collection, name)| Topic::Input(collection.clone(), name.clone()));
        self.ring_for(account, inputs.chain([Topic::Members(set.clone())]), alarm)
    }

    pub fn listen_to_statuses(&self, Interests { account, set, .. }: &Interests, alarm: &Arc<Notify>) -> Listener {
        self.ring_for(account, [Topic::Statuses(set.clone())].into_iter(), alarm)
    }

    fn ring_for(&self, account: &str, topics: impl Iterator<Item = Topic>, alarm: &Arc<Notify>) -> Listener {
        let topics: Vec<_> = topics.map(|topic| (account.to_owned(), topic)).collect();
        let mut alarms = self.0.lock();
        topics.iter().for_each(|topic| alarms.entry(topic.clone()).or_default().push(alarm.clone()));
        Listener { alarms: self.clone(), topics, alarm: alarm.clone() }
    }

    pub fn ring(&self, account: &str, topic: Topic) {
        self.0.lock().get(&(account.into(), topic)).into_iter().flatten().for_each(|alarm| alarm.notify_one());
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut alarms = self.alarms.0.lock();
        for topic in &self.topics {
            let Some(listening) = alarms.get_mut(topic) else { continue };
            if let Some(position) = listening.iter().position(|alarm| Arc::ptr_eq(alarm, &self.alarm)) {
                listening.swap_remove(position);
            }
            if listening.is_empty() {
                alarms.remove(topic);
            }
        }
    }
}
