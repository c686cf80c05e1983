//! Guesses how the server stores a value: with defaults filled in, and quantities in a canonical form.

use serde_json::Value;

use crate::{path::key_text, schema::Place};

/// Common defaults of built-in kinds, which their schemas do not name.
const DEFAULTS: &[(&str, &str)] = &[
    ("allocateLoadBalancerNodePorts", "true"),
    ("apiGroup", "rbac.authorization.k8s.io"),
    ("apiVersion", "v1"),
    ("defaultMode", "420"),
    ("divisor", "0"),
    ("dnsPolicy", "ClusterFirst"),
    ("externalTrafficPolicy", "Cluster"),
    ("failureThreshold", "3"),
    ("imagePullPolicy", "IfNotPresent"),
    ("internalTrafficPolicy", "Cluster"),
    ("kind", "PersistentVolumeClaim"),
    ("maxSurge", "25%"),
    ("maxUnavailable", "25%"),
    ("partition", "0"),
    ("periodSeconds", "10"),
    ("podManagementPolicy", "OrderedReady"),
    ("progressDeadlineSeconds", "600"),
    ("protocol", "TCP"),
    ("replicas", "1"),
    ("restartPolicy", "Always"),
    ("revisionHistoryLimit", "10"),
    ("schedulerName", "default-scheduler"),
    ("scheme", "HTTP"),
    ("scope", "*"),
    ("securityContext", "{}"),
    ("service", ""),
    ("sessionAffinity", "None"),
    ("status", r#"{"phase":"Pending"}"#),
    ("successThreshold", "1"),
    ("terminationGracePeriodSeconds", "30"),
    ("terminationMessagePath", "/dev/termination-log"),
    ("terminationMessagePolicy", "File"),
    ("timeoutSeconds", "1"),
    ("type", "ClusterIP"),
    ("type", "Opaque"),
    ("type", "RollingUpdate"),
    ("volumeMode", "Filesystem"),
    ("whenDeleted", "Retain"),
    ("whenScaled", "Retain"),
];
/// The structs that the server makes where a manifest has none.
const MADE: &[&str] = &["persistentVolumeClaimRetentionPolicy", "rollingUpdate", "strategy", "updateStrategy"];

/// The maps whose values are quantities, which the server stores in a canonical form.
pub(super) const QUANTITY_MAPS: &[&str] =
    &["capacity", "default", "defaultRequest", "hard", "limits", "max", "min", "requests"];

pub(super) fn is_empty(value: &Value) -> bool {
    value.as_object().is_some_and(|map| map.is_empty()) || value.as_array().is_some_and(Vec::is_empty)
}

/// Fills in the defaults that a schema names. Those of built-in kinds name few, and else give Go's zero value.
pub(super) fn fill_defaults(value: &mut Value, place: Place<'_>, custom: bool) {
    match value {
        Value::Object(map) => {
            for (key, default) in place.defaults().filter(|(_, default)| custom || !is_zero(default)) {
                map.entry(key).or_insert_with(|| default.clone());
            }
            // A Pod's spec repeats its account under an older name.
            if let Some(name) = map.get("serviceAccountName").filter(|_| !custom && place.declares("serviceAccount")) {
                map.insert("serviceAccount".into(), name.clone());
            }
            map.iter_mut().for_each(|(key, value)| fill_defaults(value, place.field(key), custom));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill_defaults(item, place.item(), custom)),
        _ => {}
    }
}

fn is_zero(value: &Value) -> bool {
    is_empty(value) || value == "" || value == 0 || value == false
}

/// Whether a field of a built-in kind would most likely come back as it is, if it were removed.
pub(super) fn is_default(key: &str, value: &Value) -> bool {
    match value.as_object().filter(|_| MADE.contains(&key)) {
        Some(fields) => fields.iter().all(|(key, value)| is_default(key, value)),
        None => DEFAULTS.contains(&(key, &key_text(value))),
    }
}

/// Whether `stored` is what the server makes of `sent`, in a built-in kind.
pub(super) fn is_same(stored: &Value, sent: &Value, quantities: bool) -> bool {
    match (stored, sent) {
        (Value::Object(stored), Value::Object(sent)) => {
            stored.iter().all(|(key, value)| sent.contains_key(key) || is_default(key, value) || is_empty(value))
                && sent.iter().all(|(key, value)| match stored.get(key) {
                    Some(known) => is_same(known, value, quantities || QUANTITY_MAPS.contains(&key.as_str())),
                    None => value.is_null() || value == "" || is_empty(value),
                })
        }
        (Value::Array(stored), Value::Array(sent)) => {
            stored.len() == sent.len() && stored.iter().zip(sent).all(|(a, b)| is_same(a, b, quantities))
        }
        _ if quantities && let Some((a, b)) = quantity(stored).zip(quantity(sent)) => (a - b).abs() <= a.abs() * 1e-12,
        _ => stored == sent,
    }
}

fn quantity(value: &Value) -> Option<f64> {
    let text = key_text(value);
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let power = |letters: &str, letter: char| letters.find(letter).map(|index| index as i32);
    let factor = match text[number.len()..].chars().collect::<Vec<_>>()[..] {
        [] => 1.0,
        [letter, 'i'] => 1024f64.powi(power(" KMGTPE", letter)?),
        [letter] => 1000f64.powi(power("num kMGTPE", letter)? - 3),
        _ => return None,
    };
    Some(number.parse::<f64>().ok()? * factor)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn canonical_quantities_and_defaults_are_no_change() {
        let stored = json!([{"protocol": "TCP", "requests": {"cpu": "100m", "memory": "1Gi"}}]);
        assert!(is_same(&stored, &json!([{"requests": {"cpu": 0.1, "memory": "1024Mi"}}]), false));
        assert!(!is_same(&stored, &json!([{"requests": {"cpu": 0.1, "memory": "1G"}}]), false));
        assert!(!is_same(&json!("1000m"), &json!("1"), false));
    }
}
