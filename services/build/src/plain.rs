//! Manifests that no kustomization lists, read as kubectl reads them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use capstan_api::{Fault, Reason, Result};
use capstan_yaml::{Dialect, Limits, Node};

use crate::{
    disk::Disk,
    faults::{from_yaml, gather, hinted, in_file, place},
    job::Job,
    limits,
    object::Object,
};

/// The objects in a stream of YAML or JSON documents, with Lists taken apart.
pub(crate) fn objects(job: &Job, file: &str, bytes: &[u8]) -> Result<Vec<Object>> {
    let text = capstan_yaml::decode(bytes).map_err(from_yaml(file))?;
    let documents = capstan_yaml::parse(&text, Dialect::Kubectl, &Limits::default()).map_err(from_yaml(file))?;
    let mut nodes = Vec::with_capacity(documents.len());
    for document in documents {
        flatten(job, document, &mut nodes).map_err(in_file(file))?;
    }
    gather(nodes.into_iter().map(|node| {
        let origin = place(file, node.line);
        match complaint(&node) {
            None => Ok(Object::new(node, origin)),
            Some(fault) => Err(fault.at(origin).into()),
        }
    }))
}

fn flatten(job: &Job, node: Node, into: &mut Vec<Node>) -> Result<()> {
    let kind = node.get("kind").and_then(Node::as_str).unwrap_or_default();
    let items = match (kind.strip_suffix("List"), node.get("items")) {
        (Some(""), None) => Some(&[][..]),
        (Some(_), Some(items)) if items.is_null() => Some(&[][..]),
        (Some(_), Some(items)) => items.as_seq(),
        _ => None,
    };
    let Some(items) = items else {
        into.push(node);
        return job.objects.spend(1);
    };
    for item in items.iter().filter(|item| !item.is_null()) {
        let mut item = item.clone();
        // The API server leaves the type out of the items of a ConfigMapList and its like.
        if let (None, None, Some(version)) = (item.get("kind"), item.get("apiVersion"), node.get("apiVersion")) {
            item.set("apiVersion", version.clone());
            item.set("kind", Node::string(&kind[..kind.len() - "List".len()]));
        }
        flatten(job, item, into)?;
    }
    Ok(())
}

/// Why a document is no Kubernetes object.
fn complaint(node: &Node) -> Option<Fault> {
    let fault = |message: String| Fault::new(Reason::InvalidSource, message);
    let Some(entries) = node.as_map() else {
        let fault = fault("this document is not an object: it has no apiVersion and kind".into());
        return Some(if node.as_seq().is_some() { fault.with_hint("put the items in a List") } else { fault });
    };
    let missing =
        ["apiVersion", "kind"].into_iter().find(|key| node.get(key).and_then(Node::as_str).is_none_or(str::is_empty));
    if let Some(key) = missing {
        let near =
            |written: &str| written != key && strsim::osa_distance(&written.to_lowercase(), &key.to_lowercase()) <= 1;
        let hint = entries
            .iter()
            .find(|entry| near(&entry.key))
            .map(|entry| format!("did you mean {key:?} for {:?}?", entry.key));
        return Some(fault(format!("the object has no {key}")).with_hint(hint.unwrap_or_default()));
    }
    if node
        .get("apiVersion")
        .and_then(Node::as_str)
        .is_some_and(|version| version.starts_with("kustomize.config.k8s.io/"))
    {
        let hint = "name the file kustomization.yaml, and give its directory as the source";
        return Some(fault("this is a kustomization, not a manifest".into()).with_hint(hint));
    }
    let metadata = node.get("metadata").filter(|metadata| !metadata.is_null())?;
    if metadata.as_map().is_none() {
        return Some(fault("must be a mapping".into()).in_field("metadata"));
    }
    let mistyped = |key: &&str| metadata.get(key).is_some_and(|value| !value.is_null() && value.as_str().is_none());
    let key = ["name", "namespace"].into_iter().find(mistyped)?;
    Some(fault("must be a string".into()).in_field(format!("metadata.{key}")).with_hint("put it in quotes"))
}

/// The settings of other tools, which Flux leaves out of an artifact.
const NOT_FOR_FLUX: &[&str] = &[
    ".circleci",
    ".drone.yml",
    ".flux.yaml",
    ".github",
    ".gitlab-ci.yml",
    ".goreleaser.yml",
    ".sops.yaml",
    ".travis.yml",
    "appveyor.yml",
    "cloudbuild.yaml",
    "codeship-services.yml",
    "codeship-steps.yml",
];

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
    while let Some(entry) = pending.pop() {
        seen += 1;
        limits::TREE_FILES.check(seen)?;
        if how == Scan::Flux && NOT_FOR_FLUX.iter().any(|name| entry.path.ends_with(name)) {
            continue;
        } else if !entry.is_directory {
            found.extend(is_manifest(&entry.path, how).then_some(entry.path));
        } else if how != Scan::Flat && !entry.path.ends_with(".git") {
            let name = disk.name(&entry.path);
            let entries = disk.list(&entry.path).map_err(in_file(&name))?;
            if !entries.iter().any(|inner| !inner.is_directory && is_kustomization(&inner.path)) {
                pending.extend(entries.into_iter().rev());
            } else if how == Scan::Flux {
                found.push(entry.path);
            } else {
                let message = "this is a kustomization among plain manifests";
                let hint = "name it as a source of its own, or build the tree with --flux";
                return Err(in_file(&name)(hinted(Reason::InvalidSource, message, hint)));
            }
        }
    }
    if found.is_empty() {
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
