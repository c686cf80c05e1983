//! The order of a source, for people, Graphviz and Mermaid.

use std::collections::HashMap;

use capstan_api::plan::v1::{GraphNode, Prerequisite};

use super::terminal::{BOLD, DIM, plain, styled};

fn name(node: &GraphNode) -> String {
    plain(node.object.as_ref().map_or_else(|| node.border.clone(), ToString::to_string)).to_string()
}

fn why(edge: &Prerequisite) -> String {
    if edge.healthy { format!("{}, healthy", edge.why) } else { edge.why.clone() }
}

/// The objects in steps, each with what it comes after.
pub fn text(nodes: &[GraphNode]) -> String {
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

/// A Graphviz digraph.
pub fn dot(nodes: &[GraphNode]) -> String {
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

/// A Mermaid flowchart.
pub fn mermaid(nodes: &[GraphNode]) -> String {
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
