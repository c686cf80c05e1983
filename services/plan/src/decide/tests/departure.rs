use capstan_kube::write::WriteError;
use serde_json::json;

use super::world::{Build, World, id, object, refusal, set};
use crate::decide::{
    decision::{Action, Check, Problem},
    departure::{Delete, confirm, decide, is_certain},
    member::Changing,
    question::DryRun,
    scope::Method,
};

#[test]
fn only_what_is_still_ours_is_deleted() {
    let map = || object("ConfigMap/x");
    for (live, selector, expected) in [
        (map().of_set("ours"), None, Some(("delete", "has left the source", false))),
        (map().of_set("ours"), Some("tier=web"), None),
        (
            map().with(json!({"metadata": {"uid": ""}})),
            None,
            Some(("gone", "has left the source, and is no longer in the cluster", false)),
        ),
        (map().of_set("theirs"), None, Some(("keep", "now belongs to the set home/theirs", false))),
        (
            map().of_set("ours").marked("meta.helm.sh/release-name", "r"),
            None,
            Some(("keep", "now belongs to Helm (r)", false)),
        ),
        (map().labelled(&set("ours")), None, Some(("keep", "is not the object that Capstan wrote", false))),
        (
            map().written("capstan", json!({})),
            None,
            Some(("keep", "is no longer marked as a member of the set", false)),
        ),
        (
            map().of_set("ours").marked("capstan.dev/hold", "true"),
            None,
            Some(("hold", "is marked in the cluster to be left as it is", true)),
        ),
    ] {
        let world = World { recorded: vec![live], selector, ..World::default() };
        let decided = world.ask(&world.snapshot(), |snapshot| decide(snapshot, &id("ConfigMap/x")));
        let found = decided.as_ref().map(|(decision, removal)| {
            let action = match (&decision.action, removal) {
                (Action::Delete { .. }, Some(_)) => "delete",
                (Action::Gone, None) => "gone",
                (Action::Keep, None) => "keep",
                (Action::Hold(None), None) => "hold",
                _ => "other",
            };
            (action, decision.reason.as_str(), decision.member)
        });
        assert_eq!(found, expected);
    }
}

#[test]
fn a_refused_delete_is_a_problem_unless_the_plan_removes_the_cause() {
    const DENIAL: &str = r#"admission webhook "class.test" denied the request: it is in use"#;
    let denied = |_: &DryRun| Some(WriteError::Refused(refusal(403, "", DENIAL)));
    let busy = |dry_run: &DryRun| (!dry_run.attempt.patient).then(|| refusal(503, "", "busy").into());
    let allowed: fn(&DryRun) -> Option<WriteError> = |_| None;
    for (method, server, with_user, expected) in [
        (Method::Receipts, allowed, false, Ok(Check::DryRun)),
        (Method::Receipts, busy, false, Ok(Check::DryRun)),
        (Method::ReadOnly, denied, false, Ok(Check::Unchecked)),
        (Method::Receipts, denied, false, Err(Problem::Undeletable(refusal(403, "", DENIAL)))),
        (Method::Receipts, denied, true, Ok(Check::Unchecked)),
    ] {
        let user = object("Cluster/c").with(json!({"spec": {"topology": {"class": "k"}}}));
        let world =
            World { members: vec![object("ClusterClass/k"), user], method, server: Some(server), ..World::default() };
        let (snapshot, user) = (world.snapshot(), id("Cluster/c"));
        let changing = Changing::new(&snapshot, [].into_iter(), &[&user][..usize::from(with_user)]);
        let (decision, _) = world.ask(&snapshot, |snapshot| decide(snapshot, &id("ClusterClass/k"))).unwrap();
        let delete = Delete::of(&decision).unwrap();
        assert_eq!(world.ask(&snapshot, |snapshot| confirm(snapshot, &delete, &changing)), expected);
    }
}

#[test]
fn a_delete_needs_its_dry_run_unless_nothing_could_refuse_it() {
    let webhook = |resource: &str, operation: &str| {
        let rule = json!({"apiGroups": ["*"], "resources": [resource], "operations": [operation]});
        vec![object("ValidatingWebhookConfiguration/w").with(json!({"webhooks": [{"rules": [rule]}]}))]
    };
    for (title, others, denied, method, certain) in [
        ("ConfigMap/x", vec![], "", Method::Receipts, true),
        ("ConfigMap/x", webhook("configmaps", "UPDATE"), "", Method::Receipts, true),
        ("ConfigMap/x", webhook("secrets", "DELETE"), "", Method::Receipts, true),
        ("ConfigMap/x", webhook("configmaps", "*"), "", Method::Receipts, false),
        ("ConfigMap/x", vec![], "ValidatingWebhookConfiguration", Method::Receipts, false),
        ("ConfigMap/x", vec![], "ConfigMap", Method::Receipts, false),
        ("ConfigMap/x", vec![], "", Method::Thorough, false),
        ("ClusterRole/x", vec![], "", Method::Receipts, false),
    ] {
        let world =
            World { members: vec![object(title)], others, unlistable: vec![(denied, 403)], method, ..World::default() };
        let snapshot = world.snapshot();
        let (decision, _) = world.ask(&snapshot, |snapshot| decide(snapshot, &id(title))).unwrap();
        assert_eq!(world.ask(&snapshot, |snapshot| is_certain(snapshot, &Delete::of(&decision).unwrap())), certain);
    }
}
