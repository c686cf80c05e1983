//! Parses what is inside an action: declarations, commands and operands.

use super::{
    Kind, Node,
    blocks::{Parser, is_space},
};
use crate::{Error, Result, go::unicode};

/// The bytes that are in a name, but for those beyond ASCII.
static IN_NAME: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte == b'_' || byte.is_ascii_alphanumeric();
        byte += 1;
    }
    table
};

impl<'a> Parser<'a> {
    /// Reads a name, which may be empty.
    #[inline]
    pub fn word(&mut self) -> Result<&'a [u8]> {
        let start = self.offset;
        loop {
            self.offset += self.rest().iter().take_while(|byte| IN_NAME[usize::from(**byte)]).count();
            match self.peek() {
                b'.' | b',' | b'|' | b':' | b')' | b'(' => break,
                byte if is_space(byte) || self.at_close() => break,
                _ => match bstr::decode_utf8(self.rest()) {
                    (Some(c), length) if length > 1 && unicode::is_letter_or_digit(c) => self.offset += length,
                    _ => return Err(self.unexpected()),
                },
            }
        }
        Ok(&self.source[start..self.offset])
    }

    /// Reads up to the end of the action or to a `)`.
    pub fn pipeline(&mut self, of_range: bool) -> Result<()> {
        self.skip_space();
        let pipeline = self.add(Kind::Pipeline, self.offset, 0);
        if self.peek() == b'$' {
            self.nodes[pipeline].data = self.declarations(of_range)?;
        }
        let first = self.nodes.len();
        loop {
            self.skip_space();
            if self.at_close() || self.peek() == b')' {
                break;
            }
            self.command(self.nodes.len() > first)?;
        }
        if self.nodes.len() == first {
            return Err(Error::new("a value is missing"));
        }
        self.finish(pipeline);
        Ok(())
    }

    /// Reads a variable's name, and gives the number that stands for it.
    fn variable(&mut self) -> Result<u32> {
        self.offset += 1;
        let (name, next) = (self.word()?, self.names.len() as u32 + 1);
        Ok(if name.is_empty() { 0 } else { *self.names.entry(name).or_insert(next) })
    }

    /// Reads `$x :=` or its like if that is there, and gives the number of variables.
    fn declarations(&mut self, of_range: bool) -> Result<u32> {
        let (start, first) = (self.offset, self.nodes.len());
        loop {
            let (at, name) = (self.offset, self.variable()?);
            self.add(Kind::Declare, at, name);
            self.skip_space();
            let count = self.nodes.len() - first;
            match self.rest() {
                [b':', b'=', ..] => self.offset += 2,
                [b'=', ..] => {
                    self.offset += 1;
                    self.nodes[first..].iter_mut().for_each(|node| node.kind = Kind::Assign);
                }
                [b',', ..] if of_range && count == 1 => {
                    self.offset += 1;
                    self.skip_space();
                    if self.peek() == b'$' {
                        continue;
                    }
                    return Err(Error::new("range can only set variables"));
                }
                [b',', ..] => return Err(Error::new("too many variables are declared")),
                _ if count == 1 => {
                    self.offset = start;
                    self.nodes.truncate(first);
                    return Ok(0);
                }
                _ => return Err(self.unexpected()),
            }
            self.scope.extend(self.nodes[first..].iter().map(|node| node.data));
            return Ok(count as u32);
        }
    }

    fn command(&mut self, is_piped_into: bool) -> Result<()> {
        let (first, start) = (self.nodes.len(), self.offset);
        self.operand()?;
        let head = self.nodes[first];
        if is_piped_into && is_literal(&head) {
            self.offset = start;
            return Err(Error::new("a value cannot be piped into a constant"));
        }
        let mut arguments = 0;
        loop {
            let spaced = self.skip_space();
            match self.peek() {
                b'|' => self.offset += 1,
                b')' => {}
                _ if self.at_close() => {}
                _ if spaced => {
                    self.operand()?;
                    arguments += 1;
                    continue;
                }
                _ => return Err(self.unexpected()),
            }
            break;
        }
        if arguments > 0 {
            if head.kind != Kind::Call {
                self.nodes.insert(first, Node { kind: Kind::Apply, ..head });
            }
            self.finish(first);
        }
        Ok(())
    }

    /// Reads `.a.b` if that is there, and gives where it starts.
    #[inline]
    fn path(&mut self) -> Result<usize> {
        let start = self.offset;
        while let [b'.', next, ..] = *self.rest()
            && (next.is_ascii_alphabetic() || next == b'_' || next >= 0x80)
        {
            self.offset += 1;
            self.word()?;
        }
        Ok(start)
    }

    fn operand(&mut self) -> Result<()> {
        let (first, start) = (self.nodes.len(), self.offset);
        match *self.rest() {
            [b'.', b'0'..=b'9', ..] | [b'0'..=b'9' | b'+' | b'-', ..] => return self.number(),
            [b'.', ..] => {
                self.path()?;
                self.add(Kind::Field, start, 0);
                if self.offset == start {
                    self.offset += 1;
                    self.word()?;
                }
                return Ok(());
            }
            [b'$', ..] => {
                let name = self.variable()?;
                if name != 0 && !self.scope.contains(&name) {
                    return Err(self.undefined("variable", start));
                }
                let path = self.path()?;
                self.add(Kind::Variable, path, name);
                return Ok(());
            }
            [b'"' | b'`', ..] => return self.string_operand(),
            [b'\'', ..] => return self.character(),
            [b'(', ..] => {
                self.offset += 1;
                self.nested(|parser| parser.pipeline(false))?;
                if self.peek() != b')' {
                    self.offset = start;
                    return Err(Error::new("this parenthesis is not closed"));
                }
                self.offset += 1;
            }
            _ => {
                let (kind, data) = match self.word()? {
                    b"" => return Err(self.unexpected()),
                    b"nil" => (Kind::Nil, 0),
                    b"true" => (Kind::Bool, 1),
                    b"false" => (Kind::Bool, 0),
                    name => (Kind::Call, self.library.find(name).ok_or_else(|| self.undefined("function", start))?),
                };
                self.add(kind, start, data);
                if kind != Kind::Call {
                    return Ok(());
                }
            }
        }
        let path = self.path()?;
        if self.offset > path {
            self.add(Kind::Chain, path, 0);
            self.nodes[first..].rotate_right(1);
            self.finish(first);
        }
        Ok(())
    }

    #[cold]
    fn undefined(&mut self, what: &str, start: usize) -> Error {
        let name = String::from_utf8_lossy(&self.source[start..self.offset]);
        self.offset = start;
        Error::new(format!("the {what} {name} is not defined"))
    }
}

fn is_literal(node: &Node) -> bool {
    matches!(node.kind, Kind::Nil | Kind::Bool | Kind::String | Kind::Constant)
        || (node.kind == Kind::Field && node.length == 0)
}
