//! Which hooks run.

use capstan_api::plan::v1::{Action, HookPhase};
use capstan_object::Occasion;
use futures::FutureExt;
use itertools::Itertools;

use super::{Look, decided, first_look};
use crate::{
    planner::{Planned, Planner, each},
    wanted::Wanted,
};

/// The first look at each run of each hook. A hook that does not run gets one step that says why.
pub async fn hook_looks<'a>(
    planner: &'a Planner,
    hooks: Vec<&'a Wanted>,
    members: &[Look<'_>],
    departures: &[Planned],
    source_digest: &str,
) -> Vec<Look<'a>> {
    if hooks.is_empty() {
        return Vec::new();
    }
    let (destroy, source_changed) =
        (planner.job.destroy, has_source_changed(planner, members, departures, source_digest));
    let occasion = if is_install(planner) { Occasion::Install } else { Occasion::Upgrade };
    let mut runs = Vec::new();
    for wanted in hooks {
        let all = wanted.desired.directives.hook.iter().flat_map(|hook| &hook.runs);
        let on_destroy = |phase: &HookPhase| matches!(phase, HookPhase::BeforeDestroy | HookPhase::AfterDestroy);
        let (kept, due): (Vec<_>, Vec<_>) = all
            .filter(|(_, when)| [Occasion::Always, occasion].contains(when))
            .map(|(phase, _)| *phase)
            .unique()
            .filter(|phase| on_destroy(phase) || (source_changed && !destroy))
            .partition(|phase| on_destroy(phase) && !destroy);
        if kept.is_empty() && due.is_empty() {
            let why = if source_changed {
                "is a hook for another occasion"
            } else {
                "is a hook, and the source has not changed"
            };
            runs.push((wanted, HookPhase::Unspecified, Some(why)));
        }
        runs.extend(kept.into_iter().take(1).map(|phase| (wanted, phase, Some("is a hook that runs on destroy"))));
        runs.extend(due.into_iter().map(|phase| (wanted, phase, None)));
    }
    each(runs, |(wanted, phase, idle)| match idle {
        None => first_look(planner, wanted, phase),
        Some(why) => {
            let mut planned = decided(planner, wanted, Action::Unchanged, why);
            planned.change_mut().set_hook(phase);
            std::future::ready(Ok(planned).into()).boxed()
        }
    })
    .await
}

/// A set remembers its source. Without one, any change that is not the mending of drift counts.
fn has_source_changed(planner: &Planner, members: &[Look<'_>], departures: &[Planned], source_digest: &str) -> bool {
    if planner.job.set.is_some() {
        return planner.inventory.source_digest != source_digest;
    }
    let changes = |look: &Look<'_>| match look {
        Look::Refused(..) => true,
        Look::Decided(decision) => decision.as_ref().as_ref().is_ok_and(|planned| {
            let change = planned.change();
            planned.acts()
                && change.conflicts.iter().filter(|conflict| conflict.drift).count() < change.fields.len().max(1)
        }),
    };
    members.is_empty() || members.iter().any(changes) || departures.iter().any(Planned::acts)
}

/// An install lasts until an apply has succeeded. Taking over what is already running is an upgrade.
fn is_install(planner: &Planner) -> bool {
    let was_there = |wanted: &Wanted| {
        let id = wanted.id();
        let counts = !wanted.is_hook() && !id.is_namespace() && !id.is_crd();
        counts && planner.live.found(id).is_some() && !planner.inventory.members.contains_key(id)
    };
    planner.inventory.source_digest.is_empty() && !planner.objects.selected.iter().any(was_there)
}
