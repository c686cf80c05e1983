//! One run, from the plan to the right to carry it out.

use capstan_api::{Channel, Fault, Reason, Result, Shared, apply::v1::Activity, build::v1::Source, plan::v1::Job};
use capstan_kube::{Cluster, Resource};
use capstan_object::{SetName, meta};
use capstan_state::{Lease, inventory::Inventory, lock};
use tokio::time::timeout_at;
use tracing::{Instrument, info_span};

use super::{
    action::{Actor, Applied},
    context::{Kind, Run, cancelled, timed_out},
    execute::Failure,
    ledger::Ledger,
    passes::Passes,
    planning::Planner,
    prepared::Prepared,
    recheck::FirstSight,
    recorder::Recorder,
};
use crate::sets::exclusion::take_lease;

impl Run {
    /// Builds and plans with `services`, and carries the plan out.
    pub async fn perform(
        self,
        services: (Channel, Channel),
        source: Option<Source>,
        request: Job,
    ) -> Result<(), Failure> {
        // A rollback follows writes, which no reading from before them may hide.
        let readings = if self.rollback.is_some() { Shared::default() } else { self.call.shared.clone().or_new() };
        let recently = self.cluster.sharing(&readings);
        let planning = Planner::start(self.call.clone(), readings, &self.report, services, source, request);
        let reading = async { tokio::try_join!(lock::recent(&recently), self.read_inventory(&recently)) };
        let ((mut planner, planned), (lock, stored)) =
            self.bounded(async { tokio::try_join!(planning, reading) }).await?;
        if let Some(rollback) = &self.rollback {
            planner.releases = Some(rollback.releases.clone());
        }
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
        // Another call may have read the lock. It is read again with the Lease, but these writes do not wait for that.
        let is_early =
            self.set.is_none() || prepared.passes.home.is_some() || !prepared.basis.new_namespaces.is_empty();
        if writes && is_early && self.call.shared.keeps() {
            self.bounded(lock::check(&self.cluster)).await?;
        }
        self.bounded(self.make_namespaces(&prepared.basis.new_namespaces)).await?;
        let Some(set) = self.set.as_ref().filter(|_| writes) else {
            return self.execute(&planner, prepared, None, None).await;
        };

        let home = self.bounded(self.make_home(&planner, &prepared.passes)).await?;
        let drafting = async { tokio::try_join!(lock::check(&self.cluster), self.draft(set, &planner, &prepared)) };
        let (lease, drafted) = tokio::join!(self.bounded(self.lease(set)), self.bounded(drafting));
        let lease = match lease {
            Ok(lease) => lease,
            // Nobody can hold a Lease in a Namespace that is being deleted, as after a destroy was killed at its end.
            Err(_) if self.kind == Kind::Destroy && self.is_homeless(set).await => {
                return self.execute(&planner, prepared, None, None).await;
            }
            Err(error) => return Err(error.into()),
        };
        match self.bounded(async { self.confirm(set, &planner, (prepared, drafted?.1), &lease).await }).await {
            Ok((prepared, recorder)) => self.execute(&planner, prepared, Some((lease, recorder)), home).await,
            Err(error) => {
                lease.release().await;
                Err(error.into())
            }
        }
    }

    async fn lease(&self, set: &SetName) -> Result<Lease> {
        let handed = self.handover.lock().take();
        match handed {
            Some(lease) => Ok(lease),
            None => take_lease(&self.cluster, set, &self.report).await,
        }
    }

    async fn draft<'a>(&'a self, set: &'a SetName, planner: &Planner, prepared: &Prepared) -> Result<Recorder<'a>> {
        Recorder::new(self, set, planner, (&prepared.passes, &prepared.basis, &prepared.ledger)).await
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

    async fn read_inventory(&self, cluster: &Cluster) -> Result<Inventory> {
        let Some(set) = &self.set else { return Ok(Inventory::default()) };
        Ok(Inventory::recent(cluster, set).await?.unwrap_or_default())
    }

    /// With the Lease held, makes sure that no other apply has run since the plan.
    async fn confirm<'a>(
        &'a self,
        set: &'a SetName,
        planner: &Planner,
        (prepared, recorder): (Prepared, Recorder<'a>),
        lease: &Lease,
    ) -> Result<(Prepared, Recorder<'a>)> {
        let Prepared { ledger, basis, .. } = &prepared;
        if !lease.was_contended() && ledger.version() == basis.inventory_version {
            // A write that is due anyway tells as much as a read, since it is bound to the version.
            let is_unchanged = match self.record(set, ledger, &recorder).await {
                Ok(recorded) => recorded || self.read_inventory(&self.cluster).await?.version() == ledger.version(),
                Err(error) if error.reason() == Reason::ChangedMeanwhile => false,
                Err(error) => return Err(error),
            };
            if is_unchanged {
                return Ok((prepared, recorder));
            }
        }
        let ((), stored) = tokio::try_join!(lock::check(&self.cluster), self.read_inventory(&self.cluster))?;
        let first = FirstSight::of(&prepared.passes.tasks);
        drop(prepared);
        self.report.progress(None, Activity::Replanning, "the set may have changed since the plan");
        let mut planned = planner.again().await?;
        first.bind(&mut planned.steps);
        let prepared = self.prepare(planner, planned, stored).await?;
        let recorder = self.draft(set, planner, &prepared).await?;
        self.record(set, &prepared.ledger, &recorder).await?;
        Ok((prepared, recorder))
    }

    /// Stores what must be known before any member is written, and gives whether there is such a thing.
    async fn record(&self, set: &SetName, ledger: &Ledger, recorder: &Recorder<'_>) -> Result<bool> {
        let is_due = ledger.has_grown() || recorder.has_begun();
        if is_due {
            ledger.store(&self.cluster, set).instrument(info_span!("record")).await?;
        }
        Ok(is_due)
    }
}
