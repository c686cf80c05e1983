//! What is lost with an object, or with an update of it. A new kind is a new row.

use std::ops::Range;

use serde::Deserialize;
use serde_json::Value;

use crate::{
    Id, Path, Segment, meta,
    schema::{Additional, Schema},
};

/// The kinds that hold data, and what to say about each.
const HOLDERS: &[(&str, &str, &str)] = &[
    ("", "Namespace", "takes all its objects with it"),
    ("", "PersistentVolume", "holds data"),
    ("", "PersistentVolumeClaim", "holds data"),
    ("apiextensions.k8s.io", "CustomResourceDefinition", "takes all its objects with it"),
    ("cluster.x-k8s.io", "Cluster", "takes its machines with it"),
];

/// The kinds that a controller stamps out from a template, with copies of its marks, and replaces as it goes.
const STAMPED: &[(&str, &str)] = &[
    ("", "Pod"),
    ("apps", "ControllerRevision"),
    ("apps", "ReplicaSet"),
    ("batch", "Job"),
    ("cluster.x-k8s.io", "Machine"),
    ("cluster.x-k8s.io", "MachineSet"),
    ("discovery.k8s.io", "EndpointSlice"),
];

/// What Kubernetes and its clients make again by themselves, with no owner: a kind, and perhaps one name.
const AUTOMATIC: &[(&str, &str, Option<&str>)] = &[
    ("", "ConfigMap", Some("kube-root-ca.crt")),
    ("", "Endpoints", None),
    ("", "ServiceAccount", Some("default")),
    ("coordination.k8s.io", "Lease", None),
];

/// Why deleting any object of this kind loses data.
pub fn kind_holds_data(id: &Id) -> Option<&'static str> {
    HOLDERS.iter().find(|(group, kind, _)| id.is(group, kind)).map(|(.., why)| *why)
}

/// Why deleting this object loses data, going by the object alone.
pub fn holds_data(object: &Value) -> Option<&'static str> {
    kind_holds_data(&Id::of(object)).or(Claims::of_delete(object).map(|_| "takes its claims with it"))
}

/// Whether controllers stamp out objects of this kind from a template.
pub fn is_stamped(id: &Id) -> bool {
    STAMPED.iter().any(|(group, kind)| id.is(group, kind))
}

/// Whether the object comes back by itself.
pub fn is_automatic(id: &Id) -> bool {
    AUTOMATIC.iter().any(|(group, kind, name)| id.is(group, kind) && name.is_none_or(|name| name == id.name))
}

/// The claims that the controller of a StatefulSet deletes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claims {
    namespace: String,
    /// What comes before the ordinal in a claim's name.
    prefixes: Vec<String>,
    ordinals: Range<i64>,
    /// Those of the ordinals that are still in use afterwards.
    spared: Range<i64>,
}

impl Claims {
    /// Those that go when the object is deleted.
    pub fn of_delete(live: &Value) -> Option<Self> {
        deletes_claims(live, "whenDeleted").then(|| Self::new(live, 0..i64::MAX, 0..0))
    }

    /// Those that go when an update takes Pods out of the range of ordinals.
    pub fn of_update(live: &Value, after: &Value) -> Option<Self> {
        let (before, spared) = (ordinals(live), ordinals(after));
        let loses = !before.is_empty() && (before.start < spared.start || spared.end < before.end);
        (loses && deletes_claims(after, "whenScaled")).then(|| Self::new(live, before, spared))
    }

    fn new(live: &Value, ordinals: Range<i64>, spared: Range<i64>) -> Self {
        let templates = meta::items(&live["spec"]["volumeClaimTemplates"]).iter();
        let prefix = |template| format!("{}-{}-", meta::text(template, "name"), meta::text(live, "name"));
        Self {
            namespace: meta::text(live, "namespace").into(),
            prefixes: templates.map(prefix).collect(),
            ordinals,
            spared,
        }
    }

    /// Whether an object is one of them.
    pub fn contains(&self, id: &Id) -> bool {
        let mut ordinals = self.prefixes.iter().filter_map(|prefix| id.name.strip_prefix(prefix)?.parse().ok());
        id.is_claim()
            && id.namespace == self.namespace
            && ordinals.any(|ordinal| self.ordinals.contains(&ordinal) && !self.spared.contains(&ordinal))
    }
}

fn deletes_claims(object: &Value, when: &str) -> bool {
    let spec = &object["spec"];
    object["kind"] == "StatefulSet"
        && !meta::items(&spec["volumeClaimTemplates"]).is_empty()
        && spec["persistentVolumeClaimRetentionPolicy"][when] == "Delete"
}

fn ordinals(object: &Value) -> Range<i64> {
    let start = object["spec"]["ordinals"]["start"].as_i64().unwrap_or(0);
    start..start.saturating_add(object["spec"]["replicas"].as_i64().unwrap_or(1))
}

/// A CRD's schema that has no place for some of what the last one stored.
pub struct Narrowing {
    /// The version in which the stored objects are read.
    pub version: String,
    before: Schema,
    after: Schema,
}

impl Narrowing {
    /// Those that come with an update of a CRD.
    pub fn of_update(live: &Value, after: &Value) -> Vec<Self> {
        if !Id::of(live).is_crd() {
            return Vec::new();
        }
        // With no webhook to convert them, objects move to a new storage version as they are.
        let converts = after["spec"]["conversion"]["strategy"] == "Webhook";
        let follows = |old: &Value, new: &Value| {
            old["name"] == new["name"] || (!converts && old["storage"] == true && new["storage"] == true)
        };
        let [old, new] = [live, after].map(|state| meta::items(&state["spec"]["versions"]));
        let pairs = old.iter().flat_map(|old| new.iter().map(move |new| (old, new)));
        let narrowing = |(old, new): (&Value, &Value)| {
            let schema = |version: &Value| Schema::deserialize(&version["schema"]["openAPIV3Schema"]).ok();
            let (version, before, after) = (old["name"].as_str()?.into(), schema(old)?, schema(new)?);
            narrows(&before, &after).then_some(Self { version, before, after })
        };
        let in_use = |version: &Value| version["served"] == true || version["storage"] == true;
        let changed = pairs.filter(|(old, new)| follows(old, new) && in_use(new) && old["schema"] != new["schema"]);
        changed.filter_map(narrowing).collect()
    }

    /// The fields of a stored object that the next write drops. A default is no loss, since nobody has set it.
    pub fn lost(&self, object: &Value) -> Vec<Path> {
        let mut lost = Vec::new();
        drop_unknown(object, Some(&self.before), &self.after, &Path::default(), &mut lost);
        lost
    }
}

/// The schema of the value at a key, if one is stated.
fn child<'a>(schema: &'a Schema, key: &str) -> Option<&'a Schema> {
    schema.properties.get(key).or(others(schema))
}

fn others(schema: &Schema) -> Option<&Schema> {
    match &schema.additional_properties {
        Some(Additional::Schema(values)) => Some(values),
        _ => None,
    }
}

fn keeps_unknown(schema: &Schema) -> bool {
    schema.open || matches!(schema.additional_properties, Some(Additional::Allowed(true)))
}

fn narrows(before: &Schema, after: &Schema) -> bool {
    let fits =
        |before: &Schema, place: Option<&Schema>| place.map_or(keeps_unknown(after), |after| !narrows(before, after));
    // A key that was free may now have a schema.
    let gains = || after.properties.keys().any(|key| !before.properties.contains_key(key));
    let closes = keeps_unknown(before) && (!keeps_unknown(after) || others(after).is_some() || gains());
    closes
        || !before.properties.iter().all(|(key, field)| fits(field, child(after, key)))
        || others(before).is_some_and(|values| !fits(values, others(after)) || gains())
        || before.items.as_deref().zip(after.items.as_deref()).is_some_and(|(before, after)| narrows(before, after))
}

fn drop_unknown(value: &Value, before: Option<&Schema>, after: &Schema, path: &Path, lost: &mut Vec<Path>) {
    if let (Value::Array(items), Some(schema)) = (value, &after.items) {
        let before = before.and_then(|before| before.items.as_deref());
        for (index, item) in items.iter().enumerate() {
            drop_unknown(item, before, schema, &path.join(Segment::Index(index)), lost);
        }
    }
    let is_resource = path.0.is_empty() || after.embedded;
    for (key, value) in value.as_object().into_iter().flatten() {
        let (before, path) = (before.and_then(|before| child(before, key)), || path.join(Segment::Field(key.clone())));
        match child(after, key) {
            _ if is_resource && ["apiVersion", "kind", "metadata"].contains(&key.as_str()) => {}
            Some(after) => drop_unknown(value, before, after, &path(), lost),
            None if keeps_unknown(after) || before.is_some_and(|before| before.default.as_ref() == Some(value)) => {}
            None => lost.push(path()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn stateful_set(start: i64, replicas: i64, when_scaled: &str) -> Value {
        json!({"kind": "StatefulSet", "metadata": {"name": "db", "namespace": "shop"}, "spec": {
            "replicas": replicas, "ordinals": {"start": start}, "volumeClaimTemplates": [{"metadata": {"name": "data"}}],
            "persistentVolumeClaimRetentionPolicy": {"whenScaled": when_scaled}}})
    }

    #[test]
    fn claims_go_with_every_ordinal_that_leaves_the_range() {
        for (start, replicas, policy, lost) in [
            (2, 3, "Delete", None),
            (1, 5, "Delete", None),
            (2, 1, "Retain", None),
            (2, 1, "Delete", Some(vec![3, 4])),
            (3, 3, "Delete", Some(vec![2])),
            (0, 4, "Delete", Some(vec![4])),
            (2, 0, "Delete", Some(vec![2, 3, 4])),
        ] {
            let claims = Claims::of_update(&stateful_set(2, 3, "Retain"), &stateful_set(start, replicas, policy));
            let claim = |ordinal: &i64| Id::new("", "PersistentVolumeClaim", "shop", &format!("data-db-{ordinal}"));
            let found = claims.map(|claims| (0..9).filter(|ordinal| claims.contains(&claim(ordinal))).collect());
            assert_eq!(found, lost, "{start} {replicas} {policy}");
        }
    }

    fn definition(version: &str, spec: &Value) -> Value {
        let schema = json!({"openAPIV3Schema": {"properties": {"spec": spec}}});
        json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {},
            "spec": {"versions": [{"name": version, "served": true, "storage": true, "schema": schema}]}})
    }

    #[test]
    fn a_narrower_schema_names_the_fields_that_it_drops() {
        let open = json!({"x-kubernetes-preserve-unknown-fields": true});
        let with = |a: Value, list: Value| json!({"properties": {"a": a, "list": {"items": list}}});
        let item = json!({"properties": {"b": {}}});
        let object = json!({"metadata": {"name": "w"}, "spec": {"a": 1, "list": [{"b": 2}]}});
        for (before, version, after, lost) in [
            (with(json!({}), item.clone()), "v1", open.clone(), vec![]),
            (with(json!({}), item.clone()), "v1", with(json!({}), json!({})), vec!["spec.list[0].b"]),
            (with(json!({}), item.clone()), "v2", json!({}), vec!["spec.a", "spec.list"]),
            (with(json!({"default": 1}), item.clone()), "v1", json!({}), vec!["spec.list"]),
            (open.clone(), "v1", with(json!({}), item.clone()), vec![]),
            (open.clone(), "v1", json!({"properties": {"a": {}}}), vec!["spec.list"]),
            (json!({"additionalProperties": open}), "v1", json!({"properties": {"list": open}}), vec!["spec.a"]),
        ] {
            let narrowings = Narrowing::of_update(&definition("v1", &before), &definition(version, &after));
            let found: Vec<_> =
                narrowings.iter().flat_map(|one| one.lost(&object)).map(|path| path.to_string()).collect();
            assert_eq!(found, lost, "{before} to {after}");
        }
    }
}
