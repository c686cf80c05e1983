//! What a workload's Pods say about why it is not healthy.

use serde_json::Value;

use super::{condition, explain, is_behind};
use crate::{
    graph::selects,
    meta::items,
    references::{kind_of, text},
};

/// A container that has crashed this often is not just waiting for a neighbour to come up.
const HOPELESS_RESTARTS: i64 = 3;

/// Words in a pull error that show a passing fault of the network or the registry.
const PASSING_PULL_FAULTS: &[&str] = &[
    "timeout",
    "deadline",
    "connection",
    "too many requests",
    "toomanyrequests",
    "qps",
    "unavailable",
    "gateway",
    "eof",
];

/// The labels that tell the revisions of a workload's Pods apart.
const REVISIONS: [&str; 2] = ["pod-template-hash", "controller-revision-hash"];

/// A Pod that is not well.
#[derive(Clone, Debug)]
pub struct Trouble<'a> {
    /// The Pod.
    pub pod: &'a Value,
    /// What is wrong, naming the Pod and the container.
    pub message: String,
    /// Waiting will not mend it.
    pub certain: bool,
}

/// The worst trouble among the Pods of `workload`'s latest revision. `pods` are those of its namespace.
pub fn trouble<'a>(workload: &Value, pods: impl IntoIterator<Item = &'a Value>) -> Option<Trouble<'a>> {
    let own: Vec<&Value> = pods.into_iter().filter(|pod| belongs(pod, workload)).collect();
    let revision = |pod: &'a Value| REVISIONS.map(|label| &pod["metadata"]["labels"][label]);
    let latest = revision(own.iter().max_by_key(|pod| text(&pod["metadata"]["creationTimestamp"]))?);
    // A Job has a limit of its own on retries.
    let retried = kind_of(workload) == ("batch", "Job");
    let troubles = own.into_iter().filter(|pod| revision(pod) == latest).filter_map(|pod| of_pod(pod, retried));
    let worst = troubles.min_by_key(|trouble| (!trouble.certain, text(&trouble.pod["metadata"]["name"])))?;
    Some(Trouble { certain: worst.certain && has_begun(workload), ..worst })
}

/// Whether the revision that the workload asks for has a Pod. Until then, the latest Pods are of the one before.
fn has_begun(workload: &Value) -> bool {
    let updated = ["updatedReplicas", "updatedNumberScheduled"].map(|field| workload["status"][field].as_i64());
    let has_revisions = matches!(kind_of(workload), ("apps", "DaemonSet" | "Deployment" | "StatefulSet"));
    !has_revisions || !is_behind(workload, &workload["status"]) && updated.into_iter().any(|count| count > Some(0))
}

fn belongs(pod: &Value, workload: &Value) -> bool {
    let (metadata, uid) = (&pod["metadata"], &workload["metadata"]["uid"]);
    // A Deployment owns its Pods through ReplicaSets, which are named after it.
    let owns = |owner: &Value| {
        owner["uid"] == *uid
            || workload["kind"] == "Deployment"
                && text(&owner["name"]).rsplit_once('-').is_some_and(|(name, _)| workload["metadata"]["name"] == name)
                && selects(&workload["spec"]["selector"], |key| metadata["labels"][key].as_str())
    };
    metadata["deletionTimestamp"].is_null()
        && (metadata["uid"] == *uid || items(&metadata["ownerReferences"]).iter().any(owns))
}

fn of_pod(pod: &Value, retried: bool) -> Option<Trouble<'_>> {
    let name = text(&pod["metadata"]["name"]);
    let containers =
        ["initContainerStatuses", "containerStatuses"].into_iter().flat_map(|list| items(&pod["status"][list]));
    let worst = containers.filter_map(|container| of_container(container, retried)).min_by_key(|(certain, _)| !certain);
    let (certain, message) = worst.or_else(|| {
        let unmet = ["PodScheduled", "Ready"].into_iter().find_map(|kind| condition(pod, kind, "False"));
        match (text(&pod["status"]["phase"]), unmet) {
            ("Succeeded", _) | ("Running", None) => None,
            (phase, unmet) => Some((false, explain(phase.to_lowercase(), unmet.unwrap_or(&pod["status"])))),
        }
    })?;
    Some(Trouble { pod, message: format!("Pod {name}: {message}"), certain })
}

fn of_container(container: &Value, retried: bool) -> Option<(bool, String)> {
    let name = text(&container["name"]);
    let exit = |state: &Value| {
        let code = state["terminated"]["exitCode"].as_i64().filter(|code| *code != 0)?;
        // The termination message is left out: it is the program's own output, which may hold anything.
        Some(format!("exited with code {code} ({})", state["terminated"]["reason"].as_str().unwrap_or("Error")))
    };
    if let Some(exit) = exit(&container["state"]) {
        return Some((false, format!("container {name} {exit}")));
    }
    let waiting = &container["state"]["waiting"];
    let restarts = container["restartCount"].as_i64().unwrap_or(0);
    let certain = match waiting["reason"].as_str()? {
        "ContainerCreating" | "PodInitializing" => return None,
        "InvalidImageName" | "ErrImageNeverPull" => true,
        "ImagePullBackOff" => {
            let message = text(&waiting["message"]).to_lowercase();
            // What follows the quoted name of the image is the registry's answer.
            !PASSING_PULL_FAULTS.iter().any(|word| message.rsplit('"').next().is_some_and(|cause| cause.contains(word)))
        }
        "CrashLoopBackOff" => !retried && restarts >= HOPELESS_RESTARTS,
        _ => false,
    };
    let mut message = explain(format!("container {name} is waiting"), waiting);
    if let Some(exit) = exit(&container["lastState"]) {
        message = format!("{message}; after {restarts} restarts it last {exit}");
    }
    Some((certain, message))
}
