//! Metrics and probes over plain HTTP, since the kubelet's gRPC probe speaks no TLS.

use std::{convert::Infallible, future::ready};

use http::{Response, StatusCode, header::CONTENT_TYPE};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use prometheus::{TEXT_FORMAT, TextEncoder};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::listener::ACCEPT_PAUSE;

pub(super) async fn serve(listener: TcpListener, draining: CancellationToken) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let draining = draining.clone();
        let service = service_fn(move |request: http::Request<_>| {
            ready(Ok::<_, Infallible>(answer(request.uri().path(), draining.is_cancelled())))
        });
        tokio::spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
    }
}

fn answer(path: &str, draining: bool) -> Response<String> {
    let (status, body) = match path {
        "/metrics" => (StatusCode::OK, TextEncoder.encode_to_string(&prometheus::gather()).unwrap_or_default()),
        "/readyz" if draining => (StatusCode::SERVICE_UNAVAILABLE, "draining\n".into()),
        "/healthz" | "/readyz" => (StatusCode::OK, "ok\n".into()),
        _ => (StatusCode::NOT_FOUND, "try /metrics, /healthz or /readyz\n".into()),
    };
    Response::builder().status(status).header(CONTENT_TYPE, TEXT_FORMAT).body(body).unwrap_or_default()
}
