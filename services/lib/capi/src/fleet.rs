//! Records, grouped into clusters.

use std::collections::{BTreeMap, HashMap, HashSet};

use capstan_api::inspect::v1::{ClusterStatus, Name, Object, Presence, Reference, Replicas, Role, RootCause, Verdict};

use crate::{
    Kind, Record, advice,
    cause::{self, Cause},
    tree::{Node, Tree},
};

/// The group, kind, namespace and name.
type Key<'a> = [&'a str; 4];

/// Any number of clusters, with their objects.
pub struct Fleet<'a> {
    records: HashMap<Key<'a>, &'a Record>,
    /// By namespace and name.
    clusters: BTreeMap<(&'a str, &'a str), &'a Record>,
    members: HashMap<(&'a str, &'a str), Vec<&'a Record>>,
}

fn key(record: &Record) -> Key<'_> {
    [record.group(), &record.object.kind, &record.object.namespace, &record.object.name]
}

/// Of two records of one object, the later counts.
impl<'a> FromIterator<&'a Record> for Fleet<'a> {
    fn from_iter<I: IntoIterator<Item = &'a Record>>(records: I) -> Self {
        let records: HashMap<_, _> = records.into_iter().map(|record| (key(record), record)).collect();
        let (mut clusters, mut members) = (BTreeMap::new(), HashMap::<_, Vec<_>>::new());
        for &record in records.values() {
            let Some(cluster) = record.cluster().map(|name| (record.object.namespace.as_str(), name)) else { continue };
            match record.kind {
                Some(Kind::Cluster) => _ = clusters.insert(cluster, record),
                // These belong to a cluster only by reference.
                Some(Kind::ClusterClass) | None => {}
                Some(_) => members.entry(cluster).or_default().push(record),
            }
        }
        members.values_mut().for_each(|members| members.sort_unstable_by_key(|record| key(record)));
        Self { records, clusters, members }
    }
}

impl<'a> Fleet<'a> {
    /// The Clusters, by namespace and name.
    pub fn clusters(&self) -> impl Iterator<Item = &'a Record> {
        self.clusters.values().copied()
    }

    /// The references of the clusters' objects that lead to no record.
    pub fn unresolved(&self) -> impl Iterator<Item = &'a Reference> {
        let members = self.clusters.keys().filter_map(|cluster| self.members.get(cluster)).flatten().copied();
        let references = self.clusters().chain(members).flat_map(|record| &record.object.references);
        references.filter(|reference| self.resolve(reference).is_none())
    }

    /// A cluster's verdict and root cause, without its objects.
    pub fn summary(&self, cluster: &'a Record) -> ClusterStatus {
        summary(&self.tree(cluster))
    }

    /// A cluster's whole status. `missing` says why a reference leads to no record.
    pub fn status(&self, cluster: &'a Record, missing: &impl Fn(&Reference) -> Presence) -> ClusterStatus {
        let tree = self.tree(cluster);
        let mut status = summary(&tree);
        for node in &tree.nodes {
            let mut object = self.object(node.record, Some(cluster), missing);
            if node.role == Role::Class {
                status.cluster_class = Some(object);
                continue;
            }
            object.parent = node.parent.map(|parent| name(&tree.nodes[parent]));
            if cluster.pauses_all {
                object.paused = Some(true);
                if node
                    .record
                    .finding
                    .as_ref()
                    .is_none_or(|it| it.condition.as_ref().is_some_and(|it| it.r#type == "Paused"))
                {
                    object.set_verdict(Verdict::Paused);
                    object.why = Some("its Cluster is paused".into());
                }
            }
            status.objects.push(object);
        }
        status.objects.sort_by(|a, b| (&a.kind, &a.name).cmp(&(&b.kind, &b.name)));
        status
    }

    /// The objects of Cluster API's own kinds that are in no cluster, by kind, namespace and name.
    pub fn strays(&self) -> Vec<Object> {
        let placed: HashSet<_> =
            self.clusters().flat_map(|cluster| self.tree(cluster).nodes).map(|node| key(node.record)).collect();
        let mut strays: Vec<_> =
            self.records.iter().filter(|(key, it)| it.kind.is_some() && !placed.contains(*key)).collect();
        strays.sort_by_key(|(key, _)| &key[1..]);
        strays.into_iter().map(|(_, record)| self.object(record, None, &|_| Presence::Absent)).collect()
    }

    fn resolve(&self, reference: &'a Reference) -> Option<&'a Record> {
        let key: Key = [&reference.group, &reference.kind, &reference.namespace, &reference.name];
        self.records.get(&key).copied()
    }

    fn tree(&self, cluster: &'a Record) -> Tree<'a> {
        let members = self.members.get(&(cluster.object.namespace.as_str(), cluster.object.name.as_str()));
        Tree::new(cluster, members.map_or(&[], Vec::as_slice), |reference| self.resolve(reference))
    }

    fn object(
        &self,
        record: &'a Record,
        cluster: Option<&Record>,
        missing: &impl Fn(&Reference) -> Presence,
    ) -> Object {
        let mut object = Object { scaling: record.scaling(cluster), ..record.object.clone() };
        for (reference, original) in object.references.iter_mut().zip(&record.object.references) {
            reference.set_presence(self.resolve(original).map_or_else(|| missing(original), |_| Presence::Found));
        }
        object
    }
}

fn name(node: &Node) -> Name {
    Name { kind: node.record.object.kind.clone(), name: node.record.object.name.clone() }
}

fn summary(tree: &Tree) -> ClusterStatus {
    let cluster = &tree.nodes[0].record.object;
    let control_plane = tree.part(Role::ControlPlane).map(|node| &node.record.object);
    let (verdict, cause) = cause::judge(tree);
    let known = |replicas: &Replicas| *replicas != Replicas::default();
    let is_worker = |node: &&Node| matches!(node.record.kind, Some(Kind::MachineDeployment | Kind::MachinePool));
    let workers = || tree.nodes.iter().filter(is_worker).filter_map(|node| node.record.object.replicas).reduce(sum);
    ClusterStatus {
        namespace: cluster.namespace.clone(),
        cluster: cluster.name.clone(),
        verdict: verdict.into(),
        root_cause: cause.map(|cause| root_cause(tree, cause)),
        phase: cluster.phase.clone(),
        version: cluster.version.clone().or_else(|| control_plane?.version.clone()),
        control_plane: cluster.control_plane.filter(known).or_else(|| control_plane?.replicas),
        workers: cluster.workers.filter(known).or_else(workers),
        create_time: cluster.create_time,
        ..ClusterStatus::default()
    }
}

fn root_cause(tree: &Tree, Cause { place, finding }: Cause) -> RootCause {
    let object = &tree.nodes[place].record.object;
    RootCause {
        kind: object.kind.clone(),
        name: object.name.clone(),
        why: finding.why.clone(),
        path: tree.path(place).into_iter().map(name).collect(),
        since: finding.since,
        next: advice::next(object, finding),
    }
}

/// A sum with an unknown part is unknown.
fn sum(a: Replicas, b: Replicas) -> Replicas {
    let add = |a: Option<i32>, b: Option<i32>| a?.checked_add(b?);
    Replicas {
        desired: add(a.desired, b.desired),
        current: add(a.current, b.current),
        ready: add(a.ready, b.ready),
        available: add(a.available, b.available),
        up_to_date: add(a.up_to_date, b.up_to_date),
    }
}
