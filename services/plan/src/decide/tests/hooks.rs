use capstan_object::Phase;
use capstan_state::inventory::runs::{Begun, Expiring, HookRecord};
use serde_json::json;

use super::world::{Build, World, object};
use crate::decide::{
    decision::Sequel,
    expiry::has_expired,
    hooks::{HookStep, earlier_run, key, steps},
    scope::Run,
};

#[test]
fn a_hook_runs_on_its_occasion_when_the_source_has_changed() {
    let (runs, idle) = (|phase| HookStep::Runs(0, phase), |why| HookStep::Idle(0, why));
    for (marks, applied, adopted, run, expected) in [
        ("pre-install,post-install,pre-upgrade", "", false, Run::Apply, vec![runs(Phase::Before), runs(Phase::After)]),
        ("pre-install", "", true, Run::Apply, vec![idle("is a hook for another occasion")]),
        ("pre-install,post-upgrade", "old", false, Run::Apply, vec![runs(Phase::After)]),
        ("pre-upgrade", "new", false, Run::Apply, vec![idle("is a hook, and the source has not changed")]),
        (
            "pre-delete,pre-upgrade",
            "old",
            false,
            Run::Apply,
            vec![HookStep::Stored(0, Phase::BeforeDestroy), runs(Phase::Before)],
        ),
        ("post-delete,pre-upgrade", "old", false, Run::Destroy, vec![runs(Phase::AfterDestroy)]),
    ] {
        let source = vec![object("Job/hook").marked("helm.sh/hook", marks), object("ConfigMap/x")];
        let others = if adopted { vec![object("ConfigMap/x")] } else { Vec::new() };
        let world = World { source, others, applied, run, ..World::default() };
        assert_eq!(steps(&world.snapshot(), "new", false), expected, "{marks}");
    }
}

#[test]
fn without_a_set_hooks_follow_the_members() {
    for changes in [false, true] {
        let source = vec![object("Job/hook").marked("capstan.dev/hook", "before")];
        let mut snapshot = World { source, ..World::default() }.snapshot();
        snapshot.scope.set = None;
        assert_eq!(steps(&snapshot, "new", changes) == [HookStep::Runs(0, Phase::Before)], changes);
    }
}

#[test]
fn a_hooks_own_record_wins_over_the_sets() {
    for (applied, settled, succeeded, runs) in [
        ("old", None, Some("new"), false),
        ("old", Some("new"), None, false),
        ("old", Some("new"), Some("other"), true),
        ("new", None, Some("other"), true),
        ("new", None, None, false),
    ] {
        let source = vec![object("Job/hook").marked("capstan.dev/hook", "before")];
        let mut snapshot = World { source, applied, ..World::default() }.snapshot();
        let succeeded = succeeded.map(|source: &str| (Phase::Before.into(), source.into())).into_iter().collect();
        let record = HookRecord { settled: settled.map(Into::into), succeeded, begun: None };
        snapshot.inventory.runs.hooks.insert(key(&snapshot.objects.selected[0]), record);
        assert_eq!(steps(&snapshot, "new", false) == [HookStep::Runs(0, Phase::Before)], runs, "{applied} {settled:?}");
    }
}

#[test]
fn a_run_that_was_begun_is_resumed_or_stopped() {
    let ended = |kind: &str| json!({"conditions": [{"type": kind, "status": "True"}]});
    for (status, same_source, replaces, failed, sequel) in [
        (json!({"active": 1}), true, "", false, Some(Sequel::Resume)),
        (ended("Complete"), true, "", false, Some(Sequel::Accept)),
        (ended("Failed"), true, "", false, None),
        (json!({"active": 1}), true, "", true, Some(Sequel::Stop)),
        (json!({"active": 1}), false, "", false, Some(Sequel::Stop)),
        (ended("Complete"), false, "", false, None),
        (ended("Complete"), true, "Job/hook", false, None),
    ] {
        let hook = object("Job/hook").marked("capstan.dev/hook", "before");
        let world = World {
            source: vec![hook.clone()],
            members: vec![hook.with(json!({"status": status}))],
            ..World::default()
        };
        let mut snapshot = world.snapshot();
        let source = if same_source { snapshot.objects.digest() } else { "old" }.into();
        let begun =
            Some(Begun { phase: Phase::Before.into(), source, name: "hook".into(), replaces: replaces.into(), failed });
        snapshot
            .inventory
            .runs
            .hooks
            .insert(key(&snapshot.objects.selected[0]), HookRecord { begun, ..HookRecord::default() });
        let found = world.ask(&snapshot, |snapshot| earlier_run(snapshot, 0, Phase::Before));
        assert_eq!(found.map(|(run, _)| run.sequel), sequel, "{status} {same_source} {failed}");
    }
}

#[test]
fn a_job_that_is_gone_has_expired_if_its_ttl_can_explain_that() {
    for (same_manifest, not_before, expired) in [(true, 0, true), (false, 0, false), (true, 3600, false)] {
        let job = object("Job/once").with(json!({"spec": {"ttlSecondsAfterFinished": 5}}));
        let recorded = vec![job.clone().with(json!({"metadata": {"uid": ""}}))];
        let mut snapshot = World { source: vec![job], recorded, ..World::default() }.snapshot();
        let object = &snapshot.objects.selected[0];
        let manifest = if same_manifest { &object.digest } else { "old" }.into();
        snapshot.inventory.runs.expiring.insert(key(object), Expiring { manifest, not_before });
        assert_eq!(has_expired(&snapshot, object), expired);
    }
}
