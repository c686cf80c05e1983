//! Answers that many objects of one plan ask for, fetched once.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::OnceCell;

pub struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceCell<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// The answer for `key`. Only the first who asks runs `fetch`; the others wait for it.
    pub async fn get(&self, key: K, fetch: impl Future<Output = V>) -> V {
        let cell = self.0.lock().entry(key).or_default().clone();
        cell.get_or_init(|| fetch).await.clone()
    }
}
