//! Which Machines of a KubeadmControlPlane a new `kubeadmConfigSpec` replaces.

use serde_json::Value;

use super::effect::Takes;

/// Settings that are changed in place, or matter only to the next Machine that joins.
const NO_ROLLOUT: [&str; 6] = [
    "/clusterConfiguration/apiServer/timeoutForControlPlane",
    "/clusterConfiguration/controlPlaneEndpoint",
    "/clusterConfiguration/dns",
    "/initConfiguration/timeouts/controlPlaneComponentHealthCheckSeconds",
    "/joinConfiguration/discovery",
    "/joinConfiguration/timeouts/controlPlaneComponentHealthCheckSeconds",
];
/// Values that are the same as none.
const DEFAULTS: [(&str, &str); 3] = [
    ("/format", "cloud-config"),
    ("/initConfiguration/nodeRegistration/imagePullPolicy", "IfNotPresent"),
    ("/joinConfiguration/nodeRegistration/imagePullPolicy", "IfNotPresent"),
];
/// What `initConfiguration` and `joinConfiguration` have in common.
const SHARED: [&str; 4] = ["nodeRegistration", "patches", "skipPhases", "timeouts"];

pub(super) fn takes(before: &Value, after: &Value) -> Option<Takes<'static>> {
    let ([common_before, init_before, join_before], [common, init, join]) = (parts(before), parts(after));
    // The first Machine stays if it matches either of the two.
    let matches_join = SHARED.iter().all(|key| init_before[key] == join[key])
        && init_before["localAPIEndpoint"] == join["controlPlane"]["localAPIEndpoint"];
    match (init_before != init && !matches_join, join_before != join) {
        _ if common_before != common => Some(Takes::All),
        (true, true) => Some(Takes::All),
        (true, false) => Some(Takes::Founder),
        (false, true) => Some(Takes::Joined),
        (false, false) => None,
    }
}

/// What counts for all Machines, for the first, and for the others.
fn parts(spec: &Value) -> [Value; 3] {
    let mut spec = spec.clone();
    let defaults = DEFAULTS.iter().filter(|(path, default)| spec.pointer(path).is_some_and(|it| it == default));
    for path in defaults.map(|row| row.0).chain(NO_ROLLOUT).collect::<Vec<_>>() {
        spec.pointer_mut(path).map(Value::take);
    }
    let mut take = |path| spec.pointer_mut(path).map(Value::take).unwrap_or_default();
    let (init, join) = (take("/initConfiguration"), take("/joinConfiguration"));
    [spec, init, join].map(without_empty)
}

/// Empty is the same as absent, except that an empty list of taints turns off kubeadm's own.
fn without_empty(value: Value) -> Value {
    let value = match value {
        Value::Object(fields) => {
            let field = |(key, value): (String, Value)| {
                let value = if key == "taints" { value } else { without_empty(value) };
                (!value.is_null()).then_some((key, value))
            };
            Value::Object(fields.into_iter().filter_map(field).collect())
        }
        Value::Array(items) => items.into_iter().map(without_empty).collect(),
        scalar => scalar,
    };
    let empty = value.as_object().is_some_and(|it| it.is_empty()) || value.as_array().is_some_and(Vec::is_empty);
    if empty || value == "" { Value::Null } else { value }
}
