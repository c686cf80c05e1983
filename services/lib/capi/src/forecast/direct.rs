//! Edits of control planes, deployments and pools themselves.

use capstan_api::inspect::v1::Role;

use super::{
    effect::{Effect, Intent, Takes},
    kubeadm,
    live::{Known, World},
};
use crate::Kind;

pub(super) fn effects(world: &World) -> Vec<Effect> {
    let mut effects = Vec::new();
    for edit in world.edits() {
        let after = &edit.after;
        match &edit.before {
            None if has_machines(after) => {
                let replicas = after.replicas().filter(|&replicas| replicas > 0).map(|replicas| (0, replicas));
                effects.extend(replicas.map(|_| Effect { replicas, ..Effect::about(after, edit.place) }));
            }
            Some(before) if has_machines(after) => effects.extend(effect(before, after, edit.place, world)),
            // What was changed during a pause happens now. A topology's objects are its own affair.
            Some(before) if resumes(before, after) && after.record.class().is_none() => {
                let Some(targets) = targets(before, world) else {
                    effects.push(Effect::unknown(after, edit.place, "its objects"));
                    continue;
                };
                let unedited = |it: &&Known| {
                    world.edit(it.record.group(), &it.record.object.kind, it.namespace(), it.name()).is_none()
                };
                effects.extend(targets.into_iter().filter(unedited).filter_map(|it| effect(it, it, edit.place, world)));
            }
            _ => {}
        }
    }
    effects
}

/// A live Cluster's control plane, deployments and pools. `None` if they cannot be listed.
pub(super) fn targets<'a>(cluster: &Known, world: &World<'a>) -> Option<Vec<&'a Known>> {
    let (namespace, name) = (cluster.namespace(), cluster.name());
    let plane = cluster.record.object.references.iter().find(|it| it.role() == Role::ControlPlane);
    let planes = plane.map_or(Some(&[][..]), |it| world.members(&it.group, &it.kind, namespace, name));
    let [deployments, pools] = [Kind::MachineDeployment, Kind::MachinePool].map(|it| world.own(it, namespace, name));
    let planes = planes?.iter().filter(|known| plane.is_some_and(|plane| known.is(plane)));
    let all = planes.chain(deployments?).chain(pools.unwrap_or_default());
    Some(all.filter(|target| !target.record.object.deleting()).collect())
}

pub(super) fn resumes(before: &Known, after: &Known) -> bool {
    before.record.object.paused() && !after.record.object.paused()
}

/// Why the Machines of a control plane, deployment or pool are left as they are for now.
pub(super) fn hold(target: &Known, cluster: Option<&Known>, rolls: bool) -> Option<String> {
    let object = &target.record.object;
    let on_delete = object.rollout.as_ref().is_some_and(|rollout| rollout.strategy() == "OnDelete");
    let hold = match cluster {
        Some(cluster) if cluster.record.pauses_all => "not before its Cluster's pause is lifted",
        _ if object.paused() || rolls && object.rollout_paused() => "not before its pause is lifted",
        _ if rolls && on_delete => "each only when it is deleted, since the strategy is OnDelete",
        _ => return None,
    };
    Some(hold.into())
}

fn has_machines(known: &Known) -> bool {
    match known.record.kind {
        Some(kind) => matches!(kind, Kind::KubeadmControlPlane | Kind::MachineDeployment | Kind::MachinePool),
        None => known.record.group().starts_with("controlplane.") && known.replicas().is_some(),
    }
}

fn effect(before: &Known, after: &Known, edit: usize, world: &World) -> Option<Effect> {
    let (group, kind) = (Kind::Cluster.group(), Kind::Cluster.name());
    let cluster_name = before.record.cluster().unwrap_or_default();
    let cluster_edit = world.edit(group, kind, before.namespace(), cluster_name);
    let resumed = resumes(before, after)
        || before.record.object.rollout_paused() && !after.record.object.rollout_paused()
        || cluster_edit.is_some_and(|edit| edit.before.as_ref().is_some_and(|before| resumes(before, &edit.after)));

    let mut intent = intent(before, after, resumed);
    let current = before.record.object.replicas.and_then(|replicas| replicas.current);
    intent.scale(if resumed { current } else { before.replicas() }, after.replicas());
    let time = |known: &Known| known.record.object.rollout.as_ref()?.after_time;
    intent.roll_after(time(before), time(after), world.now);
    if intent.triggers.is_empty() && intent.replicas.is_none() {
        return None;
    }
    let live = || world.all(group, kind, before.namespace())?.iter().find(|cluster| cluster.name() == cluster_name);
    let cluster = cluster_edit.map(|edit| &edit.after).or_else(live);
    intent.hold = hold(after, cluster, !intent.triggers.is_empty()).or(intent.hold);
    intent.on(before, edit, world)
}

fn intent<'a>(before: &'a Known, after: &'a Known, resumed: bool) -> Intent<'a> {
    let (mut intent, old, new) = (Intent::default(), before.record.blueprint(), after.record.blueprint());
    let version = new.version.filter(|_| resumed || old.version != new.version);
    let templates = new.templates.iter().filter(|template| !old.templates.contains(template));
    let mut reasons: Vec<_> = templates.map(|it| format!("it takes the template {} {}", it.kind, it.name)).collect();
    if let Some(version) = version {
        intent.will(Takes::OtherVersion(version), format!("it goes to {version}"));
    }
    match after.record.kind {
        Some(Kind::MachineDeployment) => {
            if (old.failure_domain, old.bootstrap_data) != (new.failure_domain, new.bootstrap_data) {
                reasons.push("its failure domain or bootstrap data changes".into());
            }
            if resumed && reasons.is_empty() {
                reasons.push("its template changed during the pause".into());
            }
            reasons.into_iter().for_each(|why| intent.will(Takes::OtherBlueprint(after.record.blueprint()), why));
        }
        Some(Kind::KubeadmControlPlane) => {
            reasons.into_iter().for_each(|why| intent.will(Takes::All, why));
            let [old, new] = [before, after].map(|known| &known.value["spec"]["kubeadmConfigSpec"]);
            kubeadm::takes(old, new).into_iter().for_each(|takes| intent.will(takes, "its kubeadmConfigSpec changes"));
            if resumed && before.record.object.stale() {
                intent.may("its spec changed during the pause");
            }
        }
        _ => {
            let [old, new] = [before, after].map(|known| {
                let mut spec = known.value["spec"].clone();
                for path in ["/replicas", "/version", "/template/spec/version"] {
                    spec.pointer_mut(path).map(serde_json::Value::take);
                }
                spec
            });
            if old != new {
                intent.will(Takes::All, "its spec changes");
            }
        }
    }
    intent
}
