//! The live objects, read in as few requests as the caller's rights allow.

use std::collections::{BTreeSet, HashMap};

use capstan_kube::{ApiError, Cluster, Discovery, Query, Request, Resource};
use capstan_object::{Directives, Id, SetName, managed, meta, peers, receipt};
use capstan_state::inventory::Inventory;
use futures::future::join_all;
use itertools::Itertools;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Value, value::RawValue};
use tokio::task::JoinSet;
use tracing::Instrument;

/// From this many unknown objects of a kind in a namespace on, one LIST takes the place of their GETs.
const WORTH_A_LIST: usize = 8;

/// A live object. It is kept as text, a tenth of the size of its tree, since most are never looked at again.
pub struct Live {
    text: Box<RawValue>,
    namespace: String,
    name: String,
    api_version: String,
    kind: String,
    pub uid: String,
    /// The uids of its owners.
    pub owners: Vec<String>,
    pub terminating: bool,
    /// The live half of its receipt, unless something about the object needs a closer look in any case.
    pub plain_state: Option<String>,
}

impl<'de> Deserialize<'de> for Live {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let object: Value = serde_json::from_str(text.get()).map_err(D::Error::custom)?;
        let terminating = meta::is_terminating(&object);
        let remarkable = terminating
            || Directives::of(&object).hold
            || peers::claims(&object).next().is_some()
            || managed::entries(&object).any(|entry| entry.is_by_hand() || (entry.is_capstan() && !entry.is_ours()));
        let owners = meta::items(&object["metadata"]["ownerReferences"]).iter();
        Ok(Self {
            namespace: meta::text(&object, "namespace").into(),
            name: meta::text(&object, "name").into(),
            api_version: String::new(),
            kind: String::new(),
            uid: meta::text(&object, "uid").into(),
            owners: owners.filter_map(|owner| owner["uid"].as_str().map(Into::into)).collect(),
            terminating,
            plain_state: if remarkable { None } else { receipt::owned_state(&object) },
            text,
        })
    }
}

impl Live {
    /// Reads one object.
    pub async fn get(cluster: &Cluster, resource: &Resource, id: &Id) -> Result<Option<Self>, ApiError> {
        match cluster.send(Request::get(resource.path(&id.namespace, &id.name))).await {
            Ok(response) => Ok(Some(response.json::<Self>()?.of(resource).1)),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The whole object.
    pub fn parse(&self) -> Value {
        let mut object: Value = serde_json::from_str(self.text.get()).expect("the text was parsed when it was read");
        if let Some(top) = object.as_object_mut() {
            top.insert("apiVersion".into(), self.api_version.as_str().into());
            top.insert("kind".into(), self.kind.as_str().into());
        }
        object
    }

    /// The items of a list do not say what they are.
    fn of(mut self, resource: &Resource) -> (Id, Self) {
        (self.api_version, self.kind) = (resource.api_version(), resource.kind.clone());
        let (namespace, name) = (std::mem::take(&mut self.namespace), std::mem::take(&mut self.name));
        (Id { group: resource.group.clone(), kind: resource.kind.clone(), namespace, name }, self)
    }
}

/// What has been read. An object that has been looked up and is not here does not exist.
#[derive(Default)]
pub struct LiveObjects(HashMap<Id, Result<Live, ApiError>>);

impl LiveObjects {
    /// Lists the members of a set by its label. A list that fails leaves its objects to [`look_up`](Self::look_up).
    #[tracing::instrument(name = "plan.list", skip_all, fields(members = inventory.members.len()))]
    pub async fn members(cluster: &Cluster, discovery: &Discovery, set: &SetName, inventory: &Inventory) -> Self {
        let mut places = HashMap::<&Resource, BTreeSet<&str>>::new();
        for (id, member) in &inventory.members {
            if let Some(resource) = discovery.readable(&member.api_version, &id.kind) {
                places.entry(resource).or_default().insert(&id.namespace);
            }
        }
        // As tasks, so that the lists are digested side by side.
        let mut lists = JoinSet::new();
        for (resource, namespaces) in places {
            let namespaces = namespaces.into_iter().map(String::from).collect();
            lists.spawn(labelled(cluster.clone(), resource.clone(), namespaces, set.selector()).in_current_span());
        }
        Self(lists.join_all().await.into_iter().flatten().map(|(id, live)| (id, Ok(live))).collect())
    }

    /// Makes sure that each of these objects has been read, in the version of its resource.
    pub async fn look_up(&mut self, cluster: &Cluster, objects: Vec<(&Id, &Resource)>) {
        let is_read = |id: &Id, resource: &Resource| {
            let version = |live: &Live| capstan_object::split_api_version(&live.api_version).1 == resource.version;
            self.0.get(id).is_some_and(|known| known.as_ref().ok().is_none_or(version))
        };
        let missing = objects.into_iter().filter(|(id, resource)| !is_read(id, resource));
        let groups = missing.map(|(id, resource)| ((resource, id.namespace.as_str()), id)).into_group_map();
        let reads: Vec<_> = groups.into_iter().map(|((resource, _), ids)| read(cluster, resource, ids)).collect();
        for (id, found) in join_all(reads).await.into_iter().flatten() {
            match found.transpose() {
                Some(found) => self.0.insert(id.clone(), found),
                None => self.0.remove(id),
            };
        }
    }

    /// The object, if it exists, or why it could not be read.
    pub fn get(&self, id: &Id) -> Result<Option<&Live>, ApiError> {
        self.0.get(id).map(|known| known.as_ref().map_err(Clone::clone)).transpose()
    }

    /// The object, if it is known to exist.
    pub fn found(&self, id: &Id) -> Option<&Live> {
        self.0.get(id)?.as_ref().ok()
    }
}

async fn list(
    cluster: &Cluster,
    resource: &Resource,
    namespace: &str,
    labels: &str,
) -> Result<Vec<(Id, Live)>, ApiError> {
    let query = Query { namespace: namespace.into(), labels: labels.into(), ..Query::default() };
    Ok(cluster.list_as::<Live>(resource, &query).await?.items.into_iter().map(|live| live.of(resource)).collect())
}

async fn labelled(cluster: Cluster, resource: Resource, namespaces: Vec<String>, labels: String) -> Vec<(Id, Live)> {
    if namespaces.len() > 1 {
        match list(&cluster, &resource, "", &labels).await {
            Err(error) if error.is_forbidden() => {}
            listed => return listed.unwrap_or_default(),
        }
    }
    let lists: Vec<_> = namespaces.iter().map(|namespace| list(&cluster, &resource, namespace, &labels)).collect();
    join_all(lists).await.into_iter().flatten().flatten().collect()
}

/// Reads objects of one kind in one namespace.
async fn read<'a>(
    cluster: &Cluster,
    resource: &Resource,
    ids: Vec<&'a Id>,
) -> Vec<(&'a Id, Result<Option<Live>, ApiError>)> {
    if ids.len() >= WORTH_A_LIST
        && let Ok(listed) = list(cluster, resource, &ids[0].namespace, "").await
    {
        let mut listed: HashMap<_, _> = listed.into_iter().collect();
        return ids.into_iter().map(|id| (id, Ok(listed.remove(id)))).collect();
    }
    let gets: Vec<_> = ids.iter().map(|id| Live::get(cluster, resource, id)).collect();
    ids.into_iter().zip(join_all(gets).await).collect()
}
