//! The gRPC edge.

use std::{collections::HashSet, sync::Arc};

use capstan_api::{
    Call, Channel, Error, Result, blocking,
    build::{self, v1::Source},
    plan::v1::{
        GetRequest, GetResponse, GraphRequest, GraphResponse, Options, PlanRequest, PlanResponse, PrepareRequest,
        PrepareResponse, Retry, Summary, plan_service_server::PlanService,
    },
    reply::{self, Sender},
    source::{self, Built},
};
use capstan_kube::{Cluster, Connector, Discovery};
use capstan_object::{Id, SetName};
use capstan_state::inventory::Inventory;
use futures::future::OptionFuture;
use tokio::sync::mpsc::unbounded_channel;
use tonic::{Request, Response, Status, Streaming};

use crate::{
    decide::{
        objects::Objects,
        scope::{Extent, Method, Run},
    },
    get, graph,
    observe::{Retries, survey::cluster_uid},
    planner::Planner,
    report::{
        self, Detail, Outcome, markdown, provisions, roles,
        saved::{self, SavedPlan, Target},
    },
    request,
    resolve::resolve,
};

/// The most manifest text that one Prepare call may bring, which is the most that a build gives.
const MAX_PREPARE_BYTES: usize = 128 << 20;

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
        let approved = request.approved_plan.as_deref().map(SavedPlan::parse).transpose()?;
        let (place, cluster) = (options.cluster.clone(), self.connector.connect_to(&call, &options.cluster).await?);
        let (mut aim, mut charts) = (source::target(&request.set, &options), Built::default());
        let mut scope =
            request::scope(&request.set, options, run(request.destroy), &call, cluster.default_namespace())?;
        request::rollback(&mut scope, request.restoration.as_ref(), request.rollback_on_failure)?;
        if request.read_only {
            scope.method = Method::ReadOnly;
        }
        (aim.bound, aim.expected) = (approved.as_ref().map(SavedPlan::bound).unwrap_or_default(), request.expected);
        scope.expected = request::expected(&mut aim.expected, &place);
        let built = Box::pin(async {
            let built = if request.destroy {
                Built::default()
            } else if request.restoration.is_some() {
                Built { manifests: request.source.unwrap_or_default().manifests, ..Built::default() }
            } else {
                build(self.build, call.clone(), request.source, aim).await?
            };
            (charts.bound, charts.has_unsettled_charts) = (built.bound.clone(), built.has_unsettled_charts);
            Ok(built)
        });
        let planning = telling(
            &out,
            |retries| PlanResponse { retries, ..Default::default() },
            |retries| async {
                Planner::start(cluster.clone(), scope, detail(request.brief), retries, built).await?.plan().await
            },
        );
        let (mut outcome, target) = tokio::try_join!(planning, target(&cluster, request.save || approved.is_some()))?;
        let render = move || {
            if let Some((approved, target)) = approved.zip(target.clone()).filter(|_| outcome.faults.is_empty()) {
                outcome.faults = approved.check(&mut outcome, target).err().map(Error::into_faults).unwrap_or_default();
            }
            let saved = target
                .filter(|_| request.save && outcome.faults.is_empty())
                .map(|target| saved::save(&outcome, target, true).binding(charts.bound));
            outcome.summary.notes.extend(saved.iter().flat_map(SavedPlan::notes).cloned());
            let last = PlanResponse {
                markdown: if request.markdown { markdown::render(&outcome) } else { String::new() },
                roles: if request.roles { roles::render(&outcome.snapshot) } else { String::new() },
                summary: Some(outcome.summary.clone()),
                settled: request.provisions && !charts.has_unsettled_charts && outcome.is_settled(),
                ..PlanResponse::default()
            };
            let provisions = if request.provisions { provisions::of(&outcome, &place) } else { Vec::new() };
            (outcome, provisions, saved.as_ref().map(SavedPlan::to_text).unwrap_or_default(), last)
        };
        let (Outcome { snapshot, steps, faults, .. }, provisions, saved, last) = blocking(render).await?;

        let changes = steps.into_iter().filter(|one| !one.step.gone).filter_map(|one| one.step.change).collect();
        out.send_all(changes, |changes| PlanResponse { changes, ..PlanResponse::default() }).await?;
        out.send_all(provisions, |provisions| PlanResponse { provisions, ..PlanResponse::default() }).await?;
        out.send_text(&saved, |saved_plan| PlanResponse { saved_plan, ..PlanResponse::default() }).await?;
        out.send(last).await?;
        discard(snapshot);
        Error::check(faults)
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
        // A rollback follows writes, which no reading from before them may hide.
        let call = if asked.restoration.is_some() { call.unshared() } else { call };
        let options = asked.options.unwrap_or_default();
        let cluster = self.connector.connect_to(&call, &options.cluster).await?;
        let mut scope = request::scope(&asked.set, options, run(asked.destroy), &call, cluster.default_namespace())?;
        request::rollback(&mut scope, asked.restoration.as_ref(), asked.rollback_on_failure)?;
        let rechecks: Vec<_> = asked.rechecks.into_iter().map(request::recheck).collect::<Result<_>>()?;
        scope.after_rollouts = asked.waits && approved.is_none() && rechecks.is_empty();
        if !rechecks.is_empty() {
            scope.extent = Extent::Recheck;
        } else if !asked.only.is_empty() {
            scope.extent = Extent::Only(asked.only.iter().map(Id::from).collect());
        }
        let built = async { if asked.destroy { Ok(Built::default()) } else { receive(first, input).await } };
        let start = |retries| Planner::start(cluster.clone(), scope, detail(asked.brief), retries, built);
        if !rechecks.is_empty() {
            let refused = start(unbounded_channel().0).await?.recheck(rechecks).await?;
            let objections = refused.iter().map(|(removal, objection)| report::objection(removal, objection)).collect();
            out.send_all(objections, |objections| PrepareResponse { objections, ..PrepareResponse::default() }).await?;
            return out.send(PrepareResponse { summary: Some(Summary::default()), ..PrepareResponse::default() }).await;
        }

        let planning = telling(
            &out,
            |retries| PrepareResponse { retries, ..Default::default() },
            |retries| async { start(retries).await?.plan().await },
        );
        let (mut outcome, target) = tokio::try_join!(planning, target(&cluster, approved.is_some()))?;
        Error::check(std::mem::take(&mut outcome.faults))?;
        if let Some((approved, target)) = approved.zip(target) {
            outcome = blocking(move || approved.check(&mut outcome, target).map(|()| outcome)).await??;
        }
        let Outcome { snapshot, steps, summary, basis, .. } = outcome;
        let steps = steps.into_iter().filter(|one| !one.is_unowned_namespace()).map(|one| one.step).collect();
        out.send_all(steps, |steps| PrepareResponse { steps, ..PrepareResponse::default() }).await?;
        discard(snapshot);
        out.send(PrepareResponse { summary: Some(summary), basis: Some(basis), ..PrepareResponse::default() }).await
    }

    /// The members of a set, as if a source named them.
    async fn members(self, call: Call, set: &str, options: Options) -> Result<(Cluster, Arc<Discovery>, Objects)> {
        let cluster = self.connector.connect(&call).await?;
        let namespace = if options.namespace.is_empty() { cluster.default_namespace() } else { &options.namespace };
        let set = SetName::parse(set, namespace)?;
        let (inventory, discovery) = tokio::try_join!(Inventory::existing(&cluster, &set), cluster.discover())?;
        let served = discovery.clone();
        let objects = blocking(move || get::members(&inventory, &served)).await?;
        Ok((cluster, discovery, objects))
    }

    /// The objects of a source, placed in the cluster.
    async fn place(
        self,
        call: Call,
        source: Option<Source>,
        options: Options,
    ) -> Result<(Cluster, Arc<Discovery>, Objects)> {
        let cluster = self.connector.connect_to(&call, &options.cluster).await?;
        let aim = source::target("", &options);
        let scope = request::scope("", options, Run::Apply, &call, cluster.default_namespace())?;
        let (built, discovery) =
            tokio::try_join!(build(self.build, call, source, aim), async { Ok(cluster.discover().await) })?;
        let discovery = discovery?;
        let served = discovery.clone();
        let (objects, faults) = blocking(move || resolve(&built.manifests, &scope, &served)).await?;
        Error::check(faults).map(|()| (cluster, discovery, objects))
    }
}

async fn build(channel: Channel, call: Call, source: Option<Source>, aim: build::v1::Target) -> Result<Built> {
    source::build(channel, &call, source.ok_or_else(|| Error::bad_request("the request has no source"))?, aim).await
}

fn run(destroy: bool) -> Run {
    if destroy { Run::Destroy } else { Run::Apply }
}

fn detail(brief: bool) -> Detail {
    if brief { Detail::Brief } else { Detail::Diffs }
}

/// Runs `plan`, and meanwhile tells the caller each cause for which its dry runs are made again.
async fn telling<T, F: Future<Output = Result<Outcome>>>(
    out: &Sender<T>,
    wrap: fn(Vec<Retry>) -> T,
    plan: impl FnOnce(Retries) -> F,
) -> Result<Outcome> {
    let ((retries, mut news), mut told) = (unbounded_channel(), HashSet::new());
    let mut planning = Box::pin(plan(retries));
    loop {
        tokio::select! {
            outcome = &mut planning => return outcome,
            Some(retry) = news.recv() => if told.insert(retry.message.clone()) {
                out.send(wrap(vec![retry])).await?;
            },
        }
    }
}

/// The cluster as a saved plan names it, if that is `needed`.
async fn target(cluster: &Cluster, needed: bool) -> Result<Option<Target>> {
    let uid = OptionFuture::from(needed.then(|| cluster_uid(cluster))).await;
    Ok(uid.map(|uid| Target { server: cluster.server().into(), uid }))
}

/// Frees thousands of trees where the caller does not wait for it.
fn discard(value: impl Send + 'static) {
    tokio::task::spawn_blocking(move || drop(value));
}

/// The manifests of a Prepare call.
async fn receive(mut message: PrepareRequest, mut input: Streaming<PrepareRequest>) -> Result<Built> {
    let (mut built, mut bytes) = (Built::default(), 0);
    loop {
        bytes += message.manifests.iter().map(|manifest| manifest.text.len()).sum::<usize>();
        if bytes > MAX_PREPARE_BYTES {
            return Err(Error::new(capstan_api::Reason::LimitExceeded, "the manifests have more than 128 MiB"));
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
        let GetRequest { source, namespace, selector, watch, set } = request.into_inner();
        Ok(reply::stream(|out| async move {
            let options = Options { namespace, selector, ..Options::default() };
            let (cluster, discovery, objects) = match set.is_empty() {
                true => this.place(call, source, options).await?,
                false if source.is_none() && options.selector.is_empty() => this.members(call, &set, options).await?,
                false => return Err(Error::bad_request("the members of a set are got with no source and no selector")),
            };
            if watch {
                get::watch(&cluster, &discovery, &objects, &out).await
            } else {
                get::once(&cluster, &discovery, &objects, &out).await
            }
        }))
    }

    async fn graph(&self, request: Request<GraphRequest>) -> Result<Response<Self::GraphStream>, Status> {
        let (call, this) = (Call::of(&request), self.clone());
        let GraphRequest { source, namespace, selector, cluster } = request.into_inner();
        Ok(reply::stream(|out| async move {
            let (_, discovery, objects) =
                this.place(call, source, Options { namespace, selector, cluster, ..Options::default() }).await?;
            let nodes = blocking(move || graph::nodes(&objects, &discovery)).await??;
            out.send_all(nodes, |nodes| GraphResponse { nodes, ..GraphResponse::default() }).await
        }))
    }
}
