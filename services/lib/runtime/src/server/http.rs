//! A listener for browsers and the proxies before them: HTTP/1.1 and HTTP/2, by the rules of every other listener.

use std::{convert::Infallible, path::Path, sync::Arc, time::Duration};

use capstan_api::Result;
use capstan_wire::{misconfigured, socket_path};
use hyper::body::{Body, Incoming};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto::Builder,
    service::TowerToHyperService,
};
use tokio::time::{sleep, timeout};
use tower::{BoxError, Service};

use super::listener::{ACCEPT_PAUSE, Listener};
use crate::tls;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Room for the large tokens of identity providers.
const HEADER_BYTES: u32 = 64 << 10;

/// A TCP socket that serves HTTP.
pub struct HttpListener(Listener);

impl HttpListener {
    /// Listens on `HOST:PORT`. Anywhere but on loopback, that needs the files of a certificate and its key.
    pub async fn bind(address: &str, pair: Option<(&Path, &Path)>) -> Result<Self> {
        if socket_path(address).is_some() {
            return Err(misconfigured(format!("a browser cannot reach {address}: give HOST:PORT")));
        }
        let tls = pair.map(|(cert, key)| tls::Serving::for_browsers(cert, key).map(Arc::new)).transpose()?;
        Listener::bind(address, tls).await.map(Self)
    }

    /// Its URL, with no slash at the end.
    pub fn url(&self) -> String {
        self.0.endpoint()
    }

    /// Answers every request with `service`, for ever.
    pub async fn serve<S, B>(self, service: S) -> Infallible
    where
        S: Service<http::Request<Incoming>, Response = http::Response<B>, Error = Infallible> + Clone + Send + 'static,
        S::Future: Send,
        B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        loop {
            let Ok(incoming) = self.0.accept().await else {
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let service = TowerToHyperService::new(service.clone());
            tokio::spawn(async move {
                let Ok(Ok((stream, _))) = timeout(HANDSHAKE_TIMEOUT, incoming).await else { return };
                let mut builder = Builder::new(TokioExecutor::new());
                builder.http1().timer(TokioTimer::new());
                builder.http2().timer(TokioTimer::new()).max_header_list_size(HEADER_BYTES);
                if let Err(error) = builder.serve_connection(TokioIo::new(stream), service).await {
                    tracing::debug!(error, "a connection failed");
                }
            });
        }
    }
}
