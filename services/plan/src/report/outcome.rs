//! A finished plan.

use std::{collections::BTreeSet, sync::Arc};

use capstan_api::{
    Fault,
    plan::v1::{self, Basis, Change, Step, Summary},
};
use capstan_object::{
    SetName,
    compare::{Detail, Replaced},
};
use itertools::Itertools;

use super::{description::Planned, faults::faults_at, generations, rollback, step::step};
use crate::decide::{decision::Action, scope::Run, snapshot::Snapshot};

/// How many of the kinds that cannot be listed a note names.
const NAMED: usize = 5;

/// One step, with what an approval binds besides.
pub struct Reported {
    pub step: Step,
    /// The index of its object among the selected ones.
    pub index: Option<usize>,
    /// The live values that the change replaces.
    pub replaced: Vec<Replaced>,
    /// What it destroys besides its object.
    pub destroyed: Vec<String>,
}

impl Reported {
    pub fn change(&self) -> &Change {
        self.step.change.as_ref().expect("every step is made with a change")
    }

    /// Whether it makes a Namespace on request. Nothing else is made that the source lacks.
    pub fn is_unowned_namespace(&self) -> bool {
        self.index.is_none() && self.change().action() == v1::Action::Create
    }
}

pub struct Outcome {
    pub snapshot: Arc<Snapshot>,
    pub steps: Vec<Reported>,
    pub faults: Vec<Fault>,
    pub summary: Summary,
    pub basis: Basis,
}

impl Outcome {
    /// `faults` and `notes` are those of the source and of the plan as a whole.
    pub fn new(
        snapshot: Arc<Snapshot>,
        mut planned: Vec<Planned>,
        detail: Detail,
        source_digest: String,
        mut faults: Vec<Fault>,
        mut notes: Vec<String>,
    ) -> Self {
        generations::pair(&snapshot, &mut planned, detail);
        let has_changes = planned.iter().any(|one| one.decision.acts());
        let (mut steps, mut later, mut unseen) = (Vec::with_capacity(planned.len()), Vec::new(), BTreeSet::new());
        for mut one in planned {
            let decision = &mut one.decision;
            let (index, is_unknown) = (decision.index, decision.action == Action::Unknown);
            let own = decision.problems.drain(..).flat_map(|problem| faults_at(&snapshot, index, problem));
            let own = own.map(|fault| fault.about(decision.id.reference(&decision.api_version)));
            if is_unknown {
                faults.extend(own);
                continue;
            }
            later.extend(own);
            unseen.append(&mut decision.destruction.unseen);
            let (destroyed, replaced) =
                (decision.destruction.bound().collect(), std::mem::take(&mut one.description.comparison.replaced));
            steps.push(Reported { step: step(&snapshot, &mut one), index, replaced, destroyed });
        }
        faults.extend(later);
        if !unseen.is_empty() {
            let more =
                unseen.len().checked_sub(NAMED + 1).map(|more| format!(" and {} more", more + 1)).unwrap_or_default();
            let kinds = unseen.iter().take(NAMED).join(", ");
            notes.push(format!(
                "What the deletes take with them is not shown for kinds that cannot be listed: {kinds}{more}."
            ));
        }
        if snapshot.objects.selected.is_empty()
            && snapshot.scope.run == Run::Apply
            && snapshot.scope.left_alone.is_none()
            && faults.is_empty()
        {
            notes.push("The source has no objects, or the selector lets none through.".into());
        }
        notes.extend(rollback::note(&snapshot, steps.iter().map(Reported::change)).filter(|_| has_changes));
        let summary = Summary { has_changes, notes, ..totals(&snapshot, &steps) };
        let made = steps.iter().filter(|one| one.is_unowned_namespace());
        let new_namespaces = made.filter_map(|one| Some(one.change().object.as_ref()?.name.clone())).collect();
        let basis = Basis { inventory_version: snapshot.inventory.version().into(), source_digest, new_namespaces };
        Self { snapshot, steps, faults, summary, basis }
    }

    /// Whether the last apply was of this source, has succeeded, and has left each receipt as it is. An apply then has
    /// nothing to write. In doubt this says no.
    pub fn is_settled(&self) -> bool {
        let Snapshot { scope, inventory, .. } = &*self.snapshot;
        let rests = |Reported { step, .. }: &Reported, change: &Change| {
            let is_idle_hook = !step.hook_key.is_empty() && step.earlier_run.is_none();
            change.action() == v1::Action::Unchanged && (change.check() == v1::Check::Receipt || is_idle_hook)
        };
        self.faults.is_empty()
            && scope.selector.is_none()
            && inventory.source_digest == self.basis.source_digest
            && inventory.runs.failure.is_none()
            && inventory.runs.hooks.is_empty()
            && inventory.history.spare.is_empty()
            && inventory.history.present().is_none_or(|revision| revision.is_good())
            && self.steps.iter().all(|one| rests(one, one.change()))
    }
}

fn totals(snapshot: &Snapshot, steps: &[Reported]) -> Summary {
    let shown = || steps.iter().filter(|one| !one.step.gone).map(Reported::change);
    let counts = shown().map(Change::action).counts();
    let count = |action| counts.get(&action).copied().unwrap_or_default() as u32;
    Summary {
        set: snapshot.scope.set.as_ref().map(SetName::to_string).unwrap_or_default(),
        create: count(v1::Action::Create),
        update: count(v1::Action::Update),
        recreate: count(v1::Action::Recreate),
        delete: count(v1::Action::Delete),
        keep: count(v1::Action::Keep),
        hold: count(v1::Action::Hold),
        unchanged: count(v1::Action::Unchanged),
        unconfirmed: shown().filter(|change| matches!(change.check(), v1::Check::Schema | v1::Check::None)).count()
            as u32,
        ..Summary::default()
    }
}
