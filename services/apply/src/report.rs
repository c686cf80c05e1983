//! The events of one run, and the faults that it ends with.

use std::{collections::HashSet, sync::Arc};

use capstan_api::{
    Fault, ObjectRef,
    apply::v1::{Activity, Event, Log, ObjectResult, Outcome, Progress, Revision, Totals, event::Kind},
    plan::v1::{Action, HookPhase, Summary},
};
use capstan_state::history::Counts;
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// Takes a run's news. It never waits, so a caller who reads slowly does not hold up the writes.
#[derive(Clone)]
pub struct Report {
    events: UnboundedSender<Event>,
    tally: Arc<Mutex<Tally>>,
}

#[derive(Default)]
struct Tally {
    counts: Counts,
    faults: Vec<Fault>,
    warnings: HashSet<String>,
    early: Vec<ObjectResult>,
}

impl Report {
    pub fn new() -> (Self, UnboundedReceiver<Event>) {
        let (events, receiver) = unbounded_channel();
        (Self { events, tally: Arc::default() }, receiver)
    }

    pub fn plan(&self, summary: Summary) {
        self.send(Kind::Plan(summary));
        let early = std::mem::take(&mut self.tally.lock().early);
        early.into_iter().for_each(|result| self.result(result));
    }

    /// A result from before the plan is final. It is sent after the plan, as all are.
    pub fn early_result(&self, result: ObjectResult) {
        self.tally.lock().early.push(result);
    }

    pub fn notes(&self, notes: &str) {
        if !notes.is_empty() {
            self.send(Kind::Notes(notes.into()));
        }
    }

    pub fn progress(&self, object: Option<&ObjectRef>, activity: Activity, message: impl Into<String>) {
        let message = message.into();
        // A deprecated version draws the same warning for every object.
        if activity != Activity::Warning || self.tally.lock().warnings.insert(message.clone()) {
            self.send(Kind::Progress(Progress { object: object.cloned(), activity: activity.into(), message }));
        }
    }

    pub fn result(&self, result: ObjectResult) {
        let counts = &mut self.tally.lock().counts;
        match result.outcome() {
            Outcome::Failed => counts.failed += 1,
            Outcome::Skipped => counts.skipped += 1,
            Outcome::Done | Outcome::Unspecified => {}
        }
        *match result.action() {
            Action::Unchanged | Action::Keep | Action::Hold => &mut counts.unchanged,
            Action::Delete => &mut counts.deleted,
            _ if result.hook() != HookPhase::Unspecified => &mut counts.hooks,
            Action::Create => &mut counts.created,
            _ => &mut counts.updated,
        } += u32::from(result.outcome() == Outcome::Done || result.written);
        self.send(Kind::Result(result));
    }

    pub fn counts(&self) -> Counts {
        self.tally.lock().counts
    }

    pub fn revision(&self, made: Revision) {
        self.send(Kind::Revision(made));
    }

    pub fn rollback(&self, target: Revision) {
        self.send(Kind::Rollback(target));
    }

    pub fn log(&self, log: Log) {
        self.send(Kind::Log(log));
    }

    pub fn fault(&self, fault: Fault) {
        self.tally.lock().faults.push(fault);
    }

    pub fn faults(&self) -> Vec<Fault> {
        self.tally.lock().faults.clone()
    }

    pub fn has_faults(&self) -> bool {
        !self.tally.lock().faults.is_empty()
    }

    /// Sends the totals, and gives the faults.
    pub fn close(&self) -> Vec<Fault> {
        let Tally { counts, faults, .. } = std::mem::take(&mut *self.tally.lock());
        let Counts { created, updated, deleted, unchanged, failed, skipped, hooks } = counts;
        self.send(Kind::Totals(Totals { changed: created + updated + deleted + hooks, unchanged, failed, skipped }));
        faults
    }

    fn send(&self, kind: Kind) {
        self.events.send(Event { kind: Some(kind) }).ok();
    }
}
