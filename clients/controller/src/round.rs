//! One attempt to bring a set to what its ManifestSet says.

use std::collections::HashMap;

use capstan_api::{
    Error, Fault, Reason, Result,
    apply::v1::{Outcome, rollout_request::Work},
    build::v1::Source,
    source::{self, Built},
};
use sha2::{Digest, Sha256};
use tokio::{sync::Notify, time::timeout};

use crate::{
    Context,
    approval::Plan,
    calls::{self, Report, Reports},
    flux,
    order::Order,
    resource::{APPROVE, ManifestSet},
    spec::{Approval, DeletionPolicy},
};

/// What a round came to. It holds no Secret value.
#[derive(Default)]
pub struct Findings {
    pub suspended: bool,
    /// The source's, once it is built.
    pub revision: Option<String>,
    pub reports: Reports,
    /// The faults that are not of one cluster.
    pub faults: Vec<Fault>,
    pub warnings: Vec<String>,
    /// The plan that waits for approval.
    pub plan: Option<Plan>,
    /// The id of the plan that was approved and carried out.
    pub approved: Option<String>,
}

impl Findings {
    /// Every fault, with its cluster.
    pub fn all_faults(&self) -> impl Iterator<Item = (&str, &Fault)> {
        let reports = self.reports.iter().map(|(cluster, report)| (cluster.as_str(), &report.result.faults));
        [("", &self.faults)]
            .into_iter()
            .chain(reports)
            .flat_map(|(cluster, faults)| faults.iter().map(move |fault| (cluster, fault)))
    }

    pub fn has_failed(&self) -> bool {
        self.all_faults().next().is_some()
    }

    pub fn is_locked(&self) -> bool {
        self.all_faults().any(|(_, fault)| fault.reason() == Reason::Locked)
    }

    pub fn has_skipped(&self) -> bool {
        calls::any(&self.reports, Outcome::Skipped)
    }

    /// Whether all that was asked for is done, everywhere.
    pub fn is_complete(&self) -> bool {
        !(self.suspended || self.has_failed() || self.has_skipped() || self.plan.is_some())
    }
}

impl From<Error> for Findings {
    fn from(error: Error) -> Self {
        Self { faults: error.into_faults(), ..Self::default() }
    }
}

pub struct Round<'a> {
    pub context: &'a Context,
    pub set: &'a ManifestSet,
    pub order: &'a Order,
    /// The id of the last plan that was approved and carried out.
    pub last_approved: String,
    /// Is told when the round waits for something in a cluster.
    pub waiting: &'a Notify,
}

impl Round<'_> {
    pub async fn run(self) -> Findings {
        let mut findings = Findings::default();
        let end = match (self.set.metadata.is_deleted(), self.order.spec.deletion_policy) {
            (true, DeletionPolicy::Orphan) => self.call(self.order.forget(), HashMap::new(), &mut findings).await,
            _ if self.order.spec.suspend => return Findings { suspended: true, ..findings },
            (true, DeletionPolicy::Destroy) => self.change(None, &mut findings).await,
            (false, _) => self.apply(&mut findings).await,
        };
        Findings { faults: end.err().map(Error::into_faults).unwrap_or_default(), ..findings }
    }

    async fn apply(&self, findings: &mut Findings) -> Result<()> {
        let late = |_| Fault::new(Reason::TimedOut, "the source was not built in time").in_field("spec.timeout");
        let Built { manifests, revision, warnings } =
            timeout(self.order.timeout, self.build()).await.map_err(late)??;
        (findings.revision, findings.warnings) = (Some(revision), warnings);
        self.change(Some(manifests.into()), findings).await
    }

    async fn build(&self) -> Result<Built> {
        let (call, mut source, mut revision) = (self.order.call(), self.order.source()?, None);
        if let Some(flux) = self.order.flux_source() {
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
        let source = &self.order.spec.source;
        let text = if source.files.is_empty() { &source.inline } else { &serde_json::json!(source.files).to_string() };
        format!("inline@sha256:{}", hex::encode(Sha256::digest(text)))
    }

    /// Applies `source`, or without one destroys the set, once that is approved.
    async fn change(&self, source: Option<Source>, findings: &mut Findings) -> Result<()> {
        let metadata = &self.set.metadata;
        let (mut plans, mut approved) = (HashMap::new(), None);
        if self.order.spec.approval == Approval::Manual {
            self.call(self.order.plan(source.clone()), HashMap::new(), findings).await?;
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
            plans.extend(findings.reports.iter().map(|(cluster, report)| (cluster.clone(), report.saved_plan.clone())));
        }
        // From here on there may be something to clean up.
        if !metadata.is_deleted() {
            self.context.store.add_finalizer(metadata).await?;
        }
        self.call(self.order.change(source), plans, findings).await?;
        findings.approved = approved.filter(|_| findings.reports.values().any(Report::has_written));
        Ok(())
    }

    async fn call(&self, work: Work, plans: HashMap<String, String>, findings: &mut Findings) -> Result<()> {
        findings.reports = calls::make(&self.context.channels, self.order, work, plans, self.waiting).await?;
        Ok(())
    }
}
