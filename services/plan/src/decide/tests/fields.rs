use capstan_object::{Path, meta};
use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    member::{decide, member, words},
    world::{Build, World, object, set},
};
use crate::decide::scope::{Consents, Method};

fn spec(title: &str, spec: Value) -> Value {
    object(title).with(json!({"spec": spec}))
}

/// A world in which we have applied `fields` of `live`.
fn applied(desired: Value, live: Value, fields: Value) -> World {
    let live = live.labelled(&set("ours")).written(meta::MANAGER, json!({"f:spec": fields}));
    World { source: vec![desired], recorded: vec![live], ..World::default() }
}

fn texts(paths: &[Path]) -> Vec<String> {
    paths.iter().map(Path::to_string).collect_vec()
}

#[test]
fn an_outdated_default_is_claimed_unless_someone_has_set_it() {
    let pod = |pod| object("Deployment/x").running(pod);
    let live = pod(json!({"priority": 1, "serviceAccountName": "a", "serviceAccount": "a"}));
    let ours = json!({"f:template": {"f:spec": {"f:priority": {}, "f:serviceAccountName": {}}}});
    let theirs = json!({"f:spec": {"f:template": {"f:spec": {"f:serviceAccount": {}}}}});
    for (desired, live, claimed) in [
        (json!({"priority": 2}), live.clone(), vec!["spec.template.spec.serviceAccount"]),
        (json!({"priority": 2, "serviceAccountName": "a"}), live.clone(), vec![]),
        (json!({"priority": 2}), live.written("tuner", theirs), vec![]),
    ] {
        let decision = decide(&applied(pod(desired), live, ours.clone())).0;
        assert_eq!(texts(&decision.instruction().unwrap().claimed), claimed);
    }
}

#[test]
fn a_struct_that_the_apply_would_drop_is_emptied_first() {
    let pod = |affinity| {
        let mut deployment = object("Deployment/x").running(json!({"priority": 1}));
        deployment["spec"]["template"]["spec"]["affinity"] = affinity;
        deployment
    };
    let ours = json!({"f:template": {"f:spec": {"f:priority": {}, "f:affinity": {"f:a": {}}}}});
    for (desired, emptied) in [(json!({}), vec!["spec.template.spec.affinity"]), (json!({"a": 2}), vec![])] {
        let decision = decide(&applied(pod(desired), pod(json!({"a": 1})), ours.clone())).0;
        assert_eq!(texts(&decision.instruction().unwrap().emptied), emptied);
    }
}

#[test]
fn only_a_recreate_ends_a_headless_service() {
    let (routed, headless) = (spec("Service/x", json!({})), spec("Service/x", json!({"clusterIP": "None"})));
    let dropped = || applied(routed.clone(), headless.clone(), json!({"f:clusterIP": {}}));
    let consents = Consents { recreate: true, ..Consents::default() };
    let theirs = headless.clone().written("operator", json!({"f:spec": {"f:clusterIP": {}}}));
    let additive = routed.clone().marked("capstan.dev/mode", "AdditiveMergePatch");
    for (world, start) in [
        (dropped(), "Unknown: Refused"),
        (World { method: Method::ReadOnly, ..dropped() }, "Unknown: Refused"),
        (World { consents, ..dropped() }, "Recreate: by DryRun: spec.clusterIP cannot change in place"),
        (World { consents, method: Method::ReadOnly, ..dropped() }, "Recreate: by Unchecked"),
        (applied(routed.clone(), theirs, json!({"f:clusterIP": {}})), "Update"),
        (World { source: vec![additive], ..dropped() }, "Update"),
    ] {
        let decision = decide(&world).0;
        assert!(words(&decision).starts_with(start), "{} is not {start}", words(&decision));
    }
}

#[test]
fn a_dropped_field_that_stays_is_noted_unless_it_is_the_default() {
    let live = spec("Service/x", json!({"clusterIP": "10.0.0.9", "sessionAffinity": "None", "type": "ClusterIP"}));
    let note = "Kept by the server, and would differ in a new object: spec.clusterIP.";
    for (dropped, notes) in [("f:clusterIP", vec![note]), ("f:sessionAffinity", vec![])] {
        let world =
            applied(spec("Service/x", json!({"type": "ClusterIP"})), live.clone(), json!({"f:type": {}, dropped: {}}));
        assert_eq!(decide(&world).0.notes, notes);
    }
}

#[test]
fn a_node_port_is_known_only_if_that_port_has_it() {
    let ports = json!([{"name": "a", "port": 1, "nodePort": 30000}, {"name": "b", "port": 30000}]);
    let body = spec("Service/x", json!({"ports": ports}));
    let mut result = body.clone();
    result["spec"]["ports"][1]["nodePort"] = 30000.into();
    crate::decide::member::made_up::hide(&mut result, &body, None);
    assert_eq!([0, 1].map(|port| result["spec"]["ports"][port]["nodePort"].is_number()), [true, false]);
}

#[test]
fn a_controllers_spelling_its_rules_and_its_zero_are_left_alone() {
    let changed = |value: Value| value.with(json!({"metadata": {"labels": {"a": "b"}}}));
    let widget = |live: &str, manager| {
        let live = spec("Widget/x", json!({"cpu": live})).written(manager, json!({"f:spec": {"f:cpu": {}}}));
        member(changed(spec("Widget/x", json!({"cpu": "1000m"}))), live)
    };
    let scaled = |replicas: u8, target: &str| World {
        others: vec![spec("ScaledObject/s", json!({"scaleTargetRef": {"name": target}}))],
        ..member(
            changed(spec("Deployment/x", json!({"replicas": 2}))),
            spec("Deployment/x", json!({"replicas": replicas})),
        )
    };
    let role = |manager| {
        let role = |rules| object("ClusterRole/x").with(json!({"aggregationRule": {"a": 1}, "rules": rules}));
        member(changed(role(json!([]))), role(json!([{}])).written(manager, json!({"f:rules": {}})))
    };
    for (row, (world, ignored, lists)) in [
        (widget("1", "operator"), vec!["spec.cpu"], false),
        (widget("2", "operator"), vec![], false),
        (widget("1", "kubectl-edit"), vec![], false),
        (scaled(0, "x"), vec!["spec.replicas"], true),
        (scaled(0, "other"), vec![], true),
        (scaled(1, "x"), vec![], false),
        (World { unlistable: vec![("ScaledObject", 403)], ..scaled(0, "x") }, vec![], true),
        (role("clusterrole-aggregation-controller"), vec!["rules"], false),
        (role(meta::MANAGER), vec![], false),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(texts(&decide(&world).0.instruction().unwrap().ignored), ignored, "row {row}");
        assert_eq!(world.questions.borrow().contains(&"list ScaledObject".into()), lists, "row {row}");
    }
}
