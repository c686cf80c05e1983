//! What a set remembers of its charts in its history, and after a rollback.

use std::collections::BTreeSet;

use super::memory::{Memory, Record};

/// The object that a generated value is in.
pub struct Holder<'a> {
    /// Its kind.
    pub kind: &'a str,
    /// Its namespace, or the release's if it is cluster-scoped.
    pub namespace: &'a str,
    name: &'a str,
}

impl<'a> Holder<'a> {
    fn of(record: &'a Record) -> Self {
        let (kind, rest) = record.name.object.split_once(' ').unwrap_or_default();
        let (namespace, name) = rest.split_once('/').unwrap_or_default();
        Self { kind, namespace, name }
    }

    /// Whether this can be its name, of which a part may be generated.
    pub fn is_named(&self, name: &str) -> bool {
        self.name.split_once('*').map_or(self.name == name, |(start, _)| name.starts_with(start))
    }
}

impl Memory {
    /// The same releases, with only the generated values of the objects that `keeps` accepts.
    pub fn narrowed(mut self, keeps: impl Fn(&Holder<'_>) -> bool) -> Self {
        self.gaps.retain(|record| keeps(&Holder::of(record)));
        self
    }

    /// The releases and the values of `earlier`. A value of a field that it says nothing of stays, so that it is the
    /// same when that field comes back.
    pub fn reverted_to(self, mut earlier: Self) -> Self {
        let field = |record: &Record| (record.name.object.clone(), record.name.field.clone());
        let reverted: BTreeSet<_> = earlier.gaps.iter().map(field).collect();
        earlier.gaps.extend(self.gaps.into_iter().filter(|record| !reverted.contains(&field(record))));
        earlier.gaps.sort_by(|a, b| a.name.cmp(&b.name));
        earlier
    }
}
