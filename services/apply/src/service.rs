//! The gRPC edge.

use capstan_api::{
    Call, Channel, Channels, Error, MAX_REQUEST_BYTES, Result,
    apply::v1::{
        apply_service_server::{ApplyService, ApplyServiceServer},
        *,
    },
    plan::v1::Job,
    reply::{self, Stream},
};
use capstan_kube::Connector;
use capstan_object::health::Checks;
use capstan_state::lock;
use tokio_util::task::TaskTracker;
use tonic::{Request, Response, Status};

use crate::{
    fleet,
    history::History,
    live::Live,
    order::{self, MAX_REVISION_BYTES, Order, Runner, Work, approval, required},
    run::Wishes,
    scale,
    sets::{self, status},
};

const MOST_REVISIONS: u32 = 100;
const MAX_REASON_BYTES: usize = 500;

/// The apply service.
#[derive(Clone)]
pub struct Apply(Runner);

impl Apply {
    /// A service that calls `build` and `plan`, and for a rollout or an object of Cluster API `inspect`.
    ///
    /// A run outlives a cancelled call for a moment, to store what it has done and to free its set. It does so in
    /// `runs`, which a process waits for before it exits.
    pub fn new(connector: Connector, build: Channel, plan: Channel, inspect: Channel, runs: TaskTracker) -> Self {
        Self(Runner { connector, build, plan, inspect, runs })
    }

    /// The history service, whose rollbacks are runs of this one.
    pub fn history(self) -> History {
        History(self.0)
    }

    /// The live service, which judges health as this one does.
    pub fn live(self) -> Live {
        Live(self.0)
    }
}

#[tonic::async_trait]
impl ApplyService for Apply {
    type ApplyStream = Stream<ApplyResponse>;
    type DestroyStream = Stream<DestroyResponse>;
    type ListSetsStream = Stream<ListSetsResponse>;
    type RolloutStream = Stream<RolloutResponse>;
    type StatusStream = Stream<StatusResponse>;

    async fn apply(&self, request: Request<ApplyRequest>) -> Result<Response<Self::ApplyStream>, Status> {
        let (call, request) = (Call::of(&request), request.into_inner());
        if request.history_limit > Some(MOST_REVISIONS) {
            return Err(Error::bad_request(format!("a set keeps at most {MOST_REVISIONS} revisions")).into());
        }
        if request.source_revision.len() > MAX_REVISION_BYTES {
            return Err(
                Error::bad_request(format!("the source's revision is longer than {MAX_REVISION_BYTES} bytes")).into()
            );
        }
        if request.rollback_on_failure && request.history_limit == Some(0) {
            return Err(Error::bad_request("a set that keeps no revisions cannot be rolled back").into());
        }
        let order = Order {
            call,
            work: Work::Apply(Box::new(request.source.ok_or_else(|| Error::bad_request("source is required"))?)),
            job: Job {
                set: request.set,
                options: request.options,
                approved_plan: approval(request.plan)?,
                brief: true,
                waits: request.wait || request.rollback_on_failure,
                rollback_on_failure: request.rollback_on_failure,
                ..Job::default()
            },
            timeout: order::timeout(request.timeout)?,
            checks: request.health_checks,
            wishes: Wishes {
                logs: request.logs,
                history_limit: request.history_limit,
                source_revision: request.source_revision,
                manifest_set: order::manifest_set(request.manifest_set)?,
            },
        };
        Ok(self.0.stream(order, |events| ApplyResponse { events, ..Default::default() }))
    }

    async fn destroy(&self, request: Request<DestroyRequest>) -> Result<Response<Self::DestroyStream>, Status> {
        let call = Call::of(&request);
        let DestroyRequest { set, options, plan, timeout, logs } = request.into_inner();
        let job = Job {
            set: required(set)?,
            options,
            approved_plan: approval(plan)?,
            brief: true,
            destroy: true,
            ..Job::default()
        };
        let (timeout, wishes) = (order::timeout(timeout)?, Wishes { logs, ..Wishes::default() });
        let order = Order { call, work: Work::Destroy, job, timeout, checks: Vec::new(), wishes };
        Ok(self.0.stream(order, |events| DestroyResponse { events, ..Default::default() }))
    }

    async fn forget(&self, request: Request<ForgetRequest>) -> Result<Response<ForgetResponse>, Status> {
        let cluster = self.0.connect(Call::of(&request), &request.get_ref().cluster).await?;
        let ForgetRequest { set, namespace, .. } = request.into_inner();
        let set = sets::name(&cluster, &required(set)?, &namespace)?;
        Ok(Response::new(ForgetResponse { set: Some(sets::forget(&cluster, &set).await?) }))
    }

    async fn status(&self, request: Request<StatusRequest>) -> Result<Response<Self::StatusStream>, Status> {
        let cluster = self.0.connector.connect_to(&Call::of(&request), &request.get_ref().cluster).await?;
        let inspector =
            self.0.inspector(&Call::of(&request), request.get_ref().cluster.clone(), request.get_ref().watch);
        let StatusRequest { set, namespace, health_checks, .. } = request.into_inner();
        let (set, checks) = (sets::name(&cluster, &required(set)?, &namespace)?, Checks::compile(&health_checks)?);
        Ok(reply::stream(move |out| status::report(cluster, set, checks, inspector, out)))
    }

    async fn list_sets(&self, request: Request<ListSetsRequest>) -> Result<Response<Self::ListSetsStream>, Status> {
        let cluster = self.0.connect(Call::of(&request), &request.get_ref().cluster).await?;
        let inspector = self.0.inspector(&Call::of(&request), request.get_ref().cluster.clone(), false);
        let ListSetsRequest { namespace, with_health, .. } = request.into_inner();
        Ok(reply::stream(|out| async move {
            let is_wide = namespace.is_empty();
            let (sets, lock) = tokio::try_join!(sets::list(&cluster, namespace), lock::read(&cluster))?;
            let sets = if with_health && !sets.is_empty() {
                let discovery = cluster.discover().await?;
                sets::with_health(&cluster, &discovery, inspector, is_wide, sets).await
            } else {
                sets.iter().map(|(set, inventory)| sets::describe(set, inventory)).collect()
            };
            if lock.is_some() {
                out.send(ListSetsResponse { lock: lock.map(to_message), ..Default::default() }).await?;
            }
            out.send_all(sets, |sets| ListSetsResponse { sets, ..Default::default() }).await
        }))
    }

    async fn rollout(&self, request: Request<RolloutRequest>) -> Result<Response<Self::RolloutStream>, Status> {
        let apply = Channel::new(ApplyServiceServer::new(self.clone()).max_decoding_message_size(MAX_REQUEST_BYTES));
        let Runner { build, plan, inspect, .. } = self.0.clone();
        let (channels, call) = (Channels { build, plan, apply, inspect }, Call::of(&request));
        Ok(reply::stream(|out| fleet::roll_out(channels, call, request.into_inner(), out)))
    }

    async fn scale(&self, request: Request<ScaleRequest>) -> Result<Response<ScaleResponse>, Status> {
        let cluster = self.0.connect(Call::of(&request), "").await?;
        Ok(Response::new(scale::scale(&cluster, request.into_inner()).await?))
    }

    async fn lock(&self, request: Request<LockRequest>) -> Result<Response<LockResponse>, Status> {
        let reason = Some(request.get_ref().reason.trim()).filter(|reason| !reason.is_empty());
        if reason.is_some_and(|reason| reason.len() > MAX_REASON_BYTES) {
            return Err(Error::bad_request(format!("the reason is longer than {MAX_REASON_BYTES} bytes")).into());
        }
        let lock =
            lock::set(&self.0.connect(Call::of(&request), "").await?, reason.unwrap_or("no reason was given")).await?;
        Ok(Response::new(LockResponse { lock: Some(to_message(lock)) }))
    }

    async fn unlock(&self, request: Request<UnlockRequest>) -> Result<Response<UnlockResponse>, Status> {
        let lock = lock::clear(&self.0.connect(Call::of(&request), "").await?).await?;
        Ok(Response::new(UnlockResponse { lock: lock.map(to_message) }))
    }
}

fn to_message(lock: lock::Lock) -> ClusterLock {
    ClusterLock { reason: lock.reason, lock_time: Some(lock.since.into()) }
}
