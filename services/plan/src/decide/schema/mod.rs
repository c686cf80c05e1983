//! Checks an object against its schema, for when the server cannot be asked.

mod metadata;
mod validate;

use capstan_object::{
    meta,
    redact::Scrubber,
    schema::{Model, Schema},
};
use serde::Deserialize;
use serde_json::Value;

pub use self::validate::Violation;
use super::{objects::Resolved, question::Known, snapshot::Snapshot};

/// The model that an object has to fit: that of the CRD in the source or in a dependency, or else the server's.
pub fn model(snapshot: &Snapshot, object: &Resolved) -> Known<Option<Model>> {
    let resource = &*object.resource;
    let own = snapshot.objects.definition(resource).map(Resolved::body);
    let Some(definition) = own.or_else(|| snapshot.scope.expected.definition(resource)) else {
        return snapshot.schema(resource);
    };
    let parse = || snapshot.defined.put(resource.clone(), defined(definition, &resource.version));
    Ok(Option::clone(&snapshot.defined.get(resource).unwrap_or_else(parse)))
}

/// What the server is sure to refuse.
pub fn violations(object: &Resolved, model: Option<&Model>) -> Vec<Violation> {
    let mut found = model.map(|model| validate::object(object.body(), model)).unwrap_or_default();
    found.extend(metadata::check(&object.desired));
    if !found.is_empty() && !object.id().is_secret() {
        let scrubber = Scrubber::of([object.body()]);
        found.iter_mut().for_each(|violation| violation.field = scrubber.scrub(&violation.field));
    }
    found
}

/// Whether the schema finds no fault with an object.
pub fn fits(object: &Value, model: &Model) -> bool {
    validate::object(object, model).is_empty()
}

fn defined(definition: &Value, version: &str) -> Option<Model> {
    let version = meta::items(&definition["spec"]["versions"]).iter().find(|known| known["name"] == version)?;
    Schema::deserialize(&version["schema"]["openAPIV3Schema"]).ok().map(Model::from)
}
