//! Where a parser is, and what it has gathered.

use foldhash::HashMap;

use crate::{Dialect, Entry, Error, Extent, Limits, Node, Problem, text::Separators};

/// The line of a comment, and the byte in that line where it starts.
pub(crate) type Comment = (u32, usize);

/// A node that aliases may name, and its size once one has.
pub(super) struct Anchored {
    pub node: Node,
    pub size: Option<Extent>,
}

pub(super) struct Parser<'a> {
    pub text: &'a str,
    pub offset: usize,
    pub line: u32,
    pub line_start: usize,
    /// Where the current line's indentation ends.
    pub content_start: usize,
    pub separators: Separators,
    pub dialect: Dialect,
    pub limits: Limits,
    pub depth: usize,
    pub anchors: HashMap<&'a str, Anchored>,
    pub alias_bytes: usize,
    pub comments: Option<Vec<Comment>>,
    /// The first thing that the dialect has dropped.
    pub loss: Option<Error>,
    /// The children of every open collection, so that each is allocated once, at its final size.
    pub items: Vec<Node>,
    pub entries: Vec<Entry>,
}

impl<'a> Parser<'a> {
    pub fn new(dialect: Dialect, limits: &Limits) -> Self {
        Self {
            text: "",
            offset: 0,
            line: 1,
            line_start: 0,
            content_start: 0,
            separators: Vec::new(),
            dialect,
            limits: *limits,
            depth: 0,
            anchors: HashMap::default(),
            alias_bytes: 0,
            comments: None,
            loss: None,
            items: Vec::new(),
            entries: Vec::new(),
        }
    }

    pub fn fail<T>(&self, message: &'static str) -> Result<T, Error> {
        Err(Problem::Syntax(message).at(self.line))
    }
}
