//! One attempt to bring a set to what its ManifestSet says.

use std::{sync::Arc, time::Duration};

use capstan_api::{
    Error, Fault, Reason, Result,
    apply::v1::Outcome,
    build::v1::Source,
    fleet::Operation,
    source::{self, Built},
};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    calls::{self, Report},
    config::Config,
    findings::{Findings, HOOK_TRIES},
    flux,
};
use crate::{
    context::Context,
    manifest_set::{
        APPROVE, ManifestSet,
        spec::{Approval, DeletionPolicy},
        status::{Plan, Status},
    },
};

/// The least time between two looks at the source during a wait.
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

/// What the rounds of one set hand on to each other, also when they are cut off. It holds Secret values.
#[derive(Default)]
pub struct Memory {
    /// The source as it was last built from the present spec.
    pub built: Option<Arc<Built>>,
    /// The id of the approved plan that a round has begun to carry out.
    pub spent: Option<String>,
}

/// Why there is a round.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The ManifestSet has changed.
    Request,
    /// The status of a member has, so the source need not be fetched.
    Health,
    Other,
}

pub struct Round<'a> {
    pub context: &'a Context,
    pub set: &'a ManifestSet,
    pub config: &'a Config,
    /// As the last round left it.
    pub status: Status,
    pub cause: Cause,
    pub memory: &'a Mutex<Memory>,
    /// Rings when a member or an input of the set changes.
    pub alarm: &'a Notify,
    /// Is cancelled once the round waits for something in a cluster.
    pub waiting: &'a CancellationToken,
}

impl Round<'_> {
    pub async fn run(self) -> Findings {
        let mut findings = Findings::default();
        let end = match (self.set.metadata.is_deleted(), self.config.spec.deletion_policy) {
            (true, DeletionPolicy::Orphan) => self.call(self.config.forget(), &mut findings).await.map(drop),
            _ if self.config.spec.suspend => return Findings { suspended: true, ..findings },
            (true, DeletionPolicy::Destroy) => self.change(None, &mut findings).await,
            (false, _) => self.apply(&mut findings).await,
        };
        Findings { faults: end.err().map(Error::into_faults).unwrap_or_default(), ..findings }
    }

    async fn apply(&self, findings: &mut Findings) -> Result<()> {
        let last = self.memory.lock().built.clone();
        let (built, fetched) = match (&last, self.cause) {
            (Some(last), Cause::Health) => (last.clone(), Ok(())),
            _ => match (self.build_in_time().await, last.clone().filter(|_| self.config.fetches())) {
                (Ok(built), _) => (Arc::new(built), Ok(())),
                // The members are still mended, from the last revision.
                (Err(error), Some(last)) => (last, Err(error)),
                (Err(error), None) => return Err(error),
            },
        };
        self.memory.lock().built = Some(built.clone());
        let is_same = self.cause != Cause::Request
            && built.revision == self.status.attempted_revision
            && last.is_none_or(|last| last.is_like(&built));
        let failures = self.status.hook_failures.filter(|_| is_same).unwrap_or_default();
        if failures >= HOOK_TRIES {
            findings.given_up = true;
            return Ok(());
        }
        (findings.revision, findings.warnings) = (Some(built.revision.clone()), built.warnings.clone());
        let mut has_rung = false;
        let end = tokio::select! {
            end = self.change(Some(built.to_source()), findings) => Some(end),
            () = self.outdated(&built, &mut has_rung) => None,
        };
        if has_rung {
            self.alarm.notify_one();
        }
        findings.outdated = end.is_none();
        findings.hook_failures = Some(if findings.has_hook_failed() { failures + 1 } else { 0 });
        fetched.and(end.unwrap_or(Ok(())))
    }

    /// Completes when the round waits, and the source no longer gives what is being applied. A commit that mends a
    /// crash must not wait for the crash to time out.
    async fn outdated(&self, applying: &Built, has_rung: &mut bool) {
        self.waiting.cancelled().await;
        loop {
            sleep(BETWEEN_LOOKS).await;
            *has_rung |= timeout(self.config.interval, self.alarm.notified()).await.is_ok();
            let Ok(new) = self.build_in_time().await else { continue };
            // A source with random values differs each time, and would never get to the end of a wait.
            let is_steady = async || self.build_in_time().await.is_ok_and(|again| again.is_like(&new));
            if !new.is_like(applying) && (new.revision != applying.revision || is_steady().await) {
                return;
            }
        }
    }

    async fn build_in_time(&self) -> Result<Built> {
        let late = |_| Fault::new(Reason::TimedOut, "the source was not built in time").in_field("spec.timeout");
        timeout(self.config.timeout, self.build()).await.map_err(late)?
    }

    async fn build(&self) -> Result<Built> {
        let (call, mut source, mut revision) = (self.config.call(), self.config.source()?, None);
        if let Some(flux) = self.config.flux_source() {
            let cluster = self.context.connector.connect(&call).await?;
            let artifact = flux::fetch(&cluster, &flux, &self.context.options.flux_hosts).await?;
            (source.archive, source.digest, revision) = (artifact.archive, artifact.digest, Some(artifact.revision));
        } else if source.url.is_empty() {
            revision = Some(self.inline_revision());
        }
        let built = source::pin(self.context.channels.build.clone(), &call, source).await?;
        Ok(Built { revision: revision.unwrap_or(built.revision), ..built })
    }

    /// A digest of the spec's own text. One of the built objects would tell of the Secrets that went into them.
    fn inline_revision(&self) -> String {
        let source = &self.config.spec.source;
        let text = if source.files.is_empty() { &source.inline } else { &serde_json::json!(source.files).to_string() };
        format!("inline@sha256:{}", hex::encode(Sha256::digest(text)))
    }

    /// Applies `source`, or without one destroys the set, once that is approved.
    async fn change(&self, source: Option<Source>, findings: &mut Findings) -> Result<()> {
        let metadata = &self.set.metadata;
        let (mut saved_plan, mut approved) = (None, None);
        if self.config.spec.approval == Approval::Manual {
            saved_plan = Some(self.call(self.config.plan(source.clone()), findings).await?);
            if findings.has_failed() || !calls::any(&findings.reports, Outcome::Done) {
                return Ok(());
            }
            if findings.reports.values().any(|report| report.summary.has_changes) {
                let occasion = (&metadata.uid, metadata.generation, &self.status.last_approved_plan);
                let plan = Plan::new(&findings.reports, occasion)?;
                if metadata.annotations.get(APPROVE).map(|id| id.trim()) != Some(&plan.id) {
                    findings.plan = Some(plan);
                    return Ok(());
                }
                approved = Some(plan.id);
            }
        }
        // From here on there may be something to clean up.
        if !metadata.is_deleted() {
            self.context.store.add_finalizer(metadata).await?;
        }
        self.memory.lock().spent.clone_from(&approved);
        self.call(self.config.change(source).approved(saved_plan), findings).await?;
        findings.approved = approved.filter(|_| findings.reports.values().any(Report::has_written));
        Ok(())
    }

    /// Gives the saved plan, if `operation` asks for one.
    async fn call(&self, operation: Operation, findings: &mut Findings) -> Result<String> {
        let replies = calls::make(&self.context.channels, self.config, operation, self.waiting).await?;
        (findings.reports, findings.halted_by) = (replies.reports, Some(replies.halted_by));
        Ok(replies.saved_plan)
    }
}
