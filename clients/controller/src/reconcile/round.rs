//! One attempt to bring a set to what its ManifestSet says.
//!
//! The large futures are boxed: a service in this process runs on the same stack, below all of them.

use std::time::Duration;

use capstan_api::{Error, Reason, Result, apply::v1::Outcome, fleet::Operation, source::Unbuilt};
use capstan_spec::{
    Approval, DeletionPolicy,
    manifest_set::{
        Metadata,
        status::{RolledBack, Status},
    },
};
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    approval::Offer,
    calls::{self, Report},
    config::{Config, Target},
    findings::{Findings, HOOK_TRIES},
    record::Record,
    revision::{Look, Revision},
    status,
};
use crate::{
    context::Context,
    dependencies::Node,
    watches::{Alarm, Cause, Wake},
};

/// The least time between two looks at the source during a wait.
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

/// What the rounds of one spec hand on to each other, also when they are cut off. It holds Secret values.
#[derive(Default)]
pub struct Memory {
    /// The source as it was last built.
    last: Option<Revision>,
    /// Whether a round has applied its objects in full.
    is_applied: bool,
    /// The revision that the present round has begun to apply, unless the last round had the same objects.
    pub attempt: Option<String>,
}

pub struct Round<'a> {
    pub context: &'a Context,
    pub metadata: &'a Metadata,
    pub config: &'a Config,
    /// As the last round left it.
    pub status: &'a Status,
    pub record: &'a Record,
    /// Why there is a round.
    pub wake: Wake,
    /// What any set has fetched since then serves.
    pub since: Instant,
    pub memory: &'a Mutex<Memory>,
    /// Gathers the causes of the next round.
    pub alarm: &'a Alarm,
    /// Is cancelled once the round waits for something in a cluster.
    pub waiting: &'a CancellationToken,
}

impl Round<'_> {
    pub async fn run(self) -> Findings {
        let mut findings = Findings::default();
        self.memory.lock().attempt = None;
        let end = match (self.metadata.is_deleted(), self.config.spec.deletion_policy) {
            (true, DeletionPolicy::Orphan) => self.call(self.config.forget(), &mut findings).await.map(drop),
            _ if self.config.spec.suspend => return Findings { suspended: true, ..findings },
            (true, DeletionPolicy::Destroy) => self.change(self.config.destroy(), &mut findings).boxed().await,
            (false, _) => self.reconcile(&mut findings).boxed().await,
        };
        Findings { faults: end.err().map(Error::into_faults).unwrap_or_default(), ..findings }
    }

    async fn reconcile(&self, findings: &mut Findings) -> Result<()> {
        let last = self.memory.lock().last.clone();
        let looked = match &last {
            Some(last) if self.wake.source.is_none() && self.status.is_ready() => Ok(last.clone()),
            _ => self.look(last.as_ref(), self.wake, self.since).await,
        };
        let (revision, fetched) = match looked {
            Ok(revision) => {
                (findings.revision, findings.signer) = (Some(revision.name.clone()), revision.signer.clone());
                (Some(revision), Ok(()))
            }
            // The members are still mended, from the last revision.
            Err(Unbuilt { revision, error }) => {
                findings.revision = Some(revision);
                (last.clone().filter(|_| self.config.fetches()), Err(error))
            }
        };
        let Some(revision) = revision else { return self.go_without(fetched, findings).await };
        findings.warnings = revision.warnings().into();
        let (is_same, is_applied) = self.remember(&revision, last.as_ref());
        let is_unasked = is_same && !self.wake.asked;

        if is_unasked
            && is_applied
            && fetched.is_ok()
            && self.status.is_ready()
            && !self.wake.members
            && !self.wake.health
        {
            findings.untouched = true;
            return Ok(());
        }
        findings.rolled_back = self.status.rolled_back.clone().filter(|_| is_unasked);
        let failures = self.status.hook_failures.filter(|_| is_unasked).unwrap_or_default();
        if failures >= HOOK_TRIES {
            findings.given_up = true;
            return Ok(());
        }
        findings.hook_failures = Some(failures);
        if !is_applied && !findings.is_held() {
            findings.blocked = self.wait_for_dependencies(&revision.name).await?;
        }
        if findings.is_held() {
            let outdated = self.unless_outdated(Some(&revision), self.mend(findings).boxed()).await.is_none();
            findings.outdated = outdated;
            return fetched;
        }
        self.memory.lock().attempt = (!is_unasked).then(|| revision.name.clone());
        let end = self.apply(&revision, is_applied, findings).await;
        findings.hook_failures = Some(if findings.has_hook_failed() { failures + 1 } else { 0 });
        fetched.and(end)
    }

    /// Says whether `revision` gives the objects of the last round, and whether those have been applied in full.
    fn remember(&self, revision: &Revision, last: Option<&Revision>) -> (bool, bool) {
        let was_tried = |name: &String| *name == revision.name;
        let is_same = match last {
            Some(last) => revision.has_objects_of(last),
            None => {
                was_tried(&self.status.attempted_revision)
                    || self.status.rolled_back.iter().any(|it| was_tried(&it.revision))
            }
        };
        let mut memory = self.memory.lock();
        (memory.last, memory.is_applied) = (Some(revision.clone()), memory.is_applied && is_same);
        (is_same, memory.is_applied)
    }

    async fn apply(&self, revision: &Revision, is_applied: bool, findings: &mut Findings) -> Result<()> {
        // What has been applied is the last good revision itself. But a plan has announced the rollback all the same.
        let may_roll_back = !is_applied || self.config.spec.approval == Approval::Manual;
        let apply = self.config.apply(revision.to_source(), &revision.name, may_roll_back);
        let end = self.unless_outdated(Some(revision), self.change(apply, findings).boxed()).await;
        findings.outdated = end.is_none();
        end.transpose()?;
        let restored = findings.reports.values().filter_map(|report| report.rolled_back).min();
        findings.rolled_back = restored.filter(|_| !is_applied).map(|restored| {
            let cause = findings.all_faults().next().map(status::problem).unwrap_or_default();
            RolledBack { revision: revision.name.clone(), restored, cause }
        });
        self.memory.lock().is_applied |= !findings.outdated && findings.is_complete();
        Ok(())
    }

    /// The round of a source that cannot be built, and never has been by this process.
    async fn go_without(&self, fetched: Result<()>, findings: &mut Findings) -> Result<()> {
        findings.rolled_back = self.status.rolled_back.clone().filter(|_| !self.wake.asked);
        if self.status.applied_revision.is_empty() {
            // A dependency may be what brings the credentials or the variables.
            findings.blocked = self.wait_for_dependencies("").await?;
            return if findings.blocked.is_some() { Ok(()) } else { fetched };
        }
        let outdated = self.unless_outdated(None, self.mend(findings).boxed()).await.is_none();
        findings.outdated = outdated;
        fetched
    }

    /// What keeps `revision` back, if anything.
    async fn wait_for_dependencies(&self, revision: &str) -> Result<Option<String>> {
        let (Context { dependencies, connector, watches, .. }, config) = (self.context, self.config);
        if config.spec.depends_on.is_empty() {
            return Ok(None);
        }
        let node = Node::new(&config.namespace, &config.name, &config.spec, revision);
        let wait = dependencies.check((connector, &config.account), node, self.wake.asked).boxed().await?;
        let behind = wait.iter().flat_map(|wait| &wait.behind);
        behind.for_each(|(namespace, name)| watches.hasten(namespace, name, self.since));
        Ok(wait.map(|wait| wait.message))
    }

    /// Mends drift from the set's history. A fleet has one for each cluster, and a plan needs a person.
    async fn mend(&self, findings: &mut Findings) {
        let Target::One(cluster) = &self.config.target else { return };
        if self.config.spec.approval == Approval::Manual || self.status.applied_revision.is_empty() {
            return;
        }
        match calls::restore(&self.context.history, self.config, cluster, self.waiting).boxed().await {
            Ok(report) => findings.mended = report.map(|report| (cluster.clone(), report)),
            Err(error) if error.reason() == Reason::NotFound => {}
            Err(error) => findings.warnings.push(format!("Drift is not mended meanwhile: {error}")),
        }
    }

    /// Gives `work` up if it waits, and the source no longer gives the objects that it is for. A commit that mends a
    /// crash must not wait for the crash to time out.
    async fn unless_outdated<T>(&self, known: Option<&Revision>, work: impl Future<Output = T>) -> Option<T> {
        let outdated = async {
            self.waiting.cancelled().await;
            let mut since = self.since;
            loop {
                sleep(BETWEEN_LOOKS).await;
                let rung = timeout(self.config.interval, self.alarm.until(|wake| wake.source > Some(since))).await;
                let wake = rung.unwrap_or(Wake { members: true, ..Wake::default() });
                since = wake.source.unwrap_or_else(Instant::now);
                let Ok(new) = self.look(known, wake, since).await else { continue };
                // A source that differs each time would never get to the end of a wait.
                let is_steady = async || {
                    let again = self.look(Some(&new), Wake::default(), Instant::now()).await;
                    again.is_ok_and(|again| again.has_objects_of(&new))
                };
                match known {
                    Some(known) if new.has_objects_of(known) || new.name == known.name && !is_steady().await => {}
                    _ => return self.alarm.ring(Cause::Due, since),
                }
            }
        };
        tokio::select! {
            end = work => Some(end),
            () = outdated.boxed() => None,
        }
    }

    async fn look(&self, last: Option<&Revision>, wake: Wake, since: Instant) -> Result<Revision, Unbuilt> {
        let (has_new_values, is_only_source) = (wake.values, !wake.members);
        Look { context: self.context, config: self.config, since, last, has_new_values, is_only_source }
            .revision()
            .boxed()
            .await
    }

    /// Makes an apply or a destroy, once that is approved.
    async fn change(&self, change: Operation, findings: &mut Findings) -> Result<()> {
        let (mut saved_plan, mut spent) = (None, false);
        if self.config.spec.approval == Approval::Manual {
            saved_plan = Some(self.call(self.config.plan(&change), findings).await?);
            if findings.has_failed() || !calls::any(&findings.reports, Outcome::Done) {
                return Ok(());
            }
            let offer = Offer::new(&findings.reports, self.metadata, &self.config.spec, self.status)?;
            match offer.plan.as_ref().map(|plan| (plan, self.metadata.approver(&plan.id))) {
                Some((plan, Some(approver))) => {
                    self.record.spend(self.metadata, &plan.id, approver).await?;
                    spent = true;
                }
                Some((_, None)) => {
                    findings.offer = Some(offer);
                    return Ok(());
                }
                None => findings.offer = Some(offer),
            }
        }
        let changing = async {
            // From here on there may be something to clean up.
            if !self.metadata.is_deleted() {
                self.context.store.add_finalizer(self.metadata).await?;
            }
            self.call(change.approved(saved_plan), findings).await
        };
        let end = changing.await;
        let is_unwritten = end.is_ok() && !findings.reports.values().any(Report::has_written);
        if spent && is_unwritten {
            self.record.refund(self.metadata, self.status).await;
        }
        end.map(drop)
    }

    /// Gives the saved plan, if `operation` asks for one.
    async fn call(&self, operation: Operation, findings: &mut Findings) -> Result<String> {
        // A dependency may have brought a new kind a moment ago.
        let since = if self.config.spec.depends_on.is_empty() { self.since } else { Instant::now() };
        let shared = self.context.readings.of(&self.config.account, self.config.set.id(), since);
        let replies = calls::make(&self.context.channels, self.config, shared, operation, self.waiting).boxed().await?;
        (findings.reports, findings.halted_by) = (replies.reports, Some(replies.halted_by));
        Ok(replies.saved_plan)
    }
}
