use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::Phase;

fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    if !["Namespace", "CustomResourceDefinition", "ValidatingWebhookConfiguration"].contains(&kind) {
        object["metadata"]["namespace"] = "shop".into();
    }
    rest.as_object().into_iter().flatten().for_each(|(key, value)| object[key] = value.clone());
    object
}

fn plain(kind: &str, name: &str) -> Value {
    object("v1", kind, name, Value::Null)
}

fn marked(mut object: Value, key: &str, value: &str) -> Value {
    object["metadata"]["annotations"][key] = value.into();
    object
}

fn depending(object: Value, on: &str) -> Value {
    marked(object, "config.kubernetes.io/depends-on", &format!("/namespaces/shop/ConfigMap/{on}"))
}

fn in_wave(object: Value, wave: i32) -> Value {
    marked(object, "capstan.dev/wave", &wave.to_string())
}

/// An operator with its CRD, one custom resource, and a webhook on `resources`.
fn operator(resources: &str) -> Vec<Value> {
    let pod = json!({"metadata": {"labels": {"app": "op"}}, "spec": {"serviceAccountName": "account"}});
    let rule = json!({"apiGroups": ["*"], "resources": [resources], "operations": ["*"]});
    let webhook = json!({"clientConfig": {"service": {"namespace": "shop", "name": "service"}}, "rules": [rule]});
    let names = json!({"group": "example.com", "names": {"kind": "Mouse", "plural": "mice"}});
    let subjects = json!({"subjects": [{"kind": "ServiceAccount", "name": "account"}]});
    vec![
        object("example.com/v1", "Mouse", "mouse", Value::Null),
        object(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            "hook",
            json!({"webhooks": [webhook]}),
        ),
        object("apps/v1", "Deployment", "operator", json!({"spec": {"template": pod}})),
        object("v1", "Service", "service", json!({"spec": {"selector": {"app": "op"}}})),
        object("rbac.authorization.k8s.io/v1", "RoleBinding", "binding", subjects),
        plain("ServiceAccount", "account"),
        object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "crd", json!({"spec": names})),
        plain("Namespace", "shop"),
    ]
}

fn writes(objects: &[Value]) -> Result<Graph> {
    Graph::of_writes(&objects.iter().map(Entry::from).collect_vec())
}

fn node(graph: &Graph, name: &str) -> usize {
    (0..graph.size()).find(|&node| matches!(graph.subject(node), Subject::Entry(id) if id.name == name)).unwrap()
}

/// Whether `from` waits for `to`, at any distance, and if so whether for its health.
fn waits(graph: &Graph, from: &str, to: &str) -> Option<bool> {
    fn search(graph: &Graph, from: usize, to: usize) -> Option<bool> {
        let reach = |edge: Edge| if edge.node == to { Some(edge.healthy) } else { search(graph, edge.node, to) };
        graph.after(from).filter_map(reach).max()
    }
    search(graph, node(graph, from), node(graph, to))
}

#[test]
fn an_intercepted_object_waits_for_a_healthy_backend() {
    let graph = writes(&operator("mice")).unwrap();
    assert_eq!(waits(&graph, "mouse", "operator"), Some(true));
    assert_eq!(waits(&graph, "mouse", "crd"), Some(true));
    assert_eq!(waits(&graph, "mouse", "hook"), Some(false));
    assert_eq!(waits(&graph, "hook", "operator"), Some(false));
    assert_eq!(waits(&graph, "operator", "binding"), Some(false));
    assert_eq!(waits(&graph, "service", "operator"), None);
}

#[test]
fn a_webhook_that_intercepts_everything_comes_after_all_that_its_backend_needs() {
    let graph = writes(&operator("*")).unwrap();
    assert_eq!(waits(&graph, "hook", "operator"), Some(true));
    for needed in ["service", "binding", "account", "shop"] {
        assert!(waits(&graph, "hook", needed).is_some(), "{needed}");
    }
    assert!(waits(&graph, "crd", "hook").is_some());
}

#[test]
fn deletes_take_the_webhook_first_and_custom_resources_before_their_operator() {
    let graph = Graph::of_deletes(&operator("*").iter().collect_vec());
    let names = ["hook", "mouse", "crd", "operator", "binding", "account", "shop"];
    for (first, then) in names.into_iter().tuple_windows() {
        assert_eq!(waits(&graph, then, first), Some(false), "{first}, then {then}");
    }
}

#[test]
fn a_cycle_through_waves_is_shown() {
    let objects = [depending(plain("ConfigMap", "a"), "b"), in_wave(plain("ConfigMap", "b"), 1)];
    let message = writes(&objects).err().unwrap().to_string();
    assert_eq!(message, "dependency cycle: wave 1 -> ConfigMap shop/a -> ConfigMap shop/b -> wave 1");
    assert!(writes(&[depending(plain("ConfigMap", "a"), "a")]).is_err());
}

#[test]
fn a_namespace_moves_up_to_the_hook_that_needs_it() {
    let (hook, namespace, member) = (plain("Pod", "hook"), plain("Namespace", "shop"), plain("ConfigMap", "member"));
    let entries =
        [Entry { body: &hook, role: Role::Hook(Phase::Before), is_new: true }, (&namespace).into(), (&member).into()];
    let graph = Graph::of_writes(&entries).unwrap();
    assert_eq!(waits(&graph, "hook", "shop"), Some(false));
    assert_eq!(waits(&graph, "member", "hook"), Some(true));
}

#[test]
fn waves_take_a_linear_number_of_edges() {
    let objects = (0..2000).map(|n| in_wave(plain("ConfigMap", &n.to_string()), n % 2)).collect_vec();
    let graph = writes(&objects).unwrap();
    assert_eq!((0..graph.size()).map(|node| graph.after(node).count()).sum::<usize>(), 2000);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_owners_give_an_order_that_keeps_the_waves(specs in vec((0..3, 0..12usize), 1..12)) {
        let objects = specs.iter().enumerate().map(|(n, (wave, owner))| {
            let mut object = in_wave(plain("ConfigMap", &n.to_string()), *wave);
            object["metadata"]["ownerReferences"] =
                json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": owner.to_string()}]);
            object
        }).collect_vec();
        for (graph, sign) in [(writes(&objects).unwrap(), 1), (Graph::of_deletes(&objects.iter().collect_vec()), -1)] {
            let order = graph.order().into_iter().map(|(node, _)| node).collect_vec();
            for (position, &node) in order.iter().enumerate() {
                prop_assert!(graph.after(node).all(|edge| order[..position].contains(&edge.node)));
            }
            prop_assert!(order.iter().filter_map(|&node| specs.get(node)).map(|(wave, _)| wave * sign).is_sorted());
        }
    }
}

#[test]
fn a_cluster_is_deleted_before_its_parts_and_after_what_depends_on_it() {
    let object = |api_version: &str, kind: &str, name: &str, annotations: Value| {
        let owners = json!([{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "name": "cluster"}]);
        let owners = if name == "cluster" { json!([]) } else { owners };
        json!({"apiVersion": api_version, "kind": kind,
            "metadata": {"name": name, "namespace": "a", "annotations": annotations, "ownerReferences": owners}})
    };
    let depends = json!({"config.kubernetes.io/depends-on": "cluster.x-k8s.io/namespaces/a/Cluster/cluster"});
    let objects = [
        object("infrastructure.cluster.x-k8s.io/v1beta2", "DevCluster", "part", json!({"capstan.dev/wave": "1"})),
        object("v1", "Secret", "credentials", json!({})),
        object("cluster.x-k8s.io/v1beta2", "Cluster", "cluster", json!({})),
        object("example.com/v1", "Addon", "addon", depends),
    ];
    let order: Vec<_> = Graph::of_deletes(&objects.iter().collect_vec()).order();
    let depth = |node| order.iter().find(|(own, _)| *own == node).unwrap().1;
    assert!(depth(3) < depth(2) && depth(2) < depth(0) && depth(2) < depth(1), "{order:?}");
}
