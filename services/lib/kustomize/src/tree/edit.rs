//! Writing into a tree as kustomize does, where the style of the old value can decide the type of the new.

use capstan_yaml::{Content, Dialect, Entry, Node, Style, Tag, Text, classify};

use crate::error::{Error, Result};

/// The text at a path of keys; empty if there is none, or null.
pub(crate) fn text_at<'a>(node: &'a Node, path: &[&str]) -> &'a str {
    node.at(path).filter(|node| !node.is_null()).and_then(Node::as_text).unwrap_or_default()
}

/// The text of a scalar as written; empty for a collection.
pub(crate) fn text_of(node: &Node) -> &str {
    node.as_text().unwrap_or_default()
}

/// Whether `node` is null or an empty collection.
pub(crate) fn is_blank(node: &Node) -> bool {
    match &node.content {
        Content::Scalar(_) => node.is_null(),
        Content::Seq(items) => items.is_empty(),
        Content::Map(entries) => entries.is_empty(),
    }
}

/// About how many bytes `node` takes to print.
pub(crate) fn weight(node: &Node) -> usize {
    let extent = node.extent();
    extent.bytes + extent.nodes * (4 + extent.height)
}

/// A scalar whose type will be read from its text.
pub(crate) fn untyped(text: impl Into<Text>) -> Node {
    Node::scalar(text, Tag::Unset)
}

/// An entry whose key's type will be read from its text.
pub(crate) fn new_entry(key: impl Into<Text>, mut value: Node) -> Entry {
    protect(&mut value);
    Entry { tag: Tag::Unset, ..Entry::new(key, value) }
}

/// Quotes a bare string that YAML 1.1 would take for something else.
pub(crate) fn protect(node: &mut Node) {
    if node.style == Style::Plain
        && matches!(node.tag, Tag::Str | Tag::Unset)
        && node.as_text().is_some_and(|text| {
            !text.is_empty() && !matches!(classify(text, Dialect::Kubectl), Tag::Str | Tag::Timestamp)
        })
    {
        node.style = Style::Double;
    }
}

/// Says that a whole tree is at `line` and linked to nothing, before it goes into another.
pub(crate) fn move_to_line(node: &mut Node, line: u32) {
    (node.line, node.link) = (line, 0);
    node.as_seq_mut().into_iter().flatten().for_each(|item| move_to_line(item, line));
    for entry in node.as_map_mut().into_iter().flatten() {
        entry.line = line;
        move_to_line(&mut entry.value, line);
    }
}

/// A mapping of strings, sorted. Of two equal keys the later wins.
pub(crate) fn string_map(pairs: impl IntoIterator<Item = (Text, Text)>) -> Node {
    sorted_map(pairs.into_iter().map(|(key, value)| new_entry(key, Node::string(value))).collect())
}

fn sorted_map(mut entries: Vec<Entry>) -> Node {
    entries.reverse();
    entries.sort_by(|a, b| a.key.cmp(&b.key));
    entries.dedup_by(|a, b| a.key == b.key);
    Node::map(entries)
}

/// The keys of a mapping, each with its value's text as written.
pub(crate) fn string_pairs(node: Option<&Node>) -> impl Iterator<Item = (Text, Text)> {
    node.and_then(Node::as_map).into_iter().flatten().map(|entry| (entry.key.clone(), text_of(&entry.value).into()))
}

/// Sets `key` of `parent` to the mapping of `pairs`, or removes it if there are none.
pub(crate) fn set_string_map(parent: &mut Node, key: &str, pairs: impl IntoIterator<Item = (Text, Text)>) {
    set_or_remove(parent, key, string_map(pairs));
}

fn set_or_remove(parent: &mut Node, key: &str, map: Node) {
    if is_blank(&map) { drop(parent.remove(key)) } else { parent.set(key, map) }
}

/// Turns the values of an object's `labels` or `annotations` into their text, and drops the field if it is empty.
pub(crate) fn flatten(object: &mut Node, field: &str) {
    if let Some(old) = object.at(&["metadata", field]).cloned()
        && let Some(metadata) = object.get_mut("metadata")
    {
        // Quotes stay, for hosts that substitute variables in the result.
        let flat = |Entry { key, value, .. }: &Entry| {
            let quoted = matches!(value.style, Style::Single | Style::Double);
            new_entry(
                key.clone(),
                Node { style: if quoted { value.style } else { Style::Plain }, ..Node::string(text_of(value)) },
            )
        };
        set_or_remove(metadata, field, sorted_map(old.as_map().unwrap_or_default().iter().map(flat).collect()));
    }
}

/// Writes scalars, and carries each write to the nodes linked to the one written.
///
/// kustomize adds a label to an object's metadata, selector and template as one shared node, so a later change to any of
/// them changes all. [`Node::link`] stands for that sharing.
#[derive(Default)]
pub(crate) struct Editor {
    linked: Vec<Node>,
}

impl Editor {
    /// Runs `edit` on `root`, then brings linked nodes up to date.
    pub(crate) fn on<T>(root: &mut Node, edit: impl FnOnce(&mut Node, &mut Self) -> T) -> T {
        let mut editor = Self::default();
        let result = edit(root, &mut editor);
        if !editor.linked.is_empty() {
            root.rewrite(|node| editor.linked.iter().rfind(|written| written.link == node.link).cloned());
        }
        result
    }

    /// Notes that `node` was changed in place.
    pub(crate) fn changed(&mut self, node: &Node) {
        if node.link != 0 {
            self.linked.push(node.clone());
        }
    }

    /// Puts `value` in `slot`, in the style that is there.
    pub(crate) fn replace(&mut self, slot: &mut Node, value: Node) {
        *slot = Node { style: slot.style, line: slot.line, link: slot.link, ..value };
        self.changed(slot);
    }

    /// Like [`Editor::replace`], where only a scalar may be.
    pub(crate) fn set_scalar(&mut self, slot: &mut Node, value: Node) -> Result {
        expect_scalar(slot)?;
        self.replace(slot, value);
        Ok(())
    }

    /// Sets a key of a mapping. A null stays null.
    pub(crate) fn set_field(&mut self, map: &mut Node, key: &str, value: Node) -> Result {
        if let Some(slot) = map.get_mut(key) {
            self.replace(slot, value);
        } else if let Some(entries) = map.as_map_mut() {
            entries.push(new_entry(key, value));
        } else if !map.is_null() {
            return Err(mismatch("a mapping", map));
        }
        Ok(())
    }
}

pub(crate) fn expect_scalar(node: &Node) -> Result<&str> {
    node.as_text().ok_or_else(|| mismatch("a single value", node))
}

/// What sort of node this is, for a message.
pub(crate) fn describe(node: &Node) -> &'static str {
    match node.content {
        Content::Scalar(_) => "a single value",
        Content::Seq(_) => "a list",
        Content::Map(_) => "a mapping",
    }
}

pub(crate) fn mismatch(expected: &str, found: &Node) -> Box<Error> {
    Error::transform(format!("expected {expected}, found {}", describe(found)))
}
