//! A ManifestSet as the API server has it.

#[cfg(test)]
mod crd;
pub mod status;

use std::collections::BTreeMap;

use capstan_api::{Error, Result};
use capstan_kube::Resource;
pub use capstan_spec as spec;
use serde::Deserialize;
use serde_json::value::RawValue;

use self::{spec::Spec, status::Status};

pub const API_VERSION: &str = "capstan.dev/v1alpha1";
pub const KIND: &str = "ManifestSet";
pub const FINALIZER: &str = "capstan.dev/finalizer";
/// The annotation whose value is the id of the approved plan.
pub const APPROVE: &str = "capstan.dev/approve";
/// The annotation whose value names a request for a round. The status repeats it once that round is over.
pub const REQUEST: &str = "capstan.dev/request";

pub fn manifest_sets() -> Resource {
    Resource::new(API_VERSION, KIND, "manifestsets", true)
}

/// Spec and status stay text until they are needed: that is small, and one that cannot be read spoils no list.
#[derive(Deserialize)]
pub struct ManifestSet {
    pub metadata: Metadata,
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
}

impl ManifestSet {
    pub fn spec(&self) -> Result<Spec> {
        // The parser's message can quote a value.
        serde_json::from_str(self.spec.as_ref().map_or("{}", |spec| spec.get()))
            .map_err(|_| Error::bad_request("this controller cannot read the spec: install the CRD of its version"))
    }

    /// One that cannot be read is as good as none.
    pub fn status(&self) -> Status {
        self.status.as_ref().and_then(|status| serde_json::from_str(status.get()).ok()).unwrap_or_default()
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub deletion_timestamp: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub finalizers: Vec<String>,
}

impl Metadata {
    pub fn is_deleted(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    pub fn request(&self) -> &str {
        self.annotations.get(REQUEST).map_or("", String::as_str)
    }

    pub fn has_finalizer(&self) -> bool {
        self.finalizers.iter().any(|finalizer| finalizer == FINALIZER)
    }

    /// Whether what a round is doing for `earlier` is out of date.
    pub fn supersedes(&self, earlier: &Self) -> bool {
        self.generation != earlier.generation || self.is_deleted() != earlier.is_deleted()
    }

    /// Whether a round is due. Writes of the status and the finalizer change none of this.
    pub fn differs_from(&self, earlier: &Self) -> bool {
        self.supersedes(earlier) || self.labels != earlier.labels || self.annotations != earlier.annotations
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Whether `read` has all of `stored`. It may also spell out what that leaves empty.
    fn keeps(read: &Value, stored: &Value) -> bool {
        match (read, stored) {
            (_, Value::Object(fields)) => fields.iter().all(|(key, field)| keeps(&read[key], field)),
            (Value::Array(read), Value::Array(stored)) => {
                read.len() == stored.len() && read.iter().zip(stored).all(|(read, stored)| keeps(read, stored))
            }
            _ => read == stored,
        }
    }

    #[test]
    fn what_the_first_release_stored_opens_whole() {
        let text = include_str!("../../../../tests/fixtures/manifestsets-v1alpha1.json");
        let sets: Vec<ManifestSet> = serde_json::from_str(text).unwrap();
        for (set, stored) in sets.iter().zip(serde_json::from_str::<Vec<Value>>(text).unwrap()) {
            assert!(keeps(&json!(set.spec().unwrap()), &stored["spec"]), "{}", set.metadata.name);
            assert_eq!(json!(set.status()), stored["status"]);
        }
    }
}
