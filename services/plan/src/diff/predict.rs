//! What a live object would be after its owner's tool has applied the head.

use capstan_api::{
    Result,
    build::v1::{Manifest, Tool},
};
use capstan_object::{
    Desired, Id, Path, Segment, SetName, delivery, managed, merge::Apply, meta, peers, schema::Model,
};
use serde_json::Value;

/// What tools add to the objects that they deliver, beside the marks by which they claim them.
const ADDED: [(&str, &str); 7] = [
    ("annotations", SetName::ANNOTATION),
    ("annotations", meta::LAST_APPLIED),
    ("annotations", meta::SENSITIVE),
    ("labels", SetName::PART_OF),
    ("labels", "app.kubernetes.io/instance"),
    ("labels", "app.kubernetes.io/managed-by"),
    ("labels", "argocd.argoproj.io/instance"),
];

/// A manifest as it is sent. A value that only the cluster knows is left empty, where it would have to be base64.
pub fn desired(manifest: &Manifest, namespace: &str) -> Result<Desired> {
    let mut body: Value = serde_json::from_str(&manifest.text).unwrap_or_default();
    body.as_object_mut().map(|fields| fields.remove("sops"));
    for field in manifest.fresh_fields.iter().filter(|field| field.starts_with("/data/")) {
        body.pointer_mut(field).into_iter().for_each(|value| *value = "".into());
    }
    Desired::new(&Manifest { text: body.to_string(), ..manifest.clone() }, namespace, None)
}

/// `declaration` is that of its owner, if that is at hand.
pub fn predict(tool: Tool, declaration: &Value, desired: &Desired, live: &Value, model: &Model) -> Value {
    let (mut body, mut start) = (desired.body.clone(), live.clone());
    for path in desired.fresh.iter().filter_map(|pointer| by_names(pointer, &desired.body)) {
        path.get(live).into_iter().for_each(|value| path.set(&mut body, value.clone()));
    }
    let named = delivery::managers(tool).iter().map(|manager| (*manager).to_owned());
    let managers: Vec<_> = if tool == Tool::Unspecified { peers::predecessors(live) } else { named.collect() };
    // An apply on the client's side removes what its last manifest had, and no more.
    let last =
        meta::annotation(live, meta::KUBECTL_LAST_APPLIED).and_then(|text| serde_json::from_str::<Value>(text).ok());
    let is_own = |entry: &Value| managers.iter().any(|manager| entry["manager"] == **manager);
    let is_on_server =
        meta::items(&live["metadata"]["managedFields"]).iter().any(|it| is_own(it) && it["operation"] == "Apply");
    if let Some(last) = last.filter(|_| !is_on_server && matches!(tool, Tool::ArgoApplication | Tool::Unspecified)) {
        let others = meta::items(&live["metadata"]["managedFields"]).iter().filter(|entry| !is_own(entry));
        start["metadata"]["managedFields"] = others.cloned().collect();
        Apply { body: &last, take_over: &[], claimed: &[] }.note_keys(&mut start, model);
    }
    let mut result = Apply { body: &body, take_over: &managers, claimed: &[] }.predicted(&start, model);

    let added = ADDED.iter().map(|(section, key)| Path::fields(["metadata", section, key]));
    let unsent = added.filter(|path| path.get(&body).is_none()).chain([Path::fields([
        "metadata",
        "annotations",
        meta::SENSITIVE,
    ])]);
    for path in unsent.chain(peers::bookkeeping(live)).chain(ignored(declaration, &desired.id, live)) {
        match path.get(live) {
            Some(value) => path.set(&mut result, value.clone()),
            None => drop(path.remove(&mut result)),
        }
    }
    for section in ["annotations", "labels"].map(|section| Path::fields(["metadata", section])) {
        if section.get(&result).is_some_and(|map| map.as_object().is_some_and(|map| map.is_empty())) {
            section.remove(&mut result);
        }
    }
    result
}

/// The field at a JSON pointer into `object`, with items named where they can be: another state may have them elsewhere.
fn by_names(pointer: &str, object: &Value) -> Option<Path> {
    let (mut value, mut segments) = (object, Vec::new());
    for step in pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")) {
        let place = step.parse::<usize>().ok().filter(|_| value.is_array());
        value = place.map_or_else(|| value.get(&step), |place| value.get(place))?;
        segments.push(match place {
            Some(_) if value["name"].is_string() => Segment::keyed(value, &["name"]),
            Some(place) => Segment::Index(place),
            None => Segment::Field(step),
        });
    }
    Some(Path(segments))
}

/// The fields that an Application's `ignoreDifferences` name by pointer, or by their managers.
fn ignored(application: &Value, id: &Id, live: &Value) -> Vec<Path> {
    let applies = |rule: &&Value| {
        let given = [("group", &id.group), ("kind", &id.kind), ("name", &id.name), ("namespace", &id.namespace)];
        given.iter().all(|(field, own)| rule[field].as_str().is_none_or(|named| ["", "*", own].contains(&named)))
    };
    let rules = meta::items(&application["spec"]["ignoreDifferences"]).iter().filter(applies);
    let of_rule = |rule: &Value| {
        let pointers =
            meta::items(&rule["jsonPointers"]).iter().filter_map(|pointer| by_names(pointer.as_str()?, live));
        let managers = meta::items(&rule["managedFieldsManagers"]);
        let entries = managed::entries(live).filter(|entry| managers.iter().any(|named| named == entry.manager));
        pointers.chain(entries.flat_map(|entry| entry.paths())).collect::<Vec<_>>()
    };
    rules.flat_map(of_rule).collect()
}
