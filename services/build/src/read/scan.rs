//! Which files of a directory that has no kustomization are its manifests.

use std::{
    fs,
    path::{Path, PathBuf},
};

use capstan_api::{Reason, Result};
use capstan_spec::project;

use super::{disk::Disk, ignore::Ignore};
use crate::{
    faults::{hinted, in_file},
    session::limits,
};

/// Which entries of a directory are manifests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scan {
    /// Its YAML and JSON files.
    Flat,
    /// Those of its subdirectories too.
    Recursive,
    /// Its YAML files at any depth, and each subdirectory that has a kustomization as a whole.
    Flux,
}

/// The manifests in a directory that has no kustomization, in the order of their names.
pub(crate) fn scan(disk: &Disk<'_>, directory: &Path, how: Scan) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let mut pending = disk.list(directory)?;
    pending.reverse();
    let mut seen = 0;
    let mut ignore = (how == Scan::Flux).then(|| Ignore::new(disk, directory));
    let mut is_kept = |path: &Path, is_directory| {
        ignore.as_mut().map_or(Ok(true), |ignore| ignore.excludes(path, is_directory).map(|excluded| !excluded))
    };
    while let Some(entry) = pending.pop() {
        seen += 1;
        limits::TREE_FILES.check(seen)?;
        if !entry.is_directory {
            let is_project = || {
                entry.path.ends_with(project::FILE) && disk.read(&entry.path).is_ok_and(|it| project::is_project(&it))
            };
            let is_taken = is_manifest(&entry.path, how) && !is_project() && is_kept(&entry.path, false)?;
            found.extend(is_taken.then_some(entry.path));
        } else if how != Scan::Flat && !entry.path.ends_with(".git") {
            let name = disk.name(&entry.path);
            let entries = disk.list(&entry.path).map_err(in_file(&name))?;
            if !entries.iter().any(|inner| !inner.is_directory && is_kustomization(&inner.path)) {
                pending.extend(entries.into_iter().rev());
            } else if how == Scan::Flux {
                found.extend(is_kept(&entry.path, true)?.then_some(entry.path));
            } else {
                let message = "this is a kustomization among plain manifests";
                let hint = "name it as a source of its own, or build the tree with --flux";
                return Err(in_file(&name)(hinted(Reason::InvalidSource, message, hint)));
            }
        }
    }
    if found.is_empty() && how != Scan::Flux {
        let hint = if how == Scan::Flat { "to read its subdirectories too, use --recursive" } else { "" };
        return Err(hinted(Reason::InvalidSource, "the directory has no kustomization and no manifest", hint));
    }
    Ok(found)
}

/// Whether a local directory has no kustomization, and has manifests that only a recursive read would take.
pub fn has_deeper_manifests(directory: &Path) -> bool {
    fn search(directory: &Path, deeper: bool) -> bool {
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")).any(|entry| {
            match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                true => search(&entry.path(), true),
                false => deeper && is_manifest(&entry.path(), Scan::Recursive),
            }
        })
    }
    !capstan_kustomize::KUSTOMIZATION_FILES.iter().any(|name| directory.join(name).exists()) && search(directory, false)
}

fn is_manifest(path: &Path, how: Scan) -> bool {
    let extension = path.extension().unwrap_or_default();
    match how {
        Scan::Flux => extension == "yaml" || extension == "yml",
        _ => ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known)),
    }
}

pub(crate) fn is_kustomization(path: &Path) -> bool {
    capstan_kustomize::KUSTOMIZATION_FILES.iter().any(|name| path.ends_with(name))
}
