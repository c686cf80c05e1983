//! `capstan get`.

use capstan_api::{
    Result,
    plan::v1::{GetRequest, GetResponse, LiveObject, plan_service_client::PlanServiceClient},
    reply::Reader,
};
use capstan_object::meta;
use serde_json::Value;

use super::Outcome;
use crate::{
    arguments::SourceArgs,
    backend::{Backend, Service},
    render::{
        output::{self, Format},
        table::{Cell, cell, table},
        terminal::{GREEN, RED, YELLOW, plain, styled},
    },
};

/// The arguments of `capstan get`.
#[derive(clap::Args)]
pub struct Args {
    /// The set whose members to show, in place of a SOURCE
    #[arg(long, value_name = "[NAMESPACE/]NAME", conflicts_with_all = ["sources", "selector"])]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    set: Option<String>,
    /// Only objects with these labels in the source
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// Print each object again when it changes
    #[arg(short, long)]
    watch: bool,
    /// Print the live objects themselves, as a stream of YAML documents
    #[arg(long, conflicts_with = "output")]
    manifests: bool,
    /// The time allowed.
    #[command(flatten)]
    pub time: crate::arguments::TimeoutArgs,
    /// The notation of the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    source: SourceArgs,
}

/// Runs the command.
pub async fn run(args: Args, backend: &Backend) -> Result<Outcome> {
    let source = if args.set.is_some() { None } else { Some(args.source.source(backend).await?) };
    let set = args.set.clone().unwrap_or_default();
    let selector = args.selector.clone().unwrap_or_default();
    let request = GetRequest { source, namespace: backend.namespace(), selector, watch: args.watch, set };
    let mut client = PlanServiceClient::new(backend.channel(Service::Plan)?);
    let mut replies = Reader::new(client.get(backend.call().request(request)).await)?;
    let mut all = GetResponse::default();
    let end = loop {
        match replies.next().await {
            Ok(Some(part)) if args.watch && !part.objects.is_empty() => print(&part, &args)?,
            Ok(Some(part)) => all.objects.extend(part.objects),
            end => break end,
        }
    };
    if !args.watch && (end.is_ok() || !all.objects.is_empty()) {
        print(&all, &args)?;
    }
    end.map(|_| Outcome::Done)
}

fn print(reply: &GetResponse, args: &Args) -> Result<()> {
    if args.manifests {
        return reply.objects.iter().filter(|object| object.exists).try_for_each(|object| output::yaml(&parse(object)));
    }
    args.output.print(reply, |reply| {
        let rows: Vec<_> = reply.objects.iter().map(row).collect();
        if !args.watch {
            return table(["OBJECT", "STATE", "VERSION", "CREATED"], &rows);
        }
        let line = |[object, state, version, _]: &[Cell; 4]| {
            format!("{}  {}  {}\n", plain(&object.1), styled(state.0, &state.1), plain(&version.1))
        };
        rows.iter().map(line).collect()
    })
}

fn parse(object: &LiveObject) -> Value {
    serde_json::from_str(&object.text).unwrap_or_default()
}

fn row(object: &LiveObject) -> [Cell; 4] {
    let live = parse(object);
    let state = match (object.exists, meta::is_terminating(&live)) {
        (false, _) => (RED, "absent"),
        (true, true) => (YELLOW, "terminating"),
        (true, false) => (GREEN, "present"),
    };
    let [version, created] = ["resourceVersion", "creationTimestamp"].map(|field| cell(meta::text(&live, field)));
    [cell(object.object.clone().unwrap_or_default()), (state.0, state.1.into()), version, created]
}
