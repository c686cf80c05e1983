//! Log lines on standard error.

use std::{fmt, io::stderr};

use opentelemetry::{Context, trace::TraceContextExt};
use tracing::{Event, Level, Metadata};
use tracing_subscriber::{
    Layer, Registry,
    filter::filter_fn,
    fmt::{
        FmtContext, FormatEvent,
        format::{FmtSpan, JsonFields, Writer},
    },
};

/// What the targets of all our crates begin with.
pub(super) const OURS: &str = "capstan";

pub(super) type BoxedLayer = Box<dyn Layer<Registry> + Send + Sync>;

/// For a person. Verbosity adds the time of each stage, and then that of each request to Kubernetes.
pub(super) fn text(verbosity: u8) -> BoxedLayer {
    let layer = tracing_subscriber::fmt::layer().with_writer(stderr).with_ansi(false).with_target(false);
    let filter = filter_fn(move |item| match item.name() {
        "kubernetes" => verbosity > 1,
        _ => is_logged(item, verbosity / 2) && (item.is_event() || verbosity > 0),
    });
    layer.with_span_events(FmtSpan::CLOSE).with_filter(filter).boxed()
}

/// One JSON object a line, with the ids of the trace.
pub(super) fn json(verbosity: u8) -> BoxedLayer {
    let format = tracing_subscriber::fmt::format().json().flatten_event(true).with_span_list(false);
    let layer = tracing_subscriber::fmt::layer().with_writer(stderr).fmt_fields(JsonFields::new());
    let layer = layer.event_format(WithTrace(format.with_current_span(false)));
    layer.with_filter(filter_fn(move |item| item.is_event() && is_logged(item, verbosity))).boxed()
}

fn is_logged(item: &Metadata, verbosity: u8) -> bool {
    item.target().starts_with(OURS) && *item.level() <= if verbosity == 0 { Level::INFO } else { Level::DEBUG }
}

/// Adds `trace_id` and `span_id` to the object that a JSON format writes.
struct WithTrace<F>(F);

impl<F: FormatEvent<Registry, JsonFields>> FormatEvent<Registry, JsonFields> for WithTrace<F> {
    fn format_event(&self, context: &FmtContext<Registry, JsonFields>, mut out: Writer, event: &Event) -> fmt::Result {
        let ids = Context::map_current(|current| current.span().span_context().clone());
        if !ids.is_valid() {
            return self.0.format_event(context, out, event);
        }
        let mut line = String::new();
        self.0.format_event(context, Writer::new(&mut line), event)?;
        let open = line.strip_suffix("}\n").ok_or(fmt::Error)?;
        writeln!(out, r#"{open},"trace_id":"{}","span_id":"{}"}}"#, ids.trace_id(), ids.span_id())
    }
}
