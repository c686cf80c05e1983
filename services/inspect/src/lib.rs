//! The inspect service: the state of Cluster API clusters, judged by `capstan-capi`.
//!
//! Each call keeps a mirror of the objects that it needs, read by one list or watch for each kind.

mod catalog;
mod chunks;
mod list;
mod mirror;
mod normalize;
mod scope;
mod snapshot;
mod trees;
mod watch;

use capstan_api::{
    Call, Result,
    inspect::v1::{
        GetClusterRequest, GetClusterResponse, ListClustersRequest, ListClustersResponse, ListTreesRequest,
        ListTreesResponse, NormalizeRequest, NormalizeResponse, WatchClusterRequest, WatchClusterResponse,
        inspect_service_server::InspectService,
    },
    reply::{self, Stream},
};
use capstan_kube::Connector;
use tonic::{Request, Response, Status};

use crate::{
    mirror::{Mirror, Mode},
    scope::Scope,
};

/// The implementation of `capstan.inspect.v1.InspectService`.
#[derive(Clone, Debug)]
pub struct Inspect {
    connector: Connector,
}

impl Inspect {
    /// A service that reads the management cluster of `connector`.
    pub fn new(connector: Connector) -> Self {
        Self { connector }
    }
}

type Answer<T> = Result<Response<Stream<T>>, Status>;

#[tonic::async_trait]
impl InspectService for Inspect {
    type GetClusterStream = Stream<GetClusterResponse>;
    type ListClustersStream = Stream<ListClustersResponse>;
    type WatchClusterStream = Stream<WatchClusterResponse>;
    type ListTreesStream = Stream<ListTreesResponse>;
    type NormalizeStream = Stream<NormalizeResponse>;

    async fn get_cluster(&self, request: Request<GetClusterRequest>) -> Answer<GetClusterResponse> {
        let (cluster, request) = (self.connector.connect(&Call::of(&request)).await?, request.into_inner());
        let scope = Scope::one(&cluster, &request.namespace, &request.name)?;
        Ok(reply::stream(|out| async move {
            let mirror = Mirror::open(cluster, scope, Mode::Once).await?;
            let status = mirror.snapshot().statuses(true).await?.pop().ok_or_else(|| mirror.scope().not_found())?;
            for chunk in chunks::split(status) {
                out.send(GetClusterResponse { cluster: Some(chunk), ..Default::default() }).await?;
            }
            Ok(())
        }))
    }

    async fn list_clusters(&self, request: Request<ListClustersRequest>) -> Answer<ListClustersResponse> {
        let cluster = self.connector.connect(&Call::of(&request)).await?;
        Ok(reply::stream(|out| list::run(cluster, request.into_inner(), out)))
    }

    async fn watch_cluster(&self, request: Request<WatchClusterRequest>) -> Answer<WatchClusterResponse> {
        let cluster = self.connector.connect(&Call::of(&request)).await?;
        Ok(reply::stream(|out| watch::run(cluster, request.into_inner(), out)))
    }

    async fn list_trees(&self, request: Request<ListTreesRequest>) -> Answer<ListTreesResponse> {
        let cluster = self.connector.connect_to(&Call::of(&request), &request.get_ref().workload_cluster).await?;
        Ok(reply::stream(|out| trees::run(cluster, request.into_inner(), out)))
    }

    async fn normalize(&self, request: Request<NormalizeRequest>) -> Answer<NormalizeResponse> {
        Ok(reply::stream(|out| normalize::run(request.into_inner(), out)))
    }
}
