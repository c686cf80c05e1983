//! All that is known while decisions are made.

use std::{collections::HashSet, sync::Arc};

use capstan_kube::{Discovery, Resource};
use capstan_object::{Id, SetName, schema::Model};
use capstan_state::inventory::{Inventory, Member};
use serde_json::Value;

use super::{
    live::{LiveObjects, Metadata, Reading},
    objects::Objects,
    question::{Answers, Collection, Known, Listed, Read, Table},
    scope::Scope,
};

/// What every plan reads first, and the answers to what its rules have asked since.
#[derive(Default)]
pub struct Snapshot {
    pub scope: Scope,
    pub discovery: Arc<Discovery>,
    pub inventory: Inventory,
    pub objects: Objects,
    /// The members, and the objects of the source that a decision is asked about.
    pub live: LiveObjects,
    /// The Namespaces that this apply, or one that it depends on, makes. Nothing in them can be dry-run.
    pub new_namespaces: HashSet<String>,
    /// The Unix time.
    pub now: i64,
    pub answers: Answers,
    /// The schemas of the CRDs in the source, as far as they have been parsed.
    pub defined: Table<Resource, Option<Model>>,
}

impl Snapshot {
    /// The members that are not in the source.
    pub fn departed(&self) -> impl Iterator<Item = (&Id, &Member)> {
        self.inventory.members.iter().filter(|(id, _)| !self.objects.contains(id))
    }

    /// An object that the first reads may have missed. A higher `number` reads it again.
    pub(super) fn read(&self, resource: &Resource, id: &Id, number: usize) -> Known<Reading> {
        let read = |(id, number)| Read::Object(resource.clone(), id, number);
        Ok(Reading::clone(&*self.answers.objects.ask((id.clone(), number), read)?))
    }

    pub(super) fn inventory_of(&self, set: SetName) -> Known<Arc<Option<Inventory>>> {
        self.answers.inventories.ask(set, Read::Inventory)
    }

    /// The schema that the server publishes.
    pub(super) fn schema(&self, resource: &Resource) -> Known<Option<Model>> {
        Ok(Option::clone(&*self.answers.schemas.ask(resource.clone(), Read::Schema)?))
    }

    pub(super) fn list(&self, resource: &Resource, namespace: &str) -> Known<Arc<Listed<Value>>> {
        self.list_labelled(resource, namespace, String::new())
    }

    pub(super) fn list_labelled(
        &self,
        resource: &Resource,
        namespace: &str,
        labels: String,
    ) -> Known<Arc<Listed<Value>>> {
        self.answers.lists.ask(Collection { labels, ..Collection::new(resource, namespace) }, Read::List)
    }

    pub(super) fn list_metadata(&self, resource: &Resource, namespace: &str) -> Known<Arc<Listed<Metadata>>> {
        self.answers.metadata.ask(Collection::new(resource, namespace), Read::Metadata)
    }

    pub(super) fn may_delete(&self, resource: &Resource, namespace: &str) -> Known<bool> {
        Ok(*self.answers.may_delete.ask(Collection::new(resource, namespace), Read::MayDelete)?)
    }

    /// Whether a namespace is known to be missing, and nothing brings it.
    pub(super) fn lacks_namespace(&self, name: &str) -> Known<bool> {
        let id = Id::new("", "Namespace", "", name);
        if name.is_empty() || self.new_namespaces.contains(name) || self.objects.get(&id).is_some() {
            return Ok(false);
        }
        Ok(matches!(self.read(&Resource::namespaces(), &id, 0)?, Ok(None)))
    }
}
