//! What the many calls that one request fans out into have in common, as the sets of a project and the clusters of a
//! fleet do. It belongs to one caller, ends with that request, and never leaves the process.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    fmt,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use tokio::time::Instant;

/// A reading of a cluster that was begun longer ago than this serves nobody else.
const RECENT: Duration = Duration::from_secs(5);

type Slots = HashMap<(TypeId, String), Arc<dyn Any + Send + Sync>>;

/// A place to keep what is costly to fetch or to parse. The default keeps nothing.
#[derive(Clone, Default)]
pub struct Shared {
    slots: Option<Arc<Mutex<Slots>>>,
    /// Readings that were begun before this are out of date.
    since: Option<Instant>,
}

impl Shared {
    /// This, or a new place if it keeps nothing.
    pub fn or_new(self) -> Self {
        Self { slots: Some(self.slots.unwrap_or_default()), ..self }
    }

    /// Whether it keeps anything.
    pub fn keeps(&self) -> bool {
        self.slots.is_some()
    }

    /// The same place, for calls that must see what was written before `moment`.
    pub fn after(&self, moment: Option<Instant>) -> Self {
        Self { slots: self.slots.clone(), since: self.since.max(moment) }
    }

    /// The one value of its type under `key`, such as a `OnceLock` for what cannot go out of date.
    pub fn slot<T: Any + Default + Send + Sync>(&self, key: impl Into<String>) -> Arc<T> {
        let Some(slots) = &self.slots else { return Arc::default() };
        let mut slots = slots.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = slots.entry((TypeId::of::<T>(), key.into())).or_insert_with(|| Arc::<T>::default());
        slot.clone().downcast().expect("a slot's type is a part of its key")
    }

    /// What `read` gives, or has just given another call under `key`. Calls that ask together wait for one reading.
    pub async fn recent<T: Any + Clone + Send + Sync>(
        &self,
        key: impl Into<String>,
        read: impl Future<Output = T>,
    ) -> T {
        if !self.keeps() {
            return read.await;
        }
        let since = self.since.max(Instant::now().checked_sub(RECENT));
        let slot = self.slot::<tokio::sync::Mutex<Option<(Instant, T)>>>(key);
        let mut known = slot.lock().await;
        if let Some((_, value)) = known.as_ref().filter(|(begun, _)| Some(*begun) > since) {
            return value.clone();
        }
        let begun = Instant::now();
        known.insert((begun, read.await)).1.clone()
    }
}

impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shared").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::future::ready;

    use super::*;

    #[tokio::test]
    async fn a_reading_serves_others_until_something_is_written() {
        let shared = Shared::default().or_new();
        assert_eq!(shared.recent("kinds", ready(1)).await, 1);
        assert_eq!(shared.recent("kinds", ready(2)).await, 1);
        assert_eq!(shared.recent("version", ready(3)).await, 3);
        assert_eq!(shared.after(Some(Instant::now())).recent("kinds", ready(4)).await, 4);
        assert_eq!(Shared::default().recent("kinds", ready(5)).await, 5);
    }
}
