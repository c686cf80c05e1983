//! A plan, ready to be carried out, and what that means for the inventory.

use capstan_api::{
    Fault, Reason, Result,
    apply::v1::Activity,
    blocking,
    build::v1::Manifest,
    plan::v1::{Basis, Summary},
};
use capstan_object::group_of;
use capstan_state::inventory::{Inventory, runs::Runs};
use tracing::{Instrument, info_span};

use super::{
    context::{Kind, Run},
    ledger::Ledger,
    passes::Passes,
    planning::{Planned, Planner},
    runs,
    task::Task,
};

pub struct Prepared {
    pub passes: Passes,
    pub summary: Summary,
    pub basis: Basis,
    pub ledger: Ledger,
}

impl Run {
    pub(super) async fn prepare(&self, planner: &Planner, planned: Planned, stored: Inventory) -> Result<Prepared> {
        let Planned { steps, mut summary, basis } = planned;
        if let Some(rollback) = &self.rollback {
            if rollback.inventory_version != stored.version() {
                let fault = Fault::new(Reason::ChangedMeanwhile, "another apply has changed the set meanwhile");
                return Err(fault.with_hint("See its history, and run the command again.").into());
            }
            summary.notes.extend_from_slice(&rollback.notes);
        }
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
        self.wishes.history_limit.into_iter().for_each(|limit| ledger.keep_revisions(limit));
        let (set, wait) = (self.set.clone(), self.wait);
        let sorting = blocking(move || Passes::new(tasks, &manifests, set.as_ref(), wait));
        let passes = sorting.instrument(info_span!("order")).await??;
        Ok(Prepared { passes, summary, basis, ledger })
    }

    /// Points out what is no error, but most likely a misspelt name.
    pub(super) fn warn_of_slips(&self, Prepared { passes, ledger, .. }: &Prepared) {
        let warn = |message| self.report.progress(None, Activity::Warning, message);
        if let Some(set) = self.set.as_ref().filter(|_| self.kind == Kind::Destroy && ledger.version().is_empty()) {
            warn(format!("there is no set {set}, so there is nothing to destroy"));
        }
        let kinds = passes.tasks.iter().map(|task| (group_of(&task.object.api_version), &*task.object.kind));
        self.checks.unmatched(kinds).into_iter().for_each(warn);
    }

    pub(super) fn changes_inventory(&self, Prepared { passes, basis, ledger, .. }: &Prepared) -> bool {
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
                let ends_trouble = self.kind == Kind::Apply
                    && ledger.inventory().history.present().is_some_and(|present| !present.is_good());
                ends_trouble || ledger.is_unsaved() || digest != applied || after != before
            }
        };
        self.set.is_some() && (outdated || version != basis.inventory_version)
    }

    /// Enters an apply that has succeeded.
    pub(super) fn succeed(&self, applied: &mut String, record: &mut Runs, passes: &Passes, basis: &Basis) {
        if let Some(rollback) = &self.rollback {
            applied.clone_from(&rollback.target.source_digest);
            return runs::roll_back(record);
        }
        if self.kind == Kind::Apply {
            applied.clone_from(&basis.source_digest);
        }
        runs::succeed(record, &passes.tasks, &basis.source_digest, applied, self.kind == Kind::Apply);
    }
}
