//! Asks a cluster which kinds it serves.

use std::{sync::Arc, time::Duration};

use capstan_api::{Fault, Result};
use capstan_object::split_api_version;
use futures::future::{join_all, try_join};
use serde::Deserialize;
use tokio::time::Instant;

use crate::{ApiError, Cluster, Discovery, Request, Resource, credentials::kubeconfig::misconfigured};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// Discovery is served from memory, so a server that takes longer is not working.
const TIMEOUT: Duration = Duration::from_secs(10);

impl Cluster {
    /// What the cluster serves. It is fetched once for this value and its clones.
    pub async fn discover(&self) -> Result<Arc<Discovery>> {
        self.discover_since(None).await
    }

    /// Fetches what the cluster serves again, as after a new CRD. Callers who ask together share one fetch.
    pub async fn rediscover(&self) -> Result<Arc<Discovery>> {
        self.discover_since(Some(Instant::now())).await
    }

    async fn discover_since(&self, since: Option<Instant>) -> Result<Arc<Discovery>> {
        let mut known = self.session.discovery.lock().await;
        if let Some((_, discovery)) = known.as_ref().filter(|(started, _)| Some(*started) > since) {
            return Ok(discovery.clone());
        }
        let fetch = async {
            let started = Instant::now();
            let discovery = self.fetch_discovery().await.map_err(|error| match error.code {
                300..400 | 404 => misconfigured(format!("{} is not a Kubernetes API server: {error}", self.server())),
                _ => Fault::from(error),
            })?;
            Result::<_>::Ok((started, Arc::new(discovery)))
        };
        let fetched = if since.is_none() { self.recent("discovery", fetch).await } else { fetch.await };
        Ok(known.insert(fetched?).1.clone())
    }

    async fn fetch_discovery(&self) -> Result<Discovery, ApiError> {
        let index = async |path: &'static str| {
            self.send(Request::get(path).accept(AGGREGATED).timeout(TIMEOUT)).await?.json::<Index>()
        };
        // A server that has no core group is an API server still.
        let core =
            async { index("/api").await.or_else(|error| error.is_not_found().then(Index::default).ok_or(error)) };
        let (core, named) = try_join(core, index("/apis")).await?;

        let mut discovery = Discovery::default();
        for group in core.items.into_iter().chain(named.items) {
            group.add_to(&mut discovery);
        }
        // A server without aggregated discovery names only the versions, and each is asked for its kinds.
        let named = named.groups.into_iter().flat_map(PlainGroup::preferred_first).map(|version| version.group_version);
        let api_versions: Vec<String> = core.versions.into_iter().chain(named).collect();
        let lists = join_all(api_versions.iter().map(|api_version| self.resources_of(api_version))).await;
        for (api_version, list) in api_versions.iter().zip(lists) {
            match list {
                Ok(resources) => resources.into_iter().for_each(|resource| discovery.add(resource)),
                Err(_) => _ = discovery.unavailable.insert(split_api_version(api_version).0.into()),
            }
        }
        Ok(discovery)
    }

    async fn resources_of(&self, api_version: &str) -> Result<Vec<Resource>, ApiError> {
        let root = if api_version.contains('/') { "apis" } else { "api" };
        let request = Request::get(format!("/{root}/{api_version}")).timeout(TIMEOUT).once();
        let entries = self.send(request).await?.json::<PlainList>()?.resources.unwrap_or_default();
        let resource = |entry: &PlainResource| Resource {
            verbs: Some(entry.verbs.clone().unwrap_or_default()),
            subresources: (entries.iter())
                .filter_map(|other| Some(other.name.strip_prefix(&entry.name)?.strip_prefix('/')?.into()))
                .collect(),
            ..Resource::new(api_version, &entry.kind, &entry.name, entry.namespaced)
        };
        Ok(entries.iter().filter(|entry| !entry.name.contains('/')).map(resource).collect())
    }
}

/// The answer of `/api` or `/apis`: `items` if it is aggregated, else `versions` or `groups`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Index {
    items: Vec<Group>,
    versions: Vec<String>,
    groups: Vec<PlainGroup>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    metadata: Named,
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    freshness: String,
    resources: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    resource: String,
    response_kind: Option<Kind>,
    scope: String,
    verbs: Option<Vec<String>>,
    subresources: Vec<Subresource>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Kind {
    kind: String,
}

#[derive(Deserialize)]
struct Subresource {
    subresource: String,
}

impl Group {
    fn add_to(self, discovery: &mut Discovery) {
        for version in self.versions {
            if version.freshness == "Stale" {
                discovery.unavailable.insert(self.metadata.name.clone());
                continue;
            }
            for entry in version.resources {
                let Some(Kind { kind }) = entry.response_kind.filter(|kind| !kind.kind.is_empty()) else { continue };
                discovery.add(Resource {
                    group: self.metadata.name.clone(),
                    version: version.version.clone(),
                    kind,
                    plural: entry.resource,
                    namespaced: entry.scope == "Namespaced",
                    verbs: Some(entry.verbs.unwrap_or_default()),
                    subresources: entry.subresources.into_iter().map(|entry| entry.subresource).collect(),
                });
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PlainGroup {
    versions: Vec<PlainVersion>,
    preferred_version: Option<PlainVersion>,
}

impl PlainGroup {
    fn preferred_first(mut self) -> Vec<PlainVersion> {
        self.versions.sort_by_key(|version| Some(version) != self.preferred_version.as_ref());
        self.versions
    }
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
struct PlainVersion {
    group_version: String,
}

#[derive(Deserialize)]
struct PlainList {
    resources: Option<Vec<PlainResource>>,
}

#[derive(Deserialize)]
struct PlainResource {
    name: String,
    kind: String,
    namespaced: bool,
    verbs: Option<Vec<String>>,
}
