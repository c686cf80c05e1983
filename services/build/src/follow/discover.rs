//! The entry points of a repository, for a request that names none.

use std::collections::BTreeSet;

use capstan_kustomize::KUSTOMIZATION_FILES;
use capstan_object::meta::items;
use capstan_spec::project;
use capstan_yaml::{Dialect, Limits};
use foldhash::HashMap;
use serde_json::Value;

use super::{
    kinds::Kind,
    parallel,
    remotes::Revision,
    repository::snapshot::{Item, Spot, ancestors, is_yaml, join, split},
    survey::may_declare,
    trees::{spec, text},
    world::World,
};
use crate::{faults::place, object::Object};

/// A file that has declarations, or a directory that is something to render.
struct Candidate<'a> {
    path: &'a str,
    /// The entry point that it is, if nothing leads to it.
    entry: &'a str,
    /// The paths of the repository that it names.
    names: Vec<String>,
}

/// The entry points of either revision.
pub(super) fn entries(world: &World<'_>) -> Vec<String> {
    let revisions = || world.base.iter().chain([&world.head]);
    let is_source = |name: &&str| revisions().any(|revision| revision.snapshot.get(name).is_some());
    if !world.path.is_empty() || KUSTOMIZATION_FILES.iter().chain(&["Chart.yaml"]).any(is_source) {
        return vec![world.path.clone()];
    }
    let _span = tracing::info_span!("find entry points").entered();
    let found: BTreeSet<_> = revisions().flat_map(|revision| of_revision(world, revision)).collect();
    let is_outermost = |entry: &&String| !ancestors(entry).skip(1).any(|above| found.contains(above));
    let found: Vec<_> = found.iter().filter(is_outermost).cloned().collect();
    if found.is_empty() { vec![String::new()] } else { found }
}

/// The declarations that no other leads to. Without any, the kustomizations and charts that no other names.
fn of_revision(world: &World<'_>, revision: &Revision) -> Vec<String> {
    let snapshot = &revision.snapshot;
    let is_shown = |path: &str| !path.split('/').any(|name| name.starts_with('.'));
    let files = snapshot.below("").filter(|(path, item)| matches!(item, Item::File(_)) && is_shown(path));
    let files: Vec<_> =
        files.map(|(path, _)| path).filter(|path| is_yaml(path) || path.ends_with("/Kustomization")).collect();
    let mut candidates: Vec<_> =
        parallel::map(parallel::cores(), &files, |path| declaring(revision, path)).into_iter().flatten().collect();
    let mut sources =
        files.iter().filter(|path| KUSTOMIZATION_FILES.iter().chain(&["Chart.yaml"]).any(|it| *it == split(path).1));
    if candidates.is_empty() {
        let candidate = |path| Candidate { path, entry: split(path).0, names: vec![split(path).0.into()] };
        candidates.extend(sources.by_ref().copied().map(candidate));
    }

    // Which candidates lead to each path.
    let survey = |path: &String| world.survey(revision, &Spot { snapshot: snapshot.clone(), path: path.clone() });
    let surveys = parallel::map(parallel::cores(), &candidates, |it| it.names.iter().map(survey).collect::<Vec<_>>());
    let mut leading = HashMap::<&str, Vec<usize>>::default();
    for (place, surveys) in surveys.iter().enumerate() {
        surveys.iter().flat_map(|it| &it.survey.paths).for_each(|path| leading.entry(path).or_default().push(place));
    }
    let leaders = |candidate: &Candidate<'_>| -> Vec<usize> {
        ancestors(candidate.path).filter_map(|above| leading.get(above)).flatten().copied().collect()
    };
    let roots = candidates.iter().enumerate().filter_map(|(place, candidate)| {
        // Of those that lead to each other, each is as good as the next.
        let is_root = leaders(candidate).into_iter().all(|other| leaders(&candidates[other]).contains(&place));
        // As after `flux bootstrap`, it may be in the directory that it names.
        let own = candidate.names.iter().find(|named| ancestors(candidate.path).any(|above| above == *named));
        let own = own.filter(|_| split(candidate.path).1 != project::FILE);
        is_root.then(|| own.map_or(candidate.entry, String::as_str).to_owned())
    });
    roots.collect()
}

fn declaring<'a>(revision: &Revision, path: &'a str) -> Option<Candidate<'a>> {
    let (snapshot, (directory, name)) = (&revision.snapshot, split(path));
    let bytes = snapshot.read(path).ok().filter(|bytes| name == project::FILE || may_declare(bytes))?;
    let content = capstan_yaml::decode(&bytes).ok()?;
    let has = |directory: &str, name: &str| snapshot.get(&join(directory, name)).is_some();
    if name == project::FILE {
        // A project that is broken is an entry point all the same, which will say what is wrong with it.
        let sets = project::Project::parse(path, &content).map(|project| project.sets);
        let is_meant = directory.is_empty() || project::is_project(&bytes);
        let sources = sets.iter().flatten().map(|set| &set.entry.spec.source);
        let names = sources.filter(|it| it.is_path()).map(|it| join(directory, &it.path));
        return is_meant.then(|| Candidate { path, entry: path, names: names.collect() });
    } else if let Some(chart) = ancestors(directory).find(|above| has(above, "Chart.yaml")) {
        let declares = content.lines().any(|line| line.starts_with("kind: Application") || line == "kind: HelmRelease");
        return declares.then(|| Candidate { path, entry: chart, names: Vec::new() });
    }
    let documents = capstan_yaml::parse(&content, Dialect::Kubectl, &Limits::default()).ok()?;
    let objects = documents.into_iter().map(|node| Object::new(node, place(path, 0)));
    let specs: Vec<_> =
        objects.filter(|object| Kind::of(object).is_some() || is_generator(object)).map(|it| spec(&it)).collect();
    let mut names = Vec::new();
    specs.iter().for_each(|spec| paths(spec, &mut names));
    names.retain(|named| snapshot.get(named).is_some());
    // Other files beside it need not be manifests.
    let entry = if directory.is_empty() { path } else { directory };
    (!specs.is_empty()).then_some(Candidate { path, entry, names })
}

fn is_generator(object: &Object) -> bool {
    object.text(&["kind"]) == "ArtifactGenerator"
}

/// The paths in a spec, as far as they are the same for every value of a pattern or a template.
fn paths(value: &Value, found: &mut Vec<String>) {
    let Some(fields) = value.as_object() else { return items(value).iter().for_each(|item| paths(item, found)) };
    let from = text(&value["from"]).strip_prefix('@').and_then(|from| Some(from.split_once('/')?.1));
    if let Some(path) = value["path"].as_str().or(from) {
        let known = path.find(['*', '?', '[', '{', '$']).map(|at| join("", split(&path[..at]).0));
        let path = known.map_or_else(|| Some(join("", path)), |known| Some(known).filter(|known| !known.is_empty()));
        found.extend(path.iter().flat_map(|path| items(&value["components"]).iter().map(|it| join(path, text(it)))));
        found.extend(path);
    }
    let is_opaque =
        |key: &str| key.starts_with("values") || ["patches", "postRenderers", "driftDetection"].contains(&key);
    fields.iter().filter(|(key, _)| !is_opaque(key)).for_each(|(_, inner)| paths(inner, found));
}
