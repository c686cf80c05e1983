//! Sets, ManifestSets and objects, as their watches have them.

use std::{collections::BTreeMap, sync::Arc};

use capstan_api::{
    ObjectRef, Result,
    apply::v1::{FailedRun, SetInfo},
    control::v1::{ManifestSet, WatchManifestSetsRequest},
    live::v1::*,
    reply::Reader,
};

use crate::session::{Api, Feed, Source};

/// By `NAMESPACE/NAME`.
pub type Sets = BTreeMap<Arc<str>, Arc<SetInfo>>;
/// By `NAMESPACE/NAME`.
pub type ManifestSets = BTreeMap<Arc<str>, Arc<ManifestSet>>;

/// One set's members, and what they own.
#[derive(Default)]
pub struct Tree {
    /// By kind, namespace and name.
    pub nodes: BTreeMap<Arc<str>, Arc<Node>>,
    pub set: Option<SetInfo>,
    pub failed_run: Option<FailedRun>,
    pub warnings: Vec<String>,
}

impl Tree {
    pub fn get(&self, object: &ObjectRef) -> Option<&Node> {
        self.nodes.get(&*key(object)).map(AsRef::as_ref)
    }

    pub fn members(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values().map(AsRef::as_ref).filter(|node| node.owner.is_none())
    }
}

/// A member's version may change while it stays the same object.
fn key(ObjectRef { api_version, kind, namespace, name }: &ObjectRef) -> String {
    format!("{kind} {namespace} {name} {}", api_version.rsplit_once('/').unwrap_or_default().0)
}

impl Source for WatchSetsRequest {
    type Value = Sets;

    async fn fill(&self, api: &Api, feed: &Feed<Sets>) -> Result<()> {
        let (mut reply, mut sets) =
            (Reader::new(api.live().watch_sets(api.call.request(self.clone())).await)?, Sets::new());
        while let Some(part) = reply.next().await? {
            sets.extend(
                part.sets.into_iter().map(|set| (format!("{}/{}", set.namespace, set.name).into(), set.into())),
            );
            part.removed.iter().for_each(|name| _ = sets.remove(&**name));
            if part.complete {
                feed.publish(sets.clone());
            }
        }
        Ok(())
    }
}

impl Source for WatchManifestSetsRequest {
    type Value = ManifestSets;

    async fn fill(&self, api: &Api, feed: &Feed<ManifestSets>) -> Result<()> {
        let mut reply = Reader::new(api.control().watch_manifest_sets(api.call.request(self.clone())).await)?;
        let mut sets = ManifestSets::new();
        while let Some(part) = reply.next().await? {
            let named = |set: ManifestSet| (format!("{}/{}", set.namespace, set.name).into(), set.into());
            sets.extend(part.manifest_sets.into_iter().map(named));
            part.removed.iter().for_each(|name| _ = sets.remove(&**name));
            if part.complete {
                feed.publish(sets.clone());
            }
        }
        Ok(())
    }
}

impl Source for WatchTreeRequest {
    type Value = Tree;

    async fn fill(&self, api: &Api, feed: &Feed<Tree>) -> Result<()> {
        let (mut reply, mut nodes) =
            (Reader::new(api.live().watch_tree(api.call.request(self.clone())).await)?, BTreeMap::new());
        while let Some(WatchTreeResponse { nodes: news, removed, complete, set, failed_run, warnings, .. }) =
            reply.next().await?
        {
            nodes.extend(
                news.into_iter().filter_map(|node| Some((Arc::from(key(node.object.as_ref()?)), Arc::new(node)))),
            );
            removed.iter().for_each(|object| _ = nodes.remove(&*key(object)));
            if complete {
                feed.publish(Tree { nodes: nodes.clone(), set, failed_run, warnings });
            }
        }
        Ok(())
    }
}

impl Source for WatchObjectRequest {
    type Value = WatchObjectResponse;

    async fn fill(&self, api: &Api, feed: &Feed<Self::Value>) -> Result<()> {
        let mut reply = Reader::new(api.live().watch_object(api.call.request(self.clone())).await)?;
        while let Some(object) = reply.next().await? {
            // An empty one has only brought faults.
            if object != WatchObjectResponse::default() {
                feed.publish(object);
            }
        }
        Ok(())
    }
}
