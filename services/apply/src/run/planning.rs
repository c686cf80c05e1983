//! The calls to build and plan.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use capstan_api::{
    Call, Channel, Error, Fault, ObjectRef, Reason, Result, Shared,
    apply::v1::Activity,
    build::v1::{BuildRequest, Format, Manifest, Releases, Source, Target, build_service_client::BuildServiceClient},
    plan::v1::{
        Basis, Change, Job, PrepareRequest, PrepareResponse, Removal, Step, Summary,
        plan_service_client::PlanServiceClient,
    },
    reply::{Reader, batches},
    source,
};
use capstan_kube::write::WriteError;
use capstan_object::Id;
use futures::{SinkExt, Stream, channel::mpsc, stream};
use parking_lot::Mutex;
use tokio::time::Instant;
use tracing::instrument;

use crate::report::Report;

/// Messages that carry a large manifest or a delete's live object pass the 4 MiB that a client takes by default.
const MAX_REPLY_BYTES: usize = capstan_api::MAX_REQUEST_BYTES;

/// A valid plan.
#[derive(Default)]
pub struct Planned {
    pub steps: Vec<Step>,
    pub summary: Summary,
    pub basis: Basis,
}

/// Plans one build's manifests, as often as needed.
pub struct Planner {
    call: Call,
    report: Report,
    plan: Channel,
    request: Job,
    pub manifests: Arc<[Manifest]>,
    /// What is to be remembered and said of the source's charts.
    pub releases: Option<Releases>,
    /// What was fetched.
    pub revision: String,
    warnings: Vec<String>,
    /// Objects that wait to be planned again.
    asked: Mutex<Vec<ObjectRef>>,
    /// The answers that have not been collected. Whoever holds this lock asks for all who wait.
    answers: tokio::sync::Mutex<HashMap<Id, Result<Vec<Step>>>>,
}

impl Planner {
    /// Builds `source`, if there is one and it is no stored revision, and plans it meanwhile with these `readings`.
    pub async fn start(
        call: Call,
        readings: Shared,
        report: &Report,
        (build, plan): (Channel, Channel),
        source: Option<Source>,
        request: Job,
    ) -> Result<(Self, Planned)> {
        let (mut input, requests) = mpsc::channel(8);
        let (mut manifests, mut warnings, mut releases, mut revision) = (Vec::new(), Vec::new(), None, String::new());
        // If plan stops reading, its own error says why.
        let feed = async {
            input.send(PrepareRequest { job: Some(request.clone()), ..Default::default() }).await.ok();
            if request.restoration.is_some() {
                manifests = source.unwrap_or_default().manifests;
                for manifests in batches(manifests.clone()) {
                    input.send(PrepareRequest { manifests, ..Default::default() }).await.ok();
                }
            } else if source.is_some() {
                let asked = BuildRequest {
                    source,
                    target: Some(target(&request)),
                    format: Format::Json.into(),
                    ..Default::default()
                };
                let mut client = BuildServiceClient::new(build).max_decoding_message_size(MAX_REPLY_BYTES);
                let mut reply = Reader::new(client.build(call.request(asked)).await)?;
                while let Some(part) = reply.next().await? {
                    manifests.extend_from_slice(&part.manifests);
                    warnings.extend(part.warnings);
                    revision += &part.revision;
                    releases = part.releases.or(releases.take());
                    input.send(PrepareRequest { manifests: part.manifests, ..Default::default() }).await.ok();
                }
            }
            input.send(PrepareRequest { complete: true, ..Default::default() }).await.ok();
            input.disconnect();
            Ok(())
        };
        let sharing = Call { shared: readings, ..call.clone() };
        let ((), mut planned) = tokio::try_join!(biased; feed, prepare(&sharing, report, &plan, requests))?;
        planned.summary.notes.extend_from_slice(&warnings);
        let manifests = manifests.into();
        let planner = Self {
            // Any later plan is made because something has changed.
            call: call.unshared(),
            report: report.clone(),
            plan,
            request,
            manifests,
            releases,
            revision,
            warnings,
            asked: Mutex::default(),
            answers: Default::default(),
        };
        Ok((planner, planned))
    }

    /// Plans everything again.
    pub async fn again(&self) -> Result<Planned> {
        let mut planned = self.only(Vec::new()).await?;
        planned.summary.notes.extend_from_slice(&self.warnings);
        Ok(planned)
    }

    /// The new step for an object that has changed since `change` was planned.
    pub async fn again_for(&self, object: &ObjectRef, change: &Change, manifest: Option<u32>) -> Result<Step> {
        if self.is_approved() {
            let fault = Fault::new(Reason::StalePlan, "changed in the cluster after the plan was approved");
            return Err(fault.with_hint("Plan again.").into());
        }
        let id = Id::from(object);
        self.asked.lock().push(object.clone());
        let mut answers = self.answers.lock().await;
        let steps = loop {
            if let Some(steps) = answers.remove(&id) {
                break steps?;
            }
            let asked = std::mem::take(&mut *self.asked.lock());
            if asked.is_empty() {
                break Vec::new();
            }
            let outcome = self.only(asked.clone()).await;
            let unanswered = share_out(asked, outcome, &mut answers);
            self.asked.lock().extend(unanswered);
        };
        let same_run =
            |step: &Step| step.manifest == manifest && step.change.as_ref().is_some_and(|new| new.hook == change.hook);
        steps.into_iter().find(same_run).ok_or_else(|| Fault::from(WriteError::Changed).into())
    }

    /// Whether the run carries out a saved plan.
    pub fn is_approved(&self) -> bool {
        !self.request.approved_plan.is_empty()
    }

    /// The objections that plan's guard now has to these removals.
    #[instrument(name = "recheck", skip_all, fields(removals = rechecks.len()))]
    pub async fn recheck(&self, rechecks: Vec<Removal>, deadline: Instant) -> Result<Vec<Fault>> {
        let request = Job { rechecks, approved_plan: String::new(), ..self.request.clone() };
        let call = Call { deadline: Some(deadline), ..self.call.clone() };
        Ok(exchange(&call, &self.report, &self.plan, self.messages(request)).await?.objections)
    }

    async fn only(&self, only: Vec<ObjectRef>) -> Result<Planned> {
        prepare(&self.call, &self.report, &self.plan, self.messages(Job { only, ..self.request.clone() })).await
    }

    fn messages(&self, request: Job) -> impl Stream<Item = PrepareRequest> + use<> {
        let first = PrepareRequest { job: Some(request), ..Default::default() };
        let parts =
            batches(self.manifests.to_vec()).map(|manifests| PrepareRequest { manifests, ..Default::default() });
        let last = PrepareRequest { complete: true, ..Default::default() };
        stream::iter([first].into_iter().chain(parts).chain([last]).collect::<Vec<_>>())
    }
}

/// What charts are rendered for. They get the versions, names and times that an approved plan has bound.
fn target(request: &Job) -> Target {
    let plan: serde_json::Value = serde_json::from_str(&request.approved_plan).unwrap_or_default();
    let bound = serde_json::from_value(plan["bound"].clone()).unwrap_or_default();
    Target { bound, ..source::target(&request.set, &request.options.clone().unwrap_or_default()) }
}

/// Gives each object its part of a plan. Returns those that only failed for the company they were in.
fn share_out(
    asked: Vec<ObjectRef>,
    outcome: Result<Planned>,
    answers: &mut HashMap<Id, Result<Vec<Step>>>,
) -> Vec<ObjectRef> {
    let error = match outcome {
        Err(error) => error,
        Ok(planned) => {
            let mut steps: HashMap<Id, Vec<Step>> = asked.iter().map(|object| (object.into(), Vec::new())).collect();
            for step in planned.steps {
                let id = step.change.as_ref().and_then(|change| change.object.as_ref()).map(Id::from);
                if let Some(own) = id.and_then(|id| steps.get_mut(&id)) {
                    own.push(step);
                }
            }
            answers.extend(steps.into_iter().map(|(id, steps)| (id, Ok(steps))));
            return Vec::new();
        }
    };
    let ids: HashSet<Id> = asked.iter().map(Id::from).collect();
    let blamed = |fault: &Fault| fault.object.as_ref().map(Id::from).filter(|id| ids.contains(id));
    let own: HashMap<Id, Error> =
        error.faults().iter().rev().filter_map(|fault| Some((blamed(fault)?, fault.clone().into()))).collect();
    if own.is_empty() {
        answers.extend(ids.into_iter().map(|id| (id, Err(error.clone()))));
        return Vec::new();
    }
    let innocent = asked.into_iter().filter(|object| !own.contains_key(&object.into())).collect();
    answers.extend(own.into_iter().map(|(id, error)| (id, Err(error))));
    innocent
}

#[instrument(name = "prepare", skip_all)]
async fn prepare(
    call: &Call,
    report: &Report,
    plan: &Channel,
    requests: impl Stream<Item = PrepareRequest> + Send + 'static,
) -> Result<Planned> {
    let PrepareResponse { steps, summary, basis, .. } = exchange(call, report, plan, requests).await?;
    Ok(Planned { steps, summary: summary.unwrap_or_default(), basis: basis.unwrap_or_default() })
}

/// The whole reply to a Prepare call, as one message.
async fn exchange(
    call: &Call,
    report: &Report,
    plan: &Channel,
    requests: impl Stream<Item = PrepareRequest> + Send + 'static,
) -> Result<PrepareResponse> {
    let mut client = PlanServiceClient::new(plan.clone()).max_decoding_message_size(MAX_REPLY_BYTES);
    let (mut reply, mut whole) =
        (Reader::new(client.prepare(call.request(requests)).await)?, PrepareResponse::default());
    while let Some(part) = reply.next().await? {
        part.retries.iter().for_each(|it| report.progress(it.object.as_ref(), Activity::Retrying, &it.message));
        whole.steps.extend(part.steps);
        whole.objections.extend(part.objections);
        (whole.summary, whole.basis) = (whole.summary.or(part.summary), whole.basis.or(part.basis));
    }
    if whole.summary.is_none() {
        return Err(Error::new(Reason::Internal, "the plan ended without its summary"));
    }
    Ok(whole)
}
