//! Waits for one object to become healthy, or to go.

use std::{sync::Arc, time::Duration};

use capstan_api::{Error, Fault, ObjectRef, Reason, Result, apply::v1::Activity, plan::v1::Action};
use capstan_capi::Kind;
use capstan_kube::Resource;
use capstan_object::{
    Id, Instruction, group_of,
    health::{Health, holding},
    meta, pod_template,
};
use futures::TryStreamExt;
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};
use tracing::instrument;

use super::{
    context::{Run, timed_out},
    logs::Logs,
    passes::Passes,
    task::Task,
};
use crate::health::{Masks, Monitor, Observer, Target, Watches, cause};

/// The time that the clusters of an edited ClusterClass get to take it up. Where only its patches or variables have
/// changed, nothing tells whether they have.
const CLASS_UPTAKE: Duration = Duration::from_secs(10);
/// How long a workload must stay healthy once a container has been seen to crash. With no probe, it is ready for a moment
/// at each restart.
const STEADY: Duration = Duration::from_secs(5);
/// The same for a first start. The kubelet looks at its containers once a second.
const FIRST_START: Duration = Duration::from_secs(2);

/// The waits of one run.
pub struct Waiter<'a> {
    run: &'a Run,
    monitor: Monitor,
    masks: Masks,
}

impl<'a> Waiter<'a> {
    pub fn new(run: &'a Run, passes: &Passes, masks: Masks) -> Self {
        let watches =
            Watches::new(&run.cluster, run.set.as_ref(), passes.tasks.iter().map(|task| &*task.object.namespace));
        Self {
            run,
            masks,
            monitor: Monitor::new(
                &run.cluster,
                watches,
                run.inspector.clone(),
                run.checks.clone(),
                passes.act().then(Timestamp::now),
            ),
        }
    }

    /// Whether objects of a kind can be anything but healthy while they exist.
    pub fn has_health(&self, group: &str, kind: &str) -> bool {
        self.monitor.has_health(group, kind)
    }

    /// Waits for the health of a task's object, from the answer to its write if there was one.
    pub async fn healthy(&self, task: &Task, written: Option<Arc<Value>>, deadline: Instant) -> Result<()> {
        let ObjectRef { api_version, kind, .. } = &task.object;
        if matches!(task.action(), Action::Delete | Action::Keep | Action::Hold)
            || task.is_over()
            || !self.monitor.has_health(group_of(api_version), kind)
        {
            return Ok(());
        }
        let target = match &task.instruction {
            Some(instruction) => target(&task.object, instruction),
            None => {
                let discovery = self.run.cluster.discover().await?;
                Target::new(discovery.find(api_version, kind).ok_or_else(unknown_kind)?, &task.id())
            }
        };
        let has_ending = task.is_hook() || task.id().is("batch", "Job");
        let trial = written.as_deref().filter(|written| !has_ending && is_ready_at_start(written)).map(|_| FIRST_START);
        let observe = || self.monitor.observe(target.clone(), written.clone(), task.is_hook());
        if task.action() == Action::Update && Kind::of(api_version, kind) == Some(Kind::ClusterClass) {
            let uptake = Instant::now() + CLASS_UPTAKE;
            self.until_current(&task.object, observe(), true, None, deadline).await?;
            sleep_until(uptake.min(deadline)).await;
        }
        let resumed = task.resumed().map(|(_, instruction)| instruction.uid);
        let running = written.as_ref().map(|written| meta::text(written, "uid").to_owned()).or(resumed);
        match running.filter(|_| self.run.wishes.logs && task.is_hook()) {
            Some(uid) => {
                let wait = self.until_current(&task.object, observe(), false, None, deadline);
                Box::pin(self.logs(&task.object).during(&self.monitor.watches, &uid, wait)).await
            }
            None => self.until_current(&task.object, observe(), true, trial, deadline).await,
        }
    }

    /// Waits until an earlier run of a hook has ended, in whichever way.
    pub async fn ended(&self, object: &ObjectRef, instruction: &Instruction, deadline: Instant) -> Result<()> {
        let mut observer = self.monitor.observe(target(object, instruction), None, true);
        let ending = async {
            while !matches!(
                observer.next().await.health,
                Health::Current | Health::Unchecked | Health::Failed | Health::Missing
            ) {
                self.run.report.progress(Some(object), Activity::Waiting, "this earlier run of the hook has not ended");
            }
        };
        timeout_at(deadline, ending).await.map_err(|_| {
            let message = format!("its earlier run {} had not ended when the time ran out", object.name);
            Fault::new(Reason::TimedOut, message).with_hint("Wait for that run, or delete it.").into()
        })
    }

    /// Waits for the health of an object that `depends-on` names and the source lacks.
    pub async fn outsider(&self, id: &Id, deadline: Instant) -> Result<()> {
        let waiting = async {
            let discovery = self.run.cluster.discover().await?;
            let resource = discovery.preferred(&id.group, &id.kind).ok_or_else(unknown_kind)?;
            let observer = self.monitor.observe(Target::new(resource, id), None, false);
            self.until_current(&id.reference(&resource.api_version()), observer, true, None, deadline).await
        };
        let hint = "A depends-on annotation names this object, which is not in the source.";
        waiting.await.map_err(|error| error.map(|fault| fault.about(id.reference("")).with_hint(hint)))
    }

    /// Waits until the object with the instruction's uid is gone.
    #[instrument(name = "wait for deletion", skip_all, fields(%object))]
    pub async fn gone(&self, object: &ObjectRef, instruction: &Instruction, deadline: Instant) -> Result<()> {
        let mut states = self.monitor.watches.follow(target(object, instruction), None, false);
        let mut held = String::new();
        let going = async {
            while let Some(live) = states.try_next().await?.flatten() {
                // Another uid is a successor, or from before a watch has caught up. The server knows which.
                if meta::text(&live, "uid") != instruction.uid && self.is_gone(object, instruction).await? {
                    break;
                }
                if meta::is_terminating(&live) && std::mem::replace(&mut held, holding(&live)) != held {
                    self.run.report.progress(Some(object), Activity::Waiting, &held);
                }
            }
            Ok(())
        };
        timeout_at(deadline, going).await.unwrap_or_else(|_| {
            let hint =
                "Mend the controller that is to let it go, and run the command again. No finalizer is ever removed.";
            Err(Fault::new(Reason::TimedOut, format!("deleted, but not gone when the time ran out: {held}"))
                .with_hint(hint)
                .into())
        })
    }

    async fn is_gone(&self, object: &ObjectRef, instruction: &Instruction) -> Result<bool> {
        let Target { resource, namespace, name } = target(object, instruction);
        let live = self.run.cluster.with_deadline(None).get(&resource, &namespace, &name).await?;
        Ok(live.is_none_or(|live| meta::text(&live, "uid") != instruction.uid))
    }

    fn logs<'b>(&'b self, object: &'b ObjectRef) -> Logs<'b> {
        Logs { run: self.run, masks: &self.masks, object }
    }

    /// With `last_lines`, a failure shows those of its container, if the caller has asked for logs. An object that
    /// becomes healthy has to stay so for the time of its `trial`.
    #[instrument(name = "wait for health", skip_all, fields(%object))]
    async fn until_current(
        &self,
        object: &ObjectRef,
        mut observer: Observer<'_>,
        last_lines: bool,
        trial: Option<Duration>,
        deadline: Instant,
    ) -> Result<()> {
        let settled = async {
            let (mut verdict, mut has_crashed, mut has_waited) = (observer.next().await, false, false);
            loop {
                has_crashed |= observer.culprit().and_then(cause::suspect).is_some_and(|it| it.exit_code.is_some());
                let steady =
                    if has_crashed && object.kind != "Job" { Some(STEADY) } else { trial.filter(|_| has_waited) };
                verdict = match (verdict.health, steady) {
                    (Health::InProgress, _) => {
                        has_waited = true;
                        self.run.report.progress(Some(object), Activity::Waiting, verdict.message);
                        observer.next().await
                    }
                    (Health::Current, Some(steady)) => {
                        let Ok(next) = timeout(steady, observer.next()).await else { return Health::Current };
                        next
                    }
                    (health, _) => return health,
                };
            }
        };
        let (fault, start) = match timeout_at(deadline, settled).await {
            Ok(Health::Current | Health::Unchecked) => return Ok(()),
            Ok(Health::Unknown) => (Fault::new(Reason::Unavailable, ""), "its health cannot be read"),
            Err(_) if observer.is_current() => return Ok(()),
            Ok(_) => (Fault::new(Reason::Unhealthy, ""), "not healthy"),
            Err(_) => (timed_out(), "not healthy when the time ran out"),
        };
        if let Some(pod) = observer.culprit().filter(|_| last_lines && self.run.wishes.logs) {
            Box::pin(self.logs(object).last_lines(pod)).await;
        }
        Err(Fault { message: format!("{start}: {}", Box::pin(observer.cause(&self.masks)).await), ..fault }.into())
    }
}

/// Whether a workload counts as healthy from the moment that one of its containers starts, even if that exits at once.
fn is_ready_at_start(workload: &Value) -> bool {
    let containers = pod_template(workload).map_or(&[][..], |pod| meta::items(&pod["spec"]["containers"]));
    let is_unprobed = |container: &Value| container["readinessProbe"].is_null() && container["startupProbe"].is_null();
    containers.iter().any(is_unprobed)
        && workload["spec"]["minReadySeconds"].as_u64().unwrap_or_default() < FIRST_START.as_secs()
}

fn target(object: &ObjectRef, instruction: &Instruction) -> Target {
    let resource = Resource::new(&object.api_version, &object.kind, &instruction.plural, !object.namespace.is_empty());
    Target::new(&resource, &object.into())
}

fn unknown_kind() -> Error {
    Error::new(Reason::UnknownKind, "the cluster does not serve its kind")
}
