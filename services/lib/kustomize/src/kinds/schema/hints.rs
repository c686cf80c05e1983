//! Schemas in comments, such as `items: # {"type": "array", "x-kubernetes-patch-strategy": "merge"}`.

use std::sync::Arc;

use capstan_yaml::{Dialect, Limits, Node, Text};
use foldhash::HashMap;

use super::shape::{Schema, Shape};

/// The shapes that an object's comments give, each under its path. `None` in a path is any item of a list.
#[derive(Clone, Default)]
pub(crate) struct Hints(Option<Arc<Vec<Hint>>>);

type Hint = (Vec<Option<Text>>, Shape);

/// The shapes in the comments of a text, by the line that each speaks of.
pub(crate) struct Comments(HashMap<u32, Shape>);

impl Comments {
    pub(crate) fn of(text: &str) -> Self {
        let shape = |start: usize| {
            let comment = text[start + 1..].lines().next()?.trim_start();
            let relevant = comment.starts_with("{\"")
                && ["x-kubernetes-patch-strategy", "\"$ref\""].iter().any(|key| comment.contains(key));
            let node =
                relevant.then(|| capstan_yaml::parse_first(comment, Dialect::Kubectl, &Limits::default()))?.ok()?;
            Some(Shape::read(&node))
        };
        let (mut shapes, mut line, mut seen) = (HashMap::default(), 1, 0);
        while let Some(start) = text[seen..].find('#').map(|offset| seen + offset) {
            let before = &text[seen..start];
            line += before.bytes().filter(|&byte| byte == b'\n').count() as u32;
            let alone = before.rsplit('\n').next().is_some_and(|lead| lead.trim().is_empty());
            shapes.extend(shape(start).map(|shape| (line + u32::from(alone), shape)));
            seen = text[start..].find('\n').map_or(text.len(), |length| start + length);
        }
        Self(shapes)
    }

    pub(crate) fn hints(&self, object: &Node) -> Hints {
        let mut found = Vec::new();
        if !self.0.is_empty() {
            self.collect(object, &mut Vec::new(), &mut found);
        }
        Hints((!found.is_empty()).then(|| Arc::new(found)))
    }

    fn collect(&self, node: &Node, path: &mut Vec<Option<Text>>, found: &mut Vec<Hint>) {
        let items = node.as_seq().unwrap_or_default().iter().map(|item| (None, item));
        let entries = node.as_map().unwrap_or_default().iter().map(|entry| (Some(entry), &entry.value));
        for (entry, child) in items.chain(entries).filter(|(_, child)| child.as_text().is_none()) {
            path.push(entry.map(|entry| entry.key.clone()));
            let shape = entry.and_then(|entry| self.0.get(&entry.line));
            found.extend(shape.filter(|_| found.len() < MOST_HINTS).map(|shape| (path.clone(), shape.clone())));
            self.collect(child, path, found);
            path.pop();
        }
    }
}

/// Aliases could repeat one comment without end.
const MOST_HINTS: usize = 1_000;

impl Schema {
    /// The shape of `object` with `hints` laid over it, of which a later one wins; `None` if there are none.
    pub(crate) fn hinted(&self, object: &Node, hints: [&Hints; 2]) -> Option<Shape> {
        let mut all = hints.into_iter().filter_map(|hints| hints.0.as_deref()).flatten().peekable();
        all.peek()?;
        let mut root = self.of_object(object).cloned().unwrap_or_default();
        for (path, hint) in all {
            *path.iter().fold(&mut root, |shape, step| {
                if shape.definition.is_some() {
                    *shape = self.follow(shape).cloned().unwrap_or_default();
                }
                match step {
                    Some(key) => shape.fields.entry(key.clone()).or_default(),
                    None => shape.items.get_or_insert_default(),
                }
            }) = hint.clone();
        }
        Some(root)
    }
}
