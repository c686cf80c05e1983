//! The events of one run, and the faults that it ends with.

use std::{collections::HashSet, sync::Arc};

use capstan_api::{
    Fault, ObjectRef,
    apply::v1::{Activity, Event, ObjectResult, Outcome, Progress, Totals, event::Kind},
    plan::v1::{Action, Summary},
};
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
    totals: Totals,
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
        let totals = &mut self.tally.lock().totals;
        *match (result.outcome(), result.action()) {
            (Outcome::Failed, _) => &mut totals.failed,
            (Outcome::Skipped, _) => &mut totals.skipped,
            (_, Action::Unchanged | Action::Keep | Action::Hold) => &mut totals.unchanged,
            _ => &mut totals.changed,
        } += 1;
        totals.changed += u32::from(result.written);
        self.send(Kind::Result(result));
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
        let Tally { totals, faults, .. } = std::mem::take(&mut *self.tally.lock());
        self.send(Kind::Totals(totals));
        faults
    }

    fn send(&self, kind: Kind) {
        self.events.send(Event { kind: Some(kind) }).ok();
    }
}
