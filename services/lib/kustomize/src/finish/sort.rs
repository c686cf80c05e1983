//! The order of the output.

use capstan_yaml::Text;
use foldhash::HashMap;

use crate::{
    Error, Reorder,
    decode::record,
    error::Result,
    kustomization::Kustomization,
    resource::{Gvk, Resource},
    session::Session,
};

#[rustfmt::skip]
const FIRST: &[&str] = &[
    "Namespace", "ResourceQuota", "StorageClass", "CustomResourceDefinition", "ServiceAccount", "PodSecurityPolicy",
    "Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "ConfigMap", "Secret", "Endpoints", "Service",
    "LimitRange", "PriorityClass", "PersistentVolume", "PersistentVolumeClaim", "Deployment", "StatefulSet", "CronJob",
    "PodDisruptionBudget",
];
const LAST: &[&str] = &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

record! {
    SortOptions { "order" => order: Text, "legacySortOptions" => kinds: Option<KindOrder> }
    KindOrder { "orderFirst" => first: Vec<Text>, "orderLast" => last: Vec<Text> }
}

fn or<'a>(text: &'a str, missing: &'a str) -> &'a str {
    if text.is_empty() { missing } else { text }
}

/// Kinds in `first` come before the others and kinds in `last` after. Within a rank, the core group is last.
fn rank<T: AsRef<str>>(gvk: &Gvk, first: &[T], last: &[T]) -> (isize, String) {
    let place = |kinds: &[T]| kinds.iter().rposition(|kind| kind.as_ref() == gvk.kind).map(|place| place as isize);
    let rank = place(last).map(|place| place + 1).or_else(|| Some(place(first)? - first.len() as isize)).unwrap_or(0);
    (rank, [or(&gvk.group, "~G"), or(&gvk.version, "~V"), or(&gvk.kind, "~K")].join("_"))
}

pub(crate) fn default_rank(gvk: &Gvk) -> (isize, String) {
    rank(gvk, FIRST, LAST)
}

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
