//! A plan's steps, sorted into passes that run one after the other.

use capstan_api::{
    Error, Fault, ObjectRef, Reason, Result,
    build::v1::Manifest,
    plan::v1::{Action, Change, HookPhase, Instruction, Step},
};
use capstan_object::{
    Desired, Id, SetName,
    graph::{Entry, Graph},
};
use serde_json::{Value, json};

/// A step, with the parts that the contract leaves optional.
#[derive(Clone)]
pub struct Task {
    pub object: ObjectRef,
    pub change: Change,
    pub step: Step,
}

/// Tasks that run as one graph.
pub struct Pass {
    pub name: &'static str,
    /// The task of each of the graph's entries.
    pub tasks: Vec<usize>,
    pub graph: Graph,
}

/// All that a run does.
#[derive(Default)]
pub struct Work {
    pub tasks: Vec<Task>,
    /// For each task of a pass that writes, its manifest.
    pub desired: Vec<Option<Desired>>,
    /// Each runs only if all before it have succeeded.
    pub passes: Vec<Pass>,
    pub on_failure: Option<Pass>,
    /// The task that creates or deletes the Namespace in which the set's inventory and Lease are.
    pub home: Option<usize>,
}

impl Task {
    pub fn new(mut step: Step) -> Self {
        let change = step.change.take().unwrap_or_default();
        Self { object: change.object.clone().unwrap_or_default(), change, step }
    }

    pub fn id(&self) -> Id {
        Id::from(&self.object)
    }

    pub fn action(&self) -> Action {
        self.change.action()
    }

    pub fn instruction(&self) -> Option<&Instruction> {
        self.step.instruction.as_ref()
    }

    pub fn is_hook(&self) -> bool {
        self.change.hook() != HookPhase::Unspecified
    }

    pub fn is_destroy_hook(&self) -> bool {
        matches!(self.change.hook(), HookPhase::BeforeDestroy | HookPhase::AfterDestroy)
    }

    /// Makes a fault about the object, at its place in the source.
    pub fn blame(&self, fault: Fault) -> Fault {
        fault.about(self.object.clone()).at(self.change.origin.clone())
    }

    /// Whether it only drops from the inventory a member that is gone already.
    pub fn is_void(&self) -> bool {
        self.action() == Action::Unchanged && self.step.manifest.is_none()
    }

    /// Whether it has a request to make in a run that goes well.
    pub fn acts(&self) -> bool {
        self.instruction().is_some() && self.change.hook() != HookPhase::OnFailure
    }
}

impl Work {
    /// Sorts the tasks. If none acts and none is waited for, no manifest is read.
    pub fn new(tasks: Vec<Task>, manifests: &[Manifest], set: Option<&SetName>, wait: bool) -> Result<Self> {
        if !wait && !tasks.iter().any(Task::acts) {
            return Ok(Self { tasks, ..Self::default() });
        }
        let is_home = |task: &Task| {
            set.is_some_and(|set| task.id() == Id::new("", "Namespace", "", set.namespace()))
                && matches!(task.action(), Action::Create | Action::Recreate | Action::Delete)
        };
        let read = |task: &Task| {
            let wanted = !matches!(task.action(), Action::Delete | Action::Keep);
            let Some(position) = task.step.manifest.filter(|_| wanted) else { return Ok(None) };
            let manifest = manifests.get(position as usize);
            let manifest =
                manifest.ok_or_else(|| Error::new(Reason::Internal, "the plan names an unknown manifest"))?;
            let desired = Desired::new(manifest, &task.object.namespace, set)?;
            // A hook that does not run is neither waited for nor waits.
            Ok(Some(desired).filter(|desired| desired.directives.hook.is_none() || task.instruction().is_some()))
        };
        let desired = tasks.iter().map(read).collect::<Result<_>>()?;
        let mut work = Self { home: tasks.iter().position(is_home), tasks, desired, ..Self::default() };

        let ordinary =
            |phase| matches!(phase, HookPhase::Unspecified | HookPhase::Before | HookPhase::During | HookPhase::After);
        let farewell = work.writes("hooks after destroy", |phase| phase == HookPhase::AfterDestroy)?;
        // Those hooks need their Namespaces.
        let late = |task: &Task| farewell.is_some() && task.id().is_namespace();
        let (deletes, namespaces) = (work.deletes(|task| !late(task)), work.deletes(late));
        let passes = [
            work.writes("hooks before destroy", |phase| phase == HookPhase::BeforeDestroy)?,
            work.writes("write", ordinary)?,
            deletes,
            farewell,
            namespaces,
        ];
        work.on_failure = work.writes("hooks on failure", |phase| phase == HookPhase::OnFailure)?;
        work.passes = passes.into_iter().flatten().collect();
        Ok(work)
    }

    /// Whether a run that goes well makes any request about an object.
    pub fn acts(&self) -> bool {
        self.tasks.iter().any(Task::acts)
    }

    fn writes(&self, name: &'static str, runs: impl Fn(HookPhase) -> bool) -> Result<Option<Pass>> {
        // A delete that makes room for a write gets a wave of its own: after the hooks, and before every member.
        let making_room = |task: &Task| {
            let metadata = json!({"name": task.object.name, "annotations": {"capstan.dev/wave": i64::MIN.to_string()}});
            json!({"apiVersion": task.object.api_version, "kind": task.object.kind, "metadata": metadata})
        };
        let chosen = || self.tasks.iter().enumerate().filter(|(_, task)| runs(task.change.hook()));
        let early = chosen().filter(|(_, task)| task.change.deleted_first);
        let early: Vec<(usize, Value)> = early.map(|(index, task)| (index, making_room(task))).collect();
        let (tasks, entries): (Vec<usize>, Vec<Entry<'_>>) = chosen()
            .filter_map(|(index, task)| {
                Some((index, Entry { body: &self.desired[index].as_ref()?.body, phase: task.change.hook() }))
            })
            .chain(early.iter().map(|(index, body)| (*index, body.into())))
            .unzip();
        (!tasks.is_empty()).then(|| Ok(Pass { name, tasks, graph: Graph::of_writes(&entries)? })).transpose()
    }

    fn deletes(&self, chosen: impl Fn(&Task) -> bool) -> Option<Pass> {
        let (tasks, objects): (Vec<usize>, Vec<Value>) = (self.tasks.iter().enumerate())
            .filter(|(_, task)| task.action() == Action::Delete && !task.change.deleted_first && chosen(task))
            .filter(|(index, _)| self.home != Some(*index))
            .map(|(index, task)| (index, serde_json::from_str(&task.step.live).unwrap_or_default()))
            .unzip();
        let graph = Graph::of_deletes(&objects.iter().collect::<Vec<_>>());
        (!tasks.is_empty()).then_some(Pass { name: "delete", tasks, graph })
    }
}
