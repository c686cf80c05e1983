//! Answers that many sets need at the same time, and of which one is asked for.

use std::{collections::HashMap, hash::Hash, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

/// An answer that nobody has wanted for this long is dropped, when another is next asked for.
const UNWANTED: Duration = Duration::from_secs(600);

/// An answer, with the time when it was asked for.
type Slot<V> = Arc<tokio::sync::Mutex<Option<(Instant, V)>>>;

/// The last answer for each key, failures included. Whatever bears on who may have an answer belongs in its key.
pub struct Shared<K, V>(Mutex<HashMap<K, (Instant, Slot<V>)>>);

impl<K, V> Default for Shared<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Shared<K, V> {
    /// An answer that was asked for at `since` or later. Only if there is none is `ask` awaited.
    pub async fn since(&self, key: K, since: Instant, ask: impl Future<Output = V>) -> V {
        self.get(key, |asked, _| asked >= since, ask).await
    }

    /// The last answer if it `serves`, given the time when it was asked for, and else that of `ask`.
    pub async fn get(&self, key: K, serves: impl Fn(Instant, &V) -> bool, ask: impl Future<Output = V>) -> V {
        let slot = {
            let mut slots = self.0.lock();
            let (wanted, slot) = slots.entry(key).or_insert_with(|| (Instant::now(), Slot::default()));
            *wanted = Instant::now();
            slot.clone()
        };
        let mut slot = slot.lock().await;
        if let Some((_, answer)) = slot.as_ref().filter(|(asked, answer)| serves(*asked, answer)) {
            return answer.clone();
        }
        let now = Instant::now();
        self.0.lock().retain(|_, (wanted, _)| now.duration_since(*wanted) < UNWANTED);
        slot.insert((now, ask.await)).1.clone()
    }
}

/// The moment `span` ago, or as near to it as the clock goes.
pub fn ago(span: Duration) -> Instant {
    let now = Instant::now();
    now.checked_sub(span).unwrap_or(now)
}

#[cfg(test)]
mod tests {
    use std::future::ready;

    use tokio::time::sleep;

    use super::*;

    #[tokio::test]
    async fn an_answer_serves_those_who_wanted_it_before_it_was_asked_for() {
        let (shared, early) = (Shared::default(), Instant::now());
        let slowly = async {
            sleep(Duration::from_millis(5)).await;
            1
        };
        let late = async {
            sleep(Duration::from_millis(1)).await;
            shared.since("a", Instant::now(), ready(3)).await
        };
        let answers = tokio::join!(biased; shared.since("a", early, slowly), shared.since("a", early, ready(2)), late);
        assert_eq!(answers, (1, 1, 3));
        assert_eq!(shared.since("b", early, ready(4)).await, 4);
    }
}
