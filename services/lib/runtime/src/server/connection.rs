//! HTTP/2 on one connection.

use std::{pin::pin, time::Duration};

use capstan_api::Channel;
use hyper::{server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tonic::body::Body;
use tower::{BoxError, ServiceExt};

use super::listener::Incoming;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// A client that is silent for this long is pinged, and its calls are dropped after as long again.
const PING: Duration = Duration::from_secs(20);
/// Clients are then asked to reconnect, so that they meet new replicas and show their certificate again.
const LIFETIME: Duration = Duration::from_mins(5);
/// Streams beyond `--max-calls`. With none to spare, a client would queue its calls and never hear the refusal.
const SPARE_STREAMS: u32 = 128;
/// Room for the large tokens of identity providers.
const HEADER_BYTES: u32 = 64 << 10;
const STREAM_WINDOW: u32 = 4 << 20;
const CONNECTION_WINDOW: u32 = 16 << 20;

/// Serves calls until the client leaves. Once `closing` is cancelled it takes no new ones, and ends with the last.
pub(super) async fn serve(
    incoming: Incoming,
    routes: Channel,
    max_calls: u16,
    closing: CancellationToken,
) -> Result<(), BoxError> {
    let Some(accepted) = closing.run_until_cancelled(timeout(HANDSHAKE_TIMEOUT, incoming)).await else { return Ok(()) };
    let (stream, peer) = accepted??;
    let service = service_fn(move |mut request: http::Request<_>| {
        request.extensions_mut().insert(peer.clone());
        routes.clone().oneshot(request.map(Body::new))
    });
    let mut builder = http2::Builder::new(TokioExecutor::new());
    builder
        .timer(TokioTimer::new())
        .max_concurrent_streams(u32::from(max_calls) + SPARE_STREAMS)
        .max_header_list_size(HEADER_BYTES)
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .keep_alive_interval(PING)
        .keep_alive_timeout(PING);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        ended = &mut connection => return Ok(ended?),
        _ = timeout(LIFETIME, closing.cancelled()) => connection.as_mut().graceful_shutdown(),
    }
    Ok(connection.await?)
}
