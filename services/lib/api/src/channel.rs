//! The transport under every generated client.

use std::task::{Context, Poll};

use futures::future::BoxFuture;
use tonic::body::Body;
use tower::{BoxError, Service, ServiceExt, util::BoxCloneSyncService};

/// The largest request message that a service takes. Sources sent inline and saved plans are the large ones.
pub const MAX_REQUEST_BYTES: usize = 128 << 20;

/// Carries gRPC calls. It wraps a remote connection or a server in this process, which is then called directly.
#[derive(Clone, Debug)]
pub struct Channel(BoxCloneSyncService<http::Request<Body>, http::Response<Body>, BoxError>);

impl Channel {
    /// Wraps anything that answers gRPC requests.
    pub fn new<S>(service: S) -> Self
    where
        S: Service<http::Request<Body>, Response = http::Response<Body>> + Clone + Send + Sync + 'static,
        S::Error: Into<BoxError>,
        S::Future: Send + 'static,
    {
        Self(BoxCloneSyncService::new(service.map_err(Into::into)))
    }
}

impl Service<http::Request<Body>> for Channel {
    type Response = http::Response<Body>;
    // `BoxError` here would keep the compiler from proving that callers' futures are `Send`.
    type Error = tonic::Status;
    type Future = BoxFuture<'static, Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.0.poll_ready(context).map_err(tonic::Status::from_error)
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let response = self.0.call(request);
        Box::pin(async move { response.await.map_err(tonic::Status::from_error) })
    }
}

/// The channels to the four services.
#[derive(Clone, Debug)]
pub struct Channels {
    /// To the build service.
    pub build: Channel,
    /// To the plan service.
    pub plan: Channel,
    /// To the apply service.
    pub apply: Channel,
    /// To the inspect service.
    pub inspect: Channel,
}
