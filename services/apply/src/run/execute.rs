//! One run, from its first write to the stored inventory.

use std::time::Duration;

use capstan_api::{Error, Result, plan::v1::Action};
use capstan_object::SetName;
use capstan_state::{Lease, inventory::Inventory};
use tokio::time::Instant;
use tracing::{Instrument, info_span};

use super::{
    action::Applied,
    context::{Kind, Run, cancelled},
    executor::Executor,
    journal::Journal,
    planning::Planner,
    prepared::Prepared,
    recorder::Recorder,
    runs,
    task::{Effect, Task},
};
use crate::{revisions::restore::Touched, sets::exclusion::revoked};

/// The time for storing what was done, also once the deadline has passed or the caller has left.
const WIND_DOWN: Duration = Duration::from_secs(10);

/// A run that has not succeeded.
pub struct Failure {
    pub error: Error,
    /// Set if it has left a failed revision, and was neither cancelled nor stopped by a lock.
    pub touched: Option<Touched>,
}

impl<T: Into<Error>> From<T> for Failure {
    fn from(error: T) -> Self {
        Self { error: error.into(), touched: None }
    }
}

impl Run {
    /// Runs the passes. A run that writes to a set brings its Lease, and the recorder of its revision.
    pub(super) async fn execute(
        &self,
        planner: &Planner,
        prepared: Prepared,
        held: Option<(Lease, Recorder<'_>)>,
        home: Option<Applied>,
    ) -> Result<(), Failure> {
        let Prepared { passes, summary, basis, ledger } = &prepared;
        self.report.plan(summary.clone());
        let (lease, mut recorder) = held.unzip();
        recorder.iter_mut().for_each(|recorder| recorder.start(ledger));
        let set = self.set.as_ref().filter(|_| lease.is_some());
        let journal = set.map(|set| Journal { ledger, cluster: &self.cluster, set, source: &basis.source_digest });
        let executor = Executor::new(self, planner, passes, ledger, journal, home);
        let (mut outcome, may_write) = tokio::select! {
            biased;
            error = revoked(&self.cluster, lease.as_ref()), if lease.is_some() || passes.act() => (Err(error), false),
            () = self.cancel.cancelled() => (Err(cancelled()), true),
            () = executor.run() => (Ok(()), true),
        };

        let mut revision = None;
        if let Some((set, recorder)) = set.zip(recorder).filter(|_| may_write) {
            let closed = self.close(set, planner, &prepared, &executor, recorder, outcome.as_ref().err()).await;
            outcome = outcome.and(closed.map(|number| revision = number));
        }
        match lease {
            Some(lease) if self.rolls_back && outcome.is_ok() && self.report.has_faults() => {
                *self.handover.lock() = Some(lease.handed_on());
            }
            Some(lease) => lease.release().await,
            None => {}
        }
        if outcome.is_ok() {
            outcome = self.cancel.run_until_cancelled(executor.see_home_go()).await.ok_or_else(cancelled);
        }

        let revision = revision.filter(|_| outcome.is_ok());
        let mut faults = outcome.err().map(Error::into_faults).unwrap_or_default();
        executor.report_the_rest(faults.first());
        if let Some(releases) =
            planner.releases.as_ref().filter(|_| summary.has_changes && faults.is_empty() && !self.report.has_faults())
        {
            self.report.notes(&releases.notes);
        }
        faults.extend(self.report.close());
        let touched = |revision| touched(revision, &passes.tasks, &executor.effects());
        Error::check(faults).map_err(|error| Failure { error, touched: revision.map(touched) })
    }

    /// Stores how the run has ended, and gives the number of the revision that it has made. `stop` is what cut it short.
    async fn close(
        &self,
        set: &SetName,
        planner: &Planner,
        Prepared { passes, basis, ledger, .. }: &Prepared,
        executor: &Executor<'_>,
        mut recorder: Recorder<'_>,
        stop: Option<&Error>,
    ) -> Result<Option<u32>> {
        let faults: Vec<_> =
            self.report.faults().into_iter().chain(stop.into_iter().flat_map(Error::faults).cloned()).collect();
        let (succeeded, is_homeless) = (faults.is_empty(), executor.home_is_going());
        if !is_homeless {
            executor.report_the_rest(stop.map(|error| &error.faults()[0]));
            recorder.store(&passes.tasks, &executor.effects(), ledger, succeeded).await;
        }
        let is_over = {
            let Inventory { source_digest, runs, charts, history, members, .. } = &mut *ledger.inventory();
            match self.kind {
                _ if !succeeded => runs::fail(runs, &passes.tasks, faults.iter()),
                Kind::Destroy if self.options.selector.is_empty() => (runs.failure, _) = (None, history.clear()),
                Kind::Destroy => runs.failure = None,
                Kind::Apply | Kind::PartialApply => {
                    *charts = planner.releases.as_ref().map(|releases| releases.settled.clone()).unwrap_or_default();
                    self.succeed(source_digest, runs, passes, basis);
                }
            }
            is_homeless || succeeded && self.kind == Kind::Destroy && members.is_empty()
        };
        let soon = Instant::now() + WIND_DOWN;
        let cluster = self.cluster.with_deadline(Some(if succeeded { soon.max(self.deadline) } else { soon }));
        if is_over {
            return ledger.delete(&cluster, set, is_homeless).instrument(info_span!("store")).await.map(|()| None);
        }
        recorder.end(ledger, faults.first());
        ledger.store(&cluster, set).instrument(info_span!("store")).await?;
        if self.kind == Kind::Destroy && succeeded {
            let count = ledger.inventory().members.len();
            let members = if count == 1 {
                "the member that was not deleted".into()
            } else {
                format!("the {count} members that were not deleted")
            };
            self.report.notes(&format!("The set {set} stays, with {members}. `capstan forget` deletes the set alone."));
        }
        Ok(recorder.close(ledger).await)
    }
}

fn touched(revision: u32, tasks: &[Task], effects: &[Effect]) -> Touched {
    let is_touched =
        |(task, effect): &(&Task, &Effect)| !task.is_hook() && matches!(effect, Effect::Made | Effect::Unknown);
    let touched = || tasks.iter().zip(effects).filter(is_touched).map(|(task, _)| task);
    let created = touched().filter(|task| task.action() == Action::Create).map(Task::id).collect();
    Touched { revision, all: touched().map(Task::id).collect(), created }
}
