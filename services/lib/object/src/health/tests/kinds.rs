use Health::{Current, Failed, InProgress, Unchecked};
use serde_json::{Value, json};

use super::samples::{conditions, health, object};
use crate::health::*;

fn of(kind: &str, spec: &Value, status: &Value) -> Health {
    let (group, kind) = kind.split_once('/').unwrap();
    health(&object(&format!("{group}/v1"), kind, spec.clone(), status.clone()), Facts::default())
}

#[test]
fn gateways_must_be_programmed_and_routes_accepted() {
    let gateway = |status| of("gateway.networking.k8s.io/Gateway", &json!({}), &status);
    assert_eq!(gateway(Value::Null), InProgress);
    assert_eq!(gateway(conditions("Accepted=True Programmed=False")), InProgress);
    let mut status = conditions("Accepted=True Programmed=True");
    assert_eq!(gateway(status.clone()), Current);
    status["listeners"] = json!([conditions("Programmed=True Conflicted=False"), conditions("ResolvedRefs=False")]);
    assert_eq!(gateway(status), InProgress);

    let kind = "gateway.networking.k8s.io/HTTPRoute";
    for (parents, expected) in [
        (&[][..], InProgress),
        (&["Accepted=False"], InProgress),
        (&["Accepted=True@1"], InProgress),
        (&["Accepted=True ResolvedRefs=False"], InProgress),
        (&["Accepted=True", "Accepted=False"], InProgress),
        (&["Accepted=False@1", "Accepted=True@2"], Current),
    ] {
        let status = json!({"parents": parents.iter().copied().map(conditions).collect::<Vec<_>>()});
        assert_eq!(of(kind, &json!({"parentRefs": [{"name": "edge"}]}), &status), expected, "{parents:?}");
    }
    assert_eq!(of(kind, &json!({}), &Value::Null), Unchecked);
}

#[test]
fn a_row_speaks_for_its_kinds() {
    let (any, none) = (&json!({}), || Value::Null);
    let (repository, rollout) = ("source.toolkit.fluxcd.io/HelmRepository", "argoproj.io/Rollout");
    let nodes = |count: i32| json!({"nodeSets": [{"count": count}]});
    let search = |health| json!({"phase": "Ready", "health": health, "availableNodes": 3});
    let partition = json!({"replicas": 4, "updateStrategy": {"partition": "50%"}});
    let clones = |updated: i32| json!({"observedGeneration": 2, "readyReplicas": 4, "updatedReplicas": updated});
    let unsynced = || json!({"health": {"status": "Missing"}, "sync": {"status": "OutOfSync"}});
    for (kind, spec, status, expected) in [
        (repository, &json!({"type": "oci"}), json!({"observedGeneration": -1}), Current),
        (repository, any, none(), InProgress),
        ("notification.toolkit.fluxcd.io/Alert", any, none(), Current),
        ("helm.toolkit.fluxcd.io/HelmRelease", any, none(), InProgress),
        ("networking.istio.io/VirtualService", any, none(), Current),
        (rollout, any, json!({"observedGeneration": "1", "phase": "Healthy"}), InProgress),
        (rollout, any, json!({"observedGeneration": "2", "phase": "Healthy"}), Current),
        (rollout, any, json!({"observedGeneration": "2", "phase": "Paused"}), InProgress),
        (rollout, any, json!({"observedGeneration": "2", "phase": "Degraded", "abort": true}), Failed),
        ("argoproj.io/Workflow", any, json!({"phase": "Running"}), InProgress),
        ("argoproj.io/Application", any, unsynced(), Unchecked),
        ("argoproj.io/Application", &json!({"syncPolicy": {"automated": {}}}), unsynced(), InProgress),
        ("tekton.dev/PipelineRun", any, conditions("Succeeded=Unknown"), InProgress),
        ("tekton.dev/PipelineRun", any, conditions("Succeeded=False"), Failed),
        // With no generation, the failure may be of the spec before.
        ("s3.services.k8s.aws/Bucket", any, conditions("ACK.Terminal=True"), InProgress),
        ("s3.services.k8s.aws/Bucket", any, conditions("ACK.Terminal=True@2"), Failed),
        ("elasticsearch.k8s.elastic.co/Elasticsearch", &nodes(1), search("yellow"), Current),
        ("elasticsearch.k8s.elastic.co/Elasticsearch", &nodes(3), search("yellow"), InProgress),
        ("elasticsearch.k8s.elastic.co/Elasticsearch", &nodes(5), search("green"), InProgress),
        ("apps.kruise.io/CloneSet", &partition, clones(1), InProgress),
        ("apps.kruise.io/CloneSet", &partition, clones(2), Current),
        (
            "kubevirt.io/VirtualMachine",
            &json!({"runStrategy": "Halted"}),
            json!({"printableStatus": "Stopped"}),
            Current,
        ),
        ("kubevirt.io/VirtualMachine", &json!({"running": true}), json!({"printableStatus": "Stopped"}), InProgress),
    ] {
        assert_eq!(of(kind, spec, &status), expected, "{kind} {spec} {status}");
    }
}
