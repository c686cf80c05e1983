//! Carries requests: multiplexed over HTTP/2 where the server speaks it, else over a pool of HTTP/1.1 connections.

pub(crate) mod dial;
pub(crate) mod limit;
pub(crate) mod record;
pub(crate) mod retry;
pub(crate) mod tls;

use std::{
    io::{self, Read},
    sync::{Arc, Weak},
    time::Duration,
};

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;
use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use http::{Uri, response::Parts};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, client::conn::http2};
use hyper_util::{
    client::legacy::{Client, connect::Connection},
    rt::{TokioExecutor, TokioTimer},
};
use kube::Config;
use parking_lot::Mutex;
use tower::Service;

use crate::{
    ApiError,
    error::{NoAnswer, root_cause},
    transport::dial::Dialer,
};

/// The API server's limit of streams on a connection, unless it is configured otherwise.
const STREAMS: usize = 100;
/// A window this large never stalls a list, however far away the server is.
const STREAM_WINDOW: u32 = 16 << 20;
/// Room for every stream, so that watches which nobody reads cannot stall the others.
const CONNECTION_WINDOW: u32 = STREAM_WINDOW * STREAMS as u32;
/// A connection that is silent for this long is pinged, and given up after as long again.
const PING: Duration = Duration::from_secs(10);
/// How often a further connection is looked at, and closed if nothing uses it.
const SPARE_LIFE: Duration = Duration::from_secs(5);
/// Of one answer, as sent and once decompressed.
const MAX_REPLY_BYTES: usize = 256 << 20;
/// The factor by which the room for an answer grows.
const GROWTH: usize = 8;
/// A larger answer is decompressed off the threads that serve other requests.
const INLINE_GZIP_BYTES: usize = 32 << 10;

type Body = Full<Bytes>;
type Sender = http2::SendRequest<Body>;

/// A connection from the moment that dialling starts, so that requests which start together share it.
#[derive(Clone)]
struct Link {
    /// `None` if the server does not speak HTTP/2.
    sender: Shared<BoxFuture<'static, Result<Option<Sender>, ApiError>>>,
    /// Each request in flight holds a clone.
    streams: Arc<()>,
}

impl Link {
    fn is_dead(&self) -> bool {
        self.sender.peek().is_some_and(|dialled| match dialled {
            Ok(sender) => sender.as_ref().is_some_and(Sender::is_closed),
            Err(_) => true,
        })
    }

    fn has_room(&self) -> bool {
        matches!(self.sender.peek(), Some(Ok(None))) || Arc::strong_count(&self.streams) <= STREAMS
    }
}

pub(crate) struct Transport {
    server: Uri,
    /// Names the server in errors.
    place: Arc<str>,
    dialer: Dialer,
    links: Arc<Mutex<Vec<Link>>>,
    http1: Client<Dialer, Body>,
}

/// An answer whose body is yet to be read.
pub(crate) struct Answer {
    pub head: Parts,
    body: Incoming,
    place: Arc<str>,
    _link: Option<Link>,
}

impl Transport {
    pub fn new(config: &Config) -> Result<Self, ApiError> {
        let (dialer, http1) = dial::dialers(config)?;
        let mut place = format!("the API server at {}", dial::shown(&config.cluster_url));
        if let Some(proxy) = &config.proxy_url {
            place = format!("{place} through the proxy {}", dial::shown(proxy));
        }
        Ok(Self {
            server: config.cluster_url.clone(),
            place: place.into(),
            dialer,
            links: Arc::default(),
            http1: Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(http1),
        })
    }

    /// Sends a request and waits up to `timeout` for the head of its answer.
    pub async fn send(&self, request: http::Request<Body>, timeout: Duration) -> Result<Answer, ApiError> {
        let link = dial::is_tls(&self.server).then(|| self.link());
        let sender = match &link {
            Some(link) => link.sender.clone().await?,
            None => None,
        };
        let kind = |unsent| if unsent { NoAnswer::Unreachable } else { NoAnswer::Lost };
        let exchange = async {
            match sender {
                Some(mut sender) => sender.try_send_request(request).await.map_err(|mut error| {
                    let (unsent, error) = (error.take_message().is_some(), error.into_error());
                    dial::failure(kind(unsent || is_turned_away(&error)), &self.place, &error)
                }),
                None => {
                    let response = self.http1.request(request).await;
                    response.map_err(|error| dial::failure(kind(error.is_connect()), &self.place, &error))
                }
            }
        };
        let response = tokio::time::timeout(timeout, exchange).await.map_err(|_| silent(&self.place, timeout))??;
        let (head, body) = response.into_parts();
        Ok(Answer { head, body, place: self.place.clone(), _link: link })
    }

    /// A connection with a free stream. Watches hold theirs for long, so one connection is not always enough.
    fn link(&self) -> Link {
        let mut links = self.links.lock();
        links.retain(|link| !link.is_dead());
        if let Some(link) = links.iter().find(|link| link.has_room()) {
            return link.clone();
        }
        let sender = connect(self.dialer.clone(), self.server.clone(), self.place.clone()).boxed().shared();
        // Dialling goes on if the request that began it is dropped.
        tokio::spawn(sender.clone());
        let link = Link { sender, streams: Arc::default() };
        if !links.is_empty() {
            tokio::spawn(close_when_idle(Arc::downgrade(&self.links), Arc::downgrade(&link.streams)));
        }
        links.push(link.clone());
        link
    }
}

/// Closes a connection that a burst of requests has needed, and so frees its buffers. One always stays.
async fn close_when_idle(links: Weak<Mutex<Vec<Link>>>, streams: Weak<()>) {
    while streams.strong_count() > 0 {
        tokio::time::sleep(SPARE_LIFE).await;
        let Some(links) = links.upgrade() else { return };
        let mut links = links.lock();
        if links.len() > 1 && streams.strong_count() == 1 {
            links.retain(|link| Arc::as_ptr(&link.streams) != streams.as_ptr());
        }
    }
}

async fn connect(mut dialer: Dialer, server: Uri, place: Arc<str>) -> Result<Option<Sender>, ApiError> {
    // A dialer is always ready.
    let stream =
        dialer.call(server).await.map_err(|error| dial::failure(NoAnswer::Unreachable, &place, error.as_ref()))?;
    if !stream.connected().is_negotiated_h2() {
        return Ok(None);
    }
    let mut builder = http2::Builder::new(TokioExecutor::new());
    builder
        .timer(TokioTimer::new())
        .initial_max_send_streams(STREAMS)
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_frame_size(1 << 20)
        .max_header_list_size(1 << 20)
        .keep_alive_interval(PING)
        .keep_alive_timeout(PING);
    let (sender, connection) =
        builder.handshake(stream).await.map_err(|error| dial::failure(NoAnswer::Unreachable, &place, &error))?;
    tokio::spawn(connection);
    Ok(Some(sender))
}

impl Answer {
    /// The next chunk of the body, if it comes within `timeout`.
    pub async fn chunk(&mut self, timeout: Duration) -> Result<Option<Bytes>, ApiError> {
        let frame = tokio::time::timeout(timeout, self.body.frame()).await.map_err(|_| silent(&self.place, timeout))?;
        let frame = frame.transpose().map_err(|error| dial::failure(NoAnswer::Lost, &self.place, &error))?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    /// The whole body, decompressed.
    pub async fn read(&mut self, timeout: Duration) -> Result<Bytes, ApiError> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk(timeout).await? {
            if body.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(too_large(&self.place));
            }
            // Each move touches new pages, while room that is never filled costs none.
            if body.capacity() - body.len() < chunk.len() && !body.is_empty() {
                body.reserve_exact((GROWTH * (body.len() + chunk.len())).min(MAX_REPLY_BYTES) - body.len());
            }
            body.extend_from_slice(&chunk);
        }
        if self.head.headers.get(http::header::CONTENT_ENCODING).is_none_or(|encoding| encoding != "gzip") {
            return Ok(body.into());
        }
        let lost = |error: &(dyn std::error::Error + 'static)| dial::failure(NoAnswer::Lost, &self.place, error);
        let plain = if body.len() <= INLINE_GZIP_BYTES {
            inflate(&body)
        } else {
            tokio::task::spawn_blocking(move || inflate(&body)).await.map_err(|error| lost(&error))?
        };
        let plain = plain.map_err(|error| lost(&error))?;
        if plain.len() > MAX_REPLY_BYTES { Err(too_large(&self.place)) } else { Ok(plain.into()) }
    }
}

/// Stops one byte past the limit.
fn inflate(gzip: &[u8]) -> io::Result<Vec<u8>> {
    let mut plain = Vec::with_capacity(MAX_REPLY_BYTES.min(gzip.len() * 8));
    MultiGzDecoder::new(gzip).take(MAX_REPLY_BYTES as u64 + 1).read_to_end(&mut plain)?;
    Ok(plain)
}

fn too_large(place: &str) -> ApiError {
    ApiError::too_large(format_args!("an answer of {place}"), MAX_REPLY_BYTES)
}

/// Whether the server has said that it did not start on the request, as it does when it sheds a connection.
fn is_turned_away(error: &hyper::Error) -> bool {
    root_cause(error).downcast_ref::<h2::Error>().is_some_and(|error| match error.reason() {
        Some(h2::Reason::REFUSED_STREAM) => error.is_remote(),
        Some(h2::Reason::NO_ERROR) => error.is_remote() && error.is_go_away(),
        _ => false,
    })
}

fn silent(place: &str, timeout: Duration) -> ApiError {
    NoAnswer::Silent.because(format!("{place} sent nothing for {} s", timeout.as_secs()))
}
