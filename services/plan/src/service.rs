//! The gRPC edge.

use std::sync::Arc;

use capstan_api::{
    Call, Channel, Error, Result,
    build::v1::Source,
    plan::v1::{
        GetRequest, GetResponse, GraphRequest, GraphResponse, Options, PlanRequest, PlanResponse, PrepareRequest,
        PrepareResponse, plan_service_server::PlanService,
    },
    reply::{self, BATCH_BYTES, Sender},
    source::{self, Built},
};
use capstan_kube::{Cluster, Connector, Discovery};
use capstan_object::Id;
use futures::future::OptionFuture;
use tonic::{Request, Response, Status, Streaming};

use crate::{
    get, graph,
    job::Job,
    planner, prune,
    report::{
        markdown, roles,
        saved::{self, SavedPlan},
    },
    wanted::Objects,
};

/// The most manifest text that one Prepare call may bring.
const MAX_PREPARE_BYTES: usize = 1 << 30;

/// The plan service.
#[derive(Clone)]
pub struct Plan {
    connector: Connector,
    build: Channel,
}

impl Plan {
    /// A service that reads clusters through `connector`, and has sources built through `build`.
    pub fn new(connector: Connector, build: Channel) -> Self {
        Self { connector, build }
    }

    #[tracing::instrument(name = "plan", skip_all, fields(set = request.set))]
    async fn answer_plan(self, call: Call, request: PlanRequest, out: Sender<PlanResponse>) -> Result<()> {
        let options = request.options.unwrap_or_default();
        if request.read_only && options.thorough {
            return Err(Error::bad_request("a read-only plan makes no dry runs, so it cannot be thorough"));
        }
        if request.destroy && request.source.is_some() {
            return Err(Error::bad_request("the plan of a destroy takes no source"));
        }
        let cluster = self.connector.connect_to(&call, &options.cluster).await?;
        let built = async {
            if request.destroy { Ok(Built::default()) } else { build(self.build, call, request.source).await }
        };
        let mut job = Job::new(&request.set, options, cluster.default_namespace())?.destroying(request.destroy)?;
        job.read_only = request.read_only;

        let uid = OptionFuture::from(request.save.then(|| saved::cluster_uid(&cluster)));
        let (mut outcome, uid) = tokio::try_join!(planner::plan(cluster.clone(), job, built), async { Ok(uid.await) })?;
        let saved = uid.filter(|_| outcome.faults.is_empty()).map(|uid| SavedPlan::new(&outcome, uid, true));
        outcome.summary.notes.extend(saved.iter().flat_map(SavedPlan::notes).cloned());
        let last = PlanResponse {
            markdown: if request.markdown { markdown::render(&outcome) } else { String::new() },
            roles: if request.roles { roles::render(&outcome.planner) } else { String::new() },
            summary: Some(outcome.summary),
            ..PlanResponse::default()
        };

        let steps = outcome.planned.into_iter().map(|planned| planned.step).filter(|step| !prune::is_gone(step));
        let changes = steps.filter_map(|step| step.change).collect();
        out.send_all(changes, |changes| PlanResponse { changes, ..PlanResponse::default() }).await?;
        let saved = saved.as_ref().map(SavedPlan::to_text).unwrap_or_default();
        let mut rest = saved.as_str();
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(rest.floor_char_boundary(BATCH_BYTES));
            out.send(PlanResponse { saved_plan: piece.into(), ..PlanResponse::default() }).await?;
        }
        out.send(last).await?;
        discard(outcome.planner);
        Error::check(outcome.faults)
    }

    #[tracing::instrument(name = "plan", skip_all)]
    async fn answer_prepare(
        self,
        call: Call,
        mut input: Streaming<PrepareRequest>,
        out: Sender<PrepareResponse>,
    ) -> Result<()> {
        let mut first = input.message().await?.unwrap_or_default();
        let asked = first.job.take().ok_or_else(|| Error::bad_request("the first message has no job"))?;
        let approved = (!asked.approved_plan.is_empty()).then(|| SavedPlan::parse(&asked.approved_plan)).transpose()?;
        let options = asked.options.unwrap_or_default();
        let cluster = self.connector.connect_to(&call, &options.cluster).await?;
        let mut job = Job::new(&asked.set, options, cluster.default_namespace())?.destroying(asked.destroy)?;
        (job.diffs, job.only) = (!asked.brief, asked.only.iter().map(Id::from).collect());

        let built = async { if asked.destroy { Ok(Built::default()) } else { receive(first, input).await } };
        let uid = OptionFuture::from(approved.as_ref().map(|_| saved::cluster_uid(&cluster)));
        let (outcome, uid) = tokio::try_join!(planner::plan(cluster.clone(), job, built), async { Ok(uid.await) })?;
        Error::check(outcome.faults.clone())?;
        if let Some((approved, uid)) = approved.zip(uid) {
            approved.check(&outcome, uid)?;
        }
        let steps = outcome.planned.into_iter().map(|planned| planned.step).collect();
        out.send_all(steps, |steps| PrepareResponse { steps, ..PrepareResponse::default() }).await?;
        discard(outcome.planner);
        out.send(PrepareResponse {
            summary: Some(outcome.summary),
            basis: Some(outcome.basis),
            ..PrepareResponse::default()
        })
        .await
    }

    /// The objects of a source, placed in the cluster.
    async fn place(
        self,
        call: Call,
        source: Option<Source>,
        options: Options,
    ) -> Result<(Cluster, Arc<Discovery>, Objects)> {
        let cluster = self.connector.connect(&call).await?;
        let job = Job::new("", options, cluster.default_namespace())?;
        let (built, discovery) =
            tokio::try_join!(build(self.build, call, source), async { Ok(cluster.discover().await) })?;
        let discovery = discovery?;
        let objects = Objects::resolve(&built.manifests, &job, &discovery).checked()?;
        Ok((cluster, discovery, objects))
    }
}

async fn build(channel: Channel, call: Call, source: Option<Source>) -> Result<Built> {
    source::build(channel, &call, source.ok_or_else(|| Error::bad_request("the request has no source"))?).await
}

/// Frees thousands of trees where the caller does not wait for it.
fn discard(planner: Arc<planner::Planner>) {
    tokio::task::spawn_blocking(move || drop(planner));
}

/// The manifests of a Prepare call.
async fn receive(mut message: PrepareRequest, mut input: Streaming<PrepareRequest>) -> Result<Built> {
    let (mut built, mut bytes) = (Built::default(), 0);
    loop {
        bytes += message.manifests.iter().map(|manifest| manifest.text.len()).sum::<usize>();
        if bytes > MAX_PREPARE_BYTES {
            return Err(Error::new(capstan_api::Reason::LimitExceeded, "the manifests have more than 1 GiB"));
        }
        built.manifests.append(&mut message.manifests);
        if message.complete {
            return Ok(built);
        }
        message = input
            .message()
            .await?
            .ok_or_else(|| Error::bad_request("the manifests ended before they were complete"))?;
    }
}

#[tonic::async_trait]
impl PlanService for Plan {
    type PlanStream = reply::Stream<PlanResponse>;
    type PrepareStream = reply::Stream<PrepareResponse>;
    type GetStream = reply::Stream<GetResponse>;
    type GraphStream = reply::Stream<GraphResponse>;

    async fn plan(&self, request: Request<PlanRequest>) -> Result<Response<Self::PlanStream>, Status> {
        let call = Call::of(&request);
        Ok(reply::stream(|out| self.clone().answer_plan(call, request.into_inner(), out)))
    }

    async fn prepare(
        &self,
        request: Request<Streaming<PrepareRequest>>,
    ) -> Result<Response<Self::PrepareStream>, Status> {
        let call = Call::of(&request);
        Ok(reply::stream(|out| self.clone().answer_prepare(call, request.into_inner(), out)))
    }

    async fn get(&self, request: Request<GetRequest>) -> Result<Response<Self::GetStream>, Status> {
        let (call, this) = (Call::of(&request), self.clone());
        let GetRequest { source, namespace, selector, watch } = request.into_inner();
        Ok(reply::stream(|out| async move {
            let (cluster, discovery, objects) =
                this.place(call, source, Options { namespace, selector, ..Options::default() }).await?;
            if watch {
                get::watch(&cluster, &objects, &out).await
            } else {
                get::once(&cluster, &discovery, &objects, &out).await
            }
        }))
    }

    async fn graph(&self, request: Request<GraphRequest>) -> Result<Response<Self::GraphStream>, Status> {
        let (call, this) = (Call::of(&request), self.clone());
        let GraphRequest { source, namespace, selector } = request.into_inner();
        Ok(reply::stream(|out| async move {
            let (_, discovery, objects) =
                this.place(call, source, Options { namespace, selector, ..Options::default() }).await?;
            out.send_all(graph::nodes(&objects, &discovery)?, |nodes| GraphResponse {
                nodes,
                ..GraphResponse::default()
            })
            .await
        }))
    }
}
