//! A span, a log line and metrics for each call.

use std::{
    collections::HashSet,
    sync::{Arc, LazyLock},
    task::{Poll, ready},
    time::Instant,
};

use capstan_api::{Channel, DESCRIPTORS};
use capstan_wire::frames::{self, Request, Response};
use futures::{StreamExt, stream};
use http::HeaderMap;
use opentelemetry_http::HeaderExtractor;
use prometheus::{HistogramVec, IntCounterVec, IntGaugeVec};
use prost::Message;
use prost_types::FileDescriptorSet;
use tonic::{Code, Status};
use tower::ServiceExt;
use tracing::{Instrument, Span, field::Empty};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::identity::Asker;

struct Metrics {
    calls: IntCounterVec,
    running: IntGaugeVec,
    seconds: HistogramVec,
}

static METRICS: LazyLock<Metrics> = LazyLock::new(|| register().expect("the metrics have distinct, valid names"));

fn register() -> prometheus::Result<Metrics> {
    let buckets = vec![0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 5., 10., 30., 60., 300.];
    Ok(Metrics {
        calls: prometheus::register_int_counter_vec!("capstan_calls_total", "Calls ended.", &["method", "code"])?,
        running: prometheus::register_int_gauge_vec!("capstan_calls_running", "Calls running.", &["method"])?,
        seconds: prometheus::register_histogram_vec!(
            "capstan_call_duration_seconds",
            "Time from the start of a call to the end of its reply.",
            &["method"],
            buckets
        )?,
    })
}

/// The methods of the contracts. Other names are a caller's own text, and would make labels without end.
#[derive(Clone)]
pub(super) struct Methods(Arc<HashSet<String>>);

impl Methods {
    pub fn new() -> Self {
        let mut names = HashSet::new();
        for file in FileDescriptorSet::decode(DESCRIPTORS).unwrap_or_default().file {
            for service in &file.service {
                let name = |method: &str| format!("{}.{}/{method}", file.package(), service.name());
                names.extend(service.method.iter().map(|method| name(method.name())));
            }
        }
        Self(names.into())
    }

    fn of(&self, request: &Request) -> String {
        self.0.get(request.uri().path().trim_start_matches('/')).map_or("unknown", String::as_str).to_owned()
    }
}

pub(super) async fn observe(methods: Methods, request: Request, next: Channel) -> Result<Response, Status> {
    let mut record = Record::start(methods.of(&request), request.headers());
    let mut response = next.oneshot(request).instrument(record.span.clone()).await.unwrap_or_else(Status::into_http);
    record.user = response.extensions_mut().remove().and_then(|Asker(user)| user);
    record.note(response.headers());
    Ok(frames::rewrite(response, |mut frames| {
        stream::poll_fn(move |context| {
            let frame = ready!(frames.poll_next_unpin(context)).map(|frame| frame.or_else(frames::ending));
            if let Some(trailers) = frame.iter().flatten().find_map(http_body::Frame::trailers_ref) {
                record.note(trailers);
            }
            Poll::Ready(frame)
        })
    }))
}

/// Reports the call when it is dropped, so also when the caller leaves.
struct Record {
    span: Span,
    method: String,
    user: Option<String>,
    code: Code,
    started: Instant,
}

impl Record {
    fn start(method: String, headers: &HeaderMap) -> Self {
        let span = tracing::info_span!(
            parent: None,
            "call",
            otel.name = method,
            otel.kind = "server",
            otel.status_code = Empty,
            rpc.system = "grpc",
            rpc.grpc.status_code = Empty,
            enduser.id = Empty,
        );
        let parent = opentelemetry::global::get_text_map_propagator(|trace| trace.extract(&HeaderExtractor(headers)));
        span.set_parent(parent).ok();
        METRICS.running.with_label_values(&[&method]).inc();
        Self { span, method, user: None, code: Code::Cancelled, started: Instant::now() }
    }

    fn note(&mut self, headers: &HeaderMap) {
        if let Some(code) = headers.get(Status::GRPC_STATUS) {
            self.code = Code::from_bytes(code.as_bytes());
        }
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        let (method, code, seconds) = (&self.method, format!("{:?}", self.code), self.started.elapsed().as_secs_f64());
        METRICS.running.with_label_values(&[method]).dec();
        METRICS.calls.with_label_values(&[method, &code]).inc();
        METRICS.seconds.with_label_values(&[method]).observe(seconds);
        self.span.record("rpc.grpc.status_code", self.code as i32);
        if self.code != Code::Ok {
            self.span.record("otel.status_code", "ERROR");
        }
        // Not the status's message: it can quote the caller's source, which is no business of the log's readers.
        self.span.in_scope(|| tracing::info!(method, code, seconds, user = self.user, "call"));
    }
}
