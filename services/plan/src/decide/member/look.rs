//! The first look at an object, and the second at one whose dry run the server has refused.

use capstan_kube::{ApiError, write::WriteError};
use capstan_object::{Directives, Mode, Phase, managed, meta, receipt};
use itertools::Itertools;
use serde_json::Value;

use super::{
    changing::Changing,
    conclusion::{self, by_receipt, conclude, decided, failed},
    conflicts,
    draft::{Draft, mode, sends_status, why_unasked},
};
use crate::decide::{
    decision::{Action, Check, Decision, Problem, Sequel},
    expiry,
    guard::{Removal, Route, Verdict},
    hooks::{HookStep, earlier_run},
    live::{Metadata, Reading},
    ownership::{named_set, other_owner},
    question::{Attempt, Known},
    scope::Run,
    snapshot::Snapshot,
};

/// How often an object is read again because it changed between the read and the dry run.
const ATTEMPTS: usize = 10;

/// How far a look got. The removals are those that the guard has yet to judge.
pub enum Look {
    /// With what its update destroys, and its clean-up as a hook.
    Decided(Box<Decision>, Vec<Removal>),
    /// The server refused the dry run of the object with this index. It may come to a recreate.
    Refused(usize, Option<Box<Removal>>),
}

/// A removal that may be a part of an object's step, with the guard's verdict on it.
type Judged<'a> = Option<&'a (Removal, Verdict)>;

enum Stage<'a> {
    Decided(Box<Decision>),
    Refused(Box<Draft<'a>>, ApiError),
}

impl From<Decision> for Stage<'_> {
    fn from(decision: Decision) -> Self {
        Self::Decided(Box::new(decision))
    }
}

/// Decides about a member as far as that is possible without knowing the other changes.
pub fn first_look(snapshot: &Snapshot, index: usize) -> Known<Look> {
    let object = &snapshot.objects.selected[index];
    if expiry::has_expired(snapshot, object) {
        let decision =
            decided(snapshot, index, Action::Unchanged { receipt: None }, "has run, and its TTL has removed it");
        return Ok(Look::Decided(Box::new(Decision { expired: true, ..decision }), Vec::new()));
    }
    let is_plain =
        mode(snapshot, object) == Mode::ServerSideApply && !object.desired.directives.hold && !sends_status(object);
    if is_plain
        && let Ok(Some(live)) = first_reading(snapshot, index)
        && let Some(state) = &live.plain_state
        && let Some(decision) = by_receipt(snapshot, index, receipt::join(&object.digest, state))
    {
        return Ok(Look::Decided(Box::new(decision), Vec::new()));
    }
    Ok(match look(snapshot, index, None, None, false)? {
        Stage::Decided(decision) => finished(snapshot, *decision, None),
        Stage::Refused(draft, error) => {
            let allowed = snapshot.scope.consents.recreate || object.desired.directives.recreate;
            let live = draft.updated().filter(|_| allowed && error.is_invalid());
            Look::Refused(index, live.map(|live| Box::new(Removal::new(live, Route::Recreate))))
        }
    })
}

/// Finishes what the first look left open. It gives no refusal.
pub fn second_look(snapshot: &Snapshot, index: usize, changing: &Changing, judged: Judged<'_>) -> Known<Look> {
    Ok(finished(snapshot, settle(snapshot, index, None, changing, judged)?, judged))
}

/// The deletes that have to come before hooks can run again.
pub fn reruns(snapshot: &Snapshot, steps: &[HookStep]) -> Vec<Removal> {
    let running = steps.iter().filter(|step| matches!(step, HookStep::Runs(..))).map(|step| step.index()).dedup();
    let own = running.filter(|&index| !snapshot.objects.is_shared(&snapshot.objects.selected[index]));
    let earlier =
        own.filter_map(|index| first_reading(snapshot, index).ok()?).unique_by(|live| live.metadata.uid.clone());
    earlier.map(|live| Removal::new(&live.parse(), Route::Rerun)).collect()
}

/// Decides about one step of a hook. It gives no refusal.
pub fn hook_step(snapshot: &Snapshot, step: HookStep, changing: &Changing, judged: Judged<'_>) -> Known<Look> {
    let idle = |index, reason| decided(snapshot, index, Action::Unchanged { receipt: None }, reason);
    let decision = match step {
        HookStep::Runs(index, phase) => match earlier_run(snapshot, index, phase)? {
            Some((run, live)) if matches!(run.sequel, Sequel::Resume | Sequel::Accept) => {
                let notes = vec![format!("It is not run again: {} is its run for this source.", run.name)];
                let decision = idle(index, "is a hook that an earlier apply has begun");
                let decision = Decision { hook: Some(phase), earlier_run: Some(run), notes, ..decision };
                return Ok(Look::Decided(
                    Box::new(decision),
                    clean_up(snapshot, index, &live.parse()).into_iter().collect(),
                ));
            }
            earlier => {
                let mut decision = settle(snapshot, index, Some(phase), changing, judged)?;
                decision.earlier_run = earlier.map(|(run, _)| run);
                let awaited = decision.earlier_run.iter().filter(|run| run.sequel == Sequel::Await);
                decision
                    .notes
                    .extend(awaited.map(|run| format!("It begins once its earlier run {} has ended.", run.name)));
                decision
            }
        },
        HookStep::Stored(index, phase) => {
            Decision { hook: Some(phase), ..idle(index, "is a hook that runs on destroy") }
        }
        HookStep::Idle(index, why) => idle(index, why),
    };
    Ok(finished(snapshot, decision, judged))
}

/// Gives a decision its removals: the one that was judged if it came to that, and those that are known only now.
fn finished(snapshot: &Snapshot, mut decision: Decision, judged: Judged<'_>) -> Look {
    let mut removals = Vec::new();
    match (&decision.action, judged) {
        (Action::Recreate(_), Some((removal, verdict))) => decision.accept(removal.clone(), verdict.clone()),
        (
            Action::Update(_) | Action::Unchanged { .. },
            Some((Removal { route: Route::Rerun, .. }, Verdict::Refused(why))),
        ) => {
            decision.notes.push(format!("Updated in place, and not deleted to run again: it {why}."));
        }
        _ => {}
    }
    if let (Some(index), Some(transition), Some(_)) = (decision.index, &decision.transition, decision.instruction()) {
        let desired = &snapshot.objects.selected[index].desired;
        let updated = transition.before.as_deref().filter(|_| matches!(decision.action, Action::Update(_)));
        removals
            .extend(updated.zip(transition.after.as_ref()).and_then(|(live, after)| Removal::of_update(live, after)));
        removals.extend(clean_up(snapshot, index, updated.and(transition.after.as_ref()).unwrap_or(&desired.body)));
    }
    Look::Decided(Box::new(decision), removals)
}

/// The delete of a hook's object, in this `state`, once it has run. After a destroy, no set is left to remember it.
fn clean_up(snapshot: &Snapshot, index: usize, state: &Value) -> Option<Removal> {
    let object = &snapshot.objects.selected[index];
    let policy = object.desired.directives.hook.as_ref().filter(|_| !snapshot.objects.is_shared(object))?.delete;
    (policy.on_success || policy.on_failure || snapshot.scope.run == Run::Destroy)
        .then(|| Removal::new(state, Route::CleanUp))
}

fn first_reading(snapshot: &Snapshot, index: usize) -> Reading {
    let object = &snapshot.objects.selected[index];
    // What a Namespace that is being deleted still holds will be gone by the time it is made again.
    let is_new = snapshot.new_namespaces.contains(&object.id().namespace) || object.desired.has_generate_name();
    if is_new { Ok(None) } else { snapshot.live.get(object.id()) }
}

fn look<'a>(
    snapshot: &'a Snapshot,
    index: usize,
    hook: Option<Phase>,
    judged: Judged<'_>,
    patient: bool,
) -> Known<Stage<'a>> {
    let object = &snapshot.objects.selected[index];
    let fail = |problem| Ok(failed(snapshot, index, vec![problem]).into());
    for number in 0..ATTEMPTS {
        let reading = if number == 0 {
            first_reading(snapshot, index)
        } else {
            snapshot.read(&object.resource, object.id(), number)?
        };
        let live = match reading {
            Ok(live) => live,
            Err(error) => return fail(Problem::Unread(error)),
        };
        if object.desired.directives.hold {
            return Ok(decided(snapshot, index, Action::Hold(None), "the source marks it to be left as it is").into());
        }
        let mut draft =
            Draft::new(snapshot, index, hook, live.as_ref().map(|live| live.parse()), Attempt { number, patient })?;
        if let Some((live, state)) = live.zip(draft.live.clone()) {
            if live.metadata.hold {
                return Ok(conclusion::held(draft, &state)?.into());
            }
            if hook.is_some() && draft.recreate.is_none() && !snapshot.objects.is_shared(object) {
                match judged.filter(|(removal, _)| removal.object.uid == live.metadata.uid) {
                    None => return fail(Problem::Restless),
                    Some((_, Verdict::Refused(objection))) if objection.is_certain() => {}
                    Some(_) => draft.recreate = Some("is a hook that runs again".into()),
                }
            }
            if let Some(decision) = without_dry_run(&mut draft, &live.metadata)? {
                return Ok(decision.into());
            }
        }
        if let Some(error) = draft.unspoken_refusal() {
            return Ok(Stage::Refused(Box::new(draft), error));
        }
        if let Some(why) = why_unasked(snapshot, object) {
            return Ok(conclusion::unconfirmed(&draft, why)?.into());
        }
        match draft.dry_run()? {
            Ok(result) => return Ok(conclude(&draft, result, Check::DryRun)?.into()),
            Err(WriteError::Refused(error)) => return Ok(Stage::Refused(Box::new(draft), error)),
            Err(WriteError::Changed) => {}
        }
    }
    fail(Problem::Restless)
}

/// The decision about an object that exists, if it needs no dry run.
fn without_dry_run(draft: &mut Draft<'_>, metadata: &Metadata) -> Known<Option<Decision>> {
    let Draft { snapshot, index, object, .. } = *draft;
    let Some(live) = draft.live.clone() else { return Ok(None) };
    if draft.instruction.mode == Mode::EnsureExists && draft.recreate.is_none() {
        let reason = "exists, and its mode only ever creates it";
        return Ok(Some(decided(snapshot, index, Action::Unchanged { receipt: None }, reason)));
    }
    // A hook is deleted before it runs, which must not hit a bystander of the same name.
    let is_bystander = object.is_hook() && !managed::written_by_us(&live) && Directives::of(&live).hook.is_none();
    let is_bystander = is_bystander && !snapshot.objects.is_shared(object);
    let bystander = || is_bystander.then(|| "someone who did not make it as a hook".into());
    match other_owner(snapshot, metadata)?.or_else(bystander) {
        Some(owner) if !snapshot.scope.consents.adopt => {
            let set = named_set(metadata).filter(|_| snapshot.scope.set.is_none());
            return Ok(Some(failed(snapshot, index, vec![Problem::OwnedElsewhere(owner, set)])));
        }
        owner => draft.taken_from = owner,
    }
    let write = draft.write();
    if write.is_apply()
        && !write.takes_over()
        && draft.recreate.is_none()
        && let Some(receipt) = receipt::receipt(&write.body(Some(&live)), &live)
        && let Some(decision) = by_receipt(snapshot, index, receipt)
    {
        return Ok(Some(Decision { notes: conflicts::added_by_hand(&live, &live, &write), ..decision }));
    }
    draft.claim_outdated()?;
    draft.find_emptied(draft.write().takes_over())?;
    Ok(None)
}

/// Looks at an object, and tries each remedy for what the server refuses.
fn settle(
    snapshot: &Snapshot,
    index: usize,
    hook: Option<Phase>,
    changing: &Changing,
    judged: Judged<'_>,
) -> Known<Decision> {
    let fail = |problem| Ok(failed(snapshot, index, vec![problem]));
    let mut stage = look(snapshot, index, hook, judged, false)?;
    let mut retried = false;
    loop {
        let (mut draft, error) = match stage {
            Stage::Decided(decision) => return Ok(*decision),
            Stage::Refused(draft, error) => (draft, error),
        };
        if let Some(excuse) = changing.excuse(snapshot, draft.object, &error) {
            let obstacles = excuse.obstacle.into_iter().collect();
            return Ok(Decision { obstacles, ..conclusion::unconfirmed(&draft, &excuse.why)? });
        }
        if error.is_passing() && !std::mem::replace(&mut retried, true) {
            stage = look(snapshot, index, hook, judged, true)?;
            continue;
        }
        let claims = draft.claim_leftovers(&error);
        let empties = error.is_invalid() && draft.find_emptied(true)?;
        if !claims && !empties {
            // The next dry run shows whether anything else is wrong.
            let Some(field) = draft.may_recreate(&error) else { return fail(Problem::Refused(error)) };
            let uid = draft.updated().map(|live| meta::text(live, "uid"));
            match judged.filter(|(removal, _)| Some(&*removal.object.uid) == uid) {
                None => return fail(Problem::Restless),
                Some((_, Verdict::Refused(objection))) => return fail(Problem::Destroys(objection.clone())),
                Some(_) => draft.recreate = Some(format!("{field} cannot change in place")),
            }
        }
        if let Some(why) = why_unasked(snapshot, draft.object) {
            return conclusion::unconfirmed(&draft, why);
        }
        draft.attempt.patient = true;
        stage = match draft.dry_run()? {
            Ok(result) => conclude(&draft, result, Check::DryRun)?.into(),
            Err(WriteError::Refused(refusal)) => Stage::Refused(draft, refusal),
            Err(WriteError::Changed) => return fail(Problem::Restless),
        };
    }
}
