use serde_json::{Value, json};

use crate::health::*;

pub fn object(api_version: &str, kind: &str, spec: Value, status: Value) -> Value {
    let metadata = json!({"name": "web", "uid": "u", "generation": 2});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": status})
}

pub fn having(kind: &str, status: &str) -> Value {
    json!({"conditions": [{"type": kind, "status": status}]})
}

pub fn health(object: &Value, facts: Facts) -> Health {
    judge(object, &facts, &Checks::default()).health
}

/// Conditions written as `Type=Status/Reason@generation`, parted by spaces.
pub fn conditions(written: &str) -> Value {
    let condition = |written: &str| {
        let (written, generation) =
            written.split_once('@').map_or((written, None), |(rest, at)| (rest, at.parse::<i64>().ok()));
        let (kind, state) = written.split_once('=').unwrap();
        let (status, reason) = state.split_once('/').unwrap_or((state, ""));
        json!({"type": kind, "status": status, "reason": reason, "observedGeneration": generation})
    };
    json!({"conditions": written.split(' ').map(condition).collect::<Vec<_>>()})
}
