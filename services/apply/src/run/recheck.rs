//! Has each request that destroys something judged again just before it is made.
//!
//! Plan's guard lists much of the cluster for that, so one check covers all removals that are still to come. It serves
//! them until something has been waited for, or it has grown old.

use std::{collections::HashMap, time::Duration};

use capstan_api::{
    Fault, Result,
    plan::v1::{Removal, Step},
};
use capstan_object::{Id, loss};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::{planning::Planner, task::Task};

/// A check is old after this long, or after [`SPACING`] times as long as it took if that is more.
const LIFE: Duration = Duration::from_secs(1);
const SPACING: u32 = 10;

/// The removals of one run.
pub struct Rechecks<'a> {
    planner: &'a Planner,
    state: Mutex<State>,
    /// Whoever holds this lock checks for all who wait.
    latest: tokio::sync::Mutex<Option<Check>>,
}

struct State {
    pending: HashMap<Id, Removal>,
    /// No check from before this counts.
    since: Instant,
}

struct Check {
    began: Instant,
    life: Duration,
    covered: HashMap<Id, Removal>,
    objections: Result<HashMap<Id, Fault>>,
}

fn id(removal: &Removal) -> Id {
    removal.object.as_ref().map(Id::from).unwrap_or_default()
}

/// What each removal took along in a run's first plan. A later plan of the run may take no more.
pub struct FirstSight(HashMap<Id, Vec<String>>);

impl FirstSight {
    pub fn of<'t>(tasks: impl IntoIterator<Item = &'t Task>) -> Self {
        let removals = tasks.into_iter().filter_map(|task| task.step.removal.as_deref());
        Self(removals.map(|removal| (id(removal), removal.foreseen.clone())).collect())
    }

    /// Holds the removals of a later plan to it.
    pub fn bind<'s>(&self, steps: impl IntoIterator<Item = &'s mut Step>) {
        for removal in steps.into_iter().filter_map(|step| step.removal.as_deref_mut()) {
            if let Some(foreseen) = self.0.get(&id(removal)) {
                removal.foreseen.clone_from(foreseen);
            }
        }
    }
}

impl<'a> Rechecks<'a> {
    pub fn new(planner: &'a Planner, tasks: &[Task]) -> Self {
        let pending =
            tasks.iter().filter_map(|task| task.step.removal.as_deref().cloned()).map(|one| (id(&one), one)).collect();
        Self { planner, state: Mutex::new(State { pending, since: Instant::now() }), latest: Default::default() }
    }

    /// Notes that the cluster may have moved on.
    pub fn invalidate(&self) {
        self.state.lock().since = Instant::now();
    }

    /// Notes that an object's removal has been carried out, or never will be.
    pub fn finish(&self, id: &Id) {
        self.state.lock().pending.remove(id);
    }

    /// Why a removal must not be carried out now, if there is a reason.
    pub async fn objection(&self, removal: &Removal, deadline: Instant) -> Result<Option<Fault>> {
        let (id, asked) = (id(removal), Instant::now());
        let since = {
            let mut state = self.state.lock();
            state.pending.insert(id.clone(), removal.clone());
            // What holds data goes only after a look of its own.
            if loss::kind_holds_data(&id).is_some() { asked } else { state.since }
        };
        let serves = |check: &Check| {
            check.began >= since && check.began + check.life >= asked && check.covered.get(&id) == Some(removal)
        };
        let mut latest = self.latest.lock().await;
        let check = match latest.take().filter(serves) {
            Some(check) => check,
            None => self.check(deadline).await,
        };
        latest.insert(check).objections.as_ref().map(|found| found.get(&id).cloned()).map_err(Clone::clone)
    }

    async fn check(&self, deadline: Instant) -> Check {
        // Those that became due at the same moment join in.
        tokio::task::yield_now().await;
        let (began, covered) = (Instant::now(), self.state.lock().pending.clone());
        let objections = self.planner.recheck(covered.values().cloned().collect(), deadline).await;
        let by_object = |fault: Fault| (fault.object.as_ref().map(Id::from).unwrap_or_default(), fault);
        let objections = objections.map(|faults| faults.into_iter().map(by_object).collect());
        Check { began, life: LIFE.max(began.elapsed() * SPACING), covered, objections }
    }
}
