//! A ManifestSet as the API server has it.

pub mod status;
pub mod whole;

use std::collections::BTreeMap;

use capstan_api::{Error, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use self::status::Status;
use crate::Spec;

/// Its group and version.
pub const API_VERSION: &str = "capstan.dev/v1alpha1";
/// Its kind.
pub const KIND: &str = "ManifestSet";
/// The name of its resource.
pub const PLURAL: &str = "manifestsets";
/// The controller's finalizer.
pub const FINALIZER: &str = "capstan.dev/finalizer";
/// The annotation that approves a plan: `ID`, or `ID by USER`. One value has both, so no name outlasts its approval.
pub const APPROVE: &str = "capstan.dev/approve";
/// The annotation whose value names a request for a round. The status repeats it once that round is over.
pub const REQUEST: &str = "capstan.dev/request";

const BY: &str = " by ";

/// The value of [`APPROVE`] by which `user` approves the plan `id`.
pub fn approval(id: &str, user: &str) -> String {
    format!("{id}{BY}{user}")
}

/// Spec and status stay text until they are needed: that is small, and one that cannot be read spoils no list.
#[derive(Deserialize)]
pub struct ManifestSet {
    /// Its metadata.
    pub metadata: Metadata,
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
}

impl ManifestSet {
    /// Its spec.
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

/// What is needed of an object's metadata.
#[allow(missing_docs, reason = "the fields are those of Kubernetes")]
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub creation_timestamp: String,
    pub deletion_timestamp: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub finalizers: Vec<String>,
}

impl Metadata {
    /// Whether it only waits for its finalizers.
    pub fn is_deleted(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    /// The value of [`REQUEST`].
    pub fn request(&self) -> &str {
        self.annotations.get(REQUEST).map_or("", String::as_str)
    }

    /// Who has approved the plan `id`, if it is the approved one. Empty if the approval names nobody.
    pub fn approver(&self, id: &str) -> Option<&str> {
        let value = self.annotations.get(APPROVE)?.trim();
        let (approved, user) = value.split_once(BY).unwrap_or((value, ""));
        (approved == id).then_some(user)
    }

    /// Whether it has the controller's finalizer.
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
    fn an_approval_is_of_one_plan_and_may_name_a_user() {
        let approver = |value: &str| {
            let metadata = Metadata { annotations: [(APPROVE.into(), value.into())].into(), ..Metadata::default() };
            metadata.approver("1a").map(String::from)
        };
        assert_eq!(approver(" 1a\n").unwrap(), "");
        assert_eq!(approver(&approval("1a", "stand by me")).unwrap(), "stand by me");
        assert_eq!(approver("2b by 1a"), None);
    }

    #[test]
    fn what_the_first_release_stored_opens_whole() {
        let text = include_str!("../../../../../tests/fixtures/manifestsets-v1alpha1.json");
        let sets: Vec<ManifestSet> = serde_json::from_str(text).unwrap();
        for (set, stored) in sets.iter().zip(serde_json::from_str::<Vec<Value>>(text).unwrap()) {
            assert!(keeps(&json!(set.spec().unwrap()), &stored["spec"]), "{}", set.metadata.name);
            assert_eq!(json!(set.status()), stored["status"]);
        }
    }
}
