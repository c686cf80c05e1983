//! The decision about each member that has left the source.

mod confirm;
mod contents;
mod generated;
mod loss;

use std::collections::{HashMap, HashSet};

use capstan_api::{
    Fault, Reason,
    plan::v1::{Action, Change, Instruction, Step},
};
use capstan_object::{Directives, Id, SetName, managed, meta, receipt};
use capstan_state::inventory::Member;
use futures::FutureExt;
use serde_json::Value;

use self::generated::Generations;
pub use self::{
    confirm::{conclude, dry_run},
    loss::{Claims, holds_data, needs_consent, owns_claims, scales_away_claims},
};
use crate::{
    planner::{Planned, Planner, each},
    report,
};

/// More deletes than this, if they are also more than half of the set, need consent.
const FEW: usize = 5;
const GONE: &str = "has left the source, and is no longer in the cluster";

/// The members that are not in the source.
pub fn departed(planner: &Planner) -> impl Iterator<Item = (&Id, &Member)> {
    let members = planner.inventory.members.iter();
    members.filter(|(id, _)| !planner.objects.contains(id) && planner.job.asks_about(id))
}

/// Whether a step only drops a member from the inventory, which is nothing to show.
pub fn is_gone(step: &Step) -> bool {
    step.manifest.is_none() && step.change.as_ref().is_some_and(|change| change.action() == Action::Unchanged)
}

/// Decides about the departed members. The faults are those of the prune as a whole.
#[tracing::instrument(name = "plan.prune", skip_all)]
pub async fn decide(planner: &Planner) -> (Vec<Planned>, Vec<Fault>) {
    let departed: Vec<_> = departed(planner).collect();
    if departed.is_empty() {
        return Default::default();
    }
    let generations = Generations::new(planner);
    let decisions = each(departed, |(id, member)| decide_one(planner, &generations, id, member).boxed()).await;
    let (mut planned, mut faults) = (Vec::new(), Vec::new());
    for decision in decisions {
        match decision {
            Ok(decision) => planned.extend(decision),
            Err(fault) => faults.push(*fault),
        }
    }
    protect_dependents(planner, &mut planned);
    contents::protect_containers(planner, &mut planned).await;
    faults.extend(mass_prune(planner, &generations, &planned));
    (planned, faults)
}

fn decided(id: &Id, api_version: &str, action: Action, reason: impl Into<String>, member: bool) -> Planned {
    let change = Change {
        object: Some(id.reference(api_version)),
        action: action.into(),
        reason: reason.into(),
        ..Change::default()
    };
    Planned { step: Step { change: Some(change), member, ..Step::default() }, ..Planned::default() }
}

/// Takes a delete back.
fn keep(planned: &mut Planned, reason: String) {
    let api_version = planned.change().object.clone().unwrap_or_default().api_version;
    *planned = decided(&planned.id(), &api_version, Action::Keep, reason, true);
}

async fn decide_one(
    planner: &Planner,
    generations: &Generations<'_>,
    id: &Id,
    member: &Member,
) -> Result<Option<Planned>, Box<Fault>> {
    let stays = |reason: String, member_still: bool| {
        Ok(Some(decided(id, &member.api_version, Action::Keep, reason, member_still)))
    };
    let gone = || Ok(Some(decided(id, &member.api_version, Action::Unchanged, GONE, false)));
    let Some(resource) = planner.discovery.readable(&member.api_version, &id.kind) else {
        if planner.discovery.is_unavailable(&id.group) {
            return stays(format!("cannot be looked at, since the API group {} does not answer", id.group), true);
        }
        return gone();
    };
    let live = match planner.live.get(id) {
        Ok(Some(live)) => live.parse(),
        Ok(None) => return gone(),
        Err(error) if error.code == 503 => return stays(format!("cannot be looked at: {error}"), true),
        Err(error) => return Err(Box::new(Fault::from(error).about(id.reference(&member.api_version)))),
    };
    if !planner.job.selects(&live) {
        return Ok(None);
    }
    if let Some(why) = no_longer_ours(planner, &live).await {
        return stays(why, false);
    }

    // What can never be deleted leaves the set with its destroy; what only lacks consent waits for another.
    let (directives, lasting) = (Directives::of(&live), !planner.job.destroy);
    if directives.hold {
        return Ok(Some(decided(
            id,
            &member.api_version,
            Action::Hold,
            "is marked in the cluster to be left as it is",
            true,
        )));
    }
    if directives.keep {
        return stays("is marked to be kept".into(), lasting);
    }
    if id.is_namespace() && (id.name == "default" || id.name.starts_with("kube-")) {
        return stays("is a Namespace of the system".into(), lasting);
    }
    let claims = planner.claims.owned_by(planner, &live).await;
    if !planner.job.options.allow_data_loss
        && !meta::is_terminating(&live)
        && let Some(loss) = holds_data(&live).map(String::from).or_else(|| claims.loss())
    {
        return stays(format!("{loss}, so it goes only with --allow-data-loss"), true);
    }
    if let Some(user) = generations.user(id).await {
        return stays(format!("has been replaced, but {user}"), true);
    }

    let reason = match generations.successor(id) {
        Some(successor) => format!("is replaced by {}", successor.id().name),
        None if planner.job.destroy => "is a member of the set".into(),
        None => "has left the source".into(),
    };
    let mut planned = decided(id, &resource.api_version(), Action::Delete, reason, false);
    planned.change_mut().takes_with_it = claims.found;
    planned.step.live = without_data(&live).to_string();
    planned.step.instruction = Some(Instruction {
        plural: resource.plural.clone(),
        uid: meta::text(&live, "uid").into(),
        resource_version: meta::text(&live, "resourceVersion").into(),
        fingerprint: receipt::tenure(&live),
        ..Instruction::default()
    });
    report::compare(planner, &mut planned, Some(&live), None, false);
    Ok(Some(planned))
}

async fn no_longer_ours(planner: &Planner, live: &Value) -> Option<String> {
    if let Some(owner) = planner.other_owner(live).await {
        return Some(format!("now belongs to {owner}"));
    }
    let set = planner.job.set.as_ref()?;
    let marked = meta::label(live, SetName::PART_OF)
        .map_or_else(|| SetName::of(live).as_ref() == Some(set), |id| id == set.id());
    match (marked, managed::written_by_us(live)) {
        (true, true) => None,
        (false, true) => Some("is no longer marked as a member of the set".into()),
        (_, false) => Some("is not the object that Capstan wrote".into()),
    }
}

/// As much of an object as the order of deletes depends on.
fn without_data(live: &Value) -> Value {
    let mut object = meta::content(live, false);
    capstan_object::redact::Secrecy::of([live]).mask(&mut object);
    if let Some(top) = object.as_object_mut() {
        top.retain(|key, _| !["data", "binaryData"].contains(&key.as_str()));
    }
    for version in object.pointer_mut("/spec/versions").and_then(Value::as_array_mut).into_iter().flatten() {
        version.as_object_mut().map(|version| version.remove("schema"));
    }
    object
}

/// The identities that are wanted, or that stay although they have left the source.
fn staying<'a>(planner: &'a Planner, planned: &[Planned]) -> HashSet<&'a Id> {
    let going: HashSet<_> = planned.iter().filter(|p| p.acts() || !p.step.member).map(Planned::id).collect();
    let released = planned
        .iter()
        .filter(|planned| planned.change().action() == Action::Keep)
        .map(Planned::id)
        .collect::<HashSet<_>>();
    let members = planner.inventory.members.keys().filter(|id| !going.contains(id) || released.contains(id));
    members.chain(planner.objects.ids()).filter(|id| !planner.job.destroy || !planner.objects.contains(id)).collect()
}

/// Keeps an object that the garbage collector would follow with one that stays, or that is such an object under the
/// name of another API group.
fn protect_dependents(planner: &Planner, planned: &mut [Planned]) {
    loop {
        let lives = staying(planner, planned).into_iter().filter_map(|id| Some((id, planner.live.found(id)?)));
        let needed: HashMap<_, _> =
            lives.flat_map(|(id, live)| live.owners.iter().chain([&live.uid]).map(move |uid| (uid, id))).collect();
        let mut kept = false;
        for planned in planned.iter_mut() {
            if let Some(dependent) =
                planned.step.instruction.as_ref().and_then(|instruction| needed.get(&instruction.uid))
            {
                keep(planned, format!("would take {dependent} with it, which stays"));
                kept = true;
            }
        }
        if !kept {
            return;
        }
    }
}

/// A wrong or partial source must not empty a set.
fn mass_prune(planner: &Planner, generations: &Generations<'_>, planned: &[Planned]) -> Option<Fault> {
    let job = &planner.job;
    if job.destroy || job.options.allow_mass_prune || !job.only.is_empty() || !planner.objects.faults.is_empty() {
        return None;
    }
    let (replaced, left): (Vec<_>, Vec<_>) = planned
        .iter()
        .filter(|planned| !is_gone(&planned.step))
        .partition(|planned| generations.successor(&planned.id()).is_some());
    let deletes = left.iter().filter(|planned| planned.acts()).count();
    let stale = replaced.len()
        - replaced
            .iter()
            .filter_map(|old| generations.successor(&old.id()))
            .map(|new| new.position)
            .collect::<HashSet<_>>()
            .len();
    let members =
        planner.inventory.members.len() - planned.iter().filter(|planned| is_gone(&planned.step)).count() - stale;
    (deletes > 0 && (left.len() == members || (deletes > FEW && deletes * 2 > members))).then(|| {
        let fault =
            Fault::new(Reason::ConsentRequired, format!("this would prune {deletes} of the set's {members} members"));
        fault.with_hint("check that the source and the set are the right ones, then give --allow-mass-prune")
    })
}
