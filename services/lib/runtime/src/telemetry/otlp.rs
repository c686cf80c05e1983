//! Exporting spans, as the standard `OTEL_*` variables say.

use std::env;

use opentelemetry_otlp::{RetryPolicy, WithHttpConfig, WithTonicConfig};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    resource::{EnvResourceDetector, TelemetryResourceDetector},
    trace::{SdkTracerProvider, SpanData, SpanExporter},
};
use tokio::runtime::{Builder, Runtime};
use tonic::transport::ClientTlsConfig;
use tower::BoxError;

/// The value of a variable. By the specification, an empty one is unset.
fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn exporter_setting(name: &str) -> Option<String> {
    setting(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or_else(|| setting(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// Whether the environment asks for spans. Without an endpoint or an exporter named, none is sent anywhere.
pub(super) fn is_wanted() -> bool {
    let named = setting("OTEL_TRACES_EXPORTER").map(|names| names.split(',').any(|name| name.trim() == "otlp"));
    named.unwrap_or_else(|| exporter_setting("ENDPOINT").is_some())
        && !setting("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

pub(super) fn provider(service: &str, exporter: Option<Exporter>) -> SdkTracerProvider {
    // Later sources win.
    let resource = Resource::builder_empty()
        .with_service_name(service.to_owned())
        .with_attribute(opentelemetry::KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
        .with_detectors(&[Box::new(TelemetryResourceDetector), Box::new(EnvResourceDetector::new())]);
    let resource =
        setting("OTEL_SERVICE_NAME").into_iter().fold(resource, |resource, name| resource.with_service_name(name));
    let builder = SdkTracerProvider::builder().with_resource(resource.build());
    exporter.into_iter().fold(builder, |builder, exporter| builder.with_batch_exporter(exporter)).build()
}

/// The OTLP exporter on a runtime of its own, so that it takes no time from calls and outlives them.
#[derive(Debug)]
pub(super) struct Exporter {
    otlp: opentelemetry_otlp::SpanExporter,
    runtime: Runtime,
}

impl Exporter {
    /// A command is not `patient`: it would have to wait out the retries before it exits.
    pub fn new(patient: bool) -> Result<Self, BoxError> {
        capstan_wire::tls::provider().install_default().ok();
        let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("otlp").enable_all().build()?;
        let retries = if patient { RetryPolicy::default() } else { RetryPolicy::disabled() };
        let _entered = runtime.enter();
        let builder = opentelemetry_otlp::SpanExporter::builder();
        let otlp = if exporter_setting("PROTOCOL").is_some_and(|protocol| protocol.eq_ignore_ascii_case("grpc")) {
            builder
                .with_tonic()
                .with_tls_config(ClientTlsConfig::new().with_native_roots())
                .with_retry_policy(retries)
                .build()?
        } else {
            builder.with_http().with_retry_policy(retries).build()?
        };
        Ok(Self { otlp, runtime })
    }
}

impl SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        // The SDK calls this on a plain thread of its own.
        let spans = batch.len();
        let sent = self.runtime.block_on(self.otlp.export(batch));
        // Not the error's text, which can hold the endpoint's credentials.
        sent.inspect_err(|_| tracing::warn!(spans, "the collector did not take the spans"))
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}
