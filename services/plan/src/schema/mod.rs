//! Reads schemas, and checks an object against its own, for when the server cannot be asked.

mod metadata;
mod validate;

use std::sync::Arc;

use capstan_api::{Fault, plan::v1::Check};
use capstan_kube::{Cluster, Request, Resource};
use capstan_object::{
    meta,
    redact::Scrubber,
    schema::{Document, Model, Schema},
};
use serde::Deserialize;
use serde_json::Value;

use crate::{memo::Memo, planner::Planner, wanted::Wanted};

/// The schemas that have been read.
#[derive(Default)]
pub struct Schemas {
    documents: Memo<String, Option<Arc<Document>>>,
    served: Memo<Resource, Option<Model>>,
    defined: Memo<Resource, Option<Model>>,
}

impl Schemas {
    /// The model by which the server merges a write into `live`.
    pub async fn for_merging(&self, cluster: &Cluster, resource: &Resource, live: &Value) -> Model {
        self.served(cluster, resource).await.unwrap_or_else(|| Model::inferred(live))
    }

    async fn served(&self, cluster: &Cluster, resource: &Resource) -> Option<Model> {
        let find = async {
            let document = self.documents.get(resource.api_version(), document(cluster, resource)).await?;
            document.model(&resource.group, &resource.kind)
        };
        self.served.get(resource.clone(), find).await
    }

    /// Checks the object against the CRD in the source or, if there is none, against the server's OpenAPI.
    pub async fn check(&self, planner: &Planner, wanted: &Wanted) -> (Check, Vec<Fault>) {
        let (resource, body) = (&wanted.resource, wanted.body());
        let model = match planner.objects.definition(resource) {
            Some(crd) => self.defined.get(resource.clone(), async { defined(crd.body(), &resource.version) }).await,
            None => self.served(&planner.cluster, resource).await,
        };
        let found = model.map(|model| validate::object(body, &model));
        let check = if found.is_some() { Check::Schema } else { Check::None };
        let mut faults = found.unwrap_or_default();
        faults.extend(metadata::check(&wanted.desired));
        if !faults.is_empty() && !wanted.id().is_secret() {
            let scrubber = Scrubber::of([body]);
            faults.iter_mut().for_each(|fault| fault.field = scrubber.scrub(&fault.field));
        }
        (check, faults)
    }
}

/// Whether the schema finds no fault with an object.
pub fn fits(object: &Value, model: &Model) -> bool {
    validate::object(object, model).is_empty()
}

fn defined(definition: &Value, version: &str) -> Option<Model> {
    let version = meta::items(&definition["spec"]["versions"]).iter().find(|known| known["name"] == version)?;
    Schema::deserialize(&version["schema"]["openAPIV3Schema"]).ok().map(Model::from)
}

async fn document(cluster: &Cluster, resource: &Resource) -> Option<Arc<Document>> {
    let collection = resource.path("", "");
    let (version, _) = collection.rsplit_once('/')?;
    let response = cluster.send(Request::get(format!("/openapi/v3{version}"))).await.ok()?;
    let parsed = tokio::task::spawn_blocking(move || response.json::<Document>()).await;
    Some(Arc::new(parsed.ok()?.ok()?))
}
