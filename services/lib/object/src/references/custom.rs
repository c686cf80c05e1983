//! What a custom resource refers to, by the conventions that APIs share.

use serde_json::{Map, Value};

use crate::{Id, group_of};

/// The ends of keys that name an object of the core group, as a string or as a mapping with `name`.
const KEYS: &[(&str, &str)] = &[
    ("claimname", "PersistentVolumeClaim"),
    ("configmap", "ConfigMap"),
    ("configmapkeyref", "ConfigMap"),
    ("configmapname", "ConfigMap"),
    ("configmapref", "ConfigMap"),
    ("secret", "Secret"),
    ("secretkeyref", "Secret"),
    ("secretname", "Secret"),
    ("secretref", "Secret"),
    ("secrets", "Secret"),
    ("serviceaccountname", "ServiceAccount"),
    ("serviceaccountref", "ServiceAccount"),
];

/// An object as another names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    /// The API group, if it is given.
    pub group: Option<String>,
    /// The kind.
    pub kind: String,
    /// Where it is, unless its kind is cluster-scoped.
    pub namespace: String,
    /// The name.
    pub name: String,
}

impl Reference {
    /// Whether this may be the object that is meant.
    pub fn matches(&self, id: &Id) -> bool {
        (self.kind == id.kind && self.name == id.name)
            && self.group.as_ref().is_none_or(|group| *group == id.group)
            && (id.namespace.is_empty() || id.namespace == self.namespace)
    }

    pub(super) fn into_id(self) -> Option<Id> {
        Some(Id { group: self.group?, kind: self.kind, namespace: self.namespace, name: self.name })
    }
}

impl From<Id> for Reference {
    fn from(Id { group, kind, namespace, name }: Id) -> Self {
        Self { group: Some(group), kind, namespace, name }
    }
}

/// What a custom resource in `namespace` cannot do without.
pub(super) fn named(object: &Value, namespace: &str) -> Vec<Reference> {
    let mut found = Vec::new();
    let fields = object.as_object().into_iter().flatten();
    for (key, value) in fields.filter(|(key, _)| !["metadata", "status"].contains(&key.as_str())) {
        walk(key, value, namespace, &mut found);
    }
    found
}

fn walk(key: &str, value: &Value, namespace: &str, found: &mut Vec<Reference>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| walk(key, item, namespace, found)),
        Value::String(name) => found.extend(by_key(key, namespace, name)),
        Value::Object(map) if value["optional"] != true => {
            let namespace = text(map, "namespace").unwrap_or(namespace);
            if let Some(name) = text(map, "name") {
                found.extend(by_kind(map, namespace, name).or_else(|| by_key(key, namespace, name)));
            }
            map.iter().for_each(|(key, child)| walk(key, child, namespace, found));
        }
        _ => {}
    }
}

fn by_kind(map: &Map<String, Value>, namespace: &str, name: &str) -> Option<Reference> {
    let group = text(map, "apiVersion").map(group_of).or(text(map, "apiGroup")).or(text(map, "group"));
    let kind = text(map, "kind")?.into();
    Some(Reference { group: group.map(Into::into), kind, namespace: namespace.into(), name: name.into() })
}

fn by_key(key: &str, namespace: &str, name: &str) -> Option<Reference> {
    let ends_with =
        |end: &str| key.get(key.len().saturating_sub(end.len())..).is_some_and(|own| own.eq_ignore_ascii_case(end));
    let (_, kind) = KEYS.iter().find(|(end, _)| ends_with(end))?;
    Some(Id::new("", kind, namespace, name).into())
}

fn text<'a>(map: &'a Map<String, Value>, key: &str) -> Option<&'a str> {
    map.get(key)?.as_str().filter(|text| !text.is_empty())
}
