//! A rate with a burst.

use std::time::Duration;

use tokio::time::Instant;

/// Lets `BURST` things happen at once, and then one every `STEADY_MS` milliseconds.
#[derive(Default)]
pub struct Pace<const BURST: u32, const STEADY_MS: u64> {
    /// When those so far would be over, had they come steadily.
    booked_until: Option<Instant>,
}

impl<const BURST: u32, const STEADY_MS: u64> Pace<BURST, STEADY_MS> {
    const STEADY: Duration = Duration::from_millis(STEADY_MS);

    /// Counts one more, and gives the time that it has to wait.
    pub fn book(&mut self, now: Instant) -> Duration {
        let booked = self.booked_until.map_or(now, |until| until.max(now)) + Self::STEADY;
        self.booked_until = Some(booked);
        (booked - now).saturating_sub(Self::STEADY * BURST)
    }

    /// Counts one more only if it need not wait.
    pub fn admit(&mut self, now: Instant) -> bool {
        let before = self.booked_until;
        let is_admitted = self.book(now).is_zero();
        if !is_admitted {
            self.booked_until = before;
        }
        is_admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_burst_goes_at_once_and_the_rest_steadily() {
        let (mut pace, mut now) = (Pace::<3, 1000>::default(), Instant::now());
        for turn in 0..8 {
            let pause = pace.book(now);
            assert_eq!(pause, if turn < 3 { Duration::ZERO } else { SECOND });
            now += pause;
        }
        assert_eq!(pace.book(now + SECOND * 2), Duration::ZERO);
    }

    #[test]
    fn what_is_refused_does_not_count() {
        let (mut pace, now) = (Pace::<2, 1000>::default(), Instant::now());
        assert_eq!([(); 5].map(|()| pace.admit(now)), [true, true, false, false, false]);
        assert_eq!([(); 2].map(|()| pace.admit(now + SECOND)), [true, false]);
    }
}
