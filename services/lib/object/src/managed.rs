//! Who owns which field, by an object's `managedFields`.
//!
//! A field set is a tree in the FieldsV1 notation: `f:NAME` for a field, `k:{…}` for a keyed item, `v:…` for a member
//! of a set, `.` for the node itself, and `{}` at a leaf.

use serde_json::{Map, Value, json};

use crate::{
    Lookup, Path, Segment,
    meta::{self, MANAGER},
    path::key_text,
};

/// One entry of `managedFields`.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// The field manager's name.
    pub manager: &'a str,
    /// Whether the fields were written by server-side apply.
    pub applied: bool,
    /// The subresource written to, or "".
    pub subresource: &'a str,
    /// The field set.
    pub fields: &'a Value,
}

impl<'a> Entry<'a> {
    pub(crate) fn read(entry: &'a Value) -> Self {
        let text = |key: &str| entry[key].as_str().unwrap_or_default();
        let applied = text("operation") == "Apply";
        Self { manager: text("manager"), applied, subresource: text("subresource"), fields: &entry["fieldsV1"] }
    }

    /// Whether this is the entry of Capstan's server-side apply.
    pub fn is_ours(&self) -> bool {
        self.applied && self.manager == MANAGER && self.subresource.is_empty()
    }

    /// Whether Capstan wrote the entry, in any mode or for any purpose.
    pub fn is_capstan(&self) -> bool {
        [MANAGER, meta::HOLD_MANAGER].contains(&self.manager)
    }

    /// Whether the entry is ours, or becomes ours when these managers are taken over.
    pub fn becomes_ours(&self, take_over: &[String]) -> bool {
        self.is_ours() || (self.subresource.is_empty() && take_over.iter().any(|manager| manager == self.manager))
    }

    /// Whether the manager is a person's tool, and not a controller.
    pub fn is_by_hand(&self) -> bool {
        self.manager.starts_with("kubectl")
            || ["before-first-apply", "k9s", "oc", meta::SCALE_MANAGER].contains(&self.manager)
    }

    /// The paths of the owned fields. An item that is owned as a whole comes before the fields in it.
    pub fn paths(&self) -> Vec<Path> {
        fn walk(fields: &Value, path: &Path, found: &mut Vec<Path>) {
            for (key, child) in fields.as_object().into_iter().flatten() {
                let Some(path) = segment(key).map(|segment| path.join(segment)) else { continue };
                if is_member(child) {
                    found.push(path.clone());
                }
                walk(child, &path, found);
            }
        }
        let mut found = Vec::new();
        walk(self.fields, &Path::default(), &mut found);
        found
    }

    /// The part of the field set under `path`, if the entry has one. `path` may name items in any way.
    pub fn under(&self, path: &Path, object: &Value) -> Option<&'a Value> {
        Shape(Some(self.fields)).under(path, object)
    }

    /// Whether the entry owns the value at `path` itself, and not only fields in it.
    pub fn owns(&self, path: &Path, object: &Value) -> bool {
        Shape(Some(self.fields)).owns(path, object)
    }
}

/// The entries of an object, but for those of its status.
pub fn entries(object: &Value) -> impl Iterator<Item = Entry<'_>> {
    let all = meta::items(&object["metadata"]["managedFields"]).iter().map(Entry::read);
    all.filter(|entry| entry.subresource != "status")
}

/// The entry of Capstan's server-side apply.
pub fn ours(object: &Value) -> Option<Entry<'_>> {
    entries(object).find(Entry::is_ours)
}

/// Whether Capstan has written the object, in any mode.
pub fn written_by_us(object: &Value) -> bool {
    entries(object).any(|entry| entry.manager == MANAGER)
}

/// Whether a field set has a value as a whole.
pub fn is_leaf(fields: &Value) -> bool {
    fields.as_object().is_none_or(Map::is_empty)
}

/// Whether a field set has a value itself, and not only fields in it.
pub(crate) fn is_member(fields: &Value) -> bool {
    is_leaf(fields) || fields.get(".").is_some()
}

/// The segment that a key of a field set stands for.
pub(crate) fn segment(key: &str) -> Option<Segment> {
    match key.split_once(':')? {
        ("f", name) => Some(Segment::Field(name.into())),
        ("k", keys) => {
            let keys: Map<String, Value> = serde_json::from_str(keys).ok()?;
            Some(Segment::Item(keys.into_iter().map(|(key, value)| (key, key_text(&value).into_owned())).collect()))
        }
        ("v", value) => Some(Segment::Scalar(key_text(&serde_json::from_str(value).ok()?).into_owned())),
        ("i", index) => index.parse().ok().map(Segment::Index),
        _ => None,
    }
}

/// The part of a list's field set that is about `item`.
fn for_item<'a>(fields: &'a Value, item: &Value) -> Option<&'a Value> {
    let kind = Shape(Some(fields)).list_kind();
    let name = kind.entry_name(item, |_| None)?;
    if let Some(found) = fields.get(&name) {
        return Some(found);
    }
    let is_complete = match &kind {
        ListKind::Keyed(keys) => keys.iter().all(|key| item.get(key).is_some()),
        _ => true,
    };
    if is_complete && name.chars().all(|c| c.is_ascii_graphic() && !"<>&\\".contains(c)) {
        return None;
    }
    // The item may lack a key, or have a character that the server writes as an escape.
    let names = |key: &str| segment(key).is_some_and(|step| step.position(std::slice::from_ref(item)).is_some());
    fields.as_object()?.iter().find(|(key, _)| names(key)).map(|(_, child)| child)
}

pub(crate) fn unite(into: &mut Value, more: &Value) {
    let (Some(into), Some(more)) = (into.as_object_mut(), more.as_object()) else { return };
    for (key, child) in more {
        let Some(known) = into.get_mut(key) else {
            into.insert(key.clone(), child.clone());
            continue;
        };
        if is_leaf(known) != is_leaf(child) {
            known["."] = json!({});
        }
        unite(known, child);
    }
}

/// The union of some entries' field sets.
pub fn union<'a>(entries: impl IntoIterator<Item = Entry<'a>>) -> Value {
    let mut all = json!({});
    entries.into_iter().for_each(|entry| unite(&mut all, entry.fields));
    all
}

/// A field set, or a part of one. It also reveals which of an object's lists merge by key.
#[derive(Clone, Copy, Debug)]
pub struct Shape<'a>(pub Option<&'a Value>);

/// How the items of a list are told apart.
#[derive(Debug, PartialEq)]
pub enum ListKind {
    /// By these fields.
    Keyed(Vec<String>),
    /// By their values.
    Set,
    /// Not at all, or it is not known.
    Whole,
}

impl ListKind {
    /// What a field set calls `item`: `k:{…}` or `v:…`. A key that the item lacks counts with its `default`.
    pub(crate) fn entry_name<'a>(
        &self,
        item: &'a Value,
        default: impl Fn(&str) -> Option<&'a Value>,
    ) -> Option<String> {
        match self {
            Self::Keyed(keys) => {
                let pair = |key: &String| Some((key.clone(), item.get(key).or_else(|| default(key))?.clone()));
                Some(format!("k:{}", Value::Object(keys.iter().filter_map(pair).collect())))
            }
            Self::Set => Some(format!("v:{item}")),
            Self::Whole => None,
        }
    }
}

impl<'a> Shape<'a> {
    /// The shape of a field of this map.
    pub fn field(self, key: &str) -> Self {
        Self(self.0.and_then(|fields| fields.get(format!("f:{key}"))))
    }

    /// The shape of an item of this list.
    pub fn item(self, item: &Value) -> Self {
        Self(self.0.and_then(|fields| for_item(fields, item)))
    }

    /// The part of the field set under `path`, if there is one. `path` may name items in any way.
    pub fn under(self, path: &Path, object: &Value) -> Option<&'a Value> {
        self.follow(path, object, |value, step| step.get(value))
    }

    /// As [`under`](Self::under), for many paths in one object.
    pub fn look_up(self, path: &Path, object: &Lookup<'_>) -> Option<&'a Value> {
        self.follow(path, object.get(&Path::default())?, |value, step| object.step(value, step))
    }

    fn follow<'b>(
        self,
        path: &Path,
        object: &'b Value,
        take: impl Fn(&'b Value, &Segment) -> Option<&'b Value>,
    ) -> Option<&'a Value> {
        let (mut fields, mut value) = (self.0?, object);
        for step in &path.0 {
            let inner = take(value, step)?;
            fields = match step {
                Segment::Field(key) if value.is_object() => fields.get(format!("f:{key}"))?,
                _ => for_item(fields, inner)?,
            };
            value = inner;
        }
        Some(fields)
    }

    /// Whether the field set has the value at `path` itself, and not only fields in it.
    pub fn owns(self, path: &Path, object: &Value) -> bool {
        self.under(path, object).is_some_and(is_leaf)
    }

    /// How the items of this list are told apart.
    pub fn list_kind(self) -> ListKind {
        match self.0.and_then(Value::as_object).into_iter().flatten().find_map(|(key, _)| segment(key)) {
            Some(Segment::Item(keys)) => ListKind::Keyed(keys.into_iter().map(|(key, _)| key).collect()),
            Some(Segment::Scalar(_)) => ListKind::Set,
            _ => ListKind::Whole,
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// A Pod-like object with one container of ours, one injected, and a label by hand.
    pub fn sample() -> Value {
        json!({
            "apiVersion": "v1",
            "metadata": {"uid": "u", "labels": {"app": "web", "note": "x"}, "managedFields": [
                {"manager": "capstan", "operation": "Apply", "fieldsV1": {
                    "f:metadata": {"f:labels": {"f:app": {}}},
                    "f:spec": {"f:containers": {
                        r#"k:{"name":"web"}"#: {".": {}, "f:name": {}, "f:image": {}, "f:args": {}},
                        r#"k:{"name":"log"}"#: {".": {}, "f:name": {}},
                    }},
                }},
                {"manager": "kubectl-label", "operation": "Update", "fieldsV1": {"f:metadata": {"f:labels": {"f:note": {}}}}},
                {"manager": "mesh", "operation": "Update", "fieldsV1": {
                    "f:spec": {"f:containers": {r#"k:{"name":"proxy"}"#: {".": {}, "f:name": {}}}},
                }},
            ]},
            "spec": {"containers": [
                {"name": "web", "image": "web:1", "args": ["a"], "imagePullPolicy": "Always"}, {"name": "log"}, {"name": "proxy"},
            ]},
        })
    }

    #[test]
    fn ownership_is_found_however_the_item_is_named() {
        let object = sample();
        let owns = |path: &str| ours(&object).unwrap().owns(&path.parse().unwrap(), &object);
        assert!(owns("spec.containers[name=web].image") && owns("/spec/containers/0/args"));
        assert!(!owns("spec.containers[0].imagePullPolicy") && !owns("spec.containers[2].name") && !owns("spec"));
    }
}
