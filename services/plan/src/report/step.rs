//! A decision, as the step of the contract.

use capstan_api::plan::v1::{self, Change, HookPhase, Step};

use super::description::{Description, Planned};
use crate::decide::{
    decision::{Action, Check, Decision, EarlierRun, Sequel},
    expiry,
    guard::{Removal, Route},
    hooks,
    snapshot::Snapshot,
};

/// The most objects, and the most fields, that a change lists as destroyed.
const MAX_LISTED: usize = 1000;

/// The step. The texts of the description move into it.
pub fn step(snapshot: &Snapshot, Planned { decision, description }: &mut Planned) -> Step {
    let removal = |cleans_up: bool| {
        let own = decision.removals.iter().find(|removal| (removal.route == Route::CleanUp) == cleans_up)?;
        Some(Box::new(removal(decision, own, description)))
    };
    let (removal, clean_up) = (removal(false), removal(true));
    let (instruction, receipt, pending) = match &decision.action {
        Action::Hold(Some((instruction, pending))) => (Some(instruction), None, Some(pending)),
        Action::Unchanged { receipt } => (None, receipt.as_ref(), None),
        _ => (decision.instruction(), None, None),
    };
    let object = decision.index.map(|index| &snapshot.objects.selected[index]);
    let expiry = object.and_then(|object| {
        let seconds = expiry::ttl(object)?;
        Some(Box::new(v1::Expiry { seconds, manifest: object.digest.clone(), expired: decision.expired }))
    });
    Step {
        hook_key: object.filter(|object| object.is_hook()).map(hooks::key).unwrap_or_default(),
        earlier_run: decision
            .earlier_run
            .as_ref()
            .zip(object)
            .map(|(run, object)| Box::new(earlier_run(run, &object.resource.plural))),
        shared: decision.shared,
        expiry,
        manifest: decision.index.map(|index| snapshot.objects.selected[index].position as u32),
        instruction: instruction.cloned().map(Into::into),
        member: decision.member,
        receipt: receipt.cloned().unwrap_or_default(),
        live: if decision.deletes() { std::mem::take(&mut description.state) } else { String::new() },
        pending: pending.cloned().unwrap_or_default(),
        removal,
        clean_up,
        gone: decision.action == Action::Gone,
        change: Some(change(snapshot, decision, description)),
    }
}

fn earlier_run(EarlierRun { name, uid, sequel }: &EarlierRun, plural: &str) -> v1::EarlierRun {
    let sequel = match sequel {
        Sequel::Resume => v1::Sequel::Resume,
        Sequel::Accept => v1::Sequel::Accept,
        Sequel::Await => v1::Sequel::Await,
        Sequel::Stop => v1::Sequel::Stop,
    };
    let instruction = Some(v1::Instruction { plural: plural.into(), uid: uid.clone(), ..v1::Instruction::default() });
    v1::EarlierRun { name: name.clone(), instruction, sequel: sequel.into() }
}

fn removal(decision: &Decision, removal: &Removal, description: &Description) -> v1::Removal {
    let route = match removal.route {
        Route::Prune => v1::Route::Prune,
        Route::Recreate => v1::Route::Recreate,
        Route::Rerun => v1::Route::Rerun,
        Route::CleanUp => v1::Route::CleanUp,
        Route::Update => v1::Route::Update,
    };
    v1::Removal {
        object: Some(decision.id.reference(&decision.api_version)),
        uid: removal.object.uid.clone(),
        route: route.into(),
        foreseen: decision.destruction.bound().collect(),
        after: if removal.route == Route::Update { description.state.clone() } else { String::new() },
        made_by_apply: false,
    }
}

fn change(snapshot: &Snapshot, decision: &mut Decision, description: &mut Description) -> Change {
    let action = match decision.action {
        Action::Create(_) => v1::Action::Create,
        Action::Update(_) => v1::Action::Update,
        Action::Recreate(_) => v1::Action::Recreate,
        Action::Delete { .. } => v1::Action::Delete,
        Action::Keep => v1::Action::Keep,
        Action::Hold(_) => v1::Action::Hold,
        Action::Unchanged { .. } | Action::Gone => v1::Action::Unchanged,
        Action::Unknown => v1::Action::Unspecified,
    };
    let check = match decision.check {
        None => v1::Check::Unspecified,
        Some(Check::Receipt) => v1::Check::Receipt,
        Some(Check::DryRun) => v1::Check::DryRun,
        Some(Check::Schema) => v1::Check::Schema,
        Some(Check::Unchecked) => v1::Check::None,
    };
    let (objects, fields, comparison) =
        (&decision.destruction.objects, &decision.destruction.fields, &mut description.comparison);
    let mut notes = std::mem::take(&mut decision.notes);
    notes.extend(
        (comparison.count > comparison.fields.len()).then(|| format!("{} fields change in all.", comparison.count)),
    );
    notes.extend((objects.len() > MAX_LISTED).then(|| format!("It takes {} objects with it in all.", objects.len())));
    notes.extend((fields.len() > MAX_LISTED).then(|| format!("It drops {} stored fields in all.", fields.len())));
    let own = decision.index.map(|index| &snapshot.objects.selected[index]);
    let generated = own.or_else(|| snapshot.objects.successor(&decision.id));
    let conflicts = std::mem::take(&mut decision.conflicts).into_iter();
    let lost = fields.iter().take(MAX_LISTED);
    Change {
        object: Some(decision.id.reference(&decision.api_version)),
        action: action.into(),
        reason: std::mem::take(&mut decision.reason),
        origin: own.and_then(|object| object.desired.origin.clone()),
        fields: std::mem::take(&mut comparison.fields),
        diff: std::mem::take(&mut comparison.diff),
        warnings: std::mem::take(&mut decision.warnings),
        conflicts: conflicts
            .map(|one| v1::Conflict { path: one.path, manager: one.manager, drift: one.drift })
            .collect(),
        notes,
        machines: std::mem::take(&mut description.machines),
        restarts_pods: description.restarts_pods,
        predecessor: std::mem::take(&mut description.predecessor),
        generated_name: generated.map(|object| object.desired.generated_name.clone()).unwrap_or_default(),
        check: check.into(),
        takes_with_it: objects.iter().take(MAX_LISTED).map(|object| object.id.reference(&object.api_version)).collect(),
        hook: decision.hook.map(HookPhase::from).unwrap_or_default().into(),
        deleted_first: matches!(decision.action, Action::Delete { first: true, .. }),
        lost_fields: lost
            .map(|field| v1::LostField {
                object: Some(field.id.reference(&field.api_version)),
                path: field.path.to_string(),
            })
            .collect(),
    }
}
