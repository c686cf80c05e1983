//! Follows the values of Secrets into the other objects that a kustomization copies them to.

use std::collections::BTreeSet;

use capstan_yaml::{Content, Node, Text};

/// A shorter value is in many fields by chance, so it counts only where it is known to have been written.
const SHORTEST: usize = 4;

/// The fields of a Secret that are not secret.
const PUBLIC_FIELDS: [&str; 5] = ["apiVersion", "immutable", "kind", "metadata", "type"];

/// What an object has received from the data of Secrets. It goes by text and not by path, since later patches can
/// move a field.
#[derive(Clone, Default)]
pub struct Taint {
    /// The values, or the parts of them, that were copied.
    values: BTreeSet<Text>,
    /// The whole text of each field that one was written into, where it may be escaped.
    fields: BTreeSet<Text>,
}

impl std::fmt::Debug for Taint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Taint").finish_non_exhaustive()
    }
}

/// Whether a path that starts with `field` leads to the values of a Secret.
pub(crate) fn is_secret_field(field: &str) -> bool {
    !PUBLIC_FIELDS.contains(&field)
}

fn each_text(node: &Node, visit: &mut impl FnMut(&str)) {
    match &node.content {
        Content::Scalar(text) if text.is_empty() || node.is_null() => {}
        Content::Scalar(text) => visit(text),
        Content::Seq(items) => items.iter().for_each(|item| each_text(item, visit)),
        Content::Map(entries) => entries.iter().for_each(|entry| each_text(&entry.value, visit)),
    }
}

impl Taint {
    /// Whether the object has received nothing.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.fields.is_empty()
    }

    /// Whether a field of the object that has this text holds something of a Secret's.
    pub fn shows_in(&self, text: &str) -> bool {
        self.fields.contains(text) || self.within(text).next().is_some()
    }

    fn within<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a Text> {
        self.values.iter().filter(move |value| value.len() >= SHORTEST && text.contains(value.as_str()))
    }

    /// The taint of a tree of which all is secret.
    pub(crate) fn of(node: &Node) -> Self {
        let mut taint = Self::default();
        each_text(node, &mut |text| _ = taint.values.insert(text.into()));
        taint.note(node);
        taint
    }

    /// What goes along with `node`, which is in the object that has this taint.
    pub(crate) fn carried_by(&self, node: &Node) -> Self {
        let mut carried = Self::default();
        if !self.is_empty() {
            each_text(node, &mut |text| {
                carried.values.extend(self.within(text).cloned());
                carried.fields.extend(self.shows_in(text).then(|| text.into()));
            });
        }
        carried
    }

    pub(crate) fn add(&mut self, more: &Self) {
        self.values.extend(more.values.iter().cloned());
        self.fields.extend(more.fields.iter().cloned());
    }

    /// Notes that `node` holds something secret: as it is, and as it will be printed, since `0x10` becomes `16`.
    pub(crate) fn note(&mut self, node: &Node) {
        let mut settled = node.clone();
        settled.settle().ok();
        for form in [node, &settled] {
            each_text(form, &mut |text| _ = self.fields.insert(text.into()));
        }
    }

    /// Follows a write of something with the taint `incoming` into `slot`, which may keep a part of what it held.
    pub(crate) fn write<T>(&mut self, incoming: &Self, slot: &mut Node, write: impl FnOnce(&mut Node) -> T) -> T {
        let held = !self.is_empty() && slot.as_text().is_some_and(|text| self.shows_in(text));
        let result = write(slot);
        self.add(incoming);
        if slot.as_text().is_some() && (held || !incoming.is_empty()) {
            self.note(slot);
        }
        result
    }
}
