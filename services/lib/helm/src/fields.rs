//! Reads YAML as Go reads it into a struct: names in any case, and any scalar where a string is wanted.

use capstan_yaml::{Dialect, Entry, Limits, Node, Tag, decode, format_float, parse_first};

use crate::{Error, Result};

/// The first document of a file.
pub(crate) fn parse(bytes: &[u8]) -> Result<Node> {
    Ok(parse_first(&decode(bytes)?, Dialect::Kubectl, &Limits::default())?)
}

/// A mapping, or null.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a>(&'a [Entry]);

fn expected(what: &str, name: &str, node: &Node) -> Error {
    let mut error = Error::new(format!("{name} must be {what}"));
    error.place.line = node.line;
    error
}

fn text(node: &Node, name: &str) -> Result<String> {
    match (node.tag, node.as_text()) {
        (Tag::Null, _) => Ok(String::new()),
        (Tag::Float, Some(text)) => Ok(format_float(text.parse::<f64>().unwrap_or_default() as f32).into()),
        (_, text) => text.map(String::from).ok_or_else(|| expected("a string", name, node)),
    }
}

impl<'a> Fields<'a> {
    pub fn of(node: &'a Node, name: &str) -> Result<Self> {
        node.as_map().or(node.is_null().then_some(&[])).map(Self).ok_or_else(|| expected("a mapping", name, node))
    }

    fn get(self, name: &str) -> Option<&'a Node> {
        let named = self.0.iter().filter(|entry| entry.key.eq_ignore_ascii_case(name) && !entry.value.is_null());
        named.max_by_key(|entry| &entry.key).map(|entry| &entry.value)
    }

    pub fn text(self, name: &str) -> Result<String> {
        self.get(name).map_or(Ok(String::new()), |node| text(node, name))
    }

    pub fn flag(self, name: &str) -> Result<bool> {
        match self.get(name) {
            Some(node) if node.tag != Tag::Bool => Err(expected("true or false", name, node)),
            node => Ok(node.and_then(Node::as_text) == Some("true")),
        }
    }

    pub fn inner(self, name: &str) -> Result<Self> {
        self.get(name).map_or(Ok(Self(&[])), |node| Self::of(node, name))
    }

    pub fn list(self, name: &str) -> Result<Option<&'a [Node]>> {
        self.get(name).map(|node| node.as_seq().ok_or_else(|| expected("a list", name, node))).transpose()
    }

    pub fn texts(self, name: &str) -> Result<Vec<String>> {
        self.list(name)?.unwrap_or_default().iter().map(|item| text(item, name)).collect()
    }

    /// What `read` makes of each mapping in a list.
    pub fn each<T>(self, name: &str, read: impl Fn(Self) -> Result<T>) -> Result<Option<Vec<T>>> {
        let one = |item: &'a Node| read(Self(item.as_map().ok_or_else(|| expected("a list of mappings", name, item))?));
        self.list(name)?.map(|items| items.iter().map(one).collect()).transpose()
    }

    /// A mapping of strings, if there is one.
    pub fn pairs(self, name: &str) -> Result<Option<Vec<(String, String)>>> {
        let pair = |entry: &Entry| Ok((entry.key.to_string(), text(&entry.value, &format!("each of {name}"))?));
        self.get(name).map(|node| Self::of(node, name)?.0.iter().map(pair).collect()).transpose()
    }
}
