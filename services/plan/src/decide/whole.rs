//! What a plan as a whole must meet.

use std::collections::HashSet;

use capstan_kube::ApiError;
use capstan_object::{Id, Instruction, SetName};
use itertools::Itertools;

use super::{
    decision::{Action, Check, Decision, Problem},
    question::{Known, all},
    scope::{Extent, Run},
    snapshot::Snapshot,
};

/// More deletes than this, if they are also more than half of the set, need consent.
const FEW: usize = 5;

/// What the plan needs and the cluster lacks, each with the index of the selected object that needs it, if one does.
pub fn prerequisites(snapshot: &Snapshot) -> Known<Vec<(Option<usize>, Problem)>> {
    let Snapshot { scope, objects, .. } = snapshot;
    if scope.run == Run::Destroy {
        return Ok(Vec::new());
    }
    let dependencies = objects.selected.iter().enumerate();
    let dependencies =
        dependencies.flat_map(|(index, object)| object.desired.directives.depends_on.iter().map(move |id| (index, id)));
    let outside = dependencies.filter(|(_, id)| !objects.contains(id) && !scope.expected.ids.contains(id));
    let outside = outside.unique_by(|(_, id)| *id);
    let absent = outside.map(|(index, id)| {
        let exists = match snapshot.discovery.preferred(&id.group, &id.kind) {
            Some(resource) => !matches!(snapshot.read(resource, id, 0)?, Ok(None)),
            None => false,
        };
        Ok((!exists).then(|| (Some(index), Problem::NoDependency(id.clone()))))
    });
    let is_new = scope.extent == Extent::Whole && snapshot.inventory.version().is_empty();
    // An object that needs the same Namespace says so itself.
    let is_alone = |set: &&SetName| {
        objects
            .selected
            .iter()
            .all(|it| it.is_hook() || it.desired.directives.hold || it.id().namespace != set.namespace())
    };
    let homeless = scope.set.iter().filter(|_| is_new).filter(is_alone).map(|set| {
        Ok(snapshot.lacks_namespace(set.namespace())?.then(|| (None, Problem::NoHome(set.namespace().into()))))
    });
    Ok(all(absent.chain(homeless))?.into_iter().flatten().collect())
}

pub fn namespace_id(name: &str) -> Id {
    Id::new("", "Namespace", "", name)
}

/// The decision to make a Namespace that is no member, given what the server has said to that.
pub fn unowned_namespace(name: &str, answer: Result<Check, ApiError>) -> Decision {
    let reason = "is missing, and is made as no member of the set";
    let decision = Decision::new(&namespace_id(name), "v1", Action::Create(Instruction::default()), reason);
    match answer {
        Ok(check) => Decision { check: Some(check), ..decision },
        Err(error) => Decision { problems: vec![Problem::Refused(error)], ..decision },
    }
}

/// A wrong or partial source must not empty a set, or the part of it that a selector names.
pub fn mass_prune(snapshot: &Snapshot, departures: &[Decision]) -> Option<Problem> {
    let Snapshot { scope, objects, .. } = snapshot;
    let is_exempt = scope.run == Run::Destroy || scope.consents.mass_prune || scope.extent != Extent::Whole;
    if is_exempt || objects.faulty || !departures.iter().any(Decision::deletes) {
        return None;
    }
    let present = departures.iter().filter(|decision| decision.action != Action::Gone);
    let (replaced, left): (Vec<_>, Vec<_>) = present.partition(|decision| objects.successor(&decision.id).is_some());
    // The generations of a generated object count as one.
    let successors = replaced.iter().filter_map(|old| objects.successor(&old.id)).unique_by(|new| new.position);
    let desired = objects.selected.iter().filter(|object| snapshot.inventory.members.contains_key(object.id()));
    let members = desired.count() + left.len() + successors.count() + scope.left_alone.iter().flatten().count();
    let deletes = left.iter().filter(|decision| decision.deletes()).count();
    let is_mass = deletes > 0 && (left.len() == members || (deletes > FEW && deletes * 2 > members));
    is_mass.then_some(Problem::MassPrune { deletes, members })
}

/// Moves the deletes that are in the way of a write to the front.
pub fn make_room<'a>(writes: impl Iterator<Item = &'a Decision>, departures: impl Iterator<Item = &'a mut Decision>) {
    let obstacles: HashSet<_> = writes.flat_map(|decision| &decision.obstacles).collect();
    for decision in departures.filter(|decision| obstacles.contains(&decision.id)) {
        if let Action::Delete { first, .. } = &mut decision.action {
            *first = true;
            decision.notes.push("Deleted first, because it is in the way of a write.".into());
        }
    }
}
