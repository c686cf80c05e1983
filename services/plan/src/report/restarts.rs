//! Which changes replace running Pods.

use capstan_object::{meta, pod_template};
use serde_json::Value;

use crate::decide::decision::Action;

/// Whether going from one state to the other replaces running Pods.
pub fn restarts_pods(action: &Action, before: &Value, after: &Value) -> bool {
    match action {
        Action::Recreate(_) => replaces_pods(before, after),
        Action::Update(_) => updates_pods(before, after),
        _ => false,
    }
}

fn is_running(before: &Value, after: &Value) -> bool {
    before["spec"]["replicas"] != 0 && after["spec"]["replicas"] != 0
}

/// Whether a recreate does.
pub fn replaces_pods(before: &Value, after: &Value) -> bool {
    pod_template(before).and(pod_template(after)).is_some()
        && is_running(before, after)
        && after["kind"] != "PodTemplate"
}

/// Whether an update does.
pub fn updates_pods(before: &Value, after: &Value) -> bool {
    let (Some(old), Some(new), spec) = (pod_template(before), pod_template(after), &after["spec"]) else {
        return false;
    };
    let images =
        |pod: &Value| meta::items(&pod["spec"]["containers"]).iter().map(|c| c["image"].clone()).collect::<Vec<_>>();
    match after["kind"].as_str().unwrap_or_default() {
        "Pod" => images(old) != images(new),
        "Deployment" | "StatefulSet" | "DaemonSet" | "Rollout" => {
            let rolls = spec["paused"] != true && spec["updateStrategy"]["type"] != "OnDelete";
            is_running(before, after) && old != new && rolls
        }
        _ => false,
    }
}
