//! A parsed file: its text, and one flat list of nodes that point into it.

mod blocks;
mod literal;
mod pipeline;

use crate::{Library, Result, Str};

/// A parsed file. It can be shared between threads and between runs.
pub struct Template {
    pub(crate) source: Str,
    /// Each node is followed by its descendants. The first is the [`Kind::Block`] of the file itself.
    pub(crate) nodes: Vec<Node>,
    pub(crate) constants: Vec<Constant>,
    /// The names that the file defines, each with the index of its block.
    pub(crate) defines: Vec<(Str, u32)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Node {
    pub kind: Kind,
    /// The start and length of its text: that of [`Kind::Text`] and [`Kind::String`], or else its `.Field.Path`.
    pub at: u32,
    pub length: u32,
    pub data: u32,
    /// The number of nodes in it, with itself.
    pub size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Block,
    /// A block that only runs when it is called by name.
    Define,
    /// These have a pipeline, a block, and maybe one for `else`.
    If,
    With,
    Range,
    Break,
    Continue,
    /// `data` is the constant with the name. It may have a pipeline.
    Template,
    /// `data` variables, and then commands.
    Pipeline,
    /// `data` stands for the variable's name.
    Declare,
    Assign,
    /// `data` is the function. It has the arguments.
    Call,
    /// An operand that is no function, and then the arguments that it was given.
    Apply,
    /// The dot, with a path that may be empty.
    Field,
    /// `data` stands for the name; 0 for `$`.
    Variable,
    /// A path that starts at its one child.
    Chain,
    Nil,
    Bool,
    /// A string without escapes.
    String,
    /// `data` is the constant.
    Constant,
}

pub(crate) enum Constant {
    String(Str),
    /// A number is what its parameter needs it to be, if it can; otherwise `ideal` is its type.
    Number {
        int: Option<i64>,
        float: f64,
        ideal: Ideal,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Ideal {
    Int,
    Float,
    Complex,
}

impl Template {
    /// Parses a file. Errors need [`Error::in_file`](crate::Error::in_file).
    pub fn parse(source: Str, library: &Library) -> Result<Self> {
        crate::limits::fits(source.len())?;
        let (nodes, constants, defines) = blocks::parse(&source, library)?;
        Ok(Self { source, nodes, constants, defines })
    }

    /// The text that was parsed.
    pub fn source(&self) -> &Str {
        &self.source
    }

    #[inline]
    pub(crate) fn text(&self, node: &Node) -> &[u8] {
        &self.source[node.at as usize..][..node.length as usize]
    }

    /// The index of the node that follows the one at `index` and all in it.
    #[inline]
    pub(crate) fn after(&self, index: usize) -> usize {
        index + self.nodes[index].size as usize
    }

    /// Whether a block is only white space, and so replaces no earlier one of its name.
    pub(crate) fn is_blank(&self, block: usize) -> bool {
        is_blank(&self.source, &self.nodes, block)
    }
}

fn is_blank(source: &[u8], nodes: &[Node], block: usize) -> bool {
    let (mut index, end) = (block + 1, block + nodes[block].size as usize);
    while let Some(node) = nodes[..end].get(index) {
        let text = &source[node.at as usize..][..node.length as usize];
        if node.kind != Kind::Define && (node.kind != Kind::Text || !bstr::ByteSlice::trim(text).is_empty()) {
            return false;
        }
        index += node.size as usize;
    }
    true
}
