//! Prints a tree as kustomize does: block style, keys in natural order, lines folded past column 80.

mod comments;
mod document;
mod order;
mod string;

pub use document::Document;
pub use order::sort_by_key;
use string::pad;
pub use string::string_style;

use crate::{Content, Entry, Node, Tag};

/// The longest key that is printed without `? `.
const LONGEST_SIMPLE_KEY: usize = 128;

/// A JSON value as YAML, ending in a line break.
pub fn value_to_yaml(value: &serde_json::Value) -> String {
    Node::from(value).to_yaml()
}

impl Node {
    /// The [settled](Node::settle) tree as one YAML document, ending in a line break.
    pub fn to_yaml(&self) -> String {
        let mut out = String::with_capacity(512);
        self.write_yaml(&mut out);
        out
    }

    /// Appends [`Node::to_yaml`] to `out`, which must be empty or end in a line break.
    pub fn write_yaml(&self, out: &mut String) {
        let indent = if self.as_text().is_some() { 2 } else { 0 };
        Printer { out, sorted: Vec::new() }.node(self, indent);
    }
}

struct Printer<'a> {
    out: &'a mut String,
    /// The entries of every open mapping, in print order.
    sorted: Vec<&'a Entry>,
}

impl<'a> Printer<'a> {
    /// Prints `node` from the current column; its further lines start at `indent`.
    fn node(&mut self, node: &'a Node, indent: usize) {
        match &node.content {
            Content::Scalar(text) if matches!(node.tag, Tag::Int | Tag::Float | Tag::Bool | Tag::Null) => {
                self.out.push_str(text);
                self.out.push('\n');
            }
            Content::Scalar(text) => string::write_value(self.out, text, indent),
            Content::Seq(items) if items.is_empty() => self.out.push_str("[]\n"),
            Content::Map(entries) if entries.is_empty() => self.out.push_str("{}\n"),
            Content::Seq(items) => {
                for (index, item) in items.iter().enumerate() {
                    pad(self.out, if index == 0 { 0 } else { indent });
                    self.out.push_str("- ");
                    self.node(item, indent + 2);
                }
            }
            Content::Map(entries) => {
                let start = self.sorted.len();
                self.sorted.extend(entries.iter());
                sort_by_key(&mut self.sorted[start..], |entry| &entry.key);
                for index in 0..entries.len() {
                    pad(self.out, if index == 0 { 0 } else { indent });
                    self.entry(self.sorted[start + index], indent);
                }
                self.sorted.truncate(start);
            }
        }
    }

    fn entry(&mut self, Entry { key, value, .. }: &'a Entry, indent: usize) {
        if key.len() > LONGEST_SIMPLE_KEY || !string::write_key(self.out, key) {
            self.out.push_str("? ");
            string::write_value(self.out, key, indent + 2);
            pad(self.out, indent);
            self.out.push_str(": ");
            return self.node(value, indent + 2);
        }
        let below = match &value.content {
            Content::Seq(items) if !items.is_empty() => indent,
            Content::Map(entries) if !entries.is_empty() => indent + 2,
            _ => {
                self.out.push_str(": ");
                return self.node(value, indent + 2);
            }
        };
        self.out.push_str(":\n");
        pad(self.out, below);
        self.node(value, below);
    }
}
