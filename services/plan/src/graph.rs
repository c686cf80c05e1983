//! The order in which a source is applied.

use capstan_api::{
    Fault, Reason, Result,
    plan::v1::{GraphNode, HookPhase, Prerequisite},
};
use capstan_kube::Discovery;
use capstan_object::{
    Id,
    graph::{Entry, Graph, Subject},
};
use futures::FutureExt;
use itertools::Itertools;

use crate::{
    planner::{Planner, each},
    wanted::{Objects, Wanted},
};

/// An entry for each member, and for each phase of an apply in which a hook runs.
fn entries(objects: &Objects) -> (Vec<&Wanted>, Vec<Entry<'_>>) {
    let phases = |wanted: &Wanted| match &wanted.desired.directives.hook {
        None => vec![HookPhase::Unspecified],
        Some(hook) => {
            hook.runs.iter().map(|(phase, _)| *phase).unique().filter(|phase| *phase <= HookPhase::After).collect()
        }
    };
    let runs = objects.selected.iter().flat_map(|wanted| phases(wanted).into_iter().map(move |phase| (wanted, phase)));
    runs.map(|(wanted, phase)| (wanted, Entry { body: wanted.body(), phase })).unzip()
}

/// The nodes, each after all that it waits for.
pub fn nodes(objects: &Objects, discovery: &Discovery) -> Result<Vec<GraphNode>> {
    let (wanted, entries) = entries(objects);
    let graph = Graph::of_writes(&entries)?;
    let node = |(node, depth): (usize, u32)| {
        let (object, border) = match graph.subject(node) {
            Subject::Entry(_) => (Some(wanted[node].desired.reference()), String::new()),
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

/// The faults in what `depends-on` asks for: a cycle, or an object that is nowhere. No other edge can be at fault.
pub async fn check(planner: &Planner) -> Vec<Fault> {
    let objects = &planner.objects;
    let dependencies = objects
        .selected
        .iter()
        .flat_map(|wanted| wanted.desired.directives.depends_on.iter().map(move |id| (wanted, id)));
    let dependencies: Vec<_> = dependencies.collect();
    if dependencies.is_empty() || planner.job.destroy {
        return Vec::new();
    }
    let place = |fault: Fault| {
        let origin = fault.object.as_ref().and_then(|object| objects.get(&Id::from(object))?.desired.origin.clone());
        fault.at(origin)
    };
    let cycle = Graph::of_writes(&entries(objects).1).err().map(|error| error.map(place).into_faults());
    let outside: Vec<_> =
        dependencies.into_iter().filter(|(_, id)| !objects.contains(id)).unique_by(|(_, id)| *id).collect();
    let absent = each(outside, |(wanted, id)| {
        async move {
            let resource = planner.discovery.preferred(&id.group, &id.kind);
            let exists = match resource {
                Some(resource) => !matches!(planner.cluster.get(resource, &id.namespace, &id.name).await, Ok(None)),
                None => false,
            };
            let message = format!("depends on {id}, which is neither in the source nor in the cluster");
            (!exists).then(|| wanted.desired.blame(Fault::new(Reason::NotFound, message)))
        }
        .boxed()
    });
    cycle.into_iter().flatten().chain(absent.await.into_iter().flatten()).collect()
}
