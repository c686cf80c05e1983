//! A kind, and the place where the API serves it.

use std::hash::{Hash, Hasher};

use capstan_object::split_api_version;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Text as one segment of a path, or one value of a query.
pub(crate) fn escape(text: &str) -> PercentEncode<'_> {
    utf8_percent_encode(text, RESERVED)
}

/// One version of a kind. Two are equal when their group, version and plural are.
#[derive(Clone, Debug, Default)]
pub struct Resource {
    /// The API group. Empty for the core group.
    pub group: String,
    /// The version, such as `v1`.
    pub version: String,
    /// The kind, such as `Deployment`.
    pub kind: String,
    /// The name in paths, such as `deployments`.
    pub plural: String,
    /// Whether objects live in a namespace.
    pub namespaced: bool,
    /// What the server can do with it. `None` unless discovery has said.
    pub verbs: Option<Vec<String>>,
    /// Its subresources, such as `status` and `scale`, as far as discovery has said.
    pub subresources: Vec<String>,
}

impl Resource {
    /// A resource that is known without discovery.
    pub fn new(api_version: &str, kind: &str, plural: &str, namespaced: bool) -> Self {
        let (group, version) = split_api_version(api_version);
        Self {
            group: group.into(),
            version: version.into(),
            kind: kind.into(),
            plural: plural.into(),
            namespaced,
            ..Self::default()
        }
    }

    /// The resource of Namespaces.
    pub fn namespaces() -> Self {
        Self::new("v1", "Namespace", "namespaces", false)
    }

    /// The resource of Secrets.
    pub fn secrets() -> Self {
        Self::new("v1", "Secret", "secrets", true)
    }

    /// The group and version, as in a manifest.
    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    /// The path of an object, or of the collection if `name` is empty. A cluster-scoped kind ignores `namespace`.
    pub fn path(&self, namespace: &str, name: &str) -> String {
        let mut segments = if self.group.is_empty() { vec!["api"] } else { vec!["apis", &self.group] };
        segments.push(&self.version);
        if self.namespaced && !namespace.is_empty() {
            segments.extend(["namespaces", namespace]);
        }
        segments.push(&self.plural);
        if !name.is_empty() {
            segments.push(name);
        }
        segments.into_iter().flat_map(|segment| ["/"].into_iter().chain(escape(segment))).collect()
    }

    /// Whether the server can do `verb`, such as `list` or `patch`.
    pub fn supports(&self, verb: &str) -> bool {
        self.verbs.as_ref().is_none_or(|verbs| verbs.iter().any(|known| known == verb))
    }

    /// Whether discovery has said that it has a subresource, such as `status`.
    pub fn has(&self, subresource: &str) -> bool {
        self.subresources.iter().any(|known| known == subresource)
    }

    fn key(&self) -> [&str; 3] {
        [&self.group, &self.version, &self.plural]
    }
}

impl PartialEq for Resource {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Resource {}

impl Hash for Resource {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_follow_scope_and_escape_names() {
        let roles = Resource::new("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles", false);
        assert_eq!(roles.path("shop", "a:b?c"), "/apis/rbac.authorization.k8s.io/v1/clusterroles/a%3Ab%3Fc");
        let pods = Resource::new("v1", "Pod", "pods", true);
        assert_eq!(pods.path("shop", ""), "/api/v1/namespaces/shop/pods");
        assert_eq!(pods.path("", ""), "/api/v1/pods");
    }
}
