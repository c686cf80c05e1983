//! A ManifestSet as the contract has it.

use capstan_api::control::v1::{self, PendingChange, PendingPlan, RoundError, State};
use capstan_spec::manifest_set::{
    ManifestSet, Metadata,
    status::{Change, Plan, Problem},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Without the changes of its plan.
    Brief,
    Whole,
}

/// Whether the status answers the present spec, and the last request.
pub fn is_answered(set: &ManifestSet) -> bool {
    let status = set.status();
    status.observed_generation == set.metadata.generation && status.handled_request == set.metadata.request()
}

pub fn view(set: &ManifestSet, detail: Detail) -> v1::ManifestSet {
    let (Metadata { namespace, name, .. }, spec, status) =
        (&set.metadata, set.spec().unwrap_or_default(), set.status());
    let state = match () {
        () if spec.suspend => State::Suspended,
        () if !is_answered(set) => State::Progressing,
        () if status.has_errors() => State::Failed,
        () if status.plan.is_some() => State::AwaitingApproval,
        () if status.is_ready() => State::Ready,
        () => State::Progressing,
    };
    let headline = status.headline().cloned().unwrap_or_default();
    let error = |Problem { cluster, reason, message, hint }| RoundError { cluster, reason, message, hint };
    let failing = status.failure.and_then(|failure| failure.since.parse::<jiff::Timestamp>().ok());
    v1::ManifestSet {
        namespace: namespace.clone(),
        name: name.clone(),
        state: state.into(),
        reason: headline.reason,
        message: headline.message,
        applied_revision: status.applied_revision,
        attempted_revision: status.attempted_revision,
        objects: status.counts.objects,
        errors: status.errors.into_iter().map(error).collect(),
        warnings: status.warnings,
        plan: status.plan.map(|plan| pending(plan, detail)),
        last_approver: status.last_approver,
        depends_on: spec.dependencies(namespace).map(|(namespace, name)| format!("{namespace}/{name}")).collect(),
        failure_time: failing.map(Into::into),
        signer: status.signer,
    }
}

/// What is left to say of one that has gone during a wait.
pub fn deleted(Metadata { namespace, name, .. }: &Metadata) -> v1::ManifestSet {
    let (reason, message) = ("Deleted".into(), "The ManifestSet is gone".into());
    v1::ManifestSet { namespace: namespace.clone(), name: name.clone(), reason, message, ..Default::default() }
}

fn pending(Plan { id, total, changes }: Plan, detail: Detail) -> PendingPlan {
    let change = |Change { cluster, object, action, diff, takes_with_it }| PendingChange {
        cluster,
        object,
        action,
        diff,
        takes_with_it,
    };
    let changes = changes.into_iter().filter(|_| detail == Detail::Whole).map(change).collect();
    PendingPlan { id, total: total.try_into().unwrap_or(u32::MAX), changes }
}
