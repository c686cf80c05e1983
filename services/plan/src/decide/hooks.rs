//! Which hooks run. Each runs once for a source, and no two of its runs overlap.

use std::{collections::HashSet, sync::Arc};

use capstan_object::{
    Id, Instruction, Occasion, Phase,
    health::{Checks, Facts, Health, judge},
    is_built_in, receipt,
};
use capstan_state::inventory::runs::{self, HookRecord};
use itertools::Itertools;

use super::{
    decision::{Action, Decision, EarlierRun, Sequel},
    live::Live,
    objects::Resolved,
    question::Known,
    scope::Run,
    snapshot::Snapshot,
};

/// One step of the hook with this index among the selected objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookStep {
    Runs(usize, Phase),
    /// It is stored, to run in this phase of a destroy.
    Stored(usize, Phase),
    /// It does not run, for this reason.
    Idle(usize, &'static str),
}

impl HookStep {
    pub fn index(self) -> usize {
        match self {
            Self::Runs(index, _) | Self::Stored(index, _) | Self::Idle(index, _) => index,
        }
    }
}

/// What a hook is recorded under.
pub fn key(object: &Resolved) -> String {
    runs::key(object.id(), object.ordinal)
}

fn record<'a>(snapshot: &'a Snapshot, object: &Resolved) -> Option<&'a HookRecord> {
    snapshot.inventory.runs.hooks.get(&key(object))
}

/// A step for each run of each hook. A hook that does not run gets one that says why.
///
/// A set remembers what has run for the source with this `digest`. Without one, hooks run if `members_change`.
pub fn steps(snapshot: &Snapshot, digest: &str, members_change: bool) -> Vec<HookStep> {
    let Snapshot { scope, objects, inventory, .. } = snapshot;
    // A hook must not overwrite a member that this apply does not write again.
    let hooks =
        objects.selected.iter().enumerate().filter(|(_, object)| object.is_hook() && !objects.is_left_out(object.id()));
    let hooks = hooks.collect_vec();
    if hooks.is_empty() {
        return Vec::new();
    }
    // An apply with a selector used to store the digest of its part alone.
    let is_applied = [digest, &objects.selected_digest()].contains(&&*inventory.source_digest);
    let has_run = |object: &Resolved, phase: Phase| {
        let record = record(snapshot, object);
        let settled = record.and_then(|record| record.settled.as_ref()).filter(|_| !phase.is_of_destroy());
        let is_restored = scope.left_alone.is_some() || is_applied && inventory.runs.rolled_back;
        match record.and_then(|record| record.succeeded.get(&phase.into())).or(settled) {
            _ if is_restored && !phase.is_of_destroy() => true,
            Some(source) => source == digest,
            None if phase.is_of_destroy() => false,
            None if scope.set.is_none() => !members_change,
            None => is_applied,
        }
    };
    let is_install = is_install(snapshot);
    let phases = |object: &Resolved| {
        let is_first = is_install && record(snapshot, object).is_none_or(|record| record.settled.is_none());
        let occasion = if is_first { Occasion::Install } else { Occasion::Upgrade };
        let all = object.desired.directives.hook.iter().flat_map(|hook| &hook.runs);
        let phases = all.filter(|(_, when)| [Occasion::Always, occasion].contains(when)).map(|(phase, _)| *phase);
        phases.unique().partition::<Vec<_>, _>(|phase| phase.is_of_destroy() == (scope.run == Run::Destroy))
    };
    let due = |object| phases(object).0.into_iter().filter(move |phase| !has_run(object, *phase));
    let busy: HashSet<Phase> = hooks.iter().flat_map(|(_, object)| due(object)).collect();

    let mut steps = Vec::new();
    for (index, object) in hooks.into_iter().filter(|(_, object)| scope.asks_about(object.id())) {
        // Such a hook only serves the others, as their account or their script. A policy may have deleted it.
        let id = object.id();
        let is_missed = is_built_in(&id.group) && !id.is_batch() && snapshot.live.found(id).is_none();
        let (own, others) = phases(object);
        let runs = own.iter().filter(|phase| !has_run(object, **phase) || is_missed && busy.contains(phase));
        let before = steps.len();
        steps.extend(others.first().filter(|_| scope.run == Run::Apply).map(|phase| HookStep::Stored(index, *phase)));
        steps.extend(runs.map(|phase| HookStep::Runs(index, *phase)));
        if steps.len() == before {
            let why = if own.is_empty() {
                "is a hook for another occasion"
            } else if scope.left_alone.is_some() {
                "is a hook, and a rollback runs none"
            } else {
                "is a hook, and the source has not changed"
            };
            steps.push(HookStep::Idle(index, why));
        }
    }
    steps
}

/// An install lasts until an apply has succeeded. Taking over what is already running is an upgrade.
fn is_install(snapshot: &Snapshot) -> bool {
    let was_there = |object: &Resolved| {
        let id = object.id();
        let is_ours = |live: &Live| live.metadata.part_of.as_ref().is_some_and(|set| snapshot.scope.is_own(set));
        !object.is_hook()
            && !id.is_namespace()
            && !id.is_crd()
            && snapshot.live.found(id).is_some_and(|live| !is_ours(live))
    };
    snapshot.inventory.source_digest.is_empty() && !snapshot.objects.selected.iter().any(was_there)
}

/// The run of a hook that an earlier apply has left behind, if that matters to its run in `phase`.
pub fn earlier_run(snapshot: &Snapshot, index: usize, phase: Phase) -> Known<Option<(EarlierRun, Arc<Live>)>> {
    let object = &snapshot.objects.selected[index];
    let (id, is_generated) = (object.id(), object.desired.has_generate_name());
    let begun = record(snapshot, object).and_then(|record| record.begun.as_ref());
    let reading = match begun.filter(|_| is_generated) {
        Some(begun) => snapshot.read(&object.resource, &Id { name: begun.name.clone(), ..id.clone() }, 0)?,
        None if is_generated || snapshot.objects.is_shared(object) => Ok(None),
        None => snapshot.live.get(id),
    };
    let Ok(Some(live)) = reading else { return Ok(None) };
    let state = live.parse();
    let health = judge(&state, &Facts { hook: true, ..Facts::default() }, &Checks::default()).health;
    let begun = begun.filter(|begun| begun.replaces != live.metadata.uid && live.metadata.delivered);
    let is_due = begun.is_some_and(|begun| begun.phase == phase.into() && begun.source == snapshot.objects.digest());
    let has_failed = begun.is_some_and(|begun| begun.failed);
    let sequel = match health {
        Health::Current if is_due && id.is_batch() => Sequel::Accept,
        Health::Current | Health::InProgress if is_due && !has_failed => Sequel::Resume,
        // It was given up for a Pod that could not start, and that still may.
        Health::InProgress if is_due && is_generated && id.is_batch() => Sequel::Resume,
        Health::Current | Health::InProgress | Health::Terminating
            if begun.is_some() && is_generated && !has_failed =>
        {
            Sequel::Await
        }
        _ if !is_generated && id.is_batch() && state["status"]["active"].as_u64() > Some(0) => Sequel::Stop,
        _ => return Ok(None),
    };
    Ok(Some((EarlierRun { name: live.metadata.id.name.clone(), uid: live.metadata.uid.clone(), sequel }, live)))
}

/// Where a hook has the name of a member, has each write the object even if it was as that one wants it.
pub fn share(snapshot: &Snapshot, mut decisions: Vec<&mut Decision>) {
    let objects = &snapshot.objects;
    let is_shared =
        |decision: &Decision| decision.index.is_some_and(|index| objects.is_shared(&objects.selected[index]));
    let hooks = decisions.iter().filter(|decision| is_shared(decision));
    let phases = hooks.map(|decision| (decision.id.clone(), decision.hook)).into_group_map();
    for decision in &mut decisions {
        let Some((index, phases)) = decision.index.zip(phases.get(&decision.id)) else { continue };
        let (object, is_applied) = (&objects.selected[index], |phase: &Phase| *phase <= Phase::After);
        decision.shared = true;
        decision.member &= !object.is_hook();
        if decision.hook.is_some_and(|phase| phase == Phase::After) {
            decision.notes.push("It overwrites the member of its name until the next apply.".into());
        }
        let is_overwritten = match decision.hook {
            Some(phase) => is_applied(&phase),
            None => !object.is_hook() && phases.iter().flatten().any(|phase| *phase < Phase::After),
        };
        if is_overwritten
            && matches!(decision.action, Action::Unchanged { .. })
            && let Some(live) = snapshot.live.found(&decision.id).map(Live::parse)
        {
            let instruction = Instruction {
                fingerprint: receipt::fingerprint(&live),
                ..Instruction::against(&object.resource.plural, &live)
            };
            decision.action = Action::Update(instruction);
            decision.reason = "is written by a hook and as a member, one after the other".into();
        }
    }
}
