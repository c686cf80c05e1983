//! The order in which a source is applied.

use capstan_api::{
    Fault, Result,
    plan::v1::{GraphNode, Prerequisite},
};
use capstan_kube::Discovery;
use capstan_object::{
    Id, Phase,
    graph::{Entry, Graph, Role, Subject},
};
use itertools::Itertools;

use crate::decide::{
    objects::{Objects, Resolved},
    scope::Run,
    snapshot::Snapshot,
};

/// An entry for each member, and for each phase of an apply in which a hook runs.
fn entries(objects: &Objects) -> (Vec<&Resolved>, Vec<Entry<'_>>) {
    let roles = |object: &Resolved| match &object.desired.directives.hook {
        None => vec![Role::Member],
        Some(hook) => {
            let phases = hook.runs.iter().map(|(phase, _)| *phase).unique();
            phases.filter(|phase| *phase <= Phase::After).map(Role::Hook).collect()
        }
    };
    let runs = objects.selected.iter().flat_map(|object| roles(object).into_iter().map(move |role| (object, role)));
    runs.map(|(object, role)| (object, Entry { body: object.body(), role, is_new: false })).unzip()
}

/// The nodes, each after all that it waits for.
pub fn nodes(objects: &Objects, discovery: &Discovery) -> Result<Vec<GraphNode>> {
    let (resolved, entries) = entries(objects);
    let graph = Graph::of_writes(&entries)?;
    let node = |(node, depth): (usize, u32)| {
        let (object, border) = match graph.subject(node) {
            Subject::Entry(_) => (Some(resolved[node].desired.reference()), String::new()),
            Subject::Border(name) => (None, name.clone()),
            Subject::Outside(id) => {
                let api_version = discovery.preferred(&id.group, &id.kind).map(|resource| resource.api_version());
                (Some(id.reference(&api_version.unwrap_or_default())), String::new())
            }
        };
        let after = graph.after(node).map(|edge| Prerequisite {
            node: edge.node as u32,
            why: edge.why.to_string(),
            healthy: edge.healthy,
        });
        GraphNode { id: node as u32, object, border, depth, after: after.sorted_by_key(|edge| edge.node).collect() }
    };
    Ok(graph.order().into_iter().map(node).collect())
}

/// The fault of a cycle in what `depends-on` asks for. No other edge can be at fault.
pub fn cycle(Snapshot { objects, scope, .. }: &Snapshot) -> Vec<Fault> {
    let depends = |object: &Resolved| !object.desired.directives.depends_on.is_empty();
    if scope.run == Run::Destroy || !objects.selected.iter().any(depends) {
        return Vec::new();
    }
    let place = |fault: Fault| {
        let origin = fault.object.as_ref().and_then(|object| objects.get(&Id::from(object))?.desired.origin.clone());
        fault.at(origin)
    };
    Graph::of_writes(&entries(objects).1).err().map(|error| error.map(place).into_faults()).unwrap_or_default()
}
