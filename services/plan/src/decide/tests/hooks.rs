use capstan_object::Phase;

use super::world::{Build, World, object};
use crate::decide::{
    hooks::{HookStep, steps},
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
