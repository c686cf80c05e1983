//! Chooses a style for a string and prints it.

use std::fmt::Write;

use crate::{
    Dialect, Style, Tag, classify,
    scalar::{ESCAPES, is_printable, is_sexagesimal},
    text::any_byte,
};

/// A line is folded at the first space past this column.
const WIDTH: usize = 80;

pub(super) fn pad(out: &mut String, mut width: usize) {
    const SPACES: &str = "                                                                ";
    while width > 0 {
        let step = width.min(SPACES.len());
        out.push_str(&SPACES[..step]);
        width -= step;
    }
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Prints `key` if it fits on one line, and says whether it did.
pub(super) fn write_key(out: &mut String, key: &str) -> bool {
    match string_style(key) {
        Style::Plain => out.push_str(key),
        _ if key.contains(is_break) => return false,
        Style::Single => Line::new(out, None).single_quoted(key),
        _ => Line::new(out, None).double_quoted(key),
    }
    true
}

/// Prints `text` and ends the line. Further lines start at `indent`.
pub(super) fn write_value(out: &mut String, text: &str, indent: usize) {
    match string_style(text) {
        Style::Plain if !any_byte(text, |byte| byte == b' ') => out.push_str(text),
        Style::Plain => Line::new(out, Some(indent)).bare(text),
        Style::Single => Line::new(out, Some(indent)).single_quoted(text),
        Style::Double => Line::new(out, Some(indent)).double_quoted(text),
        _ => return block(out, text, indent, "|", ""),
    }
    out.push('\n');
}

/// The style in which go-yaml prints a string that has none yet.
pub fn string_style(text: &str) -> Style {
    if classify(text, Dialect::Kubectl) != Tag::Str || is_sexagesimal(text) { Style::Double } else { safe_style(text) }
}

/// The plainest style that keeps the characters of `text`, whatever type they would be read as.
pub(super) fn safe_style(text: &str) -> Style {
    if !any_byte(text, |byte| !(b' '..=b'~').contains(&byte) | (byte == b':') | (byte == b'#')) {
        return if has_awkward_ends(text) { Style::Single } else { Style::Plain };
    }
    let unusual = any_byte(text, |byte| !(b' '..=b'~').contains(&byte) & (byte != b'\n'));
    if unusual && !text.chars().all(is_printable) {
        return Style::Double;
    }
    let separators = unusual && text.contains(['\u{2028}', '\u{2029}']);
    let space_then_separator = separators && (text.contains(" \u{2028}") || text.contains(" \u{2029}"));
    if text.contains('\n') {
        let trailing_space = text.ends_with(' ') || text.contains(" \n") || space_then_separator;
        if trailing_space { Style::Double } else { Style::Literal }
    } else if separators {
        let spaced = space_then_separator || text.contains("\u{2028} ") || text.contains("\u{2029} ");
        if spaced { Style::Double } else { Style::Single }
    } else if has_awkward_ends(text) || text.ends_with(':') || text.contains(": ") || text.contains(" #") {
        Style::Single
    } else {
        Style::Plain
    }
}

/// Whether the start or the end of `text` would be read as syntax.
fn has_awkward_ends(text: &str) -> bool {
    match text.as_bytes() {
        [b'-' | b'?'] | [b'-' | b'?', b' ', ..] | [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] | [.., b' '] => true,
        [first, ..] => !first.is_ascii_alphanumeric() && b" #,[]{}&*!|>'\"%@`".contains(first),
        [] => true,
    }
}

/// Prints `text` below `indicator`, with `remark` at the end of that line.
pub(super) fn block(out: &mut String, text: &str, indent: usize, indicator: &str, remark: &str) {
    out.push_str(indicator);
    if text.starts_with(|c| c == ' ' || is_break(c)) {
        out.push('2');
    }
    let mut from_end = text.chars().rev().map(is_break);
    let ends_line = from_end.next() == Some(true);
    out.push_str(match (ends_line, from_end.next()) {
        (false, _) => "-",
        (true, Some(false)) => "",
        (true, _) => "+",
    });
    out.push_str(remark);
    out.push('\n');
    let mut write = |line: &str| {
        if !line.starts_with(is_break) {
            pad(out, indent);
        }
        out.push_str(line);
    };
    if text.is_ascii() {
        text.split_inclusive('\n').for_each(&mut write);
    } else {
        text.split_inclusive(is_break).for_each(&mut write);
    }
    if !ends_line {
        out.push('\n');
    }
}

/// The line being printed, which knows its column and can fold.
pub(super) struct Line<'a> {
    out: &'a mut String,
    column: usize,
    /// Where a folded line goes on; `None` in a key, which never folds.
    indent: Option<usize>,
}

impl<'a> Line<'a> {
    pub(super) fn new(out: &'a mut String, indent: Option<usize>) -> Self {
        let start = memchr::memrchr(b'\n', out.as_bytes()).map_or(0, |end| end + 1);
        let line = &out[start..];
        let column =
            if line.is_ascii() { line.len() } else { line.chars().rev().take_while(|&c| !is_break(c)).count() };
        Self { out, column, indent }
    }

    fn push(&mut self, c: char) {
        self.out.push(c);
        self.column += 1;
    }

    /// Starts a new line if this one is past the width, and says whether it did.
    fn fold(&mut self) -> bool {
        let Some(indent) = self.indent.filter(|_| self.column > WIDTH) else { return false };
        self.out.push('\n');
        pad(self.out, indent);
        self.column = indent;
        true
    }

    fn bare(mut self, text: &str) {
        self.words(text);
    }

    /// Prints text that has no line break, folding at spaces that stand alone between two words.
    fn words(&mut self, text: &str) {
        let (bytes, ascii) = (text.as_bytes(), text.is_ascii());
        let (mut written, mut next) = (0, (WIDTH + 1).saturating_sub(self.column).max(1));
        while let Some(offset) = bytes.get(next..).and_then(|rest| rest.iter().position(|&byte| byte == b' ')) {
            let space = next + offset;
            next = space + 1;
            if bytes[space - 1] == b' ' || bytes.get(next).is_none_or(|&byte| byte == b' ') {
                continue;
            }
            let run = &text[written..space];
            self.out.push_str(run);
            self.column += if ascii { run.len() } else { run.chars().count() };
            written = space;
            if self.fold() {
                written = next;
                next += (WIDTH + 1).saturating_sub(self.column);
            }
        }
        self.out.push_str(&text[written..]);
    }

    pub(super) fn single_quoted(mut self, text: &str) {
        self.push('\'');
        for (index, line) in text.replace('\'', "''").split_inclusive(is_break).enumerate() {
            if index > 0 && !line.starts_with(is_break) {
                self.column = self.indent.unwrap_or(0);
                pad(self.out, self.column);
            }
            self.words(line);
        }
        self.push('\'');
    }

    pub(super) fn double_quoted(mut self, text: &str) {
        // go-yaml looks for a byte-order mark at the start of the string, whichever character it is about to print.
        let escape_all = text.starts_with('\u{feff}');
        let bytes = text.as_bytes();
        self.push('"');
        for (index, c) in text.char_indices() {
            if escape_all || !is_printable(c) || is_break(c) || c == '"' || c == '\\' {
                self.escape(c);
            } else if c == ' ' && index > 0 && index + 1 < bytes.len() && bytes[index - 1] != b' ' && self.fold() {
                if bytes[index + 1] == b' ' {
                    self.push('\\');
                }
            } else {
                self.push(c);
            }
        }
        self.push('"');
    }

    fn escape(&mut self, c: char) {
        let start = self.out.len();
        let _ = match (ESCAPES.iter().find(|(_, meaning)| *meaning == c), u32::from(c)) {
            (Some((letter, _)), _) => write!(self.out, "\\{}", char::from(*letter)),
            (None, code @ ..=0xff) => write!(self.out, "\\x{code:02X}"),
            (None, code @ ..=0xffff) => write!(self.out, "\\u{code:04X}"),
            (None, code) => write!(self.out, "\\U{code:08X}"),
        };
        self.column += self.out.len() - start;
    }
}
