//! The spec of a ManifestSet. The CRD in `deploy/controller` describes each field, and has the defaults.

use std::collections::{BTreeMap, HashMap};

use capstan_api::{Error, Result, apply::v1::HealthCheck, build::v1::Overrides, plan::v1::IgnoreRule};
use serde::Deserialize;

use crate::resource::ManifestSet;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub source: Source,
    pub target: Option<Target>,
    pub interval: String,
    pub timeout: String,
    pub suspend: bool,
    pub approval: Approval,
    pub deletion_policy: DeletionPolicy,
    pub service_account_name: String,
    pub user: String,
    pub wait: bool,
    pub health_checks: Vec<HealthCheck>,
    pub namespace: String,
    pub selector: String,
    pub force_conflicts: bool,
    pub adopt: bool,
    pub recreate: bool,
    pub allow_mass_prune: bool,
    pub allow_data_loss: bool,
    pub thorough: bool,
    pub mode: Mode,
    pub ignore: Vec<IgnoreRule>,
}

/// No field names a path on the server, a program, the server's credentials, or a Secret of another namespace.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Source {
    pub inline: String,
    pub files: BTreeMap<String, String>,
    pub url: String,
    pub flux: Option<FluxSource>,
    pub path: String,
    pub digest: String,
    pub plain_http: bool,
    pub credentials: Option<Credentials>,
    pub recursive: bool,
    pub build_as_flux: bool,
    pub enable_helm: bool,
    pub overrides: Option<Overrides>,
    pub variables: HashMap<String, String>,
    pub variables_from: Vec<VariableSource>,
    pub decryption_keys: Vec<SecretKey>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct FluxSource {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Credentials {
    pub username: String,
    pub secret_ref: SecretKey,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SecretKey {
    pub name: String,
    pub key: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct VariableSource {
    pub kind: String,
    pub name: String,
    pub optional: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Target {
    pub cluster: String,
    pub cluster_selector: String,
    pub parallel: u32,
    pub include_unwell: bool,
    pub set_namespace: String,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum Approval {
    #[default]
    Automatic,
    Manual,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum DeletionPolicy {
    #[default]
    Orphan,
    Destroy,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub enum Mode {
    #[default]
    ServerSideApply,
    MergePatch,
    StrategicMergePatch,
    AdditiveMergePatch,
    Replace,
    EnsureExists,
}

impl Spec {
    pub fn of(set: &ManifestSet) -> Result<Self> {
        // The parser's message can quote a value.
        serde_json::from_str(set.spec.as_ref().map_or("{}", |spec| spec.get()))
            .map_err(|_| Error::bad_request("this controller cannot read the spec: install the CRD of its version"))
    }
}
