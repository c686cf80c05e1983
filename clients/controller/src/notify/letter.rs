//! One piece of news for one destination.

use std::{
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use capstan_spec::{Destination, DestinationType, manifest_set::Metadata};
use jiff::Timestamp;

use super::news::{CommitStatus, Message};
use crate::secrets::SecretName;

/// Whom a ManifestSet has asked to be told.
pub struct Audience {
    pub metadata: Metadata,
    pub account: String,
    /// The URL of its source.
    pub source: String,
    pub destinations: Vec<Destination>,
}

#[derive(Clone)]
pub enum Content {
    Message(Message),
    Commit(CommitStatus),
}

pub struct Letter {
    pub audience: Arc<Audience>,
    /// Its destination's place in the spec.
    pub position: usize,
    pub content: Content,
    /// The same in each attempt.
    pub id: String,
    pub time: Timestamp,
}

impl Audience {
    pub fn secret(&self, to: &Destination) -> SecretName {
        let (account, namespace) = (self.account.clone(), self.metadata.namespace.clone());
        SecretName { account, namespace, name: to.secret_ref.name.clone() }
    }

    /// A letter for each destination that wants `content`.
    pub fn letters(self: &Arc<Self>, content: Content) -> impl Iterator<Item = Letter> {
        let time = Timestamp::now();
        self.destinations.iter().enumerate().filter_map(move |(position, to)| {
            let is_forge = matches!(to.r#type, DestinationType::GitHub | DestinationType::GitLab);
            let is_wanted = match &content {
                Content::Message(message) => {
                    !is_forge && (to.events.is_empty() || to.events.contains(&message.occasion))
                }
                Content::Commit(_) => is_forge,
            };
            let id = format!("msg_{:x}{:016x}", time.as_millisecond(), RandomState::new().hash_one(position));
            is_wanted.then(|| Letter { audience: self.clone(), position, content: content.clone(), id, time })
        })
    }
}

impl Letter {
    pub fn destination(&self) -> &Destination {
        &self.audience.destinations[self.position]
    }

    pub fn set(&self) -> String {
        format!("{}/{}", self.audience.metadata.namespace, self.audience.metadata.name)
    }

    /// Whether it makes `earlier` needless: both are this set's status of one commit.
    pub fn replaces(&self, earlier: &Self) -> bool {
        matches!((&self.content, &earlier.content), (Content::Commit(new), Content::Commit(old)) if new.commit == old.commit)
            && (&self.audience.metadata.uid, self.position) == (&earlier.audience.metadata.uid, earlier.position)
    }
}
