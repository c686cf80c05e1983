//! The task of one ManifestSet: it starts rounds, and records what they came to.
//!
//! - `backoff` gives the pause before the next round.
//! - A `round` makes the `calls` that its `config`, the checked spec, asks for. In manual mode `approval` comes between
//!   plan and apply. `flux` fetches the artifact of a Flux source.
//! - `status` turns the round's `findings` into the next status.

mod approval;
mod backoff;
mod calls;
mod config;
mod findings;
mod flux;
mod round;
mod status;

use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock},
    time::Duration,
};

use capstan_api::apply::v1::Outcome;
use futures::{FutureExt, future::OptionFuture};
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::{HistogramVec, register_histogram_vec};
use tokio::{
    sync::{Notify, SemaphorePermit, watch},
    time::{Instant, sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, info_span};

use self::{
    backoff::{Backoff, Requeue},
    config::Config,
    findings::Findings,
    round::{Cause, Memory, Round},
};
use crate::{
    context::Context,
    manifest_set::{ManifestSet, Metadata, spec::DeletionPolicy, status::Status},
    watches::{Collection, Listener, Subscription},
};

/// A round gives its turn to others once it has taken this long, or has waited for a cluster for `PATIENCE`.
const SLOW: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_millis(500);
/// Changes that come together make one round.
const SETTLING: Duration = Duration::from_millis(100);

static ROUNDS: LazyLock<HistogramVec> = LazyLock::new(|| {
    let help = "Rounds of ManifestSets, by whether they ended with the set ready.";
    register_histogram_vec!("capstan_controller_round_seconds", help, &["ready"]).expect("a valid metric")
});

pub struct Reconciler {
    context: Arc<Context>,
    /// As last written. The watch's copy can be older.
    status: Status,
    backoff: Backoff,
    /// Rings when something that the set depends on has changed.
    alarm: Arc<Notify>,
    /// Rings when the status of a member has changed, if the set waits for health.
    health_alarm: Arc<Notify>,
    listeners: Vec<Listener>,
    memory: Arc<Mutex<Memory>>,
    subscription: Subscription,
    /// Where the members are, by cluster.
    members: BTreeSet<(String, Collection)>,
}

impl Reconciler {
    /// Keeps the ManifestSet that `latest` follows, until its sender is dropped.
    pub async fn run(context: Arc<Context>, mut latest: watch::Receiver<Arc<ManifestSet>>) {
        let status = latest.borrow().status();
        let (backoff, alarm, health_alarm, listeners, memory, subscription, members) = Default::default();
        let mut reconciler =
            Self { context, status, backoff, alarm, health_alarm, listeners, memory, subscription, members };
        let (mut cause, mut due) = (Cause::Other, None);
        loop {
            let (set, waiting) = (latest.borrow_and_update().clone(), CancellationToken::new());
            let known = &set.metadata;
            // An apply may be cut off anywhere, and one that waits for a bad image must not hold up the good one.
            let cut_off = async {
                tokio::select! {
                    changed = until(&mut latest, |new| new.supersedes(known)) => return changed,
                    () = waiting.cancelled() => {}
                }
                until(&mut latest, |new| new.differs_from(known)).await
            };
            let pause = tokio::select! {
                pause = reconciler.attend(&set, cause, &waiting).boxed() => pause,
                changed = cut_off => {
                    cause = Cause::Request;
                    if changed { continue } else { return }
                }
            };
            // Rounds that fetch nothing must not put off the one that does.
            let next = Instant::now().checked_add(pause);
            due = due.filter(|_| cause == Cause::Health).into_iter().chain(next).min();
            let woken = async {
                let cause = tokio::select! {
                    biased;
                    () = reconciler.alarm.notified() => Cause::Other,
                    () = reconciler.health_alarm.notified(), if reconciler.status.is_ready() => Cause::Health,
                };
                sleep(SETTLING + reconciler.backoff.waking(Instant::now())).await;
                cause
            };
            cause = tokio::select! {
                changed = until(&mut latest, |new| new.differs_from(known)) => if changed { Cause::Request } else { return },
                cause = woken => cause,
                Some(()) = OptionFuture::from(due.map(sleep_until)) => Cause::Other,
            };
        }
    }

    /// Makes a round when its turn has come. Gives the pause until the next.
    async fn attend(&mut self, set: &ManifestSet, cause: Cause, waiting: &CancellationToken) -> Duration {
        let (context, metadata) = (self.context.clone(), &set.metadata);
        if metadata.is_deleted() && !metadata.has_finalizer() {
            return self.rest();
        }
        let turn = context.turns.acquire().await.ok();
        let span = info_span!("round", namespace = metadata.namespace, name = metadata.name);
        self.make_round(set, cause, waiting, turn).boxed().instrument(span).await
    }

    async fn make_round(
        &mut self,
        set: &ManifestSet,
        mut cause: Cause,
        waiting: &CancellationToken,
        mut turn: Option<SemaphorePermit<'_>>,
    ) -> Duration {
        let (started, metadata) = (Instant::now(), &set.metadata);
        self.health_alarm.notified().now_or_never();
        if self.alarm.notified().now_or_never().is_some() && cause == Cause::Health {
            cause = Cause::Other;
        }
        // Also what has changed while no controller ran.
        let is_asked = metadata.request() != self.status.handled_request;
        if is_asked || self.status.observed_generation != metadata.generation {
            cause = Cause::Request;
        }
        // A round that was cut off has used its approval up.
        let spent = self.memory.lock().spent.take();
        if let Some(last_approved_plan) = spent {
            self.record(metadata, Status { last_approved_plan, ..self.status.clone() }).await;
        }
        let spec = set.spec();
        let orphans = spec.as_ref().is_ok_and(|spec| spec.deletion_policy == DeletionPolicy::Orphan);
        let config = spec.and_then(|spec| Config::new(metadata, spec, &self.status, &self.context.options));
        let mut findings = match &config {
            Ok(config) => self.run_round(set, config, cause, waiting, &mut turn).await,
            Err(error) => error.clone().into(),
        };
        if findings.outdated {
            return Duration::ZERO;
        }
        self.memory.lock().spent = None;
        if metadata.is_deleted() && self.let_go(metadata, orphans, &mut findings).await {
            return self.rest();
        }
        match config.as_ref().ok().filter(|_| !findings.suspended) {
            Some(config) => self.watch(config, &mut findings, started).await,
            None => _ = self.rest(),
        }

        let recorded = self.record(metadata, self.status.after(metadata, &findings, Timestamp::now())).await;
        ROUNDS.with_label_values(&[self.status.is_ready().to_string()]).observe(started.elapsed().as_secs_f64());
        let requeue = if findings.is_locked() {
            Requeue::Look
        } else if findings.has_failed() || !recorded {
            Requeue::Retry
        } else if findings.has_skipped() {
            Requeue::Look
        } else {
            Requeue::Interval
        };
        self.backoff.pause(requeue, config.ok().map(|config| config.interval))
    }

    async fn run_round(
        &mut self,
        set: &ManifestSet,
        config: &Config,
        cause: Cause,
        waiting: &CancellationToken,
        turn: &mut Option<SemaphorePermit<'_>>,
    ) -> Findings {
        let (context, memory, alarm, metadata) =
            (self.context.clone(), self.memory.clone(), self.alarm.clone(), &set.metadata);
        let (watches, interests, status) = (&context.watches, config.interests(), self.status.clone());
        let statuses = config.spec.wait.then(|| watches.listen_to_statuses(&interests, &self.health_alarm));
        self.listeners = statuses.into_iter().chain([watches.listen(&interests, &alarm)]).collect();
        let is_new = self.status.observed_generation != metadata.generation;
        if is_new {
            memory.lock().built = None;
        }
        if !config.spec.suspend && metadata.request() != self.status.handled_request {
            // At once, so that the old Ready does not pass for the answer.
            self.record(metadata, self.status.during(metadata, Timestamp::now())).await;
        }
        let mut round =
            Round { context: &context, set, config, status, cause, memory: &memory, alarm: &alarm, waiting }
                .run()
                .boxed();
        // A retry keeps showing what went wrong, and a slow check of a set that is ready shows nothing.
        let shown = tokio::select! {
            findings = &mut round => return findings,
            () = waiting.cancelled().then(|()| sleep(PATIENCE)) => is_new || !self.status.has_errors(),
            () = sleep(SLOW) => is_new,
        };
        *turn = None;
        let meanwhile = async {
            let mut status = self.status.during(metadata, Timestamp::now());
            status.last_approved_plan = memory.lock().spent.clone().unwrap_or(status.last_approved_plan);
            if shown {
                self.record(metadata, status).await;
            }
            // Only a watch of its inputs tells a set's first round that it is outdated.
            if self.members.is_empty() {
                self.subscription = watches.subscribe(&interests, &self.members).await;
            }
        };
        tokio::join!(round, meanwhile).0
    }

    /// Removes the finalizer, if the round has done what the policy asks or never can.
    async fn let_go(&self, metadata: &Metadata, orphans: bool, findings: &mut Findings) -> bool {
        let (store, complete) = (&self.context.store, findings.is_complete());
        let (reason, message) = match findings.all_faults().next() {
            _ if complete && orphans => ("Orphaned", "The members stay in the cluster".into()),
            _ if complete => {
                let warnings = findings.reports.values().flat_map(|report| &report.warnings).take(5);
                (
                    "Destroyed",
                    warnings.fold("The set is destroyed".to_owned(), |text, warning| format!("{text}. {warning}")),
                )
            }
            _ if findings.is_locked() => return false,
            // Nothing but an inventory is left behind, and so this is the way out of a destroy that cannot succeed.
            fault if orphans => {
                let why = fault.map_or("a cluster was skipped".into(), |(_, fault)| fault.to_string());
                ("Orphaned", format!("The members stay in the cluster, and so may the inventory: {why}"))
            }
            Some((_, fault)) if store.is_namespace_going(metadata).await => {
                ("Abandoned", format!("The namespace is being deleted, and the set cannot be destroyed: {fault}"))
            }
            _ => return false,
        };
        // First, since this task ends with the ManifestSet.
        store.announce(metadata, !complete, reason, &message).await;
        if let Err(error) = store.remove_finalizer(metadata).await {
            findings.faults.push(error.into());
            return false;
        }
        true
    }

    /// Watches the set's inputs, and its members as far as they are known.
    async fn watch(&mut self, config: &Config, findings: &mut Findings, started: Instant) {
        // A round that did not get through has not seen all members.
        let is_unseen = |cluster: &String| match findings.reports.get(cluster) {
            Some(report) => report.result.outcome() == Outcome::Failed,
            None => !findings.faults.is_empty(),
        };
        self.members.retain(|(cluster, _)| is_unseen(cluster));
        for (cluster, report) in &findings.reports {
            self.members.extend(report.collections.iter().map(|collection| (cluster.clone(), collection.clone())));
        }
        self.subscription = self.context.watches.subscribe(&config.interests(), &self.members).await;
        findings.warnings.extend(self.subscription.troubles());
        // What changed between the round's look and the start of a watch has woken nobody.
        if self.subscription.has_started_since(started) {
            self.alarm.notify_one();
        }
    }

    /// Stops watching. Only a change of the ManifestSet starts the next round.
    fn rest(&mut self) -> Duration {
        (self.listeners, self.subscription, self.members, self.memory) = Default::default();
        Duration::MAX
    }

    /// Writes the status if it is new, with an Event if it is news. Says whether that worked.
    async fn record(&mut self, metadata: &Metadata, status: Status) -> bool {
        let store = &self.context.store;
        let gist =
            |status: &Status| status.headline().map(|it| (it.status.clone(), it.reason.clone(), it.message.clone()));
        let (before, now) = (gist(&self.status), gist(&status));
        if status != self.status {
            if let Err(error) = store.write_status(metadata, &status).await {
                tracing::warn!(namespace = metadata.namespace, name = metadata.name, %error, "cannot write the status");
                return false;
            }
            self.status = status;
        }
        let changed = self.status.counts.changed;
        if let Some((_, reason, message)) =
            now.clone().filter(|(state, ..)| state != "Unknown" && (changed > 0 || now != before))
        {
            let message = if changed > 0 { format!("{message}. Changed: {changed}") } else { message };
            store.announce(metadata, self.status.has_errors(), &reason, &message).await;
        }
        true
    }
}

/// Waits until the ManifestSet meets `condition`. False if it is gone.
async fn until(latest: &mut watch::Receiver<Arc<ManifestSet>>, condition: impl Fn(&Metadata) -> bool) -> bool {
    latest.wait_for(|set| condition(&set.metadata)).await.is_ok()
}
