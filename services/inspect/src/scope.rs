//! Which clusters a call is about.

use capstan_api::{Error, Reason, Result};
use capstan_capi::CLUSTER_LABEL;
use capstan_kube::{Cluster, Query};

const LONGEST_LABEL_VALUE: usize = 63;

#[derive(Clone, Debug)]
pub(crate) struct Scope {
    /// Empty for all.
    pub namespace: String,
    /// The one cluster that is meant.
    pub name: Option<String>,
    selector: String,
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
        Self { namespace: namespace.into(), name: None, selector: selector.into() }
    }

    /// The Cluster objects.
    pub fn clusters(&self) -> Query {
        let fields = self.name.as_ref().map(|name| format!("metadata.name={name}")).unwrap_or_default();
        Query { fields, ..self.labelled(self.selector.clone()) }
    }

    /// The objects that are labelled as theirs.
    pub fn members(&self) -> Query {
        self.labelled(match self.name.as_ref().filter(|name| name.len() <= LONGEST_LABEL_VALUE) {
            Some(name) => format!("{CLUSTER_LABEL}={name}"),
            None => CLUSTER_LABEL.into(),
        })
    }

    /// The objects that no controller has labelled yet.
    pub fn unclaimed(&self) -> Query {
        self.labelled(format!("!{CLUSTER_LABEL}"))
    }

    /// The ClusterClasses among which is one of `namespace`.
    pub fn classes(&self, namespace: &str) -> Query {
        Query { namespace: if self.namespace.is_empty() { "" } else { namespace }.into(), ..Query::default() }
    }

    fn labelled(&self, labels: String) -> Query {
        Query { namespace: self.namespace.clone(), labels, ..Query::default() }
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
