//! The gRPC edge of the live service.

use capstan_api::{
    Call, Error, Result,
    live::v1::{live_service_server::LiveService, *},
    reply::{self, Stream},
};
use capstan_kube::Cluster;
use capstan_object::{Id, SetName, health::Checks};
use capstan_state::inventory::Inventory;
use tonic::{Request, Response, Status};

use super::{catalog, log, object, stored, tree};
use crate::{
    order::{Runner, required},
    sets,
};

/// The live service. [`Apply::live`](crate::Apply::live) makes it.
#[derive(Clone)]
pub struct Live(pub(crate) Runner);

impl Live {
    async fn find(&self, call: &Call, set: &str, cluster: &str) -> Result<(Cluster, SetName)> {
        let (set, cluster) = (required(set.into())?, self.0.connector.connect_to(call, cluster).await?);
        sets::name(&cluster, &set, "").map(|set| (cluster, set))
    }
}

/// The members of `set` that are Secrets. None if no set is named, or the caller may not read its inventory.
async fn secrets_of(cluster: &Cluster, set: &str) -> Result<Vec<Id>> {
    if set.is_empty() {
        return Ok(Vec::new());
    }
    match Inventory::read(cluster, &sets::name(cluster, set, "")?).await {
        Err(error) if error.reason() == capstan_api::Reason::Forbidden => Ok(Vec::new()),
        inventory => Ok(inventory?.unwrap_or_default().members.into_keys().filter(Id::is_secret).collect()),
    }
}

#[tonic::async_trait]
impl LiveService for Live {
    type GetOrderStream = Stream<GetOrderResponse>;
    type WatchDriftStream = Stream<WatchDriftResponse>;
    type WatchObjectStream = Stream<WatchObjectResponse>;
    type WatchSetsStream = Stream<WatchSetsResponse>;
    type WatchTreeStream = Stream<WatchTreeResponse>;

    async fn watch_sets(&self, request: Request<WatchSetsRequest>) -> Result<Response<Self::WatchSetsStream>, Status> {
        let call = Call::of(&request);
        let (cluster, inspector) =
            (self.0.connector.connect(&call).await?, self.0.inspector(&call, String::new(), true));
        Ok(reply::stream(|out| catalog::watch(cluster, inspector, request.into_inner().namespace, out)))
    }

    async fn watch_tree(&self, request: Request<WatchTreeRequest>) -> Result<Response<Self::WatchTreeStream>, Status> {
        let (call, request) = (Call::of(&request), request.into_inner());
        let (cluster, set) = self.find(&call, &request.set, &request.cluster).await?;
        let (checks, inspector) =
            (Checks::compile(&request.health_checks)?, self.0.inspector(&call, request.cluster, true));
        Ok(reply::stream(|out| tree::watch(cluster, set, checks, inspector, out)))
    }

    async fn watch_object(
        &self,
        request: Request<WatchObjectRequest>,
    ) -> Result<Response<Self::WatchObjectStream>, Status> {
        let (call, WatchObjectRequest { object, set, cluster }) = (Call::of(&request), request.into_inner());
        let object = object.filter(|object| !object.name.is_empty());
        let object = object.ok_or_else(|| Error::bad_request("object is required, with its name"))?;
        let cluster = self.0.connector.connect_to(&call, &cluster).await?;
        Ok(reply::stream(|out| async move {
            let secrets = secrets_of(&cluster, &set).await?;
            object::watch(cluster, object, secrets, out).await
        }))
    }

    async fn watch_drift(
        &self,
        request: Request<WatchDriftRequest>,
    ) -> Result<Response<Self::WatchDriftStream>, Status> {
        let (call, request) = (Call::of(&request).unshared(), request.into_inner());
        let (cluster, set) = self.find(&call, &request.set, &request.cluster).await?;
        let stored = stored::Stored { plan: self.0.plan.clone(), call, cluster, set, place: request.cluster };
        Ok(reply::stream(|out| stored.watch_drift(out)))
    }

    async fn get_order(&self, request: Request<GetOrderRequest>) -> Result<Response<Self::GetOrderStream>, Status> {
        let (call, request) = (Call::of(&request), request.into_inner());
        let (cluster, set) = self.find(&call, &request.set, &request.cluster).await?;
        let stored = stored::Stored { plan: self.0.plan.clone(), call, cluster, set, place: request.cluster };
        Ok(reply::stream(|out| stored.order(out)))
    }

    async fn read_log(&self, request: Request<ReadLogRequest>) -> Result<Response<ReadLogResponse>, Status> {
        let cluster = self.0.connect(Call::of(&request), &request.get_ref().cluster).await?;
        let secrets = secrets_of(&cluster, &request.get_ref().set).await?;
        Ok(Response::new(ReadLogResponse { log: Some(log::read(&cluster, request.into_inner(), secrets).await?) }))
    }
}
