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
            let is_given = [Some(body), live].into_iter().flatten().any(|state| gives(&state["spec"], &path, result));
            if let Some(value) = path.get_mut(result).filter(|_| !is_given) {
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

/// Whether a Service's `spec` has the value that `result` has at `path`, for the same purpose. A dry run makes up the
/// first value of each range, even if that is taken.
fn gives(spec: &Value, path: &Path, result: &Value) -> bool {
    let Some(value) = path.get(result) else { return true };
    match path.parent().get(result).filter(|holder| holder.get("nodePort").is_some()) {
        Some(port) => meta::items(&spec["ports"])
            .iter()
            .any(|own| own["nodePort"] == *value && (own["name"] == port["name"] || own["port"] == port["port"])),
        None => {
            [&spec["clusterIP"], &spec["healthCheckNodePort"]].contains(&value)
                || meta::items(&spec["clusterIPs"]).contains(value)
        }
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
