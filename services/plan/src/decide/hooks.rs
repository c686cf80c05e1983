//! Which hooks run.

use capstan_object::{Occasion, Phase};
use itertools::Itertools;

use super::{objects::Resolved, scope::Run, snapshot::Snapshot};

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

/// A step for each run of each hook. A hook that does not run gets one that says why.
///
/// A set remembers the `digest` of its source. Without a set, the source has changed if `members_change`.
pub fn steps(snapshot: &Snapshot, digest: &str, members_change: bool) -> Vec<HookStep> {
    let Snapshot { scope, objects, inventory, .. } = snapshot;
    let hooks = objects.selected.iter().enumerate().filter(|(_, object)| scope.asks_about(object.id()));
    let mut hooks =
        hooks.filter_map(|(index, object)| Some((index, object.desired.directives.hook.as_ref()?))).peekable();
    if hooks.peek().is_none() {
        return Vec::new();
    }
    let changed = if scope.set.is_some() { inventory.source_digest != digest } else { members_change };
    let occasion = if is_install(snapshot) { Occasion::Install } else { Occasion::Upgrade };
    let mut steps = Vec::new();
    for (index, hook) in hooks {
        let phases = hook.runs.iter().filter(|(_, when)| [Occasion::Always, occasion].contains(when));
        let (of_destroy, of_apply): (Vec<_>, Vec<_>) =
            phases.map(|(phase, _)| *phase).unique().partition(|phase| phase.is_of_destroy());
        let (stored, due) = match scope.run {
            Run::Destroy => (None, of_destroy),
            Run::Apply => (of_destroy.first().copied(), if changed { of_apply } else { Vec::new() }),
        };
        if stored.is_none() && due.is_empty() {
            let why =
                if changed { "is a hook for another occasion" } else { "is a hook, and the source has not changed" };
            steps.push(HookStep::Idle(index, why));
        }
        steps.extend(stored.map(|phase| HookStep::Stored(index, phase)));
        steps.extend(due.into_iter().map(|phase| HookStep::Runs(index, phase)));
    }
    steps
}

/// An install lasts until an apply has succeeded. Taking over what is already running is an upgrade.
fn is_install(snapshot: &Snapshot) -> bool {
    let was_there = |object: &Resolved| {
        let id = object.id();
        let counts = !object.is_hook() && !id.is_namespace() && !id.is_crd();
        counts && snapshot.live.found(id).is_some() && !snapshot.inventory.members.contains_key(id)
    };
    snapshot.inventory.source_digest.is_empty() && !snapshot.objects.selected.iter().any(was_there)
}
