use serde_json::{Value, json};

use super::*;
use crate::{
    merge::{Apply, stored},
    schema::{Model, Place},
    takeover,
};

fn object(api_version: &str, kind: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, "spec": spec})
}

fn deployment(pod: Value) -> Value {
    object("apps/v1", "Deployment", json!({"template": {"spec": pod}}))
}

fn running(image: &str) -> Value {
    json!({"containers": [{"name": "web", "image": image}]})
}

/// What the server has once we have applied `body`.
fn applied(body: &Value) -> Value {
    let keyed = json!({"f:containers": {r#"k:{"name":"web"}"#: {}}});
    let mut shape = body.clone();
    takeover::add_ours(
        &mut shape,
        json!({"f:spec": {"f:containers": keyed["f:containers"], "f:template": {"f:spec": keyed}}}),
    );
    let mut live = filled(body, None);
    takeover::add_ours(&mut live, Place::root(&Model::inferred(&shape)).field_set(body));
    live
}

fn texts(paths: Vec<Path>) -> Vec<String> {
    paths.iter().map(Path::to_string).collect()
}

#[test]
fn a_default_belongs_to_a_kind_and_a_path() {
    let pod = filled(&deployment(json!({"initContainers": [{"name": "side", "image": "side"}]})), None);
    let pod = &pod["spec"]["template"]["spec"];
    assert_eq!(pod["restartPolicy"], "Always");
    assert_eq!(pod["initContainers"][0].get("restartPolicy"), None);
    assert_eq!(pod["initContainers"][0]["imagePullPolicy"], "Always");
    let budget = object("policy/v1", "PodDisruptionBudget", json!({}));
    assert_eq!(filled(&budget, None), budget);
    let custom = object("example.com/v1", "Deployment", json!({}));
    assert_eq!(filled(&custom, None), custom);
}

#[test]
fn empty_zero_and_false_stay_unless_the_field_is_known_to_drop_them() {
    let pod = json!({"hostNetwork": false, "automountServiceAccountToken": false, "priority": 0, "affinity": {}});
    let body = deployment(pod);
    let pod = stored(body.clone(), None, &Model::inferred(&body))["spec"]["template"]["spec"].take();
    let kept =
        ["hostNetwork", "automountServiceAccountToken", "priority", "affinity"].map(|key| pod.get(key).is_some());
    assert_eq!(kept, [false, true, true, true]);
}

#[test]
fn an_edit_outdates_the_defaults_that_followed_from_the_old_value() {
    let policy = |spec| object("networking.k8s.io/v1", "NetworkPolicy", spec);
    let rolling = |spec| object("apps/v1", "Deployment", spec);
    let job = |spec| object("batch/v1", "Job", spec);
    let pull_policy = "spec.template.spec.containers[name=web].imagePullPolicy";
    for (old, new, outdated) in [
        (deployment(running("web:1")), deployment(running("web:2")), vec![]),
        (deployment(running("web:1")), deployment(running("web:latest")), vec![pull_policy]),
        (deployment(running("host:5000/web")), deployment(running("web@sha256:0")), vec![pull_policy]),
        (
            deployment(json!({"serviceAccountName": "web", "priority": 1})),
            deployment(json!({"priority": 1})),
            vec!["spec.template.spec.serviceAccount"],
        ),
        (policy(json!({"ingress": [{}]})), policy(json!({"ingress": [{}], "egress": [{}]})), vec!["spec.policyTypes"]),
        (
            policy(json!({"policyTypes": ["Ingress"]})),
            policy(json!({"policyTypes": ["Ingress"], "egress": [{}]})),
            vec![],
        ),
        (
            rolling(json!({"replicas": 1})),
            rolling(json!({"strategy": {"type": "Recreate"}, "replicas": 1})),
            vec!["spec.strategy.rollingUpdate"],
        ),
        (job(json!({"suspend": true})), job(json!({"suspend": true, "parallelism": 2})), vec![]),
    ] {
        let live = applied(&old);
        let apply = Apply { body: &new, take_over: &[], claimed: &[] };
        assert_eq!(texts(apply.leftovers(&live, &Model::inferred(&live))), outdated, "{new}");
    }
}

#[test]
fn a_value_that_admission_put_in_the_place_of_a_default_is_not_outdated() {
    let mut live = applied(&deployment(running("web:1")));
    live["spec"]["template"]["spec"]["containers"][0]["imagePullPolicy"] = "Always".into();
    let apply = Apply { body: &deployment(running("web:2")), take_over: &[], claimed: &[] };
    assert_eq!(apply.leftovers(&live, &Model::inferred(&live)), []);
}

#[test]
fn what_cannot_follow_an_edit_is_named() {
    let service = |spec| object("v1", "Service", spec);
    let job = |spec| object("batch/v1", "Job", spec);
    let pod = |image| object("v1", "Pod", running(image));
    for (old, new, surviving) in [
        (
            service(json!({"clusterIP": "10.0.0.9", "type": "ClusterIP"})),
            service(json!({"type": "ClusterIP"})),
            vec!["spec.clusterIP", "spec.clusterIPs"],
        ),
        (
            service(json!({"sessionAffinity": "None", "type": "ClusterIP"})),
            service(json!({"type": "ClusterIP"})),
            vec![],
        ),
        (job(json!({"suspend": true})), job(json!({"suspend": true, "parallelism": 2})), vec!["spec.completions"]),
        (pod("web:1"), pod("web"), vec!["spec.containers[name=web].imagePullPolicy"]),
    ] {
        let (live, apply) = (applied(&old), Apply { body: &new, take_over: &[], claimed: &[] });
        let model = Model::inferred(&live);
        let mut after = apply.predicted(&live, &model);
        after["metadata"]["managedFields"] = applied(&new)["metadata"]["managedFields"].take();
        assert_eq!(texts(apply.surviving(&live, &after, &model)), surviving, "{new}");
    }
}

#[test]
fn a_service_stays_headless() {
    let service = |spec| object("v1", "Service", spec);
    let live = service(json!({"clusterIP": "None"}));
    for (spec, is_stuck) in [
        (json!({}), true),
        (json!({"clusterIP": ""}), true),
        (json!({"clusterIP": "None"}), false),
        (json!({"clusterIPs": ["None"]}), false),
        (json!({"type": "ExternalName"}), false),
    ] {
        assert_eq!(stuck(&live, &service(spec)).is_some(), is_stuck);
    }
}
