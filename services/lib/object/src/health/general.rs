//! The conventions that most operators keep: conditions, phases, flags and counts.
//!
//! Each sign speaks for the object, against it, or not at all. One that speaks against it decides.

use serde_json::Value;

use super::{
    facts::Promise,
    status::{conditions, describe, explain, failure, find_condition, is, is_behind, number, scalar, select, unmet},
    verdict::{Health, Verdict},
    words::{self, Sense},
};
use crate::{meta::items, references::text};

/// The conditions that sum the others up, the likeliest first.
const SUMMARIES: &[&str] = &["Ready", "Available"];
/// The conditions that count beside a summary: an object can be ready in its old form while the new one fails.
const BESIDE_SUMMARY: &[&str] = &["Degraded", "Error", "Failed", "Healthy", "Progressing", "Reconciled", "Synced"];
/// So do those whose type ends in one of these.
const CHANGING: &[&str] = &["Updating", "Upgrading"];
const PHASES: &[&str] = &["phase", "state", "status", "health", "health.status", "currentState", "currentStatus"];
const FLAGS: &[&str] = &["ready", "healthy", "readyToUse"];
/// The lists in which Gateway API, and the policies that follow it, have a report for each thing attached to.
const ATTACHMENTS: &[&str] = &["parents", "ancestors"];

/// Judges an object by the conventions alone.
pub(super) fn judge(object: &Value, promise: &Promise) -> Verdict {
    let status = &object["status"];
    let promised = match promise {
        Promise::Condition(kind) => Some(kind.as_str()),
        _ => None,
    };
    let summary = promised.or_else(|| summary(status));
    let phases =
        || PHASES.iter().flat_map(|path| select(status, path).into_iter().map(move |value| (*path, text(value))));
    let phases = || phases().filter(|(_, phase)| !phase.is_empty());

    let signs = [
        of_conditions(object, status, summary),
        weigh(phases().map(|(path, phase)| of_phase(status, path, phase))),
        weigh(FLAGS.iter().map(|flag| of_flag(status, flag))),
        of_counts(object).filter(|_| summary != Some("Ready")),
        weigh(ATTACHMENTS.iter().map(|list| of_attachments(object, items(&status[list])))),
    ];
    // In a phase such as Paused or Stopped, the lesser signs may be left over from before.
    let is_obscure = summary.is_none() && phases().next().is_some() && signs[1].is_none();
    match weigh(signs) {
        Some(verdict) if verdict.health != Health::Current || !is_obscure => verdict,
        _ if *promise == Promise::Status && is_blank(status) => Verdict::in_progress(NO_STATUS),
        _ => Verdict::unchecked(),
    }
}

pub(super) const NO_STATUS: &str = "no controller has reported a status yet";

pub(super) fn is_blank(status: &Value) -> bool {
    status.as_object().is_none_or(|fields| fields.is_empty())
}

/// The worst of the signs that speak.
pub(super) fn weigh(signs: impl IntoIterator<Item = Option<Verdict>>) -> Option<Verdict> {
    signs.into_iter().flatten().min_by_key(|sign| (sign.health != Health::Failed, sign.health == Health::Current))
}

fn summary(report: &Value) -> Option<&'static str> {
    SUMMARIES.iter().copied().find(|kind| find_condition(report, kind).is_some())
}

/// What a report's conditions say, with `summary` as the one that must be true.
pub(super) fn of_conditions(object: &Value, report: &Value, summary: Option<&str>) -> Option<Verdict> {
    let lead = summary.map(|kind| unmet(object, report, kind).unwrap_or(Verdict::CURRENT));
    let is_summed_up = summary.is_some_and(|kind| find_condition(report, kind).is_some());
    let counts = |condition: &&Value| {
        let kind = text(&condition["type"]);
        let is_latest = find_condition(report, kind).is_some_and(|latest| std::ptr::eq(latest, *condition));
        is_latest && (!is_summed_up || BESIDE_SUMMARY.contains(&kind) || CHANGING.iter().any(|end| kind.ends_with(end)))
    };
    let counted = || conditions(report).iter().filter(counts);
    let others = weigh(counted().filter(|it| !is_behind(object, it)).map(|it| of_condition(object, it)));
    // Some controllers leave a condition alone while it does not change, so old ones matter only if none is new.
    let is_outdated = !is_summed_up && counted().next().is_some() && counted().all(|it| is_behind(object, it));
    let outdated = is_outdated.then(|| Verdict::in_progress("its conditions are of an older generation"));
    // A summary that is there names the cause best. One that is not says less than the others.
    weigh(if is_summed_up { [lead, others, None] } else { [others, outdated, lead] })
}

fn of_condition(object: &Value, condition: &Value) -> Option<Verdict> {
    let reason = text(&condition["reason"]);
    if reason == "ProgressDeadlineExceeded" && condition["type"] == "Progressing" && is(condition, "False") {
        return Some(failure(object, condition, describe(condition)));
    }
    match (words::of_condition(text(&condition["type"]))?, is(condition, "True")) {
        // A job can be complete because it has failed.
        (Sense::Good, true) if words::of_condition(reason) != Some(Sense::Bad) => Some(Verdict::CURRENT),
        (Sense::Busy, true) if words::is_over(reason) => None,
        (Sense::Bad | Sense::Busy, false) => None,
        _ => Some(Verdict::in_progress(describe(condition))),
    }
}

fn of_phase(status: &Value, path: &str, phase: &str) -> Option<Verdict> {
    Some(match words::of_phase(phase)? {
        Sense::Good => Verdict::CURRENT,
        Sense::Busy | Sense::Bad => Verdict::in_progress(explain(format!("status.{path} is {phase}"), status)),
    })
}

fn of_flag(status: &Value, flag: &str) -> Option<Verdict> {
    let is_set: bool = scalar(&status[flag]).to_lowercase().parse().ok()?;
    Some(if is_set {
        Verdict::CURRENT
    } else {
        Verdict::in_progress(explain(format!("status.{flag} is false"), status))
    })
}

fn of_counts(object: &Value) -> Option<Verdict> {
    let status = &object["status"];
    let ready = [&status["readyReplicas"], &status["availableReplicas"]].into_iter().find_map(number)?;
    let wanted =
        [&status["desiredReplicas"], &object["spec"]["replicas"], &status["replicas"]].into_iter().find_map(number)?;
    Some(if ready < wanted {
        Verdict::in_progress(format!("{ready} of {wanted} replicas are ready"))
    } else {
        Verdict::CURRENT
    })
}

/// Each parent must accept the object. The report of a parent that an earlier spec named may stay for good.
pub(super) fn of_attachments(object: &Value, reports: &[Value]) -> Option<Verdict> {
    let is_outdated = |report: &&Value| find_condition(report, "Accepted").is_some_and(|it| is_behind(object, it));
    let judge = |report: &Value| {
        let mut verdict = weigh([unmet(object, report, "Accepted"), of_conditions(object, report, None)])?;
        let parent = [&report["parentRef"], &report["ancestorRef"]].into_iter().find_map(|it| it["name"].as_str());
        if let Some(parent) = parent.filter(|_| verdict.health != Health::Current) {
            verdict.message = format!("at {parent}: {}", verdict.message);
        }
        Some(verdict)
    };
    // Other projects use these names for lists of other things.
    let reports = || reports.iter().filter(|report| report.get("conditions").is_some());
    weigh(reports().filter(|report| !is_outdated(report)).map(judge)).or_else(|| judge(reports().next()?))
}
