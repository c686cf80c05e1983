//! The decision about a member that has left the source.

use capstan_kube::{Refusal, write::WriteError};
use capstan_object::{Id, Instruction, SetName, graph::may_intercept, managed, receipt};
use serde_json::Value;

use super::{
    decision::{Action, Check, Decision, Problem},
    guard::{Removal, Route},
    live::Metadata,
    member::Changing,
    ownership::other_owner,
    question::{Attempt, DryRun, Known, Request, States, all},
    scope::{Method, Run},
    snapshot::Snapshot,
};

/// The kinds by which a cluster's owner has a say in deletes.
const ADMISSION: [&str; 3] =
    ["MutatingWebhookConfiguration", "ValidatingAdmissionPolicy", "ValidatingWebhookConfiguration"];

/// What is to become of a departed member, unless the selector leaves it out. A delete comes with its removal, which
/// the guard has yet to judge.
pub fn decide(snapshot: &Snapshot, id: &Id) -> Known<Option<(Decision, Option<Removal>)>> {
    let api_version = &snapshot.inventory.members[id].api_version;
    let decided = |action, reason: &str, member| Decision { member, ..Decision::new(id, api_version, action, reason) };
    let stays = |action, reason: &str, member| Ok(Some((decided(action, reason, member), None)));
    let gone = || stays(Action::Gone, "has left the source, and is no longer in the cluster", false);
    let Some(resource) = snapshot.discovery.readable(api_version, &id.kind) else {
        if !snapshot.discovery.is_unavailable(&id.group) {
            return gone();
        }
        let reason = format!("cannot be looked at, since the API group {} does not answer", id.group);
        return stays(Action::Keep, &reason, true);
    };
    let live = match snapshot.live.get(id) {
        Ok(Some(live)) => live,
        Ok(None) => return gone(),
        Err(error) if error.code == 503 => return stays(Action::Keep, &format!("cannot be looked at: {error}"), true),
        Err(error) => {
            let problems = vec![Problem::Unread(error)];
            return Ok(Some((Decision { problems, ..decided(Action::Unknown, "", true) }, None)));
        }
    };
    let object = live.parse();
    if !snapshot.scope.selects(&object) {
        return Ok(None);
    }
    if let Some(why) = no_longer_ours(snapshot, &live.metadata, &object)? {
        return stays(Action::Keep, &why, false);
    }
    if live.metadata.hold {
        return stays(Action::Hold(None), "is marked in the cluster to be left as it is", true);
    }
    let reason = match (snapshot.objects.successor(id), snapshot.scope.run) {
        (Some(successor), _) => format!("is replaced by {}", successor.id().name),
        (None, Run::Destroy) => "is a member of the set".into(),
        (None, Run::Apply) => "has left the source".into(),
    };
    let instruction =
        Instruction { fingerprint: receipt::tenure(&object), ..Instruction::against(&resource.plural, &object) };
    let decision = Decision::new(id, &resource.api_version(), Action::Delete { instruction, first: false }, reason);
    Ok(Some((decision, Some(Removal::new(&object, Route::Prune)))))
}

fn no_longer_ours(snapshot: &Snapshot, metadata: &Metadata, live: &Value) -> Known<Option<String>> {
    if let Some(owner) = other_owner(snapshot, metadata)? {
        return Ok(Some(format!("now belongs to {owner}")));
    }
    let marked = match &metadata.part_of {
        Some(id) => snapshot.scope.is_own(id),
        None => SetName::of(live) == snapshot.scope.set,
    };
    Ok(match (marked, managed::written_by_us(live)) {
        (true, true) => None,
        (false, true) => Some("is no longer marked as a member of the set".into()),
        (_, false) => Some("is not the object that Capstan wrote".into()),
    })
}

/// The delete of a departed member.
pub struct Delete {
    pub id: Id,
    api_version: String,
    instruction: Instruction,
}

impl Delete {
    pub fn of(decision: &Decision) -> Option<Self> {
        let instruction = decision.instruction().filter(|_| decision.deletes())?.clone();
        Some(Self { id: decision.id.clone(), api_version: decision.api_version.clone(), instruction })
    }
}

/// Whether a dry run of the delete could tell nothing: the caller may delete any object of its kind there, and no
/// webhook or policy is asked. Finding that out takes a few requests for all deletes together.
pub fn is_certain(snapshot: &Snapshot, delete: &Delete) -> Known<bool> {
    let Delete { id, api_version, .. } = delete;
    // The server has rules of its own for some cluster-scoped objects.
    let resource = snapshot.discovery.readable(api_version, &id.kind).filter(|resource| resource.namespaced);
    let Some(resource) = resource.filter(|_| snapshot.scope.method == Method::Receipts) else { return Ok(false) };
    let spares = |kind: &&str| {
        let Some(admission) = snapshot.discovery.preferred("admissionregistration.k8s.io", kind) else {
            return Ok(true);
        };
        let sees = |configuration| may_intercept(configuration, &resource.group, &resource.plural, "DELETE");
        Ok(snapshot.list(admission, "")?.as_ref().as_ref().is_ok_and(|listed| !listed.iter().any(sees)))
    };
    Ok(all(ADMISSION.iter().map(spares))?.into_iter().all(|spared| spared)
        && (snapshot.may_delete(resource, "")? || snapshot.may_delete(resource, &id.namespace)?))
}

/// How a delete is confirmed, or why it would fail.
pub fn confirm(snapshot: &Snapshot, delete: &Delete, changing: &Changing) -> Known<Result<Check, Problem>> {
    let Delete { id, api_version, instruction } = delete;
    if snapshot.scope.method == Method::ReadOnly {
        return Ok(Ok(Check::Unchecked));
    }
    let mut attempt = Attempt::default();
    loop {
        let request = Request::Delete(id.clone(), api_version.clone());
        let dry_run = DryRun { request, instruction: instruction.clone(), attempt };
        let outcome = snapshot.answers.dry_run(dry_run, States::default)?;
        let Err(WriteError::Refused(error)) = &*outcome else { return Ok(Ok(Check::DryRun)) };
        // Admission may guard an object for as long as another uses it, as Cluster API does a ClusterClass.
        let excused = match error.refusal() {
            Refusal::WebhookDown => changing.repair(snapshot, error).is_some(),
            Refusal::Denied => changing.releases(snapshot, id),
            _ => false,
        };
        if excused {
            return Ok(Ok(Check::Unchecked));
        }
        if !error.is_passing() || std::mem::replace(&mut attempt.patient, true) {
            return Ok(Err(Problem::Undeletable(error.clone())));
        }
    }
}
