//! The top kustomization, as Flux leaves it.

use std::path::{Path, PathBuf};

use capstan_api::Result;
use capstan_kustomize::FileKind;
use serde_json::Value;

use super::overrides::Fields;
use crate::read::{disk::Disk, ignore::Ignore};

/// Takes what Flux ignores out of the lists of a kustomization in `directory`, and says whether there was any.
pub(super) fn drop_ignored(disk: &Disk<'_>, directory: &Path, fields: &mut Fields) -> Result<bool> {
    let (mut ignore, mut dropped) = (Ignore::new(disk, directory), false);
    let is_list = |key: &str| ["resources", "components", "crds"].iter().any(|known| known.eq_ignore_ascii_case(key));
    for entries in fields.iter_mut().filter(|(key, _)| is_list(key)).filter_map(|(_, value)| value.as_array_mut()) {
        for entry in std::mem::take(entries) {
            // A URL, or a path that leads nowhere, is the engine's to deal with.
            let ignored = match locate(disk, directory, &entry) {
                Some((path, is_directory)) => ignore.excludes(&path, is_directory)?,
                None => false,
            };
            dropped |= ignored;
            entries.extend((!ignored).then_some(entry));
        }
    }
    Ok(dropped)
}

/// Where an entry is, and whether it is a directory. A link goes by its own name.
fn locate(disk: &Disk<'_>, directory: &Path, entry: &Value) -> Option<(PathBuf, bool)> {
    let written = Path::new(entry.as_str()?);
    let path = disk.find(directory, written.parent()?).ok()?.path.join(written.file_name()?);
    let kind = disk.probe(&path).ok()??;
    Some((path, matches!(kind, FileKind::Directory)))
}
