//! The gRPC edge.

use std::{sync::Arc, time::Duration};

use capstan_api::{
    Call, Channel, Channels, Error, MAX_REQUEST_BYTES, Reason, Result,
    apply::v1::{
        apply_service_server::{ApplyService, ApplyServiceServer},
        *,
    },
    blocking,
    build::v1::Source,
    plan::v1::Job,
    reply::{self, Reply, Sender, Stream},
};
use capstan_kube::{Cluster, Connector};
use capstan_object::health::Checks;
use capstan_state::lock;
use tokio::time::Instant;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tonic::{Request, Response, Status};
use tracing::Instrument;

use crate::{
    fleet,
    health::Inspector,
    report::Report,
    run::{Kind, Run},
    scale,
    sets::{self, status},
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(7 * 24 * 3600);
/// A run ends this long before its caller's deadline, at most, so that the causes of a timeout still arrive.
const REPORTING: Duration = Duration::from_secs(5);
const MAX_REASON_BYTES: usize = 500;

/// The apply service.
#[derive(Clone)]
pub struct Apply {
    connector: Connector,
    build: Channel,
    plan: Channel,
    inspect: Channel,
    runs: TaskTracker,
}

/// What an apply and a destroy ask for alike.
struct Order {
    call: Call,
    request: Job,
    source: Option<Source>,
    wait: bool,
    deadline: Instant,
    checks: Vec<HealthCheck>,
}

impl Apply {
    /// A service that calls `build` and `plan`, and for a rollout or an object of Cluster API `inspect`.
    ///
    /// A run outlives a cancelled call for a moment, to store what it has done and to free its set. It does so in
    /// `runs`, which a process waits for before it exits.
    pub fn new(connector: Connector, build: Channel, plan: Channel, inspect: Channel, runs: TaskTracker) -> Self {
        Self { connector, build, plan, inspect, runs }
    }

    fn stream<T: Reply>(&self, order: Order, wrap: fn(Vec<Event>) -> T) -> Response<Stream<T>> {
        let service = self.clone();
        reply::stream(move |out: Sender<T>| async move {
            let ((report, mut events), cancel) = (Report::new(), CancellationToken::new());
            let _cancel_on_leaving = cancel.clone().drop_guard();
            let run = service.runs.clone().spawn(service.run(order, report, cancel).in_current_span());
            let mut batch = Vec::new();
            while events.recv_many(&mut batch, 4096).await > 0 {
                out.send_all(std::mem::take(&mut batch), wrap).await?;
            }
            run.await.map_err(|error| Error::new(Reason::Internal, error.to_string()))?
        })
    }

    async fn run(self, order: Order, report: Report, cancel: CancellationToken) -> Result<()> {
        let Order { call, request, source, wait, deadline, checks } = order;
        let checks = Arc::new(blocking(move || Checks::compile(&checks)).await??);
        let (call, options) = (Call { deadline: Some(deadline), ..call }, request.options.clone().unwrap_or_default());
        let cluster = self.connector.connect_to(&call.clone().unshared(), &options.cluster).await?;
        let set =
            (!request.set.is_empty()).then(|| sets::name(&cluster, &request.set, &options.namespace)).transpose()?;
        let kind = match request.destroy {
            true => Kind::Destroy,
            false if options.selector.is_empty() => Kind::Apply,
            false => Kind::PartialApply,
        };
        let inspector = self.inspector(&call, options.cluster, true);
        let run = Run { call, cluster, kind, set, wait, deadline, checks, inspector, report, cancel };
        run.perform((self.build, self.plan), source, request).await
    }

    fn inspector(&self, call: &Call, workload_cluster: String, watch: bool) -> Inspector {
        Inspector { channel: self.inspect.clone(), call: call.clone(), workload_cluster, watch }
    }

    async fn connect(&self, call: Call, cluster: &str) -> Result<Cluster> {
        self.connector.connect_to(&Call { deadline: Some(deadline(&call, None)?), ..call }, cluster).await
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
        let call = Call::of(&request);
        let ApplyRequest { source, set, options, plan, wait, timeout, health_checks, .. } = request.into_inner();
        let source = Some(source.ok_or_else(|| Error::bad_request("source is required"))?);
        let request = Job { set, options, approved_plan: approval(plan)?, brief: true, waits: wait, ..Job::default() };
        let order = Order { deadline: deadline(&call, timeout)?, call, request, source, wait, checks: health_checks };
        Ok(self.stream(order, |events| ApplyResponse { events, ..Default::default() }))
    }

    async fn destroy(&self, request: Request<DestroyRequest>) -> Result<Response<Self::DestroyStream>, Status> {
        let call = Call::of(&request);
        let DestroyRequest { set, options, plan, timeout, .. } = request.into_inner();
        let request = Job {
            set: required(set)?,
            options,
            approved_plan: approval(plan)?,
            brief: true,
            destroy: true,
            ..Job::default()
        };
        let order =
            Order { deadline: deadline(&call, timeout)?, call, request, source: None, wait: false, checks: vec![] };
        Ok(self.stream(order, |events| DestroyResponse { events, ..Default::default() }))
    }

    async fn forget(&self, request: Request<ForgetRequest>) -> Result<Response<ForgetResponse>, Status> {
        let cluster = self.connect(Call::of(&request), &request.get_ref().cluster).await?;
        let ForgetRequest { set, namespace, .. } = request.into_inner();
        let set = sets::name(&cluster, &required(set)?, &namespace)?;
        Ok(Response::new(ForgetResponse { set: Some(sets::forget(&cluster, &set).await?) }))
    }

    async fn status(&self, request: Request<StatusRequest>) -> Result<Response<Self::StatusStream>, Status> {
        let cluster = self.connector.connect_to(&Call::of(&request), &request.get_ref().cluster).await?;
        let inspector = self.inspector(&Call::of(&request), request.get_ref().cluster.clone(), request.get_ref().watch);
        let StatusRequest { set, namespace, health_checks, .. } = request.into_inner();
        let (set, checks) = (sets::name(&cluster, &required(set)?, &namespace)?, Checks::compile(&health_checks)?);
        Ok(reply::stream(move |out| status::report(cluster, set, checks, inspector, out)))
    }

    async fn list_sets(&self, request: Request<ListSetsRequest>) -> Result<Response<Self::ListSetsStream>, Status> {
        let cluster = self.connect(Call::of(&request), &request.get_ref().cluster).await?;
        Ok(reply::stream(|out| async move {
            let (sets, lock) =
                tokio::try_join!(sets::list(&cluster, request.into_inner().namespace), lock::read(&cluster))?;
            if lock.is_some() {
                out.send(ListSetsResponse { lock: lock.map(to_message), ..Default::default() }).await?;
            }
            out.send_all(sets, |sets| ListSetsResponse { sets, ..Default::default() }).await
        }))
    }

    async fn rollout(&self, request: Request<RolloutRequest>) -> Result<Response<Self::RolloutStream>, Status> {
        let apply = Channel::new(ApplyServiceServer::new(self.clone()).max_decoding_message_size(MAX_REQUEST_BYTES));
        let Self { build, plan, inspect, .. } = self.clone();
        let (channels, call) = (Channels { build, plan, apply, inspect }, Call::of(&request));
        Ok(reply::stream(|out| fleet::roll_out(channels, call, request.into_inner(), out)))
    }

    async fn scale(&self, request: Request<ScaleRequest>) -> Result<Response<ScaleResponse>, Status> {
        let cluster = self.connect(Call::of(&request), "").await?;
        Ok(Response::new(scale::scale(&cluster, request.into_inner()).await?))
    }

    async fn lock(&self, request: Request<LockRequest>) -> Result<Response<LockResponse>, Status> {
        let reason = Some(request.get_ref().reason.trim()).filter(|reason| !reason.is_empty());
        if reason.is_some_and(|reason| reason.len() > MAX_REASON_BYTES) {
            return Err(Error::bad_request(format!("the reason is longer than {MAX_REASON_BYTES} bytes")).into());
        }
        let lock =
            lock::set(&self.connect(Call::of(&request), "").await?, reason.unwrap_or("no reason was given")).await?;
        Ok(Response::new(LockResponse { lock: Some(to_message(lock)) }))
    }

    async fn unlock(&self, request: Request<UnlockRequest>) -> Result<Response<UnlockResponse>, Status> {
        let lock = lock::clear(&self.connect(Call::of(&request), "").await?).await?;
        Ok(Response::new(UnlockResponse { lock: lock.map(to_message) }))
    }
}

fn deadline(call: &Call, timeout: Option<pbjson_types::Duration>) -> Result<Instant> {
    let timeout = timeout.map_or(Some(DEFAULT_TIMEOUT), |timeout| timeout.try_into().ok());
    let timeout = timeout.filter(|timeout| !timeout.is_zero() && *timeout <= LONGEST_TIMEOUT);
    let now = Instant::now();
    let own =
        now + timeout.ok_or_else(|| Error::bad_request("the timeout must be more than nothing, and at most a week"))?;
    let callers = call.deadline.map(|end| end - REPORTING.min(end.saturating_duration_since(now) / 10));
    Ok(callers.map_or(own, |callers| callers.min(own)))
}

/// An approval that got lost on its way, as an unset variable does, must not pass for none.
fn approval(plan: Option<String>) -> Result<String> {
    match plan {
        Some(plan) if plan.trim().is_empty() => Err(Error::bad_request("the saved plan is empty")),
        plan => Ok(plan.unwrap_or_default()),
    }
}

fn required(set: String) -> Result<String> {
    if set.is_empty() { Err(Error::bad_request("set is required")) } else { Ok(set) }
}

fn to_message(lock: lock::Lock) -> ClusterLock {
    ClusterLock { reason: lock.reason, lock_time: Some(lock.since.into()) }
}
