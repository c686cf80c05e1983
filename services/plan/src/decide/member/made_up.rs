//! The values that the server makes up in a dry run, and that differ in the real write.

use capstan_object::{Id, Path, defaults::UNKNOWN, meta};
use serde_json::Value;

/// Where the server makes up values that differ in the real write.
const ALLOCATED: &[&str] =
    &["/spec/clusterIP", "/spec/clusterIPs/*", "/spec/healthCheckNodePort", "/spec/ports/*/nodePort"];

/// Replaces what the server made up in a dry run by words that say so.
pub fn hide(result: &mut Value, body: &Value, live: Option<&Value>) {
    if Id::of(body).is("", "Service") {
        let patterns = ALLOCATED.iter().filter_map(|pattern| pattern.parse::<Path>().ok());
        for path in patterns.flat_map(|pattern| pattern.expand(result)).collect::<Vec<_>>() {
            let given =
                |value: &Value| [Some(body), live].into_iter().flatten().any(|state| holds(&state["spec"], value));
            if let Some(value) = path.get_mut(result).filter(|value| !given(value)) {
                *value = UNKNOWN.into();
            }
        }
    }
    if live.is_none() {
        let name = meta::text(body, "name").is_empty().then(|| meta::text(result, "name"));
        let words: Vec<_> = name
            .into_iter()
            .chain([meta::text(result, "uid")])
            .filter(|word| !word.is_empty())
            .map(String::from)
            .collect();
        replace_words(result, &words);
    }
}

fn holds(tree: &Value, value: &Value) -> bool {
    match tree {
        Value::Array(items) => items.iter().any(|item| holds(item, value)),
        Value::Object(map) => map.values().any(|child| holds(child, value)),
        leaf => leaf == value,
    }
}

fn replace_words(value: &mut Value, words: &[String]) {
    match value {
        Value::String(text) if words.contains(text) => *text = UNKNOWN.into(),
        Value::Array(items) => items.iter_mut().for_each(|item| replace_words(item, words)),
        Value::Object(map) => map.values_mut().for_each(|child| replace_words(child, words)),
        _ => {}
    }
}
