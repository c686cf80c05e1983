//! The tree. Collections are shared between clones and copied on the first write.

use std::{fmt, sync::Arc};

/// A string that needs no allocation up to 24 bytes.
pub type Text = compact_str::CompactString;

/// A YAML value with the style that it was written in and the line that it starts on.
#[derive(Clone)]
pub struct Node {
    /// The text or the children.
    pub content: Content,
    /// The line in the parsed text, from 1; 0 for a node made by a program.
    pub line: u32,
    /// How it was written, which in kustomize can change a value.
    pub style: Style,
    /// The type of a scalar; [`Tag::Unset`] on a collection.
    pub tag: Tag,
    /// Free for a program to mark nodes of one tree that stand for the same value; 0 for none.
    pub link: u16,
}

/// What a [`Node`] holds.
#[derive(Clone)]
pub enum Content {
    /// A scalar's text, without quotes or escapes.
    Scalar(Text),
    /// A sequence's items.
    Seq(Arc<Vec<Node>>),
    /// A mapping's entries, in the order written.
    Map(Arc<Vec<Entry>>),
}

/// One key of a mapping, with its value.
#[derive(Clone)]
pub struct Entry {
    /// The key's text.
    pub key: Text,
    /// The key's type. JSON allows only [`Tag::Str`].
    pub tag: Tag,
    /// How the key was written.
    pub style: Style,
    /// The line of the key.
    pub line: u32,
    /// The value.
    pub value: Node,
}

/// How a node was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// A bare scalar, or a collection laid out by indentation.
    Plain,
    /// In single quotes.
    Single,
    /// In double quotes.
    Double,
    /// After `|`.
    Literal,
    /// After `>`.
    Folded,
    /// After a tag such as `!!int`, which decides its type whatever the quotes.
    Tagged,
    /// A collection in brackets or braces.
    Flow,
}

/// The type of a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// Not decided: [`Node::settle`] reads the type from the text and style.
    Unset,
    /// A string.
    Str,
    /// An integer.
    Int,
    /// A floating-point number.
    Float,
    /// A boolean.
    Bool,
    /// Null.
    Null,
    /// A date, or a date and time.
    Timestamp,
    /// Base64 marked `!!binary`.
    Binary,
}

impl Entry {
    /// An entry with a string key.
    pub fn new(key: impl Into<Text>, value: Node) -> Self {
        Self { key: key.into(), tag: Tag::Str, style: Style::Plain, line: value.line, value }
    }
}

impl Node {
    /// A plain scalar of the given type.
    pub fn scalar(text: impl Into<Text>, tag: Tag) -> Self {
        Self { content: Content::Scalar(text.into()), line: 0, style: Style::Plain, tag, link: 0 }
    }

    /// A string.
    pub fn string(text: impl Into<Text>) -> Self {
        Self::scalar(text, Tag::Str)
    }

    /// Null.
    pub fn null() -> Self {
        Self::scalar("null", Tag::Null)
    }

    /// A sequence.
    pub fn seq(items: Vec<Node>) -> Self {
        Self { content: Content::Seq(Arc::new(items)), line: 0, style: Style::Plain, tag: Tag::Unset, link: 0 }
    }

    /// A mapping.
    pub fn map(entries: Vec<Entry>) -> Self {
        Self { content: Content::Map(Arc::new(entries)), line: 0, style: Style::Plain, tag: Tag::Unset, link: 0 }
    }

    /// Whether this is null, however it was spelt.
    #[inline]
    pub fn is_null(&self) -> bool {
        self.tag == Tag::Null
    }

    /// The text of a scalar of any type.
    #[inline]
    pub fn as_text(&self) -> Option<&str> {
        if let Content::Scalar(text) = &self.content { Some(text) } else { None }
    }

    /// The text of a string.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        self.as_text().filter(|_| self.tag == Tag::Str)
    }

    /// The items of a sequence.
    #[inline]
    pub fn as_seq(&self) -> Option<&[Node]> {
        if let Content::Seq(items) = &self.content { Some(items) } else { None }
    }

    /// The entries of a mapping.
    #[inline]
    pub fn as_map(&self) -> Option<&[Entry]> {
        if let Content::Map(entries) = &self.content { Some(entries) } else { None }
    }

    /// The items of a sequence, for writing.
    #[inline]
    pub fn as_seq_mut(&mut self) -> Option<&mut Vec<Node>> {
        if let Content::Seq(items) = &mut self.content { Some(Arc::make_mut(items)) } else { None }
    }

    /// The entries of a mapping, for writing.
    #[inline]
    pub fn as_map_mut(&mut self) -> Option<&mut Vec<Entry>> {
        if let Content::Map(entries) = &mut self.content { Some(Arc::make_mut(entries)) } else { None }
    }

    /// The item of a sequence, or the value of a mapping, at `place`.
    pub fn child(&self, place: usize) -> Option<&Node> {
        self.as_seq().map_or_else(|| Some(&self.as_map()?.get(place)?.value), |items| items.get(place))
    }

    /// [`Node::child`], for writing.
    pub fn child_mut(&mut self, place: usize) -> Option<&mut Node> {
        match &mut self.content {
            Content::Scalar(_) => None,
            Content::Seq(items) => Arc::make_mut(items).get_mut(place),
            Content::Map(entries) => Arc::make_mut(entries).get_mut(place).map(|entry| &mut entry.value),
        }
    }

    /// The place of `key` among a mapping's entries.
    #[inline]
    pub fn position(&self, key: &str) -> Option<usize> {
        self.as_map()?.iter().position(|entry| entry.key == key)
    }

    /// The value of `key`, if this is a mapping that has it.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_map()?.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    /// The value at the end of a path of keys.
    pub fn at(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    /// The value of `key`, for writing. Nothing is copied when the key is missing.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        let index = self.position(key)?;
        Some(&mut self.as_map_mut()?[index].value)
    }

    /// The value of `key`, which `make` supplies if it is missing. `None` if this is not a mapping.
    pub fn get_or_insert(&mut self, key: &str, make: impl FnOnce() -> Node) -> Option<&mut Node> {
        let found = self.position(key);
        let entries = self.as_map_mut()?;
        let index = found.unwrap_or_else(|| {
            entries.push(Entry::new(key, make()));
            entries.len() - 1
        });
        Some(&mut entries[index].value)
    }

    /// Sets `key`, if this is a mapping.
    pub fn set(&mut self, key: &str, value: Node) {
        if let Some(slot) = self.get_or_insert(key, Node::null) {
            *slot = value;
        }
    }

    /// Takes `key` out of a mapping.
    pub fn remove(&mut self, key: &str) -> Option<Node> {
        let index = self.position(key)?;
        Some(self.as_map_mut()?.remove(index).value)
    }
}

/// Shows no content, which may be a Secret's.
impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Node").field("line", &self.line).finish_non_exhaustive()
    }
}
