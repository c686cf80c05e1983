//! Exporting spans, as the standard `OTEL_*` variables say.

use std::{env, path::PathBuf, time::Duration};

use capstan_wire::tls::{self, read_text};
use opentelemetry_otlp::{RetryPolicy, WithHttpConfig, WithTonicConfig};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    resource::{EnvResourceDetector, TelemetryResourceDetector},
    trace::{SdkTracerProvider, SpanData, SpanExporter},
};
use tokio::runtime::{Builder, Runtime};
use tonic::transport::{Certificate, ClientTlsConfig, Identity};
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
        tls::provider().install_default().ok();
        let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("otlp").enable_all().build()?;
        let retries = if patient { RetryPolicy::default() } else { RetryPolicy::disabled() };
        let _entered = runtime.enter();
        let builder = opentelemetry_otlp::SpanExporter::builder();
        let file = |name| exporter_setting(name).map(PathBuf::from);
        let (ca, pair) = (file("CERTIFICATE"), file("CLIENT_CERTIFICATE").zip(file("CLIENT_KEY")));
        let otlp = match exporter_setting("PROTOCOL").map(|protocol| protocol.to_lowercase()).as_deref() {
            Some("grpc") => {
                let mut tls = match &ca {
                    Some(ca) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read_text(ca)?)),
                    None => ClientTlsConfig::new().with_native_roots(),
                };
                if let Some((cert, key)) = &pair {
                    tls = tls.identity(Identity::from_pem(read_text(cert)?, read_text(key)?));
                }
                builder.with_tonic().with_tls_config(tls).with_retry_policy(retries).build()?
            }
            None | Some("http/protobuf") => {
                // The exporter gives no timeout to a client that it has not made.
                let timeout = exporter_setting("TIMEOUT").and_then(|text| text.parse().ok()).unwrap_or(10_000);
                let client = reqwest::Client::builder().timeout(Duration::from_millis(timeout));
                let client = client.tls_backend_preconfigured(tls::client(ca.as_deref(), pair.as_ref())?).build()?;
                builder.with_http().with_http_client(client).with_retry_policy(retries).build()?
            }
            Some(other) => return Err(format!("the protocol {other:?} is not http/protobuf or grpc").into()),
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
