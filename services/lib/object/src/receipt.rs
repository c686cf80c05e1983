//! Digests that stand for "nothing that matters has changed".

use std::{collections::HashMap, io};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use crate::{
    Directives, Segment, SetName,
    managed::{self, ListKind, Shape},
    meta, peers,
};

/// 120 bits keep 20,000 receipts well inside one Secret.
const DIGEST_BYTES: usize = 15;

/// A digest of a series of JSON values.
#[derive(Default)]
pub struct Digest(Sha256);

impl io::Write for Digest {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Digest {
    /// The digest of one value.
    pub fn of(value: &(impl Serialize + ?Sized)) -> String {
        Self::default().add(value).finish()
    }

    /// Adds a value.
    pub fn add(&mut self, value: &(impl Serialize + ?Sized)) -> &mut Self {
        serde_json::to_writer(&mut *self, value).expect("JSON values serialize, and a digest takes any bytes");
        self.0.update(b"\n");
        self
    }

    /// The digest as text.
    pub fn finish(&mut self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(&self.0.finalize_reset()[..DIGEST_BYTES])
    }
}

/// The receipt for having applied `sent` with the result `live`: a digest of the uid, the manifest, and the values of
/// the fields that we own. As long as it stays the same, applying `sent` again would change nothing.
pub fn receipt(sent: &Value, live: &Value) -> Option<String> {
    Some(join(&Digest::of(sent), &owned_state(live)?))
}

/// The receipt from its two halves, which can be worked out apart: the manifest's digest, and [`owned_state`].
pub fn join(sent: &str, state: &str) -> String {
    Digest::of(&[sent, state])
}

/// The live half of a receipt. `None` unless we have applied the object.
pub fn owned_state(live: &Value) -> Option<String> {
    let fields = managed::ours(live)?.fields;
    let mut digest = Digest::default();
    add_owned(digest.add(meta::text(live, "uid")).add(fields), fields, live);
    Some(digest.finish())
}

fn add_owned(digest: &mut Digest, fields: &Value, value: &Value) {
    match (fields.as_object().filter(|fields| !fields.is_empty()), value) {
        (Some(fields), Value::Object(map)) => {
            for (key, child) in fields {
                if let Some((key, value)) = key.strip_prefix("f:").and_then(|key| map.get_key_value(key)) {
                    add_owned(digest.add(key), child, value);
                }
            }
        }
        (Some(items), Value::Array(list)) => {
            let ListKind::Keyed(keys) = Shape(Some(fields)).list_kind() else {
                return add_members(digest, fields, list);
            };
            let owned: HashMap<_, _> =
                items.iter().filter_map(|(key, child)| Some((managed::segment(key)?, child))).collect();
            // In the list's order, which an apply restores.
            for item in list {
                let found =
                    owned.get(&Segment::keyed(item, &keys)).copied().or_else(|| Shape(Some(fields)).item(item).0);
                if let Some(child) = found {
                    add_owned(digest, child, item);
                }
            }
        }
        _ => drop(digest.add(value)),
    }
    digest.0.update(b";");
}

fn add_members(digest: &mut Digest, fields: &Value, list: &[Value]) {
    digest.add(&list.iter().filter(|item| Shape(Some(fields)).item(item).0.is_some()).collect::<Vec<_>>());
}

/// A digest of all that a plan for this object rests on: all but its status and its resourceVersion.
pub fn fingerprint(live: &Value) -> String {
    let mut digest = Digest::default();
    digest.add(meta::text(live, "uid")).add(&meta::is_terminating(live)).add(&meta::content(live, false));
    // The server sorts the entries by time, and a controller may write status through the main resource.
    let mut owners: Vec<_> = managed::entries(live).map(|entry| (entry.manager, entry.applied, entry.fields)).collect();
    owners.sort_by_key(|(manager, applied, _)| (*manager, *applied));
    for (manager, _, fields) in owners {
        for (key, child) in fields.as_object().into_iter().flatten().filter(|(key, _)| *key != "f:status") {
            digest.add(&(manager, key, child));
        }
    }
    digest.finish()
}

/// A digest of all that the decision to delete this object rests on: whose it is, and what protects it. Controllers
/// change much else while the objects around it go.
pub fn tenure(live: &Value) -> String {
    let directives = Directives::of(live);
    let mut digest = Digest::default();
    digest.add(&(
        meta::text(live, "uid"),
        meta::label(live, SetName::PART_OF),
        directives.protection as u8,
        directives.hold,
    ));
    digest.add(&peers::claims(live).count()).add(&live["spec"]["persistentVolumeClaimRetentionPolicy"]).finish()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Path, managed::tests::sample};

    fn edited(path: &str, value: Value) -> Value {
        let mut object = sample();
        path.parse::<Path>().unwrap().set(&mut object, value);
        object
    }

    #[test]
    fn a_receipt_follows_our_fields_alone() {
        let of = |live: &Value| receipt(&json!({}), live).unwrap();
        let original = of(&sample());
        assert_eq!(of(&edited("metadata.labels.note", json!("y"))), original);
        assert_eq!(of(&edited("spec.containers[name=proxy].image", json!("y"))), original);
        assert_ne!(of(&edited("spec.containers[name=web].args", json!(["a", "b"]))), original);
        assert_ne!(of(&edited("metadata.uid", json!("other"))), original);
        assert_ne!(receipt(&json!({"a": 1}), &sample()).unwrap(), original);
        let mut reordered = sample();
        reordered["spec"]["containers"].as_array_mut().unwrap().swap(0, 1);
        assert_ne!(of(&reordered), original);
    }

    #[test]
    fn a_fingerprint_follows_all_but_status() {
        assert_eq!(fingerprint(&edited("status.ready", json!(true))), fingerprint(&sample()));
        assert_ne!(fingerprint(&edited("metadata.labels.note", json!("y"))), fingerprint(&sample()));
    }
}
