//! Live objects, as a plan holds them.

use std::{collections::HashMap, sync::Arc};

use capstan_kube::{ApiError, Resource};
use capstan_object::{Directives, Id, Protection, SetName, managed, meta, peers, receipt};
use capstan_state::inventory::{ID_LABEL, KINDS, NAMESPACES};
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Value, value::RawValue};

/// A token Secret is deleted with the ServiceAccount of this uid.
const ACCOUNT_UID: &str = "kubernetes.io/service-account.uid";

/// What an object's metadata says of whose it is, what it goes with, and what protects it.
#[derive(Clone, Debug, Default)]
pub struct Metadata {
    pub id: Id,
    pub api_version: String,
    /// Empty for an object that is yet to be made.
    pub uid: String,
    pub created: String,
    pub owners: Vec<Owner>,
    pub terminating: bool,
    pub protection: Protection,
    pub hold: bool,
    pub is_hook: bool,
    /// The tool that claims it, with that tool's name for the owner.
    pub peer: Option<String>,
    /// The ApplySet id in its label.
    pub part_of: Option<String>,
    /// The set that its annotation names.
    pub set: Option<String>,
    /// Whether a tool that delivers manifests has written to it. If not, such marks may be a controller's copies.
    pub delivered: bool,
    /// Set if it is the parent of an ApplySet.
    pub parent: Option<Box<Parent>>,
}

/// One of an object's owners. The garbage collector deletes the object when all are gone.
#[derive(Clone, Debug)]
pub struct Owner {
    pub uid: String,
    pub api_version: String,
    pub kind: String,
    pub controller: bool,
}

/// What the parent of an ApplySet says of its members, in comma lists.
#[derive(Clone, Debug)]
pub struct Parent {
    pub id: String,
    pub kinds: String,
    pub namespaces: String,
}

impl Metadata {
    pub fn of(object: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let annotation = |key| meta::annotation(object, key).map(String::from);
        let (directives, claim) = (Directives::of(object), peers::claims(object).next());
        let owners = meta::items(&object["metadata"]["ownerReferences"]).iter().map(|owner| Owner {
            uid: text(&owner["uid"]),
            api_version: text(&owner["apiVersion"]),
            kind: text(&owner["kind"]),
            controller: owner["controller"] == true,
        });
        let account = annotation(ACCOUNT_UID);
        let account = account.map(|uid| Owner {
            uid,
            api_version: "v1".into(),
            kind: "ServiceAccount".into(),
            controller: false,
        });
        let delivers = |entry: managed::Entry<'_>| {
            entry.is_capstan() || claim.is_some_and(|(peer, _)| peer.writes_as(entry.manager))
        };
        let parent = |id: &str| Parent {
            id: id.into(),
            kinds: annotation(KINDS).unwrap_or_default(),
            namespaces: annotation(NAMESPACES).unwrap_or_default(),
        };
        Self {
            id: Id::of(object),
            api_version: text(&object["apiVersion"]),
            uid: meta::text(object, "uid").into(),
            created: meta::text(object, "creationTimestamp").into(),
            owners: owners.chain(account).collect(),
            terminating: meta::is_terminating(object),
            protection: if directives.hold { Protection::Always } else { directives.protection },
            hold: directives.hold,
            is_hook: directives.hook.is_some(),
            peer: claim.map(|(peer, name)| format!("{} ({name})", peer.name)),
            part_of: meta::label(object, SetName::PART_OF).map(String::from),
            set: annotation(SetName::ANNOTATION),
            delivered: managed::entries(object).any(delivers),
            parent: meta::label(object, ID_LABEL).map(parent).map(Box::new),
        }
    }

    /// The items of a list do not say what they are.
    pub fn name_kind(&mut self, resource: &Resource) {
        self.api_version = resource.api_version();
        (self.id.group, self.id.kind) = (resource.group.clone(), resource.kind.clone());
    }

    /// Whether a controller has made it, or taken it on.
    pub fn is_controlled(&self) -> bool {
        self.owners.iter().any(|owner| owner.controller)
    }
}

/// A live object. It is kept as text, a tenth of the size of its tree, since most are never looked at again.
pub struct Live {
    text: Box<RawValue>,
    pub metadata: Metadata,
    /// The live half of its receipt, unless something about the object needs a closer look in any case.
    pub plain_state: Option<String>,
}

impl<'de> Deserialize<'de> for Live {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let object: Value = serde_json::from_str(text.get()).map_err(D::Error::custom)?;
        let metadata = Metadata::of(&object);
        let remarkable = metadata.terminating
            || metadata.hold
            || metadata.peer.is_some()
            || managed::entries(&object).any(|entry| entry.is_by_hand() || (entry.is_capstan() && !entry.is_ours()));
        Ok(Self { plain_state: if remarkable { None } else { receipt::owned_state(&object) }, metadata, text })
    }
}

impl Live {
    /// The whole object.
    pub fn parse(&self) -> Value {
        let mut object: Value = serde_json::from_str(self.text.get()).expect("the text was parsed when it was read");
        if let Some(top) = object.as_object_mut() {
            top.insert("apiVersion".into(), self.metadata.api_version.as_str().into());
            top.insert("kind".into(), self.metadata.id.kind.as_str().into());
        }
        object
    }
}

/// An object if it exists, or why it could not be read.
pub type Reading = Result<Option<Arc<Live>>, ApiError>;

/// What has been read. An object that has been looked up and is not here does not exist.
#[derive(Default)]
pub struct LiveObjects(HashMap<Id, Result<Arc<Live>, ApiError>>);

impl LiveObjects {
    pub fn put(&mut self, id: Id, reading: Reading) {
        match reading.transpose() {
            Some(found) => self.0.insert(id, found),
            None => self.0.remove(&id),
        };
    }

    pub fn get(&self, id: &Id) -> Reading {
        self.0.get(id).cloned().transpose()
    }

    /// The object, if it is known to exist.
    pub fn found(&self, id: &Id) -> Option<&Live> {
        self.0.get(id)?.as_deref().ok()
    }

    /// All that are known to exist.
    pub fn iter(&self) -> impl Iterator<Item = &Live> {
        self.0.values().filter_map(|known| known.as_deref().ok())
    }
}

impl From<Vec<Vec<Live>>> for LiveObjects {
    fn from(lists: Vec<Vec<Live>>) -> Self {
        let mut known = HashMap::with_capacity(lists.iter().map(Vec::len).sum());
        known.extend(lists.into_iter().flatten().map(|live| (live.metadata.id.clone(), Ok(Arc::new(live)))));
        Self(known)
    }
}
