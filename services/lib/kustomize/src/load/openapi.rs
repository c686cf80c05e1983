//! The `openapi` field.

use capstan_yaml::Text;

use super::{kustomization::Kustomization, loader::Loader};
use crate::error::{Error, Errors, Result};

const BUILTIN_VERSION: &str = "v1.21.2";

/// Chooses the build's schema, if this is the first kustomization that names one.
pub(crate) fn follow(loader: &Loader<'_>, kustomization: &Kustomization) -> Result<(), Errors> {
    let field = &kustomization.openapi;
    choose(loader, field.get("path"), field.get("version"))
        .map_err(|error| Errors::from(error).under(&kustomization.at(field.line)))
}

fn choose(loader: &Loader<'_>, path: Option<&Text>, version: Option<&Text>) -> Result {
    let schemas = &loader.session.schemas;
    let file = path.map(|path| loader.load(path)).transpose()?;
    if schemas.is_chosen() || (file.is_none() && version.is_none_or(|version| version.is_empty())) {
        return Ok(());
    }
    if loader.parent.is_some() && !schemas.is_ordered() {
        schemas.demand_order();
        return loader.session.checkpoint();
    }
    let document = match (file, version) {
        (Some(_), Some(_)) => return Err(Error::invalid("openapi takes a path or a version, not both")),
        (None, Some(version)) if version == BUILTIN_VERSION => None,
        (None, _) => return Err(Error::invalid(format!("the only built-in OpenAPI version is {BUILTIN_VERSION}"))),
        (Some(file), None) => {
            let document = file.settings(&loader.session.options.limits.yaml)?;
            if document.as_map().is_none() && !document.is_null() {
                return Err(Error::invalid("expected an OpenAPI document").at(&file.location(document.line)));
            }
            Some(document)
        }
    };
    schemas.choose(document.as_ref());
    Ok(())
}
