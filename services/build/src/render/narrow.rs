//! The request's namespace and label selector.

use std::collections::HashSet;

use capstan_api::{Error, Reason, Result};
use capstan_kustomize::LabelSelector;
use capstan_yaml::Node;

use crate::{faults::gather, object::Object};

pub(crate) struct Narrowing<'a> {
    namespace: &'a str,
    selector: LabelSelector,
}

impl<'a> Narrowing<'a> {
    pub fn new(namespace: &'a str, selector: &str) -> Result<Self> {
        Ok(Self { namespace, selector: selector.parse().map_err(|error| Error::bad_request(format!("{error}")))? })
    }

    /// With no cluster to ask, a kind has a namespace unless Kubernetes or a CRD in the source says otherwise.
    pub fn apply(&self, objects: &mut Vec<Object>) -> Result<()> {
        let definitions =
            objects.iter().filter(|object| !self.namespace.is_empty() && object.text(&["spec", "scope"]) == "Cluster");
        let global: HashSet<_> = definitions
            .map(|crd| (crd.text(&["spec", "group"]).to_owned(), crd.text(&["spec", "names", "kind"]).to_owned()))
            .collect();
        if !self.selector.is_empty() {
            objects.retain(|object| {
                self.selector.matches(|key| object.node.at(&["metadata", "labels", key]).and_then(Node::as_text))
            });
        }
        if self.namespace.is_empty() {
            return Ok(());
        }
        let placed = objects.iter_mut().map(|object| {
            let (version, kind) = (object.text(&["apiVersion"]), object.text(&["kind"]));
            let group = version.rsplit_once('/').unwrap_or_default().0;
            if capstan_kustomize::is_cluster_scoped(version, kind) || global.contains(&(group.into(), kind.into())) {
                return Ok(());
            }
            self.place(object)
        });
        gather(placed).map(drop)
    }

    fn place(&self, object: &mut Object) -> Result<()> {
        let named = object.text(&["metadata", "namespace"]);
        if !named.is_empty() && object.free_namespace {
            return Ok(());
        } else if !named.is_empty() && named != self.namespace {
            let fault = object.fault(
                Reason::InvalidObject,
                format!("its namespace is not {:?}, which was asked for", self.namespace),
            );
            return Err(fault.with_hint("leave out --namespace, or the object's own").into());
        }
        if let Some(metadata) = object.node.get_or_insert("metadata", || Node::map(Vec::new())) {
            metadata.set("namespace", Node::string(self.namespace));
        }
        Ok(())
    }
}
