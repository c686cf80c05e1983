//! The order of the output.

use foldhash::HashMap;

use crate::{
    error::{Error, Result},
    kinds::gvk::{Gvk, default_rank, or, rank},
    load::kustomization::Kustomization,
    objects::resource::Resource,
    options::Reorder,
    session::Session,
};

/// The places of `resources`, in the order in which they are printed.
pub(super) fn order(
    resources: &[Resource],
    kustomization: &Kustomization,
    session: &Session<'_>,
) -> Result<Vec<usize>> {
    let mut places: Vec<usize> = (0..resources.len()).collect();
    let kinds = match &kustomization.sort_options {
        None if session.options.reorder == Reorder::None => return Ok(places),
        None => None,
        Some(options) => match (options.order.as_str(), &options.kinds) {
            ("fifo", None) => return Ok(places),
            ("legacy", kinds) => kinds.as_ref(),
            _ => {
                let message = "sortOptions.order must be legacy or fifo, and only legacy takes legacySortOptions";
                return Err(Error::invalid(message).at(&kustomization.at(options.line)));
            }
        },
    };
    let mut ranks: HashMap<&Gvk, usize> = resources.iter().map(|resource| (&resource.id.gvk, 0)).collect();
    let mut gvks: Vec<&Gvk> = ranks.keys().copied().collect();
    let rivals = gvks.iter().filter(|gvk| gvk.kind == "Namespace").count() > 1;
    gvks.sort_by_cached_key(|gvk| {
        let (rank, text) = kinds.map_or_else(|| default_rank(gvk), |kinds| rank(gvk, &kinds.first, &kinds.last));
        (rank, !(rivals && gvk.kind == "Namespace" && gvk.group.is_empty()), text)
    });
    ranks.extend(gvks.into_iter().zip(0..));
    places.sort_by_cached_key(|&place| {
        let id = &resources[place].id;
        (ranks[&id.gvk], [or(&id.namespace, "~X"), "|", or(&id.name, "~N")].concat())
    });
    Ok(places)
}
