//! `capstan graph`.

use capstan_api::{
    Result,
    plan::v1::{GraphRequest, GraphResponse, plan_service_client::PlanServiceClient},
    reply::Reader,
};
use clap::ValueEnum;

use super::Outcome;
use crate::{
    arguments::SourceArgs,
    backend::{Backend, Service},
    render::{
        graph::{dot, mermaid, text},
        output,
    },
};

/// The arguments of `capstan graph`.
#[derive(clap::Args)]
pub struct Args {
    /// Only objects with these labels
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// The time allowed.
    #[command(flatten)]
    pub time: crate::arguments::TimeoutArgs,
    /// The notation of the graph
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    source: SourceArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// For people
    Text,
    /// For Graphviz
    Dot,
    /// For a Mermaid flowchart
    Mermaid,
    /// The protobuf JSON of the contract
    Json,
    /// The same as YAML
    Yaml,
}

/// Runs the command.
pub async fn run(args: Args, backend: &Backend) -> Result<Outcome> {
    let source = Some(args.source.source(backend).await?);
    let request = GraphRequest {
        source,
        namespace: backend.namespace(),
        selector: args.selector.unwrap_or_default(),
        cluster: String::new(),
    };
    let mut client = PlanServiceClient::new(backend.channel(Service::Plan)?);
    let mut replies = Reader::new(client.graph(backend.call().request(request)).await)?;
    let mut graph = GraphResponse::default();
    while let Some(part) = replies.next().await? {
        graph.nodes.extend(part.nodes);
    }
    match args.output {
        Format::Text => output::text(&text(&graph.nodes)),
        Format::Dot => output::raw(dot(&graph.nodes).as_bytes()),
        Format::Mermaid => output::raw(mermaid(&graph.nodes).as_bytes()),
        Format::Json => output::json(&graph),
        Format::Yaml => output::yaml(&graph),
    }?;
    Ok(Outcome::Done)
}
