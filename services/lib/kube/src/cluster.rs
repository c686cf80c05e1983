//! One caller's use of a cluster.
//!
//! A request passes, from the outside in: its span, the call's deadline, retries, credentials, the concurrency limit,
//! and the transport. The limit is inside the retries, so that a pause holds no turn.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use capstan_api::{Call, Shared};
use futures::{FutureExt, future::BoxFuture};
use http::{
    HeaderMap, HeaderValue,
    header::{ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_TYPE},
};
use http_body_util::Full;
use opentelemetry_http::HeaderInjector;
use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};
use tracing::{Instrument, Span, field::Empty};

use crate::{
    ApiError, Discovery, Request, Resource, Response,
    credentials::{Access, Credentials},
    error::NoAnswer,
    request::{date, warnings},
    transport::{
        Answer,
        limit::Limit,
        record::{Asker, Record},
        retry::{self, Failure, History},
    },
};

/// A cluster, with the rights and the deadline of one call. Clones share what was discovered.
#[derive(Clone)]
pub struct Cluster {
    pub(crate) session: Arc<Session>,
    deadline: Option<Instant>,
    shared: Shared,
    /// Whether requests get spans and audit lines.
    observed: bool,
}

pub(crate) struct Session {
    pub server: String,
    pub context: String,
    pub default_namespace: String,
    pub identity: Identity,
    pub asker: Asker,
    /// Sent with every request.
    pub headers: HeaderMap,
    pub limit: Arc<Limit>,
    /// Whether the server has answered yet.
    pub reached: AtomicBool,
    pub discovery: Mutex<Option<(Instant, Arc<Discovery>)>>,
    /// That of the connector, which tells this cluster from the others that a request is about.
    pub number: u64,
}

pub(crate) enum Identity {
    /// The kubeconfig's.
    Own(Arc<Credentials>),
    /// The caller's token.
    Given(Access),
}

impl Cluster {
    pub(crate) fn new(session: Session, call: &Call) -> Self {
        Self { session: Arc::new(session), deadline: call.deadline, shared: call.shared.clone(), observed: true }
    }

    /// The namespace of the kubeconfig's context, or `default`.
    pub fn default_namespace(&self) -> &str {
        &self.session.default_namespace
    }

    /// The name of the kubeconfig's context. Empty in a Pod.
    pub fn context(&self) -> &str {
        &self.session.context
    }

    /// The API server's URL.
    pub fn server(&self) -> &str {
        &self.session.server
    }

    /// The same cluster with another deadline, such as for cleaning up after the call's has passed.
    pub fn with_deadline(&self, deadline: Option<Instant>) -> Self {
        Self { deadline, ..self.clone() }
    }

    /// The same cluster without spans, audit lines and counts, for a heartbeat that would drown all else.
    pub fn unobserved(&self) -> Self {
        Self { observed: false, ..self.clone() }
    }

    /// The same cluster, with its [recent](Self::recent) readings in `shared`.
    pub fn sharing(&self, shared: &Shared) -> Self {
        Self { shared: shared.clone(), ..self.clone() }
    }

    /// What `read` gives, or has just given another call of the same request about this cluster and `subject`.
    pub fn recent<T: Clone + Send + Sync + 'static>(
        &self,
        subject: &str,
        read: impl Future<Output = T>,
    ) -> impl Future<Output = T> {
        // Boxed, or each caller's future would hold it several times over.
        self.shared.recent(format!("{} {subject}", self.session.number), Box::pin(read))
    }

    /// Makes a request, repeating it after failures that pass. Any status but 2xx is an error.
    pub async fn send(&self, request: Request) -> Result<Response, ApiError> {
        request.check_path()?;
        let span = if self.observed { span(&request) } else { Span::none() };
        self.in_time(self.persist(&request)).instrument(span).await
    }

    /// Reads one object. `None` if it does not exist.
    pub async fn get(&self, resource: &Resource, namespace: &str, name: &str) -> Result<Option<Value>, ApiError> {
        if name.is_empty() {
            return Err(ApiError::bad_request(format!("the {} has no name", resource.kind)));
        }
        match self.send(Request::get(resource.path(namespace, name))).await {
            Ok(response) => response.json().map(Some),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Starts a request whose answer is a stream, outside the concurrency limit and with no retry.
    pub(crate) async fn open(&self, request: &Request) -> Result<Answer, Failure> {
        request.check_path()?;
        let opening = async { self.exchange(request, &self.access().await?, false).await };
        opening.instrument(span(request)).await
    }

    /// Fails `request` when the call's deadline passes.
    pub(crate) async fn in_time<T>(&self, request: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
        let Some(deadline) = self.deadline else { return request.await };
        let late = || NoAnswer::Deadline.because(format!("the deadline passed while waiting for {}", self.server()));
        if Instant::now() >= deadline {
            return Err(late());
        }
        tokio::time::timeout_at(deadline, request).await.map_err(|_| late())?
    }

    // Boxed, so that the futures of callers who hold thousands stay small.
    fn persist<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Result<Response, ApiError>> {
        async move {
            let mut history = History { once: request.once, ..History::default() };
            let mut first_sent = None;
            loop {
                let failure = match self.attempt(request, &mut first_sent).await {
                    Ok(response) => return Ok(response),
                    Err(failure) => failure,
                };
                history.reached = self.session.reached.load(Relaxed);
                history.elapsed = first_sent.map(|sent: Instant| sent.elapsed()).unwrap_or_default();
                let fits = |pause: &_| self.deadline.is_none_or(|deadline| Instant::now() + *pause < deadline);
                let Some(pause) = retry::pause(&failure, history).filter(fits) else {
                    if !matches!(failure.error.code, 400..500) {
                        Span::current().record("otel.status_code", "ERROR");
                    }
                    return Err(failure.error);
                };
                history.retries += 1;
                Span::current().record("http.request.resend_count", history.retries);
                tracing::debug!(code = failure.error.code, reason = failure.error.reason, ?pause, "retrying");
                if let Some(listener) = &request.on_retry {
                    listener(&failure.error, pause);
                }
                tokio::time::sleep(pause).await;
            }
        }
        .boxed()
    }

    async fn attempt(&self, request: &Request, first_sent: &mut Option<Instant>) -> Result<Response, Failure> {
        let turn = if request.urgent { None } else { Some(self.session.limit.turn().await) };
        let access = self.access().await?;
        first_sent.get_or_insert_with(Instant::now);
        let outcome = async {
            let mut answer = self.exchange(request, &access, true).await?;
            let body = answer.read(request.timeout).await?;
            let headers = &answer.head.headers;
            Ok(Response { status: answer.head.status.as_u16(), body, warnings: warnings(headers), date: date(headers) })
        };
        let outcome: Result<_, Failure> = outcome.await;
        if let Some(turn) = turn {
            turn.finish(outcome.as_ref().is_err_and(|failure| failure.error.code == 429));
        }
        outcome
    }

    async fn access(&self) -> Result<Access, ApiError> {
        match &self.session.identity {
            Identity::Own(credentials) => credentials.access().await,
            Identity::Given(access) => Ok(access.clone()),
        }
    }

    /// Sends the request, and again with new credentials if the old ones are refused.
    async fn exchange(&self, request: &Request, access: &Access, compress: bool) -> Result<Answer, Failure> {
        let mut answer = self.transmit(request, access, compress).await?;
        if let Identity::Own(credentials) = &self.session.identity
            && answer.head.status == 401
            && credentials.renew(access).await
        {
            answer = self.transmit(request, &credentials.access().await?, compress).await?;
        }
        self.session.reached.store(true, Relaxed);
        let status = answer.head.status;
        Span::current().record("http.response.status_code", status.as_u16());
        if status.is_success() {
            return Ok(answer);
        }
        let body = answer.read(request.timeout).await.unwrap_or_default();
        let retry_after = retry::retry_after(&answer.head.headers);
        Err(Failure { error: ApiError::from_status(Some(status), &body), retry_after })
    }

    async fn transmit(&self, request: &Request, access: &Access, compress: bool) -> Result<Answer, ApiError> {
        let mut message = http::Request::new(Full::new(request.body.clone()));
        *message.method_mut() = request.method.clone();
        *message.uri_mut() = format!("{}{}{}", self.server(), request.path, request.query)
            .try_into()
            .map_err(|error| ApiError::bad_request(format!("cannot make a URL of the request: {error}")))?;
        let headers = message.headers_mut();
        headers.clone_from(&self.session.headers);
        headers.insert(ACCEPT, HeaderValue::from_static(request.accept));
        if !compress {
            headers.remove(ACCEPT_ENCODING);
        }
        if !request.body.is_empty() {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static(request.content_type));
        }
        headers.extend(access.authorization.clone().map(|value| (AUTHORIZATION, value)));
        opentelemetry::global::get_text_map_propagator(|trace| trace.inject(&mut HeaderInjector(headers)));
        let mut record = self.observed.then(|| Record::new(request, &self.session.asker));
        access
            .transport
            .send(message, request.timeout)
            .await
            .inspect(|answer| record.iter_mut().for_each(|record| record.answered(answer.head.status)))
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cluster").field(&self.server()).finish()
    }
}

fn span(request: &Request) -> Span {
    tracing::info_span!(
        "kubernetes",
        otel.name = ?request,
        otel.kind = "client",
        otel.status_code = Empty,
        http.request.method = %request.method,
        url.path = request.path,
        dry_run = request.is_dry_run(),
        http.response.status_code = Empty,
        http.request.resend_count = Empty,
    )
}
