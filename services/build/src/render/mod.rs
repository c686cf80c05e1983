//! From a place in a source to its objects, and from objects to the manifests of the reply.

pub(crate) mod emit;
mod flux;
mod helm;
mod kustomize;
pub(crate) mod narrow;
pub(crate) mod overrides;
pub(crate) mod post;
pub(crate) mod variables;

use std::path::{Path, PathBuf};

use capstan_api::{Result, build::v1::Source};
use capstan_kustomize::KUSTOMIZATION_FILES;

use crate::{
    chart,
    faults::in_file,
    read::{
        Loaded, Reader,
        scan::{Scan, is_kustomization, scan},
    },
};

/// The objects of the kustomization, directory or file at `path`.
pub(crate) fn render(reader: &Reader<'_>, path: &Path) -> Result<Loaded> {
    let named = |error| in_file(&reader.disk.name(&reader.disk.base().join(path)))(error);
    let found = reader.disk.find(reader.disk.base(), path).map_err(named)?;
    let parent = found.path.parent().unwrap_or(&found.path);
    let edited = reader.source.overrides.is_some();
    if !found.is_directory {
        return match is_kustomization(&found.path) {
            true => directory(reader, parent).map_err(named),
            false if edited => generated(reader, parent, std::slice::from_ref(&found.path)),
            false => reader.files(std::slice::from_ref(&found.path)),
        };
    }
    directory(reader, &found.path).map_err(named)
}

fn directory(reader: &Reader<'_>, directory: &Path) -> Result<Loaded> {
    if let Some(chart) = chart::source::find(reader, directory)? {
        return chart::source::render(reader, &chart, |objects| match &reader.source.overrides {
            Some(changes) => post::apply(reader, &chart, objects, changes),
            None => Ok(objects.into()),
        });
    }
    for name in KUSTOMIZATION_FILES {
        if reader.disk.probe(&directory.join(name))?.is_some() {
            return kustomization(reader, directory, name);
        }
    }
    let how = match reader.source {
        Source { flux: true, .. } => Scan::Flux,
        Source { recursive: true, .. } => Scan::Recursive,
        _ => Scan::Flat,
    };
    let paths = scan(&reader.disk, directory, how)?;
    if paths.is_empty() {
        let warning = format!("{}: the directory has no manifests", reader.disk.name(directory));
        Ok(Loaded { warnings: reader.session.deployable.then_some(warning).into_iter().collect(), ..Loaded::default() })
    } else if reader.source.flux || reader.source.overrides.is_some() {
        generated(reader, directory, &paths)
    } else {
        reader.files(&paths)
    }
}

/// Builds the kustomization `name` of `directory`, with the changes that the source asks for.
fn kustomization(reader: &Reader<'_>, directory: &Path, name: &str) -> Result<Loaded> {
    let Source { flux, overrides: changes, .. } = reader.source;
    if !flux && changes.is_none() {
        return kustomize::build(reader, directory, None);
    }
    let file = reader.disk.find(directory, Path::new(name))?.path;
    let name = reader.disk.name(&file);
    let bytes = reader.open(&name, reader.disk.read(&file)?)?;
    let mut fields = overrides::parse(&name, &bytes)?;
    if *flux && overrides::is_empty(&fields) {
        return Ok(Loaded { warnings: reader.emptiness(&name, &bytes).into_iter().collect(), ..Loaded::default() });
    }
    if !(*flux && flux::drop_ignored(&reader.disk, directory, &mut fields)?) && changes.is_none() {
        return kustomize::build(reader, directory, None);
    }
    kustomize::build(reader, directory, Some(&overrides::change(fields, &changes.clone().unwrap_or_default())?))
}

/// Builds a kustomization that lists `paths`.
fn generated(reader: &Reader<'_>, directory: &Path, paths: &[PathBuf]) -> Result<Loaded> {
    let resources = paths.iter().map(|path| format!("./{}", path.strip_prefix(directory).unwrap_or(path).display()));
    let changes = reader.source.overrides.clone().unwrap_or_default();
    kustomize::build(reader, directory, Some(&overrides::generate(resources, &changes)?))
}
