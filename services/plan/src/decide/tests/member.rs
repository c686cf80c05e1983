use std::collections::{HashMap, HashSet};

use capstan_kube::write::WriteError;
use capstan_object::{Path, Phase};
use itertools::Itertools;
use serde_json::{Value, json};

use super::world::{Build, World, id, object, refusal};
use crate::decide::{
    decision::{Action, Decision, Problem},
    guard::{Removal, Route, Staying, review},
    hooks::HookStep,
    member::{Changing, Look, first_look, hook_step, reruns, second_look},
    question::{DryRun, Request},
    scope::{Consents, Method},
};

/// The decision about the first object of the source, with the routes of the removals that are yet to be judged.
/// The other objects of the source change, and the departed members are deleted.
pub fn decide(world: &World) -> (Decision, Vec<Route>) {
    let snapshot = world.snapshot();
    let departed = snapshot.departed().map(|(id, _)| id).collect_vec();
    let changing = Changing::new(&snapshot, snapshot.objects.ids(), &departed);
    let judge = |removal: Option<Removal>| {
        let (removals, staying) = ([removal?], Staying::new(&snapshot, &HashMap::new(), HashSet::new()));
        removals.clone().into_iter().zip(world.ask(&snapshot, |snapshot| review(snapshot, &removals, &staying))).next()
    };
    let step = HookStep::Runs(0, Phase::Before);
    let look = if snapshot.objects.selected[0].is_hook() {
        let judged = judge(reruns(&snapshot, &[step]).pop());
        world.ask(&snapshot, |snapshot| hook_step(snapshot, step, &changing, judged.as_ref()))
    } else {
        match world.ask(&snapshot, |snapshot| first_look(snapshot, 0)) {
            Look::Refused(index, removal) => {
                let judged = judge(removal.map(|removal| *removal));
                world.ask(&snapshot, |snapshot| second_look(snapshot, index, &changing, judged.as_ref()))
            }
            decided => decided,
        }
    };
    let Look::Decided(decision, removals) = look else { panic!("a second look refuses nothing") };
    (*decision, removals.iter().map(|removal| removal.route).collect())
}

pub fn words(decision: &Decision) -> String {
    let name = |debug: String| debug.split(|c: char| !c.is_alphanumeric()).next().unwrap().to_owned();
    let problems = decision.problems.iter().map(|problem| name(format!("{problem:?}")));
    let check = decision.check.map(|check| format!("by {check:?}"));
    let reason = Some(decision.reason.clone()).filter(|reason| !reason.is_empty());
    [name(format!("{:?}", decision.action))].into_iter().chain(check).chain(reason).chain(problems).join(": ")
}

fn check(table: impl IntoIterator<Item = (World, &'static str)>) {
    for (row, (world, expected)) in table.into_iter().enumerate() {
        assert_eq!(words(&decide(&world).0), expected, "row {row}");
    }
}

fn map(value: &str) -> Value {
    object("ConfigMap/x").with(json!({"data": {"key": value}}))
}

pub fn member(desired: Value, live: Value) -> World {
    World { source: vec![desired], members: vec![live], ..World::default() }
}

fn stranger(desired: Value, live: Value) -> World {
    World { source: vec![desired], others: vec![live, object("Namespace/a")], ..World::default() }
}

fn immutable(dry_run: &DryRun) -> Option<WriteError> {
    matches!(dry_run.request, Request::Write(_)).then(|| refusal(422, "data", "field is immutable").into())
}

#[test]
fn a_change_is_found_by_receipt_by_dry_run_or_by_schema() {
    let same = |method| World { receipts: true, method, ..member(map("1"), map("1")) };
    let read_only = |world| World { method: Method::ReadOnly, ..world };
    check([
        (same(Method::Receipts), "Unchanged: by Receipt: matches the source"),
        (same(Method::Thorough), "Unchanged: by DryRun: matches the source"),
        (member(map("1"), map("1")), "Unchanged: by DryRun: matches the source"),
        (member(map("2"), map("1")), "Update: by DryRun: differs from the source"),
        (stranger(map("1"), object("Secret/s")), "Create: by DryRun: is not in the cluster"),
        (read_only(member(map("2"), map("1"))), "Update: by Unchecked: differs from the source"),
        (read_only(stranger(object("ConfigMap/Upper"), object("Secret/s"))), "Unknown: Invalid"),
        (read_only(stranger(object("ConfigMap/nowhere/x"), object("Secret/s"))), "Unknown: NoNamespace"),
        (
            member(map("1"), map("1").with(json!({"metadata": {"deletionTimestamp": "2021"}}))),
            "Recreate: by DryRun: is being deleted, and is made again once it is gone",
        ),
    ]);
    let world = same(Method::Receipts);
    decide(&world);
    assert_eq!(*world.questions.borrow(), [""; 0]);
}

#[test]
fn marks_and_modes_keep_an_object_as_it_is() {
    let held = |object: Value| object.marked("capstan.dev/hold", "true");
    check([
        (member(held(map("2")), map("1")), "Hold: the source marks it to be left as it is"),
        (member(map("2"), held(map("1"))), "Hold: is marked in the cluster to be left as it is"),
        (
            member(map("2").marked("capstan.dev/mode", "EnsureExists"), map("1")),
            "Unchanged: exists, and its mode only ever creates it",
        ),
    ]);
    assert!(
        matches!(decide(&member(map("2"), held(map("1")))).0.action, Action::Hold(Some((_, note))) if note.contains("\"2\""))
    );
}

#[test]
fn the_objects_and_fields_of_others_are_taken_only_with_consent() {
    let consenting =
        |world| World { consents: Consents { adopt: true, force_conflicts: true, ..Consents::default() }, ..world };
    let edited = |manager| member(map("2"), map("1").written(manager, json!({"f:data": {"f:key": {}}})));
    let helm = || stranger(map("1"), map("1").marked("meta.helm.sh/release-name", "r").written("helm", json!({})));
    check([
        (stranger(map("1"), map("1")), "Update: by DryRun: is in the cluster, and has not been applied by Capstan"),
        (stranger(map("1"), map("1").of_set("theirs")), "Unknown: OwnedElsewhere"),
        (
            consenting(stranger(map("1"), map("1").of_set("theirs"))),
            "Update: by DryRun: is taken over from the set home/theirs",
        ),
        (helm(), "Unknown: OwnedElsewhere"),
        (consenting(helm()), "Update: by DryRun: is taken over from Helm (r)"),
        (edited("kubectl-edit"), "Update: by DryRun: was changed by hand"),
        (edited("operator"), "Update: by DryRun: differs from the source: Conflict"),
        (consenting(edited("operator")), "Update: by DryRun: differs from the source"),
    ]);
    assert_eq!(decide(&consenting(helm())).0.instruction().unwrap().take_over, ["helm"]);
}

#[test]
fn fields_are_left_to_rules_and_to_controllers() {
    let web =
        |replicas: u32| object("Deployment/web").with(json!({"spec": {"replicas": replicas, "paused": replicas == 1}}));
    let scaler = object("HorizontalPodAutoscaler/web").with(json!({"spec": {"scaleTargetRef": {"name": "web"}}}));
    let scaled = |manager| web(5).written(manager, json!({"f:spec": {"f:replicas": {}}}));
    for (source, live, ignored) in [
        (vec![web(1)], web(5), vec![]),
        (vec![web(1), scaler], web(5), vec!["spec.replicas"]),
        (vec![web(1)], scaled("keda"), vec!["spec.replicas"]),
        (vec![web(1)], scaled("kubectl-scale"), vec![]),
        (vec![web(1).marked("capstan.dev/ignore-fields", "spec.paused")], web(5), vec!["spec.paused"]),
        (vec![web(1).marked("capstan.dev/ignore-managers", "tuner")], scaled("tuner"), vec!["spec.replicas"]),
    ] {
        let (decision, _) = decide(&World { source, members: vec![live], ..World::default() });
        assert_eq!(decision.instruction().unwrap().ignored.iter().map(Path::to_string).collect_vec(), ignored);
    }
}

#[test]
fn a_refusal_has_a_remedy_or_is_a_problem() {
    let refusing = |server, world| World { server: Some(server), ..world };
    let recreating =
        |world| World { consents: Consents { recreate: true, data_loss: true, ..Consents::default() }, ..world };
    let changed = || member(map("2"), map("1"));
    let owner = World {
        source: vec![map("2"), object("Secret/s")],
        members: vec![map("1"), object("Secret/s").owned_by("ConfigMap/x")],
        ..changed()
    };
    let leftover =
        |dry_run: &DryRun| dry_run.instruction.claimed.is_empty().then(|| refusal(422, "old", "may not be set").into());
    check([
        (refusing(immutable, changed()), "Unknown: Refused"),
        (recreating(refusing(immutable, changed())), "Recreate: by DryRun: data cannot change in place"),
        (recreating(refusing(immutable, member(map("2"), map("1").kept()))), "Unknown: Destroys"),
        (recreating(refusing(immutable, owner)), "Unknown: Destroys"),
        (
            refusing(leftover, member(map("2"), map("1").with(json!({"old": 1})))),
            "Update: by DryRun: differs from the source",
        ),
        (
            refusing(|one| (!one.attempt.patient).then(|| refusal(503, "", "busy").into()), changed()),
            "Update: by DryRun: differs from the source",
        ),
        (
            refusing(|one| (one.attempt.number < 3).then_some(WriteError::Changed), changed()),
            "Update: by DryRun: differs from the source",
        ),
        (refusing(|_| Some(WriteError::Changed), changed()), "Unknown: Restless"),
    ]);
}

#[test]
fn the_other_changes_excuse_a_refusal() {
    let port = || json!({"spec": {"ports": [{"nodePort": 30000}]}});
    let pod = object("Pod/p").with(json!({"spec": {"serviceAccountName": "web"}}));
    let webhook = object("ValidatingWebhookConfiguration/w").with(json!({"webhooks": [{"name": "w.test"}]}));
    let invalid: fn(&DryRun) -> Option<WriteError> = |_| Some(refusal(422, "spec.new", "unknown").into());
    for (object, written, deleted, server, why) in [
        (
            object("Widget/w"),
            Some(object("CustomResourceDefinition/widgets.example.com")),
            None,
            invalid,
            "this apply changes its CRD",
        ),
        (
            pod,
            Some(object("ServiceAccount/web")),
            None,
            |_| Some(refusal(403, "", "web not found").into()),
            "this apply brings ServiceAccount a/web",
        ),
        (
            object("Service/new").with(port()),
            None,
            Some(object("Service/old").with(port())),
            |_| Some(refusal(422, "spec.ports[0].nodePort", "already allocated").into()),
            "Service a/old holds its port or address until it is deleted",
        ),
        (
            map("1"),
            None,
            Some(webhook),
            |_| Some(refusal(500, "", r#"failed calling webhook "w.test""#).into()),
            "this apply repairs a webhook that is down",
        ),
    ] {
        let alone = || World { server: Some(server), ..stranger(object.clone(), super::world::object("Secret/s")) };
        assert!(matches!(decide(&alone()).0.problems[..], [Problem::Refused(_)]), "{why}");
        let source = [object.clone()].into_iter().chain(written).collect();
        let (decision, _) = decide(&World { source, members: deleted.iter().cloned().collect(), ..alone() });
        assert_eq!(decision.notes, [format!("Not confirmed by a dry run: {why}.")]);
        assert_eq!(decision.obstacles, deleted.iter().map(capstan_object::Id::of).collect_vec());
    }
}

#[test]
fn a_hook_is_deleted_to_run_again_only_if_nothing_is_lost() {
    let hook = |object: Value| object.marked("capstan.dev/hook", "before");
    let spec = |size: &str| json!({"spec": {"size": size, "volumeMode": "Block"}});
    let claim = |size: &str| hook(object("PersistentVolumeClaim/c").with(spec(size)));
    let consenting = |world| World { consents: Consents { data_loss: true, ..Consents::default() }, ..world };
    let widget = || hook(object("Widget/w"));
    check([
        (member(hook(map("1")), hook(map("1"))), "Recreate: by DryRun: is a hook that runs again"),
        (member(hook(map("2")).kept(), hook(map("1"))), "Update: by DryRun: differs from the source"),
        (consenting(member(claim("1"), claim("1"))), "Unchanged: by DryRun: matches the source"),
        (consenting(member(claim("2"), claim("1"))), "Update: by DryRun: differs from the source"),
        (stranger(hook(map("1")), map("1")), "Unknown: OwnedElsewhere"),
        (
            World { unlistable: vec![("PersistentVolumeClaim", 403)], ..member(widget(), widget()) },
            "Recreate: by DryRun: is a hook that runs again: Destroys",
        ),
    ]);
    let cleaned = claim("1").marked("capstan.dev/hook-delete-policy", "hook-failed");
    let (decision, routes) = decide(&stranger(cleaned, object("Secret/s")));
    assert_eq!((words(&decision), routes), ("Create: by DryRun: is a hook that runs".into(), vec![Route::CleanUp]));
    assert_eq!(decision.id, id("PersistentVolumeClaim/c"));
}
