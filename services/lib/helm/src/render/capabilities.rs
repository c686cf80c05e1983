//! `.Capabilities`: what a chart is told about the cluster.

use capstan_template::{Function, List, ListType, Object, Value, function};

use crate::{Error, Result};

/// The version of Kubernetes that helm assumes without a cluster, and that of helm.
const KUBERNETES: &str = "v1.36.0";
const HELM: &str = "v4.2.0";

/// The groups that helm assumes without a cluster, in its order.
const GROUPS: [(&str, &str); 22] = [
    ("admissionregistration.k8s.io", "v1 v1alpha1 v1beta1"),
    ("internal.apiserver.k8s.io", "v1alpha1"),
    ("apps", "v1 v1beta1 v1beta2"),
    ("authentication.k8s.io", "v1 v1alpha1 v1beta1"),
    ("authorization.k8s.io", "v1 v1beta1"),
    ("autoscaling", "v1 v2"),
    ("batch", "v1 v1beta1"),
    ("certificates.k8s.io", "v1 v1beta1 v1alpha1"),
    ("coordination.k8s.io", "v1alpha2 v1beta1 v1"),
    ("discovery.k8s.io", "v1 v1beta1"),
    ("events.k8s.io", "v1 v1beta1"),
    ("extensions", "v1beta1"),
    ("flowcontrol.apiserver.k8s.io", "v1 v1beta1 v1beta2 v1beta3"),
    ("networking.k8s.io", "v1 v1beta1"),
    ("node.k8s.io", "v1 v1alpha1 v1beta1"),
    ("policy", "v1 v1beta1"),
    ("rbac.authorization.k8s.io", "v1 v1beta1 v1alpha1"),
    ("resource.k8s.io", "v1 v1beta2 v1beta1 v1alpha3"),
    ("scheduling.k8s.io", "v1alpha2 v1beta1 v1"),
    ("storage.k8s.io", "v1beta1 v1 v1alpha1"),
    ("storagemigration.k8s.io", "v1beta1"),
    ("apiextensions.k8s.io", "v1beta1 v1"),
];

/// A cluster's version and APIs. The default is what helm assumes without one.
#[derive(Clone)]
pub struct Capabilities {
    /// Such as `apps/v1` and `apps/v1/Deployment`.
    pub api_versions: Vec<String>,
    pub(super) version: KubeVersion,
}

#[derive(Clone)]
pub(super) struct KubeVersion {
    pub full: String,
    /// Without what a vendor has added.
    pub plain: String,
}

impl Default for Capabilities {
    fn default() -> Self {
        let grouped =
            GROUPS.iter().flat_map(|(group, versions)| versions.split(' ').map(move |one| format!("{group}/{one}")));
        let version = KubeVersion { full: KUBERNETES.into(), plain: KUBERNETES.into() };
        Self { api_versions: std::iter::once("v1".into()).chain(grouped).collect(), version }
    }
}

impl Capabilities {
    /// Takes a version such as `1.34` or `v1.33.4-gke.1245000`.
    pub fn set_version(&mut self, text: &str) -> Result<()> {
        let bare = text.strip_prefix('v').unwrap_or(text);
        let numbers =
            bare[..bare.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(bare.len())].trim_end_matches('.');
        if !numbers.contains('.') || numbers.split('.').any(|number| number.parse::<u32>().is_err()) {
            return Err(Error::new(format!("{text:?} is not a version of Kubernetes, such as 1.34.3")));
        }
        self.version = KubeVersion { full: format!("v{bare}"), plain: format!("v{numbers}") };
        Ok(())
    }

    pub(super) fn to_value(&self) -> Value {
        let apis = List::new(&VERSION_SET, self.api_versions.iter().map(|version| version.as_str().into()).collect());
        Value::object(Seen {
            version: Value::object(self.version.clone()),
            apis: Value::List(apis),
            helm: Value::object(Build),
        })
    }
}

static VERSION_SET: ListType = ListType {
    name: "common.VersionSet",
    nil: false,
    methods: &[function("Has", "s", |_, a| {
        Ok(matches!(&a[0], Value::List(all) if all.iter().any(|known| known.text() == a[1].text())).into())
    })],
};

struct Seen {
    version: Value,
    apis: Value,
    helm: Value,
}

impl Object for Seen {
    fn type_name(&self) -> &'static str {
        "*common.Capabilities"
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("KubeVersion", self.version.clone()),
            ("APIVersions", self.apis.clone()),
            ("HelmVersion", self.helm.clone()),
        ]
    }
}

impl Object for KubeVersion {
    fn type_name(&self) -> &'static str {
        "common.KubeVersion"
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        let number = |index| self.plain[1..].split('.').nth(index).unwrap_or_default().into();
        let (full, plain) = (self.full.as_str().into(), self.plain.as_str().into());
        vec![("Version", full), ("normalizedVersion", plain), ("Major", number(0)), ("Minor", number(1))]
    }

    fn methods(&self) -> &'static [Function] {
        const METHODS: &[Function] = &[
            function("GitVersion", "", |_, a| Ok(a[0].as_object().map_or("", |own: &KubeVersion| &own.full).into())),
            function("String", "", |_, a| Ok(a[0].as_object().map_or("", |own: &KubeVersion| &own.plain).into())),
        ];
        METHODS
    }

    fn printed(&self) -> Option<String> {
        Some(self.plain.clone())
    }
}

struct Build;

/// Each field with its name in JSON and its value.
const BUILD: [(&str, &str, &str); 5] = [
    ("Version", "version", HELM),
    ("GitCommit", "git_commit", ""),
    ("GitTreeState", "git_tree_state", "clean"),
    ("GoVersion", "go_version", "go1.26.3"),
    ("KubeClientVersion", "kube_client_version", "v1.36"),
];

impl Object for Build {
    fn type_name(&self) -> &'static str {
        "version.BuildInfo"
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        BUILD.iter().map(|(name, _, value)| (*name, (*value).into())).collect()
    }

    fn json_name(&self, field: &'static str) -> &'static str {
        BUILD.iter().find(|(name, ..)| *name == field).map_or(field, |(_, json, _)| json)
    }
}
