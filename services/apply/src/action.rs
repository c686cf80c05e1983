//! The requests for one object.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use capstan_api::{
    Error, Fault, ObjectRef, Reason, Result,
    apply::v1::Activity,
    plan::v1::{Action, Check, Instruction},
};
use capstan_cluster::{
    ApiError, Cluster,
    write::{Deleted, WriteError, Writer, Written},
};
use capstan_object::{Desired, Id, group_of, meta};
use serde_json::Value;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, sleep},
};

use crate::{
    locked,
    monitor::Monitor,
    planning::Planner,
    run::Run,
    work::{Task, Work},
};

/// Enough to keep the client's own limit filled, and few enough that a read does not queue behind every write.
const WRITES_AT_ONCE: usize = 128;
/// How often an object that keeps changing is planned again.
const REPLANS: usize = 5;
/// How long the API server's caches may take to show a CRD, Role or ServiceAccount that has just been written.
const PROPAGATION: Duration = Duration::from_secs(10);
const PROPAGATION_PAUSE: Duration = Duration::from_millis(100);
const HOOK_CLEAN_UP: Duration = Duration::from_secs(10);

/// The right to make requests. It is given up for long waits.
pub type Turn<'a> = Option<SemaphorePermit<'a>>;

/// Acts on single objects.
pub struct Actor<'a> {
    pub run: &'a Run,
    pub monitor: Monitor,
    planner: &'a Planner,
    turns: Semaphore,
    /// The set's own Namespace, which was made before the Lease could be.
    home: Mutex<Option<Written>>,
    /// How to delete what each hook has last made.
    hooks: Mutex<HashMap<Id, (ObjectRef, Instruction)>>,
}

/// What a task's requests came to.
pub struct Applied {
    /// The task as it was last planned, with the name that the server gave.
    pub task: Task,
    /// The server's answer, for kinds whose health can be waited for.
    pub object: Option<Arc<Value>>,
    pub receipt: String,
    /// The object is deleted but not gone yet.
    pub terminating: bool,
}

/// Why an attempt failed.
enum Setback {
    Write(WriteError),
    Wait(Error),
}

impl From<WriteError> for Setback {
    fn from(error: WriteError) -> Self {
        Self::Write(error)
    }
}

/// Creates the set's own Namespace, if the source brings it. If another was quicker, the task will find that out.
pub async fn create_home(cluster: &Cluster, work: &Work) -> Result<Option<Written>> {
    let parts = |home: usize| work.desired[home].as_ref().zip(work.tasks[home].instruction());
    let Some((desired, instruction)) = work.home.and_then(parts) else { return Ok(None) };
    match Writer::new(cluster).create(desired, instruction).await {
        Ok(written) => Ok(Some(written)),
        Err(WriteError::Changed) => Ok(None),
        Err(error) => Err(desired.blame(error.into()).into()),
    }
}

impl<'a> Actor<'a> {
    pub fn new(run: &'a Run, planner: &'a Planner, monitor: Monitor, home: Option<Written>) -> Self {
        let turns = Semaphore::new(WRITES_AT_ONCE);
        Self { run, monitor, planner, turns, home: Mutex::new(home), hooks: Mutex::default() }
    }

    pub async fn turn(&self) -> Turn<'_> {
        self.turns.acquire().await.ok()
    }

    /// Makes a task's requests, and plans it again if the object has changed. With `new_kind`, its CRD is in this run.
    pub async fn carry_out(
        &self,
        planned: &Task,
        desired: Option<&Desired>,
        new_kind: bool,
        mut turn: Turn<'_>,
        deadline: Instant,
    ) -> Result<Applied> {
        let (report, object) = (self.run.report.clone(), planned.object.clone());
        let writer = Writer::new(&self.run.cluster.with_deadline(Some(deadline)))
            .on_retry(move |error, _| report.progress(Some(&object), Activity::Retrying, &error.message));
        let (mut task, mut replans, patience) = (planned.clone(), 0, deadline.min(Instant::now() + PROPAGATION));
        loop {
            let unconfirmed = matches!(task.change.check(), Check::Schema | Check::None);
            match self.attempt(&writer, &task, desired, &mut turn, deadline).await {
                Ok(applied) => return Ok(applied),
                Err(Setback::Write(WriteError::Changed)) if replans < REPLANS => {
                    let step = self.planner.again_for(&task.object, &task.change).await?;
                    self.run.report.progress(Some(&task.object), Activity::Replanning, "it changed after the plan");
                    (task, replans) = (Task::new(step), replans + 1);
                }
                Err(Setback::Write(WriteError::Refused(error)))
                    if unconfirmed
                        && may_be_too_early(&error, new_kind)
                        && Instant::now() + PROPAGATION_PAUSE < patience =>
                {
                    self.run.report.progress(Some(&task.object), Activity::Retrying, error.message);
                    sleep(PROPAGATION_PAUSE).await;
                }
                Err(Setback::Write(error)) => return Err(Fault::from(error).into()),
                Err(Setback::Wait(error)) => return Err(error),
            }
        }
    }

    /// Deletes what a hook has made. If that fails, the hook's next run deletes it.
    pub async fn clear_hook(&self, task: &Task) {
        let Some((object, instruction)) = locked(&self.hooks).remove(&task.id()) else { return };
        let writer = Writer::new(&self.run.cluster.with_deadline(Some(Instant::now() + HOOK_CLEAN_UP)));
        if let Err(error) = writer.delete(&object, &instruction).await {
            let message = format!("the hook could not be deleted: {}", Fault::from(error).message);
            self.run.report.progress(Some(&object), Activity::Warning, message);
        }
    }

    async fn attempt(
        &self,
        writer: &Writer,
        task: &Task,
        desired: Option<&Desired>,
        turn: &mut Turn<'_>,
        deadline: Instant,
    ) -> Result<Applied, Setback> {
        let mut applied =
            Applied { task: task.clone(), object: None, receipt: task.step.receipt.clone(), terminating: false };
        let Some(instruction) = task.instruction() else { return Ok(applied) };
        if task.action() == Action::Delete {
            applied.terminating = writer.delete(&task.object, instruction).await? == Deleted::Terminating;
            return Ok(applied);
        }
        let unknown = || Setback::Wait(Error::new(Reason::Internal, "the plan writes an object that has no manifest"));
        let desired = desired.ok_or_else(unknown)?;
        if task.action() == Action::Hold {
            writer.note_pending(desired, instruction, &task.step.pending).await?;
            return Ok(applied);
        }

        let early =
            locked(&self.home).take_if(|home| task.action() == Action::Create && Id::of(&home.object) == desired.id);
        let written = match (early, self.in_the_way(task, desired, instruction)) {
            (Some(written), _) => written,
            (None, None) => writer.write(desired, instruction).await?,
            (None, Some(old)) => {
                if writer.delete(&task.object, &old).await? == Deleted::Terminating {
                    turn.take();
                    self.wait_gone(&task.object, &old, deadline).await.map_err(Setback::Wait)?;
                }
                writer.create(desired, &old).await?
            }
        };
        for warning in written.warnings {
            self.run.report.progress(Some(&task.object), Activity::Warning, warning);
        }
        if task.is_hook() {
            applied.task.object.name = meta::text(&written.object, "name").into();
            let uid = meta::text(&written.object, "uid").into();
            let made =
                Instruction { uid, resource_version: String::new(), fingerprint: String::new(), ..instruction.clone() };
            locked(&self.hooks).insert(task.id(), (applied.task.object.clone(), made));
        }
        let has_health = self.monitor.has_health(group_of(&task.object.api_version), &task.object.kind);
        Ok(Applied { object: has_health.then(|| Arc::new(written.object)), receipt: written.receipt, ..applied })
    }

    /// The object that must go before this one can be made: the one to recreate, or a hook's earlier run.
    fn in_the_way(&self, task: &Task, desired: &Desired, instruction: &Instruction) -> Option<Instruction> {
        let earlier =
            (task.is_hook() && !desired.has_generate_name()).then(|| locked(&self.hooks).get(&task.id()).cloned());
        earlier
            .flatten()
            .map(|(_, made)| made)
            .or_else(|| (task.action() == Action::Recreate).then(|| instruction.clone()))
    }
}

/// Whether a refusal may only mean that the server has yet to notice what was written just before.
fn may_be_too_early(error: &ApiError, new_kind: bool) -> bool {
    let by_admission =
        ["admission webhook", "ValidatingAdmissionPolicy"].iter().any(|words| error.message.contains(words));
    let lacking =
        ["not found", "was found", " cannot ", "not currently held"].iter().any(|words| error.message.contains(words));
    let by_schema = error.is_schema_mismatch() || error.is_invalid() || error.code == 400;
    !by_admission && (error.is_not_found() || error.is_forbidden() && lacking || new_kind && by_schema)
}
