//! The order in which checks and rules are asked.

use capstan_api::inspect;
use serde_json::Value;

use super::{
    built_in,
    custom::Checks,
    facts::Facts,
    general,
    kinds::row_for,
    status::{condition, describe, is_behind},
    verdict::{Health, Verdict},
};
use crate::{
    is_built_in,
    meta::{is_terminating, items},
    references::{kind_of, text},
};

/// Judges an object.
pub fn judge(object: &Value, facts: &Facts, checks: &Checks) -> Verdict {
    let (group, kind) = kind_of(object);
    // A Job that cleans up after itself is deleted because it has ended, and still tells how.
    let expired = (group, kind) == ("batch", "Job") && !object["spec"]["ttlSecondsAfterFinished"].is_null();
    if is_terminating(object) && !expired {
        return Verdict::new(Health::Terminating, holding(object));
    }
    let row = row_for(group, kind);
    // Such an object keeps whatever status it was born with.
    if row.is_some_and(|row| row.exempts(object)) {
        return checks.judge(object).unwrap_or(Verdict::CURRENT);
    }
    if is_behind(object, &object["status"]) {
        return Verdict::in_progress("its controller has not seen the latest change");
    }
    if let Some(verdict) = checks.judge(object).or_else(|| of_cluster_api(object)) {
        return verdict;
    }
    if let Some(reconciling) = condition(object, "Reconciling", "True") {
        return Verdict::in_progress(describe(reconciling));
    }
    if let Some(stalled) = condition(object, "Stalled", "True").filter(|stalled| !is_behind(object, stalled)) {
        return Verdict::failed(describe(stalled));
    }
    match (built_in::rule((group, kind)), row) {
        (Some(rule), _) => rule(object, facts),
        (None, Some(row)) => row.judge(object, &facts.promise),
        (None, None) if is_built_in(group) => Verdict::CURRENT,
        (None, None) => general::judge(object, &facts.promise),
    }
}

fn of_cluster_api(object: &Value) -> Option<Verdict> {
    let capstan_capi::Health { verdict, why } = capstan_capi::judge(object)?;
    Some(match verdict {
        inspect::v1::Verdict::Well => Verdict::CURRENT,
        inspect::v1::Verdict::Failed => Verdict::failed(why),
        _ => Verdict::in_progress(why),
    })
}

/// What keeps a deleted object in the cluster.
pub fn holding(object: &Value) -> String {
    let finalizers = [&object["metadata"]["finalizers"], &object["spec"]["finalizers"]];
    let finalizers: Vec<&str> = finalizers.into_iter().flat_map(items).map(text).collect();
    let mut message = match finalizers.as_slice() {
        [] => return "it is shutting down".into(),
        [finalizer] => format!("it is held by the finalizer {finalizer}"),
        _ => format!("it is held by the finalizers {}", finalizers.join(", ")),
    };
    if let Some(remaining) = condition(object, "NamespaceFinalizersRemaining", "True") {
        message = format!("{message}: {}", text(&remaining["message"]));
    }
    message
}
