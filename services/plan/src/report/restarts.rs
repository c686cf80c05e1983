//! Which changes replace running Pods.

use capstan_object::{meta, pod_template};
use serde_json::Value;

use crate::decide::decision::Action;

/// Whether going from one state to the other replaces running Pods.
pub fn restarts_pods(action: &Action, before: &Value, after: &Value) -> bool {
    let (Some(old), Some(new), spec) = (pod_template(before), pod_template(after), &after["spec"]) else {
        return false;
    };
    let images =
        |pod: &Value| meta::items(&pod["spec"]["containers"]).iter().map(|c| c["image"].clone()).collect::<Vec<_>>();
    let running = before["spec"]["replicas"] != 0 && spec["replicas"] != 0;
    match (action, after["kind"].as_str().unwrap_or_default()) {
        (Action::Recreate(_), kind) => running && kind != "PodTemplate",
        (Action::Update(_), "Pod") => images(old) != images(new),
        (Action::Update(_), "Deployment" | "StatefulSet" | "DaemonSet" | "Rollout") => {
            running && old != new && spec["paused"] != true && spec["updateStrategy"]["type"] != "OnDelete"
        }
        _ => false,
    }
}
