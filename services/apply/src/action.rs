//! The requests for one object.

use std::{collections::HashMap, sync::Arc, time::Duration};

use capstan_api::{
    Error, Fault, ObjectRef, Reason, Result,
    apply::v1::Activity,
    plan::v1::{Action, Check, Instruction},
};
use capstan_kube::{
    ApiError,
    write::{Deleted, WriteError, Writer},
};
use capstan_object::{Desired, Id, group_of, meta};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, sleep},
};

use crate::{
    monitor::Monitor,
    planning::Planner,
    run::Run,
    watches::Watches,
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
    /// How to delete what each hook has made, run by run.
    hooks: Mutex<HashMap<Id, Vec<(ObjectRef, Instruction)>>>,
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

impl<'a> Actor<'a> {
    pub fn new(run: &'a Run, planner: &'a Planner, work: &Work) -> Self {
        let watches =
            Watches::new(&run.cluster, run.set.as_ref(), work.tasks.iter().map(|task| &*task.object.namespace));
        let monitor = Monitor::new(&run.cluster, watches, run.checks.clone(), work.acts().then(Timestamp::now));
        Self { run, monitor, planner, turns: Semaphore::new(WRITES_AT_ONCE), hooks: Mutex::default() }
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
        let made = self.hooks.lock().remove(&task.id());
        let writer = Writer::new(&self.run.cluster.with_deadline(Some(Instant::now() + HOOK_CLEAN_UP)));
        for (object, instruction) in made.unwrap_or_default() {
            if let Err(error) = writer.delete(&object, &instruction).await {
                let message = format!("the hook could not be deleted: {}", Fault::from(error).message);
                self.run.report.progress(Some(&object), Activity::Warning, message);
            }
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

        let written = match self.in_the_way(task, desired, instruction) {
            None => writer.write(desired, instruction).await?,
            Some(old) => {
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
            self.hooks.lock().entry(task.id()).or_default().push((applied.task.object.clone(), made));
        }
        let has_health = self.monitor.has_health(group_of(&task.object.api_version), &task.object.kind);
        Ok(Applied { object: has_health.then(|| Arc::new(written.object)), receipt: written.receipt, ..applied })
    }

    /// The object that must go before this one can be made: the one to recreate, or a hook's earlier run.
    fn in_the_way(&self, task: &Task, desired: &Desired, instruction: &Instruction) -> Option<Instruction> {
        let earlier = self.hooks.lock().get(&task.id()).and_then(|runs| runs.last()).map(|(_, made)| made.clone());
        let planned = (task.action() == Action::Recreate).then(|| instruction.clone());
        earlier.filter(|_| !desired.has_generate_name()).or(planned)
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
