//! Making nodes of what was read: types, tags, anchors, aliases and merge keys.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::{
    cursor::is_gap,
    state::{Anchored, Parser},
};
use crate::{
    Content, Dialect, Entry, Error, Node, Problem, Style, Tag, classify, format_float,
    scalar::float,
    settle::{canonical, first_duplicate},
};

/// The anchor and the tag written before a node.
#[derive(Clone, Copy, Default)]
pub(super) struct Properties<'a> {
    anchor: Option<&'a str>,
    tag: Option<&'a str>,
}

impl Properties<'_> {
    pub(super) fn is_empty(&self) -> bool {
        self.anchor.is_none() && self.tag.is_none()
    }
}

/// A collection whose children are being read.
pub(super) struct Open {
    pub line: u32,
    items: usize,
    entries: usize,
    /// In kustomize, the value of `<<`, which is merged in last.
    merge: Option<Node>,
    /// In kubectl, the places of the entries that `<<` brought, which another of their key may override.
    inherited: Vec<Range<usize>>,
}

impl<'a> Parser<'a> {
    /// Reads an anchor, a tag or both, and the blanks after them.
    #[inline]
    pub(super) fn properties(&mut self) -> Result<Properties<'a>, Error> {
        let mut properties = Properties::default();
        loop {
            match self.peek() {
                b'&' if properties.anchor.is_none() => properties.anchor = Some(self.name()?),
                b'!' if properties.tag.is_none() => properties.tag = Some(self.tag()?),
                _ => return Ok(properties),
            }
            self.skip_blanks();
        }
    }

    pub(super) fn combine(&self, a: Properties<'a>, b: Properties<'a>) -> Result<Properties<'a>, Error> {
        if a.anchor.and(b.anchor).or(a.tag.and(b.tag)).is_some() {
            return self.fail("a value can have only one anchor and one tag");
        }
        Ok(Properties { anchor: a.anchor.or(b.anchor), tag: a.tag.or(b.tag) })
    }

    fn word(&mut self, punctuation: &[u8]) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(byte)).count();
        self.offset += length;
        &rest[..length]
    }

    /// Reads the name after `&` or `*`.
    fn name(&mut self) -> Result<&'a str, Error> {
        self.offset += 1;
        let name = self.word(b"_-");
        if name.is_empty() || !(is_gap(self.peek()) || b"?:,]}%@`".contains(&self.peek())) {
            return self.fail("a bare value cannot start with `&` or `*`: put it in quotes");
        }
        Ok(name)
    }

    fn tag(&mut self) -> Result<&'a str, Error> {
        let verbatim = self.rest().starts_with("!<");
        let tag = self.word(if verbatim { b"_-;/?:@&=+$,.!~*'()[]%<>" } else { b"_-;/?:@&=+$,.!~*'()[]%" });
        let named_handle = tag[1..].split_once('!').is_some_and(|(name, _)| {
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        });
        if !is_gap(self.peek()) || tag == "!!" || named_handle {
            return self.fail("a bare value cannot start with `!`: put it in quotes");
        }
        Ok(tag)
    }

    pub(super) fn alias(&mut self) -> Result<Node, Error> {
        let name = self.name()?;
        let Some(Anchored { node, size }) = self.anchors.get_mut(name) else {
            return self.fail("no anchor above has the name of this alias; if it is a value, put it in quotes");
        };
        let size = *size.get_or_insert_with(|| node.extent());
        let depth = self.depth + size.height;
        self.alias_bytes += size.bytes + size.nodes * (2 * depth + 16);
        if depth > self.limits.depth {
            return Err(Problem::TooDeep(self.limits.depth).at(self.line));
        }
        if self.alias_bytes > self.limits.alias_bytes {
            return Err(Problem::TooManyAliases(self.limits.alias_bytes).at(self.line));
        }
        Ok(node.clone())
    }

    #[inline]
    pub(super) fn bare(&self, text: &str, line: u32) -> Node {
        Node { line, ..Node::scalar(text, classify(text, self.dialect)) }
    }

    pub(super) fn empty(&mut self, properties: Properties<'a>, line: u32) -> Result<Node, Error> {
        self.finish(properties, self.bare("", line))
    }

    /// Gives a node its tag, its value in kubectl's dialect, and its anchor.
    #[inline]
    pub(super) fn finish(&mut self, properties: Properties<'a>, mut node: Node) -> Result<Node, Error> {
        if let Content::Scalar(text) = &mut node.content {
            if let Some(name) = properties.tag.filter(|&name| name != "!") {
                node.tag = named_tag(name);
                if standard_name(name) == Some("merge") {
                    node.style = Style::Plain;
                }
                node.style = if node.tag == Tag::Str { node.style } else { Style::Tagged };
            }
            if self.dialect == Dialect::Kubectl && node.tag != Tag::Str {
                let tag = if node.tag == Tag::Timestamp { Tag::Str } else { node.tag };
                (*text, node.tag) = canonical(text, tag).map_err(|problem| problem.at(node.line))?;
            }
        }
        Ok(self.anchor(properties, node))
    }

    #[inline]
    pub(super) fn anchor(&mut self, properties: Properties<'a>, node: Node) -> Node {
        if let Some(name) = properties.anchor {
            self.anchors.insert(name, Anchored { node: node.clone(), size: None });
        }
        node
    }

    pub(super) fn open(&mut self) -> Result<Open, Error> {
        self.depth += 1;
        if self.depth > self.limits.depth {
            return Err(Problem::TooDeep(self.limits.depth).at(self.line));
        }
        Ok(Open {
            line: self.line,
            items: self.items.len(),
            entries: self.entries.len(),
            merge: None,
            inherited: Vec::new(),
        })
    }

    #[inline]
    pub(super) fn add_entry(&mut self, open: &mut Open, key: Node, value: Node) -> Result<(), Error> {
        let Node { content: Content::Scalar(mut text), line, mut tag, style, .. } = key else {
            return Err(Problem::Value("a key must be a string; is this an unrendered template?").at(key.line));
        };
        if style == Style::Plain && text == "<<" {
            if self.dialect == Dialect::Kubectl {
                let start = self.entries.len() - open.entries;
                self.entries.extend(merged(&value)?.into_iter().rev().flatten().cloned());
                open.inherited.push(start..self.entries.len() - open.entries);
            } else if open.merge.replace(value).is_some() {
                return Err(Problem::DuplicateKey(text.into()).at(line));
            }
            return Ok(());
        }
        if self.dialect == Dialect::Kubectl {
            match std::mem::replace(&mut tag, Tag::Str) {
                Tag::Null => return Err(Problem::Value("a key cannot be null: put it in quotes").at(line)),
                Tag::Float => text = format_float(float(&text).unwrap_or_default() as f32),
                _ => {}
            }
        }
        self.entries.push(Entry { key: text, tag, style, line, value });
        Ok(())
    }

    pub(super) fn close_sequence(&mut self, open: Open, style: Style) -> Node {
        let node = Node::seq(self.items.drain(open.items..).collect());
        self.close(node, open.line, style)
    }

    pub(super) fn close_mapping(&mut self, open: Open, style: Style) -> Result<Node, Error> {
        let mut entries: Vec<Entry> = self.entries.drain(open.entries..).collect();
        if let Some(merge) = &open.merge {
            let mut seen: HashSet<_> = entries.iter().map(|entry| entry.key.clone()).collect();
            entries
                .extend(merged(merge)?.into_iter().flatten().filter(|entry| seen.insert(entry.key.clone())).cloned());
        }
        if self.dialect == Dialect::Kubectl && first_duplicate(&entries).is_some() {
            if self.loss.is_none() {
                let mut written = entries.clone();
                open.inherited.into_iter().rev().for_each(|places| drop(written.drain(places)));
                let fault = |entry: &Entry| Problem::DuplicateKey(entry.key.to_string()).at(entry.line);
                self.loss = first_duplicate(&written).map(fault);
            }
            let mut last: HashMap<_, _> = entries.iter().map(|entry| (entry.key.clone(), entry.clone())).collect();
            entries = entries.iter().filter_map(|entry| last.remove(&entry.key)).collect();
        }
        Ok(self.close(Node::map(entries), open.line, style))
    }

    fn close(&mut self, node: Node, line: u32, style: Style) -> Node {
        self.depth -= 1;
        Node { line, style: if self.dialect == Dialect::Kubectl { Style::Plain } else { style }, ..node }
    }
}

fn standard_name(tag: &str) -> Option<&str> {
    tag.strip_prefix("!!").or_else(|| tag.strip_prefix("!<tag:yaml.org,2002:")?.strip_suffix('>'))
}

fn named_tag(tag: &str) -> Tag {
    match standard_name(tag) {
        Some("int") => Tag::Int,
        Some("float") => Tag::Float,
        Some("bool") => Tag::Bool,
        Some("null") => Tag::Null,
        Some("timestamp") => Tag::Timestamp,
        Some("binary") => Tag::Binary,
        _ => Tag::Str,
    }
}

/// The mappings that the value of `<<` names, strongest first.
fn merged(value: &Node) -> Result<Vec<&[Entry]>, Error> {
    let sources = value.as_seq().unwrap_or(std::slice::from_ref(value));
    let maps: Option<_> = sources.iter().map(Node::as_map).collect();
    maps.ok_or(Problem::Value("`<<` takes a mapping or a list of mappings").at(value.line))
}
