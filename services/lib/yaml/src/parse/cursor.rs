//! Moving through the text. Its only line break is `\n`, and it has no NUL, so 0 stands for its end.

use super::state::Parser;
use crate::Error;

pub(super) const TAB_INDENT: &str = "a tab cannot be used for indentation";

/// Whether `byte` ends a word.
#[inline]
pub(super) fn is_gap(byte: u8) -> bool {
    byte <= b' '
}

impl<'a> Parser<'a> {
    #[inline]
    pub(super) fn byte(&self, offset: usize) -> u8 {
        self.text.as_bytes().get(offset).copied().unwrap_or(0)
    }

    #[inline]
    pub(super) fn peek(&self) -> u8 {
        self.byte(self.offset)
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    #[inline]
    pub(super) fn column(&self) -> isize {
        (self.offset - self.line_start) as isize
    }

    #[inline]
    pub(super) fn first_on_line(&self) -> bool {
        self.offset == self.content_start
    }

    /// Whether `indicator` is next, as a word of its own.
    #[inline]
    pub(super) fn at_indicator(&self, indicator: u8) -> bool {
        self.peek() == indicator && is_gap(self.byte(self.offset + 1))
    }

    /// Whether `---` or `...` starts the line.
    #[inline]
    pub(super) fn at_marker(&self) -> bool {
        self.offset == self.line_start
            && matches!(self.text.as_bytes().get(self.offset..self.offset + 3), Some(b"---" | b"..."))
            && is_gap(self.byte(self.offset + 3))
    }

    #[inline]
    pub(super) fn at_document_end(&self) -> bool {
        self.peek() == 0 || self.at_marker()
    }

    /// Notes that a line starts here, and passes its indentation.
    #[inline]
    pub(super) fn begin_line(&mut self) {
        self.line_start = self.offset;
        let bytes = self.text.as_bytes();
        while bytes.get(self.offset..self.offset + 8) == Some(b"        ") {
            self.offset += 8;
        }
        while self.peek() == b' ' {
            self.offset += 1;
        }
        self.content_start = self.offset;
    }

    /// The line break that is next, as it was written.
    #[inline]
    pub(super) fn line_break(&self) -> char {
        let found = self.separators.binary_search_by_key(&(self.text.as_ptr().addr() + self.offset), |(at, _)| *at);
        found.map_or('\n', |index| self.separators[index].1)
    }

    /// Passes the line break that is next.
    #[inline]
    pub(super) fn next_line(&mut self) {
        self.offset += 1;
        self.line += 1;
        self.begin_line();
    }

    pub(super) fn skip_comment(&mut self) {
        let start = self.offset;
        self.skip_line();
        if let Some(comments) = &mut self.comments
            && start < self.offset
        {
            comments.push((self.line, start - self.line_start));
        }
    }

    /// Moves to the end of the line.
    pub(super) fn skip_line(&mut self) {
        let rest = &self.text.as_bytes()[self.offset..];
        self.offset += memchr::memchr(b'\n', rest).unwrap_or(rest.len());
    }

    #[inline]
    pub(super) fn skip_blanks(&mut self) {
        while matches!(self.peek(), b' ' | b'\t') {
            self.offset += 1;
        }
    }

    /// Passes blanks, comments and line breaks outside brackets. With `indenting`, blanks here count as indentation.
    #[inline]
    pub(super) fn skip_space(&mut self, indenting: bool) -> Result<(), Error> {
        loop {
            match self.peek() {
                b' ' => self.offset += 1,
                b'\n' => self.next_line(),
                b'#' => self.skip_comment(),
                b'\t' => {
                    let indenting = indenting || self.first_on_line();
                    self.skip_blanks();
                    if indenting && !matches!(self.peek(), b'\n' | b'#' | 0) {
                        return self.fail(TAB_INDENT);
                    }
                }
                _ => return Ok(()),
            }
        }
    }

    /// Passes blanks, comments and line breaks inside brackets.
    pub(super) fn skip_flow_space(&mut self) {
        loop {
            match self.peek() {
                b' ' | b'\t' => self.offset += 1,
                b'\n' => self.next_line(),
                b'#' => self.skip_comment(),
                _ => return,
            }
        }
    }
}
