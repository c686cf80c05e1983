//! `capstan graph`.

use std::collections::HashMap;

use capstan_api::{
    Result,
    plan::v1::{GraphNode, GraphRequest, GraphResponse, Prerequisite, plan_service_client::PlanServiceClient},
    reply::Reader,
};
use clap::ValueEnum;

use super::Outcome;
use crate::{
    backend::Backend,
    output,
    services::Service,
    source::SourceArgs,
    terminal::{BOLD, DIM, plain, styled},
};

/// The arguments of `capstan graph`.
#[derive(clap::Args)]
pub struct Args {
    /// Only objects with these labels
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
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
    let request = GraphRequest { source, namespace: backend.namespace(), selector: args.selector.unwrap_or_default() };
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

fn name(node: &GraphNode) -> String {
    plain(node.object.as_ref().map_or_else(|| node.border.clone(), ToString::to_string)).to_string()
}

fn why(edge: &Prerequisite) -> String {
    if edge.healthy { format!("{}, healthy", edge.why) } else { edge.why.clone() }
}

fn text(nodes: &[GraphNode]) -> String {
    let names: HashMap<_, _> = nodes.iter().map(|node| (node.id, name(node))).collect();
    let mut objects: Vec<_> = nodes.iter().filter(|node| node.object.is_some()).collect();
    objects.sort_by_key(|node| (node.depth, node.id));
    let mut out = String::new();
    for step in objects.chunk_by(|a, b| a.depth == b.depth) {
        out += &format!("{}\n", styled(BOLD, format_args!("Step {}", step[0].depth + 1)));
        for node in step {
            out += &format!("  {}\n", names[&node.id]);
            for edge in &node.after {
                let before = names.get(&edge.node).map_or("", String::as_str);
                out += &format!("{}\n", styled(DIM, format_args!("    after {before} ({})", why(edge))));
            }
        }
    }
    out
}

fn dot(nodes: &[GraphNode]) -> String {
    let quoted =
        |text: String| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"));
    let mut out = String::from("digraph capstan {\n  rankdir=LR;\n");
    for node in nodes {
        let shape = if node.object.is_some() { "box" } else { "oval" };
        out += &format!("  n{} [label={}, shape={shape}];\n", node.id, quoted(name(node)));
        for edge in &node.after {
            out += &format!("  n{} -> n{} [label={}];\n", edge.node, node.id, quoted(why(edge)));
        }
    }
    out + "}\n"
}

fn mermaid(nodes: &[GraphNode]) -> String {
    let escape =
        |c: char| if c.is_ascii_punctuation() && !"-./,".contains(c) { format!("#{};", c as u32) } else { c.into() };
    let quoted = |text: String| format!("\"{}\"", text.chars().map(escape).collect::<String>());
    let mut out = String::from("flowchart LR\n");
    for node in nodes {
        let (open, close) = if node.object.is_some() { ("[", "]") } else { ("([", "])") };
        out += &format!("  n{}{open}{}{close}\n", node.id, quoted(name(node)));
        for edge in &node.after {
            out += &format!("  n{} -->|{}| n{}\n", edge.node, quoted(why(edge)), node.id);
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text() {
        let nodes = [GraphNode { border: "a\"]\\\n<b>".into(), ..GraphNode::default() }];
        assert!(dot(&nodes).contains(r#"[label="a\"]\\\\n<b>", shape=oval]"#));
        assert!(mermaid(&nodes).contains(r#"n0(["a#34;#93;#92;#92;n#60;b#62;"])"#));
    }
}
