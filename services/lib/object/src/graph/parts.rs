//! What a graph is made of.

use petgraph::graph::DiGraph;
use serde_json::Value;

use crate::{Id, Phase};

/// An object to order.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// The object, with its namespace filled in.
    pub body: &'a Value,
    /// What is done with it. A hook that runs twice is two entries.
    pub role: Role,
    /// Whether the pass makes it, so that it is missing until then.
    pub is_new: bool,
}

/// What an entry is in a pass for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is written, or in a pass of deletes deleted, in its wave.
    Member,
    /// It is a hook that runs in this phase.
    Hook(Phase),
    /// It is deleted to make room for a write: after the hooks, and before every member.
    Obstacle,
}

impl<'a> From<&'a Value> for Entry<'a> {
    fn from(body: &'a Value) -> Self {
        Self { body, role: Role::Member, is_new: false }
    }
}

/// What a node stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    /// The entry whose position is the node's number.
    Entry(Id),
    /// A point that many objects wait for, such as the start of a wave. It keeps the number of edges linear.
    Border(String),
    /// An object that `depends-on` names and that is not among the entries.
    Outside(Id),
}

/// Why one node waits for another, from the weakest reason to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Why {
    /// A webhook intercepts the object.
    Webhook,
    /// A custom resource may need its operator in order to go.
    Operator,
    /// The Pods need the rights, limits or content that the other object supplies.
    Supply,
    /// One serves the webhook that the other configures.
    Backend,
    /// One names the other.
    Reference,
    /// One is a part of what the border stands for.
    Part,
    /// One defines the other's kind.
    Definition,
    /// One is the other's Namespace.
    Namespace,
    /// A Cluster needs its provider, with all that this uses, in order to go.
    Provider,
    /// The `depends-on` annotation.
    DependsOn,
    /// The order of waves and hook phases.
    Wave,
    /// A Cluster takes its parts down itself, in an order that only it knows.
    Teardown,
}

/// One thing that a node waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The node waited for.
    pub node: usize,
    /// Why.
    pub why: Why,
    /// It must be healthy, and not only exist.
    pub healthy: bool,
}

/// Edges lead from a node to what it waits for, and say why and whether they wait for health.
pub(super) type Links = DiGraph<Subject, (Why, bool)>;
