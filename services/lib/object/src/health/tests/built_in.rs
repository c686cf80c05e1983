use Health::{Current, Failed, InProgress, Unchecked};
use serde_json::{Value, json};

use super::samples::{having, health, object};
use crate::health::*;

#[test]
fn built_in_kinds_are_current_only_when_they_are_done() {
    let counts = |all, updated, ready| {
        json!({"observedGeneration": 2, "replicas": all, "updatedReplicas": updated, "availableReplicas": ready,
            "readyReplicas": ready})
    };
    let two = || json!({"replicas": 2});
    let stuck =
        json!({"conditions": [{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]});
    let partition = json!({"replicas": 2, "updateStrategy": {"rollingUpdate": {"partition": 1}}});
    let balancer = || json!({"type": "LoadBalancer"});
    let nodes = |ready| json!({"observedGeneration": 2, "desiredNumberScheduled": 2, "updatedNumberScheduled": 2, "numberAvailable": ready});
    let cases = [
        ("apps/v1", "Deployment", two(), counts(2, 2, 2), Current),
        ("apps/v1", "Deployment", two(), counts(3, 2, 2), InProgress),
        ("apps/v1", "Deployment", two(), counts(2, 1, 2), InProgress),
        ("apps/v1", "Deployment", json!({"replicas": 0}), json!({}), InProgress),
        ("apps/v1", "Deployment", json!({"replicas": 0}), json!({"observedGeneration": 1}), InProgress),
        ("apps/v1", "Deployment", two(), stuck, Failed),
        ("apps/v1", "StatefulSet", two(), counts(2, 1, 2), InProgress),
        ("apps/v1", "StatefulSet", partition, counts(2, 1, 2), Current),
        ("apps/v1", "DaemonSet", json!({}), nodes(1), InProgress),
        ("apps/v1", "DaemonSet", json!({}), nodes(2), Current),
        ("batch/v1", "Job", json!({}), json!({"active": 1, "startTime": "2027-01-01T00:00:00Z"}), InProgress),
        ("batch/v1", "Job", json!({}), having("Complete", "True"), Current),
        ("batch/v1", "Job", json!({}), having("FailureTarget", "True"), Failed),
        ("v1", "Pod", json!({}), json!({"phase": "Failed"}), Failed),
        ("v1", "Pod", json!({}), having("Ready", "True"), Current),
        ("v1", "Service", json!({}), json!({}), Current),
        ("v1", "Service", balancer(), json!({"loadBalancer": {}}), InProgress),
        ("v1", "Service", balancer(), json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}), Current),
        ("v1", "PersistentVolumeClaim", json!({}), json!({"phase": "Pending"}), InProgress),
        ("v1", "PersistentVolume", json!({}), json!({"phase": "Available"}), Current),
        ("networking.k8s.io/v1", "Ingress", json!({}), json!({}), InProgress),
        ("apiextensions.k8s.io/v1", "CustomResourceDefinition", json!({}), having("NamesAccepted", "False"), Failed),
        ("apiextensions.k8s.io/v1", "CustomResourceDefinition", json!({}), having("Established", "True"), Current),
        ("apiregistration.k8s.io/v1", "APIService", json!({}), having("Available", "False"), InProgress),
        ("example.com/v1", "Widget", json!({}), Value::Null, Unchecked),
        ("example.com/v1", "Widget", json!({}), having("Ready", "False"), InProgress),
        ("example.com/v1", "Widget", json!({}), having("Stalled", "True"), Failed),
    ];
    for (api_version, kind, spec, status, expected) in cases {
        let object = object(api_version, kind, spec, status);
        assert_eq!(health(&object, Facts::default()), expected, "{object}");
    }
}

#[test]
fn facts_change_the_verdict() {
    let claim = object("v1", "PersistentVolumeClaim", json!({}), json!({"phase": "Pending"}));
    assert_eq!(health(&claim, Facts { binds_late: true, ..Facts::default() }), Current);
    let pod = object("v1", "Pod", json!({"restartPolicy": "Never"}), having("Ready", "True"));
    assert_eq!(health(&pod, Facts { hook: true, ..Facts::default() }), InProgress);

    let columns = json!([{"name": "READY", "jsonPath": ".status.conditions[?(@.type==\"Up\")].status"}]);
    let facts = || Facts { promise: Promise::of(&columns), ..Facts::default() };
    let widget = |status| object("example.com/v1", "Widget", json!({}), status);
    assert_eq!(health(&widget(having("Synced", "True")), facts()), InProgress);
    assert_eq!(health(&widget(having("Up", "True")), facts()), Current);
    let old = json!({"conditions": [{"type": "Up", "status": "True", "observedGeneration": 1}]});
    assert_eq!(health(&widget(old), facts()), InProgress);
}

#[test]
fn a_paused_deployment_is_current_only_if_it_runs_its_template() {
    let paused = |updated: i32| {
        let status =
            json!({"observedGeneration": 2, "replicas": 1, "updatedReplicas": updated, "availableReplicas": 1});
        judge(&object("apps/v1", "Deployment", json!({"paused": true}), status), &Facts::default(), &Checks::default())
    };
    assert_eq!(paused(1).health, Current);
    assert_eq!(paused(0), Verdict::new(InProgress, "its rollout is paused by spec.paused: 0 of 1 Pods are updated"));
}
