//! The strategic merge of mappings and scalars.
//!
//! It goes through all of the object, not only the patched part, because kustomize's does: an empty `key:` is dropped
//! wherever it is, and so is a repeated item of a list that merges.

use capstan_yaml::{Content, Entry, Node, Tag};
use foldhash::HashMap;

use crate::{
    error::{Error, Result},
    kinds::schema::shape::{Schema, Shape},
    tree::edit::{Editor, describe, is_blank, protect, text_of},
};

pub(super) const DIRECTIVE: &str = "$patch";

/// What the patch says at one place in the object.
#[derive(Clone, Copy)]
pub(super) enum Change<'a> {
    Nothing,
    With(&'a Node),
    /// The value here came from the patch, so its own nulls and directives count.
    Itself,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Directive {
    Merge,
    Replace,
    Delete,
}

/// The `$patch` of a mapping.
pub(super) fn directive(node: &Node) -> Result<Option<Directive>> {
    Ok(match node.get(DIRECTIVE).map(text_of) {
        None => None,
        Some("merge") => Some(Directive::Merge),
        Some("replace") => Some(Directive::Replace),
        Some("delete") => Some(Directive::Delete),
        Some(_) => return Err(Error::transform("$patch must be merge, replace or delete")),
    })
}

/// Merges `patch` into `object`, which becomes null if the patch deletes it. Without a `shape`, its kind gives one.
pub(crate) fn merge(object: &mut Node, patch: &Node, schema: &Schema, shape: Option<&Shape>) -> Result {
    let kept =
        Editor::on(object, |object, editor| Merger { schema, editor }.value(object, Change::With(patch), shape))?;
    if !kept {
        *object = Node::null();
    }
    Ok(())
}

/// The place of a value that the patch is about to add.
pub(super) fn vacancy(value: &Node) -> Node {
    let mut value = value.clone();
    protect(&mut value);
    Node { style: value.style, ..Node::scalar("", Tag::Null) }
}

pub(super) struct Merger<'a> {
    pub schema: &'a Schema,
    editor: &'a mut Editor,
}

impl<'a> Merger<'a> {
    /// Merges in place, and says whether the value stays.
    pub(super) fn value(&mut self, node: &mut Node, change: Change<'_>, shape: Option<&'a Shape>) -> Result<bool> {
        match change {
            Change::With(patch) if patch.is_null() => return Ok(false),
            Change::With(patch) if node.is_null() => return self.adopt(node, patch, shape),
            Change::With(patch) if describe(patch) != describe(node) => {
                return Err(Error::transform(format!(
                    "the patch has {} where the object has {}",
                    describe(patch),
                    describe(node)
                )));
            }
            Change::With(patch) if is_blank(node) => node.style = patch.style,
            Change::Nothing if node.is_null() => return Ok(!text_of(node).is_empty()),
            Change::Itself if node.is_null() => return Ok(false),
            _ => {}
        }
        match (&node.content, change, shape.filter(|shape| shape.merge_keys.is_some())) {
            (Content::Map(_), ..) => return self.mapping(node, change, shape),
            (Content::Seq(_), _, Some(shape)) => return self.list(node, change, shape),
            (_, Change::With(patch), _) => self.editor.replace(node, patch.clone()),
            _ => protect(node),
        }
        Ok(true)
    }

    /// Puts a part of the patch where the object has nothing.
    fn adopt(&mut self, node: &mut Node, patch: &Node, shape: Option<&'a Shape>) -> Result<bool> {
        self.editor.replace(node, patch.clone());
        if node.as_map().is_some() {
            match directive(patch) {
                Ok(Some(Directive::Delete)) => return Ok(false),
                Ok(Some(_)) => drop(node.remove(DIRECTIVE)),
                _ => {}
            }
            self.entries(node, Change::Itself, shape)?;
        } else if let Some(shape) = shape.filter(|shape| shape.merge_keys.is_some()) {
            self.items(node, Change::Itself, shape)?;
        }
        Ok(true)
    }

    fn mapping(&mut self, node: &mut Node, change: Change<'_>, shape: Option<&'a Shape>) -> Result<bool> {
        let found = match change {
            Change::Nothing => None,
            Change::With(patch) => directive(patch)?,
            Change::Itself => directive(node)?,
        };
        match (found, change) {
            (Some(Directive::Delete), _) => return Ok(false),
            (Some(Directive::Replace), Change::With(patch)) => {
                let shape = shape.or_else(|| self.schema.of_object(node));
                return self.adopt(node, patch, shape);
            }
            (Some(_), Change::Itself) => drop(node.remove(DIRECTIVE)),
            _ => {}
        }
        self.entries(node, change, shape).map(|()| true)
    }

    fn entries(&mut self, node: &mut Node, change: Change<'_>, shape: Option<&'a Shape>) -> Result {
        let (schema, patch) = (self.schema, if let Change::With(patch) = change { Some(patch) } else { None });
        let shape = shape.or_else(|| schema.of_object(node)).or_else(|| schema.of_object(patch?));
        let patched_entries = patch.and_then(Node::as_map).unwrap_or_default();
        // Of two equal keys in the patch, the first counts.
        let mut pending: HashMap<&str, &Node> =
            patched_entries.iter().rev().map(|entry| (&*entry.key, &entry.value)).collect();
        pending.remove(DIRECTIVE);
        let Some(entries) = node.as_map_mut() else { return Ok(()) };
        let mut failure = None;
        let mut stays = |entry: &mut Entry, change: Change<'_>| {
            let merged = self.value(&mut entry.value, change, shape.and_then(|shape| schema.field(shape, &entry.key)));
            merged.map_err(|error| failure = Some(within(error, &entry.key))).unwrap_or(true)
        };
        let otherwise = if patch.is_some() { Change::Nothing } else { change };
        entries.retain_mut(|entry| {
            let patched = if pending.is_empty() { None } else { pending.remove(&*entry.key) };
            stays(entry, patched.map_or(otherwise, Change::With))
        });
        for new in patched_entries.iter().filter(|entry| pending.remove(&*entry.key).is_some()) {
            let mut entry = Entry { value: vacancy(&new.value), key: new.key.clone(), ..*new };
            if stays(&mut entry, Change::With(&new.value)) {
                entries.push(entry);
            }
        }
        failure.map_or(Ok(()), Err)
    }
}

/// Adds `key` to the front of the path in a message.
fn within(mut error: Box<Error>, key: &str) -> Box<Error> {
    error.message = match error.message.strip_prefix("at ") {
        Some(rest) => format!("at {key}.{rest}"),
        None => format!("at {key}: {}", error.message),
    };
    error
}
