//! Parses text, actions, and the keywords that open and close blocks.

use foldhash::HashMap;
use memchr::memmem::Finder;

use super::{Constant, Kind, Node, is_blank};
use crate::{Error, Library, Result, Str, limits};

type Parsed = (Vec<Node>, Vec<Constant>, Vec<(Str, u32)>);

pub(super) struct Parser<'a> {
    pub source: &'a [u8],
    pub offset: usize,
    pub library: &'a Library,
    pub nodes: Vec<Node>,
    pub constants: Vec<Constant>,
    /// The number that stands for each variable's name, and the numbers of those in scope.
    pub names: HashMap<&'a [u8], u32>,
    pub scope: Vec<u32>,
    defines: HashMap<Str, u32>,
    opening: Finder<'static>,
    depth: usize,
    loops: usize,
}

/// What has ended a block.
#[derive(PartialEq)]
enum Ending {
    File,
    End,
    /// The rest of its action is still to be read.
    Else,
}

pub(super) fn parse(source: &[u8], library: &Library) -> Result<Parsed> {
    let mut parser = Parser {
        source,
        offset: 0,
        library,
        nodes: Vec::with_capacity((source.len() / 12).min(1 << 16) + 2),
        constants: Vec::new(),
        names: HashMap::default(),
        scope: Vec::new(),
        defines: HashMap::default(),
        opening: Finder::new("{{"),
        depth: 0,
        loops: 0,
    };
    match parser.block(Kind::Block) {
        Ok(Ending::File) => Ok((parser.nodes, parser.constants, parser.defines.into_iter().collect())),
        Ok(Ending::End) => Err(Error::new("this {{end}} closes nothing")),
        Ok(Ending::Else) => Err(Error::new("this {{else}} is in no if, with or range")),
        Err(error) => Err(error),
    }
    .map_err(|error| error.at(source, parser.offset))
}

#[inline]
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

impl<'a> Parser<'a> {
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.source[self.offset..]
    }

    #[inline]
    pub fn peek(&self) -> u8 {
        self.source.get(self.offset).copied().unwrap_or(0)
    }

    /// Whether `}}` or ` -}}` comes next.
    #[inline]
    pub fn at_close(&self) -> bool {
        match self.rest() {
            [b'}', b'}', ..] => true,
            [space, b'-', b'}', b'}', ..] => is_space(*space),
            _ => false,
        }
    }

    /// Skips white space but for that of ` -}}`, and says whether there was any.
    #[inline]
    pub fn skip_space(&mut self) -> bool {
        let start = self.offset;
        while is_space(self.peek()) && !self.at_close() {
            self.offset += 1;
        }
        self.offset > start
    }

    /// Adds a node whose text starts at `at` and ends here.
    #[inline]
    pub fn add(&mut self, kind: Kind, at: usize, data: u32) -> usize {
        self.nodes.push(Node { kind, at: at as u32, length: (self.offset - at) as u32, data, size: 1 });
        self.nodes.len() - 1
    }

    /// Makes all nodes after the one at `index` its descendants.
    #[inline]
    pub fn finish(&mut self, index: usize) {
        self.nodes[index].size = (self.nodes.len() - index) as u32;
    }

    /// Parses something that can hold its like.
    #[inline]
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == limits::NESTING {
            return Err(Error::limit(format!("nested more than {} levels deep", limits::NESTING)));
        }
        self.depth += 1;
        let parsed = if self.depth.is_multiple_of(16) { limits::with_stack(|| parse(self)) } else { parse(self) };
        self.depth -= 1;
        parsed
    }

    /// Reads the end of an action, and the white space that it trims.
    fn close(&mut self) -> Result<()> {
        self.skip_space();
        if !self.at_close() {
            return Err(self.unexpected());
        }
        let trims = self.peek() != b'}';
        self.offset += if trims { 4 } else { 2 };
        while trims && is_space(self.peek()) {
            self.offset += 1;
        }
        Ok(())
    }

    pub fn unexpected(&self) -> Error {
        match bstr::decode_utf8(self.rest()) {
            (_, 0) => Error::new("the action is not closed"),
            (c, _) => Error::new(format!("unexpected {:?} in an action", c.unwrap_or(char::REPLACEMENT_CHARACTER))),
        }
    }

    fn block(&mut self, kind: Kind) -> Result<Ending> {
        let block = self.add(kind, self.offset, 0);
        let ending = loop {
            if !self.text() {
                break Ending::File;
            }
            if let Some(ending) = self.action()? {
                break ending;
            }
        };
        self.finish(block);
        Ok(ending)
    }

    /// Reads text and the `{{` after it, and says whether there is one.
    fn text(&mut self) -> bool {
        let (start, rest) = (self.offset, self.rest());
        let found = if rest.starts_with(b"{{") { Some(0) } else { self.opening.find(rest) };
        let length = found.unwrap_or(rest.len());
        let trims = matches!(rest[length..], [_, _, b'-', space, ..] if is_space(space));
        let trimmed = if trims { rest[..length].iter().rev().take_while(|byte| is_space(**byte)).count() } else { 0 };
        if length > trimmed {
            self.offset += length - trimmed;
            self.add(Kind::Text, start, 0);
        }
        self.offset = start + length + found.map_or(0, |_| if trims { 4 } else { 2 });
        found.is_some()
    }

    fn action(&mut self) -> Result<Option<Ending>> {
        if self.rest().starts_with(b"/*") {
            let length = memchr::memmem::find(&self.rest()[2..], b"*/");
            self.offset += length.ok_or_else(|| Error::new("the comment is not closed"))? + 4;
            if !self.at_close() {
                return Err(Error::new("a comment must end where its action does"));
            }
            return self.close().map(|()| None);
        }
        self.skip_space();
        let start = self.offset;
        match if self.peek().is_ascii_lowercase() { self.word()? } else { &[] } {
            b"end" => return self.close().map(|()| Some(Ending::End)),
            b"else" => return Ok(Some(Ending::Else)),
            b"if" => self.control(Kind::If, start)?,
            b"with" => self.control(Kind::With, start)?,
            b"range" => self.control(Kind::Range, start)?,
            b"break" => self.jump(Kind::Break)?,
            b"continue" => self.jump(Kind::Continue)?,
            b"template" => drop(self.call(start, false)?),
            b"block" => {
                let name = self.call(start, true)?;
                self.define(name, start)?;
            }
            b"define" if self.depth == 0 => {
                let name = self.name()?;
                self.close()?;
                self.define(name, start)?;
            }
            b"define" => return Err(Error::new("a define cannot be inside a block: is an {{end}} missing above?")),
            _ => {
                self.offset = start;
                self.pipeline(false)?;
                self.close()?;
            }
        }
        Ok(None)
    }

    fn jump(&mut self, kind: Kind) -> Result<()> {
        if self.loops == 0 {
            return Err(Error::new("break and continue must be inside a range"));
        }
        self.add(kind, self.offset, 0);
        self.close()
    }

    fn name(&mut self) -> Result<Str> {
        self.skip_space();
        if !matches!(self.peek(), b'"' | b'`') {
            return Err(Error::new("the name of a template must be a string in quotes"));
        }
        self.string().map(|name| Str::from(&*name))
    }

    /// Reads what follows `template` or `block`, and gives the name.
    fn call(&mut self, start: usize, needs_value: bool) -> Result<Str> {
        let name = self.name()?;
        let call = self.add(Kind::Template, start, self.constants.len() as u32);
        self.constants.push(Constant::String(name.clone()));
        self.skip_space();
        if needs_value || !self.at_close() {
            self.pipeline(false)?;
        }
        self.finish(call);
        self.close().map(|()| name)
    }

    fn define(&mut self, name: Str, start: usize) -> Result<()> {
        let outer = (std::mem::take(&mut self.scope), std::mem::take(&mut self.loops));
        let block = self.nodes.len();
        let ending = self.nested(|parser| parser.block(Kind::Define))?;
        self.expect_end(&ending, start)?;
        (self.scope, self.loops) = outer;
        let blank = |block: usize| is_blank(self.source, &self.nodes, block);
        if self.defines.get(&name).is_none_or(|&earlier| blank(earlier as usize)) {
            self.defines.insert(name, block as u32);
        } else if !blank(block) {
            self.offset = start;
            return Err(Error::new(format!("the template {:?} is defined twice in this file", name.lossy())));
        }
        Ok(())
    }

    fn expect_end(&mut self, ending: &Ending, start: usize) -> Result<()> {
        match ending {
            Ending::End => Ok(()),
            Ending::Else => Err(Error::new("expected {{end}}, found {{else}}")),
            Ending::File => {
                self.offset = start;
                Err(Error::new("this block has no {{end}}"))
            }
        }
    }

    fn control(&mut self, kind: Kind, start: usize) -> Result<()> {
        let (control, outer) = (self.add(kind, start, 0), self.scope.len());
        self.pipeline(kind == Kind::Range)?;
        self.close()?;
        self.nested(|parser| {
            parser.loops += usize::from(kind == Kind::Range);
            let mut ending = parser.block(Kind::Block)?;
            parser.loops -= usize::from(kind == Kind::Range);
            if ending == Ending::Else {
                ending = parser.otherwise(kind)?;
            }
            parser.expect_end(&ending, start)
        })?;
        self.scope.truncate(outer);
        self.finish(control);
        Ok(())
    }

    /// Reads what follows `else`.
    fn otherwise(&mut self, kind: Kind) -> Result<Ending> {
        self.skip_space();
        if self.at_close() {
            self.close()?;
            return self.block(Kind::Block);
        }
        let start = self.offset;
        if !matches!((kind, self.word()?), (Kind::If, b"if") | (Kind::With, b"with")) {
            self.offset = start;
            return Err(Error::new("only `else if` can continue an if, and only `else with` a with"));
        }
        let block = self.add(Kind::Block, start, 0);
        self.control(kind, start)?;
        self.finish(block);
        Ok(Ending::End)
    }
}
