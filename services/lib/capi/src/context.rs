//! Revises each object's finding by the rest of its tree, and by the time.

use std::borrow::Cow;

use capstan_api::inspect::v1::{Presence, Reference, Verdict};

use crate::{
    Kind, Record,
    cause::severity,
    conditions::is_off,
    finding::{self, Finding, Weight},
    index::Index,
    lag, onset,
    tree::Tree,
};

pub(crate) fn revise<'a>(tree: &mut Tree<'a>, index: &Index<'a>) {
    for node in &mut tree.nodes {
        node.finding = alone(node.record, index);
    }
    excuse_waiting_for_class(tree, index);
    excuse_starting_providers(tree);
    follow_machines_in_health_checks(tree);
    if onset::is_out_of_reach(&tree.nodes[0].record.object) {
        for finding in tree.nodes[1..].iter_mut().filter_map(|node| node.finding.as_mut()).filter(|it| it.blind) {
            finding.to_mut().weight = Weight::Symptom;
        }
    }
    for place in 0..tree.nodes.len() {
        if tree.nodes[place].finding.is_none() {
            let why = lag::of(tree, place, index);
            tree.nodes[place].finding = why.map(|why| Cow::Owned(Finding::new(Verdict::Progressing, why, None)));
        }
    }
}

/// An object's finding by its own status, its templates and the time.
pub(crate) fn alone<'a>(record: &'a Record, index: &Index<'a>) -> Option<Cow<'a, Finding>> {
    let mut finding = Cow::Borrowed(record.finding.as_ref()?);
    let is_missing = |template: &&'a Reference| index.presence(template) == Presence::Absent;
    if let Some(template) = record.needed_templates().iter().find(is_missing) {
        let why = format!("its template {} {} does not exist", template.kind, template.name);
        let missing =
            Finding { template: Some(template.clone()), ..Finding::new(Verdict::Degraded, why, finding.since) };
        return Some(Cow::Owned(missing));
    }
    if finding.onset.is_some_and(|onset| !onset.has_come(index.now)) {
        finding.to_mut().verdict = Verdict::Progressing;
    }
    Some(finding)
}

/// The topology's controller reports an error for as long as the class is not reconciled.
fn excuse_waiting_for_class(tree: &mut Tree, index: &Index) {
    let (class, cluster) = (tree.class(), tree.nodes[0].record);
    if class.is_some_and(|class| class.object.stale())
        && is_off(&cluster.object.conditions, "TopologyReconciled")
        && let Some(finding) = tree.nodes[0].finding.as_mut().filter(|finding| finding.onset.is_some())
    {
        let mut off = finding::off_conditions(&cluster.object, cluster.kind);
        off.retain(|condition| condition.r#type != "TopologyReconciled");
        if !onset::of(&cluster.object, cluster.kind, &off).is_some_and(|onset| onset.has_come(index.now)) {
            finding.to_mut().verdict = Verdict::Progressing;
        }
    }
}

/// A provider may be provisioned before it is ready. Only the object that it serves knows whether it ever was.
fn excuse_starting_providers(tree: &mut Tree) {
    for place in 1..tree.nodes.len() {
        let Some(parent) = tree.nodes[place].parent.map(|parent| &tree.nodes[parent]) else { continue };
        let starting = parent.verdict() == Verdict::Progressing;
        let node = &mut tree.nodes[place];
        let erred = node.record.object.legacy_conditions.iter().any(|condition| condition.severity() == "Error");
        if starting
            && node.record.kind.is_none()
            && !erred
            && let Some(finding) = node.finding.as_mut().filter(|finding| finding.onset.is_some())
        {
            finding.to_mut().verdict = Verdict::Progressing;
        }
    }
}

/// A health check counts a starting Machine as unhealthy, and is late to count again. The Machines know better.
fn follow_machines_in_health_checks(tree: &mut Tree) {
    let machines = tree.nodes.iter().filter(|node| node.record.kind == Some(Kind::Machine));
    let Some(worst) = machines.map(|machine| machine.finding.as_deref().map(severity)).max() else { return };
    for node in tree.nodes.iter_mut().filter(|node| node.record.kind == Some(Kind::MachineHealthCheck)) {
        let Some(finding) = node.finding.as_mut().filter(|it| it.weight == Weight::Symptom && it.onset.is_none())
        else {
            continue;
        };
        match worst {
            None => node.finding = None,
            Some(2..) => finding.to_mut().verdict = Verdict::Degraded,
            Some(_) => {}
        }
    }
}
