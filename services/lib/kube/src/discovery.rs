//! Which kinds a cluster serves.

use std::collections::{BTreeMap, BTreeSet};

use capstan_object::split_api_version;

use crate::Resource;

/// The kinds that a cluster serves.
#[derive(Clone, Debug, Default)]
pub struct Discovery {
    /// By group and kind, the preferred version first.
    groups: BTreeMap<String, BTreeMap<String, Vec<Resource>>>,
    pub(crate) unavailable: BTreeSet<String>,
}

impl Discovery {
    /// The resource that serves a manifest's `apiVersion` and `kind`.
    pub fn find(&self, api_version: &str, kind: &str) -> Option<&Resource> {
        let (group, version) = split_api_version(api_version);
        self.versions(group, kind).iter().find(|resource| resource.version == version)
    }

    /// A kind in the version that the server prefers.
    pub fn preferred(&self, group: &str, kind: &str) -> Option<&Resource> {
        self.versions(group, kind).first()
    }

    /// The resource through which an object is read: in its own version if that is served, else in the preferred one.
    pub fn readable(&self, api_version: &str, kind: &str) -> Option<&Resource> {
        self.find(api_version, kind).or_else(|| self.preferred(split_api_version(api_version).0, kind))
    }

    /// A kind in every served version, the preferred one first.
    pub fn versions(&self, group: &str, kind: &str) -> &[Resource] {
        self.groups.get(group).and_then(|kinds| kinds.get(kind)).map_or(&[], Vec::as_slice)
    }

    /// Whether the server of a group does not answer, so that its kinds may be missing here.
    pub fn is_unavailable(&self, group: &str) -> bool {
        self.unavailable.contains(group)
    }

    /// The groups whose servers do not answer.
    pub fn unavailable(&self) -> impl Iterator<Item = &str> {
        self.unavailable.iter().map(String::as_str)
    }

    /// Every kind once, in its preferred version.
    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.groups.values().flat_map(BTreeMap::values).filter_map(|versions| versions.first())
    }

    /// Two resources can serve one version of a kind, as OpenShift's `templates` and its create-only
    /// `processedtemplates` do. The one that can do more of what an apply needs is the kind's.
    pub(crate) fn add(&mut self, resource: Resource) {
        let versions = self.groups.entry(resource.group.clone()).or_default().entry(resource.kind.clone()).or_default();
        let ability = |resource: &Resource| ["get", "patch", "list", "delete"].map(|verb| resource.supports(verb));
        match versions.iter_mut().find(|known| known.version == resource.version) {
            Some(known) if ability(&resource) > ability(known) => *known = resource,
            Some(_) => {}
            None => versions.push(resource),
        }
    }
}

/// Of two versions of a kind, the earlier is preferred.
impl FromIterator<Resource> for Discovery {
    fn from_iter<I: IntoIterator<Item = Resource>>(resources: I) -> Self {
        let mut discovery = Self::default();
        resources.into_iter().for_each(|resource| discovery.add(resource));
        discovery
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_two_resources_of_a_kind_the_one_that_can_be_read_and_written_wins() {
        let resource = |plural, verbs: &str| Resource {
            verbs: Some(verbs.split(' ').map(Into::into).collect()),
            ..Resource::new("template.openshift.io/v1", "Template", plural, true)
        };
        let (processed, stored) = (resource("processedtemplates", "create"), resource("templates", "create get patch"));
        for resources in [[processed.clone(), stored.clone()], [stored.clone(), processed]] {
            let discovery = Discovery::from_iter(resources);
            assert_eq!(discovery.versions("template.openshift.io", "Template"), std::slice::from_ref(&stored));
        }
    }
}
