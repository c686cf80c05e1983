//! Judges objects with all that is below them.

use std::collections::BTreeMap;

use capstan_api::{
    Result,
    inspect::v1::{ListTreesRequest, ListTreesResponse, TreeStatus, Verdict, list_trees_request::Scope as Narrowing},
    reply::{Sender, batches},
};
use capstan_capi::Fleet;
use capstan_kube::Cluster;

use crate::{
    mirror::{Mirror, Mode},
    scope::Scope,
    snapshot::Snapshot,
};

pub(crate) async fn run(cluster: Cluster, request: ListTreesRequest, out: Sender<ListTreesResponse>) -> Result<()> {
    let scope = match &request.scope {
        Some(Narrowing::Cluster(name)) => Scope::one(&cluster, &request.namespace, name)?,
        Some(Narrowing::ClusterClass(name)) => Scope::of_class(&cluster, &request.namespace, name).await?,
        None => Scope::many(&cluster, &request.namespace, false, ""),
    };
    let mut mirror = Mirror::open(cluster, scope, if request.watch { Mode::Follow } else { Mode::Once }).await?;
    let mut sent: Option<BTreeMap<_, _>> = None;
    loop {
        let trees = mirror.snapshot().judge(judge).await?;
        let known = sent.as_ref();
        let changed = trees.iter().filter(|(key, tree)| known.and_then(|known| known.get(*key)) != Some(*tree));
        let gone = known.into_iter().flatten().filter(|(key, _)| !trees.contains_key(*key));
        let gone = gone.map(|(_, last)| TreeStatus { deleted: Some(true), ..TreeStatus::clone(last) });
        let mut news: Vec<_> = batches(changed.map(|(_, tree)| tree.clone()).chain(gone)).collect();
        // The first picture is sent even if it is empty.
        if let Some(last) = news.pop().or_else(|| known.is_none().then(Vec::new)) {
            for trees in news {
                out.send(ListTreesResponse { trees, ..Default::default() }).await?;
            }
            out.send(ListTreesResponse { trees: last, complete: true, ..Default::default() }).await?;
        }
        if !request.watch {
            return Ok(());
        }
        mirror.changed(trees.values().any(|tree| tree.verdict() == Verdict::Progressing)).await?;
        sent = Some(trees);
    }
}

/// By namespace, kind and name.
fn judge(fleet: &Fleet, snapshot: &Snapshot) -> BTreeMap<[String; 3], TreeStatus> {
    let trees: Vec<_> = match &snapshot.scope.class {
        Some(class) => fleet.classes().filter(|it| class.is(it.object())).map(|it| fleet.class_tree(it)).collect(),
        None => fleet.clusters().flat_map(|cluster| fleet.trees(cluster)).collect(),
    };
    trees.into_iter().map(|tree| ([&tree.namespace, &tree.kind, &tree.name].map(String::clone), tree)).collect()
}
