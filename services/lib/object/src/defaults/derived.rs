//! The defaults that follow from other fields. Most take the map that holds the field, and the whole object.

use serde_json::{Map, Value, json};

use crate::meta;

/// What stands for a value that the server makes up.
pub const UNKNOWN: &str = "(known after apply)";

pub(super) fn unknown() -> Value {
    UNKNOWN.into()
}

pub(super) fn empty() -> Value {
    json!({})
}

/// For a field that admission or a controller may fill in.
pub(super) fn given_later(_: &Value, _: &Value) -> Option<Value> {
    None
}

pub(super) fn name(_: &Value, object: &Value) -> Option<Value> {
    Some(object["metadata"].get("name").cloned().unwrap_or_else(unknown))
}

pub(super) fn finalizers(spec: &Value, _: &Value) -> Option<Value> {
    let (given, own) = (meta::items(&spec["finalizers"]), json!("kubernetes"));
    Some(given.iter().chain(Some(&own).filter(|own| !given.contains(own))).cloned().collect())
}

pub(super) fn pull_policy(image: &Value) -> Option<Value> {
    let image = image.as_str().unwrap_or_default();
    let (name, digest) = image.split_once('@').map_or((image, None), |(name, digest)| (name, Some(digest)));
    let is_latest = match name.rsplit('/').next()?.split_once(':') {
        Some((_, tag)) => tag == "latest",
        // A name that the server cannot read has no tag to it.
        None => digest.is_none() && !name.is_empty() && !name.starts_with('/') && !name.contains(char::is_uppercase),
    };
    Some(if is_latest { "Always" } else { "IfNotPresent" }.into())
}

pub(super) fn host_port(port: &Value, pod: &Value) -> Option<Value> {
    port.get("containerPort").filter(|_| pod["spec"]["hostNetwork"] == true).cloned()
}

pub(super) fn empty_dir(volume: &Value, _: &Value) -> Option<Value> {
    volume.as_object()?.iter().all(|(key, source)| key == "name" || source.is_null()).then(empty)
}

/// Each key of these maps, with its value from the first that has it.
pub(super) fn first_of(holder: &Value, maps: &[&str]) -> Option<Value> {
    let entries = maps.iter().rev().filter_map(|map| holder[map].as_object()).flatten();
    let all: Map<_, _> = entries.map(|(key, value)| (key.clone(), value.clone())).collect();
    (!all.is_empty()).then(|| all.into())
}

pub(super) fn limit(limit: &Value, maps: &[&str]) -> Option<Value> {
    first_of(limit, if limit["type"] == "Container" { maps } else { &maps[..1] })
}

pub(super) fn rolling_update(strategy: &Value, _: &Value) -> Option<Value> {
    (strategy["type"] == "RollingUpdate").then(empty)
}

pub(super) fn replacement_policy(spec: &Value, _: &Value) -> Option<Value> {
    Some(if spec["podFailurePolicy"].is_null() { "TerminatingOrFailed" } else { "Failed" }.into())
}

pub(super) fn uid_label(object: &Value) -> Option<Value> {
    (object["spec"]["manualSelector"] != true).then(unknown)
}

pub(super) fn name_label(labels: &Value, object: &Value) -> Option<Value> {
    uid_label(object).and(name(labels, object))
}

pub(super) fn has_address(spec: &Value) -> bool {
    spec["type"] != "ExternalName"
}

pub(super) fn is_exposed(spec: &Value) -> bool {
    has_address(spec) && (spec["type"] != "ClusterIP" || !meta::items(&spec["externalIPs"]).is_empty())
}

pub(super) fn affinity(spec: &Value, _: &Value) -> Option<Value> {
    let given = spec.get("sessionAffinityConfig").filter(|given| !given.is_null());
    (spec["sessionAffinity"] == "ClientIP").then(|| given.cloned().unwrap_or_else(empty))
}

pub(super) fn cluster_ips(spec: &Value, _: &Value) -> Option<Value> {
    has_address(spec).then(|| json!([spec["clusterIP"]]))
}

fn is_unrouted(spec: &Value) -> bool {
    spec["clusterIP"] == "None" && spec["selector"].as_object().is_none_or(Map::is_empty)
}

/// A Service keeps its families only through its addresses, so one that has none gets the cluster's again.
pub(super) fn headless_families(spec: &Value, _: &Value) -> Option<Value> {
    (spec["clusterIP"] == "None").then(unknown)
}

/// A Service that the cluster does not route may have both families, whichever the cluster has.
pub(super) fn families(spec: &Value, _: &Value) -> Option<Value> {
    match meta::items(&spec["ipFamilies"]) {
        [first] if is_unrouted(spec) && spec["ipFamilyPolicy"] != "SingleStack" => {
            Some(json!([first, if first == "IPv4" { "IPv6" } else { "IPv4" }]))
        }
        _ => of_its_stacks(spec, "ipFamilies"),
    }
}

/// A Service that comes down to a single stack gives up its second family and address.
pub(super) fn of_its_stacks(spec: &Value, key: &str) -> Option<Value> {
    match meta::items(&spec[key]) {
        [first, _] if spec["ipFamilyPolicy"] == "SingleStack" => Some(json!([first])),
        _ => spec.get(key).cloned(),
    }
}

pub(super) fn family_policy(spec: &Value, _: &Value) -> Option<Value> {
    has_address(spec).then(|| if is_unrouted(spec) { "RequireDualStack" } else { "SingleStack" }.into())
}

pub(super) fn health_check_port(spec: &Value, _: &Value) -> Option<Value> {
    (spec["type"] == "LoadBalancer" && spec["externalTrafficPolicy"] == "Local").then(unknown)
}

pub(super) fn node_port(_: &Value, service: &Value) -> Option<Value> {
    let spec = &service["spec"];
    let is_balanced = spec["type"] == "LoadBalancer" && spec["allocateLoadBalancerNodePorts"] != false;
    (spec["type"] == "NodePort" || is_balanced).then(unknown)
}

pub(super) fn policy_types(spec: &Value, _: &Value) -> Option<Value> {
    Some(if meta::items(&spec["egress"]).is_empty() { json!(["Ingress"]) } else { json!(["Ingress", "Egress"]) })
}

pub(super) fn metrics(_: &Value, autoscaler: &Value) -> Option<Value> {
    let resource = json!({"name": "cpu", "target": {"averageUtilization": 80, "type": "Utilization"}});
    (autoscaler["apiVersion"] != "autoscaling/v1").then(|| json!([{"resource": resource, "type": "Resource"}]))
}
