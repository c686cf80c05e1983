//! All that is known at one moment: the records by identity, what was looked for, and the time.

use std::collections::HashMap;

use capstan_api::{
    Timestamp,
    inspect::v1::{Presence, Reference},
};

use crate::record::Record;

/// Says why a reference leads to no record: `Absent` if its object would have been seen, and `Unspecified` if nobody looked.
pub type Coverage<'a> = &'a (dyn Fn(&Reference) -> Presence + Sync);

/// The group, kind, namespace and name.
pub(crate) type Key<'a> = [&'a str; 4];

pub(crate) struct Index<'a> {
    pub records: HashMap<Key<'a>, &'a Record>,
    pub coverage: Coverage<'a>,
    pub now: Timestamp,
}

pub(crate) fn key(record: &Record) -> Key<'_> {
    [record.group(), &record.object.kind, &record.object.namespace, &record.object.name]
}

impl<'a> Index<'a> {
    pub fn resolve(&self, reference: &'a Reference) -> Option<&'a Record> {
        let key: Key = [&reference.group, &reference.kind, &reference.namespace, &reference.name];
        self.records.get(&key).copied()
    }

    pub fn presence(&self, reference: &'a Reference) -> Presence {
        self.resolve(reference).map_or_else(|| (self.coverage)(reference), |_| Presence::Found)
    }
}
