//! The gRPC edge.

use std::time::Duration;

use capstan_api::{
    Call, Error, Result, blocking,
    control::v1::{control_service_server::ControlService, *},
    reply::{self, Stream},
};
use capstan_kube::Connector;
use tonic::{Request, Response, Status};

use crate::{
    steer::{self, Handle},
    view::{self, Detail, view},
    watch,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(7 * 24 * 3600);

/// The control service.
#[derive(Clone)]
pub struct Control {
    connector: Connector,
}

impl Control {
    /// A service for the ManifestSets of `connector`'s cluster.
    pub fn new(connector: Connector) -> Self {
        Self { connector }
    }

    async fn handle(&self, call: Call, set: &str, namespace: &str) -> Result<Handle> {
        Handle::new(self.connector.connect(&call).await?, set, namespace)
    }
}

#[tonic::async_trait]
impl ControlService for Control {
    type ListManifestSetsStream = Stream<ListManifestSetsResponse>;
    type ReadPlanStream = Stream<ReadPlanResponse>;
    type WatchManifestSetsStream = Stream<WatchManifestSetsResponse>;

    async fn list_manifest_sets(
        &self,
        request: Request<ListManifestSetsRequest>,
    ) -> Result<Response<Self::ListManifestSetsStream>, Status> {
        let cluster = self.connector.connect(&Call::of(&request)).await?;
        Ok(reply::stream(|out| async move {
            let sets = steer::list(&cluster, request.into_inner().namespace).await?;
            let views = sets.iter().map(|set| view(set, Detail::Brief)).collect();
            out.send_all(views, |manifest_sets| ListManifestSetsResponse { manifest_sets, ..Default::default() }).await
        }))
    }

    async fn get_manifest_set(
        &self,
        request: Request<GetManifestSetRequest>,
    ) -> Result<Response<GetManifestSetResponse>, Status> {
        let GetManifestSetRequest { set, namespace } = request.get_ref();
        let found = self.handle(Call::of(&request), set, namespace).await?.get().await?;
        Ok(Response::new(GetManifestSetResponse { manifest_set: Some(view(&found, Detail::Whole)) }))
    }

    async fn watch_manifest_sets(
        &self,
        request: Request<WatchManifestSetsRequest>,
    ) -> Result<Response<Self::WatchManifestSetsStream>, Status> {
        let cluster = self.connector.connect(&Call::of(&request)).await?;
        Ok(reply::stream(|out| watch::run(cluster, request.into_inner(), out)))
    }

    async fn read_plan(&self, request: Request<ReadPlanRequest>) -> Result<Response<Self::ReadPlanStream>, Status> {
        let ReadPlanRequest { set, namespace, plan_id } = request.get_ref().clone();
        let handle = self.handle(Call::of(&request), &set, &namespace).await?;
        Ok(reply::stream(|out| async move {
            let plan = handle.waiting(&handle.get().await?, plan_id.trim())?;
            let head = view::pending(plan.clone(), Detail::Brief);
            let changes = blocking(move || plan.into_changes().into_iter().map(view::change).collect()).await?;
            let part =
                |changes| ReadPlanResponse { plan: Some(PendingPlan { changes, ..head.clone() }), faults: vec![] };
            out.send_all(changes, part).await
        }))
    }

    async fn reconcile(&self, request: Request<ReconcileRequest>) -> Result<Response<ReconcileResponse>, Status> {
        let ReconcileRequest { set, namespace, wait, timeout } = request.get_ref();
        let (handle, wait) = (self.handle(Call::of(&request), set, namespace).await?, patience(*wait, *timeout)?);
        let left = handle.follow(handle.reconcile().await?, wait).await?;
        Ok(Response::new(ReconcileResponse { manifest_set: Some(left) }))
    }

    async fn suspend(&self, request: Request<SuspendRequest>) -> Result<Response<SuspendResponse>, Status> {
        let SuspendRequest { set, namespace, wait, timeout } = request.get_ref();
        let (handle, wait) = (self.handle(Call::of(&request), set, namespace).await?, patience(*wait, *timeout)?);
        let left = handle.follow(handle.suspend().await?, wait).await?;
        Ok(Response::new(SuspendResponse { manifest_set: Some(left) }))
    }

    async fn resume(&self, request: Request<ResumeRequest>) -> Result<Response<ResumeResponse>, Status> {
        let ResumeRequest { set, namespace, wait, timeout } = request.get_ref();
        let (handle, wait) = (self.handle(Call::of(&request), set, namespace).await?, patience(*wait, *timeout)?);
        let left = handle.follow(handle.resume().await?, wait).await?;
        Ok(Response::new(ResumeResponse { manifest_set: Some(left) }))
    }

    async fn approve(&self, request: Request<ApproveRequest>) -> Result<Response<ApproveResponse>, Status> {
        let ApproveRequest { set, namespace, plan_id, wait, timeout } = request.get_ref();
        if plan_id.trim().is_empty() {
            return Err(Error::bad_request("plan_id is required: GetManifestSet gives the plan, with its id").into());
        }
        let (handle, wait) = (self.handle(Call::of(&request), set, namespace).await?, patience(*wait, *timeout)?);
        let (patched, approver) = handle.approve(plan_id.trim()).await?;
        Ok(Response::new(ApproveResponse { manifest_set: Some(handle.follow(patched, wait).await?), approver }))
    }
}

/// How long to wait, if at all.
fn patience(wait: bool, timeout: Option<pbjson_types::Duration>) -> Result<Option<Duration>> {
    let timeout = timeout.map_or(Some(DEFAULT_TIMEOUT), |timeout| timeout.try_into().ok());
    match timeout.filter(|timeout| !timeout.is_zero() && *timeout <= LONGEST_TIMEOUT) {
        Some(timeout) => Ok(wait.then_some(timeout)),
        None => Err(Error::bad_request("the timeout must be more than nothing, and at most a week")),
    }
}
