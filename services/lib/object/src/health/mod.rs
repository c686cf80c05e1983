//! Whether an object has reached the state that its manifest asks for.
//!
//! The rules follow kstatus, but do not pass a Job that has only started, a failed Pod, a load balancer with no
//! address, or a custom resource whose controller has yet to report.

mod built_in;
mod custom;
mod pods;
#[cfg(test)]
mod tests;

pub use capstan_api::apply::v1::Health;
use capstan_api::inspect;
pub use custom::Checks;
pub use pods::{Trouble, trouble};
use serde_json::Value;

use crate::{
    meta::{is_terminating, items},
    references::{kind_of, text},
};

/// An object's health, with the reason if it is not current.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// The health.
    pub health: Health,
    /// Why, for a person.
    pub message: String,
}

impl Verdict {
    const CURRENT: Self = Self { health: Health::Current, message: String::new() };

    /// A verdict with its reason.
    pub fn new(health: Health, message: impl Into<String>) -> Self {
        Self { health, message: message.into() }
    }

    fn in_progress(message: impl Into<String>) -> Self {
        Self::new(Health::InProgress, message)
    }

    fn failed(message: impl Into<String>) -> Self {
        Self::new(Health::Failed, message)
    }
}

/// What a verdict depends on besides the object.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// What the object's kind promises to report.
    pub promise: Promise,
    /// The claim's class binds a volume only once a Pod uses it.
    pub binds_late: bool,
    /// The object is a hook, so a Pod must end and not only be ready.
    pub hook: bool,
}

/// The status that a custom kind's Ready or Available column shows, and that is therefore waited for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Promise {
    /// There is no such column. Objects of the kind may never get a status.
    #[default]
    Nothing,
    /// The column shows some field of the status.
    Status,
    /// The column shows the condition of this type.
    Condition(String),
}

impl Promise {
    /// Reads printer columns: those of a version of a CRD, or the `columnDefinitions` of a Table, which lack the path.
    pub fn of(columns: &Value) -> Self {
        let reports = |column: &&Value| ["ready", "available"].contains(&text(&column["name"]).to_lowercase().as_str());
        let paths: Vec<&str> = items(columns).iter().filter(reports).map(|column| text(&column["jsonPath"])).collect();
        // As in `.status.conditions[?(@.type=="Ready")].status`.
        let shown = |path: &&str| Some(path.strip_prefix(".status.conditions[")?.split(['"', '\'']).nth(1)?.to_owned());
        match paths.iter().find_map(shown) {
            Some(condition) => Self::Condition(condition),
            None if paths.iter().any(|path| path.is_empty() || path.starts_with(".status")) => Self::Status,
            None => Self::Nothing,
        }
    }
}

/// Judges an object.
pub fn judge(object: &Value, facts: &Facts, checks: &Checks) -> Verdict {
    // A Job that cleans up after itself is deleted because it has ended, and still tells how.
    let expired = kind_of(object) == ("batch", "Job") && !object["spec"]["ttlSecondsAfterFinished"].is_null();
    if is_terminating(object) && !expired {
        return Verdict::new(Health::Terminating, holding(object));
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
    match built_in::rule(kind_of(object)) {
        Some(rule) => rule(object, facts),
        None => by_conditions(object, &facts.promise),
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

fn by_conditions(object: &Value, promise: &Promise) -> Verdict {
    let status = &object["status"];
    let wanted = match promise {
        Promise::Condition(kind) => kind,
        Promise::Status if find_condition(object, "Ready").is_none() => "Available",
        _ => "Ready",
    };
    match (find_condition(object, wanted), promise) {
        (Some(found), _) if is_behind(object, found) => {
            Verdict::in_progress(format!("{wanted} is of an older generation"))
        }
        (Some(found), _) if found["status"] == "True" => Verdict::CURRENT,
        (Some(found), _) => Verdict::in_progress(describe(found)),
        (None, Promise::Condition(_)) => Verdict::in_progress(format!("no controller has reported {wanted} yet")),
        (None, Promise::Status) if status.as_object().is_none_or(|fields| fields.is_empty()) => {
            Verdict::in_progress("no controller has reported a status yet")
        }
        (None, Promise::Status) if status["ready"] == false => Verdict::in_progress("it is not ready"),
        (None, _) => Verdict::CURRENT,
    }
}

/// Whether a status, or a condition, describes an earlier generation of the object.
fn is_behind(object: &Value, report: &Value) -> bool {
    let generations = report["observedGeneration"].as_i64().zip(object["metadata"]["generation"].as_i64());
    generations.is_some_and(|(observed, generation)| observed < generation)
}

fn find_condition<'a>(object: &'a Value, kind: &str) -> Option<&'a Value> {
    items(&object["status"]["conditions"]).iter().find(|condition| condition["type"] == kind)
}

fn condition<'a>(object: &'a Value, kind: &str, status: &str) -> Option<&'a Value> {
    find_condition(object, kind).filter(|condition| condition["status"] == status)
}

fn describe(condition: &Value) -> String {
    explain(format!("{} is {}", text(&condition["type"]), text(&condition["status"])), condition)
}

/// Adds the `reason` and `message` of a condition or a state, where it has them.
fn explain(start: String, report: &Value) -> String {
    let parts = [text(&report["reason"]), text(&report["message"]).trim()];
    parts.into_iter().filter(|part| !part.is_empty()).fold(start, |whole, part| format!("{whole}: {part}"))
}
