//! Edits that reach Machines through a topology: of a Cluster, of its ClusterClass, or of the class's templates.

use std::collections::BTreeMap;

use capstan_api::inspect::v1::{Reference, Role};
use serde_json::{Value, json};

use super::{
    direct::{hold, resumes, targets},
    effect::{Effect, Intent, Takes},
    kubeadm,
    live::{Edited, Known, World, version_of},
    patches::{REPLICAS, Rendered, Variables, items, known_parts, render},
};
use crate::{
    Kind,
    fields::time,
    topology::{self, Entry, Part, WORKERS},
};

const DEFER: &str = "topology.cluster.x-k8s.io/defer-upgrade";
const HOLD_SEQUENCE: &str = "topology.cluster.x-k8s.io/hold-upgrade-sequence";
const KUBEADM: &str = "/spec/template/spec/kubeadmConfigSpec";

/// A Cluster before and after, and the edit that is blamed for the difference.
type Reached<'a> = (&'a Known, &'a Known, usize);

/// One entry of a topology, before or after.
struct Side<'a> {
    cluster: &'a Known,
    class: &'a Known,
    entry: &'a Entry,
    fields: &'a Value,
}

pub(super) fn effects(world: &World) -> Vec<Effect> {
    let (mut effects, mut reached) = (Vec::new(), BTreeMap::<_, Reached>::new());
    for edit in world.edits().filter(|edit| edit.after.record.class().is_some()) {
        let after = &edit.after;
        let topology = |cluster: &Known| cluster.value["spec"]["topology"].clone();
        match &edit.before {
            None => effects.extend(after.record.entries.iter().filter_map(|it| added(after, it, edit.place))),
            Some(before) if topology(before) != topology(after) || resumes(before, after) => {
                reached.insert((after.namespace(), after.name()), (before, after, edit.place));
            }
            Some(_) => {}
        }
    }
    let (own, templates): (Vec<_>, Vec<_>) = world.edits().partition(|edit| edit.after.record.kind.is_some());
    let edits = own.into_iter().chain(templates);
    for (class, edit) in edits.flat_map(|edit| classes(edit, world).into_iter().map(move |it| (it, edit))) {
        let Some(clusters) = world.clusters(class.namespace()) else {
            effects.push(Effect::unknown(class, edit.place, "its Clusters"));
            continue;
        };
        for before in clusters.iter().filter(|cluster| cluster.record.class().is_some_and(|it| class.is(it))) {
            let edited = world.edit(before.record.group(), Kind::Cluster.name(), before.namespace(), before.name());
            let after = edited.map_or(before, |edit| &edit.after);
            reached.entry((before.namespace(), before.name())).or_insert((before, after, edit.place));
        }
    }
    for (before, after, edit) in reached.into_values().filter(|(before, ..)| !before.record.object.deleting()) {
        let unknown = || vec![Effect::unknown(after, edit, "its class or its objects")];
        effects.extend(of_cluster((before, after, edit), world).unwrap_or_else(unknown));
    }
    effects
}

/// The classes that an edit changes: itself, or those that name it as a template.
fn classes<'a>(edit: &'a Edited, world: &World<'a>) -> Vec<&'a Known> {
    let Edited { before, after, .. } = edit;
    match after.record.kind {
        _ if before.as_ref().is_none_or(|before| before.value["spec"] == after.value["spec"]) => Vec::new(),
        Some(Kind::ClusterClass) => vec![after],
        None if after.record.object.kind.ends_with("Template") => {
            let classes = world.all(Kind::ClusterClass.group(), Kind::ClusterClass.name(), after.namespace());
            classes
                .into_iter()
                .flatten()
                .filter(|class| class.record.object.templates.iter().any(|it| after.is(it)))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn added(cluster: &Known, entry: &Entry, edit: usize) -> Option<Effect> {
    let replicas = Some((0, entry.replicas.filter(|&replicas| replicas > 0)?));
    let (kind, name) = match &entry.part {
        Part::Workers(kind, name) => (kind.name(), name.as_str()),
        _ => ("control plane", cluster.name()),
    };
    Some(Effect { kind: kind.into(), name: name.into(), replicas, ..Effect::about(cluster, edit) })
}

fn of_cluster((before, after, edit): Reached, world: &World) -> Option<Vec<Effect>> {
    let old_class = before.record.class().and_then(|class| world.before(class, None));
    let new_class = after.record.class().and_then(|class| world.after(class));
    let (targets, old_class, new_class) = (targets(before, world)?, old_class?, new_class?);
    let [old_entries, entries] = [before, after].map(|cluster| topology::entries(&cluster.fields()));

    let unnoticed = world.edits().any(|it| it.place == edit && it.after.record.kind.is_none());
    let (mut effects, mut held) = (Vec::new(), false);
    for (entry, fields) in &entries {
        let marks = &fields["metadata"]["annotations"];
        held |= marks.get(HOLD_SEQUENCE).is_some();
        let Some(target) = targets.iter().find(|target| target.record.part.as_ref() == Some(&entry.part)) else {
            effects.extend(added(after, entry, edit));
            continue;
        };
        let Some((old_entry, old_fields)) = old_entries.iter().find(|(old, _)| old.part == entry.part) else {
            continue;
        };
        let old = Side { cluster: before, class: old_class, entry: old_entry, fields: old_fields };
        let mut intent = intent(&old, &Side { cluster: after, class: new_class, entry, fields }, target, world);
        let outdated = after.record.object.version != target.record.object.version;
        let deferred = outdated && (held || marks.get(DEFER).is_some());
        intent.hold = (hold(target, Some(after), !intent.triggers.is_empty()))
            .or(deferred.then(|| "not while an annotation in the topology holds its upgrade back".into()))
            .or(intent.hold)
            .or(unnoticed.then(|| "not before the Cluster is next reconciled, since nothing watches templates".into()));
        effects.extend(intent.on(target, edit, world));
    }
    let dropped = |target: &&&Known| {
        target.record.part.as_ref().is_some_and(|part| entries.iter().all(|(entry, _)| entry.part != *part))
    };
    for target in targets.iter().filter(dropped) {
        let mut intent = Intent { hold: hold(target, Some(after), false), ..Intent::default() };
        intent.scale(target.replicas(), Some(0));
        effects.extend(intent.on(target, edit, world));
    }
    Some(effects)
}

fn intent<'a>(old: &Side, new: &Side<'a>, target: &Known, world: &World) -> Intent<'a> {
    let (mut intent, resumed) = (Intent::default(), resumes(old.cluster, new.cluster));
    let released = old.fields["metadata"] != new.fields["metadata"];
    let version = new.cluster.record.object.version();
    if resumed || released || old.cluster.record.object.version() != version {
        intent.will(Takes::OtherVersion(version), format!("it goes to {version}"));
    }
    let moved = match target.record.kind {
        Some(Kind::MachineDeployment) if resumed => {
            target.record.blueprint().failure_domain != new.failure_domains().and_then(Value::as_str)
        }
        _ => old.failure_domains() != new.failure_domains(),
    };
    if moved {
        intent.will(Takes::All, "its failure domain changes");
    }
    // The pause itself takes one generation.
    let observed = old.cluster.value["status"]["observedGeneration"].as_i64().unwrap_or_default();
    let edited = old.cluster.record.object.generation > observed + 1;
    for (_, template) in new.class.record.class_templates().filter(|(part, _)| **part == new.entry.class) {
        if resumed {
            compare_with_copy(&mut intent, new, template, target, edited, world);
        }
        compare_templates(&mut intent, old, new, template, world);
    }
    if resumed || old.entry.replicas != new.entry.replicas {
        intent.scale(target.replicas(), new.entry.replicas);
    }
    let after = |side: &Side| time(side.fields["rollout"]["after"].as_str()?);
    intent.roll_after(after(old), after(new), world.now);
    intent
}

/// A topology copies its templates anew only if their patched specs differ, whatever their names.
fn compare_templates(intent: &mut Intent, old: &Side, new: &Side, named: &Reference, world: &World) {
    let former =
        old.class.record.class_templates().find(|(part, it)| **part == old.entry.class && it.role == named.role);
    let (former, edit) = (former.map(|(_, template)| template), world.edit_of(named));
    let same_patches = old.class.value["spec"]["patches"] == new.class.value["spec"]["patches"];
    if former == Some(named) && edit.is_none() && same_patches && old.patch_inputs() == new.patch_inputs() {
        return;
    }
    let title = format!("{} {}", named.kind, named.name);
    // Only objects of one version can be compared.
    let version = edit.map(|edit| version_of(&edit.after));
    let (before, after) = (former.and_then(|former| world.before(former, version)), world.after(named));
    let Some((before, after)) = before.zip(after) else {
        return intent.may(format!("{title}, or the template before it, cannot be read"));
    };
    let (before, after) = (old.render(before), new.render(after));
    let (kubeadm, takes) = (is_kubeadm(named), |before, after| takes(named, before, after));
    let opaque = |rendered: &Rendered| {
        let counts = |path: &str| !kubeadm || path.starts_with(KUBEADM) || KUBEADM.starts_with(path);
        rendered.opaque.iter().filter(|(path, _)| counts(path)).cloned().collect::<Vec<_>>()
    };

    let [known_before, known_after] = known_parts([&before, &after]);
    let known = takes(&known_before, &known_after);
    if edit.is_some_and(|edit| !edit.defaulted) && known.is_some() && is_within(&known_after, &known_before) {
        return intent.may(format!("{title} differs only in fields that the server may fill in"));
    }
    let overwritten = known.is_none() && takes(&before.template, &after.template).is_some();
    known.into_iter().for_each(|takes| intent.will(takes, format!("what it takes from {title} changes")));
    if overwritten || opaque(&before) != opaque(&after) {
        intent.may(format!("only the controller can evaluate the class's patches of {title}"));
    }
}

/// What changed during a pause is no longer in any edit, so the template is compared with what the topology made of it.
///
/// A difference that may be a default or an opaque patch's counts only if the Cluster was `edited` during the pause.
fn compare_with_copy(intent: &mut Intent, new: &Side, named: &Reference, target: &Known, edited: bool, world: &World) {
    let template = world.after(named);
    let copy = match named.role() {
        Role::ControlPlane if is_kubeadm(named) => Some(json!({"template": {"spec": target.value["spec"]}})),
        role => {
            let copy = target.record.object.templates.iter().find(|copy| copy.role() == role);
            copy.zip(template)
                .and_then(|(copy, it)| Some(world.before(copy, Some(version_of(it)))?.value["spec"].clone()))
        }
    };
    let unsure = match template.zip(copy) {
        Some((template, copy)) => {
            let (copy, desired) =
                (Rendered { template: json!({"spec": copy}), opaque: Vec::new() }, new.render(template));
            let [known_copy, known] = known_parts([&copy, &desired]);
            match takes(named, &known_copy, &known) {
                Some(takes) if !is_within(&known, &known_copy) => {
                    return intent.will(takes, format!("what it takes from {} {} changes", named.kind, named.name));
                }
                differs => differs.is_some() || !desired.opaque.is_empty(),
            }
        }
        None => true,
    };
    if unsure && edited {
        intent.may("its Cluster changed during the pause");
    }
}

fn is_kubeadm(template: &Reference) -> bool {
    template.kind == "KubeadmControlPlaneTemplate"
}

/// The Machines that are replaced when the patched template `named` goes from one state to the other.
fn takes(named: &Reference, before: &Value, after: &Value) -> Option<Takes<'static>> {
    match [before, after].map(|it| it.pointer(KUBEADM)) {
        [before, after] if is_kubeadm(named) => kubeadm::takes(before.unwrap_or_default(), after.unwrap_or_default()),
        _ => (before != after).then_some(Takes::All),
    }
}

/// Whether `part` has nothing that `whole` lacks.
fn is_within(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(fields), _) => fields.iter().all(|(key, value)| is_within(value, &whole[key])),
        (Value::Array(some), Value::Array(all)) if some.len() == all.len() => {
            some.iter().zip(all).all(|(part, whole)| is_within(part, whole))
        }
        _ => part == whole,
    }
}

impl<'a> Side<'a> {
    /// The class's defaults, the cluster's values and the entry's overrides. A patch may also read the replicas.
    fn variables(&self) -> Variables<'a> {
        let named = |list, path| {
            items(list).iter().filter_map(move |it: &'a Value| Some((it["name"].as_str()?, it.pointer(path)?)))
        };
        named(&self.class.value["spec"]["variables"], "/schema/openAPIV3Schema/default")
            .chain(named(&self.cluster.value["spec"]["topology"]["variables"], "/value"))
            .chain(named(&self.fields["variables"]["overrides"], "/value"))
            .chain([(REPLICAS, &self.fields["replicas"])])
            .collect()
    }

    /// What the class's patches can read, if it has any.
    fn patch_inputs(&self) -> Option<(&Part, Variables<'a>)> {
        (!items(&self.class.value["spec"]["patches"]).is_empty()).then(|| (&self.entry.class, self.variables()))
    }

    fn render(&self, template: &Known) -> Rendered {
        render(&template.value, &self.class.value, &self.entry.class, &self.variables())
    }

    /// The entry's, or else its class's.
    fn failure_domains(&self) -> Option<&Value> {
        let Part::Workers(kind, name) = &self.entry.class else { return None };
        let (_, list, _) = WORKERS.iter().find(|row| row.0 == *kind)?;
        let class = items(&self.class.value["spec"]["workers"][list]).iter().find(|class| class["class"] == **name);
        [Some(self.fields), class]
            .into_iter()
            .flatten()
            .find_map(|it| it.get("failureDomain").or(it.get("failureDomains")))
    }
}
