//! The requests for one object.

use std::{collections::HashMap, sync::Arc, time::Duration};

use capstan_api::{
    Error, Fault, ObjectRef, Reason, Result,
    apply::v1::Activity,
    plan::v1::{Action, Check, Removal, Route, Sequel},
};
use capstan_kube::{
    ApiError, Refusal,
    write::{Deleted, WriteError, Writer, Written},
};
use capstan_object::{Desired, Id, Instruction, group_of, meta, receipt::fingerprint};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, sleep},
};

use super::{
    context::Run,
    journal::Journal,
    passes::Passes,
    planning::Planner,
    recheck::{FirstSight, Rechecks},
    task::Task,
    wait::Waiter,
};
use crate::health::Masks;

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
    run: &'a Run,
    planner: &'a Planner,
    pub waiter: Waiter<'a>,
    pub rechecks: Rechecks<'a>,
    pub journal: Option<Journal<'a>>,
    turns: Semaphore,
    /// The last written state of each object that is both a hook and a member.
    shared: Mutex<HashMap<Id, Value>>,
    /// What each hook has written, run by run.
    hooks: Mutex<HashMap<Id, Vec<HookObject>>>,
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

/// The object of one run of a hook.
#[derive(Clone)]
struct HookObject {
    object: ObjectRef,
    instruction: Instruction,
    /// Whether the run has made it, and not only updated it.
    is_new: bool,
}

/// Why an attempt failed.
enum Setback {
    Write(WriteError),
    /// The guard no longer allows what the plan has.
    Objection(Box<Fault>),
    Other(Error),
}

impl From<WriteError> for Setback {
    fn from(error: WriteError) -> Self {
        Self::Write(error)
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Applied {
    fn of(task: Task) -> Self {
        Self { object: None, receipt: task.step.receipt.clone(), terminating: false, task }
    }
}

impl HookObject {
    fn removal(&self, planned: Removal) -> Removal {
        let (object, uid) = (Some(self.object.clone()), self.instruction.uid.clone());
        Removal { object, uid, made_by_apply: self.is_new, ..planned }
    }
}

impl<'a> Actor<'a> {
    pub fn new(run: &'a Run, planner: &'a Planner, passes: &Passes, journal: Option<Journal<'a>>) -> Self {
        let members = |journal: Journal<'_>| {
            journal.ledger.inventory().members.keys().filter(|id| id.is_secret()).cloned().collect()
        };
        let masks = Masks::new(&run.cluster, planner.manifests.clone(), journal.map(members).unwrap_or_default());
        let (waiter, rechecks) = (Waiter::new(run, passes, masks), Rechecks::new(planner, &passes.tasks));
        let (turns, shared, hooks) = (Semaphore::new(WRITES_AT_ONCE), Mutex::default(), Mutex::default());
        Self { run, planner, waiter, rechecks, journal, turns, shared, hooks }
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
        let outcome = loop {
            let unconfirmed = matches!(task.change.check(), Check::Schema | Check::None);
            match self.attempt(&writer, &task, desired, &mut turn, deadline).await {
                Ok(applied) => break Ok(applied),
                Err(Setback::Write(WriteError::Changed)) if replans < REPLANS => {
                    (task, replans) = (self.replanned(task).await?, replans + 1);
                }
                Err(Setback::Write(WriteError::Refused(error)))
                    if unconfirmed
                        && may_be_too_early(&error, new_kind)
                        && Instant::now() + PROPAGATION_PAUSE < patience =>
                {
                    self.run.report.progress(Some(&task.object), Activity::Retrying, error.message);
                    sleep(PROPAGATION_PAUSE).await;
                }
                Err(Setback::Objection(objection)) => break self.called_off(task, *objection),
                Err(Setback::Write(error)) => break Err(Fault::from(error).into()),
                Err(Setback::Other(error)) => break Err(error),
            }
        };
        if planned.step.removal.is_some() || replans > 0 {
            self.rechecks.finish(&planned.id());
        }
        outcome
    }

    /// Deletes what a hook has written, if the plan and the guard allow that. If not, it stays until its next run.
    pub async fn clear_hook(&self, task: &Task) {
        let Some(planned) = task.step.clean_up.as_deref() else { return };
        let (written, deadline) = (self.hooks.lock().remove(&task.id()), Instant::now() + HOOK_CLEAN_UP);
        let writer = Writer::new(&self.run.cluster.with_deadline(Some(deadline)));
        for one in written.unwrap_or_default() {
            let failure = match self.rechecks.objection(&one.removal(planned.clone()), deadline).await {
                Ok(None) => {
                    writer.delete(&one.object, &one.instruction).await.err().map(|error| Fault::from(error).message)
                }
                Ok(Some(objection)) => Some(format!("it {}", objection.message)),
                Err(error) => Some(error.to_string()),
            };
            self.rechecks.finish(&Id::from(&one.object));
            if let Some(why) = failure {
                self.run.report.progress(
                    Some(&one.object),
                    Activity::Warning,
                    format!("the hook could not be deleted: {why}"),
                );
            }
        }
    }

    async fn replanned(&self, old: Task) -> Result<Task> {
        let mut new = Task::new(self.planner.again_for(&old.object, &old.change, old.step.manifest).await?);
        self.run.report.progress(Some(&old.object), Activity::Replanning, "it changed after the plan");
        FirstSight::of([&old]).bind([&mut new.step]);
        if old.step.removal.is_some() || old.action() == Action::Delete {
            self.rechecks.invalidate();
        }
        Ok(new)
    }

    /// A member that may no longer go stays, unless its delete was approved or a write depends on it.
    fn called_off(&self, task: Task, objection: Fault) -> Result<Applied> {
        let why = &objection.message;
        if self.planner.is_approved() {
            let stale = Fault::new(Reason::StalePlan, format!("the saved plan is stale: it {why}"));
            Err(stale.with_hint("Plan again.").into())
        } else if task.action() == Action::Delete && !task.change.deleted_first {
            Ok(Applied::of(task.kept(objection.message)))
        } else {
            Err(Fault { message: format!("was left as it is, since it {why}"), ..objection }.into())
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
        let mut applied = Applied::of(task.clone());
        if let Some((object, instruction)) = task.resumed() {
            applied.task.object = object.clone();
            self.hooks.lock().entry(task.id()).or_default().push(HookObject { object, instruction, is_new: true });
        }
        let rebound = self.rebound(task);
        let Some(instruction) = rebound.as_ref().or(task.instruction.as_ref()) else { return Ok(applied) };
        if let Some((object, instruction)) = task.earlier_run(&[Sequel::Await]) {
            turn.take();
            Box::pin(self.waiter.ended(&object, &instruction, deadline)).await?;
        }
        let earlier =
            task.phase().filter(|_| !task.step.shared).and_then(|_| self.hooks.lock().get(&task.id())?.last().cloned());
        if let Some(removal) = task.step.removal.as_deref().filter(|_| earlier.is_none())
            && let Some(objection) = Box::pin(self.rechecks.objection(removal, deadline)).await?
        {
            return Err(Setback::Objection(Box::new(objection)));
        }
        if task.action() == Action::Delete {
            applied.terminating = writer.delete(&task.object, instruction).await? == Deleted::Terminating;
            return Ok(applied);
        }
        let desired =
            desired.ok_or_else(|| Error::new(Reason::Internal, "the plan writes an object that has no manifest"))?;
        let earlier = earlier.filter(|one| one.is_new && !desired.has_generate_name());
        let named = match self.journal.filter(|_| task.is_hook() && task.action() != Action::Hold) {
            Some(journal) => {
                let replaces = &earlier.as_ref().map_or(instruction, |one| &one.instruction).uid;
                Box::pin(journal.begin(task, desired, replaces, deadline)).await?
            }
            None => None,
        };
        let stopping = task.earlier_run(&[Sequel::Stop]).map(|_| writer.clone().foreground());
        let (desired, writer) = (named.as_ref().unwrap_or(desired), stopping.as_ref().unwrap_or(writer));
        let written = match (task.action(), earlier) {
            (Action::Hold, _) => {
                return Ok(writer.note_pending(desired, instruction, &task.step.pending).await.map(|()| applied)?);
            }
            (_, Some(earlier)) => Box::pin(self.rerun(writer, desired, &earlier, turn, deadline)).await?,
            (Action::Recreate, None) => Box::pin(self.replace(writer, desired, instruction, turn, deadline)).await?,
            (_, None) => writer.write(desired, instruction).await?,
        };
        for warning in written.warnings {
            self.run.report.progress(Some(&task.object), Activity::Warning, warning);
        }
        if task.step.shared {
            self.shared.lock().insert(task.id(), written.object.clone());
        } else if task.is_hook() {
            applied.task.object.name = meta::text(&written.object, "name").into();
            let instruction = instruction.by_uid(meta::text(&written.object, "uid"));
            let one = HookObject {
                object: applied.task.object.clone(),
                instruction,
                is_new: task.action() != Action::Update,
            };
            self.hooks.lock().entry(task.id()).or_default().push(one);
        }
        let has_health = self.waiter.has_health(group_of(&task.object.api_version), &task.object.kind);
        Ok(Applied { object: has_health.then(|| Arc::new(written.object)), receipt: written.receipt, ..applied })
    }

    /// A task's instruction, against what its namesake has written in this run.
    fn rebound(&self, task: &Task) -> Option<Instruction> {
        let planned = task.instruction.as_ref().filter(|_| task.step.shared)?;
        let shared = self.shared.lock();
        let written = shared.get(&task.id())?;
        let Instruction { uid, resource_version, .. } = Instruction::against("", written);
        Some(match task.action() {
            Action::Recreate => planned.by_uid(&uid),
            _ => Instruction { uid, resource_version, fingerprint: fingerprint(written), ..planned.by_uid("") },
        })
    }

    /// Runs a hook whose object this apply has made in an earlier phase. One that may not be deleted stays as it is.
    async fn rerun(
        &self,
        writer: &Writer,
        desired: &Desired,
        earlier: &HookObject,
        turn: &mut Turn<'_>,
        deadline: Instant,
    ) -> Result<Written, Setback> {
        let removal = earlier.removal(Removal { route: Route::Rerun.into(), ..Removal::default() });
        let objection = self.rechecks.objection(&removal, deadline).await?;
        self.rechecks.finish(&desired.id);
        match objection {
            None => self.replace(writer, desired, &earlier.instruction, turn, deadline).await,
            Some(_) => Ok(writer.create(desired, &earlier.instruction.by_uid("")).await?),
        }
    }

    /// Deletes the object that `old` is bound to, and makes it again.
    async fn replace(
        &self,
        writer: &Writer,
        desired: &Desired,
        old: &Instruction,
        turn: &mut Turn<'_>,
        deadline: Instant,
    ) -> Result<Written, Setback> {
        let object = desired.reference();
        if writer.delete(&object, old).await? == Deleted::Terminating {
            turn.take();
            self.waiter.gone(&object, old, deadline).await?;
            self.rechecks.invalidate();
        }
        Ok(writer.create(desired, old).await?)
    }
}

/// Whether a refusal may only mean that the server has yet to notice what was written just before.
fn may_be_too_early(error: &ApiError, new_kind: bool) -> bool {
    match error.refusal() {
        Refusal::Lacking | Refusal::NoNamespace(_) | Refusal::NoRight | Refusal::Escalation => true,
        Refusal::Invalid | Refusal::SchemaMismatch => new_kind,
        _ => false,
    }
}
