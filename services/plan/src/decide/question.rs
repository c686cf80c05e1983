//! What a rule may still need to know, and the answers so far.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use capstan_kube::{
    ApiError, Resource,
    write::{WriteError, Written},
};
use capstan_object::{Id, Instruction, SetName, schema::Model};
use capstan_state::inventory::Inventory;
use parking_lot::RwLock;
use serde_json::Value;

use super::live::{Metadata, Reading};

/// A value, or the questions whose answers it depends on.
pub type Known<T> = Result<T, Vec<Question>>;

/// Each of the values, or the questions of all, so that they are asked together.
pub fn all<T>(values: impl IntoIterator<Item = Known<T>>) -> Known<Vec<T>> {
    let (mut known, mut questions) = (Vec::new(), Vec::new());
    for value in values {
        match value {
            Ok(value) => known.push(value),
            Err(more) => questions.extend(more),
        }
    }
    if questions.is_empty() { Ok(known) } else { Err(questions) }
}

/// Something to ask the cluster.
pub enum Question {
    Read(Read),
    DryRun(DryRun, States),
}

/// A read, whose answer serves every rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Read {
    /// One object. Each number is another reading of it.
    Object(Resource, Id, usize),
    Inventory(SetName),
    Schema(Resource),
    /// Whole objects.
    List(Collection),
    Metadata(Collection),
    /// Whether the caller may delete every object there.
    MayDelete(Collection),
}

/// The objects of a kind in a namespace, or in all if that is empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Collection {
    pub resource: Resource,
    pub namespace: String,
    /// A label selector.
    pub labels: String,
}

impl Collection {
    pub fn new(resource: &Resource, namespace: &str) -> Self {
        Self { resource: resource.clone(), namespace: namespace.into(), labels: String::new() }
    }
}

/// A request that the server judges and does not carry out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DryRun {
    pub request: Request,
    pub instruction: Instruction,
    pub attempt: Attempt,
}

/// What a dry run tries. A number is the index of a selected object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    /// The instruction's last request.
    Write(usize),
    /// A patch to the state that was merged here.
    Merged(usize),
    /// A create, although an object of the name exists.
    Create(usize),
    /// The delete of an object in an API version.
    Delete(Id, String),
}

/// Tells apart dry runs that are otherwise the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attempt {
    /// How often the object has been read again.
    pub number: usize,
    /// Whether passing faults are waited out.
    pub patient: bool,
}

/// The states that a dry run is made from.
#[derive(Default)]
pub struct States {
    pub live: Option<Arc<Value>>,
    pub merged: Option<Value>,
}

/// How a dry run ended. A delete gives nothing back, and a create may not.
pub type Outcome = Result<Option<Written>, WriteError>;

/// A list, or why there is none.
pub type Listed<T> = Result<Vec<T>, ApiError>;

/// Answers of one kind. Each is only ever added.
pub struct Table<K, V>(RwLock<HashMap<K, Arc<V>>>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<K: Eq + Hash, V> Table<K, V> {
    pub fn put(&self, key: K, value: V) -> Arc<V> {
        self.0.write().entry(key).or_insert_with(|| Arc::new(value)).clone()
    }

    pub(super) fn get(&self, key: &K) -> Option<Arc<V>> {
        self.0.read().get(key).cloned()
    }

    pub(super) fn ask(&self, key: K, read: impl FnOnce(K) -> Read) -> Known<Arc<V>> {
        self.get(&key).ok_or_else(|| vec![Question::Read(read(key))])
    }
}

type Tried = Vec<(DryRun, Arc<Outcome>)>;

/// The answers so far.
#[derive(Default)]
pub struct Answers {
    pub objects: Table<(Id, usize), Reading>,
    /// `None` for an inventory that cannot be read.
    pub inventories: Table<SetName, Option<Inventory>>,
    /// `None` for a kind whose schema the server does not publish.
    pub schemas: Table<Resource, Option<Model>>,
    pub lists: Table<Collection, Listed<Value>>,
    pub metadata: Table<Collection, Listed<Metadata>>,
    pub may_delete: Table<Collection, bool>,
    dry_runs: RwLock<HashMap<Request, Tried>>,
}

impl Answers {
    pub fn put_dry_run(&self, dry_run: DryRun, outcome: Outcome) {
        self.dry_runs.write().entry(dry_run.request.clone()).or_default().push((dry_run, Arc::new(outcome)));
    }

    /// Frees what the dry runs of a selected object gave, once it is decided.
    pub fn forget_dry_runs(&self, index: usize) {
        let mut dry_runs = self.dry_runs.write();
        let forgotten = [Request::Write(index), Request::Merged(index)].map(|request| dry_runs.remove(&request));
        drop(dry_runs);
        drop(forgotten);
    }

    pub(super) fn dry_run(&self, dry_run: DryRun, states: impl FnOnce() -> States) -> Known<Arc<Outcome>> {
        let find =
            |tried: &Tried| tried.iter().find(|(known, _)| *known == dry_run).map(|(_, outcome)| outcome.clone());
        let found = self.dry_runs.read().get(&dry_run.request).and_then(find);
        found.ok_or_else(|| vec![Question::DryRun(dry_run, states())])
    }
}
