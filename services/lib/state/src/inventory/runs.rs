//! What a set remembers of things that must happen once, and of its last failure.
//!
//! These types are a part of format 1, in which each is optional. An inventory without them says what it always did:
//! every hook has run for its `source_digest`.

use std::collections::BTreeMap;

use capstan_object::{Id, Phase, group_of};
use serde::{Deserialize, Serialize};

/// What has run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Runs {
    /// What each hook has done since the whole source was last applied with success, by its [`key`].
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub hooks: BTreeMap<String, HookRecord>,
    /// The members that their TTL removes, by their [`key`].
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub expiring: BTreeMap<String, Expiring>,
    /// Set from a run that has failed until one succeeds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<FailedRun>,
    /// The set has been rolled back to its `source_digest`, so whatever `hooks` says, none is due for that source.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rolled_back: bool,
}

/// What one hook has done. Each text is the digest of a whole source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HookRecord {
    /// The source of the last successful apply that selected it.
    pub settled: Option<String>,
    /// The source for which it has last succeeded since then, in each phase.
    pub succeeded: BTreeMap<StoredPhase, String>,
    /// A run that has not been seen to succeed.
    pub begun: Option<Begun>,
}

/// A run of a hook. It is recorded before its object is made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Begun {
    /// When it runs.
    pub phase: StoredPhase,
    /// The digest of its source.
    pub source: String,
    /// The name of its object.
    pub name: String,
    /// The uid of the object that had the name before, or nothing. That one is not this run.
    pub replaces: String,
    /// Whether it has been seen to fail.
    pub failed: bool,
}

/// A [`Phase`], as it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum StoredPhase {
    Before,
    During,
    After,
    OnFailure,
    BeforeDestroy,
    AfterDestroy,
}

impl From<Phase> for StoredPhase {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::Before => Self::Before,
            Phase::During => Self::During,
            Phase::After => Self::After,
            Phase::OnFailure => Self::OnFailure,
            Phase::BeforeDestroy => Self::BeforeDestroy,
            Phase::AfterDestroy => Self::AfterDestroy,
        }
    }
}

/// A Job that has been made, and removes itself when it has finished.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Expiring {
    /// The digest of the manifest that it was made from. Empty once it has been seen to fail.
    pub manifest: String,
    /// The Unix time before which its TTL cannot have removed it, or 0.
    pub not_before: i64,
}

/// An apply or a destroy that did not succeed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FailedRun {
    /// The Unix time of its end.
    pub time: i64,
    /// Its first faults.
    pub failures: Vec<Failure>,
}

/// One fault of such a run. The kind is empty if it is about no object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[allow(missing_docs)]
pub struct Failure {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub hook: bool,
    pub message: String,
}

impl Failure {
    /// The object that it is about.
    pub fn id(&self) -> Id {
        Id::new(group_of(&self.api_version), &self.kind, &self.namespace, &self.name)
    }
}

/// What an object is recorded under. `ordinal` tells apart hooks of one `generateName`, and is otherwise 0.
pub fn key(Id { group, kind, namespace, name }: &Id, ordinal: usize) -> String {
    format!("{group}/{kind}/{namespace}/{name}/{ordinal}")
}
