//! The status that follows a round, with its conditions as kstatus reads them.

use std::collections::BTreeSet;

use capstan_api::{Fault, Reason, apply::v1::Outcome, plan::v1::Summary};
use jiff::Timestamp;

use super::{
    calls::Report,
    findings::{Findings, HOOK_TRIES},
};
use crate::manifest_set::{
    APPROVE, Metadata,
    status::{ClusterState, Condition, Counts, Plan, Problem, Status},
};

const MOST_REMARKS: usize = 20;
const MOST_CLUSTERS: usize = 500;
const MESSAGE_BYTES: usize = 1000;

const READY: &str = "Ready";
const RECONCILING: &str = "Reconciling";
const STALLED: &str = "Stalled";
const SUSPENDED: &str = "Suspended";

impl Status {
    /// The condition that says most: `Suspended` if it is there, else `Ready`.
    pub fn headline(&self) -> Option<&Condition> {
        self.condition(SUSPENDED).or_else(|| self.condition(READY))
    }

    pub fn is_ready(&self) -> bool {
        self.condition(READY).is_some_and(|ready| ready.status == "True")
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    /// This status, while a round takes its time.
    pub fn during(&self, metadata: &Metadata, now: Timestamp) -> Self {
        let (reason, message) = if metadata.is_deleted() {
            ("Removing", "The set is being removed")
        } else {
            ("Applying", "The set is being applied")
        };
        let states = [(READY, "Unknown"), (RECONCILING, "True")];
        let conditions = states.map(|state| self.changed(state, reason, message, metadata, now)).into();
        self.between_rounds(metadata, conditions)
    }

    /// The status that follows this one after a round.
    pub fn after(&self, metadata: &Metadata, findings: &Findings, now: Timestamp) -> Self {
        let handled_request = metadata.request().into();
        if findings.suspended {
            let message =
                if metadata.is_deleted() { "The set is destroyed once it is resumed" } else { "Nothing is applied" };
            let suspended = |state| self.changed(state, SUSPENDED, message, metadata, now);
            let ready = self.condition(READY).filter(|ready| ready.status == "True").cloned();
            let conditions =
                vec![ready.unwrap_or_else(|| suspended((READY, "Unknown"))), suspended((SUSPENDED, "True"))];
            return Self { handled_request, ..self.between_rounds(metadata, conditions) };
        }
        if findings.given_up {
            return Self { handled_request, ..self.clone() };
        }
        let counts = Counts::of(findings);
        let (reason, message, abnormal) = verdict(findings, &counts);
        let states = [(READY, if abnormal.is_some() { "False" } else { "True" })]
            .into_iter()
            .chain(abnormal.map(|kind| (kind, "True")));
        let revision = findings.revision.clone().unwrap_or_default();
        let warnings = findings.reports.values().flat_map(|report| &report.warnings).chain(&findings.warnings);
        let clusters = findings.reports.iter().filter(|(cluster, _)| !cluster.is_empty());
        Self {
            observed_generation: metadata.generation,
            conditions: states.map(|state| self.changed(state, &reason, &message, metadata, now)).collect(),
            applied_revision: if findings.is_complete() { revision.clone() } else { self.applied_revision.clone() },
            attempted_revision: revision,
            counts,
            errors: findings.all_faults().take(MOST_REMARKS).map(Problem::new).collect(),
            warnings: warnings.collect::<BTreeSet<_>>().into_iter().take(MOST_REMARKS).map(cut).collect(),
            clusters: clusters
                .take(MOST_CLUSTERS)
                .map(|(name, report)| ClusterState::new(name, report, findings))
                .collect(),
            halted_by: findings.halted_by.clone().unwrap_or_else(|| self.halted_by.clone()),
            plan: findings.plan.clone(),
            handled_request,
            hook_failures: findings.hook_failures.or(self.hook_failures).filter(|count| *count > 0),
            last_approved_plan: findings.approved.clone().unwrap_or_else(|| self.last_approved_plan.clone()),
        }
    }

    /// This status without what only the last round can say.
    fn between_rounds(&self, metadata: &Metadata, conditions: Vec<Condition>) -> Self {
        let counts = Counts { objects: self.counts.objects, ..Counts::default() };
        Self {
            observed_generation: metadata.generation,
            conditions,
            counts,
            errors: Vec::new(),
            plan: None,
            ..self.clone()
        }
    }

    fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == kind)
    }

    fn changed(
        &self,
        (kind, status): (&str, &str),
        reason: &str,
        message: &str,
        metadata: &Metadata,
        now: Timestamp,
    ) -> Condition {
        let same = self.condition(kind).filter(|old| old.status == status);
        Condition {
            r#type: kind.into(),
            status: status.into(),
            reason: reason.into(),
            message: cut(message),
            observed_generation: metadata.generation,
            last_transition_time: same.map_or_else(|| format!("{now:.0}"), |old| old.last_transition_time.clone()),
        }
    }
}

/// The reason and message of `Ready`, and the condition that says what comes next if it is false.
fn verdict(findings: &Findings, counts: &Counts) -> (String, String, Option<&'static str>) {
    let mut faults = findings.all_faults();
    if let Some((cluster, fault)) = faults.next() {
        let place = if cluster.is_empty() { String::new() } else { format!("In the cluster {cluster}: ") };
        let more = Some(faults.count()).filter(|more| *more > 0).map(|more| format!(" (and {more} more)"));
        let place = match findings.hook_failures {
            Some(HOOK_TRIES..) => format!("Not tried again until the source changes or a round is asked for. {place}"),
            _ => place,
        };
        let next = if needs_a_person(fault.reason()) { STALLED } else { RECONCILING };
        return (word(fault.reason().as_str_name()), format!("{place}{fault}{}", more.unwrap_or_default()), Some(next));
    }
    if let Some(Plan { id, total, .. }) = &findings.plan {
        let message = format!("Changes that wait: {total}. To approve status.plan, set the annotation {APPROVE}={id}");
        return ("AwaitingApproval".into(), message, Some(RECONCILING));
    }
    let skipped = findings.reports.iter().filter(|(_, report)| report.result.outcome() == Outcome::Skipped);
    if let Some((cluster, report)) = skipped.clone().next() {
        let (skipped, all, why) = (skipped.count(), findings.reports.len(), &report.result.message);
        return (
            "ClustersSkipped".into(),
            format!("Skipped {skipped} of {all} clusters. {cluster}: {why}"),
            Some(RECONCILING),
        );
    }
    let message = match findings.revision.as_deref().unwrap_or_default() {
        _ if findings.reports.is_empty() => "No Cluster matches the selector".into(),
        "" => format!("Objects applied: {}", counts.objects),
        revision => format!("Objects applied: {}, from {revision}", counts.objects),
    };
    ("Applied".into(), message, None)
}

/// Whether trying again will not help, unless something changes.
fn needs_a_person(reason: Reason) -> bool {
    use Reason::*;
    matches!(
        reason,
        InvalidRequest
            | InvalidSource
            | InvalidObject
            | LimitExceeded
            | Conflict
            | OwnedElsewhere
            | ConsentRequired
            | Unhealthy
            | Unsupported
    )
}

impl Counts {
    fn of(findings: &Findings) -> Self {
        let sum = |count: fn(&Report) -> u32| findings.reports.values().map(count).sum();
        Self {
            objects: sum(|report| {
                let Summary { create, update, recreate, hold, unchanged, .. } = report.summary;
                create + update + recreate + hold + unchanged
            }),
            changed: sum(|report| report.totals().changed),
            failed: sum(|report| report.totals().failed),
            skipped: sum(|report| report.totals().skipped),
        }
    }
}

impl Problem {
    /// Leaves out the fault's excerpt: those who may read a ManifestSet need not have the right to its source.
    fn new((cluster, fault): (&str, &Fault)) -> Self {
        let reason = word(fault.reason().as_str_name());
        Self { cluster: cluster.into(), reason, message: cut(fault), hint: cut(&fault.hint) }
    }
}

impl ClusterState {
    fn new(name: &str, report: &Report, findings: &Findings) -> Self {
        let outcome = match report.result.outcome() {
            Outcome::Done if findings.plan.is_some() && report.summary.has_changes => "Planned".into(),
            outcome => word(outcome.as_str_name()),
        };
        let message = report.result.faults.first().map_or_else(|| cut(&report.result.message), cut);
        Self { name: name.into(), outcome, message }
    }
}

/// `REASON_OWNED_ELSEWHERE` as `OwnedElsewhere`.
fn word(constant: &str) -> String {
    constant.split('_').skip(1).map(|part| part[..1].to_owned() + &part[1..].to_lowercase()).collect()
}

fn cut(text: impl ToString) -> String {
    let mut text = text.to_string();
    text.truncate(text.floor_char_boundary(MESSAGE_BYTES));
    text
}

#[cfg(test)]
mod tests {
    use capstan_api::Error;

    use super::*;

    fn after(status: &Status, findings: Findings, second: i64) -> Status {
        status.after(&Metadata::default(), &findings, Timestamp::from_second(second).unwrap())
    }

    fn applied(revision: &str) -> Findings {
        Findings { revision: Some(revision.into()), ..Findings::default() }
    }

    #[test]
    fn a_round_that_finds_the_same_leaves_the_status_as_it_is() {
        let first = after(&Status::default(), applied("a"), 1);
        assert!(first.is_ready() && after(&first, applied("a"), 2) == first);
    }

    #[test]
    fn errors_last_one_round_and_do_not_move_the_applied_revision() {
        let failure = |reason| Findings { revision: Some("b".into()), ..Error::new(reason, "no").into() };
        let stalled = after(&after(&Status::default(), applied("a"), 1), failure(Reason::InvalidSource), 2);
        assert_eq!((stalled.applied_revision.as_str(), stalled.attempted_revision.as_str()), ("a", "b"));
        assert_eq!(stalled.condition(STALLED).unwrap().reason, "InvalidSource");

        let retrying = after(&stalled, failure(Reason::Unavailable), 3);
        assert!(retrying.condition(STALLED).is_none() && retrying.condition(RECONCILING).is_some());
        assert_eq!(retrying.errors.len(), 1);
        assert_eq!(retrying.condition(READY).unwrap().last_transition_time, "1970-01-01T00:00:02Z");
        assert!(!after(&retrying, applied("b"), 4).has_errors());
    }
}
