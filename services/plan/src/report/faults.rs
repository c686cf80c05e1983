//! Problems, as the faults of the contract.

use capstan_api::{Fault, Reason};
use capstan_kube::{ApiError, Cause, Refusal, write::WriteError};

use crate::decide::{
    decision::Problem,
    guard::{Objection, Removal},
    snapshot::Snapshot,
};

const MAKE_NAMESPACE: &str = "add its Namespace to the source, or make it with --create-namespace";

/// The faults of a problem, about the selected object with this index if there is one.
pub fn faults_at(snapshot: &Snapshot, index: Option<usize>, problem: Problem) -> Vec<Fault> {
    let desired = index.map(|index| &snapshot.objects.selected[index].desired);
    let blame = |fault| match desired {
        Some(desired) => desired.blame(fault),
        None => fault,
    };
    faults_of(problem).into_iter().map(blame).collect()
}

/// The faults of a problem, which name no object yet.
pub fn faults_of(problem: Problem) -> Vec<Fault> {
    vec![match problem {
        Problem::Unread(error) => error.into(),
        Problem::Refused(error) => return refused(&error),
        Problem::Undeletable(error) => {
            let undeletable =
                |fault: Fault| Fault { message: format!("cannot be deleted: {}", fault.message), ..fault };
            return refused(&error).into_iter().map(undeletable).collect();
        }
        Problem::Restless => WriteError::Changed.into(),
        Problem::Invalid(found) => {
            Fault::new(Reason::InvalidObject, found.message).in_field(found.field).with_hint(found.hint)
        }
        Problem::NoNamespace(name) => no_namespace(&name),
        Problem::Conflict(path, manager) => {
            Fault::new(Reason::Conflict, format!("is owned by the field manager {manager:?}"))
                .in_field(path)
                .with_hint("drop the field from the source, ignore it with --ignore, or take it with --force-conflicts")
        }
        Problem::OwnedElsewhere(owner, set) => {
            let hint = match set {
                Some(set) => format!("name that set with --set {set}, or take the object from it with --adopt"),
                None => "take it over with --adopt".into(),
            };
            Fault::new(Reason::OwnedElsewhere, format!("exists, and belongs to {owner}")).with_hint(hint)
        }
        Problem::Destroys(objection) => {
            let start = if objection.by_update { "" } else { "would be deleted, and " };
            refusal(&objection, format!("{start}{objection}"))
        }
        Problem::NoDependency(id) => {
            Fault::new(Reason::NotFound, format!("depends on {id}, which is neither in the source nor in the cluster"))
        }
        Problem::NoHome(name) => Fault::new(
            Reason::NotFound,
            format!("the set's namespace {name:?} does not exist, and is not in the source"),
        )
        .with_hint(MAKE_NAMESPACE),
        Problem::MassPrune { deletes, members } => {
            Fault::new(Reason::ConsentRequired, format!("this would prune {deletes} of the set's {members} members"))
                .with_hint("check that the source and the set are the right ones, then give --allow-mass-prune")
        }
    }]
}

/// Why a removal that was planned must not be carried out after all.
pub fn objection(removal: &Removal, objection: &Objection) -> Fault {
    refusal(objection, objection.to_string()).about(removal.object.id.reference(&removal.object.api_version))
}

fn refusal(objection: &Objection, message: String) -> Fault {
    match objection.needs_consent() {
        true => Fault::new(Reason::ConsentRequired, message).with_hint("give --allow-data-loss if that is meant"),
        false => Fault::new(Reason::Protected, message),
    }
}

fn no_namespace(namespace: &str) -> Fault {
    let message = format!("the namespace {namespace:?} does not exist, and is not in the source");
    Fault::new(Reason::NotFound, message).with_hint(MAKE_NAMESPACE)
}

/// A fault for each thing that the server finds wrong.
fn refused(error: &ApiError) -> Vec<Fault> {
    let hint = |complaint: &Cause| match error.refusal() {
        Refusal::NoRight => "a dry run needs the right to write; `plan --read-only` does not",
        _ if complaint.is_immutable() => "replace the object with --recreate",
        _ => "",
    };
    let fault = |complaint: Cause| {
        Fault::new(error.fault_reason(), &complaint.message).in_field(&complaint.field).with_hint(hint(&complaint))
    };
    match error.refusal() {
        Refusal::NoNamespace(name) => vec![no_namespace(name)],
        _ => error.complaints().into_iter().map(fault).collect(),
    }
}
