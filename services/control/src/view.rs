//! A ManifestSet as the contract has it.

use capstan_api::control::v1::{self, ClusterRound, PendingChange, PendingPlan, RoundError, State};
use capstan_spec::{
    Approval, Place, Source,
    manifest_set::{
        ManifestSet, Metadata,
        status::{Change, ClusterState, Plan, Problem},
    },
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
    let round = |ClusterState { name, outcome, message }| ClusterRound { cluster: name, outcome, message };
    let (cluster, cluster_selector) = match spec.place(namespace) {
        Place::One(cluster) => (cluster, String::new()),
        Place::Fleet(fleet) => (String::new(), fleet.selector),
    };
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
        create_time: set.metadata.creation_timestamp.parse::<jiff::Timestamp>().ok().map(Into::into),
        source: origin(&spec.source),
        manual: spec.approval == Approval::Manual,
        last_approved_plan: status.last_approved_plan,
        set: format!("{}/{name}", spec.home(namespace)),
        cluster,
        cluster_selector,
        clusters: status.clusters.into_iter().map(round).collect(),
        halted_by: status.halted_by,
        health_checks: spec.checks(),
    }
}

/// What is left to say of one that has gone during a wait.
pub fn deleted(Metadata { namespace, name, .. }: &Metadata) -> v1::ManifestSet {
    let (reason, message) = ("Deleted".into(), "The ManifestSet is gone".into());
    v1::ManifestSet { namespace: namespace.clone(), name: name.clone(), reason, message, ..Default::default() }
}

pub fn pending(Plan { id, total, changes, .. }: Plan, detail: Detail) -> PendingPlan {
    let changes = changes.into_iter().filter(|_| detail == Detail::Whole).map(change).collect();
    PendingPlan { id, total: total.try_into().unwrap_or(u32::MAX), changes }
}

pub fn change(Change { cluster, object, action, diff, takes_with_it, effects }: Change) -> PendingChange {
    PendingChange { cluster, object, action, diff, takes_with_it, effects }
}

/// Where the manifests come from.
fn origin(source: &Source) -> String {
    let place = match &source.flux {
        Some(flux) => format!("{} {}", flux.kind.name(), flux.name),
        None if source.url.is_empty() => "in the ManifestSet".into(),
        None => without_credentials(&source.url),
    };
    let chart = source.chart.iter().flat_map(|chart| [&chart.name, &chart.version]);
    let parts = [&place, &source.path].into_iter().chain(chart).filter(|part| !part.is_empty());
    parts.map(String::as_str).collect::<Vec<_>>().join(" ")
}

/// Both the user and the query of a URL can hold a token.
fn without_credentials(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or_default();
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |end| end + 3));
    let host_end = rest.find('/').unwrap_or(rest.len());
    format!("{scheme}{}", &rest[rest[..host_end].rfind('@').map_or(0, |at| at + 1)..])
}

#[cfg(test)]
mod tests {
    use super::without_credentials;

    #[test]
    fn a_source_is_shown_without_what_could_be_a_token() {
        assert_eq!(without_credentials("https://me:t@k@git.example/a@b.git?token=t"), "https://git.example/a@b.git");
        assert_eq!(without_credentials("git@git.example:a/b"), "git.example:a/b");
    }
}
