use Health::{Current, Failed, InProgress};
use capstan_api::apply::v1::HealthCheck;
use serde_json::json;

use super::*;

fn object(api_version: &str, kind: &str, spec: Value, status: Value) -> Value {
    let metadata = json!({"name": "web", "uid": "u", "generation": 2});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": status})
}

fn having(kind: &str, status: &str) -> Value {
    json!({"conditions": [{"type": kind, "status": status}]})
}

fn health(object: &Value, facts: Facts) -> Health {
    judge(object, &facts, &Checks::default()).health
}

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
        ("example.com/v1", "Widget", json!({}), Value::Null, Current),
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
fn a_custom_check_tries_its_expressions_in_order() {
    let check = HealthCheck {
        api_version: "example.com/v2".into(),
        kind: "Widget".into(),
        in_progress: "status.size + 1 < spec.size".into(),
        failed: "status.conditions.exists(c, c.type == 'Broken')".into(),
        current: "status.size == spec.size".into(),
    };
    let checks = Checks::compile(std::slice::from_ref(&check)).unwrap();
    let broken = |size| json!({"size": size, "conditions": [{"type": "Broken"}]});
    for (status, expected) in
        [(json!({}), InProgress), (broken(1), InProgress), (broken(3), Failed), (json!({"size": 3}), Current)]
    {
        let widget = object("example.com/v1", "Widget", json!({"size": 3}), status);
        assert_eq!(judge(&widget, &Facts::default(), &checks).health, expected, "{widget}");
    }
    let deep = format!("{}spec{} != []", "[1].map(x, ".repeat(25), ")".repeat(25));
    let checks = Checks::compile(&[HealthCheck { current: deep, ..check.clone() }]).unwrap();
    assert_eq!(
        judge(&object("example.com/v1", "Widget", json!({}), json!({})), &Facts::default(), &checks).health,
        Current
    );
    for bad in ["(", "[", "1+", "a.", "a[", "f(", "a?b:"].map(|piece| piece.repeat(2000) + "1") {
        let error = Checks::compile(&[HealthCheck { current: bad, ..check.clone() }]).err().unwrap();
        assert!(error.to_string().contains("current is not valid CEL"), "{error}");
    }
}

#[test]
fn only_pods_of_the_latest_revision_are_blamed() {
    let revision = |number: &str| json!({"deployment.kubernetes.io/revision": number});
    let mut deployment = object("apps/v1", "Deployment", json!({}), json!({"updatedReplicas": 1}));
    deployment["metadata"]["annotations"] = revision("2");
    let sets = ["1", "2"].map(|number| {
        json!({"metadata": {"uid": number, "annotations": revision(number), "ownerReferences": [{"uid": "u"}]}})
    });
    let pod = |set: &str, reason: &str, message: &str, restarts: i32| {
        let container = json!({"name": "main", "restartCount": restarts,
            "state": {"waiting": {"reason": reason, "message": message}}});
        json!({"kind": "Pod", "status": {"phase": "Pending", "containerStatuses": [container]},
            "metadata": {"name": format!("web-{set}"), "ownerReferences": [{"uid": set}]}})
    };
    let old = pod("1", "CrashLoopBackOff", "", 9);
    let blame = |new: Value| {
        let trouble = trouble(&deployment, &[&sets[0], &sets[1], &old, &new]).unwrap();
        (trouble.certain, trouble.message)
    };
    assert!(!blame(pod("2", "ContainerCreating", "", 0)).0);
    assert!(!blame(pod("2", "CrashLoopBackOff", "", 1)).0);
    assert!(!blame(pod("2", "ImagePullBackOff", "pulling \"web\": i/o timeout", 0)).0);
    assert!(blame(pod("2", "ImagePullBackOff", "pulling \"gateway\": not found", 0)).0);
    assert_eq!(
        blame(pod("2", "CrashLoopBackOff", "", 3)),
        (true, "Pod web-2: container main is waiting: CrashLoopBackOff".into())
    );
}
