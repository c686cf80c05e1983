//! One apply or destroy, from the plan to the stored inventory.

use std::time::Duration;

use capstan_api::{
    Channel, Error, Fault, Reason, Result,
    apply::v1::Activity,
    blocking,
    build::v1::{Manifest, Source},
    plan::v1::{Basis, Job, Summary},
};
use capstan_kube::Resource;
use capstan_object::{SetName, group_of, meta};
use capstan_state::{
    Lease,
    inventory::{Inventory, runs::Runs},
    lock,
};
use tokio::time::{Instant, timeout_at};
use tracing::{Instrument, info_span};

use super::{
    action::{Actor, Applied},
    context::{Kind, Run, timed_out},
    executor::Executor,
    journal::Journal,
    ledger::Ledger,
    passes::Passes,
    planning::{Planned, Planner},
    recheck::FirstSight,
    runs,
    task::Task,
};
use crate::sets::exclusion::{revoked, take_lease};

/// The time for storing what was done, also once the deadline has passed or the caller has left.
const WIND_DOWN: Duration = Duration::from_secs(10);

/// A plan, ready to be carried out.
struct Prepared {
    passes: Passes,
    summary: Summary,
    basis: Basis,
    ledger: Ledger,
}

impl Run {
    /// Builds and plans with `services`, and carries the plan out.
    pub async fn perform(self, services: (Channel, Channel), source: Option<Source>, request: Job) -> Result<()> {
        let planning = Planner::start(self.call.clone(), &self.report, services, source, request);
        let reading = async { tokio::try_join!(lock::read(&self.cluster), self.read_inventory()) };
        let ((planner, planned), (lock, stored)) = self.bounded(async { tokio::try_join!(planning, reading) }).await?;
        let prepared = self.prepare(&planner, planned, stored).await?;

        self.warn_of_slips(&prepared);

        let settles = planner
            .releases
            .as_ref()
            .is_some_and(|releases| self.set.is_some() && releases.pending != releases.settled);
        let writes = prepared.passes.act()
            || !prepared.basis.new_namespaces.is_empty()
            || settles
            || self.changes_inventory(&prepared);
        match lock.map(Fault::from) {
            Some(lock) if writes => return Err(lock.into()),
            Some(lock) => self.report.progress(None, Activity::Warning, lock.message),
            None => {}
        }
        self.bounded(self.make_namespaces(&prepared.basis.new_namespaces)).await?;
        let Some(set) = self.set.as_ref().filter(|_| writes) else {
            return self.execute(&planner, prepared, None, None).await;
        };

        let home = self.bounded(self.make_home(&planner, &prepared.passes)).await?;
        let lease = match self.bounded(take_lease(&self.cluster, set, &self.report)).await {
            Ok(lease) => lease,
            // Nobody can hold a Lease in a Namespace that is being deleted, as after a destroy was killed at its end.
            Err(_) if self.kind == Kind::Destroy && self.is_homeless(set).await => {
                return self.execute(&planner, prepared, None, None).await;
            }
            Err(error) => return Err(error),
        };
        match self.bounded(self.confirm(&planner, prepared, &lease)).await {
            Ok(prepared) => self.execute(&planner, prepared, Some(lease), home).await,
            Err(error) => {
                lease.release().await;
                Err(error)
            }
        }
    }

    /// Gives `task` up when the caller leaves or the time is over.
    async fn bounded<T>(&self, task: impl Future<Output = Result<T>>) -> Result<T> {
        match self.cancel.run_until_cancelled(timeout_at(self.deadline, task)).await {
            Some(Ok(outcome)) => outcome,
            Some(Err(_)) => Err(timed_out().into()),
            None => Err(cancelled()),
        }
    }

    /// Makes the Namespace that is to hold the Lease, if the source brings it.
    async fn make_home(&self, planner: &Planner, passes: &Passes) -> Result<Option<Applied>> {
        let Some(home) = passes.home.filter(|&home| passes.desired[home].is_some()) else { return Ok(None) };
        let (task, actor) = (&passes.tasks[home], Actor::new(self, planner, passes, None));
        let made = actor.carry_out(task, passes.desired[home].as_ref(), false, None, self.deadline).await;
        made.map(Some).map_err(|error| error.map(|fault| task.blame(fault)))
    }

    async fn is_homeless(&self, set: &SetName) -> bool {
        let home = self.cluster.get(&Resource::namespaces(), "", set.namespace()).await;
        home.is_ok_and(|home| home.is_none_or(|home| meta::is_terminating(&home)))
    }

    async fn read_inventory(&self) -> Result<Inventory> {
        let Some(set) = &self.set else { return Ok(Inventory::default()) };
        Ok(Inventory::read(&self.cluster, set).await?.unwrap_or_default())
    }

    async fn prepare(&self, planner: &Planner, planned: Planned, stored: Inventory) -> Result<Prepared> {
        let Planned { steps, summary, basis } = planned;
        let tasks: Vec<Task> = steps.into_iter().map(Task::new).collect();
        let ledger = Ledger::new(stored, &tasks);
        let manifests = if self.kind == Kind::Destroy {
            ledger.inventory().destroy_hooks.iter().map(Manifest::from).collect()
        } else {
            ledger.keep_destroy_hooks(&tasks, &planner.manifests, self.kind == Kind::PartialApply);
            planner.manifests.clone()
        };
        if let Some(releases) = &planner.releases {
            ledger.keep_releases(releases)?;
        }
        let (set, wait) = (self.set.clone(), self.wait);
        let sorting = blocking(move || Passes::new(tasks, &manifests, set.as_ref(), wait));
        let passes = sorting.instrument(info_span!("order")).await??;
        Ok(Prepared { passes, summary, basis, ledger })
    }

    /// Points out what is no error, but most likely a misspelt name.
    fn warn_of_slips(&self, Prepared { passes, ledger, .. }: &Prepared) {
        let warn = |message| self.report.progress(None, Activity::Warning, message);
        if let Some(set) = self.set.as_ref().filter(|_| self.kind == Kind::Destroy && ledger.version().is_empty()) {
            warn(format!("there is no set {set}, so there is nothing to destroy"));
        }
        let kinds = passes.tasks.iter().map(|task| (group_of(&task.object.api_version), &*task.object.kind));
        self.checks.unmatched(kinds).into_iter().for_each(warn);
    }

    fn changes_inventory(&self, Prepared { passes, basis, ledger, .. }: &Prepared) -> bool {
        let version = ledger.version();
        let outdated = match self.kind {
            Kind::Destroy => !version.is_empty(),
            Kind::Apply | Kind::PartialApply => {
                let (applied, before) = {
                    let inventory = ledger.inventory();
                    (inventory.source_digest.clone(), inventory.runs.clone())
                };
                let (mut digest, mut after) = (applied.clone(), before.clone());
                self.succeed(&mut digest, &mut after, passes, basis);
                ledger.is_unsaved() || digest != applied || after != before
            }
        };
        self.set.is_some() && (outdated || version != basis.inventory_version)
    }

    /// Enters an apply that has succeeded.
    fn succeed(&self, applied: &mut String, record: &mut Runs, passes: &Passes, basis: &Basis) {
        if self.kind == Kind::Apply {
            applied.clone_from(&basis.source_digest);
        }
        runs::succeed(record, &passes.tasks, &basis.source_digest, applied, self.kind == Kind::Apply);
    }

    /// With the Lease held, makes sure that no other apply has run since the plan.
    async fn confirm(&self, planner: &Planner, prepared: Prepared, lease: &Lease) -> Result<Prepared> {
        let ((), stored) = tokio::try_join!(lock::check(&self.cluster), self.read_inventory())?;
        let unchanged =
            prepared.ledger.version() == stored.version() && prepared.basis.inventory_version == stored.version();
        if unchanged && !lease.was_contended() {
            return Ok(prepared);
        }
        let first = FirstSight::of(&prepared.passes.tasks);
        drop(prepared);
        self.report.progress(None, Activity::Replanning, "the set may have changed since the plan");
        let mut planned = planner.again().await?;
        first.bind(&mut planned.steps);
        self.prepare(planner, planned, stored).await
    }

    async fn execute(
        &self,
        planner: &Planner,
        Prepared { passes, summary, basis, ledger }: Prepared,
        lease: Option<Lease>,
        home: Option<Applied>,
    ) -> Result<()> {
        let has_changes = summary.has_changes;
        self.report.plan(summary);
        let set = self.set.as_ref().filter(|_| lease.is_some());
        let journal =
            set.map(|set| Journal { ledger: &ledger, cluster: &self.cluster, set, source: &basis.source_digest });
        let executor = Executor::new(self, planner, &passes, &ledger, journal, home);
        let carry_out = async {
            if let Some(set) = set.filter(|_| ledger.has_grown()) {
                ledger.store(&self.cluster, set).instrument(info_span!("record")).await?;
            }
            executor.run().await;
            Ok(())
        };
        let (mut outcome, may_write) = tokio::select! {
            biased;
            error = revoked(&self.cluster, lease.as_ref()), if lease.is_some() || passes.act() => (Err(error), false),
            () = self.cancel.cancelled() => (Err(cancelled()), true),
            outcome = carry_out => (outcome, true),
        };

        if let Some(set) = set.filter(|_| may_write) {
            let succeeded = outcome.is_ok() && !self.report.has_faults();
            let soon = Instant::now() + WIND_DOWN;
            let cluster = self.cluster.with_deadline(Some(if succeeded { soon.max(self.deadline) } else { soon }));
            if succeeded && self.kind != Kind::Destroy {
                ledger.inventory().charts =
                    planner.releases.as_ref().map(|releases| releases.settled.clone()).unwrap_or_default();
            }
            if succeeded {
                let Inventory { source_digest, runs, .. } = &mut *ledger.inventory();
                match self.kind {
                    Kind::Destroy => runs.failure = None,
                    Kind::Apply | Kind::PartialApply => self.succeed(source_digest, runs, &passes, &basis),
                }
            } else {
                let (own, reported) =
                    (outcome.as_ref().err().into_iter().flat_map(Error::faults), self.report.faults());
                runs::fail(&mut ledger.inventory().runs, &passes.tasks, reported.iter().chain(own));
            }
            let over = executor.home_is_going()
                || succeeded && self.kind == Kind::Destroy && ledger.inventory().members.is_empty();
            let closing =
                async { if over { ledger.delete(&cluster, set).await } else { ledger.store(&cluster, set).await } };
            outcome = outcome.and(closing.instrument(info_span!("store")).await);
        }
        if let Some(lease) = lease {
            lease.release().await;
        }
        if outcome.is_ok() {
            outcome = self.cancel.run_until_cancelled(executor.see_home_go()).await.ok_or_else(cancelled);
        }

        let mut faults = outcome.err().map(Error::into_faults).unwrap_or_default();
        executor.report_the_rest(faults.first());
        if let Some(releases) =
            planner.releases.as_ref().filter(|_| has_changes && faults.is_empty() && !self.report.has_faults())
        {
            self.report.notes(&releases.notes);
        }
        faults.extend(self.report.close());
        Error::check(faults)
    }
}

fn cancelled() -> Error {
    Error::new(Reason::Cancelled, "the caller has left")
}
