//! A recursive-descent parser that builds the tree in one pass and takes the same texts as go-yaml.
//!
//! go-yaml is laxer than the YAML specification (it ignores indentation inside brackets and quotes, for one), and real
//! manifests depend on that.

mod block;
mod cursor;
mod flow;
mod scalars;
mod state;
mod tree;

pub(crate) use self::state::Comment;
use self::state::Parser;
use crate::{
    Dialect, Error, Limits, Node, Problem,
    text::{diagnose, normalize},
};

/// Parses a stream of YAML or JSON documents. Empty and null documents are left out, and aliases are expanded.
pub fn parse(text: &str, dialect: Dialect, limits: &Limits) -> Result<Vec<Node>, Error> {
    parse_noting_loss(text, dialect, limits).map(|(documents, _)| documents)
}

/// Like [`parse`]. It also tells of the first place where the dialect drops something without a word: the earlier value
/// of a key that is written twice, or what follows a document. Both are how a lost `---` looks.
pub fn parse_noting_loss(text: &str, dialect: Dialect, limits: &Limits) -> Result<(Vec<Node>, Option<Error>), Error> {
    let (text, separators) = normalize(text, dialect == Dialect::Kubectl && text.trim_start().starts_with('{'))?;
    let mut parser = Parser { separators, ..Parser::new(dialect, limits) };
    let mut documents = Vec::new();
    let (mut rest, mut line) = (&*text, 1);
    loop {
        // Both programs cut the stream at separator lines before any YAML is read.
        let cut = memchr::memmem::find(rest.as_bytes(), b"\n---").and_then(|start| {
            let length = rest[start + 4..].find('\n')?;
            Some((&rest[..=start], rest[start + 4..][..length].trim(), &rest[start + 5 + length..]))
        });
        let section = cut.map_or(rest, |(section, ..)| section);
        parser.start(section, line);
        parser.documents(&mut documents).map_err(|error| diagnose(&text, error))?;
        let Some((_, remark, after)) = cut else { break };
        line += memchr::memchr_iter(b'\n', section.as_bytes()).count() as u32;
        if !remark.is_empty() && !remark.starts_with('#') {
            return Err(Problem::Syntax("only a comment may follow the document separator `---`").at(line));
        }
        (rest, line) = (after, line + 1);
    }
    documents.retain(|document| !document.is_null());
    Ok((documents, parser.loss))
}

/// Parses the first document of `text` and ignores the rest. An empty text gives null.
pub fn parse_first(text: &str, dialect: Dialect, limits: &Limits) -> Result<Node, Error> {
    first(text, dialect, limits, None).map(|first| first.node)
}

/// Like [`parse_first`] in [`Dialect::Kubectl`]. It also gives the first key that is written twice in a mapping.
pub fn parse_settings(text: &str, limits: &Limits) -> Result<(Node, Option<Error>), Error> {
    first(text, Dialect::Kubectl, limits, None).map(|first| (first.node, first.loss))
}

pub(crate) struct First {
    pub node: Node,
    pub comments: Vec<Comment>,
    loss: Option<Error>,
}

/// The first document, and its comments if given a list for them.
pub(crate) fn first(
    text: &str,
    dialect: Dialect,
    limits: &Limits,
    comments: Option<Vec<Comment>>,
) -> Result<First, Error> {
    let (text, separators) = normalize(text, false)?;
    let mut parser = Parser { comments, separators, ..Parser::new(dialect, limits) };
    parser.start(&text, 1);
    parser.skip_space(true)?;
    while parser.column() == 0 && parser.rest().starts_with("%YAML") {
        parser.skip_line();
        parser.skip_space(true)?;
    }
    let node = parser.document().map_err(|error| diagnose(&text, error))?;
    parser.skip_space(false)?;
    Ok(First { node, comments: parser.comments.unwrap_or_default(), loss: parser.loss })
}

impl<'a> Parser<'a> {
    fn start(&mut self, text: &'a str, line: u32) {
        self.text = text.strip_prefix('\u{feff}').unwrap_or(text);
        (self.offset, self.line) = (0, line);
        self.anchors.clear();
        self.begin_line();
    }

    fn document(&mut self) -> Result<Node, Error> {
        self.skip_space(true)?;
        let marked = self.at_marker() && self.peek() == b'-';
        self.offset += if marked { 3 } else { 0 };
        self.block_node(block::Place { parent: -1, compact: !marked, in_mapping: false })
    }

    /// Reads the text between two separators.
    fn documents(&mut self, documents: &mut Vec<Node>) -> Result<(), Error> {
        loop {
            documents.push(self.document()?);
            self.skip_space(false)?;
            if self.dialect == Dialect::Kustomize {
                // kustomize does not look at what follows the first document.
                while self.at_marker() {
                    self.offset += 3;
                    self.skip_space(false).ok();
                }
                if self.peek() != 0 {
                    let problem =
                        Problem::Syntax("a kustomization ignores all from here to the next `---`: put one here");
                    self.loss.get_or_insert(problem.at(self.line));
                }
                return Ok(());
            }
            while self.at_marker() {
                self.offset += 3;
                self.skip_space(false)?;
            }
            match self.peek() {
                0 => return Ok(()),
                b'{' => {}
                _ => return self.fail("the document has ended: check the indentation, or start a new one with `---`"),
            }
        }
    }
}
