//! A plan's steps, sorted into passes that run one after the other.

use capstan_api::{Error, Reason, Result, build::v1::Manifest, plan::v1::Action};
use capstan_object::{
    Desired, Id, Phase, SetName,
    graph::{Entry, Graph, Role},
};
use serde_json::{Value, json};

use super::task::Task;

/// Tasks that run as one graph.
pub struct Pass {
    pub name: &'static str,
    /// The task of each of the graph's entries.
    pub tasks: Vec<usize>,
    pub graph: Graph,
}

/// All that a run does.
#[derive(Default)]
pub struct Passes {
    pub tasks: Vec<Task>,
    /// For each task of a pass that writes, its manifest.
    pub desired: Vec<Option<Desired>>,
    /// Each runs only if all before it have succeeded.
    pub in_order: Vec<Pass>,
    pub on_failure: Option<Pass>,
    /// The task that creates or deletes the Namespace in which the set's inventory and Lease are.
    pub home: Option<usize>,
}

impl Passes {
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
            let is_desired = !matches!(task.action(), Action::Delete | Action::Keep);
            let Some(position) = task.step.manifest.filter(|_| is_desired) else { return Ok(None) };
            let manifest = manifests.get(position as usize);
            let manifest =
                manifest.ok_or_else(|| Error::new(Reason::Internal, "the plan names an unknown manifest"))?;
            let desired = Desired::new(manifest, &task.object.namespace, set)?;
            // A hook that does not run is neither waited for nor waits. One that stays as it is must still be healthy.
            let runs = task.has_a_part() || (task.is_hook() && !task.is_destroy_hook());
            Ok(Some(desired).filter(|desired| desired.directives.hook.is_none() || runs))
        };
        let desired = tasks.iter().map(read).collect::<Result<_>>()?;
        let mut all = Self { home: tasks.iter().position(is_home), tasks, desired, ..Self::default() };

        let farewell = all.writes("hooks after destroy", |phase| phase == Some(Phase::AfterDestroy))?;
        // Those hooks need their Namespaces.
        let late = |task: &Task| farewell.is_some() && task.id().is_namespace();
        let (deletes, namespaces) = (all.deletes(|task| !late(task)), all.deletes(late));
        let passes = [
            all.writes("hooks before destroy", |phase| phase == Some(Phase::BeforeDestroy))?,
            all.writes("write", |phase| phase <= Some(Phase::After))?,
            deletes,
            farewell,
            namespaces,
        ];
        all.on_failure = all.writes("hooks on failure", |phase| phase == Some(Phase::OnFailure))?;
        all.in_order = passes.into_iter().flatten().collect();
        Ok(all)
    }

    /// Whether a run that goes well makes any request about an object.
    pub fn act(&self) -> bool {
        self.tasks.iter().any(Task::acts)
    }

    fn writes(&self, name: &'static str, runs: impl Fn(Option<Phase>) -> bool) -> Result<Option<Pass>> {
        let named = |Task { object, .. }: &Task| json!({"apiVersion": object.api_version, "kind": object.kind, "metadata": {"name": object.name}});
        let chosen = || self.tasks.iter().enumerate().filter(|(_, task)| runs(task.phase()));
        let obstacles = chosen().filter(|(_, task)| task.change.deleted_first);
        let obstacles: Vec<(usize, Value)> = obstacles.map(|(index, task)| (index, named(task))).collect();
        let (tasks, entries): (Vec<usize>, Vec<Entry<'_>>) = chosen()
            .filter_map(|(index, task)| {
                let role = task.phase().map_or(Role::Member, Role::Hook);
                let is_new = task.action() == Action::Create || task.is_hook() && task.action() == Action::Recreate;
                Some((index, Entry { body: &self.desired[index].as_ref()?.body, role, is_new }))
            })
            .chain(obstacles.iter().map(|(index, body)| (*index, Entry { body, role: Role::Obstacle, is_new: false })))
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
