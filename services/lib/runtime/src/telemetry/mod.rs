//! Logs and traces. Only Capstan's own are kept: those of libraries can quote headers and bodies.

mod logs;
mod otlp;

use std::{
    collections::HashMap,
    env,
    io::{IsTerminal, stderr},
    time::Duration,
};

use opentelemetry::{global, trace::TracerProvider};
use opentelemetry_sdk::{propagation::TraceContextPropagator, trace::SdkTracerProvider};
use tracing::{Level, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::{Layer, Registry, filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use self::logs::{BoxedLayer, OURS};

/// The most that a collector which does not answer can delay an exit.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// The telemetry of this process. Dropping it sends the spans that are left.
#[derive(Debug)]
pub struct Telemetry {
    provider: Option<SdkTracerProvider>,
    is_server: bool,
}

impl Telemetry {
    /// For a server named `service`: logs as JSON, or as text on a terminal, and a trace id for each call.
    pub fn for_server(service: &str, verbosity: u8) -> Self {
        // A panic's message can quote the data that caused it.
        std::panic::set_hook(Box::new(|panic| {
            tracing::error!(at = panic.location().map(ToString::to_string), "panic")
        }));
        let logs = if stderr().is_terminal() { logs::text(verbosity) } else { logs::json(verbosity) };
        Self::start(Some(logs), service, true)
    }

    /// For a command. Unless logs or traces are asked for, nothing is set up and spans cost nothing.
    pub fn for_command(verbosity: u8) -> Self {
        if verbosity == 0 && !otlp::is_wanted() && env::var_os("TRACEPARENT").is_none() {
            return Self { provider: None, is_server: false };
        }
        Self::start((verbosity > 0).then(|| logs::text(verbosity)), OURS, false)
    }

    /// The span of a whole command. It continues the trace that `TRACEPARENT` names. A server has none.
    pub fn command_span(&self, name: &str) -> Span {
        if self.is_server {
            return Span::none();
        }
        let span = tracing::info_span!("command", otel.name = format!("capstan {name}"));
        let carried = ["traceparent", "tracestate"].map(|key| Some((key.into(), env::var(key.to_uppercase()).ok()?)));
        let carried: HashMap<String, String> = carried.into_iter().flatten().collect();
        span.set_parent(global::get_text_map_propagator(|trace| trace.extract(&carried))).ok();
        span
    }

    fn start(logs: Option<BoxedLayer>, service: &str, is_server: bool) -> Self {
        global::set_text_map_propagator(TraceContextPropagator::new());
        let exporter = otlp::is_wanted().then(|| otlp::Exporter::new(is_server)).transpose();
        let (exporter, failure) = exporter.map_or_else(|error| (None, Some(error)), |exporter| (exporter, None));
        let provider = (is_server || exporter.is_some()).then(|| otlp::provider(service, exporter));

        // With no tracer, the layer hands the trace on as it came, so it gains no span that is never exported.
        let traces = tracing_opentelemetry::layer().with_location(false).with_threads(false).with_target(false);
        let traces = traces.with_tracked_inactivity(false);
        let traces = match &provider {
            Some(provider) => traces.with_tracer(provider.tracer(OURS)).boxed(),
            None => traces.boxed(),
        };
        let traces = traces.with_filter(Targets::new().with_target(OURS, Level::INFO)).boxed();
        Registry::default().with([traces].into_iter().chain(logs).collect::<Vec<_>>()).init();
        if let Some(error) = failure {
            eprintln!("warning: no traces are exported: {error}");
        }
        Self { provider, is_server }
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(provider) = &self.provider {
            provider.shutdown_with_timeout(FLUSH_TIMEOUT).ok();
        }
    }
}
