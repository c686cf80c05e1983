//! What an inventory holds.

use capstan_api::build::v1::Manifest;
use capstan_object::Id;

/// What is known about one member.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// The version in which it was last applied.
    pub api_version: String,
    /// What it is to the set.
    pub role: Role,
}

/// What a member is to its set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// An object that is to exist.
    Object {
        /// That of its last apply. Having none only costs the next plan a dry run.
        receipt: Option<String>,
    },
    /// A hook. Those come and go, so they have no part in a set's status.
    Hook,
}

impl Member {
    /// The receipt of its last apply.
    pub fn receipt(&self) -> Option<&str> {
        match &self.role {
            Role::Object { receipt } => receipt.as_deref(),
            Role::Hook => None,
        }
    }

    /// Whether it is a hook.
    pub fn is_hook(&self) -> bool {
        self.role == Role::Hook
    }
}

/// The manifest of a hook that runs on destroy. It has no `Debug`, since it can hold Secret values.
#[derive(Clone, PartialEq, Eq)]
pub struct DestroyHook {
    /// The identity, as the source gives it.
    pub id: Id,
    /// Its `apiVersion`.
    pub api_version: String,
    /// The object as JSON.
    pub text: String,
    /// For a generated ConfigMap or Secret, its name without the hash suffix.
    pub generated_name: String,
    /// The fields whose values stay masked.
    pub sensitive_fields: Vec<String>,
}

impl From<&Manifest> for DestroyHook {
    fn from(manifest: &Manifest) -> Self {
        let Manifest { object, text, generated_name, sensitive_fields, .. } = manifest.clone();
        let object = object.unwrap_or_default();
        Self { id: Id::from(&object), api_version: object.api_version, text, generated_name, sensitive_fields }
    }
}

impl From<&DestroyHook> for Manifest {
    fn from(hook: &DestroyHook) -> Self {
        let DestroyHook { id, api_version, text, generated_name, sensitive_fields } = hook.clone();
        Self { object: Some(id.reference(&api_version)), text, generated_name, sensitive_fields, ..Self::default() }
    }
}
