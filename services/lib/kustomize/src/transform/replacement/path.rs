//! Field paths such as `spec.containers.[name=web].args.0`.
//!
//! A path that is read takes `[key=value]` as exact, and `-` as the last item. One that is written takes the value as an
//! expression that may match anywhere, and `*` as every item.

use capstan_yaml::{Content, Dialect, Document, Node, Text};

use crate::{
    error::{Error, Result},
    kinds::field_spec::split_path,
    session::Session,
    tree::edit::{mismatch, new_entry, text_of, untyped},
};

/// Splits at dots, except those after a backslash or inside brackets. `[a.b]` is the key `a.b`.
pub(crate) fn split_dotted(path: &str) -> Vec<Text> {
    let (mut parts, mut steps) = (split_path(path, '.').into_iter(), Vec::new());
    while let Some(mut step) = parts.next() {
        if step.starts_with('[') && !step.ends_with(']') {
            while let Some(more) = (!step.ends_with(']')).then(|| parts.next()).flatten() {
                step = step + "." + &more;
            }
            if !step.contains('=') {
                step = step.trim_matches(['[', ']']).into();
            }
        }
        steps.push(step);
    }
    steps
}

/// The key and the value of a step in brackets. The key is empty for an item that is a scalar.
fn filter(step: &str) -> Option<Result<(&str, &str)>> {
    let inner = step.strip_prefix('[')?.strip_suffix(']')?;
    Some(inner.split_once('=').ok_or_else(|| Error::invalid(format!("expected [key=value], found {step}"))))
}

/// The item that a filter asks for.
fn new_item((key, value): (&str, &str)) -> Node {
    let mut entry = new_entry(key, Node::null());
    entry.value = untyped(value);
    if key.is_empty() { entry.value } else { Node::map(vec![entry]) }
}

/// An empty node that the next step can be taken in; after the last step, one of the same sort as `leaf`.
fn blank(next: Option<&Text>, leaf: &Node) -> Node {
    match (next.filter(|step| !step.is_empty()), &leaf.content) {
        (Some(step), _) if filter(step).is_some() || step.parse::<usize>().is_ok() => Node::seq(Vec::new()),
        (None, Content::Scalar(_)) => untyped(""),
        (None, Content::Seq(_)) => Node::seq(Vec::new()),
        _ => Node::map(Vec::new()),
    }
}

fn items(node: &Node) -> Result<&[Node]> {
    node.as_seq().or(node.is_null().then_some(&[])).ok_or_else(|| mismatch("a list", node))
}

fn field(node: &Node, key: &str) -> Result<Option<usize>> {
    if node.as_map().is_some() || node.is_null() { Ok(node.position(key)) } else { Err(mismatch("a mapping", node)) }
}

/// The place of the child that `step` names, when reading.
pub(super) fn locate(node: &Node, step: &str) -> Result<Option<usize>> {
    if let Some((key, value)) = filter(step).transpose()? {
        let has = |item: &Node| {
            (if key.is_empty() { Some(item) } else { item.get(key) }).is_some_and(|node| text_of(node) == value)
        };
        return Ok(items(node)?.iter().position(has));
    }
    match (step, step.parse::<isize>()) {
        ("*", _) | (_, Ok(..0)) => Err(Error::invalid(format!("`{step}` cannot be used in a path that is read"))),
        ("-", _) => Ok(items(node)?.len().checked_sub(1)),
        (_, Ok(index)) => Ok(items(node)?.get(index as usize).map(|_| index as usize)),
        _ => field(node, step),
    }
}

fn steps(path: &[Text]) -> impl Iterator<Item = &str> {
    path.iter().map(|step| step.trim()).filter(|step| !step.is_empty())
}

/// The field of an object that `path` starts with; empty if it means all of the object.
pub(crate) fn top_field(path: &[Text]) -> &str {
    steps(path).next().unwrap_or_default()
}

pub(crate) fn find<'a>(root: &'a Node, path: &[Text]) -> Result<Option<&'a Node>> {
    steps(path).try_fold(Some(root), |node, step| {
        node.map_or(Ok(None), |node| Ok(locate(node, step)?.and_then(|place| node.child(place))))
    })
}

/// Like [`find`], but it makes missing keys and filtered items.
pub(crate) fn find_or_make_scalar<'a>(mut node: &'a mut Node, path: &[Text]) -> Result<Option<&'a mut Node>> {
    let path: Vec<Text> = steps(path).map(Text::from).collect();
    for (index, step) in path.iter().enumerate() {
        if locate(node, step)?.is_none() {
            match filter(step).transpose()? {
                Some(filter) => node.as_seq_mut().into_iter().for_each(|items| items.push(new_item(filter))),
                None => node.as_map_mut().into_iter().for_each(|entries| {
                    entries.push(new_entry(step.clone(), blank(path.get(index + 1), &untyped(""))))
                }),
            }
        }
        let Some(child) = locate(node, step)?.and_then(|place| node.child_mut(place)) else { return Ok(None) };
        node = child;
    }
    Ok(Some(node))
}

type Write<'a> = dyn FnMut(&mut Node) -> Result + 'a;

/// Finds the fields that a replacement writes.
pub(super) struct Walker<'a> {
    pub session: &'a Session<'a>,
    /// The value to be written, if missing fields are to be made.
    pub create: Option<&'a Node>,
}

impl Walker<'_> {
    /// Calls `write` on each node at `path`, and counts them.
    pub(super) fn each(&self, node: &mut Node, path: &[Text], write: &mut Write<'_>) -> Result<usize> {
        let Some((step, rest)) = path.split_first() else { return write(node).map(|()| 1) };
        if let Some(filter) = filter(step).transpose()? {
            return self.filtered(node, filter, rest, write);
        }
        let index = step.parse::<usize>().ok();
        if step == "*" || index.is_some() {
            let length = items(node)?.len();
            if let (Some(leaf), Some(items)) = (self.create.filter(|_| index == Some(length)), node.as_seq_mut()) {
                items.push(blank(rest.first(), leaf));
            }
            let Some(index) = index else {
                return node.as_seq_mut().into_iter().flatten().map(|item| self.each(item, rest, write)).sum();
            };
            let item = node
                .child_mut(index)
                .ok_or_else(|| Error::transform(format!("the list has {length} items, and no item {index}")))?;
            return self.each(item, rest, write);
        }
        let mut detached;
        let child = match (field(node, step)?, self.create) {
            (None, None) => return Ok(0),
            (Some(place), _) => node.child_mut(place),
            (None, Some(leaf)) => {
                detached = blank(rest.first(), leaf);
                match node.as_map_mut() {
                    Some(entries) => Some(&mut entries.push_mut(new_entry(step.clone(), detached)).value),
                    None => Some(&mut detached),
                }
            }
        };
        match child {
            // kustomize looks into the string, finds the fields, and loses what it writes there.
            Some(Node { content: Content::Scalar(text), .. }) if !rest.is_empty() => {
                let inner = capstan_yaml::parse_first(text, Dialect::Kustomize, &self.session.options.limits.yaml);
                let mut inner = inner
                    .ok()
                    .filter(|_| !text.trim().is_empty())
                    .ok_or_else(|| mismatch("a mapping or a list", &untyped("")))?;
                self.each(&mut inner, rest, write)
            }
            child => child.map_or(Ok(0), |child| self.each(child, rest, write)),
        }
    }

    fn filtered(
        &self,
        node: &mut Node,
        (key, value): (&str, &str),
        rest: &[Text],
        write: &mut Write<'_>,
    ) -> Result<usize> {
        items(node)?;
        let pattern = self.session.patterns.between("", value, "")?;
        let rest = if key.is_empty() { &[] } else { rest };
        // The expression is matched against the value as YAML, quotes and all.
        let is_match = |item: &Node| {
            let field = if key.is_empty() { Some(item) } else { item.get(key) };
            field.is_some_and(|field| pattern.is_in(Document::from(field.clone()).to_yaml().trim()))
        };
        let Some(items) = node.as_seq_mut() else { return Ok(0) };
        let mut visit = |items: &mut [Node]| {
            items.iter_mut().filter(|item| is_match(item)).map(|item| self.each(item, rest, write)).sum()
        };
        match visit(items)? {
            0 if self.create.is_some() => visit(std::slice::from_mut(items.push_mut(new_item((key, value))))),
            count => Ok(count),
        }
    }
}

/// Puts `value` in `slot`. A scalar there takes only its text, and keeps its own type.
pub(super) fn overwrite(slot: &mut Node, value: &Node) {
    match &mut slot.content {
        Content::Scalar(text) => *text = text_of(value).into(),
        _ => *slot = value.clone(),
    }
}
