//! Stores each run of a hook as it begins and ends, so that an apply which is killed leaves no run unknown.

use std::hash::{BuildHasher, RandomState};

use capstan_api::Result;
use capstan_kube::Cluster;
use capstan_object::{Desired, SetName};
use tokio::time::Instant;

use super::{ledger::Ledger, runs, task::Task};

/// The API server's own, for the suffix of a generated name.
const LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
const SUFFIX_LENGTH: usize = 5;
const LONGEST_NAME: usize = 63;

/// The inventory of a set whose Lease is held.
#[derive(Clone, Copy)]
pub struct Journal<'a> {
    pub ledger: &'a Ledger,
    pub cluster: &'a Cluster,
    pub set: &'a SetName,
    /// The digest of the source.
    pub source: &'a str,
}

impl Journal<'_> {
    /// Stores that a hook is about to run, in place of the object with the uid `replaces`.
    ///
    /// For a hook with `generateName` it gives the manifest with a name, since one that the server chose would be lost
    /// with its answer.
    pub async fn begin(
        &self,
        task: &Task,
        desired: &Desired,
        replaces: &str,
        deadline: Instant,
    ) -> Result<Option<Desired>> {
        let named = desired.has_generate_name().then(|| named(desired));
        runs::begin(
            &mut self.ledger.inventory().runs,
            task,
            self.source,
            &named.as_ref().unwrap_or(desired).id.name,
            replaces,
        );
        self.store(deadline).await.map(|()| named)
    }

    /// Enters how the wait for a task's health has ended.
    pub async fn end(&self, task: &Task, succeeded: bool, deadline: Instant) {
        runs::end(&mut self.ledger.inventory().runs, task, self.source, succeeded);
        if succeeded && task.is_hook() {
            // Now, since a policy or a TTL may delete the proof. If that fails, the end of the run stores it.
            self.store(deadline).await.ok();
        }
    }

    async fn store(&self, deadline: Instant) -> Result<()> {
        self.ledger.store(&self.cluster.with_deadline(Some(deadline)), self.set).await
    }
}

fn named(desired: &Desired) -> Desired {
    let mut named = desired.clone();
    let (name, random) = (&mut named.id.name, RandomState::new());
    name.truncate(name.floor_char_boundary(LONGEST_NAME - SUFFIX_LENGTH));
    name.extend((0..SUFFIX_LENGTH).map(|place| char::from(LETTERS[random.hash_one(place) as usize % LETTERS.len()])));
    named.body["metadata"]["name"] = name.as_str().into();
    named
}
