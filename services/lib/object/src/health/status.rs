//! Reads conditions, fields and generations out of a status.
//!
//! A *report* is what holds conditions or an `observedGeneration`: a status, a part of one, or a condition.

use std::borrow::Cow;

use serde_json::Value;

use super::verdict::Verdict;
use crate::{meta::items, references::text};

/// A whole number, also where it is written as a string.
pub(super) fn number(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

/// Whether a report describes an earlier generation of the object.
pub(super) fn is_behind(object: &Value, report: &Value) -> bool {
    let generations = number(&report["observedGeneration"]).zip(object["metadata"]["generation"].as_i64());
    generations.is_some_and(|(observed, generation)| observed < generation)
}

/// A failure, if the report is sure to be about the present spec. If not, the latest change may be the very mend.
pub(super) fn failure(object: &Value, report: &Value, message: String) -> Verdict {
    let generation = object["metadata"]["generation"].as_i64().unwrap_or(1);
    let observed = [report, &object["status"]].into_iter().find_map(|report| number(&report["observedGeneration"]));
    if generation == 1 || observed == Some(generation) {
        Verdict::failed(message)
    } else {
        Verdict::in_progress(message)
    }
}

/// The values at a dotted path, in which `*` stands for each item of a list or a map. What is absent is null.
pub(super) fn select<'a>(object: &'a Value, path: &str) -> Vec<&'a Value> {
    path.split('.').fold(vec![object], |found, step| {
        let below = |value: &'a Value| match (step, value) {
            ("*", Value::Object(fields)) => fields.values().collect(),
            ("*", _) => items(value).iter().collect(),
            _ => vec![&value[step]],
        };
        found.into_iter().flat_map(below).collect()
    })
}

/// A string, a number or a boolean as text. All else is empty.
pub(super) fn scalar(value: &Value) -> Cow<'_, str> {
    if value.is_boolean() || value.is_number() { value.to_string().into() } else { text(value).into() }
}

pub(super) fn conditions(report: &Value) -> &[Value] {
    items(&report["conditions"])
}

/// The condition of a type. Where a controller appends and never replaces, the last is the latest.
pub(super) fn find_condition<'a>(report: &'a Value, kind: &str) -> Option<&'a Value> {
    conditions(report).iter().rfind(|condition| condition["type"] == kind)
}

/// Whether a condition has this status, in any spelling.
pub(super) fn is(condition: &Value, status: &str) -> bool {
    scalar(&condition["status"]).eq_ignore_ascii_case(status)
}

pub(super) fn condition<'a>(object: &'a Value, kind: &str, status: &str) -> Option<&'a Value> {
    find_condition(&object["status"], kind).filter(|condition| is(condition, status))
}

/// Why a report's condition is not true of the present spec.
pub(super) fn unmet(object: &Value, report: &Value, kind: &str) -> Option<Verdict> {
    Some(Verdict::in_progress(match find_condition(report, kind) {
        None => format!("no controller has reported {kind} yet"),
        Some(found) if is_behind(object, found) => format!("{kind} is of an older generation"),
        Some(found) if is(found, "True") => return None,
        Some(found) => describe(found),
    }))
}

pub(super) fn describe(condition: &Value) -> String {
    explain(format!("{} is {}", text(&condition["type"]), scalar(&condition["status"])), condition)
}

/// Adds the `reason` and `message` of a condition or a state, where it has them.
pub(super) fn explain(start: String, report: &Value) -> String {
    let parts = [text(&report["reason"]), text(&report["message"]).trim()];
    parts.into_iter().filter(|part| !part.is_empty()).fold(start, |whole, part| format!("{whole}: {part}"))
}
