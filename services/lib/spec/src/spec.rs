//! The spec of a ManifestSet, as it is stored. The doc comments of its fields describe them in the CRD, and in the
//! project file's JSON Schema.
//!
//! No type here is a contract's, so that an edit of a contract cannot change what is stored.

#![allow(missing_docs, reason = "each doc comment here becomes a description in the schemas")]

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
};

use capstan_api::{Error, Fault, Reason};
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["source"], "not" = {"required": ["serviceAccountName", "user"]}))]
pub struct Spec {
    /// Where the manifests come from. Give one of inline, files, url and flux.
    pub source: Source,
    /// Cluster API Clusters of the ManifestSet's namespace. Without it, this cluster.
    pub target: Option<Target>,
    /// The sets that must be ready before this one is applied.
    #[schemars(length(max = 100))]
    pub depends_on: Vec<Dependency>,
    /// The longest time between two rounds, from 1s to 168h.
    #[serde(default = "five_minutes")]
    #[schemars(transform = duration)]
    pub interval: String,
    /// How long the build may take, and the apply to one cluster.
    #[serde(default = "five_minutes")]
    #[schemars(transform = duration)]
    pub timeout: String,
    /// Neither apply nor destroy.
    pub suspend: bool,
    /// With Manual, a plan waits in the status until the annotation capstan.dev/approve has its id.
    pub approval: Approval,
    /// What happens to the members when the ManifestSet is deleted.
    pub deletion_policy: DeletionPolicy,
    /// Act as this ServiceAccount, if the controller has --allow-any-service-account.
    pub service_account_name: String,
    /// Act as this user, if the controller has --allow-any-user.
    pub user: String,
    /// Be ready only once every member is healthy.
    pub wait: bool,
    /// Put back the last good revision if an apply fails after it has written. It implies wait.
    pub rollback_on_failure: bool,
    /// How many revisions the set's history keeps. At first ten.
    #[schemars(range(max = 100))]
    pub history_limit: Option<u32>,
    /// Lets a push start a round.
    pub receiver: Option<Receiver>,
    /// Who is told how the rounds end.
    #[schemars(length(max = 10))]
    pub notify: Vec<Destination>,
    /// CEL expressions that replace the built-in health rules for their kinds.
    pub health_checks: Vec<HealthCheck>,
    /// The namespace of objects that name none. An object that names another is an error.
    pub namespace: String,
    /// Make the Namespaces that are needed and missing. They are no members, so they are never deleted.
    pub create_namespace: bool,
    /// A label selector that narrows the source and pruning.
    pub selector: String,
    /// Take fields that another controller owns.
    pub force_conflicts: bool,
    /// Take objects of another set or tool.
    pub adopt: bool,
    /// Replace an object to change an immutable field.
    pub recreate: bool,
    /// Prune every member, or more than half and more than five.
    pub allow_mass_prune: bool,
    /// Delete Namespaces, CRDs, volumes, claims and Clusters.
    pub allow_data_loss: bool,
    /// Dry-run every object in every round.
    pub thorough: bool,
    /// How to write the objects that do not ask for a mode.
    pub mode: Option<Mode>,
    /// Fields of existing objects to leave alone.
    pub ignore: Vec<IgnoreRule>,
}

/// Inline manifests and variables can hold Secret values.
impl fmt::Debug for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spec").finish_non_exhaustive()
    }
}

// No field names a path on the server, a program, the server's credentials, or a Secret of another namespace.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "[has(self.inline), has(self.files), has(self.url), has(self.flux)].exists_one(it, it)",
    "message": "give one of inline, files, url and flux",
}]))]
pub struct Source {
    /// YAML or JSON documents.
    #[schemars(length(min = 1))]
    pub inline: String,
    /// A tree of files by path, such as a kustomization.
    #[schemars(extend("minProperties" = 1))]
    pub files: BTreeMap<String, String>,
    /// A manifest or a tar.gz over HTTP, a git repository in kustomize's notation, or oci://.
    #[schemars(length(min = 1))]
    pub url: String,
    /// A Flux source object, whose artifact is built as Flux builds it.
    pub flux: Option<FluxSource>,
    /// The kustomization or directory or file in the tree.
    pub path: String,
    /// What the download must hash to, as sha256:HEX.
    pub digest: String,
    /// A range of semantic versions, such as 1.x. The newest tag in it is taken, of the git or OCI repository at url.
    pub tag_range: String,
    /// Who must have signed the git commit, OCI artifact or OCI chart at url.
    pub verify: Option<Verify>,
    /// Reach an OCI registry without TLS.
    pub plain_http: bool,
    /// What to show to the host of url.
    pub credentials: Option<Credentials>,
    /// Read the subdirectories of a plain directory too.
    pub recursive: bool,
    /// Build any tree as Flux does.
    pub build_as_flux: bool,
    /// Render a kustomization's helmCharts.
    pub enable_helm: bool,
    /// The release and the values of a source that is a Helm chart.
    pub chart: Option<Chart>,
    /// Changes to the top kustomization.
    pub overrides: Option<Overrides>,
    /// Values to substitute, as Flux does. They win over variablesFrom.
    pub variables: HashMap<String, String>,
    /// Objects of the ManifestSet's namespace that hold variables. A later one wins.
    #[schemars(length(max = 100))]
    pub variables_from: Vec<VariableSource>,
    /// A variable that is not defined is empty, and no error, as in kustomize-controller before 1.9.
    pub lenient_variables: bool,
    /// Secrets that hold age identities for SOPS files.
    #[schemars(length(max = 100))]
    pub decryption_keys: Vec<SecretKey>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Dependency {
    /// The name of a ManifestSet, or in a project file of an entry.
    #[schemars(length(min = 1))]
    pub name: String,
    /// By default this ManifestSet's.
    #[serde(default)]
    pub namespace: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct FluxSource {
    pub kind: FluxKind,
    /// By default the ManifestSet's.
    #[serde(default)]
    pub namespace: String,
    #[schemars(length(min = 1))]
    pub name: String,
}

impl FluxSource {
    pub const GROUP: &str = "source.toolkit.fluxcd.io";
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub enum FluxKind {
    GitRepository,
    #[serde(rename = "OCIRepository")]
    OciRepository,
    Bucket,
}

impl FluxKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::GitRepository => "GitRepository",
            Self::OciRepository => "OCIRepository",
            Self::Bucket => "Bucket",
        }
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Credentials {
    /// Makes the value of secretRef.key a password.
    #[serde(default)]
    pub username: String,
    pub secret_ref: SecretKey,
}

/// A Secret of the ManifestSet's namespace.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct SecretKey {
    #[schemars(length(min = 1))]
    pub name: String,
    /// The one key to read. By default all that Flux would.
    #[serde(default)]
    pub key: String,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Overrides {
    /// Moves every namespaced object there.
    pub namespace: String,
    pub name_prefix: String,
    pub name_suffix: String,
    /// NAME:TAG or NAME=NEW_NAME[:TAG].
    pub images: Vec<String>,
    pub labels: HashMap<String, String>,
    pub annotations: HashMap<String, String>,
    /// They come after the kustomization's own.
    pub patches: Vec<Patch>,
    /// Directories of kustomize components, relative to path. They come after the kustomization's own.
    pub components: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Patch {
    /// A strategic merge patch or a JSON patch.
    #[schemars(length(min = 1))]
    pub patch: String,
    /// The objects to patch, as in a kustomization. A strategic merge patch without one names its object itself.
    #[serde(default)]
    pub target: Option<PatchTarget>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PatchTarget {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub name: String,
    pub namespace: String,
    pub label_selector: String,
    pub annotation_selector: String,
}

// One that is given but empty stays a demand for a signature, which no key then meets.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Verify {
    /// Public keys in PEM, as in cosign.pub.
    pub cosign_keys: Vec<String>,
    /// Lines as in git's gpg.ssh.allowedSignersFile, or SSH public keys.
    pub allowed_signers: String,
    /// Secrets that hold more of either: in allowed_signers, and in every key that ends in .pub.
    #[schemars(length(max = 100))]
    pub keys_from: Vec<SecretKey>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Receiver {
    /// Its key token holds what a push is signed with, or shows. Pushes go to /push/NAMESPACE/NAME of this Secret.
    pub secret_ref: SecretName,
}

/// A Secret of the ManifestSet's namespace.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct SecretName {
    #[schemars(length(min = 1))]
    pub name: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Destination {
    /// Slack and Webhook get messages. GitHub and GitLab get a status for each commit.
    pub r#type: DestinationType,
    /// Its key address holds the URL of a webhook, and its key token what signs or authorizes.
    pub secret_ref: SecretName,
    /// What Slack or a webhook is told of. By default all.
    #[serde(default)]
    pub events: Vec<Occasion>,
    /// The Slack channel that a bot's token posts to.
    #[serde(default)]
    pub channel: String,
    /// The URL of the repository at GitHub or GitLab. By default that of the source.
    #[serde(default)]
    pub repository: String,
    /// The root of their REST API. By default it follows from the repository's host.
    #[serde(default)]
    pub api_url: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum DestinationType {
    Slack,
    Webhook,
    GitHub,
    GitLab,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Occasion {
    Failure,
    Recovery,
    AwaitingApproval,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Chart {
    /// The chart's name in the repository at url. Leave it out if the source is the chart itself.
    pub name: String,
    /// A version or a range, in a repository or a registry. By default the newest.
    pub version: String,
    /// The release's name. By default the set's.
    pub release: String,
    /// What is set over the chart's own values. It wins over valuesFrom.
    #[schemars(schema_with = "any_object")]
    pub values: Option<serde_json::Map<String, serde_json::Value>>,
    /// Objects of the ManifestSet's namespace that hold values. A later one wins.
    #[schemars(length(max = 100))]
    pub values_from: Vec<ValuesSource>,
    /// Leave out the files in crds/.
    pub skip_crds: bool,
    /// Do not check the values against the chart's schema.
    pub skip_schema: bool,
}

fn any_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ValuesSource {
    pub kind: VariableKind,
    #[schemars(length(min = 1))]
    pub name: String,
    /// The key in its data. By default values.yaml.
    #[serde(default)]
    pub key: String,
    /// The one value that the key holds, such as auth.password. Without it, the key holds YAML.
    #[serde(default)]
    pub target_path: String,
    #[serde(default)]
    pub optional: bool,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct VariableSource {
    pub kind: VariableKind,
    #[schemars(length(min = 1))]
    pub name: String,
    #[serde(default)]
    pub optional: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub enum VariableKind {
    ConfigMap,
    Secret,
}

impl VariableKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::ConfigMap => "ConfigMap",
            Self::Secret => "Secret",
        }
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.cluster) != has(self.clusterSelector)",
    "message": "give one of cluster and clusterSelector",
}]))]
pub struct Target {
    /// The name of one Cluster.
    #[schemars(length(min = 1))]
    pub cluster: String,
    /// A label selector, as kubectl's -l.
    #[schemars(length(min = 1))]
    pub cluster_selector: String,
    /// How many clusters to change at once, after the first.
    #[schemars(range(min = 1, max = 64))]
    pub parallel: u32,
    /// Do not skip those that are progressing or degraded.
    pub include_unwell: bool,
    /// The namespace there of the set's inventory, and of objects that name none.
    #[schemars(length(min = 1))]
    pub set_namespace: String,
}

impl Default for Target {
    fn default() -> Self {
        let (cluster, cluster_selector, include_unwell) = Default::default();
        Self { cluster, cluster_selector, parallel: 3, include_unwell, set_namespace: "default".into() }
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HealthCheck {
    pub api_version: String,
    #[serde(default)]
    pub kind: String,
    #[serde(default)]
    pub in_progress: String,
    #[serde(default)]
    pub failed: String,
    pub current: String,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct IgnoreRule {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub paths: Vec<String>,
    pub managers: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Approval {
    #[default]
    Automatic,
    Manual,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DeletionPolicy {
    #[default]
    Orphan,
    Destroy,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Mode {
    #[default]
    ServerSideApply,
    MergePatch,
    StrategicMergePatch,
    AdditiveMergePatch,
    Replace,
    EnsureExists,
}

fn five_minutes() -> String {
    "5m".into()
}

fn duration(schema: &mut Schema) {
    let rule = "duration(self) >= duration('1s') && duration(self) <= duration('168h')";
    schema.insert("pattern".into(), json!("^([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?$"));
    schema.insert("x-kubernetes-validations".into(), json!([{"rule": rule, "message": "must be from 1s to 168h"}]));
}

/// A fault in one field of the spec.
pub fn invalid(field: &str, message: &str) -> Error {
    Fault::new(Reason::InvalidRequest, message).in_field(field).into()
}
