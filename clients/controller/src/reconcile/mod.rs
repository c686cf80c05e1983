//! The task of one ManifestSet: it starts rounds, and records what they came to.
//!
//! - `backoff` gives the pause before the next round.
//! - A `round` gets a `revision` of the source, and makes the `calls` that its `config`, the checked spec, asks for. In
//!   manual mode `approval` comes between plan and apply.
//! - `status` turns the round's `findings` into the next status, and `record` writes that and tells of it.

mod approval;
mod backoff;
mod calls;
mod config;
mod findings;
mod record;
mod revision;
mod round;
mod status;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use capstan_api::{Result, apply::v1::Outcome};
use capstan_spec::{
    DeletionPolicy,
    manifest_set::{ManifestSet, Metadata},
};
use futures::{FutureExt, future::OptionFuture};
use parking_lot::Mutex;
use tokio::{
    sync::{SemaphorePermit, watch},
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, info_span};

use self::{
    backoff::{Backoff, Requeue},
    config::Config,
    findings::Findings,
    record::Record,
    round::{Memory, Round},
    status::Step,
};
use crate::{
    context::Context,
    metrics::ROUNDS,
    shared::ago,
    watches::{Alarm, Cause, Collection, Listener, Subscription, Wake},
};

/// A round gives its turn to others once it has taken this long, or has waited for a cluster for `PATIENCE`.
const SLOW: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_millis(500);
/// Changes that come together make one round.
const SETTLING: Duration = Duration::from_millis(100);
/// The sets that a revision has changed get this start, before the others write it into their statuses.
const HEAD_START: Duration = Duration::from_secs(2);
/// A round that is due by the clock takes what others have fetched within this part of its interval.
const SHARING: u32 = 10;

type Latest = watch::Receiver<Arc<ManifestSet>>;

pub struct Reconciler {
    context: Arc<Context>,
    record: Arc<Record>,
    backoff: Backoff,
    alarm: Alarm,
    listener: Option<Listener>,
    memory: Arc<Mutex<Memory>>,
    subscription: Subscription,
    /// Where the members are, by cluster.
    members: BTreeSet<(String, Collection)>,
    /// What any set has fetched since then serves this one.
    since: Instant,
    /// When the last whole round ended, and when the next is due. `None` while only the ManifestSet can start one.
    schedule: Option<(Instant, Instant)>,
    /// What a round has found that is not in the status yet, and when to write it.
    unwritten: Option<(Instant, Box<Findings>)>,
}

/// What starts a round.
#[derive(Clone, Copy)]
enum Start {
    /// The ManifestSet is new to this process.
    First,
    Request,
    Clock,
    Alarm,
}

impl Reconciler {
    /// Keeps the ManifestSet that `latest` follows, until its sender is dropped.
    pub async fn run(context: Arc<Context>, mut latest: Latest) {
        let record = Arc::new(Record::new(context.clone(), &latest.borrow()));
        let (backoff, alarm, listener, memory, subscription, members, schedule, unwritten) = Default::default();
        let since = Instant::now();
        let mut reconciler = Self {
            context,
            record,
            backoff,
            alarm,
            listener,
            memory,
            subscription,
            members,
            since,
            schedule,
            unwritten,
        };
        let mut start = Some(Start::First);
        while let Some(cause) = start {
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
            tokio::select! {
                () = reconciler.attend(&set, cause, &waiting).boxed() => {}
                changed = cut_off => {
                    start = changed.then_some(Start::Request);
                    continue;
                }
            };
            start = reconciler.idle(known, &mut latest).await;
        }
    }

    /// Waits for the start of the next round. `None` if the ManifestSet is gone.
    async fn idle(&mut self, known: &Metadata, latest: &mut Latest) -> Option<Start> {
        let (context, is_ready) = (self.context.clone(), self.record.status().is_ready());
        loop {
            let woken = async {
                let has_news = |wake: &Wake| wake.source.is_some() || wake.dependency && !is_ready;
                let wake = self.alarm.until(|wake| has_news(wake) || wake.members || wake.health && is_ready).await;
                if wake.members || !has_news(&wake) {
                    // A push does not wait behind a fight over a field.
                    let is_push = |later: &Wake| later.source > wake.source && !later.values;
                    _ = timeout(self.backoff.waking(Instant::now()), self.alarm.until(is_push)).await;
                }
                sleep(SETTLING).await;
            };
            let chore = self.unwritten.as_ref().map(|(time, _)| sleep_until(*time).then(|()| context.chores.acquire()));
            let _turn = tokio::select! {
                changed = until(latest, |new| new.differs_from(known)) => return changed.then_some(Start::Request),
                () = woken, if self.schedule.is_some() => return Some(Start::Alarm),
                Some(()) = OptionFuture::from(self.schedule.map(|(_, due)| sleep_until(due))) => return Some(Start::Clock),
                Some(turn) = OptionFuture::from(chore) => turn,
            };
            if let Some((_, findings)) = self.unwritten.take() {
                self.write_untouched(known, &findings).boxed().await;
            }
        }
    }

    /// Makes a round when its turn has come.
    async fn attend(&mut self, set: &ManifestSet, start: Start, waiting: &CancellationToken) {
        let (context, metadata, status) = (self.context.clone(), &set.metadata, self.record.status());
        if metadata.is_deleted() && !metadata.has_finalizer() {
            return self.rest();
        }
        let config = || Config::new(metadata, set.spec()?, &status, &context.options);
        // Before the turn, or a push that comes meanwhile would be lost behind an older fetch.
        if matches!(start, Start::First | Start::Request) {
            self.listener = config().ok().map(|config| context.watches.listen(&config.interests(), &self.alarm));
        }
        // Also what has changed while no controller ran.
        let is_asked =
            metadata.request() != status.handled_request || status.observed_generation != metadata.generation;
        match start {
            Start::Request => self.alarm.ring(Cause::Request, Instant::now()),
            _ if is_asked => self.alarm.ring(Cause::Request, Instant::now()),
            Start::First => self.alarm.ring(Cause::Due, Instant::now()),
            Start::Clock => {
                let lately = ago(config().map_or(Duration::ZERO, |config| config.interval / SHARING));
                self.alarm.ring(Cause::Due, self.schedule.map_or(lately, |(ended, _)| ended.max(lately)));
            }
            Start::Alarm => {}
        }
        let turn = context.turns.acquire().await.ok();
        let span = info_span!("round", namespace = metadata.namespace, name = metadata.name);
        self.make_round(set, config(), waiting, turn).boxed().instrument(span).await;
    }

    async fn make_round(
        &mut self,
        set: &ManifestSet,
        config: Result<Config>,
        waiting: &CancellationToken,
        mut turn: Option<SemaphorePermit<'_>>,
    ) {
        let (started, metadata, wake) = (Instant::now(), &set.metadata, self.alarm.take());
        self.since = wake.source.map_or(self.since, |since| since.max(self.since));
        self.unwritten = None;
        self.record.configure(config.as_ref().ok(), self.record.status().observed_generation != metadata.generation);
        let mut findings = match &config {
            Ok(config) => self.run_round(metadata, config, wake, waiting, &mut turn).await,
            Err(error) => error.clone().into(),
        };
        if findings.outdated {
            self.schedule = Some((self.since, Instant::now()));
            return;
        }
        if findings.untouched {
            self.record.gauges.succeed();
            match wake.awaited {
                true => self.write_untouched(metadata, &findings).await,
                false => self.unwritten = Some((Instant::now() + HEAD_START, Box::new(findings))),
            }
            return;
        }
        let orphans = || set.spec().is_ok_and(|spec| spec.deletion_policy == DeletionPolicy::Orphan);
        if metadata.is_deleted() && self.let_go(metadata, orphans(), &mut findings).await {
            return self.rest();
        }
        match config.as_ref().ok().filter(|_| !findings.suspended) {
            Some(config) => self.watch(config, &mut findings, started).await,
            None => self.rest(),
        }
        let requeue = self.conclude(metadata, &findings).await;
        ROUNDS
            .with_label_values(&[self.record.status().is_ready().to_string()])
            .observe(started.elapsed().as_secs_f64());

        if !findings.suspended || requeue == Requeue::Retry {
            let now = Instant::now();
            let due = now + self.backoff.pause(requeue, config.ok().map(|config| config.interval));
            // Rounds that fetch nothing must not put off the one that does.
            self.schedule = match self.schedule.filter(|_| wake.source.is_none()) {
                Some((ended, earlier)) => Some((ended, earlier.min(due))),
                None => Some((now, due)),
            };
        }
    }

    async fn run_round(
        &mut self,
        metadata: &Metadata,
        config: &Config,
        wake: Wake,
        waiting: &CancellationToken,
        turn: &mut Option<SemaphorePermit<'_>>,
    ) -> Findings {
        let (context, record, memory, alarm) = (&*self.context, &*self.record, &*self.memory, &self.alarm);
        let status = record.status();
        let is_new = status.observed_generation != metadata.generation;
        if is_new {
            *memory.lock() = Memory::default();
        }
        let show = |attempt| record.write(metadata, |last| Step::new(last, metadata).during(attempt));
        if !config.spec.suspend && metadata.request() != status.handled_request {
            // At once, so that the old Ready does not pass for the answer.
            _ = show(None).await;
        }
        let (started, since) = (Instant::now(), self.since);
        let mut round =
            Round { context, metadata, config, status: &status, record, wake, since, memory, alarm, waiting }
                .run()
                .boxed();
        // A retry keeps showing what went wrong, and a slow check of a set that is ready shows nothing.
        let shown = tokio::select! {
            findings = &mut round => return findings,
            () = waiting.cancelled().then(|()| sleep(PATIENCE)) => {
                is_new || !status.has_errors() || memory.lock().attempt.is_some()
            }
            () = sleep(SLOW) => is_new,
        };
        *turn = None;
        let meanwhile = async {
            if shown {
                let attempt = memory.lock().attempt.clone();
                _ = show(attempt).await;
            }
            // Only a watch of its inputs tells a set's first round that it is outdated.
            if self.members.is_empty() {
                let interests = config.interests();
                self.subscription = context.watches.subscribe(&interests, &self.members).await;
                self.subscription.catch_up(&interests, alarm, started, since);
            }
        };
        tokio::join!(round, meanwhile).0
    }

    /// Records a round, and says why there will be another.
    async fn conclude(&self, metadata: &Metadata, findings: &Findings) -> Requeue {
        let after = |last: &_| Step::new(last, metadata).after(findings);
        let recorded = self.record.conclude(metadata, findings.has_failed(), after).await;
        if let Some(changed @ 1..) = findings.mended.as_ref().map(|(_, report)| report.totals().changed) {
            let message = format!("Drift is mended from the last good revision. Changed: {changed}");
            self.context.store.announce(metadata, false, "Mended", &message).await;
        }
        if findings.is_complete() {
            self.record.gauges.succeed();
        }
        if findings.is_locked() {
            Requeue::Look
        } else if findings.has_failed() || recorded.is_err() {
            Requeue::Retry
        } else if findings.has_skipped() || findings.blocked.is_some() {
            Requeue::Look
        } else {
            Requeue::Interval
        }
    }

    /// Moves the status on to a revision that has not touched the set. That is worth no Event.
    async fn write_untouched(&self, metadata: &Metadata, findings: &Findings) {
        if self.record.write(metadata, |last| Step::new(last, metadata).after(findings)).await.is_err() {
            self.alarm.ring(Cause::Drift, self.since);
        }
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

    /// Watches the set's inputs, and its members as far as they are known. What cannot be heard or told is a warning.
    async fn watch(&mut self, config: &Config, findings: &mut Findings, started: Instant) {
        // A round that did not get through has not seen all members.
        let is_unseen = |cluster: &String| match findings.reports.get(cluster) {
            Some(report) => report.result.outcome() == Outcome::Failed,
            None => !findings.faults.is_empty() || findings.is_held(),
        };
        self.members.retain(|(cluster, _)| is_unseen(cluster));
        for (cluster, report) in findings.reports.iter().chain(findings.mended.iter().map(|(name, it)| (name, it))) {
            self.members.extend(report.collections.iter().map(|collection| (cluster.clone(), collection.clone())));
        }
        let (Context { watches, secrets, notifier, options, .. }, interests) = (&*self.context, config.interests());
        self.subscription = watches.subscribe(&interests, &self.members).await;
        findings.warnings.extend(self.subscription.troubles());
        self.subscription.catch_up(&interests, &self.alarm, started, self.since);

        if let Some(audience) = &config.audience {
            findings.warnings.extend(notifier.troubles(audience, self.since).await);
        }
        if let Some(secret) = &interests.receiver {
            let trouble = match options.receiver_listen {
                Some(_) => secrets.token(secret, self.since).await.err().map(|error| error.to_string()),
                None => Some("the controller has no --receiver-listen".into()),
            };
            findings.warnings.extend(trouble.map(|trouble| format!("spec.receiver takes no push: {trouble}")));
        }
    }

    /// Stops watching. Only a change of the ManifestSet starts the next round, though a push is still taken.
    fn rest(&mut self) {
        (self.subscription, self.members, self.memory, self.schedule) = Default::default();
    }
}

/// Waits until the ManifestSet meets `condition`. False if it is gone.
async fn until(latest: &mut watch::Receiver<Arc<ManifestSet>>, condition: impl Fn(&Metadata) -> bool) -> bool {
    latest.wait_for(|set| condition(&set.metadata)).await.is_ok()
}
