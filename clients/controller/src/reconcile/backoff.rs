//! How long a set waits for its next round.

use std::{
    hash::{BuildHasher, RandomState},
    time::Duration,
};

use tokio::time::Instant;

use crate::pace::Pace;

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(300);
/// The end of a lock or of a cluster's trouble wakes nobody, so it is looked for more often.
const LAST_LOOK: Duration = Duration::from_secs(30);

/// Why there will be a next round, if nothing changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Requeue {
    Interval,
    Retry,
    Look,
}

#[derive(Default)]
pub struct Backoff {
    /// How many rounds in a row have not got there.
    attempts: u32,
    wakings: Pace<10, 5000>,
}

impl Backoff {
    /// The pause after a round. It is up to a tenth shorter, so that sets which start together drift apart.
    pub fn pause(&mut self, requeue: Requeue, interval: Option<Duration>) -> Duration {
        let doubled = FIRST_RETRY * (1 << self.attempts.min(16));
        self.attempts = if requeue == Requeue::Interval { 0 } else { self.attempts.saturating_add(1) };
        let pause = match requeue {
            Requeue::Interval => Duration::MAX,
            Requeue::Retry => doubled.min(LAST_RETRY),
            Requeue::Look => doubled.min(LAST_LOOK),
        };
        let pause = pause.min(interval.unwrap_or(LAST_RETRY));
        pause - pause / 1000 * (RandomState::new().hash_one(0) % 100) as u32
    }

    /// The pause before a round that a watch has asked for. It keeps a fight over a field from running hot.
    pub fn waking(&mut self, now: Instant) -> Duration {
        self.wakings.book(now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_slow_down_as_far_as_the_interval_and_start_over_after_a_success() {
        let mut backoff = Backoff::default();
        let mut seconds = |requeue| backoff.pause(requeue, Some(Duration::from_secs(6))).as_secs_f64().ceil();
        let rounds =
            [Requeue::Retry, Requeue::Retry, Requeue::Retry, Requeue::Retry, Requeue::Interval, Requeue::Retry];
        assert_eq!(rounds.map(&mut seconds), [1.0, 2.0, 4.0, 6.0, 6.0, 1.0]);
    }
}
