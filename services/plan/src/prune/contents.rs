//! What goes with a Namespace or a CRD, and what keeps one from going.

use std::collections::HashSet;

use capstan_api::{ObjectRef, plan::v1::Action};
use capstan_kube::{Query, Resource};
use capstan_object::{Directives, Id, SetName, meta};
use capstan_state::inventory::ID_LABEL;
use futures::FutureExt;
use serde_json::Value;

use super::{keep, staying};
use crate::planner::{Planned, Planner, each};

const MAX_LISTED: usize = 1000;

/// Keeps each Namespace and CRD that holds something which must stay, and lists what goes with the others.
pub async fn protect_containers(planner: &Planner, planned: &mut [Planned]) {
    let containers: Vec<_> = (planned.iter().enumerate())
        .filter(|(_, planned)| planned.change().action() == Action::Delete)
        .map(|(index, planned)| (index, planned.id()))
        .filter(|(_, id)| id.is_namespace() || id.is_crd())
        .collect();
    if containers.is_empty() {
        return;
    }
    let staying = staying(planner, planned);
    let verdicts =
        each((0..containers.len()).collect(), |index| contents(planner, &containers[index].1, &staying).boxed()).await;
    for ((index, _), verdict) in containers.iter().zip(verdicts) {
        match verdict {
            Err(why) => keep(&mut planned[*index], why),
            Ok(mut contents) => {
                let change = planned[*index].change_mut();
                if contents.len() > MAX_LISTED {
                    change.notes.push(format!("It takes {} objects with it in all.", contents.len()));
                    contents.truncate(MAX_LISTED);
                }
                change.takes_with_it = contents;
            }
        }
    }
}

/// The objects that would go with the container, or why it stays.
async fn contents(planner: &Planner, container: &Id, staying: &HashSet<&Id>) -> Result<Vec<ObjectRef>, String> {
    let is_inside = |resource: &Resource| match container.is_namespace() {
        true => resource.namespaced && resource.kind != "Event",
        false => container.name == format!("{}.{}", resource.plural, resource.group),
    };
    let resources: Vec<_> = (planner.discovery.resources())
        .filter(|resource| is_inside(resource) && resource.supports("list") && resource.supports("delete"))
        .collect();
    let holds = |id: &&&Id| match container.is_namespace() {
        true => id.namespace == container.name,
        false => resources.iter().any(|resource| id.is(&resource.group, &resource.kind)),
    };
    if let Some(id) = staying.iter().filter(holds).min() {
        return Err(format!("still holds {id}, which stays"));
    }
    let set = planner.job.set.as_ref();
    if container.is_namespace() && !planner.job.destroy && set.is_some_and(|set| set.namespace() == container.name) {
        return Err("holds the inventory of the set".into());
    }

    let namespace = if container.is_namespace() { container.name.clone() } else { String::new() };
    let query = Query { namespace, metadata_only: true, ..Query::default() };
    let lists = each(resources.clone(), |resource| planner.cluster.list(resource, &query).boxed()).await;
    let mut contents = Vec::new();
    for (resource, list) in resources.into_iter().zip(lists) {
        let list = list.map_err(|error| {
            format!("may hold {} that must stay, and they cannot be listed: {error}", resource.plural)
        })?;
        for object in &list.items {
            if let Some(why) = must_stay(planner, object).await {
                return Err(format!("holds {}, which {why}", Id::of(object)));
            }
            if set.is_none_or(|set| meta::label(object, ID_LABEL) != Some(set.id())) {
                contents.push(Id::of(object).reference(&resource.api_version()));
            }
        }
    }
    contents.sort_by_cached_key(ObjectRef::to_string);
    Ok(contents)
}

async fn must_stay(planner: &Planner, object: &Value) -> Option<String> {
    // What a controller made carries copies of its owner's marks, and goes with that owner.
    if object["metadata"].get("ownerReferences").is_some() || meta::is_terminating(object) {
        return None;
    }
    if meta::label(object, ID_LABEL).is_some_and(|id| planner.job.set.as_ref().map(SetName::id) != Some(id)) {
        return Some("is the inventory of another set".into());
    }
    let directives = Directives::of(object);
    if directives.keep || directives.hold {
        return Some("is marked to be kept".into());
    }
    planner.other_owner(object).await.map(|owner| format!("belongs to {owner}"))
}
