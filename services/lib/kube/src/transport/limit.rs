//! How many requests are in flight: halved when the server says 429, and raised again by one for each round of answers.

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Semaphore, SemaphorePermit};

/// Below the 100 streams of one connection to the API server, which leaves room for watches.
const WIDEST: usize = 64;

#[derive(Debug)]
pub(crate) struct Limit {
    free: Semaphore,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    width: usize,
    /// Permits that are out, and will not be put back.
    owed: usize,
    /// Answers since the width last changed.
    answers: usize,
    /// Counts the cuts. Requests that were in flight at a cut do not cause another.
    cuts: u64,
}

/// The right to have one request in flight.
pub(crate) struct Turn<'a> {
    limit: &'a Limit,
    permit: Option<SemaphorePermit<'a>>,
    cuts: u64,
}

impl Limit {
    pub fn new() -> Self {
        Self { free: Semaphore::new(WIDEST), state: Mutex::new(State { width: WIDEST, owed: 0, answers: 0, cuts: 0 }) }
    }

    pub async fn turn(&self) -> Turn<'_> {
        let permit = self.free.acquire().await.ok();
        Turn { limit: self, permit, cuts: self.state().cuts }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}

impl Turn<'_> {
    /// Ends the turn, with whether the server asked us to slow down.
    pub fn finish(self, throttled: bool) {
        let mut state = self.limit.state();
        if !throttled {
            state.answers += 1;
            if state.answers >= state.width && state.width < WIDEST {
                (state.width, state.answers) = (state.width + 1, 0);
                self.limit.free.add_permits(1);
            }
        } else if self.cuts == state.cuts {
            let cut = state.width / 2;
            (state.width, state.answers, state.cuts) = (state.width - cut, 0, state.cuts + 1);
            state.owed += cut - self.limit.free.forget_permits(cut);
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.limit.state();
        if state.owed > 0
            && let Some(permit) = self.permit.take()
        {
            state.owed -= 1;
            permit.forget();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;

    use super::*;

    #[tokio::test]
    async fn a_burst_of_refusals_halves_the_width_once_and_answers_restore_it() {
        let limit = Limit::new();
        for turn in join_all((0..WIDEST).map(|_| limit.turn())).await {
            turn.finish(true);
        }
        assert_eq!(limit.free.available_permits(), WIDEST / 2);
        for _ in 0..20 {
            limit.turn().await.finish(true);
        }
        assert_eq!(limit.free.available_permits(), 1);
        for _ in 0..WIDEST * WIDEST {
            limit.turn().await.finish(false);
        }
        assert_eq!(limit.free.available_permits(), WIDEST);
    }
}
