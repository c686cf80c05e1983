//! The secret values that a build has seen, and where they end up.
//!
//! A kustomization can move a decrypted value to any field of any object. The engine says which files went into an
//! object, and the fields are then found by value.

use std::collections::{BTreeSet, HashMap};

use capstan_object::redact::Scrubber;
use capstan_yaml::{Content, Node};
use parking_lot::Mutex;

use super::revealed::Revealed;
use crate::object::{Object, Pointer};

#[derive(Default)]
pub(crate) struct Secrets {
    files: Mutex<HashMap<String, Revealed>>,
    /// Values that no file has any more, and those of variables.
    others: Mutex<Vec<String>>,
}

impl Secrets {
    /// Notes that the file `name` has secret `values`.
    pub fn add_file(&self, name: &str, plaintext: &[u8], values: Vec<String>) {
        self.files.lock().entry(name.into()).or_default().add(plaintext, values);
    }

    pub fn add_variables(&self, values: impl IntoIterator<Item = String>) {
        self.others.lock().extend(values);
    }

    /// Forgets which file had which value, before the files are read once more.
    pub fn forget_files(&self) {
        self.others.lock().extend(self.files.lock().drain().flat_map(|(_, file)| file.values));
    }

    /// Whether any file has had secret values.
    pub fn any_decrypted(&self) -> bool {
        !self.files.lock().is_empty()
    }

    pub fn is_decrypted(&self, name: &str) -> bool {
        self.files.lock().contains_key(name)
    }

    /// Notes the fields of `object` that hold a secret value of one of the files `inputs`.
    pub fn mark<'a>(&self, object: &mut Object, inputs: impl IntoIterator<Item = &'a str>) {
        let files = self.files.lock();
        for revealed in inputs.into_iter().filter_map(|input| files.get(input)) {
            mark_where(object, &|text| revealed.shows_in(text));
        }
    }

    /// What takes every value out of a message.
    pub fn scrubber(&self) -> Scrubber {
        let (files, others) = (self.files.lock(), self.others.lock());
        files.values().flat_map(|file| &file.values).chain(&*others).map(|value| value.as_bytes().to_vec()).collect()
    }
}

/// Notes the fields of `object` whose text `is_secret`. A Secret's own data is masked without a note.
pub(crate) fn mark_where(object: &mut Object, is_secret: &dyn Fn(&str) -> bool) {
    let in_secret = object.is_secret();
    find(&object.node, is_secret, in_secret, &mut Pointer::default(), &mut object.sensitive);
}

fn find(
    node: &Node,
    is_secret: &dyn Fn(&str) -> bool,
    in_secret: bool,
    at: &mut Pointer,
    found: &mut BTreeSet<String>,
) {
    match &node.content {
        _ if in_secret && at.is_in_data() => {}
        Content::Scalar(text) => {
            if !at.is_identity() && !node.is_null() && is_secret(text) {
                found.insert(at.as_str().into());
            }
        }
        Content::Seq(items) => {
            at.within("*", |at| items.iter().for_each(|item| find(item, is_secret, in_secret, at, found)))
        }
        Content::Map(entries) => {
            entries
                .iter()
                .for_each(|entry| at.within(&entry.key, |at| find(&entry.value, is_secret, in_secret, at, found)));
        }
    }
}
