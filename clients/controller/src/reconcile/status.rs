//! The status that follows a round, with its conditions as kstatus reads them.

use std::collections::BTreeSet;

use capstan_api::{Fault, Reason, apply::v1::Outcome, plan::v1::Summary};
use capstan_spec::manifest_set::{
    Metadata,
    status::{
        ClusterState, Condition, Counts, Failure, Plan, Problem, READY, RECONCILING, RolledBack, STALLED, SUSPENDED,
        Status,
    },
};
use jiff::Timestamp;

use super::{
    calls::Report,
    findings::{Findings, HOOK_TRIES},
};

const MOST_REMARKS: usize = 20;
const MOST_CLUSTERS: usize = 500;
const MESSAGE_BYTES: usize = 1000;
const APPLIED: &str = "Applied";

/// The step from one status to the next.
pub struct Step<'a> {
    last: &'a Status,
    metadata: &'a Metadata,
    now: Timestamp,
}

impl<'a> Step<'a> {
    pub fn new(last: &'a Status, metadata: &'a Metadata) -> Self {
        Self { last, metadata, now: Timestamp::now() }
    }

    /// While a round takes its time. `attempt` is the revision that it applies, if that is a new try.
    pub fn during(&self, attempt: Option<String>) -> Status {
        let (reason, message) = if self.metadata.is_deleted() {
            ("Removing", "The set is being removed")
        } else {
            ("Applying", "The set is being applied")
        };
        let states = [(READY, "Unknown"), (RECONCILING, "True")];
        let status = self.between_rounds(states.map(|state| self.condition(state, reason, message)).into());
        match attempt {
            Some(attempted_revision) => Status { attempted_revision, rolled_back: None, hook_failures: None, ..status },
            None => status,
        }
    }

    /// After a round.
    pub fn after(&self, findings: &Findings) -> Status {
        let (last, handled_request) = (self.last, self.metadata.request().into());
        let revision = findings.revision.clone().unwrap_or_default();
        if findings.suspended {
            let message = if self.metadata.is_deleted() {
                "The set is destroyed once it is resumed"
            } else {
                "Nothing is applied"
            };
            let suspended = |state| self.condition(state, SUSPENDED, message);
            let ready = last.condition(READY).filter(|ready| ready.status == "True").cloned();
            let conditions =
                vec![ready.unwrap_or_else(|| suspended((READY, "Unknown"))), suspended((SUSPENDED, "True"))];
            return Status { handled_request, ..self.between_rounds(conditions) };
        }
        if findings.given_up || findings.untouched && revision == last.applied_revision {
            return Status { handled_request, ..last.clone() };
        }
        if findings.untouched {
            let counts = Counts { objects: last.counts.objects, ..Counts::default() };
            let conditions = vec![self.condition((READY, "True"), APPLIED, &applied(&counts, &revision))];
            let (applied_revision, signer) = (revision.clone(), findings.signer.clone());
            return Status {
                conditions,
                counts,
                applied_revision,
                attempted_revision: revision,
                signer,
                ..last.clone()
            };
        }

        // A round that was kept from the source has nothing to say of the members.
        let is_idle = findings.is_held() && findings.reports.is_empty();
        let counts =
            if is_idle { Counts { objects: last.counts.objects, ..Counts::default() } } else { counts(findings) };
        let (reason, message, abnormal) = verdict(findings, &counts);
        let states = [(READY, if abnormal.is_some() { "False" } else { "True" })]
            .into_iter()
            .chain(abnormal.map(|kind| (kind, "True")));
        let errors = self.errors(findings, &reason);
        let warnings = findings.reports.values().flat_map(|report| &report.warnings).chain(&findings.warnings);
        let clusters = findings.reports.iter().filter(|(cluster, _)| !cluster.is_empty()).take(MOST_CLUSTERS);
        let clusters = clusters.map(|(name, report)| cluster_state(name, report, findings));
        let mut status = Status {
            observed_generation: self.metadata.generation,
            conditions: states.map(|state| self.condition(state, &reason, &message)).collect(),
            counts,
            failure: if errors.is_empty() { last.failure.clone() } else { Some(self.failure(findings, reason)) },
            errors,
            warnings: warnings.collect::<BTreeSet<_>>().into_iter().take(MOST_REMARKS).map(cut).collect(),
            clusters: if is_idle { last.clusters.clone() } else { clusters.collect() },
            halted_by: findings.halted_by.clone().unwrap_or_else(|| last.halted_by.clone()),
            plan: findings.plan().cloned(),
            handled_request,
            hook_failures: findings.hook_failures.or(last.hook_failures).filter(|count| *count > 0),
            rolled_back: findings.rolled_back.clone(),
            attempted_revision: revision.clone(),
            ..last.clone()
        };
        if let Some(offer) = &findings.offer {
            (status.offered_plan, status.withdrawn_plan) = (offer.id().into(), offer.withdrawn.clone());
        }
        if findings.is_complete() {
            (status.applied_revision, status.signer, status.failure) = (revision, findings.signer.clone(), None);
        }
        status
    }

    /// Those of an apply that was rolled back stay, for as long as it is not tried again.
    fn errors(&self, findings: &Findings, reason: &str) -> Vec<Problem> {
        match &findings.rolled_back {
            Some(_) if findings.has_failed() => {}
            Some(_) if self.last.condition(READY).is_some_and(|ready| ready.reason == reason) => {
                return self.last.errors.clone();
            }
            Some(rolled_back) => return vec![rolled_back.cause.clone()],
            None => {}
        }
        findings.all_faults().take(MOST_REMARKS).map(problem).collect()
    }

    fn failure(&self, findings: &Findings, reason: String) -> Failure {
        let since = self.last.failure.as_ref().map_or_else(|| format!("{:.0}", self.now), |old| old.since.clone());
        let rolled_back = findings.rolled_back.as_ref().filter(|_| findings.faults.is_empty());
        let revision = rolled_back.map(|it| &it.revision).or(findings.revision.as_ref());
        Failure { since, reason, revision: revision.cloned().unwrap_or_default() }
    }

    /// The last status without what only a round's end can say.
    fn between_rounds(&self, conditions: Vec<Condition>) -> Status {
        let counts = Counts { objects: self.last.counts.objects, ..Counts::default() };
        Status {
            observed_generation: self.metadata.generation,
            conditions,
            counts,
            errors: Vec::new(),
            plan: None,
            ..self.last.clone()
        }
    }

    fn condition(&self, (kind, status): (&str, &str), reason: &str, message: &str) -> Condition {
        let same = self.last.condition(kind).filter(|old| old.status == status);
        Condition {
            r#type: kind.into(),
            status: status.into(),
            reason: reason.into(),
            message: cut(message),
            observed_generation: self.metadata.generation,
            last_transition_time: same
                .map_or_else(|| format!("{:.0}", self.now), |old| old.last_transition_time.clone()),
        }
    }
}

/// The reason and message of `Ready`, and the condition that says what comes next if it is false.
fn verdict(findings: &Findings, counts: &Counts) -> (String, String, Option<&'static str>) {
    // A source that cannot be built is the later news.
    if let Some(RolledBack { revision, restored, cause }) =
        findings.rolled_back.as_ref().filter(|_| findings.faults.is_empty())
    {
        let (reason, deed) = if *restored { ("RolledBack", "was") } else { ("RollbackFailed", "could not be") };
        let what = if revision.is_empty() { "The source" } else { revision };
        let (place, cause) = (place(&cause.cluster), &cause.message);
        let message = format!(
            "{what} failed and {deed} rolled back. It is not tried again until it changes or a round is asked for. {place}{cause}"
        );
        return (reason.into(), message, Some(STALLED));
    }
    let mut faults = findings.all_faults();
    if let Some((cluster, fault)) = faults.next() {
        let place = place(cluster);
        let more = Some(faults.count()).filter(|more| *more > 0).map(|more| format!(" (and {more} more)"));
        let place = match findings.hook_failures {
            Some(HOOK_TRIES..) => format!("Not tried again until the source changes or a round is asked for. {place}"),
            _ => place,
        };
        let next = if needs_a_person(fault.reason()) { STALLED } else { RECONCILING };
        return (word(fault.reason().as_str_name()), format!("{place}{fault}{}", more.unwrap_or_default()), Some(next));
    }
    if let Some(message) = &findings.blocked {
        return ("DependencyNotReady".into(), message.clone(), Some(RECONCILING));
    }
    if let Some(Plan { id, total, .. }) = findings.plan() {
        let message = format!("Changes that wait: {total}, as the plan {id}. `capstan approve` shows it");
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
    let message = match findings.reports.is_empty() {
        true => "No Cluster matches the selector".into(),
        false => applied(counts, findings.revision.as_deref().unwrap_or_default()),
    };
    (APPLIED.into(), message, None)
}

fn applied(counts: &Counts, revision: &str) -> String {
    let from = if revision.is_empty() { "" } else { ", from " };
    format!("Objects applied: {}{from}{revision}", counts.objects)
}

fn place(cluster: &str) -> String {
    if cluster.is_empty() { String::new() } else { format!("In the cluster {cluster}: ") }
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
            | Unverified
    )
}

fn counts(findings: &Findings) -> Counts {
    let sum = |count: fn(&Report) -> u32| findings.reports.values().map(count).sum();
    Counts {
        objects: sum(|report| {
            let Summary { create, update, recreate, hold, unchanged, .. } = report.summary;
            create + update + recreate + hold + unchanged
        }),
        changed: sum(|report| report.totals().changed),
        failed: sum(|report| report.totals().failed),
        skipped: sum(|report| report.totals().skipped),
    }
}

/// Leaves out the fault's excerpt: those who may read a ManifestSet need not have the right to its source.
pub fn problem((cluster, fault): (&str, &Fault)) -> Problem {
    let reason = word(fault.reason().as_str_name());
    Problem { cluster: cluster.into(), reason, message: cut(fault), hint: cut(&fault.hint) }
}

fn cluster_state(name: &str, report: &Report, findings: &Findings) -> ClusterState {
    let outcome = match report.result.outcome() {
        Outcome::Done if findings.plan().is_some() && report.summary.has_changes => "Planned".into(),
        outcome => word(outcome.as_str_name()),
    };
    let message = report.result.faults.first().map_or_else(|| cut(&report.result.message), cut);
    ClusterState { name: name.into(), outcome, message }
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
        Step { last: status, metadata: &Metadata::default(), now: Timestamp::from_second(second).unwrap() }
            .after(&findings)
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

    #[test]
    fn a_rolled_back_revision_stays_one_failure_through_later_commits_and_an_outage() {
        let cause = Problem { message: "it crashes".into(), ..Problem::default() };
        let rolled_back = Some(RolledBack { revision: "b".into(), restored: true, cause });
        let held = |findings| Findings { rolled_back: rolled_back.clone(), ..findings };
        let first = after(&after(&Status::default(), applied("a"), 1), held(applied("b")), 2);
        assert_eq!(
            (first.condition(STALLED).unwrap().reason.as_str(), first.applied_revision.as_str()),
            ("RolledBack", "a")
        );
        assert_eq!(after(&first, held(applied("c")), 3).failure, first.failure);

        let down = after(&first, held(Error::new(Reason::Unavailable, "no").into()), 4);
        assert_eq!(down.errors[0].reason, "Unavailable");
        let back = after(&down, held(applied("b")), 5);
        assert_eq!((&back.errors, &back.failure), (&first.errors, &first.failure));
        assert_eq!(after(&back, applied("d"), 6).failure, None);
    }
}
