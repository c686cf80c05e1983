//! The text of scalars: bare, quoted, and after `|` or `>`.

use super::{
    cursor::{TAB_INDENT, is_gap},
    state::Parser,
};
use crate::{Dialect, Error, Node, Problem, Style, Text, scalar::ESCAPES};

/// The bytes at which a bare scalar may end: 1 anywhere, 2 inside brackets.
const STOPS: [u8; 256] = {
    let mut stops = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        stops[byte] = match byte as u8 {
            b'\n' | b':' | b'#' => 3,
            b',' | b'?' | b'[' | b']' | b'{' | b'}' => 2,
            _ => 0,
        };
        byte += 1;
    }
    stops
};

/// One line feed reads as a space, and each further one as itself.
fn push_folded(text: &mut String, breaks: &str) {
    text.push_str(if breaks == "\n" { " " } else { breaks.strip_prefix('\n').unwrap_or(breaks) });
}

fn styled(text: Text, line: u32, style: Style) -> Node {
    Node { line, style, ..Node::string(text) }
}

impl<'a> Parser<'a> {
    /// Reads a bare scalar under the collection at column `parent`, or inside brackets if that is `None`.
    pub(super) fn plain_scalar(&mut self, parent: Option<isize>) -> Result<Node, Error> {
        match self.peek() {
            b'-' | b'?' | b':' if is_gap(self.byte(self.offset + 1)) => return self.fail("expected a key or a value"),
            b',' | b']' | b'}' | b'|' | b'>' | b'%' | b'@' | b'`' | b'#' | b'&' | b'!' => {
                return self.fail("a bare value cannot start with this character: put it in quotes");
            }
            _ => {}
        }
        let line = self.line;
        let first = self.plain_line(parent.is_none());
        let mut joined = String::new();
        while self.peek() == b'\n' {
            let mut breaks = Text::default();
            while self.peek() == b'\n' {
                breaks.push(self.line_break());
                self.next_line();
                if self.peek() == b'\t' && parent.is_none_or(|parent| self.column() > parent) {
                    self.skip_blanks();
                    self.content_start = self.offset;
                }
            }
            if parent.is_some_and(|parent| self.column() <= parent) || self.peek() == b'#' || self.at_document_end() {
                break;
            }
            let more = self.plain_line(parent.is_none());
            if !more.is_empty() {
                if joined.is_empty() {
                    joined.push_str(first);
                }
                push_folded(&mut joined, &breaks);
                joined.push_str(more);
            }
        }
        Ok(self.bare(if joined.is_empty() { first } else { &joined }, line))
    }

    /// Reads the part of a bare scalar that is on this line.
    #[inline]
    fn plain_line(&mut self, in_flow: bool) -> &'a str {
        let (bytes, start) = (self.text.as_bytes(), self.offset);
        let mask = if in_flow { 2 } else { 1 };
        let mut end = start;
        loop {
            let rest = &bytes[end..];
            end += rest.iter().position(|&byte| STOPS[usize::from(byte)] & mask != 0).unwrap_or(rest.len());
            match self.byte(end) {
                b':' if !is_gap(self.byte(end + 1)) => end += 1,
                b'#' if end > start && !is_gap(bytes[end - 1]) => end += 1,
                _ => break,
            }
        }
        self.offset = end;
        self.text[start..end].trim_ascii_end()
    }

    pub(super) fn quoted_scalar(&mut self) -> Result<Node, Error> {
        let (quote, line) = (self.peek(), self.line);
        let unclosed = || Problem::Syntax("the quote opened here is never closed").at(line);
        let escape = if quote == b'"' { b'\\' } else { quote };
        let mut text = String::new();
        self.offset += 1;
        loop {
            let rest = self.rest();
            let run = &rest[..memchr::memchr3(quote, escape, b'\n', rest.as_bytes()).ok_or_else(unclosed)?];
            self.offset += run.len();
            match (self.peek(), self.byte(self.offset + 1)) {
                (b'\'', b'\'') => {
                    text.push_str(&rest[..=run.len()]);
                    self.offset += 2;
                }
                (b'\n', _) => {
                    text.push_str(run.trim_ascii_end());
                    push_folded(&mut text, &self.skip_breaks().ok_or_else(unclosed)?);
                }
                (b'\\', b'\n') => {
                    text.push_str(run);
                    self.offset += 1;
                    text.extend(self.skip_breaks().ok_or_else(unclosed)?.chars().skip(1));
                }
                (b'\\', _) => {
                    text.push_str(run);
                    text.push(self.escape()?);
                }
                _ => {
                    self.offset += 1;
                    let text = if text.is_empty() { run.into() } else { (text + run).into() };
                    return Ok(styled(text, line, if quote == b'"' { Style::Double } else { Style::Single }));
                }
            }
        }
    }

    /// Passes line breaks and blanks inside quotes and gives the breaks. `None` if the document ends.
    fn skip_breaks(&mut self) -> Option<Text> {
        let mut breaks = Text::default();
        while self.peek() == b'\n' {
            breaks.push(self.line_break());
            self.next_line();
            self.skip_blanks();
        }
        (!self.at_document_end()).then_some(breaks)
    }

    fn escape(&mut self) -> Result<char, Error> {
        let letter = self.byte(self.offset + 1);
        let json = self.dialect == Dialect::Kubectl;
        self.offset += 2;
        let escaped = match letter {
            b' ' | b'\t' | b'\'' => Some(char::from(letter)),
            b'/' if json => Some('/'),
            b'x' => self.hex(2).and_then(char::from_u32),
            b'U' => self.hex(8).and_then(char::from_u32),
            b'u' => match self.hex(4) {
                Some(high @ 0xd800..0xdc00) if json && self.rest().starts_with("\\u") => {
                    self.offset += 2;
                    self.hex(4).and_then(|low| char::decode_utf16([high as u16, low as u16]).next()?.ok())
                }
                code => code.and_then(char::from_u32),
            },
            _ => ESCAPES.iter().find(|(known, _)| *known == letter).map(|(_, meaning)| *meaning),
        };
        escaped.map_or_else(|| self.fail("unknown escape in double quotes: write `\\\\` or use single quotes"), Ok)
    }

    fn hex(&mut self, width: usize) -> Option<u32> {
        let digits = self.rest().get(..width).filter(|digits| !digits.starts_with('+'))?;
        self.offset += width;
        u32::from_str_radix(digits, 16).ok()
    }

    /// Reads what follows `|` or `>` on its line: the sign for trailing breaks, and the indentation if it is given.
    fn block_header(&mut self, parent: isize) -> Result<(Option<u8>, Option<usize>), Error> {
        let (mut chomp, mut indent) = (None, None);
        loop {
            self.offset += 1;
            match self.peek() {
                sign @ (b'+' | b'-') if chomp.is_none() => chomp = Some(sign),
                digit @ b'1'..=b'9' if indent.is_none() => {
                    indent = Some(parent.max(0) as usize + usize::from(digit - b'0'))
                }
                _ => break,
            }
        }
        self.skip_blanks();
        if !matches!(self.peek(), b'#' | b'\n' | 0) {
            return self.fail("the text after `|` or `>` must start on the next line");
        }
        self.skip_comment();
        Ok((chomp, indent))
    }

    pub(super) fn block_scalar(&mut self, parent: isize) -> Result<Node, Error> {
        let (folded, line) = (self.peek() == b'>', self.line);
        let (chomp, mut indent) = self.block_header(parent)?;
        let mut widest = (parent + 1).max(1) as usize;
        let mut text = String::new();
        // `joins`: whether the last line of text was one that folds into the next.
        let (mut breaks, mut joins) = (Text::default(), false);
        while self.peek() == b'\n' {
            self.next_line();
            let spaces = self.column() as usize;
            widest = widest.max(spaces);
            if self.peek() == b'\t' && indent.is_none_or(|indent| spaces < indent) {
                return self.fail(TAB_INDENT);
            }
            if matches!(self.peek(), b'\n' | 0) && indent.is_none_or(|indent| spaces <= indent) {
                breaks.extend((self.peek() == b'\n').then(|| self.line_break()));
                continue;
            }
            let indent = *indent.get_or_insert(widest);
            if spaces < indent {
                break;
            }
            self.skip_line();
            let content = &self.text[self.line_start + indent..self.offset];
            let unindented = folded && !content.starts_with([' ', '\t']);
            if joins && unindented {
                push_folded(&mut text, &breaks)
            } else {
                text.push_str(&breaks)
            }
            text.push_str(content);
            breaks.clear();
            breaks.extend((self.peek() == b'\n').then(|| self.line_break()));
            joins = unindented;
        }
        let kept = match chomp {
            Some(b'+') => breaks.len(),
            None if !text.is_empty() => 1,
            _ => 0,
        };
        text.extend(breaks.chars().take(kept));
        let style = if folded && self.dialect == Dialect::Kustomize { Style::Folded } else { Style::Literal };
        Ok(styled(text.into(), line, style))
    }
}
