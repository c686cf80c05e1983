//! JSON patches. Unlike RFC 6902, `replace` adds a missing key, and a negative index counts from the end.

use std::{path::Path, sync::Arc};

use capstan_yaml::{Content, Dialect, Limits, Node, Style, Tag, format_float, string_style};

use crate::{
    error::{Error, ErrorKind, Location, Result},
    objects::{resource::Resource, taint::Taint},
    session::Session,
    tree::edit::{is_blank, move_to_line, weight},
};

/// One mapping of the patch, checked only when it is applied.
pub(super) struct Operation(Node);

pub(super) fn read(text: &str, file: &Arc<Path>, limits: &Limits) -> Result<Vec<Operation>> {
    let at = |line| Location { file: file.clone(), line };
    if text.starts_with('[')
        && let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(text)
    {
        return Err(
            Error::new(ErrorKind::Yaml, "a patch that starts with `[` must be valid JSON").at(&at(error.line() as u32))
        );
    }
    let list = capstan_yaml::parse_first(text, Dialect::Kubectl, limits).map_err(|error| Error::yaml(error, file))?;
    let items = list.as_seq().or(list.is_null().then_some(&[]));
    let items = items.ok_or_else(|| Error::invalid("a JSON patch must be a list of operations").at(&at(list.line)))?;
    let operation = |item: &Node| {
        if item.as_map().is_none() && !item.is_null() {
            return Err(Error::invalid("an operation must be a mapping with op and path").at(&at(item.line)));
        }
        let mut item = item.clone();
        move_to_line(&mut item, 0);
        Ok(Operation(item))
    };
    items.iter().map(operation).collect()
}

pub(super) fn apply(operations: &[Operation], resource: &mut Resource, session: &Session<'_>) -> Result {
    resource.node.settle().map_err(|error| resource.unsettled(error))?;
    for (index, operation) in operations.iter().enumerate() {
        let (name, path) = (operation.field("op").unwrap_or_default(), operation.field("path").unwrap_or_default());
        operation
            .apply(resource, session)
            .map_err(|error| error.during(format_args!("operation {} ({name} {path})", index + 1)))?;
    }
    if resource.node.as_map().is_none() {
        return Err(Error::transform("the patch leaves something that is not an object"));
    }
    let kept = |node: &Node| {
        session.options.keep_quotes
            && node.style != Style::Plain
            && node.as_str().is_some_and(|text| text.contains("${"))
    };
    resource
        .node
        .rewrite(|node| reprinted(node).map(|new| if kept(node) { Node { style: node.style, ..new } } else { new }));
    Ok(())
}

/// A node as it is once Go has printed it afresh: in the default style, unlinked, and with any number made a float.
fn reprinted(node: &Node) -> Option<Node> {
    let style = match &node.content {
        Content::Scalar(text) if node.tag == Tag::Int && text.trim_start_matches('-').len() > 6 => {
            return Some(Node { line: node.line, ..Node::scalar(format_float(text.parse::<f64>().ok()?), Tag::Float) });
        }
        Content::Scalar(text) if node.tag == Tag::Str => string_style(text),
        Content::Seq(_) | Content::Map(_) if is_blank(node) => Style::Flow,
        _ => Style::Plain,
    };
    (style != node.style || node.link != 0).then(|| Node { style, link: 0, ..node.clone() })
}

impl Operation {
    fn field(&self, key: &str) -> Result<&str> {
        self.0.get(key).and_then(Node::as_str).ok_or_else(|| Error::invalid(format!("it has no `{key}`")))
    }

    fn apply(&self, resource: &mut Resource, session: &Session<'_>) -> Result {
        let (name, path) = (self.field("op")?, self.field("path")?);
        let root = &mut resource.node;
        let given = || self.0.get("value").cloned().unwrap_or_else(Node::null);
        let value = match name {
            "add" | "replace" => given(),
            "copy" => Slot::find(root, self.field("from")?)?.get()?,
            "move" => Slot::find(root, self.field("from")?)?.remove()?,
            "remove" => return Slot::find(root, path)?.remove().map(drop),
            "test" => {
                let found = if path.is_empty() { root.clone() } else { Slot::find(root, path)?.get()? };
                return if same(&found, &given()) { Ok(()) } else { Err(Error::transform("the value differs")) };
            }
            _ => return Err(Error::invalid("op must be add, remove, replace, move, copy or test")),
        };
        session.check_nesting(path.matches('/').count() + value.extent().height)?;
        resource.grow(weight(&value), session)?;
        let taint = match name {
            "copy" | "move" => resource.taint_of(self.field("from")?.split('/').nth(1).unwrap_or_default(), &value),
            _ => Taint::default(),
        };
        resource.taint.add(&taint);
        resource.receive(!taint.is_empty(), session, |resource| {
            if name == "replace" && path.is_empty() {
                resource.node = value;
                return Ok(());
            }
            Slot::find(&mut resource.node, path)?.put(value, name != "replace")
        })
    }
}

/// The last step of a JSON pointer, in the collection that it applies to.
struct Slot<'a> {
    parent: &'a mut Node,
    key: String,
}

fn missing() -> Box<Error> {
    Error::transform("the object has nothing at that path")
}

/// The place that `key` names among `length` items.
fn index(key: &str, length: usize) -> Option<usize> {
    let index: isize = key.parse().ok()?;
    if index < 0 { length.checked_add_signed(index) } else { Some(index as usize).filter(|&index| index < length) }
}

impl<'a> Slot<'a> {
    fn find(root: &'a mut Node, pointer: &str) -> Result<Self> {
        let unescape =
            |key: &str| if key.contains('~') { key.replace("~1", "/").replace("~0", "~") } else { key.into() };
        let mut keys = pointer.split('/').skip(1).map(unescape);
        let first =
            Self { parent: root, key: keys.next().ok_or_else(|| Error::invalid("a path must start with `/`"))? };
        keys.try_fold(first, |slot, key| {
            let place = slot.place().ok_or_else(missing)?;
            let parent = slot.parent.child_mut(place).filter(|child| child.as_text().is_none()).ok_or_else(missing)?;
            Ok(Self { parent, key })
        })
    }

    fn place(&self) -> Option<usize> {
        self.parent.as_seq().map_or_else(|| self.parent.position(&self.key), |items| index(&self.key, items.len()))
    }

    /// The value here. A missing key reads as null.
    fn get(&self) -> Result<Node> {
        let value = self.place().and_then(|place| self.parent.child(place)).cloned();
        value.or_else(|| self.parent.as_map().map(|_| Node::null())).ok_or_else(missing)
    }

    fn remove(self) -> Result<Node> {
        let place = self.place().ok_or_else(missing)?;
        match self.parent.as_seq_mut() {
            Some(items) => Ok(items.remove(place)),
            None => self.parent.remove(&self.key).ok_or_else(missing),
        }
    }

    fn put(self, value: Node, insert: bool) -> Result {
        match self.parent.as_seq_mut() {
            None => self.parent.set(&self.key, value),
            Some(items) if insert && self.key == "-" => items.push(value),
            Some(items) => match index(&self.key, items.len() + usize::from(insert)).ok_or_else(missing)? {
                place if insert => items.insert(place, value),
                place => items[place] = value,
            },
        }
        Ok(())
    }
}

/// Whether two settled trees are the same JSON.
fn same(a: &Node, b: &Node) -> bool {
    match (a.as_seq().zip(b.as_seq()), a.as_map().zip(b.as_map())) {
        (Some((a, b)), _) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (_, Some((entries, others))) => {
            entries.len() == others.len()
                && entries.iter().all(|entry| b.get(&entry.key).is_some_and(|other| same(&entry.value, other)))
        }
        _ => a.tag == b.tag && a.as_text().is_some() && a.as_text() == b.as_text(),
    }
}
