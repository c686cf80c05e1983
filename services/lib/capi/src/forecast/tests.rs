//! Each rule, on a cluster with the control plane Machines `cp-0` (the first) and `cp-1`, and the workers `md-0` and `md-1`.

use serde_json::{Value, json};

use super::{Edit, Effect, Live, forecast};
use crate::{CLUSTER_LABEL, Kind};

const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io";
const BORN: &str = "2026-01-01T00:00:00Z";
const NOW: &str = "2026-06-01T00:00:00Z";

/// Objects by name, a path in each, and its new value.
type Writes<'a> = &'a [(&'a str, &'a str, Value)];

fn object(kind: &str, name: &str, owner: (&str, &str), spec: Value) -> Value {
    let group =
        Kind::all().find(|it| kind.trim_end_matches("Template") == it.name()).map_or(INFRASTRUCTURE, Kind::group);
    let metadata = json!({
        "name": name, "namespace": "n", "generation": 1, "creationTimestamp": BORN, "labels": {CLUSTER_LABEL: "c"},
        "ownerReferences": [{"kind": owner.0, "name": owner.1}],
    });
    let status = json!({"observedGeneration": 1, "replicas": 2});
    json!({"apiVersion": format!("{group}/v1beta2"), "kind": kind, "metadata": metadata, "spec": spec, "status": status})
}

fn reference(object: &Value) -> Value {
    json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "name": object["metadata"]["name"]})
}

fn template(kind: &str, name: &str, spec: Value) -> Value {
    object(kind, name, ("", ""), json!({"template": {"spec": spec}}))
}

fn plain() -> Vec<Value> {
    let small = template("MetalTemplate", "small", json!({"size": 1, "disk": 1}));
    let machine = json!({"spec": {"version": "v1", "infrastructureRef": reference(&small)}});
    let spec = json!({"replicas": 2, "version": "v1", "machineTemplate": machine, "kubeadmConfigSpec": {}});
    let plane = object("KubeadmControlPlane", "cp", ("Cluster", "c"), spec);
    let mut objects = vec![
        object("Cluster", "c", ("", ""), json!({"controlPlaneRef": reference(&plane)})),
        object("MachineDeployment", "md", ("Cluster", "c"), json!({"replicas": 2, "template": machine})),
        object("MachineSet", "set", ("MachineDeployment", "md"), json!({"replicas": 2, "template": machine})),
        template("MetalTemplate", "same", json!({"size": 1, "disk": 1})),
        template("MetalTemplate", "large", json!({"size": 2, "disk": 1})),
        plane,
        small,
    ];
    for (number, spec) in [json!({}), json!({"joinConfiguration": {"controlPlane": {}}})].into_iter().enumerate() {
        let config = object("KubeadmConfig", &format!("config-{number}"), ("", ""), spec);
        let spec = json!({"version": "v1", "bootstrap": {"configRef": reference(&config)}});
        objects.push(object("Machine", &format!("cp-{number}"), ("KubeadmControlPlane", "cp"), spec));
        objects.push(object("Machine", &format!("md-{number}"), ("MachineSet", "set"), json!({"version": "v1"})));
        objects.push(config);
    }
    objects
}

fn with_class() -> Vec<Value> {
    let mut objects = plain();
    let plane = template("KubeadmControlPlaneTemplate", "kubeadm", json!({"kubeadmConfigSpec": {}}));
    let small = json!({"templateRef": reference(&template("MetalTemplate", "small", json!({})))});
    let spec = json!({
        "controlPlane": {"templateRef": reference(&plane), "machineInfrastructure": small},
        "workers": {"machineDeployments": [{"class": "worker", "infrastructure": small}]},
    });
    objects.extend([object("ClusterClass", "class", ("", ""), spec), plane]);
    let topology = json!({
        "classRef": {"name": "class"}, "version": "v1", "controlPlane": {"replicas": 2},
        "workers": {"machineDeployments": [{"class": "worker", "name": "first", "replicas": 2}]},
        "variables": [{"name": "size", "value": 1}, {"name": "unused", "value": 1}],
    });
    let owned = "/metadata/labels/topology.cluster.x-k8s.io~1owned";
    let entry = "/metadata/labels/topology.cluster.x-k8s.io~1deployment-name";
    let writes = [
        ("c", "/spec/topology", topology),
        ("cp", owned, json!("")),
        ("md", owned, json!("")),
        ("md", entry, json!("first")),
    ];
    written(&objects, &writes)
}

fn written(objects: &[Value], writes: Writes) -> Vec<Value> {
    let mut objects = objects.to_vec();
    for (name, path, value) in writes {
        let object = objects.iter_mut().find(|object| object["metadata"]["name"] == *name).unwrap();
        let step = json!({"op": "add", "path": path, "value": value});
        json_patch::patch(object, &[serde_json::from_value(step).unwrap()]).unwrap();
    }
    objects
}

/// The effects of `edits`, and the kinds that were listed. Kinds that are `hidden` cannot be.
fn answer(live: &[Value], edits: &[Edit], hidden: &[&str]) -> (Vec<Effect>, Vec<String>) {
    let (mut known, mut listed) = (Live::default(), Vec::new());
    loop {
        match forecast(edits, &known, NOW.parse().unwrap()) {
            Ok(effects) => return (effects, listed),
            Err(needs) => needs.into_iter().for_each(|need| {
                let objects = live.iter().filter(|object| object["kind"] == need.kind).cloned().collect();
                listed.push(need.kind.clone());
                known.insert(need.clone(), (!hidden.contains(&&*need.kind)).then_some(objects));
            }),
        }
    }
}

fn run(live: &[Value], writes: Writes, hidden: &[&str]) -> (Vec<Effect>, Vec<String>) {
    let after = written(live, writes);
    let changed = live.iter().zip(&after).filter(|(before, after)| before != after);
    let edits: Vec<_> = changed.map(|(before, after)| Edit { before: Some(before), after, defaulted: true }).collect();
    answer(live, &edits, hidden)
}

/// The Machines that are replaced, with `?` if perhaps; `NAME:A>B` for replicas; `held` after what has to wait.
fn summary(effects: &[Effect]) -> String {
    let words = |effect: &Effect| {
        let perhaps = effect.perhaps_replaced.names.iter().map(|name| format!("{name}?"));
        let scaled = effect.replicas.map(|(before, after)| format!("{}:{before}>{after}", effect.name));
        let held = effect.hold.as_ref().map(|_| "held".to_owned());
        effect.replaced.names.iter().cloned().chain(perhaps).chain(scaled).chain(held).collect::<Vec<_>>()
    };
    let mut effects = effects.to_vec();
    effects.sort_by(|a, b| (&a.kind, &a.name).cmp(&(&b.kind, &b.name)));
    effects.iter().flat_map(words).collect::<Vec<_>>().join(" ")
}

/// Each row is what is so already, what the plan writes, and the summary.
fn check(objects: &[Value], rows: &[(Writes, Writes, &str)]) {
    for (given, writes, expected) in rows {
        assert_eq!(summary(&run(&written(objects, given), writes, &[]).0), *expected, "{given:?}, then {writes:?}");
    }
}

#[test]
fn a_deployment_rolls_for_what_its_machines_are_made_from() {
    let version = [("md", "/spec/template/spec/version", json!("v2"))];
    let large = [("md", "/spec/template/spec/infrastructureRef/name", json!("large"))];
    let after = |time| [("md", "/spec/rollout", json!({"after": time}))];
    check(
        &plain(),
        &[
            (&[], &version, "md-0 md-1"),
            (&[], &large, "md-0 md-1"),
            (&[], &[("md", "/spec/template/spec/failureDomain", json!("b"))], "md-0 md-1"),
            (&[], &[("md", "/spec/template/spec/minReadySeconds", json!(9))], ""),
            (&[], &[("md", "/spec/template/metadata", json!({"labels": {"a": "b"}}))], ""),
            (&[], &[("small", "/spec/template/spec/size", json!(9))], ""),
            (&[], &[("md", "/spec/replicas", json!(5))], "md:2>5"),
            (&[], &after("2025-01-01T00:00:00Z"), ""),
            (&[], &after("2026-03-01T00:00:00Z"), "md-0 md-1"),
            (&[], &after("2027-01-01T00:00:00Z"), "md-0 md-1 held"),
            (&[("md-0", "/metadata/deletionTimestamp", json!(NOW))], &version, "md-1"),
            // A rollout that has made no Machine yet is taken back.
            (&large, &[("md", "/spec/template/spec/infrastructureRef/name", json!("small"))], ""),
        ],
    );
}

#[test]
fn a_control_plane_rolls_for_what_its_machines_are_made_from() {
    let config = |spec| [("cp", "/spec/kubeadmConfigSpec", spec)];
    let node = json!({"nodeRegistration": {"name": "x"}});
    let large = [("cp", "/spec/machineTemplate/spec/infrastructureRef/name", json!("large"))];
    let outdated = [("cp-0", "/status/conditions", json!([{"type": "UpToDate", "status": "False"}]))];
    check(
        &plain(),
        &[
            (&[], &[("cp", "/spec/version", json!("v2"))], "cp-0 cp-1"),
            (&[("cp-1", "/spec/version", json!("v2"))], &[("cp", "/spec/version", json!("v2"))], "cp-0"),
            (&[], &large, "cp-0 cp-1"),
            (&outdated, &large, "cp-1 cp-0?"),
            (&[], &config(json!({"preKubeadmCommands": ["true"]})), "cp-0 cp-1"),
            (&[], &config(json!({"clusterConfiguration": {"dns": {"imageTag": "2"}}})), ""),
            (&[], &config(json!({"files": [], "format": "cloud-config", "joinConfiguration": {}})), ""),
            (&[], &config(json!({"joinConfiguration": node})), "cp-1"),
            (&[], &config(json!({"joinConfiguration": {"nodeRegistration": {"taints": []}}})), "cp-1"),
            (&[], &config(json!({"initConfiguration": node})), ""),
            (
                &config(json!({"joinConfiguration": node})),
                &[("cp", "/spec/kubeadmConfigSpec/initConfiguration", node.clone())],
                "cp-0",
            ),
            (&[], &config(json!({"initConfiguration": node, "joinConfiguration": node})), "cp-0 cp-1"),
        ],
    );
}

#[test]
fn a_pause_holds_a_rollout_until_it_is_lifted() {
    let version = ("md", "/spec/template/spec/version", json!("v2"));
    let pause = |name, paused| (name, "/spec/paused", json!(paused));
    let on_delete = ("md", "/spec/rollout", json!({"strategy": {"type": "OnDelete"}}));
    check(
        &plain(),
        &[
            (&[], &[pause("c", true), version.clone()], "md-0 md-1 held"),
            (&[pause("c", true)], std::slice::from_ref(&version), "md-0 md-1 held"),
            (&[], &[pause("md", true), version.clone()], "md-0 md-1 held"),
            (&[], &[on_delete, version.clone()], "md-0 md-1 held"),
            (&[pause("md", true)], &[("md", "/spec/replicas", json!(3))], "md:2>3"),
            (&[pause("c", true)], &[pause("c", false)], ""),
            (&[pause("c", true), version.clone()], &[pause("c", false)], "md-0 md-1"),
            (&[pause("md", true), version.clone()], &[pause("md", false)], "md-0 md-1"),
        ],
    );
}

#[test]
fn a_topology_and_its_class_reach_the_machines() {
    let version = ("c", "/spec/topology/version", json!("v2"));
    let entry = |key, value| ("c", key, value);
    let workers = |name| [("class", "/spec/workers/machineDeployments/0/infrastructure/templateRef/name", json!(name))];
    let deferred = json!({"annotations": {"topology.cluster.x-k8s.io/defer-upgrade": ""}});
    let gpu = json!([{"class": "worker", "name": "gpu", "replicas": 4}]);
    check(
        &with_class(),
        &[
            (&[], std::slice::from_ref(&version), "cp-0 cp-1 md-0 md-1"),
            (
                &[],
                &[version.clone(), entry("/spec/topology/workers/machineDeployments/0/metadata", deferred)],
                "cp-0 cp-1 md-0 md-1 held",
            ),
            (&[], &[entry("/spec/topology/controlPlane/replicas", json!(3))], "cp:2>3"),
            (&[], &[entry("/spec/topology/workers/machineDeployments/0/failureDomain", json!("b"))], "md-0 md-1"),
            (&[], &[entry("/spec/topology/workers/machineDeployments", gpu)], "gpu:0>4 md:2>0"),
            (&[], &workers("large"), "md-0 md-1"),
            (&[], &workers("same"), ""),
            (&[], &workers("missing"), "md-0? md-1?"),
            (&[], &[("small", "/spec/template/spec/size", json!(3))], "cp-0 cp-1 held md-0 md-1 held"),
            (
                &[],
                &[("kubeadm", "/spec/template/spec/kubeadmConfigSpec/ntp", json!({"enabled": true}))],
                "cp-0 cp-1 held",
            ),
            (&[], &[("kubeadm", "/spec/template/spec/remediation", json!({"maxRetry": 1}))], ""),
        ],
    );
}

#[test]
fn lifting_a_topologys_pause_rolls_what_has_changed_meanwhile() {
    let resume = [("c", "/spec/paused", json!(false))];
    let meanwhile = |name, path, value| {
        [("c", "/spec/paused", json!(true)), ("c", "/metadata/generation", json!(3)), (name, path, value)]
    };
    let template = "/spec/workers/machineDeployments/0/infrastructure/templateRef/name";
    let external = json!([{"name": "p", "external": {"generatePatchesExtension": "x"}}]);
    check(
        &with_class(),
        &[
            (&meanwhile("c", "/spec/topology/controlPlane/replicas", json!(3)), &resume, "cp:2>3"),
            (&meanwhile("c", "/spec/topology/version", json!("v2")), &resume, "cp-0 cp-1 md-0 md-1"),
            (&meanwhile("class", template, json!("large")), &resume, "md-0 md-1"),
            (&meanwhile("kubeadm", "/spec/template/spec/kubeadmConfigSpec/ntp", json!(1)), &resume, "cp-0 cp-1"),
            (&meanwhile("class", "/spec/patches", external), &resume, "cp-0? cp-1? md-0? md-1?"),
        ],
    );
}

#[test]
fn patches_are_evaluated_where_they_can_be() {
    let patch = |names: &str, path: &str, from: Value| {
        let selector =
            json!({"kind": "MetalTemplate", "matchResources": {"machineDeploymentClass": {"names": [names]}}});
        let step = json!({"op": "replace", "path": format!("/spec/template/spec/{path}"), "valueFrom": from});
        [(
            "class",
            "/spec/patches",
            json!([{"name": "p", "definitions": [{"selector": selector, "jsonPatches": [step]}]}]),
        )]
    };
    let (variable, text) = (json!({"variable": "size"}), json!({"template": "{{ .size }}"}));
    let external = [("class", "/spec/patches", json!([{"name": "p", "external": {"generatePatchesExtension": "x"}}]))];
    let set = |path| [("c", path, json!(2))];
    let (size, unused) = (set("/spec/topology/variables/0/value"), set("/spec/topology/variables/1/value"));
    let scale = [("c", "/spec/topology/workers/machineDeployments/0/replicas", json!(3))];
    let overridden = json!({"overrides": [{"name": "size", "value": 5}]});
    let large = [("class", "/spec/workers/machineDeployments/0/infrastructure/templateRef/name", json!("large"))];
    check(
        &with_class(),
        &[
            (&[], &size, ""),
            (&patch("work*", "size", variable.clone()), &size, "md-0 md-1"),
            (&patch("other", "size", variable.clone()), &size, ""),
            (&patch("*", "size", variable.clone()), &unused, ""),
            (&patch("*", "size", variable.clone()), &large, ""),
            (
                &patch("*", "size", variable.clone()),
                &[("c", "/spec/topology/workers/machineDeployments/0/variables", overridden)],
                "md-0 md-1",
            ),
            (&[], &patch("*", "size", variable), ""),
            (&patch("*", "size", text.clone()), &size, "md-0? md-1?"),
            (&patch("*", "size", text.clone()), &unused, ""),
            (&patch("*", "size", text.clone()), &large, "md-0? md-1?"),
            (&patch("*", "disk", text.clone()), &large, "md-0 md-1"),
            (&patch("*", "size", text), &scale, "md:2>3"),
            (
                &patch("*", "size", json!({"variable": "builtin.machineDeployment.replicas"})),
                &scale,
                "md-0? md-1? md:2>3",
            ),
            (&external, &unused, "cp-0? cp-1? md-0? md-1?"),
            (&external, &scale, "md:2>3"),
        ],
    );
}

#[test]
fn an_extension_that_updates_in_place_leaves_it_to_the_controller() {
    let mut objects = plain();
    objects.push(object("ExtensionConfig", "e", ("", ""), json!({})));
    let handlers = [("e", "/status/handlers", json!([{"requestHook": {"hook": "CanUpdateMachine"}}]))];
    check(&objects, &[(&handlers, &[("cp", "/spec/version", json!("v2"))], "cp-0? cp-1?")]);
}

#[test]
fn what_cannot_be_read_is_counted_or_said() {
    let (effects, _) = run(&plain(), &[("md", "/spec/template/spec/version", json!("v2"))], &["Machine"]);
    assert_eq!((effects[0].replaced.count, effects[0].replaced.names.len()), (2, 0));
    let (effects, _) = run(&with_class(), &[("class", "/spec/patches", json!([]))], &["Cluster"]);
    assert_eq!(effects[0].reasons, ["its Clusters cannot be read"]);
}

#[test]
fn creates_and_harmless_edits_read_nothing() {
    let objects = with_class();
    let creates = objects.iter().filter(|it| it["kind"] == "Cluster");
    let creates: Vec<_> = creates.map(|after| Edit { before: None, after, defaulted: false }).collect();
    let (effects, listed) = answer(&[], &creates, &[]);
    assert_eq!((summary(&effects).as_str(), listed.len()), ("first:0>2 c:0>2", 0));
    let label = |name| (name, "/metadata/labels/a", json!("b"));
    assert_eq!(run(&objects, &["c", "cp", "md", "class", "small"].map(label), &[]), (vec![], vec![]));
}
