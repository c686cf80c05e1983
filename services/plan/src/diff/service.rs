//! The gRPC edge.

use capstan_api::{
    Call, Channel, Error, Result, blocking,
    build::v1::{Extent, FollowRequest, Format},
    diff::v1::{DiffRequest, DiffResponse, diff_service_server::DiffService},
    reply::{self, Sender},
};
use capstan_kube::Connector;
use futures::future::OptionFuture;
use tonic::{Request, Response, Status};

use super::{digest::digest, live, markdown, owners::Owners};

/// Implements `DiffService`.
#[derive(Clone)]
pub struct Diff {
    connector: Connector,
    follow: Channel,
}

impl Diff {
    /// A service that has repositories rendered through `follow`. Only a live diff reads a cluster, through `connector`.
    pub fn new(connector: Connector, follow: Channel) -> Self {
        Self { connector, follow }
    }

    #[tracing::instrument(name = "diff", skip_all, fields(live = request.live))]
    async fn answer(self, call: Call, request: DiffRequest, out: Sender<DiffResponse>) -> Result<()> {
        let DiffRequest { entry, revisions, live: is_live, markdown } = request;
        let cluster = OptionFuture::from(is_live.then(|| self.connector.connect(&call))).await.transpose()?;
        let extent = if is_live { Extent::Head } else { Extent::Differences };
        let request = FollowRequest { entry, revisions, format: Format::Json.into(), extent: extent.into() };
        let mut owners = Owners::follow(self.follow, &call, request).await?;
        if let Some(cluster) = &cluster {
            owners = live::against(cluster.clone(), owners).await?;
        }
        let compare = move || {
            let mut diff = digest(&owners, is_live);
            if let Some((totals, cluster)) = diff.summary.as_mut().and_then(|it| it.totals.as_mut()).zip(cluster) {
                (totals.context, totals.server) = (cluster.context().into(), cluster.server().into());
            }
            diff.markdown = if markdown { markdown::render(&diff, &owners) } else { String::new() };
            (diff, owners)
        };
        let (DiffResponse { highlights, differences, remarks, unrendered, summary, markdown, faults }, owners) =
            blocking(compare).await?;
        tokio::task::spawn_blocking(move || drop(owners));
        out.send_all(highlights, |highlights| DiffResponse { highlights, ..DiffResponse::default() }).await?;
        out.send_all(differences, |differences| DiffResponse { differences, ..DiffResponse::default() }).await?;
        out.send_all(remarks, |remarks| DiffResponse { remarks, ..DiffResponse::default() }).await?;
        out.send_all(unrendered, |unrendered| DiffResponse { unrendered, ..DiffResponse::default() }).await?;
        out.send(DiffResponse { summary, markdown, ..DiffResponse::default() }).await?;
        Error::check(faults)
    }
}

#[tonic::async_trait]
impl DiffService for Diff {
    type DiffStream = reply::Stream<DiffResponse>;

    async fn diff(&self, request: Request<DiffRequest>) -> Result<Response<Self::DiffStream>, Status> {
        let call = Call::of(&request);
        Ok(reply::stream(|out| self.clone().answer(call, request.into_inner(), out)))
    }
}
