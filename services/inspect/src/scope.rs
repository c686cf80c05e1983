//! Which clusters a call is about.

use capstan_api::{Error, Reason, Result, inspect::v1::Object};
use capstan_capi::{CLUSTER_LABEL, Kind, Record};
use capstan_kube::{Cluster, Query, Request};

const LONGEST_LABEL_VALUE: usize = 63;

#[derive(Clone, Debug)]
pub(crate) struct Scope {
    /// Empty for all.
    pub namespace: String,
    /// The one cluster that is meant.
    pub name: Option<String>,
    /// The class whose clusters are meant.
    pub class: Option<Class>,
    selector: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Class {
    pub namespace: String,
    name: String,
}

impl Class {
    pub fn is(&self, class: &Object) -> bool {
        class.namespace == self.namespace && class.name == self.name
    }
}

impl Scope {
    pub fn one(cluster: &Cluster, namespace: &str, name: &str) -> Result<Self> {
        if name.is_empty() {
            return Err(Error::bad_request("the request names no cluster"));
        }
        let scope = Self { name: Some(name.into()), ..Self::many(cluster, namespace, false, "") };
        // The name goes into selectors, and no object can have one that would need escaping there.
        let plain = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
        let possible = name.starts_with(plain)
            && name.ends_with(plain)
            && name.split(['-', '.']).all(|part| part.chars().all(plain));
        if possible { Ok(scope) } else { Err(scope.not_found()) }
    }

    pub fn many(cluster: &Cluster, namespace: &str, all_namespaces: bool, selector: &str) -> Self {
        let namespace = match namespace {
            _ if all_namespaces => "",
            "" => cluster.default_namespace(),
            namespace => namespace,
        };
        Self { namespace: namespace.into(), name: None, class: None, selector: selector.into() }
    }

    /// A class may be used from any namespace. A caller who cannot see them all is told of the class's own.
    pub async fn of_class(cluster: &Cluster, namespace: &str, name: &str) -> Result<Self> {
        if name.is_empty() {
            return Err(Error::bad_request("the request names no ClusterClass"));
        }
        let own = Self::many(cluster, namespace, false, "");
        let class = Some(Class { namespace: own.namespace.clone(), name: name.into() });
        let discovery = cluster.discover().await?;
        let Some(clusters) = discovery.preferred(Kind::Cluster.group(), Kind::Cluster.name()) else { return Ok(own) };
        match cluster.send(Request::get(clusters.path("", "")).query("limit", "1")).await {
            Err(error) if error.is_forbidden() => Ok(Self { class, ..own }),
            _ => Ok(Self { class, namespace: String::new(), ..own }),
        }
    }

    /// The Cluster objects.
    pub fn clusters(&self) -> Query {
        let fields = self.name.as_ref().map(|name| format!("metadata.name={name}")).unwrap_or_default();
        Query { fields, labels: self.selector.clone(), ..self.all("") }
    }

    /// Whether one of the Clusters that were read is meant.
    pub fn includes(&self, cluster: &Record) -> bool {
        self.class.as_ref().is_none_or(|class| {
            cluster.class().is_some_and(|used| used.namespace == class.namespace && used.name == class.name)
        })
    }

    /// Every object of a kind in a `namespace` that a cluster names. A call about all namespaces reads them in one go.
    pub fn all(&self, namespace: &str) -> Query {
        let namespace = match namespace {
            _ if self.class.is_none() && self.namespace.is_empty() => "",
            "" => &self.namespace,
            namespace => namespace,
        };
        Query { namespace: namespace.into(), ..Query::default() }
    }

    /// Those of them that are labelled as the clusters'.
    pub fn members(&self, namespace: &str) -> Query {
        let labels = match self.name.as_ref().filter(|name| name.len() <= LONGEST_LABEL_VALUE) {
            Some(name) => format!("{CLUSTER_LABEL}={name}"),
            None => CLUSTER_LABEL.into(),
        };
        Query { labels, ..self.all(namespace) }
    }

    /// Those of them that no controller has labelled yet.
    pub fn unclaimed(&self, namespace: &str) -> Query {
        Query { labels: format!("!{CLUSTER_LABEL}"), ..self.all(namespace) }
    }

    pub fn not_found(&self) -> Error {
        let name = self.name.as_ref().map(|name| format!(" {name:?}")).unwrap_or_default();
        let matching = if self.selector.is_empty() { "" } else { " that matches the selector" };
        let place = match self.namespace.as_str() {
            "" => "any namespace".into(),
            namespace => format!("namespace {namespace:?}"),
        };
        Error::new(Reason::NotFound, format!("there is no Cluster{name}{matching} in {place}"))
    }
}
