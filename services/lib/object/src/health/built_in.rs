//! The rules for Kubernetes' own kinds.

use serde_json::Value;

use super::{
    facts::Facts,
    status::{condition, describe, explain, unmet},
    verdict::{Health, Verdict},
};
use crate::{meta::items, references::text};

type Rule = fn(&Value, &Facts) -> Verdict;

const RULES: &[((&str, &str), Rule)] = &[
    (("", "PersistentVolume"), volume),
    (("", "PersistentVolumeClaim"), claim),
    (("", "Pod"), pod),
    (("", "ReplicationController"), replica_set),
    (("", "Service"), service),
    (("apiextensions.k8s.io", "CustomResourceDefinition"), definition),
    (("apiregistration.k8s.io", "APIService"), api_service),
    (("apps", "DaemonSet"), daemon_set),
    (("apps", "Deployment"), deployment),
    (("apps", "ReplicaSet"), replica_set),
    (("apps", "StatefulSet"), stateful_set),
    (("batch", "Job"), job),
    (("networking.k8s.io", "Ingress"), load_balancer),
];

pub(super) fn rule(kind: (&str, &str)) -> Option<Rule> {
    RULES.iter().find(|(owner, _)| *owner == kind).map(|(_, rule)| *rule)
}

fn count(object: &Value, field: &str) -> i64 {
    object["status"][field].as_i64().unwrap_or(0)
}

fn replicas(object: &Value) -> i64 {
    object["spec"]["replicas"].as_i64().unwrap_or(1)
}

/// Current once each `(field, wanted, word)` of the status has reached its number and no more than `most` Pods exist.
fn rollout(object: &Value, goals: &[(&str, i64, &str)], most: i64) -> Verdict {
    if object["status"]["observedGeneration"].is_null() {
        return Verdict::in_progress("its controller has not seen it yet");
    }
    let short = goals.iter().find(|(field, wanted, _)| count(object, field) < *wanted);
    let Some((field, wanted, word)) = short else {
        return match count(object, "replicas") - most {
            ..=0 => Verdict::CURRENT,
            extra => Verdict::in_progress(format!("{extra} old Pods have yet to stop")),
        };
    };
    let message = format!("{} of {wanted} Pods are {word}", count(object, field));
    match condition(object, "ReplicaFailure", "True") {
        Some(failure) => Verdict::in_progress(explain(message, failure)),
        None => Verdict::in_progress(message),
    }
}

fn deployment(object: &Value, _: &Facts) -> Verdict {
    let stuck = condition(object, "Progressing", "False").filter(|stuck| stuck["reason"] == "ProgressDeadlineExceeded");
    if let Some(stuck) = stuck {
        return Verdict::failed(explain("the rollout has stopped".into(), stuck));
    }
    let wanted = replicas(object);
    let goals = [("updatedReplicas", wanted, "updated"), ("availableReplicas", wanted, "available")];
    let verdict = rollout(object, &goals, wanted);
    if object["spec"]["paused"] == true && verdict.health != Health::Current {
        return Verdict::in_progress(format!("its rollout is paused by spec.paused: {}", verdict.message));
    }
    verdict
}

fn replica_set(object: &Value, _: &Facts) -> Verdict {
    rollout(object, &[("availableReplicas", replicas(object), "available")], replicas(object))
}

fn stateful_set(object: &Value, _: &Facts) -> Verdict {
    let (wanted, strategy) = (replicas(object), &object["spec"]["updateStrategy"]);
    let left_alone = match text(&strategy["type"]) {
        "OnDelete" => wanted,
        _ => strategy["rollingUpdate"]["partition"].as_i64().unwrap_or(0),
    };
    rollout(object, &[("updatedReplicas", wanted - left_alone, "updated"), ("readyReplicas", wanted, "ready")], wanted)
}

fn daemon_set(object: &Value, _: &Facts) -> Verdict {
    let wanted = count(object, "desiredNumberScheduled");
    let updated = if object["spec"]["updateStrategy"]["type"] == "OnDelete" { 0 } else { wanted };
    rollout(object, &[("updatedNumberScheduled", updated, "updated"), ("numberAvailable", wanted, "available")], 0)
}

fn job(object: &Value, facts: &Facts) -> Verdict {
    if let Some(failed) = condition(object, "Failed", "True").or(condition(object, "FailureTarget", "True")) {
        Verdict::failed(explain("it has failed".into(), failed))
    } else if condition(object, "Complete", "True").is_some() || object["spec"]["suspend"] == true && !facts.hook {
        Verdict::CURRENT
    } else {
        let (active, succeeded) = (count(object, "active"), count(object, "succeeded"));
        Verdict::in_progress(format!("it has not completed: {active} Pods active, {succeeded} succeeded"))
    }
}

fn pod(object: &Value, facts: &Facts) -> Verdict {
    match text(&object["status"]["phase"]) {
        "Succeeded" => Verdict::CURRENT,
        "Failed" => Verdict::failed(explain("it has failed".into(), &object["status"])),
        _ if facts.hook && object["spec"]["restartPolicy"] != "Always" => Verdict::in_progress("it has not completed"),
        _ if condition(object, "Ready", "True").is_some() => Verdict::CURRENT,
        _ => Verdict::in_progress("it is not ready"),
    }
}

fn claim(object: &Value, facts: &Facts) -> Verdict {
    let used = !object["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].is_null();
    match text(&object["status"]["phase"]) {
        "Bound" => Verdict::CURRENT,
        "Lost" => Verdict::failed("its volume is gone"),
        _ if facts.binds_late && !used => Verdict::CURRENT,
        _ => Verdict::in_progress("it is not bound to a volume"),
    }
}

fn volume(object: &Value, _: &Facts) -> Verdict {
    match text(&object["status"]["phase"]) {
        "Available" | "Bound" | "Released" => Verdict::CURRENT,
        "Failed" => Verdict::failed(explain("it has failed".into(), &object["status"])),
        _ => Verdict::in_progress("it is not available"),
    }
}

fn service(object: &Value, facts: &Facts) -> Verdict {
    if object["spec"]["type"] == "LoadBalancer" { load_balancer(object, facts) } else { Verdict::CURRENT }
}

fn load_balancer(object: &Value, _: &Facts) -> Verdict {
    match items(&object["status"]["loadBalancer"]["ingress"]) {
        [] => Verdict::in_progress("it has no address yet"),
        _ => Verdict::CURRENT,
    }
}

fn definition(object: &Value, _: &Facts) -> Verdict {
    match condition(object, "NamesAccepted", "False") {
        Some(refused) => Verdict::failed(describe(refused)),
        None => unmet(object, &object["status"], "Established").unwrap_or(Verdict::CURRENT),
    }
}

fn api_service(object: &Value, _: &Facts) -> Verdict {
    unmet(object, &object["status"], "Available").unwrap_or(Verdict::CURRENT)
}
