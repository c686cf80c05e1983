//! What is done once, to the result of the top kustomization.

mod candidates;
pub(crate) mod file_names;
mod references;
mod sort;
pub(crate) mod vars;

use capstan_yaml::Node;

use self::vars::Vars;
use crate::{
    error::{Errors, Result},
    kinds::{config::Config, field_spec::FieldSpec, gvk::Gvk},
    load::kustomization::Kustomization,
    objects::{
        lineage::is_internal,
        origin::{ORIGIN, TRANSFORMATIONS},
        resource::Resource,
        set::{BATCH, Set},
    },
    output::Object,
    parse::manifests,
    session::Session,
    transform::{fields::add_entries, hash::add_hashes},
    tree::{
        decode::Pairs,
        edit::{flatten, is_blank},
    },
};

const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "kustomize-v5.8.1");

pub(crate) fn finish(
    mut set: Set,
    config: &Config,
    vars: &Vars,
    kustomization: &Kustomization,
    session: &Session<'_>,
) -> Result<Vec<Object>, Errors> {
    let asked = |option: &str| kustomization.build_metadata.iter().any(|asked| asked == option);
    add_hashes(&mut set, session)?;
    session.checkpoint()?;
    let mut set = references::update(set, &config.references, &session.threads)?;
    vars.substitute(&mut set, &config.vars, session)?;
    drop_local(&mut set, session)?;
    set.check_unique()?;
    if asked("managedByLabel") {
        let label = Pairs(vec![(MANAGED_BY.0.into(), MANAGED_BY.1.into())]);
        add_entries(&mut set, session, &label, &[FieldSpec::new(Gvk::default(), "metadata/labels", true)])?;
    }
    session.checkpoint()?;
    let resources = set.into_items();
    let order = sort::order(&resources, kustomization, session)?;
    let is_dropped = |key: &str| match key {
        ORIGIN => !asked("originAnnotations"),
        TRANSFORMATIONS => !asked("transformerAnnotations"),
        _ => is_internal(key),
    };
    let mut objects =
        session.threads.map(resources.into_iter(), BATCH / 16, |resource| Some(release(resource, &is_dropped)));
    let mut errors = Errors::default();
    let objects = order.into_iter().filter_map(|place| errors.keep(objects[place].take()?)).collect();
    errors.or(objects)
}

/// Drops the objects that are there only as sources for others, and checks that the rest still have names.
fn drop_local(set: &mut Set, session: &Session<'_>) -> Result<(), Errors> {
    set.edit_all(session, |resource| {
        manifests::check(&resource.node).map_err(|error| error.at(&resource.location))?;
        if resource
            .node
            .at(&["metadata", "annotations", "config.kubernetes.io/local-config"])
            .is_some_and(|value| value.as_text() != Some("false"))
        {
            resource.node = Node::null();
        }
        Ok(())
    })
}

fn release(mut resource: Resource, is_dropped: &impl Fn(&str) -> bool) -> Result<Object> {
    if resource.node.at(&["metadata", "annotations"]).is_some() {
        flatten(&mut resource.node, "annotations");
        if let Some(metadata) = resource.node.get_mut("metadata")
            && let Some(annotations) = metadata.get_mut("annotations")
        {
            annotations.as_map_mut().into_iter().for_each(|entries| entries.retain(|entry| !is_dropped(&entry.key)));
            if is_blank(annotations) {
                metadata.remove("annotations");
            }
        }
    }
    resource.node.settle().map_err(|error| resource.unsettled(error).about(&resource.id))?;
    let Resource { node, location, unhashed_name, inputs, taint, .. } = resource;
    Ok(Object { node, location, unhashed_name, inputs, taint })
}
