//! Collections in brackets and braces, JSON among them.

use super::{state::Parser, tree::Properties};
use crate::{Dialect, Error, Node, Problem, Style};

impl<'a> Parser<'a> {
    /// Reads a node whose first character says what it is: a bracket, a quote or `*`.
    pub(super) fn delimited_node(&mut self, properties: &Properties<'a>) -> Result<Node, Error> {
        match self.peek() {
            b'[' => self.flow_sequence(),
            b'{' => self.flow_mapping(),
            b'*' if properties.is_empty() => self.alias(),
            b'*' => self.fail("an alias cannot have an anchor or a tag"),
            _ => self.quoted_scalar(),
        }
    }

    /// Reads a node and the space after it. A missing node is null, if `optional`.
    fn flow_node(&mut self, optional: bool) -> Result<Node, Error> {
        self.skip_flow_space();
        let mut properties = Properties::default();
        while matches!(self.peek(), b'&' | b'!') {
            let more = self.properties()?;
            properties = self.combine(properties, more)?;
            self.skip_flow_space();
        }
        let node = match self.peek() {
            b'[' | b'{' | b'"' | b'\'' | b'*' => self.delimited_node(&properties)?,
            b',' | b']' | b'}' | b':' if optional || !properties.is_empty() => self.bare("", self.line),
            b',' | b']' | b'}' | b':' | b'?' => return self.fail("expected a value"),
            _ if self.at_document_end() => self.bare("", self.line),
            _ => self.plain_scalar(None)?,
        };
        self.skip_flow_space();
        self.finish(properties, node)
    }

    /// Reads `key`, `key: value` or `? key: value`.
    fn flow_pair(&mut self) -> Result<(Node, Option<Node>), Error> {
        let explicit = self.peek() == b'?';
        self.offset += usize::from(explicit);
        let line = self.line;
        let key = self.flow_node(explicit)?;
        let value = if self.peek() == b':' {
            if !explicit && self.line != line && self.dialect == Dialect::Kustomize {
                return self.fail("a key must be on the line of its colon; is a comma missing?");
            }
            self.offset += 1;
            Some(self.flow_node(true)?)
        } else if explicit {
            Some(self.empty(Properties::default(), self.line)?)
        } else {
            None
        };
        Ok((key, value))
    }

    /// Passes the opening bracket or a comma, and says whether another child follows. If not, passes `close`.
    fn next_flow_child(&mut self, close: u8, first: bool, opened: u32) -> Result<bool, Error> {
        let separated = first || self.peek() == b',';
        if separated {
            self.offset += 1;
            self.skip_flow_space();
        }
        if self.peek() == close {
            self.offset += 1;
            Ok(false)
        } else if self.at_document_end() {
            Err(Problem::Syntax("the bracket opened here is never closed").at(opened))
        } else if separated {
            Ok(true)
        } else {
            let expected =
                if close == b']' { "expected `,` or `]` in this list" } else { "expected `,` or `}` in this mapping" };
            Err(Problem::Syntax(expected).at(opened))
        }
    }

    fn flow_sequence(&mut self) -> Result<Node, Error> {
        let open = self.open()?;
        let mut first = true;
        while self.next_flow_child(b']', std::mem::take(&mut first), open.line)? {
            let item = match self.flow_pair()? {
                (item, None) => item,
                (key, Some(value)) => {
                    let mut pair = self.open()?;
                    self.add_entry(&mut pair, key, value)?;
                    self.close_mapping(pair, Style::Flow)?
                }
            };
            self.items.push(item);
        }
        Ok(self.close_sequence(open, Style::Flow))
    }

    fn flow_mapping(&mut self) -> Result<Node, Error> {
        let mut open = self.open()?;
        let mut first = true;
        while self.next_flow_child(b'}', std::mem::take(&mut first), open.line)? {
            let (key, value) = self.flow_pair()?;
            let value = value.map_or_else(|| self.empty(Properties::default(), self.line), Ok)?;
            self.add_entry(&mut open, key, value)?;
        }
        self.close_mapping(open, Style::Flow)
    }
}
