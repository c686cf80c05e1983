//! Groups, versions and kinds, and the order in which kustomize puts them.

use capstan_yaml::Text;
use compact_str::format_compact;

use crate::tree::decode::record;

record! {
    /// A group, version and kind. As a filter, an empty part matches anything.
    #[derive(PartialEq, Eq, Hash)]
    Gvk { "group" => group: Text, "version" => version: Text, "kind" => kind: Text }
}

impl Gvk {
    pub(crate) fn new(api_version: &str, kind: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    pub(crate) fn api_version(&self) -> Text {
        if self.group.is_empty() { self.version.clone() } else { format_compact!("{}/{}", self.group, self.version) }
    }

    #[inline]
    pub(crate) fn selects(&self, other: &Self) -> bool {
        self.selects_as(other, &other.kind)
    }

    /// Whether this filter would match `other` if that had `kind`.
    #[inline]
    pub(crate) fn selects_as(&self, other: &Self, kind: &str) -> bool {
        (self.kind.is_empty() || self.kind == kind)
            && (self.group.is_empty() || self.group == other.group)
            && (self.version.is_empty() || self.version == other.version)
    }
}

#[rustfmt::skip]
const FIRST: &[&str] = &[
    "Namespace", "ResourceQuota", "StorageClass", "CustomResourceDefinition", "ServiceAccount", "PodSecurityPolicy",
    "Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "ConfigMap", "Secret", "Endpoints", "Service",
    "LimitRange", "PriorityClass", "PersistentVolume", "PersistentVolumeClaim", "Deployment", "StatefulSet", "CronJob",
    "PodDisruptionBudget",
];
const LAST: &[&str] = &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

pub(crate) fn or<'a>(text: &'a str, missing: &'a str) -> &'a str {
    if text.is_empty() { missing } else { text }
}

/// Kinds in `first` come before the others and kinds in `last` after. Within a rank, the core group is last.
pub(crate) fn rank<T: AsRef<str>>(gvk: &Gvk, first: &[T], last: &[T]) -> (isize, String) {
    let place = |kinds: &[T]| kinds.iter().rposition(|kind| kind.as_ref() == gvk.kind).map(|place| place as isize);
    let rank = place(last).map(|place| place + 1).or_else(|| Some(place(first)? - first.len() as isize)).unwrap_or(0);
    (rank, [or(&gvk.group, "~G"), or(&gvk.version, "~V"), or(&gvk.kind, "~K")].join("_"))
}

pub(crate) fn default_rank(gvk: &Gvk) -> (isize, String) {
    rank(gvk, FIRST, LAST)
}
