//! The objects of one cluster, each under the one that it serves.

use std::{
    borrow::Cow,
    collections::{HashMap, hash_map::Entry},
};

use capstan_api::inspect::v1::{Reference, Role, Verdict};

use crate::{Kind, Record, finding::Finding};

/// The Cluster is the first node.
pub(crate) struct Tree<'a> {
    pub nodes: Vec<Node<'a>>,
}

pub(crate) struct Node<'a> {
    pub record: &'a Record,
    /// The record's, as the rest of the tree revises it.
    pub finding: Option<Cow<'a, Finding>>,
    /// What it is to its parent, if that refers to it.
    pub role: Role,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
}

impl Node<'_> {
    pub fn verdict(&self) -> Verdict {
        self.finding.as_ref().map_or(Verdict::Well, |finding| finding.verdict)
    }

    /// A parent is always of a lower tier, so that no owner reference can make a cycle.
    fn tier(&self) -> u8 {
        match self.record.kind {
            Some(Kind::Cluster) => 0,
            _ if self.parent == Some(0) && self.role != Role::Unspecified => 1,
            Some(Kind::MachineSet) => 2,
            Some(Kind::Machine) => 3,
            Some(Kind::KubeadmConfig) | None => 4,
            Some(_) => 1,
        }
    }
}

impl<'a> Tree<'a> {
    /// The Cluster, its members, and whatever they refer to and `resolve` finds.
    pub fn new(
        cluster: &'a Record,
        members: &[&'a Record],
        resolve: impl Fn(&'a Reference) -> Option<&'a Record>,
    ) -> Self {
        let node = |record| Node { record, finding: None, role: Role::Unspecified, parent: None, children: Vec::new() };
        let key = |record: &'a Record| (record.object.kind.as_str(), record.object.name.as_str());
        let mut nodes: Vec<_> = [cluster].into_iter().chain(members.iter().copied()).map(node).collect();
        let mut places: HashMap<_, _> =
            nodes.iter().enumerate().map(|(place, node)| (key(node.record), place)).collect();

        for referrer in 0..nodes.len() {
            let record = nodes[referrer].record;
            for reference in &record.object.references {
                let Some(target) = resolve(reference).filter(|target| target.object.references.is_empty()) else {
                    continue;
                };
                let place = match places.entry(key(target)) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(unknown) => {
                        nodes.push(node(target));
                        *unknown.insert(nodes.len() - 1)
                    }
                };
                if place != 0 && (referrer == 0 || nodes[referrer].tier() < nodes[place].tier()) {
                    (nodes[place].parent, nodes[place].role) = (Some(referrer), reference.role());
                }
            }
        }
        for place in 1..nodes.len() {
            let record = nodes[place].record;
            let owner =
                record.object.owner.as_ref().and_then(|owner| places.get(&(owner.kind.as_str(), owner.name.as_str())));
            // Supplied manifests may have no uids. An owner with another uid is a later object of the same name.
            let owner = owner.copied().filter(|&owner| {
                let uid = &nodes[owner].record.uid;
                (uid.is_empty() || *uid == record.owner_uid) && nodes[owner].tier() < nodes[place].tier()
            });
            let parent = *nodes[place].parent.get_or_insert(owner.unwrap_or(0));
            nodes[parent].children.push(place);
        }
        Self { nodes }
    }

    /// The Cluster's child in a role.
    pub fn part(&self, role: Role) -> Option<&Node<'a>> {
        self.children(0).find(|node| node.role == role)
    }

    pub fn class(&self) -> Option<&'a Record> {
        self.part(Role::Class).map(|node| node.record)
    }

    pub fn children(&self, place: usize) -> impl Iterator<Item = &Node<'a>> {
        self.nodes[place].children.iter().map(|&child| &self.nodes[child])
    }

    /// The nodes from the Cluster down to `place`.
    pub fn path(&self, place: usize) -> Vec<&Node<'a>> {
        let upwards =
            std::iter::successors(Some(&self.nodes[place]), |node| node.parent.map(|parent| &self.nodes[parent]));
        let mut path: Vec<_> = upwards.collect();
        path.reverse();
        path
    }
}
