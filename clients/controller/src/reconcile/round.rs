//! One attempt to bring a set to what its ManifestSet says.

use capstan_api::{
    Error, Fault, Reason, Result,
    apply::v1::Outcome,
    build::v1::Source,
    fleet::Operation,
    source::{self, Built},
};
use sha2::{Digest, Sha256};
use tokio::{sync::Notify, time::timeout};

use super::{
    calls::{self, Report},
    config::Config,
    findings::Findings,
    flux,
};
use crate::{
    context::Context,
    manifest_set::{
        APPROVE, ManifestSet,
        spec::{Approval, DeletionPolicy},
        status::Plan,
    },
};

pub struct Round<'a> {
    pub context: &'a Context,
    pub set: &'a ManifestSet,
    pub config: &'a Config,
    /// The id of the last plan that was approved and carried out.
    pub last_approved: String,
    /// Is told when the round waits for something in a cluster.
    pub waiting: &'a Notify,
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
        let late = |_| Fault::new(Reason::TimedOut, "the source was not built in time").in_field("spec.timeout");
        let Built { manifests, revision, warnings } =
            timeout(self.config.timeout, self.build()).await.map_err(late)??;
        (findings.revision, findings.warnings) = (Some(revision), warnings);
        self.change(Some(manifests.into()), findings).await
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
        let built = source::build(self.context.channels.build.clone(), &call, source).await?;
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
                let occasion = (&metadata.uid, metadata.generation, &findings.revision, &self.last_approved);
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
