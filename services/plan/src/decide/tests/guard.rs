use std::collections::HashMap;

use capstan_object::{Id, meta};
use capstan_state::inventory::{ID_LABEL, KINDS};
use itertools::Itertools;
use serde_json::{Value, json};

use super::world::{Build, World, id, object, set};
use crate::decide::{
    guard::{Foreseen, Removal, Route, Staying, Verdict, review},
    recheck,
    scope::{Consents, Run},
    snapshot::Snapshot,
};

const CRD: &str = "CustomResourceDefinition/widgets.example.com";
const CONSENT: Consents =
    Consents { adopt: false, force_conflicts: false, recreate: false, mass_prune: false, data_loss: true };

fn words(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Refused(objection) => objection.with_remedy() + if objection.releases { ", and leaves" } else { "" },
        Verdict::Allowed(all) => {
            let objects = all
                .objects
                .iter()
                .map(|one| if one.bound { one.id.name.clone() } else { format!("({})", one.id.name) });
            let more = all
                .fields
                .iter()
                .map(|field| field.path.to_string())
                .chain(all.unseen.iter().map(|kind| format!("{kind}?")));
            ["goes".into()].into_iter().chain(objects).chain(more).join(" ")
        }
    }
}

/// The verdicts on the prune of each departed member and on `more`, in the order of the world's lists.
fn verdicts(world: &World, more: impl Fn(&Snapshot) -> Vec<Removal>) -> Vec<String> {
    let snapshot = world.snapshot();
    let departed: Vec<_> = world.members.iter().map(Id::of).filter(|id| !snapshot.objects.contains(id)).collect();
    let prunes = departed.iter().map(|id| Removal::new(&snapshot.live.found(id).unwrap().parse(), Route::Prune));
    let removals: Vec<_> = prunes.chain(more(&snapshot)).collect();
    let staying = Staying::new(&snapshot, &HashMap::new(), departed.iter().cloned().collect());
    world.ask(&snapshot, |snapshot| review(snapshot, &removals, &staying)).iter().map(words).collect()
}

fn check(table: impl IntoIterator<Item = (World, Vec<&'static str>)>) {
    for (row, (world, expected)) in table.into_iter().enumerate() {
        assert_eq!(verdicts(&world, |_| Vec::new()), expected, "row {row}");
    }
}

fn world(members: impl Into<Vec<Value>>, others: impl Into<Vec<Value>>) -> World {
    World { members: members.into(), others: others.into(), ..World::default() }
}

fn consenting(members: impl Into<Vec<Value>>, others: impl Into<Vec<Value>>) -> World {
    World { consents: CONSENT, ..world(members, others) }
}

fn map(name: &str) -> Value {
    object(&format!("ConfigMap/{name}"))
}

fn definition(spec: Value) -> Value {
    let schema = json!({"openAPIV3Schema": {"properties": {"spec": spec}}});
    object(CRD).with(json!({"spec": {"versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}]}}))
}

fn mounting(title: &str, name: &str) -> Value {
    object(title).running(json!({"volumes": [{"configMap": {"name": name}}]}))
}

fn database(start: i64, policy: Value) -> Value {
    let spec =
        json!({"replicas": 2, "ordinals": {"start": start}, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]});
    object("StatefulSet/db").with(json!({"spec": spec.with(json!({"persistentVolumeClaimRetentionPolicy": policy}))}))
}

#[test]
fn an_object_is_protected_by_its_marks_and_its_kind() {
    let confirm = || map("x").marked("argocd.argoproj.io/sync-options", "Prune=confirm");
    check([
        (world([map("x")], []), vec!["goes"]),
        (consenting([map("x").kept()], []), vec!["is marked to be kept"]),
        (World { run: Run::Destroy, ..world([map("x").kept()], []) }, vec!["is marked to be kept, and leaves"]),
        (
            world([confirm()], []),
            vec!["is marked to be deleted only when that is confirmed, so it goes only with --allow-data-loss"],
        ),
        (consenting([confirm()], []), vec!["goes"]),
        (world([object("PersistentVolumeClaim/x")], []), vec!["holds data, so it goes only with --allow-data-loss"]),
        (consenting([object("Namespace/kube-system")], []), vec!["is a Namespace of the system"]),
        (consenting([object("Namespace/home")], []), vec!["holds the inventory of the set"]),
        (World { run: Run::Destroy, ..consenting([object("Namespace/home")], []) }, vec!["goes"]),
        (consenting([object(CRD)], []), vec!["serves no version, so its objects cannot be listed"]),
    ]);
}

#[test]
fn a_delete_takes_what_kubernetes_deletes_with_it() {
    let pods = || {
        [object("ReplicaSet/rs").controlled_by("Deployment/x").kept(), object("Pod/p").controlled_by("ReplicaSet/rs")]
    };
    let scratch = object("PersistentVolumeClaim/tmp").controlled_by("Pod/p");
    let volume = object("PersistentVolume/v").with(json!({"spec": {
        "persistentVolumeReclaimPolicy": "Delete", "claimRef": {"uid": "PersistentVolumeClaim/x"}}}));
    let token = object("Secret/token").marked("kubernetes.io/service-account.uid", "ServiceAccount/x");
    let shared = || map("b").owned_by("ConfigMap/x").owned_by("ConfigMap/y");
    let claims = ["data-db-0", "data-db-7", "data-dbx-0"].map(|name| object(&format!("PersistentVolumeClaim/{name}")));
    check([
        (
            world([map("x")], [map("b").owned_by("ConfigMap/x"), map("c").owned_by("ConfigMap/b"), map("d")]),
            vec!["goes b c"],
        ),
        (world([map("x")], [map("y"), shared()]), vec!["goes"]),
        (
            world([map("x")], [object("ClusterRole/y"), map("b").owned_by("ConfigMap/x").owned_by("ClusterRole/y")]),
            vec!["goes"],
        ),
        (world([map("x"), map("y")], [shared()]), vec!["goes b", "goes b"]),
        (world([map("x")], [shared()]), vec!["goes b"]),
        (world([map("x"), map("y").owned_by("ConfigMap/x")], []), vec!["goes (y)", "goes"]),
        (world([object("ClusterRole/x")], [map("far/b").owned_by("ClusterRole/x")]), vec!["goes b"]),
        (world([object("Deployment/x")], pods()), vec!["goes (p) (rs)"]),
        (world([object("Deployment/x")], [&pods()[..], &[scratch]].concat()), vec!["goes (tmp) (p) (rs)"]),
        (world([object("Service/x")], [object("Endpoints/x")]), vec!["goes (x)"]),
        (world([object("ServiceAccount/x")], [token]), vec!["goes token"]),
        (consenting([object("PersistentVolumeClaim/x")], [volume]), vec!["goes v"]),
        (consenting([database(0, json!({"whenDeleted": "Delete"}))], claims), vec!["goes data-db-0 data-db-7"]),
        (
            consenting([object("Namespace/a")], [map("b"), map("kube-root-ca.crt"), map("far/c")]),
            vec!["goes b (kube-root-ca.crt)"],
        ),
        (
            consenting([definition(json!({}))], [object("Widget/far/w"), map("far/b").owned_by("Widget/far/w")]),
            vec!["goes b w"],
        ),
    ]);
}

#[test]
fn nothing_goes_along_that_must_stay() {
    let child = || map("b").owned_by("ConfigMap/x");
    let flux = |object: Value| object.marked("kustomize.toolkit.fluxcd.io/name", "apps");
    let made = || map("b").controlled_by("ConfigMap/x");
    let parent = object("Secret/capstan.theirs").with(json!({"metadata": {"labels": {ID_LABEL: set("theirs").id()}}}));
    let claim = || [child(), object("PersistentVolumeClaim/c").owned_by("ConfigMap/b")];
    let instance = [object("Widget/w").of_set("theirs").controlled_by("ConfigMap/y"), map("y")];
    check([
        (
            World { source: vec![map("b")], ..world([map("x"), child()], []) },
            vec!["would take ConfigMap a/b with it, which stays"],
        ),
        (
            consenting([map("x")], [child().kept()]),
            vec!["would take ConfigMap a/b with it, which is marked to be kept"],
        ),
        (
            world([map("x")], [made().of_set("theirs")]),
            vec!["would take ConfigMap a/b with it, which belongs to the set home/theirs"],
        ),
        (
            world([map("x")], [child().of_set("hidden")]),
            vec!["would take ConfigMap a/b with it, which belongs to the set home/hidden"],
        ),
        (world([map("x")], [child().labelled(&set("theirs"))]), vec!["goes b"]),
        (world([map("x")], [flux(child())]), vec!["would take ConfigMap a/b with it, which belongs to Flux (apps)"]),
        (world([map("x")], [flux(made())]), vec!["goes b"]),
        (
            world([map("x")], [flux(made()).written("kustomize-controller", json!({}))]),
            vec!["would take ConfigMap a/b with it, which belongs to Flux (apps)"],
        ),
        (
            world([map("x")], claim()),
            vec![
                "would take PersistentVolumeClaim a/c with it, which holds data, so it goes only with --allow-data-loss",
            ],
        ),
        (consenting([map("x")], claim()), vec!["goes b c"]),
        (
            consenting([object("Namespace/a")], [parent]),
            vec!["would take Secret a/capstan.theirs with it, which is the inventory of another set"],
        ),
        (
            consenting([definition(json!({}))], instance),
            vec!["would take Widget a/w with it, which belongs to the set home/theirs"],
        ),
    ]);
}

#[test]
fn what_stays_keeps_what_it_names_and_what_it_owns() {
    let template = json!({"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "MetalTemplate", "name": "t"});
    let cluster = || {
        [
            object("Cluster/c").with(json!({"spec": {"topology": {"classRef": {"name": "k"}}}})),
            object("ClusterClass/k"),
            object("MachineDeployment/md").with(json!({"spec": {"clusterName": "c", "infrastructureRef": template}})),
            object("MetalTemplate/t"),
            map("unrelated"),
        ]
    };
    let web = || mounting("Deployment/web", "x");
    let needed = "is needed by Deployment a/web, which stays";
    check([
        (World { source: vec![web()], ..world([map("x")], []) }, vec![needed]),
        (World { source: vec![object("Deployment/web")], ..world([map("x"), web()], []) }, vec![needed]),
        (world([map("x")], [web().kept()]), vec![needed]),
        (world([map("x")], [web()]), vec!["goes"]),
        (
            World { source: vec![web()], ..world([map("y")], [map("x").owned_by("ConfigMap/y")]) },
            vec!["would take ConfigMap a/x with it, which is needed by Deployment a/web, which stays"],
        ),
        (
            World { source: vec![map("new")], ..consenting([object("Namespace/a")], []) },
            vec!["is needed by ConfigMap a/new, which stays"],
        ),
        (
            World { run: Run::Destroy, ..world([map("x"), web().kept()], []) },
            vec!["is needed by Deployment a/web, which stays, and leaves", "is marked to be kept, and leaves"],
        ),
        (
            world([map("x").kept(), map("z").owned_by("ConfigMap/y")], [map("y").owned_by("ConfigMap/x")]),
            vec!["is marked to be kept", "is a part of ConfigMap a/x, which stays"],
        ),
        (
            world(
                [object("ClusterRole/x").kept(), map("z").owned_by("ClusterRole/y")],
                [object("ClusterRole/y").owned_by("ClusterRole/x")],
            ),
            vec!["is marked to be kept", "is a part of ClusterRole x, which stays"],
        ),
        (World { source: vec![map("x")], ..world([map("x"), map("y").owned_by("ConfigMap/x")], []) }, vec!["goes"]),
        (
            world(cluster(), []),
            vec![
                "takes its machines with it, so it goes only with --allow-data-loss",
                "is needed by Cluster a/c, which stays",
                "is a part of Cluster a/c, which stays",
                "is needed by MachineDeployment a/md, which stays",
                "goes",
            ],
        ),
        (consenting(cluster(), []), vec!["goes"; 5]),
    ]);
}

#[test]
fn what_has_been_replaced_stays_while_it_is_used() {
    let template = json!({"kind": "MetalTemplate", "name": "t"});
    let machines = |replicas: u32| {
        object("MachineSet/old")
            .with(json!({"spec": {"replicas": replicas, "ref": template}}))
            .controlled_by("MachineDeployment/md")
    };
    let generated = |user: Value| World { source: vec![map("x-2222222222")], ..world([map("x-4444444444")], [user]) };
    let old = || mounting("ReplicaSet/rs", "x-4444444444");
    check([
        (
            world([object("MetalTemplate/t")], [machines(2)]),
            vec!["has been replaced, but MachineSet a/old still uses it"],
        ),
        (world([object("MetalTemplate/t")], [machines(0)]), vec!["goes"]),
        (world([object("MetalTemplate/t"), object("MachineDeployment/md")], [machines(2)]), vec!["goes", "goes (old)"]),
        (
            world([object("MetalTemplate/t")], [object("ClusterClass/k").with(json!({"spec": {"ref": template}}))]),
            vec!["has been replaced, but ClusterClass a/k still uses it"],
        ),
        (generated(old()), vec!["has been replaced, but ReplicaSet a/rs still uses it"]),
        (generated(old().with(json!({"spec": {"replicas": 0}}))), vec!["goes"]),
        (
            World { unlistable: vec![("Pod", 403)], ..generated(map("y")) },
            vec!["may still be used by pods, which cannot be listed"],
        ),
    ]);
}

#[test]
fn what_cannot_be_seen_counts_as_present() {
    let blind = |kind, code, world| World { unlistable: vec![(kind, code)], ..world };
    let parent = object("Secret/capstan.theirs")
        .with(json!({"metadata": {"labels": {ID_LABEL: "other"}}}))
        .marked(KINDS, "Job.batch");
    check([
        (blind("Job", 403, world([map("x")], [])), vec!["goes jobs.batch?"]),
        (blind("Job", 404, world([map("x")], [])), vec!["goes"]),
        (
            blind("Job", 500, consenting([map("x")], [])),
            vec!["may own jobs.batch that must stay, and they cannot be listed: no"],
        ),
        (
            blind("Job", 403, world([map("x")], [parent])),
            vec![
                "may own jobs.batch of the set in Secret a/capstan.theirs, which cannot be listed, so it goes only with --allow-data-loss",
            ],
        ),
        (
            blind("PersistentVolumeClaim", 403, world([object("Widget/w")], [])),
            vec!["may own claims, which cannot be listed, so it goes only with --allow-data-loss"],
        ),
        (
            blind("Job", 403, consenting([object("Namespace/a")], [])),
            vec!["may hold jobs.batch that must stay, and they cannot be listed: no"],
        ),
        (
            blind("Widget", 403, consenting([definition(json!({}))], [])),
            vec!["may hold widgets.example.com that must stay, and they cannot be listed: no"],
        ),
    ]);
}

#[test]
fn every_route_meets_the_same_guard() {
    let child = || map("b").owned_by("ConfigMap/x");
    let claim = || object("PersistentVolumeClaim/x");
    let data = "holds data, so it goes only with --allow-data-loss";
    for route in [Route::Recreate, Route::Rerun, Route::CleanUp] {
        for (desired, live, others, consent, expected) in [
            (map("x"), map("x"), vec![child()], false, "goes b"),
            (map("x"), map("x").kept(), vec![], true, "is marked to be kept"),
            (map("x").kept(), map("x"), vec![], true, "is marked to be kept"),
            (
                map("x"),
                map("x"),
                vec![child().of_set("theirs")],
                true,
                "would take ConfigMap a/b with it, which belongs to the set home/theirs",
            ),
            (claim(), claim(), vec![], false, data),
            (claim(), claim(), vec![], true, if route == Route::Rerun { data } else { "goes" }),
        ] {
            let world = World {
                source: vec![desired],
                ..if consent { consenting([live.clone()], others) } else { world([live.clone()], others) }
            };
            assert_eq!(verdicts(&world, |_| vec![Removal::new(&live, route)]), [expected], "{route:?}");
        }
    }
}

#[test]
fn an_update_loses_no_claim_or_field_without_consent() {
    let scaled = |start| database(start, json!({"whenScaled": "Delete"}));
    let claim = |ordinal: u32| object(&format!("PersistentVolumeClaim/data-db-{ordinal}"));
    let (wide, narrow) =
        (definition(json!({"properties": {"a": {}, "b": {}}})), definition(json!({"properties": {"a": {}}})));
    let widget = |spec: Value| object("Widget/w").with(json!({"spec": spec}));
    for (live, after, others, consent, expected) in [
        (
            scaled(0),
            scaled(1),
            vec![],
            false,
            "deletes the claims of the Pods that it no longer has, so it goes only with --allow-data-loss",
        ),
        (scaled(0), scaled(1), vec![claim(0), claim(1)], true, "goes data-db-0"),
        (
            scaled(0),
            scaled(1),
            vec![claim(0).kept()],
            true,
            "would take PersistentVolumeClaim a/data-db-0 with it, which is marked to be kept",
        ),
        (wide.clone(), narrow.clone(), vec![widget(json!({"a": 1}))], false, "goes"),
        (wide.clone(), narrow.clone(), vec![widget(json!({"b": 1}))], true, "goes spec.b"),
        (
            wide.clone(),
            narrow.clone(),
            vec![widget(json!({"b": 1}))],
            false,
            "has no place for the field spec.b of Widget a/w, so it goes only with --allow-data-loss",
        ),
    ] {
        let world = World {
            source: vec![after.clone()],
            ..if consent { consenting([live.clone()], others) } else { world([live.clone()], others) }
        };
        assert_eq!(verdicts(&world, |_| vec![Removal::of_update(&live, &after).unwrap()]), [expected]);
    }
    let ours = widget(json!({"b": 1}));
    let world = World { source: vec![narrow.clone(), widget(json!({}))], ..world([wide.clone(), ours], []) };
    assert_eq!(
        verdicts(&world, |_| vec![Removal::of_update(&wide, &narrow).unwrap()]),
        ["goes"],
        "the source drops it too"
    );
}

#[test]
fn a_recheck_allows_only_what_was_foreseen() {
    let child =
        |created: &str| map("b").owned_by("ConfigMap/x").with(json!({"metadata": {"creationTimestamp": created}}));
    let unforeseen = Some("would now take ConfigMap a/b with it, which was not in the plan");
    for (uid, child, items, made_by_apply, expected) in [
        ("ConfigMap/x", child("2021"), vec![], false, unforeseen),
        ("ConfigMap/x", child("2021"), vec!["ConfigMap a/b"], false, Some("goes b")),
        ("ConfigMap/x", child("2021"), vec![], true, Some("goes b")),
        ("ConfigMap/x", child("2019"), vec![], true, unforeseen),
        ("ConfigMap/x", object("Pod/p").controlled_by("ConfigMap/x"), vec![], false, Some("goes (p)")),
        ("another", child("2021"), vec![], false, None),
    ] {
        let world = World { source: vec![map("x")], ..world([map("x")], [child]) };
        let foreseen = Foreseen { items: items.into_iter().map(String::from).collect(), made_by_apply };
        let (id, api_version, after) = (id("ConfigMap/x"), "v1".into(), Value::Null);
        let planned = recheck::Planned { id, api_version, uid: uid.into(), route: Route::Rerun, after, foreseen };
        let removal = |snapshot: &Snapshot| {
            world.ask(snapshot, |snapshot| recheck::removal(snapshot, &planned)).unwrap().into_iter().collect()
        };
        assert_eq!(verdicts(&world, removal).first().map(String::as_str), expected);
    }
}

#[test]
fn the_cluster_is_asked_no_more_than_the_verdicts_need() {
    let namespaces = (0..20).map(|number| object(&format!("Namespace/n{number}"))).collect_vec();
    let owner =
        [object("StatefulSet/s").owned_by("Widget/w"), object("PersistentVolumeClaim/c").owned_by("StatefulSet/s")];
    let kinds = World::default().snapshot().discovery.resources().count();
    for (world, lists) in [
        (world([map("x").kept(), object("PersistentVolumeClaim/c")], []), 0),
        (world([object("Widget/w")], owner), 2),
        (consenting(namespaces, []), kinds),
    ] {
        verdicts(&world, |_| Vec::new());
        assert_eq!(
            world.questions.borrow().iter().filter(|one| one.starts_with("list")).count(),
            lists,
            "{}",
            meta::text(&world.members[0], "name")
        );
    }
}
