//! How a run changes what the set remembers of hooks, of Jobs that expire, and of failures. It does no I/O.

use std::collections::HashSet;

use capstan_api::{Fault, ObjectRef, plan::v1::Action};
use capstan_object::Phase;
use capstan_state::inventory::runs::{Begun, Expiring, FailedRun, Failure, HookRecord, Runs, key};
use jiff::Timestamp;

use super::task::Task;

const MOST_FAILURES: usize = 10;
const MESSAGE_BYTES: usize = 1000;

/// Enters what the plan alone tells: which Jobs expire, and are there as the source wants them.
pub fn plan(runs: &mut Runs, tasks: &[Task]) {
    for task in tasks.iter().filter(|task| task.object.kind == "Job" && task.instruction.is_none()) {
        if task.step.gone || task.action() == Action::Unchanged && task.step.hook_key.is_empty() {
            settle(runs, task);
        }
    }
}

/// Enters a task that has been carried out.
pub fn settle(runs: &mut Runs, task: &Task) {
    if task.object.kind != "Job" || task.is_hook() || matches!(task.action(), Action::Keep | Action::Hold) {
        return;
    }
    let key = key(&task.id(), 0);
    let Some(expiry) = task.step.expiry.as_ref().filter(|_| task.step.member) else {
        runs.expiring.remove(&key);
        return;
    };
    let made = |not_before| Expiring { manifest: expiry.manifest.clone(), not_before };
    match task.action() {
        Action::Create | Action::Recreate => {
            _ = runs.expiring.insert(key, made(Timestamp::now().as_second().saturating_add(expiry.seconds)))
        }
        Action::Update => _ = runs.expiring.insert(key, made(0)),
        // One that was seen to fail stays so.
        _ if runs.expiring.get(&key).is_some_and(|known| ["", &expiry.manifest].contains(&&*known.manifest)) => {}
        _ => _ = runs.expiring.insert(key, made(0)),
    }
}

/// Enters that a hook is about to make the object `name`, in place of the one with the uid `replaces`.
pub fn begin(runs: &mut Runs, task: &Task, source: &str, name: &str, replaces: &str) {
    let Some(phase) = task.phase() else { return };
    let begun = Begun {
        phase: phase.into(),
        source: source.into(),
        name: name.into(),
        replaces: replaces.into(),
        failed: false,
    };
    runs.hooks.entry(task.step.hook_key.clone()).or_default().begun = Some(begun);
    runs.rolled_back = false;
}

/// Enters that a task's object has become healthy, or has failed.
pub fn end(runs: &mut Runs, task: &Task, source: &str, succeeded: bool) {
    match task.phase() {
        Some(phase) if succeeded => {
            let record = runs.hooks.entry(task.step.hook_key.clone()).or_default();
            record.begun = None;
            // Each failure is news.
            record.succeeded.extend((phase != Phase::OnFailure).then(|| (phase.into(), source.into())));
        }
        Some(_) => {
            let begun = runs.hooks.get_mut(&task.step.hook_key).and_then(|record| record.begun.as_mut());
            begun.into_iter().for_each(|begun| begun.failed = true);
        }
        // Its TTL must not turn the failure into a success.
        None if !succeeded && task.step.expiry.is_some() => {
            _ = runs.expiring.insert(key(&task.id(), 0), Expiring::default())
        }
        None => {}
    }
}

/// Enters an apply of `source` that has succeeded. `applied` is the source that the set was last applied from as a whole,
/// which is this one too if the apply was `whole`.
pub fn succeed(runs: &mut Runs, tasks: &[Task], source: &str, applied: &str, whole: bool) {
    let keys: HashSet<_> = tasks.iter().map(|task| &task.step.hook_key).filter(|key| !key.is_empty()).collect();
    runs.rolled_back &= !whole;
    runs.hooks.retain(|key, _| !whole || keys.contains(key));
    for key in keys {
        let begun = runs.hooks.remove(key).and_then(|record| record.begun);
        let record = HookRecord { settled: (source != applied).then(|| source.into()), begun, ..HookRecord::default() };
        runs.hooks.extend((record != HookRecord::default()).then(|| (key.clone(), record)));
    }
    let is_mended = |failure: &Failure| failure.kind.is_empty() || tasks.iter().any(|task| task.id() == failure.id());
    runs.failure.take_if(|run| whole || run.failures.iter().all(is_mended));
}

/// Enters a rollback that has succeeded. What the hooks of a later source have done is not undone, so it stays known.
pub fn roll_back(runs: &mut Runs) {
    (runs.rolled_back, runs.failure) = (!runs.hooks.is_empty(), None);
}

/// As much of a text as an inventory has room for.
pub fn brief(text: &str) -> String {
    text[..text.floor_char_boundary(MESSAGE_BYTES)].into()
}

/// Enters a run that has ended with these faults.
pub fn fail<'a>(runs: &mut Runs, tasks: &[Task], faults: impl Iterator<Item = &'a Fault>) {
    let failure = |fault: &Fault| {
        let hook = tasks.iter().any(|task| task.is_hook() && Some(&task.object) == fault.object.as_ref());
        let ObjectRef { api_version, kind, namespace, name } = fault.object.clone().unwrap_or_default();
        Failure { api_version, kind, namespace, name, hook, message: brief(&fault.message) }
    };
    runs.failure = Some(FailedRun {
        time: Timestamp::now().as_second(),
        failures: faults.take(MOST_FAILURES).map(failure).collect(),
    });
}
