//! Finds a spec that has not reached the objects below it, though every status says that all is well.
//!
//! Controllers act one after the other, and no status tells that its ClusterClass has changed.

use capstan_api::inspect::v1::{Presence, Reference, Role};

use crate::{
    Kind, Record,
    index::Index,
    topology::{Entry, Part},
    tree::{Node, Tree},
};

/// What the object at `place` still waits for.
pub(crate) fn of<'a>(tree: &Tree<'a>, place: usize, index: &Index<'a>) -> Option<String> {
    let record = tree.nodes[place].record;
    match record.kind? {
        Kind::Cluster => record.entries.iter().find_map(|entry| of_entry(tree, entry, index)),
        Kind::KubeadmControlPlane => tree.children(place).find_map(|machine| of_version(record, machine.record)),
        Kind::MachineDeployment => {
            let sets = || tree.children(place).map(|set| set.record).filter(|it| it.kind == Some(Kind::MachineSet));
            let size = |set: &Record| set.object.replicas.map_or(0, |it| it.desired().max(it.current()));
            let old = sets().find(|set| size(set) > 0 && set.blueprint() != record.blueprint())?;
            Some(format!("MachineSet {} still has Machines of an older template", old.object.name))
        }
        _ => None,
    }
}

/// The copies of an edited class's templates, which tell whether the edit has reached a cluster.
pub(crate) fn copies<'a>(class: Option<&Record>, member: &'a Record) -> &'a [Reference] {
    let edited = class.is_some_and(|class| class.object.generation > 1);
    if edited && member.part.is_some() { &member.object.templates } else { &[] }
}

fn of_entry<'a>(tree: &Tree<'a>, entry: &Entry, index: &Index<'a>) -> Option<String> {
    let made = match &entry.part {
        Part::Workers(kind, name) => {
            let workers = || tree.children(0).filter(|node| node.record.kind == Some(*kind));
            let found = workers().find(|node| node.record.part.as_ref() == Some(&entry.part));
            let any = Reference { group: kind.group().into(), kind: kind.name().into(), ..Reference::default() };
            let all_known = (index.coverage)(&any) == Presence::Absent && workers().all(|it| it.record.part.is_some());
            if found.is_none() && all_known {
                return Some(format!("its topology's {} {name} does not exist yet", kind.name()));
            }
            found?.record
        }
        _ => tree.part(Role::ControlPlane)?.record,
    };
    let desired = made.object.replicas.and_then(|replicas| replicas.desired);
    let other_size = entry.replicas.zip(desired).filter(|(asked, desired)| asked != desired);
    (other_size.map(|(asked, _)| format!("{} does not ask for {asked} replicas yet", title(made))))
        .or_else(|| of_version(tree.nodes[0].record, made))
        .or_else(|| of_class(tree, entry, made, index))
}

fn of_version(above: &Record, below: &Record) -> Option<String> {
    let (asked, found) = above.object.version.as_ref().zip(below.object.version.as_ref())?;
    (asked != found).then(|| format!("{} is not at {asked} yet", title(below)))
}

fn of_class<'a>(tree: &Tree<'a>, entry: &Entry, made: &'a Record, index: &Index<'a>) -> Option<String> {
    let class = tree.class().filter(|class| class.object.generation > 1)?;
    let templates =
        copies(Some(class), made).iter().filter_map(|it| Some((&entry.class, it.role(), index.resolve(it)?)));
    let itself = |part, role| tree.part(role).map(|node: &Node<'a>| (part, role, node.record));
    let parts = [itself(&Part::Cluster, Role::Infrastructure), itself(&Part::ControlPlane, Role::ControlPlane)];
    templates.chain(parts.into_iter().flatten()).find_map(|(part, role, copy)| {
        let (_, template) = class.class_templates().find(|(user, it)| *user == part && it.role() == role)?;
        let outdated = *copy.cloned_from.as_ref()? != template.name;
        outdated.then(|| format!("{} {} of its ClusterClass has not reached it yet", template.kind, template.name))
    })
}

fn title(record: &Record) -> String {
    format!("{} {}", record.object.kind, record.object.name)
}
