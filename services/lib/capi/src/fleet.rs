//! Records, grouped into clusters.

use std::collections::{BTreeMap, HashMap, HashSet};

use capstan_api::{
    Timestamp,
    inspect::v1::{ClusterStatus, Name, Object, Presence, Reference, Replicas, Role, RootCause, TreeStatus, Verdict},
};

use crate::{
    Kind, Record, advice,
    cause::{self, Cause},
    context,
    finding::Finding,
    index::{Coverage, Index, key},
    lag,
    tree::{Node, Tree},
};

/// Any number of clusters, with their objects.
pub struct Fleet<'a> {
    index: Index<'a>,
    /// By namespace and name.
    clusters: BTreeMap<(&'a str, &'a str), &'a Record>,
    members: HashMap<(&'a str, &'a str), Vec<&'a Record>>,
}

impl<'a> Fleet<'a> {
    /// Of two records of one object, the later counts.
    pub fn new(records: impl IntoIterator<Item = &'a Record>, coverage: Coverage<'a>, now: Timestamp) -> Self {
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
        Self { index: Index { records, coverage, now }, clusters, members }
    }

    /// The Clusters, by namespace and name.
    pub fn clusters(&self) -> impl Iterator<Item = &'a Record> {
        self.clusters.values().copied()
    }

    /// The ClusterClasses, in no order.
    pub fn classes(&self) -> impl Iterator<Item = &'a Record> {
        self.index.records.values().copied().filter(|record| record.kind == Some(Kind::ClusterClass))
    }

    /// The references that a verdict depends on and that lead to no record, each with whether it names a template.
    pub fn unresolved(&self) -> impl Iterator<Item = (&'a Reference, bool)> {
        let of_cluster = |cluster: &'a Record| {
            let class = cluster.class().and_then(|class| self.index.resolve(class));
            [cluster].into_iter().chain(self.members(cluster).iter().copied()).flat_map(move |record| {
                let templates = record.needed_templates().iter().chain(lag::copies(class, record));
                record.object.references.iter().map(|it| (it, false)).chain(templates.map(|it| (it, true)))
            })
        };
        let of_classes = self.classes().flat_map(Record::needed_templates).map(|it| (it, true));
        self.clusters().flat_map(of_cluster).chain(of_classes).filter(|(it, _)| self.index.resolve(it).is_none())
    }

    /// The templates from which the clusters' Machines were made. They tell the providers' kinds before any Machine is read.
    pub fn used_templates(&self) -> impl Iterator<Item = &'a Reference> {
        let members = self.clusters().flat_map(|cluster| self.members(cluster)).map(|record| &record.object);
        members.filter(|it| it.replicas.is_some_and(|replicas| replicas.current() > 0)).flat_map(|it| &it.templates)
    }

    /// A cluster's verdict and root cause, without its objects.
    pub fn summary(&self, cluster: &'a Record) -> ClusterStatus {
        summary(&self.tree(cluster), self.index.now)
    }

    /// A cluster's whole status.
    pub fn status(&self, cluster: &'a Record) -> ClusterStatus {
        let tree = self.tree(cluster);
        let mut status = summary(&tree, self.index.now);
        for node in &tree.nodes {
            let mut object = self.object(node.record, node.finding.as_deref(), Some(cluster));
            if node.role == Role::Class {
                status.cluster_class = Some(object);
                continue;
            }
            object.parent = node.parent.map(|parent| name(&tree.nodes[parent]));
            if cluster.pauses_all {
                object.paused = Some(true);
                if node.finding.as_ref().is_none_or(|it| it.condition.as_ref().is_some_and(|it| it.r#type == "Paused"))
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

    /// The verdicts on a Cluster and on those of its objects that stand for Machines, each with all that is below it.
    pub fn trees(&self, cluster: &'a Record) -> Vec<TreeStatus> {
        let tree = self.tree(cluster);
        let has_tree = |node: &Node| match node.record.kind {
            Some(kind) => kind.has_tree() && kind != Kind::ClusterClass,
            None => node.role == Role::ControlPlane,
        };
        let places = (0..tree.nodes.len()).filter(|&place| has_tree(&tree.nodes[place]));
        let status = |place| {
            let (verdict, cause) = cause::judge(&tree, place, self.index.now);
            tree_status(tree.nodes[place].record, verdict, cause.map(|cause| root_cause(&tree, cause)))
        };
        places.map(status).collect()
    }

    /// The verdict on a ClusterClass and its clusters. One that is paused or being deleted takes up no change.
    pub fn class_tree(&self, class: &'a Record) -> TreeStatus {
        let Object { kind, name, .. } = &class.object;
        let head = Name { kind: kind.clone(), name: name.clone() };
        if let Some(finding) = context::alone(class, &self.index) {
            return tree_status(class, finding.verdict, Some(cause_at(&class.object, &finding, vec![head])));
        }
        let is_user = |cluster: &&'a Record| {
            cluster.class().and_then(|it| self.index.resolve(it)).is_some_and(|it| std::ptr::eq(it, class))
                && !cluster.object.paused()
                && !cluster.object.deleting()
        };
        let urgency = |status: &ClusterStatus| {
            [Verdict::Failed, Verdict::Degraded, Verdict::Progressing, Verdict::Paused, Verdict::Well]
                .iter()
                .position(|verdict| *verdict == status.verdict())
        };
        let worst = self.clusters().filter(is_user).map(|cluster| self.summary(cluster)).min_by_key(urgency);
        let (verdict, mut cause) = worst.map_or((Verdict::Well, None), |worst| (worst.verdict(), worst.root_cause));
        cause.iter_mut().for_each(|cause| cause.path.insert(0, head.clone()));
        tree_status(class, verdict, cause)
    }

    /// The objects of Cluster API's own kinds that are in no cluster, by kind, namespace and name.
    pub fn strays(&self) -> Vec<Object> {
        let placed: HashSet<_> =
            self.clusters().flat_map(|cluster| self.tree(cluster).nodes).map(|node| key(node.record)).collect();
        let mut strays: Vec<_> =
            self.index.records.iter().filter(|(key, it)| it.kind.is_some() && !placed.contains(*key)).collect();
        strays.sort_by_key(|(key, _)| &key[1..]);
        strays.into_iter().map(|(_, it)| self.object(it, context::alone(it, &self.index).as_deref(), None)).collect()
    }

    fn members(&self, cluster: &'a Record) -> &[&'a Record] {
        self.members.get(&(cluster.object.namespace.as_str(), cluster.object.name.as_str())).map_or(&[], Vec::as_slice)
    }

    fn tree(&self, cluster: &'a Record) -> Tree<'a> {
        let mut tree = Tree::new(cluster, self.members(cluster), |reference| self.index.resolve(reference));
        context::revise(&mut tree, &self.index);
        tree
    }

    fn object(&self, record: &'a Record, finding: Option<&Finding>, cluster: Option<&Record>) -> Object {
        let why = finding.map(|finding| finding.why.clone());
        let mut object = Object { scaling: record.scaling(cluster), why, ..record.object.clone() };
        object.set_verdict(finding.map_or(Verdict::Well, |finding| finding.verdict));
        for (reference, original) in object.references.iter_mut().zip(&record.object.references) {
            reference.set_presence(match self.index.presence(original) {
                Presence::Unspecified => Presence::Absent,
                presence => presence,
            });
        }
        for (template, original) in object.templates.iter_mut().zip(record.needed_templates()) {
            template.set_presence(self.index.presence(original));
        }
        object
    }
}

fn tree_status(record: &Record, verdict: Verdict, root_cause: Option<RootCause>) -> TreeStatus {
    let Object { kind, namespace, name, generation, .. } = &record.object;
    let (kind, namespace, name) = (kind.clone(), namespace.clone(), name.clone());
    TreeStatus { kind, namespace, name, generation: *generation, verdict: verdict.into(), root_cause, deleted: None }
}

fn name(node: &Node) -> Name {
    Name { kind: node.record.object.kind.clone(), name: node.record.object.name.clone() }
}

fn summary(tree: &Tree, now: Timestamp) -> ClusterStatus {
    let cluster = &tree.nodes[0].record.object;
    let control_plane = tree.part(Role::ControlPlane).map(|node| &node.record.object);
    let (verdict, cause) = cause::judge(tree, 0, now);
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
    cause_at(&tree.nodes[place].record.object, finding, tree.path(place).into_iter().map(name).collect())
}

fn cause_at(object: &Object, finding: &Finding, path: Vec<Name>) -> RootCause {
    RootCause {
        kind: object.kind.clone(),
        name: object.name.clone(),
        why: finding.why.clone(),
        path,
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
