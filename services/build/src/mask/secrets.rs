//! The secret values that a build has seen, and where they end up.
//!
//! A kustomization can move a decrypted value to any field of any object. The engine says which files went into an
//! object, and the fields are then found by value.

use std::collections::{BTreeSet, HashMap, HashSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use capstan_object::redact::Scrubber;
use capstan_yaml::{Content, Node};
use parking_lot::Mutex;
use serde_json::json;

use crate::object::{Object, Pointer};

/// A field can hold a piece of a value. A shorter piece is there by chance, and tells nothing.
const SHORTEST_PART: usize = 4;

/// What one file gave.
#[derive(Default)]
struct Revealed {
    /// Each decrypted value, also in base64, as a generated Secret holds it.
    values: HashSet<String>,
    /// The whole plaintext, likewise.
    whole: [String; 2],
}

impl Revealed {
    fn shows_in(&self, text: &str) -> bool {
        let unwrapped = text.replace('\n', "");
        let overlaps = |value: &String| {
            (!value.is_empty() && text.contains(value.as_str()))
                || (unwrapped.len() >= SHORTEST_PART && value.contains(&unwrapped))
        };
        !text.is_empty()
            && (self.values.contains(text)
                || text == self.whole[0]
                || unwrapped == self.whole[1]
                || self.values.iter().any(overlaps))
    }
}

#[derive(Default)]
pub(crate) struct Secrets {
    files: Mutex<HashMap<String, Revealed>>,
    /// The values of variables that came from Secrets.
    variables: Mutex<Vec<String>>,
}

impl Secrets {
    pub fn add_file(&self, name: &str, plaintext: &[u8], values: Vec<String>) {
        let encoded: Vec<_> = values.iter().map(|value| BASE64_STANDARD.encode(value)).collect();
        let mut files = self.files.lock();
        let revealed = files.entry(name.into()).or_default();
        revealed.values.extend(values.into_iter().chain(encoded));
        revealed.whole = [String::from_utf8_lossy(plaintext).into_owned(), BASE64_STANDARD.encode(plaintext)];
    }

    pub fn add_variables(&self, values: impl IntoIterator<Item = String>) {
        self.variables.lock().extend(values);
    }

    pub fn any_decrypted(&self) -> bool {
        !self.files.lock().is_empty()
    }

    pub fn is_decrypted(&self, name: &str) -> bool {
        self.files.lock().contains_key(name)
    }

    /// Notes the fields of `object` that hold something decrypted from one of the files `inputs`.
    pub fn mark<'a>(&self, object: &mut Object, inputs: impl IntoIterator<Item = &'a str>) {
        let files = self.files.lock();
        let own: &[&str] = if object.is_secret() { &["/data", "/stringData"] } else { &[] };
        for revealed in inputs.into_iter().filter_map(|input| files.get(input)) {
            find(&object.node, revealed, own, &mut Pointer::default(), &mut object.sensitive);
        }
    }

    /// What takes every value out of a message.
    pub fn scrubber(&self) -> impl Fn(&str) -> String + use<> {
        let (files, variables) = (self.files.lock(), self.variables.lock());
        let values = files.values().flat_map(|file| &file.values).chain(&*variables);
        let values: HashMap<_, _> = values.enumerate().collect();
        let scrubber = Scrubber::of([&json!({"apiVersion": "v1", "kind": "Secret", "stringData": values})]);
        move |text| scrubber.scrub(text)
    }
}

fn find(node: &Node, revealed: &Revealed, skipped: &[&str], at: &mut Pointer, found: &mut BTreeSet<String>) {
    match &node.content {
        _ if skipped.contains(&at.as_str()) => {}
        Content::Scalar(text) => {
            if !at.is_identity() && !node.is_null() && revealed.shows_in(text) {
                found.insert(at.as_str().into());
            }
        }
        Content::Seq(items) => {
            at.within("*", |at| items.iter().for_each(|item| find(item, revealed, skipped, at, found)))
        }
        Content::Map(entries) => {
            entries
                .iter()
                .for_each(|entry| at.within(&entry.key, |at| find(&entry.value, revealed, skipped, at, found)));
        }
    }
}
