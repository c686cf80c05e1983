//! What a workload's Pods say about why it is not healthy.

use serde_json::Value;

use super::status::{condition, explain, is_behind};
use crate::{
    meta::{annotation, is_terminating, items, label},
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

const REVISION: &str = "deployment.kubernetes.io/revision";
const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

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

/// The worst trouble among the Pods of the revision that `workload` asks for. `near` has the Pods that may be its own
/// and, for a Deployment, such ReplicaSets.
pub fn trouble<'a>(workload: &Value, near: &[&'a Value]) -> Option<Trouble<'a>> {
    if is_behind(workload, &workload["status"]) {
        return None;
    }
    let kind = kind_of(workload);
    let is_current = |set: &&&Value| owns(workload, set) && annotation(set, REVISION) == annotation(workload, REVISION);
    let owner = if kind == ("apps", "Deployment") { near.iter().find(is_current)? } else { workload };
    let is_latest = |pod: &Value| match kind {
        ("apps", "StatefulSet") => {
            label(pod, "controller-revision-hash") == workload["status"]["updateRevision"].as_str()
        }
        ("apps", "DaemonSet") => label(pod, "pod-template-generation") == annotation(workload, TEMPLATE_GENERATION),
        _ => true,
    };
    let is_own = |pod: &&&Value| owns(owner, pod) || pod["metadata"]["uid"] == owner["metadata"]["uid"];
    let pods = near.iter().filter(is_own).filter(|pod| pod["kind"] == "Pod" && !is_terminating(pod));
    let (latest, earlier): (Vec<&Value>, Vec<&Value>) = pods.copied().partition(|pod| is_latest(pod));
    // A Job has a limit of its own on retries.
    let troubles = latest.into_iter().filter_map(|pod| of_pod(pod, kind == ("batch", "Job")));
    let worst = troubles.min_by_key(|trouble| (!trouble.certain, text(&trouble.pod["metadata"]["name"])));
    let worst = worst.or_else(|| earlier.into_iter().filter(|_| kind == ("apps", "StatefulSet")).find_map(stuck))?;
    // With the Recreate strategy, a Deployment names the old revision until that has no Pod left.
    let begun = kind != ("apps", "Deployment") || workload["status"]["updatedReplicas"].as_i64() > Some(0);
    Some(Trouble { certain: worst.certain && begun, ..worst })
}

/// A StatefulSet waits for a Pod to be ready before it goes on, even if that Pod is of a revision that it has given up.
fn stuck(pod: &Value) -> Option<Trouble<'_>> {
    let (namespace, name) = (text(&pod["metadata"]["namespace"]), text(&pod["metadata"]["name"]));
    let message = format!(
        "{}; this Pod is of an earlier revision and holds the rollout up, so if it stays unready, delete it: \
         kubectl delete pod --namespace {namespace} {name}",
        of_pod(pod, false)?.message
    );
    Some(Trouble { pod, message, certain: false })
}

fn owns(owner: &Value, object: &Value) -> bool {
    items(&object["metadata"]["ownerReferences"]).iter().any(|reference| reference["uid"] == owner["metadata"]["uid"])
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
            // What follows the quoted name of the image is the registry's answer. Kubelets before 1.32 leave it out.
            let cause = message.rsplit('"').next().unwrap_or_default();
            cause.contains(char::is_alphabetic) && !PASSING_PULL_FAULTS.iter().any(|word| cause.contains(word))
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
