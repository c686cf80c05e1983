//! Lets rounds that come in a burst share what the services learn of a cluster: its kinds, version and schemas.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use capstan_api::Shared;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

/// How long rounds join one place.
const BURST: Duration = Duration::from_secs(2);
/// Each holds a copy of the cluster's kinds, and accounts with one set gain nothing.
const MOST_ACCOUNTS: usize = 32;

struct Place {
    made: Instant,
    shared: Shared,
    /// The sets that have used it. It has their inventories as they were then, so it serves each set once.
    users: HashSet<String>,
}

/// The place of each account.
#[derive(Clone, Default)]
pub struct Readings(Arc<Mutex<HashMap<String, Place>>>);

impl Readings {
    /// A place for one call about `set`, which has nothing from before `since`.
    pub fn of(&self, account: &str, set: &str, since: Instant) -> Shared {
        let mut places = self.0.lock();
        if let Some(place) = places.get_mut(account) {
            if place.made >= since && place.users.insert(set.into()) {
                return place.shared.clone();
            }
        } else if places.len() >= MOST_ACCOUNTS {
            return Shared::default();
        }
        let (made, shared, all) = (Instant::now(), Shared::default().or_new(), self.0.clone());
        places.insert(account.into(), Place { made, shared: shared.clone(), users: [set.into()].into() });
        tokio::spawn(async move {
            sleep(BURST).await;
            all.lock().retain(|_, place| place.made > made);
        });
        shared
    }
}

#[cfg(test)]
mod tests {
    use std::future::ready;

    use super::*;

    #[tokio::test]
    async fn a_reading_serves_other_sets_of_the_account_but_no_set_twice() {
        let (readings, since, mut found) = (Readings::default(), Instant::now(), Vec::new());
        for (fresh, (account, set)) in [("a", "web"), ("a", "db"), ("b", "web"), ("a", "web")].into_iter().enumerate() {
            found.push(readings.of(account, set, since).recent("reading", ready(fresh)).await);
        }
        assert_eq!(found, [0, 0, 2, 3]);
    }
}
