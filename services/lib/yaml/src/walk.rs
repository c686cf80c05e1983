//! Whole-tree measures and rewrites.

use crate::{Content, Node};

/// The size of a tree, counting shared parts each time that they appear.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// Scalars and collections.
    pub nodes: usize,
    /// The text of keys and scalars.
    pub bytes: usize,
    /// Levels of nesting; 0 for a scalar.
    pub height: usize,
}

impl Node {
    /// Measures the tree.
    pub fn extent(&self) -> Extent {
        let mut sum = Extent { nodes: 1, bytes: 0, height: 0 };
        let mut add = |key: usize, child: &Node| {
            let child = match &child.content {
                Content::Scalar(text) => Extent { nodes: 1, bytes: text.len(), height: 0 },
                _ => child.extent(),
            };
            sum.nodes += child.nodes;
            sum.bytes += child.bytes + key;
            sum.height = sum.height.max(child.height + 1);
        };
        match &self.content {
            Content::Scalar(text) => sum.bytes = text.len(),
            Content::Seq(items) => items.iter().for_each(|item| add(0, item)),
            Content::Map(entries) => entries.iter().for_each(|entry| add(entry.key.len(), &entry.value)),
        }
        sum
    }

    /// Replaces each node for which `change` gives another, children first. Parts that do not change stay shared.
    pub fn rewrite(&mut self, mut change: impl FnMut(&Node) -> Option<Node>) {
        if let Some(new) = self.rewritten(&mut change) {
            *self = new;
        }
    }

    fn rewritten(&self, change: &mut impl FnMut(&Node) -> Option<Node>) -> Option<Node> {
        let mut copy: Option<Node> = None;
        match &self.content {
            Content::Scalar(_) => {}
            Content::Seq(items) => {
                for (index, item) in items.iter().enumerate() {
                    if let Some(item) = item.rewritten(change) {
                        copy.get_or_insert_with(|| self.clone()).as_seq_mut()?[index] = item;
                    }
                }
            }
            Content::Map(entries) => {
                for (index, entry) in entries.iter().enumerate() {
                    if let Some(value) = entry.value.rewritten(change) {
                        copy.get_or_insert_with(|| self.clone()).as_map_mut()?[index].value = value;
                    }
                }
            }
        }
        change(copy.as_ref().unwrap_or(self)).or(copy)
    }
}
