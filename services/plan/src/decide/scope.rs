//! What is to be planned, and how.

use std::collections::HashSet;

use capstan_kustomize::LabelSelector;
use capstan_object::{Id, Mode, Path, SetName, meta};
use serde_json::Value;

use super::expected::Expected;

/// A request, checked.
#[derive(Default)]
pub struct Scope {
    pub set: Option<SetName>,
    pub run: Run,
    pub extent: Extent,
    pub method: Method,
    /// The namespace of objects that name none.
    pub namespace: String,
    /// Whether an object that names another namespace is an error.
    pub confined: bool,
    pub selector: Option<LabelSelector>,
    /// The mode of objects that do not ask for one.
    pub mode: Mode,
    pub rules: Vec<IgnoreRule>,
    pub consents: Consents,
    /// Whether the deletes come only once the rollouts of Cluster API are over.
    pub after_rollouts: bool,
    /// Set for a rollback, in which no hook runs: the members that have no manifest, and stay as they are.
    pub left_alone: Option<Vec<Id>>,
    /// Whether a failure of the apply would be rolled back.
    pub rollback_on_failure: bool,
    /// Whether the Namespaces that are needed and missing are made.
    pub creates_namespaces: bool,
    pub expected: Expected,
}

/// The kind of run that is planned.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Run {
    #[default]
    Apply,
    Destroy,
}

/// Which decisions are asked for.
#[derive(Default, PartialEq, Eq)]
pub enum Extent {
    #[default]
    Whole,
    /// Those about objects that have changed since a first plan.
    Only(HashSet<Id>),
    /// None: the removals of a first plan are judged again.
    Recheck,
}

/// How changes are found.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Method {
    /// By receipts, and by dry runs where those do not match.
    #[default]
    Receipts,
    /// By dry runs alone.
    Thorough,
    /// By receipts and schemas.
    ReadOnly,
}

/// The safe defaults that the caller lifts.
#[derive(Clone, Copy, Default)]
pub struct Consents {
    pub adopt: bool,
    pub force_conflicts: bool,
    pub recreate: bool,
    pub mass_prune: bool,
    pub data_loss: bool,
}

/// Fields to leave alone in the objects of a kind, a namespace and a name, each of which is empty for all.
#[derive(Default)]
pub struct IgnoreRule {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub paths: Vec<Path>,
    pub managers: Vec<String>,
}

impl IgnoreRule {
    pub fn covers(&self, id: &Id) -> bool {
        (self.kind.is_empty() || self.kind.eq_ignore_ascii_case(&id.kind))
            && (self.namespace.is_empty() || self.namespace == id.namespace)
            && (self.name.is_empty() || self.name == id.name)
    }
}

impl Scope {
    /// Whether the selector lets an object through.
    pub fn selects(&self, object: &Value) -> bool {
        self.selector.as_ref().is_none_or(|selector| selector.matches(|key| meta::label(object, key)))
    }

    /// Whether a decision about this object is asked for.
    pub fn asks_about(&self, id: &Id) -> bool {
        match &self.extent {
            Extent::Whole => true,
            Extent::Only(ids) => ids.contains(id),
            Extent::Recheck => false,
        }
    }

    /// Whether an ApplySet id is that of the set.
    pub fn is_own(&self, apply_set: &str) -> bool {
        self.set.as_ref().is_some_and(|set| set.id() == apply_set)
    }
}
