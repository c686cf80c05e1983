//! Checks an object against its schema, for when the server cannot be asked.

mod metadata;
mod validate;

use std::{collections::HashMap, sync::Arc};

use capstan_api::{Fault, plan::v1::Check};
use capstan_cluster::{Cluster, Request, Resource};
use capstan_object::{meta, redact::Scrubber};
use serde::Deserialize;
use serde_json::Value;

use self::validate::Schema;
use crate::{memo::Memo, planner::Planner, wanted::Wanted};

/// The schemas of one API version, by the name under which they refer to each other.
#[derive(Default, Deserialize)]
struct Components {
    #[serde(default)]
    schemas: HashMap<String, Schema>,
}

#[derive(Deserialize)]
struct Document {
    components: Components,
}

/// The schemas that have been read.
#[derive(Default)]
pub struct Schemas {
    served: Memo<String, Option<Arc<Components>>>,
    defined: Memo<Resource, Option<Arc<Schema>>>,
}

impl Schemas {
    /// Checks the object against the CRD in the source or, if there is none, against the server's OpenAPI.
    pub async fn check(&self, planner: &Planner, wanted: &Wanted) -> (Check, Vec<Fault>) {
        let (resource, body) = (&wanted.resource, wanted.body());
        let found = if let Some(definition) = planner.objects.definition(resource) {
            let schema =
                self.defined.get(resource.clone(), async { defined(definition.body(), &resource.version) }).await;
            schema.map(|schema| validate::object(body, &schema, &HashMap::new()))
        } else {
            let components = self.served.get(resource.api_version(), served(&planner.cluster, resource)).await;
            components.and_then(|components| {
                let schema = components.schemas.values().find(|schema| schema.describes(resource))?;
                Some(validate::object(body, schema, &components.schemas))
            })
        };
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

fn defined(definition: &Value, version: &str) -> Option<Arc<Schema>> {
    let version = meta::items(&definition["spec"]["versions"]).iter().find(|known| known["name"] == version)?;
    Schema::deserialize(&version["schema"]["openAPIV3Schema"]).ok().map(Arc::new)
}

async fn served(cluster: &Cluster, resource: &Resource) -> Option<Arc<Components>> {
    let collection = resource.path("", "");
    let (version, _) = collection.rsplit_once('/')?;
    let response = cluster.send(Request::get(format!("/openapi/v3{version}"))).await.ok()?;
    let parsed = tokio::task::spawn_blocking(move || response.json::<Document>()).await;
    Some(Arc::new(parsed.ok()?.ok()?.components))
}
