//! An entry point: a project file, a chart, a kustomization, or manifests as Flux would take them.

use std::sync::Arc;

use capstan_api::{
    Result,
    build::v1::{Chart, Source},
};
use capstan_kustomize::KUSTOMIZATION_FILES;
use capstan_object::delivery;
use capstan_spec::project;
use capstan_yaml::{Entry, Node};

use super::{application, kustomization, set};
use crate::{
    faults::{gather, place},
    follow::{
        repository::snapshot::{join, split},
        run::Run,
        trees::{self, first, spec, text},
    },
    object::Object,
};

/// What stands for the entry point at `path`, as if it were an object.
pub(crate) fn declare(path: &str) -> Object {
    let path = first([path, "."]);
    let metadata = Node::map(vec![Entry::new("name", Node::string(path))]);
    Object::new(
        Node::map(vec![Entry::new("kind", Node::string(delivery::ENTRY)), Entry::new("metadata", metadata)]),
        place(path, 0),
    )
}

pub(super) fn render(run: &mut Run<'_>) -> Result<Vec<Object>> {
    let (world, own) = (run.view.world, run.view.own());
    let spot = own.join(trees::name(run.declaration));
    // The other revision has it.
    if run.file(&spot)?.is_none() {
        return Ok(Vec::new());
    }
    let has = |name: &str| matches!(run.file(&spot.join(name)), Ok(Some(_)));
    let is_project = split(&spot.path).1 == project::FILE;
    if is_project || has(project::FILE) {
        let file = if is_project { spot } else { spot.join(project::FILE) };
        run.found.declares = set::of_project(run, &file)?.into_iter().map(Arc::new).collect();
        return Ok(Vec::new());
    }
    let source = if has("Chart.yaml") && !KUSTOMIZATION_FILES.into_iter().any(has) {
        let values = gather(world.values_files.iter().map(|file| Ok(run.values(file, run.text(&own.join(file))?))))?;
        Source {
            chart: Some(Chart { release: world.entry.release.clone(), values, ..Chart::default() }),
            ..Source::default()
        }
    } else {
        Source { flux: true, enable_helm: true, ..Source::default() }
    };
    let mut objects = run.build(&spot, source, &world.entry.namespace, false)?;
    // One that names the entry point itself says how the rest is really rendered.
    let is_here = |path: &serde_json::Value| join("", text(path)) == spot.path;
    let leads_here = |object: &Object| match (trees::group(object), object.text(&["kind"])) {
        (kustomization::GROUP, "Kustomization") => {
            let spec = spec(object);
            spec["sourceRef"]["kind"] == "GitRepository" && spec["path"].is_string() && is_here(&spec["path"])
        }
        (application::GROUP, "Application") => {
            let source = spec(object)["source"].take();
            is_here(&source["path"]) && source["directory"].is_null() && world.remotes.is_own(text(&source["repoURL"]))
        }
        _ => false,
    };
    if let Some(place) = objects.iter().position(leads_here) {
        objects = vec![objects.swap_remove(place)];
    }
    Ok(objects)
}
