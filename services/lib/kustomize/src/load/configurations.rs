//! The `configurations` and `crds` fields, which tell the transformers about more fields.

use std::sync::Arc;

use super::{kustomization::Kustomization, loader::Loader};
use crate::{
    error::{Errors, Result},
    kinds::config::{Config, crds},
    tree::decode::{Rules, decode},
};

/// Merges the defaults and the kustomization's own settings into what its bases brought.
pub(crate) fn extend(
    config: &mut Option<Arc<Config>>,
    loader: &Loader<'_>,
    kustomization: &Kustomization,
) -> Result<(), Errors> {
    let (merger, limits) = (&loader.session.configs, &loader.session.options.limits.yaml);
    let mut errors = Errors::default();
    let (mut own, mut custom) = (None, None);
    for path in &kustomization.configurations {
        let mut load = || -> Result<(), Errors> {
            let file = loader.load(path)?;
            let mut more: Config = decode(&file.settings(limits)?, &file.path, Rules::Configuration)?;
            more.sort();
            Ok(own.get_or_insert_with(Config::default).merge(more)?)
        };
        errors.keep(load().map_err(|errors| errors.under(&kustomization.at(path.line))));
    }
    for path in &kustomization.crds {
        let more = loader.load(path).and_then(|file| crds::read(&file.settings(limits)?));
        let merged = more.and_then(|more| custom.get_or_insert_with(Config::default).merge(more));
        errors.keep(merged.map_err(|error| Errors::from(error).under(&kustomization.at(path.line))));
    }
    let mut combine = || -> Result {
        let mut with_defaults = Some(Config::builtin().clone());
        if let Some(own) = own.take() {
            merger.merge(&mut with_defaults, &Arc::new(own))?;
        }
        with_defaults.into_iter().chain(custom.take().map(Arc::new)).try_for_each(|more| merger.merge(config, &more))
    };
    errors.keep(combine().map_err(|error| error.at(&kustomization.at(0))));
    errors.or(())
}
