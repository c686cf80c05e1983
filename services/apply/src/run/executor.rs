//! Runs the passes, each as wide as its graph allows, and reports how each task ends.

use std::{sync::Arc, time::Duration};

use capstan_api::{
    Error, Fault, Reason, Result,
    apply::v1::{ObjectResult, Outcome},
    plan::v1::Action,
};
use capstan_object::{
    graph::{Subject, Why},
    group_of, is_cluster_api,
};
use futures::{FutureExt, StreamExt, future::join_all, stream::FuturesUnordered};
use parking_lot::Mutex;
use tokio::time::Instant;
use tracing::{Instrument, info_span};

use super::{
    action::{Actor, Applied},
    context::{Kind, Run, timed_out},
    journal::Journal,
    ledger::Ledger,
    passes::{Pass, Passes},
    planning::Planner,
    schedule::{Move, Role, Schedule, Stage},
    task::Effect,
};

/// The least time that the hooks on failure get, since the failure may be that the time ran out.
const AFTERMATH: Duration = Duration::from_secs(30);

/// Carries out the passes of one run.
pub struct Executor<'a> {
    run: &'a Run,
    passes: &'a Passes,
    ledger: &'a Ledger,
    actor: Actor<'a>,
    marks: Vec<Mutex<Mark>>,
    effects: Mutex<Vec<Effect>>,
}

/// How far a task has come.
#[derive(Clone, Default)]
enum Mark {
    #[default]
    Pending,
    Begun,
    /// Its request is made, and it is being waited for.
    Made(Arc<Applied>),
    Reported,
}

impl<'a> Executor<'a> {
    /// `home` is how the set's own Namespace was made, if this run has done that already.
    pub fn new(
        run: &'a Run,
        planner: &'a Planner,
        passes: &'a Passes,
        ledger: &'a Ledger,
        journal: Option<Journal<'a>>,
        home: Option<Applied>,
    ) -> Self {
        let marks: Vec<Mutex<Mark>> = passes.tasks.iter().map(|_| Mutex::default()).collect();
        let mut effects = vec![Effect::None; marks.len()];
        if let Some((index, applied)) = passes.home.zip(home) {
            effects[index] = Effect::Made;
            *marks[index].lock() = Mark::Made(Arc::new(applied));
        }
        Self { run, passes, ledger, actor: Actor::new(run, planner, passes, journal), marks, effects: effects.into() }
    }

    /// Runs the passes until one fails. Faults go to the report.
    pub async fn run(&self) {
        for pass in &self.passes.in_order {
            if !self.pass(pass, self.run.deadline).await {
                if !self.run.report.has_faults() {
                    self.run.report.fault(timed_out());
                }
                if let Some(pass) = &self.passes.on_failure {
                    self.pass(pass, self.run.deadline.max(Instant::now() + AFTERMATH)).await;
                }
                return;
            }
        }
        if self.run.kind == Kind::Destroy {
            // No set will be left to remember them.
            self.clear_hooks(0..self.passes.tasks.len(), |_, _| true).await;
        }
        // The Namespace is deleted while the inventory still names it, or a kill could leave it behind unknown.
        if let Some(home) = self.passes.home.filter(|&home| self.passes.tasks[home].action() == Action::Delete)
            && !self.request(home, false, self.run.deadline).await
            && !self.run.report.has_faults()
        {
            self.run.report.fault(timed_out());
        }
    }

    /// What has been done to the object of each task.
    pub fn effects(&self) -> Vec<Effect> {
        self.effects.lock().clone()
    }

    /// Whether the set's own Namespace has been told to go, and will take the inventory with it.
    pub fn home_is_going(&self) -> bool {
        self.passes
            .home
            .and_then(|home| self.applied(home))
            .is_some_and(|applied| applied.task.action() == Action::Delete)
    }

    /// Waits for that Namespace to be gone.
    pub async fn see_home_go(&self) {
        if let Some(home) = self.passes.home.filter(|_| self.home_is_going()) {
            self.complete(home, self.run.deadline).await;
        }
    }

    /// Gives a result to each task that has none. `fault` is what stopped the run as a whole.
    pub fn report_the_rest(&self, fault: Option<&Fault>) {
        let why = fault.map_or("something before it has failed", |fault| &fault.message);
        for (index, task) in self.passes.tasks.iter().enumerate() {
            let mark = self.marks[index].lock().clone();
            match mark {
                Mark::Pending if task.step.gone || task.is_hook() && !task.acts() => {}
                Mark::Pending => self.pass_over(index, why),
                Mark::Made(applied) if !task.is_hook() && applied.task.action() != Action::Delete => {
                    self.report(index, Outcome::Done, "its health was not waited for");
                }
                Mark::Begun | Mark::Made(_) => self.report(index, Outcome::Failed, &format!("left unfinished: {why}")),
                Mark::Reported => {}
            }
        }
    }

    /// Whether every task of the pass has succeeded.
    async fn pass(&self, pass: &Pass, deadline: Instant) -> bool {
        let role = |node: usize| {
            let Some(task) = pass.tasks.get(node).map(|&index| &self.passes.tasks[index]) else {
                return Role::default();
            };
            let settles = task.action() != Action::Delete && (self.run.wait || task.is_hook());
            Role { acts: task.has_a_part(), settles }
        };
        self.actor.rechecks.invalidate();
        let mut schedule = Schedule::new(&pass.graph, role);
        let span = info_span!("pass", otel.name = pass.name, objects = pass.tasks.len());
        let driving =
            async { self.drive(pass, &mut schedule, deadline).await && self.settle_clusters(pass, deadline).await };
        let succeeded = driving.instrument(span).await;

        for (node, &index) in pass.tasks.iter().enumerate() {
            if let Stage::Blocked(by) = schedule.stage(node) {
                self.pass_over(index, &format!("it comes after {}", pass.graph.subject(by)));
            }
        }
        // Not sooner, since one hook may be the ServiceAccount or the script of the next.
        let by_policy = |position: usize, index: usize| {
            let hook = self.passes.desired[index].as_ref().and_then(|desired| desired.directives.hook.as_ref());
            hook.is_some_and(|hook| match schedule.stage(position) {
                Stage::Done => hook.delete.on_success,
                Stage::Failed => hook.delete.on_failure,
                _ => false,
            })
        };
        self.clear_hooks(pass.tasks.iter().copied(), by_policy).await;
        succeeded
    }

    async fn drive(&self, pass: &Pass, schedule: &mut Schedule, deadline: Instant) -> bool {
        let (mut running, mut succeeded) = (FuturesUnordered::new(), true);
        loop {
            while let Some(next) = schedule.next() {
                running.push(self.make(pass, next, deadline).map(move |succeeded| (next, succeeded)));
            }
            // Past the deadline the waits end by themselves, each with its cause.
            if Instant::now() < deadline && schedule.is_decided() {
                return false;
            }
            let Some((finished, well)) = running.next().await else { return succeeded };
            succeeded &= well;
            if matches!(finished, Move::Settle(_)) {
                self.actor.rechecks.invalidate();
            }
            schedule.finish(finished, well);
            if let Move::Act(node) | Move::Settle(node) = finished
                && schedule.stage(node) == Stage::Done
                && let Some(&index) = pass.tasks.get(node)
            {
                self.report(index, Outcome::Done, "");
            }
        }
    }

    /// A Cluster may have been well before its parts were written, so it is waited for once more after them.
    async fn settle_clusters(&self, pass: &Pass, deadline: Instant) -> bool {
        let tasks = || pass.tasks.iter().map(|&index| (index, &self.passes.tasks[index]));
        if !self.run.wait || !tasks().any(|(_, task)| task.acts() && is_cluster_api(group_of(&task.object.api_version)))
        {
            return true;
        }
        let clusters = tasks().filter(|(_, task)| !task.is_hook() && task.id().is("cluster.x-k8s.io", "Cluster"));
        let wait =
            |(index, task)| async move { self.check(index, self.actor.waiter.healthy(task, None, deadline).await) };
        join_all(clusters.map(wait).map(FutureExt::boxed).collect::<Vec<_>>()).await.iter().all(Option::is_some)
    }

    async fn make(&self, pass: &Pass, next: Move, deadline: Instant) -> bool {
        match next {
            Move::Act(node) => {
                let needs_definition = pass.graph.after(node).any(|edge| edge.why == Why::Definition);
                let index = pass.tasks[node];
                self.request(index, needs_definition, deadline).await && self.complete(index, deadline).await
            }
            Move::Settle(node) => match pass.graph.subject(node) {
                Subject::Entry(_) => {
                    let (index, applied) = (pass.tasks[node], self.applied(pass.tasks[node]));
                    let task = applied.as_ref().map_or(&self.passes.tasks[index], |applied| &applied.task);
                    let waiting =
                        self.actor.waiter.healthy(task, applied.as_ref().and_then(|one| one.object.clone()), deadline);
                    let health = Box::pin(waiting).await;
                    // A wait that has only timed out says nothing of how the object ends.
                    let has_ended = health.as_ref().err().is_none_or(|error| error.reason() == Reason::Unhealthy);
                    if let Some(journal) = self.actor.journal.filter(|_| has_ended && task.action() != Action::Hold) {
                        Box::pin(journal.end(task, health.is_ok(), deadline)).await;
                    }
                    self.check(index, health).is_some()
                }
                Subject::Outside(id) => {
                    let waiting = Box::pin(self.actor.waiter.outsider(id, deadline));
                    waiting.await.map_err(|error| self.record(error)).is_ok()
                }
                Subject::Border(_) => true,
            },
        }
    }

    /// Makes a task's request, unless it has been made or the time is over.
    async fn request(&self, index: usize, new_kind: bool, deadline: Instant) -> bool {
        if self.applied(index).is_some() {
            return true;
        }
        let turn = self.actor.turn().await;
        if Instant::now() >= deadline {
            return false;
        }
        *self.marks[index].lock() = Mark::Begun;
        self.effects.lock()[index] = Effect::Unknown;
        let (task, desired) = (&self.passes.tasks[index], self.passes.desired[index].as_ref());
        let outcome = Box::pin(self.actor.carry_out(task, desired, new_kind, turn, deadline)).await;
        self.effects.lock()[index] = match outcome.as_ref().map_err(Error::reason) {
            Ok(applied) if applied.task.action() == Action::Keep => Effect::None,
            Ok(_) => Effect::Made,
            Err(Reason::TimedOut | Reason::Unavailable | Reason::Internal) => Effect::Unknown,
            Err(_) if task.action() == Action::Recreate => Effect::Unknown,
            Err(_) => Effect::Refused,
        };
        let applied = self.check(index, outcome);
        applied.map(|applied| *self.marks[index].lock() = Mark::Made(Arc::new(applied))).is_some()
    }

    /// Sees a request through to the point where the inventory may show it.
    async fn complete(&self, index: usize, deadline: Instant) -> bool {
        let Some(applied) = self.applied(index) else { return false };
        if let Some(instruction) = applied.task.instruction.as_ref().filter(|_| applied.terminating) {
            let going = Box::pin(self.actor.waiter.gone(&applied.task.object, instruction, deadline));
            if self.check(index, going.await).is_none() {
                return false;
            }
            self.actor.rechecks.invalidate();
        }
        self.ledger.settle(&applied.task, applied.receipt.clone());
        if applied.task.action() == Action::Delete {
            self.report(index, Outcome::Done, "");
        }
        true
    }

    /// Deletes the objects of those hooks among `tasks` that `goes` picks by position and index.
    async fn clear_hooks(&self, tasks: impl Iterator<Item = usize>, goes: impl Fn(usize, usize) -> bool) {
        let going =
            tasks.enumerate().filter(|&(position, index)| self.passes.tasks[index].is_hook() && goes(position, index));
        join_all(going.map(|(_, index)| self.actor.clear_hook(&self.passes.tasks[index])).collect::<Vec<_>>()).await;
    }

    fn applied(&self, index: usize) -> Option<Arc<Applied>> {
        match &*self.marks[index].lock() {
            Mark::Made(applied) => Some(applied.clone()),
            _ => None,
        }
    }

    fn check<T>(&self, index: usize, outcome: Result<T>) -> Option<T> {
        let fail = |error: Error| {
            let task = &self.passes.tasks[index];
            self.report(index, Outcome::Failed, &error.faults()[0].message);
            self.record(error.map(|fault| task.blame(fault)));
        };
        outcome.map_err(fail).ok()
    }

    fn record(&self, error: Error) {
        error.into_faults().into_iter().for_each(|fault| self.run.report.fault(fault));
    }

    /// Reports a task that was not begun, which is no loss if it had nothing to do.
    fn pass_over(&self, index: usize, why: &str) {
        match self.passes.tasks[index].instruction {
            Some(_) => self.report(index, Outcome::Skipped, why),
            None => self.report(index, Outcome::Done, ""),
        }
    }

    fn report(&self, index: usize, outcome: Outcome, message: &str) {
        let mark = std::mem::replace(&mut *self.marks[index].lock(), Mark::Reported);
        let task = match &mark {
            Mark::Reported => return,
            Mark::Made(applied) => &applied.task,
            _ => &self.passes.tasks[index],
        };
        let explained = matches!(task.action(), Action::Keep | Action::Hold) && outcome == Outcome::Done;
        let writes = matches!(task.action(), Action::Create | Action::Update | Action::Recreate) && !task.is_hook();
        self.run.report.result(ObjectResult {
            object: Some(task.object.clone()),
            action: task.change.action,
            outcome: outcome.into(),
            message: if explained { &task.change.reason } else { message }.into(),
            hook: task.change.hook,
            written: writes && outcome == Outcome::Failed && matches!(mark, Mark::Made(_)),
        });
    }
}
