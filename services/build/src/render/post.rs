//! Overrides for objects that no kustomization has made, such as a chart's.

use std::path::Path;

use capstan_api::{Result, build::v1::Overrides};

use super::{kustomize, overrides};
use crate::{
    object::Object,
    read::{Loaded, Reader},
};

/// `objects`, after a kustomization in `directory` that lists them and has `changes`. They keep their origins.
pub(crate) fn apply(
    reader: &Reader<'_>,
    directory: &Path,
    objects: Vec<Object>,
    changes: &Overrides,
) -> Result<Loaded> {
    // kustomize refuses an object that has only a generateName, as a hook may.
    let (named, unnamed): (Vec<_>, Vec<_>) =
        objects.into_iter().partition(|it| !it.text(&["metadata", "name"]).is_empty());
    let text = overrides::generate((0..named.len()).map(kustomize::given_file), changes)?;
    let mut loaded = kustomize::build_with(reader, directory, Some(&text), &named)?;
    loaded.objects.extend(unnamed);
    Ok(loaded)
}
