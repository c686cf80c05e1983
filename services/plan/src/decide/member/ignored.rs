//! The fields of a live object that a write leaves as they are.

use std::collections::BTreeSet;

use capstan_kube::Resource;
use capstan_object::{
    Id, Instruction, Lookup, Mode, Path, Segment, Write, is_built_in,
    managed::{self, Entry, Shape},
    peers::KAPP_LABELS,
    pod_template, quantity, redact,
};
use serde_json::Value;

use crate::decide::{
    objects::{Resolved, scale_target},
    question::Known,
    snapshot::Snapshot,
};

/// Parts of the names under which autoscalers write.
const AUTOSCALER_NAMES: &[&str] = &["kube-controller-manager", "autoscal", "hpa", "keda"];
/// Where a controller may inject a CA.
const CA_BUNDLES: &[(&str, &str)] = &[
    ("admissionregistration.k8s.io", "/webhooks/*/clientConfig/caBundle"),
    ("apiextensions.k8s.io", "/spec/conversion/webhook/clientConfig/caBundle"),
    ("apiregistration.k8s.io", "/spec/caBundle"),
];

/// The paths to leave alone: by the user's rules, and where a controller is known to have the last word.
pub fn paths(snapshot: &Snapshot, object: &Resolved, live: &Value, instruction: &Instruction) -> Known<Vec<Path>> {
    let (body, directives) = (object.body(), &object.desired.directives);
    let rules = || snapshot.scope.rules.iter().filter(|rule| rule.covers(object.id()));

    let patterns = directives.ignore_paths.iter().chain(rules().flat_map(|rule| &rule.paths));
    let mut pending: Vec<_> =
        patterns.flat_map(|pattern| [pattern.expand(body), pattern.expand(live)]).flatten().collect();
    let managers: Vec<_> = directives.ignore_managers.iter().chain(rules().flat_map(|rule| &rule.managers)).collect();
    for entry in managed::entries(live).filter(|entry| managers.iter().any(|manager| *manager == entry.manager)) {
        pending.extend(entry.paths().into_iter().filter(|path| entry.owns(path, live) && !path.names_an_item()));
    }
    pending.extend(left_to_controllers(snapshot, &Write { desired: &object.desired, instruction }, live)?);
    if pending.is_empty() {
        return Ok(Vec::new());
    }

    let all = managed::union(managed::entries(live));
    let ours = managed::union(managed::entries(live).filter(|entry| entry.becomes_ours(&instruction.take_over)));
    let owner = |fields| Shape(Some(fields));
    // What the manifest lacks needs protection only if the write would remove it.
    let at_risk = |path: &Path| {
        let whole = |length| owner(&ours).owns(&Path(path.0[..length].to_vec()), live);
        instruction.mode != Mode::ServerSideApply
            || owner(&ours).under(path, live).is_some()
            || (1..path.0.len()).any(whole)
    };
    let mut ignored = BTreeSet::new();
    while let Some(path) = pending.pop() {
        match (path.get(body), path.get(live)) {
            (new, old) if new == old || is_membership(&path) => {}
            // Key by key, so that the fields of others in this map do not become ours.
            (new, Some(Value::Object(old)))
                if !owner(&all).owns(&path, live) && (new.is_some() || !path.names_an_item()) =>
            {
                let keys = old.keys().chain(new.and_then(Value::as_object).into_iter().flat_map(|new| new.keys()));
                pending.extend(keys.map(|key| path.join(Segment::Field(key.clone()))));
            }
            (None, _) if !at_risk(&path) => {}
            _ => drop(ignored.insert(path)),
        }
    }
    Ok(ignored.into_iter().collect())
}

/// No rule may keep an object from being marked as a member.
fn is_membership(path: &Path) -> bool {
    use capstan_object::{SetName, meta};
    matches!(path.0.last(), Some(Segment::Field(key)) if [SetName::PART_OF, SetName::ANNOTATION, meta::SENSITIVE].contains(&key.as_str()))
}

fn left_to_controllers(snapshot: &Snapshot, write: &Write<'_>, live: &Value) -> Known<Vec<Path>> {
    let (id, body, mut paths) = (&write.desired.id, &write.desired.body, respelled(write, live));

    if body["spec"].get("replicas").is_some() {
        let replicas = Path::fields(["spec", "replicas"]);
        let scales = |entry: Entry<'_>| {
            let is_autoscaler =
                entry.subresource == "scale" || AUTOSCALER_NAMES.iter().any(|name| entry.manager.contains(name));
            is_autoscaler && !entry.is_by_hand() && !entry.is_capstan() && entry.owns(&replicas, live)
        };
        if snapshot.objects.is_autoscaled(id)
            || managed::entries(live).any(scales)
            || is_idle(snapshot, id, body, live)?
        {
            paths.push(replicas);
        }
    }
    if id.is("rbac.authorization.k8s.io", "ClusterRole")
        && body["aggregationRule"].is_object()
        && body.get("rules").is_some()
    {
        // The controller has no word in it until it has written.
        let rules = Path::fields(["rules"]);
        let owns = |entry: Entry<'_>| entry.owns(&rules, live);
        let is_unsaid = live["rules"].is_null() || !managed::entries(live).any(owns);
        paths.extend((is_unsaid || write.others(live).any(owns)).then(|| rules.clone()));
    }
    for (_, pattern) in CA_BUNDLES.iter().filter(|(group, _)| *group == id.group) {
        let bundles = pattern.parse::<Path>().map(|pattern| pattern.expand(body)).unwrap_or_default();
        paths.extend(bundles.into_iter().filter(|path| is_injected(path, body, live)));
    }
    // Removing kapp's labels from a workload would restart its Pods, or change a selector that cannot change.
    if pod_template(live).is_some() {
        kapp_labels(&live["spec"], &Path::fields(["spec"]), &mut paths);
    }
    Ok(paths)
}

/// Whether KEDA has scaled the object to zero. That leaves no trace in the object: a scale to zero makes no owner.
fn is_idle(snapshot: &Snapshot, id: &Id, body: &Value, live: &Value) -> Known<bool> {
    let is_stopped = live["spec"]["replicas"] == 0 && body["spec"]["replicas"] != 0;
    let Some(resource) = idlers(snapshot).filter(|_| is_stopped) else { return Ok(false) };
    let listed = snapshot.list(resource, &id.namespace)?;
    Ok(listed.iter().flatten().any(|scaler| scale_target(scaler) == *id))
}

/// The resource of the objects that scale others to zero, if the cluster has it.
pub fn idlers(snapshot: &Snapshot) -> Option<&Resource> {
    snapshot.discovery.preferred("keda.sh", "ScaledObject")
}

/// The fields of a custom resource that a controller owns only because it wrote them back in its own spelling.
fn respelled(write: &Write<'_>, live: &Value) -> Vec<Path> {
    if is_built_in(&write.desired.id.group) {
        return Vec::new();
    }
    let [old, sent] = [live, &write.desired.body].map(Lookup::new);
    let is_respelled = |path: &Path| {
        sent.get(path).zip(old.get(path)).is_some_and(|(sent, old)| sent != old && quantity::is_respelled(sent, old))
    };
    let of_entry = |entry: Entry<'_>| {
        let is_one_value = |path: &Path| Shape(Some(entry.fields)).look_up(path, &old).is_some_and(managed::is_leaf);
        // Labels and annotations are text to every program.
        let mut paths = entry.paths();
        paths.retain(|path| path.0[0] != Segment::Field("metadata".into()) && is_respelled(path) && is_one_value(path));
        paths
    };
    write.others(live).filter(|entry| !entry.is_by_hand()).flat_map(of_entry).collect()
}

/// Whether the manifest has a placeholder where the live object has since been given a CA.
fn is_injected(path: &Path, body: &Value, live: &Value) -> bool {
    let stated = path.get(body).and_then(Value::as_str).and_then(redact::decode).unwrap_or_default();
    !String::from_utf8_lossy(&stated).contains("-----BEGIN") && path.get(live).is_some_and(|ca| ca != "")
}

fn kapp_labels(value: &Value, path: &Path, found: &mut Vec<Path>) {
    for (key, child) in value.as_object().into_iter().flatten() {
        let path = || path.join(Segment::Field(key.clone()));
        if KAPP_LABELS.contains(&key.as_str()) {
            found.push(path());
        } else if key == "volumeClaimTemplates" {
            let labels = Path::fields(["metadata", "labels"]);
            for (index, claim) in capstan_object::meta::items(child).iter().enumerate() {
                let place = Path([path().0, vec![Segment::Index(index)], labels.0.clone()].concat());
                kapp_labels(&claim["metadata"]["labels"], &place, found);
            }
        } else if child.is_object() {
            kapp_labels(child, &path(), found);
        }
    }
}
