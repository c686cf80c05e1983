//! Turns built manifests into objects that the cluster can place.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use capstan_api::{Fault, Reason, build::v1::Manifest};
use capstan_kube::{Discovery, Resource};
use capstan_object::{Desired, Id, group_of, meta};
use serde_json::Value;

use crate::decide::{
    expected::Expected,
    objects::{Objects, Resolved},
    scope::Scope,
};

/// The objects, and the faults of those that cannot be planned.
#[tracing::instrument(name = "plan.resolve", skip_all, fields(manifests = manifests.len()))]
pub fn resolve(manifests: &[Manifest], scope: &Scope, discovery: &Discovery) -> (Objects, Vec<Fault>) {
    let (mut objects, mut faults) = (Objects::default(), Vec::new());
    let defined = defined_resources(manifests, &scope.expected, discovery);
    let (mut namesakes, mut prefixes) = (HashMap::<Id, Vec<usize>>::new(), HashMap::<Id, usize>::new());
    let mut resources = HashMap::new();
    objects.reserve(manifests.len());
    for (position, manifest) in manifests.iter().enumerate() {
        let named = manifest.object.clone().unwrap_or_default();
        let blame = |fault: Fault| fault.about(named.clone()).at(manifest.origin.clone());
        let mut id = Id::from(&named);
        let served = discovery.find(&named.api_version, &named.kind);
        let resource = served.or_else(|| defined.find(&named.api_version, &named.kind));
        let any_version = resource.or_else(|| discovery.preferred(&id.group, &id.kind));
        if any_version.is_some_and(|resource| !resource.namespaced) {
            id.namespace.clear();
        } else if id.namespace.is_empty() {
            id.namespace.clone_from(&scope.namespace);
        }

        let desired = Desired::new(manifest, &id.namespace, scope.set.as_ref());
        if !id.name.is_empty() {
            objects.note(id.clone());
        }
        let desired = match desired {
            Ok(desired) => desired,
            Err(error) => {
                faults.extend(error.into_faults());
                continue;
            }
        };
        let mut ordinal = 0;
        if desired.has_generate_name() {
            ordinal = *prefixes.entry(desired.id.clone()).and_modify(|count| *count += 1).or_default();
        }
        if !scope.selects(&desired.body) {
            objects.leave_out(desired, ordinal);
            continue;
        }
        let Some(resource) = resource else {
            faults.push(blame(unknown_kind(&named.api_version, &named.kind, discovery)));
            continue;
        };
        if let Some(fault) = misplaced(&id, scope, manifest.free_namespace) {
            faults.push(blame(fault));
            continue;
        }
        if !id.name.is_empty() {
            let indices = namesakes.entry(id).or_default();
            let mut others = indices.iter().map(|&index| &objects.selected[index].desired);
            // Files that each bring the same Namespace are common, and leave no doubt.
            if others.clone().any(|other| other.body == desired.body) {
                continue;
            }
            if let Some(other) = others.find(|other| collide(other, &desired)) {
                let place = other.origin.clone().unwrap_or_default();
                let message = format!("is in the source twice, with different content; the other is at {place}");
                faults.push(blame(Fault::new(Reason::InvalidSource, message)));
                continue;
            }
            indices.push(objects.selected.len());
        }
        let resource = resources.entry(resource).or_insert_with(|| Arc::new(resource.clone())).clone();
        objects.select(Resolved { ordinal, ..Resolved::new(position, desired, resource, served.is_some()) });
    }
    scope.left_alone.iter().flatten().for_each(|id| objects.note(id.clone()));
    objects.faulty = !faults.is_empty();
    (objects, faults)
}

/// Whether two objects of one identity would be written at the same point of an apply. As in Helm, a hook may have the
/// name of a member, or of a hook for other events.
fn collide(one: &Desired, other: &Desired) -> bool {
    match (&one.directives.hook, &other.directives.hook) {
        (Some(one), Some(other)) => one.meets(other),
        (one, other) => one.is_none() && other.is_none(),
    }
}

/// The resources that the CRDs of the source and of its dependencies bring, if the cluster lacks a kind of the source.
fn defined_resources(manifests: &[Manifest], expected: &Expected, discovery: &Discovery) -> Discovery {
    let named = || manifests.iter().filter_map(|manifest| Some((manifest, manifest.object.as_ref()?)));
    let lacking = named().filter(|(_, object)| discovery.find(&object.api_version, &object.kind).is_none());
    let lacking: HashSet<_> = lacking.map(|(_, object)| format!("{}/{}", object.api_version, object.kind)).collect();
    if lacking.is_empty() {
        return Discovery::default();
    }
    let definitions = named().filter(|(_, object)| Id::from(*object).is_crd());
    let definitions = definitions.filter_map(|(manifest, _)| serde_json::from_str::<Value>(&manifest.text).ok());
    let resources = |definition: &Value| -> Vec<Resource> {
        let (spec, text) = (&definition["spec"], |value: &Value| value.as_str().unwrap_or_default().to_owned());
        let resource = |version: &Value| Resource {
            group: text(&spec["group"]),
            version: text(&version["name"]),
            kind: text(&spec["names"]["kind"]),
            plural: text(&spec["names"]["plural"]),
            namespaced: spec["scope"] != "Cluster",
            subresources: version["subresources"].as_object().into_iter().flat_map(|map| map.keys().cloned()).collect(),
            verbs: None,
        };
        meta::items(&spec["versions"]).iter().filter(|version| version["served"] == true).map(resource).collect()
    };
    definitions.flat_map(|own| resources(&own)).chain(expected.serving(&lacking).flat_map(resources)).collect()
}

fn misplaced(id: &Id, scope: &Scope, is_free: bool) -> Option<Fault> {
    let asked = &scope.namespace;
    if scope.confined && !is_free && !id.namespace.is_empty() && id.namespace != *asked {
        let fault = Fault::new(Reason::InvalidObject, format!("is not in the namespace {asked:?} that was asked for"));
        return Some(fault.in_field("metadata.namespace").with_hint("drop -n, or the object's own namespace"));
    }
    let set = scope
        .set
        .as_ref()
        .filter(|set| id.is_secret() && id.namespace == set.namespace() && id.name == set.parent())?;
    Some(Fault::new(Reason::InvalidObject, format!("has the name of the inventory of the set {set}")))
}

fn unknown_kind(api_version: &str, kind: &str, discovery: &Discovery) -> Fault {
    let group = group_of(api_version);
    if discovery.is_unavailable(group) {
        let fault = Fault::new(Reason::Unavailable, format!("the API group {group} does not answer"));
        return fault.with_hint("look at the backend of its APIService");
    }
    let fault = Fault::new(Reason::UnknownKind, format!("the cluster has no kind {kind} in {api_version}"));
    let distance = |resource: &Resource| strsim::osa_distance(&resource.kind.to_lowercase(), &kind.to_lowercase());
    let near = discovery.resources().filter(|resource| distance(resource) <= (kind.len() / 4).min(2));
    match near.min_by_key(|resource| (distance(resource), resource.group != group, resource.api_version())) {
        Some(near) => fault.with_hint(format!("it has {} in {}", near.kind, near.api_version())),
        None => fault.with_hint("install its CRD first, or add the CRD to the source"),
    }
}
