//! What remote hosts have answered, shared by the builds of one process.
//!
//! Of the builds that have one question, one asks and the others wait. An answer serves a build only if the asking
//! began late enough for it, so a build that arrives after a push neither gets nor waits for what was asked for before.

use std::{
    any::Any,
    collections::HashMap,
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use capstan_api::{Error, Result};
use futures::FutureExt;
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};
use tokio_util::sync::CancellationToken;

use super::waiter::Waiter;
use crate::faults::is_final;

/// A failure serves those who were waiting for it, and is not in the way of their next try.
const FAILURE_SERVES: Duration = Duration::from_secs(2);
/// A question that nobody has had for this long is forgotten.
const IDLE: Duration = Duration::from_secs(3600);
const BETWEEN_SWEEPS: Duration = Duration::from_secs(60);
const MOST_QUESTIONS: usize = 1 << 14;

/// A digest of all that an answer depends on, credentials included.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Question([u8; 32]);

impl Question {
    pub fn new(parts: impl fmt::Debug) -> Self {
        let sum = digest(&SHA256, format!("{parts:?}").as_bytes());
        Self(std::array::from_fn(|index| sum.as_ref()[index]))
    }
}

/// The earliest time at which the asking may have begun. `None` takes any.
pub(crate) type Since = Option<Instant>;

/// The latest of each, with the time at which the asking began.
#[derive(Default)]
struct Slot {
    /// Is cancelled when the asking has ended, in whatever way.
    asking: Option<(Instant, CancellationToken)>,
    answer: Option<(Instant, Arc<dyn Any + Send + Sync>)>,
    failure: Option<(Instant, Failure)>,
}

struct Failure {
    error: Error,
    ended: Instant,
}

fn begun_since<T>(latest: &Option<(Instant, T)>, since: Since) -> Option<&T> {
    latest.as_ref().filter(|(began, _)| Some(*began) >= since).map(|(_, value)| value)
}

fn update<T>(latest: &mut Option<(Instant, T)>, began: Instant, value: T) {
    if begun_since(latest, Some(began)).is_none() {
        *latest = Some((began, value));
    }
}

impl Slot {
    fn answer<T: Clone + 'static>(&self, since: Since) -> Option<T> {
        begun_since(&self.answer, since)?.downcast_ref().cloned()
    }

    fn failure(&self, since: Since) -> Option<Error> {
        let Failure { error, ended } = begun_since(&self.failure, since)?;
        (ended.elapsed() < FAILURE_SERVES).then(|| error.clone())
    }
}

#[derive(Default)]
struct Slots {
    /// Each with the time at which it was last wanted.
    all: HashMap<Question, (Instant, Arc<Mutex<Slot>>)>,
    swept: Option<Instant>,
}

#[derive(Default)]
pub(crate) struct Answers(Mutex<Slots>);

impl Answers {
    /// An answer that was asked for since `answered`, a failure that was since `failed`, or else what `ask` gives.
    pub fn get<T: Clone + Send + Sync + 'static>(
        &self,
        waiter: &Waiter,
        question: Question,
        (answered, failed): (Since, Since),
        ask: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let slot = self.slot(question);
        let (began, _ending) = loop {
            let mut known = slot.lock();
            if let Some(result) = known.answer(answered).map(Ok).or_else(|| known.failure(failed).map(Err)) {
                return result;
            }
            let Some(ended) = begun_since(&known.asking, answered).filter(|ended| !ended.is_cancelled()).cloned()
            else {
                let (began, ended) = known.asking.insert((Instant::now(), CancellationToken::new())).clone();
                break (began, ended.drop_guard());
            };
            drop(known);
            waiter.wait(ended.cancelled().map(Ok))?;
        };
        let result = ask();
        match &result {
            Ok(answer) => update(&mut slot.lock().answer, began, Arc::new(answer.clone())),
            // That this build has been cancelled, or has spent too much, says nothing about another.
            Err(error) if is_final(error) => {}
            Err(error) => {
                update(&mut slot.lock().failure, began, Failure { error: error.clone(), ended: Instant::now() })
            }
        }
        result
    }

    /// The last answer, if there is one.
    pub fn peek<T: Clone + 'static>(&self, question: Question) -> Option<T> {
        let mut slots = self.0.lock();
        let (wanted, slot) = slots.all.get_mut(&question)?;
        *wanted = Instant::now();
        slot.lock().answer(None)
    }

    pub fn forget(&self, question: Question) {
        self.0.lock().all.remove(&question);
    }

    fn slot(&self, question: Question) -> Arc<Mutex<Slot>> {
        let (mut slots, now) = (self.0.lock(), Instant::now());
        if slots.swept.is_none_or(|swept| now - swept > BETWEEN_SWEEPS) {
            slots.all.retain(|_, (wanted, _)| now - *wanted < IDLE);
            slots.swept = Some(now);
        }
        if slots.all.len() >= MOST_QUESTIONS {
            let mut times: Vec<_> = slots.all.values().map(|(wanted, _)| *wanted).collect();
            let median = *times.select_nth_unstable(MOST_QUESTIONS / 2).1;
            slots.all.retain(|_, (wanted, _)| *wanted > median);
        }
        let (wanted, slot) = slots.all.entry(question).or_insert_with(|| (now, Arc::default()));
        *wanted = now;
        slot.clone()
    }
}

impl fmt::Debug for Answers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Answers").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::mpsc, thread};

    use capstan_api::Reason;

    use super::*;

    fn with_asker(test: impl FnOnce(&(dyn Fn(Since, &mut dyn FnMut() -> Result<u8>) -> Result<u8> + Sync))) {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let waiter = runtime.block_on(async { Waiter::new() });
        let answers = Answers::default();
        test(&|since, ask| answers.get(&waiter, Question::new("main"), (since, since), ask));
    }

    #[test]
    fn an_answer_in_flight_serves_only_those_who_came_before_it_was_asked_for() {
        with_asker(|get| {
            let before = Some(Instant::now());
            let ((asking, is_asking), (release, released)) = (mpsc::channel(), mpsc::channel());
            thread::scope(|scope| {
                scope.spawn(move || {
                    get(before, &mut || {
                        asking.send(()).unwrap();
                        Ok(released.recv().unwrap())
                    })
                });
                is_asking.recv().unwrap();
                let early = scope.spawn(move || get(before, &mut || Ok(9)));
                assert_eq!(get(Some(Instant::now()), &mut || Ok(2)), Ok(2));
                release.send(1).unwrap();
                assert_ne!(early.join().unwrap(), Ok(9));
            });
            assert_eq!(get(before, &mut || Ok(9)), Ok(2));
        });
    }

    #[test]
    fn a_failure_is_shared_unless_it_is_the_builds_own() {
        with_asker(|get| {
            let (since, down) = (Some(Instant::now()), Error::new(Reason::Unavailable, "down"));
            assert!(get(since, &mut || Err(Error::new(Reason::Cancelled, "left"))).is_err());
            assert_eq!(get(since, &mut || Err(down.clone())), Err(down.clone()));
            assert_eq!(get(since, &mut || Ok(1)), Err(down));
            assert_eq!(get(Some(Instant::now()), &mut || Ok(2)), Ok(2));
            assert_eq!(get(since, &mut || Ok(3)), Ok(2));
        });
    }
}
