//! The ManifestSets that a set waits for. They are read as its account, so they may be of any namespace or shard.

use std::{collections::HashSet, sync::Arc, time::Duration};

use capstan_api::{Fault, Reason, Result};
use capstan_kube::{Connector, Request};
use capstan_kustomize::GitUrl;
use capstan_spec::{Spec, manifest_set::ManifestSet, order::Order};
use futures::future::{join_all, try_join_all};
use tokio::time::Instant;

use crate::{
    account::call_as,
    shared::{Shared, ago},
    store::manifest_sets,
};

const FIELD: &str = "spec.dependsOn";
/// How many sets the search for a circle reads at most, and how old its readings may be.
const MOST_SETS: usize = 1000;
const SEARCH_AGE: Duration = Duration::from_secs(1);

/// A namespace and a name.
pub type Name = (String, String);

/// What dependencies need to know of a ManifestSet.
pub struct Node {
    name: Name,
    needs: Vec<Name>,
    origin: Origin,
    is_ready: bool,
    revision: String,
}

/// Where a source's revisions come from.
struct Origin {
    /// The Flux source or the URL, with what picks a version there. Empty for a source in the spec.
    whole: String,
    /// Without the directory, if the URL can be a git repository's.
    repository: Option<String>,
}

/// What a set waits for.
#[derive(Debug, PartialEq)]
pub struct Wait {
    pub message: String,
    /// The sets that are ready, but at another revision of the same source.
    pub behind: Vec<Name>,
}

/// The last reading of each ManifestSet by each account. `None` if it does not exist.
#[derive(Default)]
pub struct Dependencies(Shared<(String, Name), Result<Option<Arc<Node>>>>);

impl Node {
    /// A set that is about to apply `revision`, which is empty if it is not known.
    pub fn new(namespace: &str, name: &str, spec: &Spec, revision: &str) -> Self {
        let needs = spec.dependencies(namespace).map(|(namespace, name)| (namespace.into(), name.into())).collect();
        let (name, origin) = ((namespace.into(), name.into()), Origin::of(spec, namespace));
        Self { name, needs, origin, is_ready: false, revision: revision.into() }
    }

    fn read(set: &ManifestSet) -> Result<Self> {
        let (metadata, status) = (&set.metadata, set.status());
        let is_ready = status.is_ready() && status.observed_generation == metadata.generation && !metadata.is_deleted();
        Ok(Self { is_ready, ..Self::new(&metadata.namespace, &metadata.name, &set.spec()?, &status.applied_revision) })
    }

    /// What keeps this set back, given what it `needs`, in that order. One commit may change both a set and its
    /// dependency, so a dependency of the same source must have applied that commit.
    fn wait(&self, found: &[Option<Arc<Node>>]) -> Option<Wait> {
        let is_behind = |other: &Node| {
            !self.revision.is_empty()
                && other.revision != self.revision
                && self.origin.is(&other.origin, &self.revision)
        };
        let (mut messages, mut behind) = (Vec::new(), Vec::new());
        for (name, other) in self.needs.iter().zip(found) {
            let why = match other {
                None => "does not exist".into(),
                Some(other) if !other.is_ready => "is not ready".into(),
                Some(other) if is_behind(other) => {
                    behind.push(name.clone());
                    format!("has not applied {} yet", self.revision)
                }
                Some(_) => continue,
            };
            messages.push(format!("The ManifestSet {} {why}", show(name)));
        }
        (!messages.is_empty()).then(|| Wait { message: messages.join(". "), behind })
    }
}

impl Origin {
    fn of(spec: &Spec, namespace: &str) -> Self {
        let source = &spec.source;
        let (chart, version) = source.chart.as_ref().map_or(("", ""), |chart| (&chart.name, &chart.version));
        let whole = match source.flux_source(namespace) {
            Some(flux) => format!("{}/{}/{}", flux.kind.name(), flux.namespace, flux.name),
            None if source.url.is_empty() => String::new(),
            None => [&source.url, &source.tag_range, chart, version].join("\n"),
        };
        let repository = GitUrl::parse(&source.url).filter(|_| chart.is_empty()).map(|url| {
            let repository = url.repository.strip_suffix(".git").unwrap_or(&url.repository);
            [repository, &url.reference.unwrap_or_default(), &source.tag_range].join("\n")
        });
        Self { whole, repository }
    }

    /// Whether both give the same revisions. Only a `revision` tells whether a URL is a repository's or an archive's.
    fn is(&self, other: &Self, revision: &str) -> bool {
        let is_commit = revision.contains('@') || revision.starts_with("sha1:");
        !self.whole.is_empty() && self.whole == other.whole
            || is_commit && self.repository.is_some() && self.repository == other.repository
    }
}

impl Dependencies {
    /// What `set` has to wait for. A circle is an error, and is looked for if it waits or `is_new`.
    pub async fn check(&self, reader: (&Connector, &str), set: Node, is_new: bool) -> Result<Option<Wait>> {
        let now = Instant::now();
        let found = try_join_all(set.needs.iter().map(|name| self.read(reader, name, now))).await;
        let wait = set.wait(&found.map_err(|error| error.map(|fault| fault.in_field(FIELD)))?);
        if wait.is_some() || is_new {
            self.search(reader, set).await?;
        }
        Ok(wait)
    }

    /// Fails if `set` is in a circle, or leads to one. A set that cannot be read counts as needing none.
    async fn search(&self, reader: (&Connector, &str), set: Node) -> Result<()> {
        let (since, mut met) = (ago(SEARCH_AGE), HashSet::from([set.name.clone()]));
        let (mut nodes, mut searched) = (vec![Arc::new(set)], 0);
        while searched < nodes.len() && nodes.len() < MOST_SETS {
            let next = nodes[searched..].iter().flat_map(|node| &node.needs).filter(|name| met.insert((*name).clone()));
            let reads: Vec<_> = next.map(|name| self.read(reader, name, since)).collect();
            let found = join_all(reads).await;
            searched = nodes.len();
            nodes.extend(found.into_iter().flatten().flatten());
        }
        let named: Vec<(_, Vec<_>)> =
            nodes.iter().map(|node| (show(&node.name), node.needs.iter().map(show).collect())).collect();
        let known: HashSet<&str> = named.iter().map(|(name, _)| name.as_str()).collect();
        let sets = named.iter().map(|(name, needs)| {
            (name.as_str(), needs.iter().map(String::as_str).filter(|name| known.contains(name)).collect())
        });
        let circle = Order::of(&sets.collect::<Vec<_>>()).err();
        circle.map_or(Ok(()), |circle| Err(Fault::new(Reason::InvalidRequest, circle.message).in_field(FIELD).into()))
    }

    async fn read(
        &self,
        (connector, account): (&Connector, &str),
        name: &Name,
        since: Instant,
    ) -> Result<Option<Arc<Node>>> {
        let reading = async {
            let cluster = connector.connect(&call_as(account)).await?;
            match cluster.send(Request::get(manifest_sets().path(&name.0, &name.1))).await {
                Err(error) if error.is_not_found() => Ok(None),
                response => Ok(Some(Arc::new(Node::read(&response?.json()?)?))),
            }
        };
        self.0.since((account.into(), name.clone()), since, reading).await
    }
}

fn show((namespace, name): &Name) -> String {
    format!("{namespace}/{name}")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn is_held_back(source: Value, revision: &str, other: Value) -> bool {
        let node = |source, revision| {
            let spec = serde_json::from_value(json!({"source": source, "dependsOn": [{"name": "db"}]})).unwrap();
            Node { is_ready: true, ..Node::new("shop", "web", &spec, revision) }
        };
        node(source, revision).wait(&[Some(Arc::new(node(other, "older")))]).is_some()
    }

    #[test]
    fn only_a_dependency_of_the_same_source_must_have_the_same_revision() {
        let url = |path: &str| json!({"url": format!("https://git.test/{path}")});
        let flux = |name: &str| json!({"flux": {"kind": "GitRepository", "name": name}});
        let chart = |name: &str| json!({"url": "https://git.test/a/b", "chart": {"name": name}});
        assert!(is_held_back(url("o/r.git//web?ref=main"), "main@sha1:1", url("o/r//db?ref=main")));
        assert!(is_held_back(flux("a"), "main@sha1:1", flux("a")));
        assert!(is_held_back(url("o/r/all.tgz"), "sha256:1", url("o/r/all.tgz")));

        assert!(!is_held_back(url("o/r.git//web?ref=main"), "main@sha1:1", url("o/r.git//db?ref=v1")));
        assert!(!is_held_back(url("o/r/web.tgz"), "sha256:1", url("o/r/db.tgz")));
        assert!(!is_held_back(flux("a"), "main@sha1:1", flux("b")));
        assert!(!is_held_back(chart("web"), "1.0@sha256:1", chart("db")));
        assert!(!is_held_back(json!({"inline": "a"}), "inline@sha256:1", json!({"inline": "b"})));
    }
}
