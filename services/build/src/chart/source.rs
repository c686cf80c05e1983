//! A source that is a chart.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use capstan_api::Result;
use capstan_helm::Document;
use capstan_kustomize::KUSTOMIZATION_FILES;
use capstan_yaml::Node;

use super::{
    cluster,
    faults::from_chart,
    load,
    release::{self, Order, Output},
    survey::survey,
    values,
};
use crate::{
    faults::{gather, place},
    object::Object,
    read::{Loaded, Reader, plain},
    session::limits,
};

const FILE: &str = "Chart.yaml";
/// The name that `helm template` gives a release.
pub(super) const UNNAMED: &str = "release-name";

/// The chart that `directory` is, or that it holds as a packaged chart does.
pub(crate) fn find(reader: &Reader<'_>, directory: &Path) -> Result<Option<PathBuf>> {
    let has =
        |directory: &Path, name: &str| Ok::<_, capstan_api::Error>(reader.disk.probe(&directory.join(name))?.is_some());
    // Flux looks for manifests in a tree, and passes over the charts in it.
    if reader.source.flux && reader.source.chart.is_none() {
        return Ok(None);
    }
    let mut chart = directory.to_owned();
    if !has(directory, FILE)? {
        let is_top = reader.disk.tree_of(directory).is_some_and(|(top, is_artifact)| is_artifact && top == directory);
        match &if is_top { reader.disk.list(directory)? } else { Vec::new() }[..] {
            [only] if only.is_directory && has(&only.path, FILE)? => chart.clone_from(&only.path),
            _ => return Ok(None),
        }
    }
    let kustomized = KUSTOMIZATION_FILES.iter().map(|name| has(&chart, name)).collect::<Result<Vec<_>>>()?;
    Ok((reader.source.chart.as_ref().is_some_and(|chart| !chart.skip_schema) || !kustomized.contains(&true))
        .then_some(chart))
}

/// The chart's objects, as `finish` leaves them.
pub(crate) fn render(
    reader: &Reader<'_>,
    directory: &Path,
    finish: impl FnOnce(Vec<Object>) -> Result<Loaded>,
) -> Result<Loaded> {
    let (source, charts) = (reader.source, &reader.session.charts);
    survey(reader, directory);
    charts.seen.lock().any_source = true;
    if charts.defers && !reader.disk.is_confined() && !reader.disk.is_fetched(directory) {
        let archive = load::pack(&load::chart(reader, directory)?.0)?;
        charts.seen.lock().archive = archive;
    }
    release::announce(reader)?;
    let chart = source.chart.clone().unwrap_or_default();
    let (values, secret_files) = values::read(reader, &chart.values)?;
    let set = cluster::place(reader.session)?.and_then(|place| place.set.as_deref());
    let order = Order {
        release: Some(chart.release.as_str()).filter(|name| !name.is_empty()).or(set).unwrap_or(UNNAMED),
        values,
        has_secrets: !secret_files.is_empty(),
        kube_version: &source.helm_kube_version,
        api_versions: source.helm_api_versions.iter().map(String::as_str).collect(),
        with_definitions: !chart.skip_crds,
        skip_schema: chart.skip_schema,
        is_only_printed: charts.verbatim,
        ..Order::default()
    };
    let output = release::render(reader, directory, &order)?;
    if charts.verbatim {
        let text = output.rendered.print(&output.definitions);
        limits::OUTPUT_BYTES.check(text.len() as u64)?;
        let text = String::from_utf8(text).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
        charts.seen.lock().text = Some(text);
        return Ok(Loaded::default());
    }
    let mut loaded = finish(objects(reader, &output)?)?;
    for object in &mut loaded.objects {
        object.free_namespace = true;
        reader.vault.secrets.mark(object, secret_files.iter().map(String::as_str));
    }
    Ok(loaded)
}

fn objects(reader: &Reader<'_>, Output { definitions, rendered }: &Output) -> Result<Vec<Object>> {
    let read = |document: &Document| {
        let objects =
            plain::from_trees(reader.session, &document.source, document.trees().map_err(from_chart)?.to_vec());
        // The lines are those of what a template printed, which no file has.
        let at = || place(&document.source, 0);
        let placed = |object| Object { origin: at(), ..object };
        Ok(objects.map_err(|error| error.map(|fault| fault.at(at())))?.into_iter().map(placed).collect::<Vec<_>>())
    };
    let mut all: Vec<_> = gather(definitions.iter().map(read))?.into_iter().flatten().collect();
    // Subcharts may bring the same definitions, of which Helm takes the first.
    let mut seen = HashSet::new();
    all.retain(|object| seen.insert(object.reference().to_string()));
    for object in all.iter_mut().filter(|_| reader.session.charts.target.is_some()) {
        // Helm never deletes what is in crds/, and charts count on that.
        let metadata = object.node.get_mut("metadata").filter(|metadata| metadata.as_map().is_some());
        if let Some(metadata) = metadata {
            let mut annotations = metadata
                .remove("annotations")
                .filter(|old| old.as_map().is_some())
                .unwrap_or_else(|| Node::map(Vec::new()));
            annotations.get_or_insert("helm.sh/resource-policy", || Node::string("keep"));
            metadata.set("annotations", annotations);
        }
    }
    all.extend(gather(rendered.manifests.iter().chain(&rendered.hooks).map(read))?.into_iter().flatten());
    Ok(all)
}
