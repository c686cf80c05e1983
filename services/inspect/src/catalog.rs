//! In which version to read each kind.

use std::sync::Arc;

use capstan_api::{Error, Reason, Result, inspect::v1::Presence};
use capstan_capi::{Kind, VERSIONS};
use capstan_kube::{Cluster, Discovery, Request, Resource};
use serde_json::Value;

/// A CRD's schemas are often a thousand times its labels.
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

#[derive(Clone)]
pub(crate) struct Catalog(Arc<Discovery>);

impl Catalog {
    /// Fails unless Cluster API is installed.
    pub fn new(discovery: Arc<Discovery>) -> Result<Self> {
        let (catalog, group) = (Self(discovery), Kind::Cluster.group());
        if catalog.own(Kind::Cluster).is_some() {
            return Ok(catalog);
        }
        Err(match catalog.0.preferred(group, Kind::Cluster.name()) {
            Some(served) => Error::new(
                Reason::Unsupported,
                format!("the server has Cluster API {}, and Capstan reads {}", served.version, VERSIONS.join(" and ")),
            ),
            None if catalog.0.is_unavailable(group) => {
                Error::new(Reason::Unavailable, format!("the API group {group} does not answer"))
            }
            None => Error::new(Reason::UnknownKind, format!("Cluster API is not installed: the server has no {group}")),
        })
    }

    /// One of Cluster API's own kinds, in the newest version that both sides know.
    fn own(&self, kind: Kind) -> Option<&Resource> {
        let served = self.0.versions(kind.group(), kind.name());
        VERSIONS.iter().find_map(|version| served.iter().find(|resource| resource.version == *version))
    }

    /// The versions in which a kind might be read, with the likeliest first.
    pub fn served(&self, group: &str, kind: &str) -> &[Resource] {
        match Kind::named(group, kind) {
            Some(kind) => self.own(kind).map_or(&[][..], std::slice::from_ref),
            // A provider's kind is a custom resource, whose group has a dot.
            None if group.contains('.') => self.0.versions(group, kind),
            None => &[],
        }
    }

    /// A kind that an object refers to, or why it cannot be read.
    pub async fn referred(&self, cluster: &Cluster, group: &str, kind: &str) -> Result<Resource, Presence> {
        let served = self.served(group, kind);
        match served {
            [] if self.0.is_unavailable(group) => Err(Presence::Unavailable),
            [] => Err(Presence::NotInstalled),
            [only] => Ok(only.clone()),
            [preferred, ..] => {
                let crds = Resource::new(
                    "apiextensions.k8s.io/v1",
                    "CustomResourceDefinition",
                    "customresourcedefinitions",
                    false,
                );
                // Few users may read CRDs, and the preferred version nearly always follows the contract.
                let request = Request::get(crds.path("", &format!("{}.{group}", preferred.plural))).accept(METADATA);
                let crd = cluster.send(request).await.and_then(|response| response.json::<Value>()).ok();
                Ok(crd.and_then(|crd| by_contract(&crd, served)).unwrap_or(preferred).clone())
            }
        }
    }
}

/// A provider labels its CRD with the versions that follow each contract: `cluster.x-k8s.io/v1beta1: v1alpha1_v1beta2`.
fn by_contract<'a>(crd: &Value, served: &'a [Resource]) -> Option<&'a Resource> {
    VERSIONS.iter().find_map(|contract| {
        let versions = crd["metadata"]["labels"][format!("{}/{contract}", Kind::Cluster.group())].as_str()?;
        served.iter().find(|resource| versions.split('_').any(|version| version == resource.version))
    })
}
