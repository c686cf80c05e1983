//! Finds the deepest object that keeps a cluster from being settled.
//!
//! Each object passes up either its own finding, or the best among those of its children if that explains its own.

use std::cmp::Reverse;

use capstan_api::{
    Timestamp,
    inspect::v1::{Role, Verdict},
};

use crate::{
    Kind,
    conditions::is_off,
    finding::{Finding, Weight},
    onset::Onset,
    tree::{Node, Tree},
};

#[derive(Clone, Copy)]
pub(crate) struct Cause<'a> {
    /// Its place in the tree.
    pub place: usize,
    pub finding: &'a Finding,
}

/// The parts of a cluster or a Machine, each of which waits for those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Class,
    Bootstrap,
    Infrastructure,
    ControlPlane,
    Workers,
    Checks,
}

/// The verdict on the object at `place` with all that is below it, and the root cause unless they are well.
pub(crate) fn judge<'a>(tree: &'a Tree, place: usize, now: Timestamp) -> (Verdict, Option<Cause<'a>>) {
    let Some(cause) = below(tree, place) else { return (Verdict::Well, None) };
    let node = &tree.nodes[place];
    if place != 0
        && (tree.nodes[0].record.pauses_all || stage(node) > stage_reached(tree) && !node.record.object.deleting())
    {
        // It only waits for what holds up its whole cluster.
        return judge(tree, 0, now);
    }
    let object = &node.record.object;
    let unavailable = is_off(&object.conditions, "Available");
    let stuck = object.initialized() && Onset::of_deletion(cause.finding.since).has_come(now);
    let verdict = match cause.finding.verdict {
        Verdict::Paused => Verdict::Paused,
        _ if object.deleting() => Verdict::Deleting,
        Verdict::Deleting if unavailable && stuck => Verdict::Degraded,
        Verdict::Deleting | Verdict::Progressing if unavailable && node.verdict() == Verdict::Degraded => {
            Verdict::Degraded
        }
        Verdict::Deleting => Verdict::Progressing,
        verdict => verdict,
    };
    (verdict, Some(cause))
}

fn below<'a>(tree: &'a Tree, place: usize) -> Option<Cause<'a>> {
    let node = &tree.nodes[place];
    let own = node.finding.as_deref();
    if node.record.pauses_all {
        return own.map(|finding| Cause { place, finding });
    }
    let deleting = node.record.object.deleting();
    let last_stage = if place == 0 && !deleting { stage_reached(tree) } else { Stage::Checks };
    let causes = node.children.iter().filter_map(|&child| {
        let stage = stage(&tree.nodes[child]);
        // A class holds up only a cluster that says so.
        let counts = stage != Stage::Class || is_off(&node.record.object.conditions, "TopologyReconciled");
        let cause =
            below(tree, child).filter(|cause| counts && stage <= last_stage && explains(cause.finding, node))?;
        Some((stage, cause))
    });
    let best = causes.min_by_key(|&(stage, Cause { place, finding })| {
        let record = tree.nodes[place].record;
        (
            finding.weight == Weight::Symptom,
            Reverse(severity(finding)),
            // Deletion runs through the stages backwards.
            if deleting { -(stage as i8) } else { stage as i8 },
            record.object.replicas.map(|replicas| replicas.ready() >= replicas.desired()),
            finding.weight == Weight::Ripening,
            (finding.since.is_none(), finding.since),
            finding.verdict != Verdict::Deleting,
            (&record.object.name, &record.object.kind),
        )
    });
    best.map(|(_, cause)| cause).or(own.map(|finding| Cause { place, finding }))
}

/// Whether a finding from below stands in for that of `parent`.
fn explains(finding: &Finding, parent: &Node) -> bool {
    let Some(own) = parent.finding.as_deref() else { return finding.weight != Weight::Detail };
    match own.verdict {
        Verdict::Deleting => matches!(finding.verdict, Verdict::Deleting | Verdict::Paused),
        Verdict::Paused => severity(finding) > severity(own),
        _ if finding.weight == Weight::Symptom => own.weight == Weight::Symptom,
        // An object is taken up only after the one above it.
        _ if finding.weight == Weight::Unseen && own.weight == Weight::Unseen => false,
        _ if finding.weight == Weight::Detail && own.weight != Weight::Cause => false,
        // Nothing below can be made without it.
        _ if own.template.is_some() => severity(finding) > severity(own),
        // Other objects only sum up their children, but these have troubles of their own.
        Verdict::Failed => finding.verdict == Verdict::Failed,
        _ if parent.record.kind == Some(Kind::Machine) => severity(finding) >= severity(own),
        _ if finding.weight == Weight::Detail => parent.record.object.initialized != Some(true),
        _ => true,
    }
}

pub(crate) fn severity(finding: &Finding) -> u8 {
    match finding.verdict {
        Verdict::Failed => 3,
        Verdict::Degraded => 2,
        Verdict::Paused => 1,
        _ => 0,
    }
}

fn stage(node: &Node) -> Stage {
    match (node.role, node.record.kind) {
        (Role::Class, _) => Stage::Class,
        (Role::Bootstrap, _) => Stage::Bootstrap,
        (Role::Infrastructure, _) => Stage::Infrastructure,
        (Role::ControlPlane, _) | (_, Some(Kind::KubeadmControlPlane)) => Stage::ControlPlane,
        (_, Some(Kind::MachineHealthCheck)) => Stage::Checks,
        _ if node.record.serves_control_plane => Stage::ControlPlane,
        _ => Stage::Workers,
    }
}

/// The first stage of the cluster that is not up. Whatever comes later only waits, or cannot be seen.
fn stage_reached(tree: &Tree) -> Stage {
    let cluster = &tree.nodes[0].record.object;
    let off = |r#type| is_off(&cluster.conditions, r#type);
    let refers = |role| cluster.references.iter().any(|reference| reference.role() == role);
    let control_plane = tree.part(Role::ControlPlane).map(|node| &node.record.object);
    let down = match control_plane {
        Some(plane) => {
            is_off(&plane.conditions, "Available")
                || plane.replicas.is_some_and(|it| it.ready == Some(0) && it.desired() > 0)
        }
        None => off("ControlPlaneReady"),
    };
    if tree.nodes[0].verdict() == Verdict::Well {
        Stage::Checks
    } else if refers(Role::Infrastructure) && !cluster.infrastructure_provisioned() {
        Stage::Infrastructure
    } else if down || off("ControlPlaneInitialized") || off("ControlPlaneAvailable") || off("RemoteConnectionProbe") {
        Stage::ControlPlane
    } else {
        Stage::Checks
    }
}
