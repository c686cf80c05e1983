//! The marks by which other tools claim an object.

use serde_json::Value;

use crate::{
    Path, managed,
    meta::{self, KUBECTL_LAST_APPLIED, RAZEE_LAST_APPLIED},
};

/// A tool that delivers manifests.
#[derive(Debug, PartialEq)]
pub struct Peer {
    /// What people call it.
    pub name: &'static str,
    /// The label or annotation that names the owning application, release or inventory.
    claim: &'static str,
    /// Its other bookkeeping on an object.
    traces: &'static [&'static str],
    /// The names under which it writes.
    managers: &'static [&'static str],
}

const PEERS: &[Peer] = &[
    Peer {
        name: "Flux",
        claim: "kustomize.toolkit.fluxcd.io/name",
        traces: &["kustomize.toolkit.fluxcd.io/namespace"],
        managers: &["kustomize-controller"],
    },
    Peer {
        name: "Argo CD",
        claim: "argocd.argoproj.io/tracking-id",
        traces: &["argocd.argoproj.io/installation-id"],
        managers: &["argocd-controller", "argocd-application-controller"],
    },
    Peer {
        name: "Helm",
        claim: "meta.helm.sh/release-name",
        traces: &["meta.helm.sh/release-namespace", "helm.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/namespace"],
        managers: &["helm", "Helm", "helm-controller"],
    },
    Peer {
        name: "kapp",
        claim: KAPP_LABELS[0],
        traces: &[KAPP_LABELS[1], "kapp.k14s.io/identity", "kapp.k14s.io/original", "kapp.k14s.io/original-diff-md5"],
        managers: &["kapp"],
    },
    Peer { name: "kpt", claim: "config.k8s.io/owning-inventory", traces: &[], managers: &[] },
    Peer { name: "razee", claim: "deploy.razee.io.parent", traces: &[RAZEE_LAST_APPLIED], managers: &[] },
];

impl Peer {
    /// Whether it writes under this name.
    pub fn writes_as(&self, manager: &str) -> bool {
        self.managers.contains(&manager)
    }
}

/// The labels that kapp also puts into Pod templates and into selectors, which cannot change.
pub const KAPP_LABELS: [&str; 2] = ["kapp.k14s.io/app", "kapp.k14s.io/association"];

/// The label or annotation with this key, and its value.
fn mark<'a>(live: &'a Value, key: &str) -> Option<(Path, &'a str)> {
    let metadata = &live["metadata"];
    let in_section =
        |section| metadata[section][key].as_str().map(|value| (Path::fields(["metadata", section, key]), value));
    in_section("labels").or_else(|| in_section("annotations"))
}

/// The tools that claim a live object, each with its name for the owner. A mark that we applied is no claim.
pub fn claims(live: &Value) -> impl Iterator<Item = (&'static Peer, &str)> {
    PEERS.iter().filter_map(move |peer| {
        let (path, owner) = mark(live, peer.claim)?;
        let ours = managed::entries(live).any(|entry| entry.manager == meta::MANAGER && entry.owns(&path, live));
        (!ours).then_some((peer, owner))
    })
}

/// The peers' bookkeeping on a live object: their marks, and their copies of the last manifest.
pub fn bookkeeping(live: &Value) -> Vec<Path> {
    let keys = claims(live).flat_map(|(peer, _)| peer.traces.iter().chain([&peer.claim]));
    let mut paths: Vec<_> =
        keys.chain(&[KUBECTL_LAST_APPLIED, RAZEE_LAST_APPLIED]).filter_map(|key| mark(live, key)).collect();
    paths.sort();
    paths.dedup();
    paths.into_iter().map(|(path, _)| path).collect()
}

/// The field managers that delivered a live object before us: the claiming tools', and whichever wrote their
/// bookkeeping, since some tools go by the name of their HTTP library.
pub fn predecessors(live: &Value) -> Vec<String> {
    let (known, paths): (Vec<_>, _) = (claims(live).flat_map(|(peer, _)| peer.managers).collect(), bookkeeping(live));
    // A person who copies an object, or marks one for a tool, has not delivered it.
    let last_applied = mark(live, KUBECTL_LAST_APPLIED).map(|(path, _)| path);
    let delivered = |entry: &managed::Entry<'_>| {
        let counts = |path: &&Path| !entry.manager.starts_with("kubectl") || last_applied.as_ref() == Some(path);
        known.contains(&&entry.manager)
            || entry.manager == "kubectl-client-side-apply"
            || paths.iter().filter(counts).any(|path| entry.owns(path, live))
    };
    let entries = managed::entries(live).filter(|entry| entry.subresource.is_empty() && !entry.is_ours());
    itertools::Itertools::unique(entries.filter(delivered).map(|entry| entry.manager.to_owned())).collect()
}
