//! From settled YAML to the engine's records, as Go decodes JSON: names match in any case, and null is the default.

use std::{ops::Deref, path::Path, sync::Arc};

use capstan_yaml::{Entry, Node, Tag, Text, format_float};

use crate::error::{Error, Errors, Location};

/// How forgiving a kind of file is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rules {
    /// Unknown fields are errors, and a string must be a string.
    Kustomization,
    /// Unknown fields are errors, but a number or a boolean may stand for a string.
    Configuration,
    /// Unknown fields are ignored too.
    Plugin,
}

/// Decodes `node`, which is in `file`, and reports every field that is wrong.
pub(crate) fn decode<T: Decode>(node: &Node, file: &Arc<Path>, rules: Rules) -> Result<T, Errors> {
    let mut reader = Reader { file, rules, errors: Errors::default(), field: "the file" };
    let value = reader.value(node);
    reader.errors.or(value)
}

pub(crate) trait Decode: Default {
    /// Decodes a node that is not null. On a fault, it tells `reader` and gives any value.
    fn decode(node: &Node, reader: &mut Reader<'_>) -> Self;
}

pub(crate) struct Reader<'a> {
    file: &'a Arc<Path>,
    rules: Rules,
    errors: Errors,
    field: &'static str,
}

impl Reader<'_> {
    fn value<T: Decode>(&mut self, node: &Node) -> T {
        if node.is_null() { T::default() } else { T::decode(node, self) }
    }

    fn location(&self, line: u32) -> Location {
        Location { file: self.file.clone(), line }
    }

    fn expected<T: Default>(&mut self, what: &str, node: &Node) -> T {
        self.errors.add(Error::invalid(format!("expected {what} in {}", self.field)).at(&self.location(node.line)));
        T::default()
    }

    pub(crate) fn record<T: Default>(&mut self, node: &Node, read: impl FnOnce(&mut Fields<'_, '_>) -> T) -> T {
        let Some(entries) = node.as_map() else { return self.expected("a mapping", node) };
        let mut fields = Fields { reader: self, entries, known: Vec::with_capacity(8), matched: 0 };
        let value = read(&mut fields);
        let Fields { known, matched, .. } = fields;
        if matched < entries.len() && self.rules != Rules::Plugin {
            for entry in entries.iter().filter(|entry| !known.iter().any(|name| entry.key.eq_ignore_ascii_case(name))) {
                self.errors.add(unknown(entry, &known).at(&self.location(entry.line)));
            }
        }
        value
    }
}

fn unknown(entry: &Entry, known: &[&'static str]) -> Box<Error> {
    // A key without a value may be the tail of a literal that a comma cut off.
    let shown = entry.key.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    let key = entry.key.to_ascii_lowercase();
    let likeness = |name: &'static str| (strsim::jaro_winkler(&key, &name.to_ascii_lowercase()), name);
    let best = known.iter().copied().map(likeness).max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 > 0.8);
    let named = shown && (best.is_some() || !entry.value.is_null());
    let mut error =
        Error::invalid(if named { format!("unknown field {:?}", entry.key) } else { "unknown field".into() });
    error.suggestion = best.map(|(_, name)| name);
    error
}

/// The entries of a mapping that is being read as a record.
pub(crate) struct Fields<'a, 'b> {
    reader: &'a mut Reader<'b>,
    entries: &'a [Entry],
    known: Vec<&'static str>,
    matched: usize,
}

impl Fields<'_, '_> {
    pub(crate) fn get<T: Decode>(&mut self, name: &'static str) -> T {
        self.known.push(name);
        let outer = std::mem::replace(&mut self.reader.field, name);
        let spellings =
            self.entries.iter().filter(|entry| entry.key.eq_ignore_ascii_case(name)).inspect(|_| self.matched += 1);
        let last = spellings.map(|entry| (&entry.key, self.reader.value(&entry.value))).max_by_key(|(key, _)| *key);
        self.reader.field = outer;
        last.map(|(_, value)| value).unwrap_or_default()
    }
}

/// Declares a struct with the name that each field has in YAML. `..` takes another record's fields in.
macro_rules! record {
    ($($(#[$doc:meta])* $name:ident { $($key:tt => $field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Default)]
        pub(crate) struct $name { $(pub $field: $type),* }

        impl $name {
            pub(crate) fn from_fields(fields: &mut $crate::tree::decode::Fields<'_, '_>) -> Self {
                Self { $($field: record!(@field fields, $key, $type)),* }
            }
        }

        impl $crate::tree::decode::Decode for $name {
            fn decode(node: &capstan_yaml::Node, reader: &mut $crate::tree::decode::Reader<'_>) -> Self {
                reader.record(node, Self::from_fields)
            }
        }
    )*};
    (@field $fields:ident, .., $type:ty) => { <$type>::from_fields($fields) };
    (@field $fields:ident, $key:literal, $type:ty) => { $fields.get($key) };
}
pub(crate) use record;

impl Decode for Text {
    fn decode(node: &Node, reader: &mut Reader<'_>) -> Self {
        match node.as_text() {
            Some(text) if node.tag == Tag::Str => text.into(),
            Some(_) if reader.rules == Rules::Kustomization => {
                reader.expected("a string (put the value in quotes)", node)
            }
            Some(text) if node.tag == Tag::Float => format_float(text.parse::<f32>().unwrap_or_default()),
            Some(text) => text.into(),
            None => reader.expected("a string", node),
        }
    }
}

impl Decode for bool {
    fn decode(node: &Node, reader: &mut Reader<'_>) -> Self {
        if node.tag == Tag::Bool { node.as_text() == Some("true") } else { reader.expected("true or false", node) }
    }
}

impl Decode for i64 {
    fn decode(node: &Node, reader: &mut Reader<'_>) -> Self {
        let number = node.as_text().filter(|_| node.tag == Tag::Int).and_then(|text| text.parse().ok());
        number.unwrap_or_else(|| reader.expected("a whole number", node))
    }
}

impl<T: Decode> Decode for Option<T> {
    fn decode(node: &Node, reader: &mut Reader<'_>) -> Self {
        Some(T::decode(node, reader))
    }
}

impl<T: Decode> Decode for Vec<T> {
    fn decode(node: &Node, reader: &mut Reader<'_>) -> Self {
        match node.as_seq() {
            Some(items) => items.iter().map(|item| reader.value(item)).collect(),
            None => reader.expected("a list", node),
        }
    }
}

/// A mapping of any content, or nothing.
#[derive(Clone, Default)]
pub(crate) struct Mapping(pub Option<Node>);

impl Decode for Mapping {
    fn decode(node: &Node, reader: &mut Reader<'_>) -> Self {
        if node.as_map().is_some() { Self(Some(node.clone())) } else { reader.expected("a mapping", node) }
    }
}

/// A mapping of strings, sorted by key.
#[derive(Clone, Default)]
pub(crate) struct Pairs(pub Vec<(Text, Text)>);

impl Pairs {
    pub(crate) fn get(&self, key: &str) -> Option<&Text> {
        self.0.iter().find(|(known, _)| known == key).map(|(_, value)| value)
    }
}

impl Decode for Pairs {
    fn decode(node: &Node, reader: &mut Reader<'_>) -> Self {
        let Some(entries) = node.as_map() else { return reader.expected("a mapping", node) };
        let mut pairs: Vec<_> = entries.iter().map(|entry| (entry.key.clone(), reader.value(&entry.value))).collect();
        pairs.sort();
        Self(pairs)
    }
}

/// A value and the line that it is on.
#[derive(Clone, Default)]
pub(crate) struct Lined<T> {
    pub value: T,
    pub line: u32,
}

impl<T> Deref for Lined<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Decode> Decode for Lined<T> {
    fn decode(node: &Node, reader: &mut Reader<'_>) -> Self {
        Self { value: T::decode(node, reader), line: node.line }
    }
}
