//! What is done once, to the result of the top kustomization.

mod candidates;
mod hash;
mod references;
mod sort;
mod vars;

use capstan_yaml::Node;
pub(crate) use hash::add_hashes;

pub(crate) use sort::{SortOptions, default_rank};
pub(crate) use vars::{Var, Vars};

use crate::{
    Object,
    config::Config,
    decode::Pairs,
    edit::{flatten, is_blank},
    error::{Errors, Result},
    field_spec::FieldSpec,
    kustomization::Kustomization,
    layer::Layer,
    manifests,
    origin::{ORIGIN, TRANSFORMATIONS},
    past::is_internal,
    resource::{Gvk, Resource},
    session::Session,
    set::{BATCH, Set},
    transform::add_entries,
};

const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "kustomize-v5.8.1");

pub(crate) fn finish(
    layer: Layer,
    kustomization: &Kustomization,
    session: &Session<'_>,
) -> Result<Vec<Object>, Errors> {
    let Layer { mut set, config, vars, .. } = layer;
    let config = config.as_ref().unwrap_or_else(|| Config::builtin());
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
    let unwanted = |key: &str| match key {
        ORIGIN => !asked("originAnnotations"),
        TRANSFORMATIONS => !asked("transformerAnnotations"),
        _ => is_internal(key),
    };
    let mut objects =
        session.threads.map(resources.into_iter(), BATCH / 16, |resource| Some(release(resource, &unwanted)));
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

fn release(mut resource: Resource, unwanted: &impl Fn(&str) -> bool) -> Result<Object> {
    if resource.node.at(&["metadata", "annotations"]).is_some() {
        flatten(&mut resource.node, "annotations");
        if let Some(metadata) = resource.node.get_mut("metadata")
            && let Some(annotations) = metadata.get_mut("annotations")
        {
            annotations.as_map_mut().into_iter().for_each(|entries| entries.retain(|entry| !unwanted(&entry.key)));
            if is_blank(annotations) {
                metadata.remove("annotations");
            }
        }
    }
    resource.node.settle().map_err(|error| resource.unsettled(error).about(&resource.id))?;
    let Resource { node, location, unhashed_name, inputs, .. } = resource;
    Ok(Object { node, location, unhashed_name, inputs })
}
