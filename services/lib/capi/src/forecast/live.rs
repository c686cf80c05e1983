//! The management cluster before and after a plan, as far as it has been read.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use capstan_api::{Timestamp, inspect::v1::Reference};
use serde::Deserialize;
use serde_json::Value;

use crate::{CLUSTER_LABEL, Kind, Record, fields::Fields};

/// Past this many clusters, a selector does not name each.
const NAMED_CLUSTERS: usize = 20;

/// An object that a plan creates or updates.
#[derive(Clone, Copy)]
pub struct Edit<'a> {
    /// The live object.
    pub before: Option<&'a Value>,
    /// What it will be, in the same version.
    pub after: &'a Value,
    /// Whether `after` has the server's defaults.
    pub defaulted: bool,
}

/// The objects of one kind in one place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Need {
    /// The API group.
    pub group: String,
    /// The kind.
    pub kind: String,
    /// `None` for the newest of [`VERSIONS`](crate::VERSIONS), or else the server's choice.
    pub version: Option<String>,
    /// Empty for all.
    pub namespace: String,
    /// The clusters whose label they have. Empty for all objects.
    clusters: BTreeSet<String>,
}

impl Need {
    fn new(group: &str, kind: &str, namespace: &str) -> Self {
        Self { group: group.into(), kind: kind.into(), version: None, namespace: namespace.into(), clusters: [].into() }
    }

    /// The label selector for the list.
    pub fn selector(&self) -> String {
        match self.clusters.len() {
            0 => String::new(),
            1..=NAMED_CLUSTERS => format!("{CLUSTER_LABEL} in ({})", Vec::from_iter(self.clusters.clone()).join(",")),
            _ => CLUSTER_LABEL.into(),
        }
    }
}

/// The lists that have been read.
#[derive(Default)]
pub struct Live(HashMap<Need, Option<Vec<Known>>>);

impl Live {
    /// Answers a need. `None` says that the objects cannot be read.
    pub fn insert(&mut self, mut need: Need, objects: Option<Vec<Value>>) {
        let objects: Option<Vec<_>> = objects.map(|objects| objects.into_iter().filter_map(Known::new).collect());
        let clusters = std::mem::take(&mut need.clusters);
        if clusters.is_empty() {
            self.0.insert(need, objects);
            return;
        }
        let (readable, mut by_cluster) = (objects.is_some(), HashMap::<_, Vec<_>>::new());
        for known in objects.into_iter().flatten() {
            by_cluster.entry(known.record.cluster().unwrap_or_default().to_owned()).or_default().push(known);
        }
        for cluster in clusters {
            let objects = readable.then(|| by_cluster.remove(&cluster).unwrap_or_default());
            self.0.insert(Need { clusters: [cluster].into(), ..need.clone() }, objects);
        }
    }
}

/// An object, with what is read from it.
pub(super) struct Known {
    pub record: Record,
    pub value: Value,
}

impl Known {
    fn new(value: Value) -> Option<Self> {
        Some(Self { record: Record::deserialize(&value).ok()?, value })
    }

    pub fn name(&self) -> &str {
        &self.record.object.name
    }

    pub fn namespace(&self) -> &str {
        &self.record.object.namespace
    }

    pub fn fields(&self) -> Fields<'_> {
        Fields::new(&self.value["spec"], &Value::Null, self.record.object.api_version.ends_with("/v1beta2"))
    }

    pub fn replicas(&self) -> Option<i32> {
        self.record.object.replicas?.desired
    }

    pub fn is(&self, reference: &Reference) -> bool {
        let Reference { group, kind, namespace, name, .. } = reference;
        (self.name(), self.namespace(), &self.record.object.kind, self.record.group()) == (name, namespace, kind, group)
    }

    pub fn is_owned_by(&self, owner: &Self) -> bool {
        self.record
            .object
            .owner
            .as_ref()
            .is_some_and(|it| it.name == owner.name() && it.kind == owner.record.object.kind)
    }
}

/// An [`Edit`], read.
pub(super) struct Edited {
    /// Its place among the edits.
    pub place: usize,
    pub before: Option<Known>,
    pub after: Known,
    pub defaulted: bool,
}

/// Answers questions from what has been read, and notes what it could not answer.
pub(super) struct World<'a> {
    /// By group, kind, namespace and name.
    edits: BTreeMap<[String; 4], Edited>,
    live: &'a Live,
    pub now: Timestamp,
    needs: RefCell<BTreeMap<Need, BTreeSet<String>>>,
}

impl<'a> World<'a> {
    pub fn new(edits: &[Edit], live: &'a Live, now: Timestamp) -> Self {
        let read = |(place, edit): (usize, &Edit)| {
            let (before, after) = (edit.before.cloned().and_then(Known::new), Known::new(edit.after.clone())?);
            let key = [after.record.group(), &after.record.object.kind, after.namespace(), after.name()];
            Some((key.map(String::from), Edited { place, before, after, defaulted: edit.defaulted }))
        };
        Self { edits: edits.iter().enumerate().filter_map(read).collect(), live, now, needs: RefCell::default() }
    }

    pub fn edits(&self) -> impl Iterator<Item = &Edited> {
        self.edits.values()
    }

    pub fn edit(&self, group: &str, kind: &str, namespace: &str, name: &str) -> Option<&Edited> {
        self.edits.get(&[group, kind, namespace, name].map(String::from))
    }

    pub fn edit_of(&self, reference: &Reference) -> Option<&Edited> {
        self.edit(&reference.group, &reference.kind, &reference.namespace, &reference.name)
    }

    /// Every object of a kind in a namespace. `None` if they are not known.
    pub fn all(&self, group: &str, kind: &str, namespace: &str) -> Option<&'a [Known]> {
        self.list(Need::new(group, kind, namespace))
    }

    /// The Clusters of all namespaces, or of `namespace` for a caller who sees no more.
    pub fn clusters(&self, namespace: &str) -> Option<&'a [Known]> {
        let need = |namespace| Need::new(Kind::Cluster.group(), Kind::Cluster.name(), namespace);
        self.list(if matches!(self.live.0.get(&need("")), Some(None)) { need(namespace) } else { need("") })
    }

    /// The objects of a kind that are labelled as a cluster's.
    pub fn members(&self, group: &str, kind: &str, namespace: &str, cluster: &str) -> Option<&'a [Known]> {
        // A name goes into a selector, and no label can have one that would need escaping there.
        let plain = cluster.len() < 64 && cluster.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it));
        self.list(plain.then(|| Need { clusters: [cluster.into()].into(), ..Need::new(group, kind, namespace) })?)
    }

    pub fn own(&self, kind: Kind, namespace: &str, cluster: &str) -> Option<&'a [Known]> {
        self.members(kind.group(), kind.name(), namespace, cluster)
    }

    /// The live object, in `version` if that is given.
    pub fn before(&self, reference: &Reference, version: Option<&str>) -> Option<&Known> {
        let in_version = |it: &&Known| version.is_none_or(|version| version == version_of(it));
        self.edit_of(reference).and_then(|edit| edit.before.as_ref()).filter(in_version).or_else(|| {
            let need = Need::new(&reference.group, &reference.kind, &reference.namespace);
            self.list(Need { version: version.map(Into::into), ..need })?.iter().find(|known| known.is(reference))
        })
    }

    /// The object as the plan leaves it.
    pub fn after(&self, reference: &Reference) -> Option<&Known> {
        self.edit_of(reference).map(|edit| &edit.after).or_else(|| self.before(reference, None))
    }

    /// `None` if every question was answered. Those about the clusters of one namespace become one list.
    pub fn into_needs(self) -> Option<Vec<Need>> {
        let needs: Vec<_> = self.needs.take().into_iter().map(|(need, clusters)| Need { clusters, ..need }).collect();
        (!needs.is_empty()).then_some(needs)
    }

    fn list(&self, mut need: Need) -> Option<&'a [Known]> {
        if let Some(known) = self.live.0.get(&need) {
            return known.as_deref();
        }
        let clusters = std::mem::take(&mut need.clusters);
        self.needs.borrow_mut().entry(need).or_default().extend(clusters);
        None
    }
}

pub(super) fn version_of(known: &Known) -> &str {
    known.record.object.api_version.rsplit('/').next().unwrap_or_default()
}
