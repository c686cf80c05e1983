//! Collections laid out by indentation.

use super::{state::Parser, tree::Properties};
use crate::{Error, Node, Style};

/// Where a node stands.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// The column of the enclosing collection; -1 at the top.
    pub parent: isize,
    /// Whether a collection may start on the current line, as it may after `- `.
    pub compact: bool,
    /// Whether this is a mapping's value, where a sequence needs no indentation.
    pub in_mapping: bool,
}

const NO_MAPPING_HERE: &str = "a mapping cannot start here: check the indentation, or put a value with `: ` in quotes";

impl<'a> Parser<'a> {
    pub(super) fn block_node(&mut self, place: Place) -> Result<Node, Error> {
        // Properties on a line of their own belong to the node below; those before a key belong to the key.
        let mut outer = Properties::default();
        let line = self.line;
        loop {
            self.skip_space(place.compact && outer.is_empty())?;
            let column = self.column();
            if self.at_document_end() || (self.first_on_line() && !self.belongs_to(place)) {
                return self.empty(outer, line);
            }
            let may_open = self.first_on_line() || (place.compact && outer.is_empty());
            if self.at_indicator(b'-') || self.at_indicator(b'?') {
                let node = match (may_open, self.peek()) {
                    (false, _) => return self.fail("a list cannot start here: move it to a line of its own"),
                    (true, b'-') => self.block_sequence(column)?,
                    (true, _) => self.block_mapping(column, None)?,
                };
                return Ok(self.anchor(outer, node));
            }
            let inner = self.properties()?;
            if !inner.is_empty() && matches!(self.peek(), b'\n' | b'#' | 0) {
                outer = self.combine(outer, inner)?;
                continue;
            }
            if matches!(self.peek(), b'|' | b'>') {
                let node = self.block_scalar(place.parent)?;
                return self.finish(self.combine(outer, inner)?, node);
            }
            let start = self.line;
            let node = self.inline_node(place.parent, &inner)?;
            if !self.at_value_indicator() {
                return self.finish(self.combine(outer, inner)?, node);
            }
            if !may_open || self.line != start {
                return self.fail(NO_MAPPING_HERE);
            }
            let key = self.finish(inner, node)?;
            let node = self.block_mapping(column, Some(key))?;
            return Ok(self.anchor(outer, node));
        }
    }

    /// Whether the line that starts here is part of the node at `place`.
    fn belongs_to(&self, place: Place) -> bool {
        let unindented = || matches!(self.peek(), b'|' | b'>') || (place.in_mapping && self.at_indicator(b'-'));
        self.column() > place.parent || (self.column() == place.parent && unindented())
    }

    /// Whether `: ` follows on the line where the last node ended.
    fn at_value_indicator(&mut self) -> bool {
        if self.first_on_line() {
            return false;
        }
        self.skip_blanks();
        self.at_indicator(b':')
    }

    /// Moves to the next child of the collection at `column`, if there is one.
    fn next_child(&mut self, column: isize) -> Result<bool, Error> {
        self.skip_space(false)?;
        if self.at_document_end() {
            Ok(false)
        } else if !self.first_on_line() {
            self.fail("unexpected text after a value: check its quotes and brackets")
        } else if self.column() > column {
            self.fail("the indentation matches no mapping or list above")
        } else {
            Ok(self.column() == column)
        }
    }

    fn block_sequence(&mut self, column: isize) -> Result<Node, Error> {
        let open = self.open()?;
        loop {
            self.offset += 1;
            let item = self.block_node(Place { parent: column, compact: true, in_mapping: false })?;
            self.items.push(item);
            if !self.next_child(column)? || !self.at_indicator(b'-') {
                return Ok(self.close_sequence(open, Style::Plain));
            }
        }
    }

    fn block_mapping(&mut self, column: isize, mut first_key: Option<Node>) -> Result<Node, Error> {
        let mut open = self.open()?;
        let place = |compact| Place { parent: column, compact, in_mapping: true };
        loop {
            let (key, value) = if first_key.is_none() && self.at_indicator(b'?') {
                self.offset += 1;
                let key = self.block_node(place(true))?;
                if self.next_child(column)? && self.at_indicator(b':') {
                    self.offset += 1;
                    (key, self.block_node(place(true))?)
                } else {
                    (key, self.empty(Properties::default(), self.line)?)
                }
            } else {
                let key = first_key.take().map_or_else(|| self.simple_key(column), Ok)?;
                self.offset += 1;
                (key, self.block_node(place(false))?)
            };
            self.add_entry(&mut open, key, value)?;
            if !self.next_child(column)? {
                return self.close_mapping(open, Style::Plain);
            }
        }
    }

    /// Reads a key up to its colon.
    fn simple_key(&mut self, column: isize) -> Result<Node, Error> {
        if self.at_indicator(b'-') {
            return self.fail("expected a key, found a list item: check the indentation");
        }
        let line = self.line;
        let properties = self.properties()?;
        let key = self.inline_node(column, &properties)?;
        if !self.at_value_indicator() || self.line != line {
            self.line = line;
            return self.fail("expected `key: value`, with a space after the colon");
        }
        self.finish(properties, key)
    }

    fn inline_node(&mut self, parent: isize, properties: &Properties<'a>) -> Result<Node, Error> {
        match self.peek() {
            b'[' | b'{' | b'"' | b'\'' | b'*' => self.delimited_node(properties),
            b':' if !properties.is_empty() && self.at_indicator(b':') => Ok(self.bare("", self.line)),
            _ => self.plain_scalar(Some(parent)),
        }
    }
}
