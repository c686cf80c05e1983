//! The order in which objects are written and deleted.
//!
//! Waves, hook phases and `depends-on` are explicit: they wait for health, and a cycle among them is an error. The
//! other edges are inferred. They give way to the explicit ones, and a cycle among them loses its weakest edges.

mod edges;
mod parts;
#[cfg(test)]
mod tests;
mod webhook;

use std::fmt;

use capstan_api::{Fault, Reason, Result};
use itertools::Itertools;
use petgraph::{
    algo::{kosaraju_scc, toposort},
    graph::{EdgeIndex, NodeIndex},
    visit::EdgeRef,
};
use serde_json::Value;
pub use webhook::{Admission, intercepts, is_webhook_configuration, may_intercept};

pub use self::parts::{Edge, Entry, Role, Subject, Why};
use self::{edges::Builder, parts::Links};

/// An acyclic graph. Its first nodes are the entries, in the order given.
pub struct Graph(Links);

impl Graph {
    /// The order of writes. Fails if the explicit edges make a cycle.
    pub fn of_writes(entries: &[Entry<'_>]) -> Result<Self> {
        let mut builder = Builder::new(entries);
        builder.add_explicit();
        if let Some(cycle) = cycle(builder.links()) {
            let hint = "Each waits for the next. Remove a depends-on annotation, or change a wave.";
            return Err(Fault::new(Reason::InvalidSource, format!("dependency cycle: {cycle}")).with_hint(hint).into());
        }
        builder.add_inferred();
        builder.add_webhooks_before_writes();
        Ok(Self(without_cycles(builder.finish())))
    }

    /// The order of deletes, where each node waits until those before it are gone. It is the reverse of the order of
    /// writes, except that a webhook goes before what it intercepts, custom resources before built-in ones, and a
    /// Cluster API Cluster before the rest.
    pub fn of_deletes(objects: &[&Value]) -> Self {
        let entries: Vec<Entry<'_>> = objects.iter().copied().map(Entry::from).collect();
        let mut builder = Builder::new(&entries);
        builder.add_clusters();
        builder.add_explicit();
        builder.add_inferred();
        builder.add_webhooks_before_deletes();
        builder.add_operators();
        let mut links = without_cycles(builder.finish());
        links.reverse();
        links.edge_weights_mut().for_each(|(_, healthy)| *healthy = false);
        Self(links)
    }

    /// The number of nodes.
    pub fn size(&self) -> usize {
        self.0.node_count()
    }

    /// What a node stands for.
    pub fn subject(&self, node: usize) -> &Subject {
        &self.0[NodeIndex::new(node)]
    }

    /// Whether a node is a border.
    pub fn is_border(&self, node: usize) -> bool {
        matches!(self.subject(node), Subject::Border(_))
    }

    /// What a node waits for.
    pub fn after(&self, node: usize) -> impl Iterator<Item = Edge> {
        self.0.edges(NodeIndex::new(node)).map(|edge| {
            let (why, healthy) = *edge.weight();
            Edge { node: edge.target().index(), why, healthy }
        })
    }

    /// Every node, after all that it waits for, with the length of the longest chain of objects before it.
    pub fn order(&self) -> Vec<(usize, u32)> {
        // Counts of the objects, and of all nodes, in the longest chain.
        let mut depths = vec![(0, 0); self.size()];
        for node in kosaraju_scc(&self.0).into_iter().flatten().map(NodeIndex::index) {
            for edge in self.after(node) {
                let (objects, nodes) = depths[edge.node];
                let own = u32::from(!self.is_border(edge.node));
                depths[node] = (depths[node].0.max(objects + own), depths[node].1.max(nodes + 1));
            }
        }
        (0..self.size()).sorted_by_key(|&node| depths[node]).map(|node| (node, depths[node].0)).collect()
    }
}

/// For each node, the number of its strongly connected component. An edge within one is part of a cycle.
fn components(links: &Links) -> Vec<usize> {
    let mut numbers = vec![0; links.node_count()];
    for (number, component) in kosaraju_scc(links).into_iter().enumerate() {
        component.into_iter().for_each(|node| numbers[node.index()] = number);
    }
    numbers
}

fn cycle(links: &Links) -> Option<String> {
    let numbers = components(links);
    let circular = |from: NodeIndex, to: NodeIndex| numbers[from.index()] == numbers[to.index()];
    let start = links.edge_references().find(|edge| circular(edge.source(), edge.target()))?.source();
    let mut positions = vec![None; links.node_count()];
    let mut path = vec![start];
    loop {
        let last = path[path.len() - 1];
        if let Some(first) = positions[last.index()].replace(path.len() - 1) {
            return Some(path[first..].iter().map(|&node| &links[node]).join(" -> "));
        }
        path.push(links.neighbors(last).find(|&next| circular(last, next))?);
    }
}

fn without_cycles(mut links: Links) -> Links {
    for weakest in links.edge_weights().map(|(why, _)| *why).sorted().dedup() {
        if toposort(&links, None).is_ok() {
            break;
        }
        let numbers = components(&links);
        let kept = |edge: EdgeIndex| {
            let circular = |(from, to): (NodeIndex, NodeIndex)| numbers[from.index()] == numbers[to.index()];
            links[edge].0 != weakest || !links.edge_endpoints(edge).is_some_and(circular)
        };
        links = links.filter_map(|_, subject| Some(subject.clone()), |edge, weight| kept(edge).then_some(*weight));
    }
    links
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Entry(id) | Self::Outside(id) => id.fmt(f),
            Self::Border(name) => f.write_str(name),
        }
    }
}

impl fmt::Display for Why {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Webhook => "webhook",
            Self::Operator => "operator",
            Self::Supply => "supply",
            Self::Backend => "backend",
            Self::Reference => "reference",
            Self::Part => "part",
            Self::Definition => "definition",
            Self::Namespace => "namespace",
            Self::Provider => "provider",
            Self::Teardown => "teardown",
            Self::DependsOn => "depends-on",
            Self::Wave => "wave",
        })
    }
}
