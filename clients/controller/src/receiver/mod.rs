//! Takes pushes over HTTP. One that has a `proof` of a set's token wakes that set, and nothing else of it is used.

mod proof;

use std::{collections::HashMap, convert::Infallible, net::SocketAddr, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::{
    body::{Body, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::{
    client::legacy::Client,
    rt::{TokioExecutor, TokioIo, TokioTimer},
};
use jiff::Timestamp;
use parking_lot::Mutex;
use secrecy::ExposeSecret;
use tokio::{
    net::TcpListener,
    sync::Semaphore,
    time::{Instant, sleep, timeout},
};

use self::proof::Check;
use crate::{
    context::{Context, Leader},
    metrics::PUSHES,
    pace::Pace,
    secrets::SecretName,
    shared::ago,
};

/// What GitHub and GitLab send at most.
const MAX_BODY_BYTES: usize = 25 << 20;
/// Of one URL. Each costs a pass over the body.
const MOST_TOKENS: usize = 32;
const MOST_CONNECTIONS: usize = 256;
/// For a whole request. GitHub and GitLab wait 10 s for the answer.
const PATIENCE: Duration = Duration::from_secs(15);
/// A Secret is read again no sooner, whatever strangers send.
const TOKEN_AGE: Duration = Duration::from_secs(5);
const READS_AT_ONCE: usize = 16;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// Marks a request that a standby has passed on, and no other will.
const FORWARDED: &str = "capstan-forwarded";

type Answer = (StatusCode, String);
type Rate = Pace<50, 200>;

struct Receiver {
    context: Arc<Context>,
    /// By the first Secret that they were proven for, so that only its holders use a rate up.
    pushes: Mutex<HashMap<SecretName, Rate>>,
    strangers: Mutex<Rate>,
}

pub async fn serve(listener: TcpListener, context: Arc<Context>) -> Infallible {
    let receiver = Arc::new(Receiver { context, pushes: Mutex::default(), strangers: Mutex::default() });
    let connections = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    loop {
        let place = connections.clone().acquire_owned().await;
        let Ok((stream, _)) = listener.accept().await else {
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let receiver = receiver.clone();
        tokio::spawn(async move {
            let service = service_fn(|request| async { Ok::<_, Infallible>(respond(receiver.answer(request).await)) });
            let mut server = http1::Builder::new();
            server.timer(TokioTimer::new()).keep_alive(false);
            timeout(PATIENCE, server.serve_connection(TokioIo::new(stream), service)).await.ok();
            drop(place);
        });
    }
}

fn respond((status, text): Answer) -> Response<String> {
    PUSHES.with_label_values(&[status.as_str()]).inc();
    let response = Response::builder().status(status).header(header::CONTENT_TYPE, "text/plain; charset=utf-8");
    let response = match status {
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => response.header(header::RETRY_AFTER, "1"),
        StatusCode::METHOD_NOT_ALLOWED => response.header(header::ALLOW, "POST"),
        _ => response,
    };
    response.body(text + "\n").unwrap_or_default()
}

impl Receiver {
    async fn answer(&self, request: Request<Incoming>) -> Answer {
        let path = request.uri().path().trim_end_matches('/').to_owned();
        let (namespace, name) = match path.split('/').collect::<Vec<_>>()[..] {
            ["", "push", namespace, name] => (Some(namespace), name),
            ["", "push", name] => (None, name),
            _ => return (StatusCode::NOT_FOUND, "pushes go to /push/NAMESPACE/SECRET or /push/SECRET".into()),
        };
        if request.method() != Method::POST {
            return (StatusCode::METHOD_NOT_ALLOWED, "a push is a POST".into());
        }
        if request.body().size_hint().lower() > MAX_BODY_BYTES as u64 {
            return too_large();
        }
        let leader = *self.context.leader.lock();
        match leader {
            Leader::This => self.take(self.context.watches.receivers(namespace, name), request).await,
            Leader::Other(Some(address)) if !request.headers().contains_key(FORWARDED) => {
                forward(address, &path, request).await.unwrap_or_else(leaderless)
            }
            Leader::Other(_) => leaderless(),
        }
    }

    async fn take(&self, secrets: Vec<SecretName>, request: Request<Incoming>) -> Answer {
        let (context, since) = (&self.context, ago(TOKEN_AGE));
        let read = |secret| async move { (context.secrets.token(&secret, since).await, secret) };
        let tokens: Vec<_> = stream::iter(secrets).map(read).buffered(READS_AT_ONCE).collect().await;
        // The status of its sets tells of a Secret that cannot be read.
        let mut holders = HashMap::<_, Vec<_>>::new();
        for (token, secret) in tokens.iter().filter_map(|(token, secret)| Some((token.as_ref().ok()?, secret))) {
            holders.entry(token.expose_secret()).or_default().push(secret);
        }
        if holders.len() > MOST_TOKENS {
            let text = format!("more than {MOST_TOKENS} tokens have this name: use /push/NAMESPACE/SECRET");
            return (StatusCode::CONFLICT, text);
        }

        let (head, body) = request.into_parts();
        let begin = |(token, secrets)| (Check::new(&head.headers, token, Timestamp::now()), secrets);
        let mut checks: Vec<_> = holders.into_iter().map(begin).collect();
        let mut body = Limited::new(body, MAX_BODY_BYTES);
        while let Some(frame) = body.frame().await {
            match frame.map(|frame| frame.into_data().unwrap_or_default()) {
                Ok(piece) => checks.iter_mut().for_each(|(check, _)| check.take(&piece)),
                Err(error) if error.is::<LengthLimitError>() => return too_large(),
                Err(_) => return (StatusCode::BAD_REQUEST, "the body is cut off".into()),
            }
        }
        let proven = checks.into_iter().filter_map(|(check, secrets)| check.holds().then_some(secrets));
        self.wake(proven.flatten().collect())
    }

    fn wake(&self, proven: Vec<&SecretName>) -> Answer {
        let now = Instant::now();
        let is_admitted = match proven.first() {
            Some(&secret) => self.pushes.lock().entry(secret.clone()).or_default().admit(now),
            None => self.strangers.lock().admit(now),
        };
        if !is_admitted {
            return (StatusCode::TOO_MANY_REQUESTS, "too many requests".into());
        }
        let Some(first) = proven.first() else {
            // The same for a name that no set has, so that strangers learn nothing.
            return (StatusCode::UNAUTHORIZED, "no ManifestSet takes this signature or token at this URL".into());
        };
        let sets: usize = proven.iter().map(|secret| self.context.watches.push(secret, now)).sum();
        tracing::info!(secret = first.name, sets, "push");
        (StatusCode::ACCEPTED, format!("ManifestSets woken: {sets}"))
    }
}

/// Passes a push on to the leader, which alone has the sets.
async fn forward(leader: SocketAddr, path: &str, request: Request<Incoming>) -> Option<Answer> {
    let mut request = request.map(|body| Limited::new(body, MAX_BODY_BYTES));
    *request.uri_mut() = format!("http://{leader}{path}").parse().ok()?;
    request.headers_mut().insert(FORWARDED, HeaderValue::from_static("1"));
    let (head, body) = Client::builder(TokioExecutor::new()).build_http().request(request).await.ok()?.into_parts();
    let text = Limited::new(body, 1024).collect().await.ok()?.to_bytes();
    Some((head.status, String::from_utf8_lossy(text.trim_ascii_end()).into_owned()))
}

fn too_large() -> Answer {
    (StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {} MiB", MAX_BODY_BYTES >> 20))
}

/// A new leader fetches every source, so such a push is seldom lost.
fn leaderless() -> Answer {
    (StatusCode::SERVICE_UNAVAILABLE, "the leader cannot be reached".into())
}
