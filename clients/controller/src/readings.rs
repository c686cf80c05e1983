//! Lets rounds that come in a burst share what the services learn of a cluster: its kinds, version and schemas.

use std::{collections::HashMap, sync::Arc, time::Duration};

use capstan_api::Shared;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

/// How long rounds join one place.
const BURST: Duration = Duration::from_secs(2);
/// Each holds a copy of the cluster's kinds, and accounts with one set gain nothing.
const MOST_ACCOUNTS: usize = 32;

/// The place of each account, with the time when it was made.
#[derive(Clone, Default)]
pub struct Readings(Arc<Mutex<HashMap<String, (Instant, Shared)>>>);

impl Readings {
    /// A place that has nothing from before `since`.
    pub fn of(&self, account: &str, since: Instant) -> Shared {
        let mut places = self.0.lock();
        match places.get(account) {
            Some((made, shared)) if *made >= since => return shared.clone(),
            None if places.len() >= MOST_ACCOUNTS => return Shared::default(),
            _ => {}
        }
        let (made, shared, all) = (Instant::now(), Shared::default().or_new(), self.0.clone());
        places.insert(account.into(), (made, shared.clone()));
        tokio::spawn(async move {
            sleep(BURST).await;
            all.lock().retain(|_, (other, _)| *other > made);
        });
        shared
    }
}
