//! From bytes to the text that the parser reads.

use std::borrow::Cow;

use crate::{Error, Problem};

/// Decodes UTF-8, or UTF-16 with a byte-order mark, and drops the mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (text, _, true) => Err(Problem::Encoding.at(line_at(&text, text.find('\u{fffd}').unwrap_or(0)))),
    }
}

/// The line and paragraph separators of a text, in order, each by the address of the `\n` that has taken its place.
pub(crate) type Separators = Vec<(usize, char)>;

/// Turns every line break into `\n`, and refuses control characters. JSON allows those from DEL up in its strings.
///
/// In YAML 1.1, U+2028 and U+2029 are line breaks too, but a scalar keeps them as they are.
pub(crate) fn normalize(text: &str, json: bool) -> Result<(Cow<'_, str>, Separators), Error> {
    let text = with_line_feeds(text, json)?;
    let is_separator = |start: usize| matches!(text.as_bytes()[start + 2], 0xa8 | 0xa9);
    if json || !memchr::memmem::find_iter(text.as_bytes(), b"\xe2\x80").any(is_separator) {
        return Ok((text, Vec::new()));
    }
    let (mut plain, mut separators) = (String::with_capacity(text.len()), Vec::new());
    for c in text.chars() {
        let is_separator = matches!(c, '\u{2028}' | '\u{2029}');
        // The text only shrinks, so it stays where it is.
        separators.extend(is_separator.then(|| (plain.as_ptr().addr() + plain.len(), c)));
        plain.push(if is_separator { '\n' } else { c });
    }
    Ok((plain.into(), separators))
}

fn with_line_feeds(text: &str, json: bool) -> Result<Cow<'_, str>, Error> {
    let suspect = |byte: u8| (byte < b' ' && byte != b'\n' && byte != b'\t') || matches!(byte, 0x7f | 0xc2 | 0xef);
    if !any_byte(text, suspect) {
        return Ok(text.into());
    }
    let forbidden = |c: char| (c < ' ' && !matches!(c, '\t' | '\n' | '\r')) || (!json && is_unreadable(c));
    if let Some(offset) = text.find(forbidden) {
        return Err(Problem::Syntax("control characters are not allowed").at(line_at(text, offset)));
    }
    let breaks: &[char] = if json { &['\r'] } else { &['\r', '\u{85}'] };
    Ok(if text.contains(breaks) { text.replace("\r\n", "\n").replace(breaks, "\n").into() } else { text.into() })
}

/// Whether JSON leaves `c` unescaped though YAML refuses to read it.
pub(crate) fn is_unreadable(c: char) -> bool {
    matches!(c, '\u{7f}'..='\u{84}' | '\u{86}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}')
}

/// Like `any`, but without an early exit inside a chunk, so that it compiles to vector instructions.
pub(crate) fn any_byte(text: &str, test: impl Fn(u8) -> bool) -> bool {
    text.as_bytes().chunks(256).any(|chunk| chunk.iter().fold(false, |found, &byte| found | test(byte)))
}

/// Names the cause of a syntax error where that is something that copying from a page or a chat leaves behind.
pub(crate) fn diagnose(text: &str, error: Error) -> Error {
    let Problem::Syntax(_) = error.problem else { return error };
    let cause = |line: &str| match line.trim_start_matches(' ') {
        rest if rest.starts_with("```") => Some("this is a Markdown code fence: remove it"),
        rest if rest.starts_with("//") => Some("`//` starts no comment: remove the line"),
        rest if rest.starts_with('\u{a0}') || rest.contains(":\u{a0}") || rest.starts_with("-\u{a0}") => {
            Some("this line has a no-break space (U+00A0) where a space is needed")
        }
        _ => None,
    };
    let mut near = (1..).zip(text.lines()).take(error.line as usize).skip((error.line as usize).saturating_sub(3));
    near.find_map(|(number, line)| Some(Problem::Syntax(cause(line)?).at(number))).unwrap_or(error)
}

fn line_at(text: &str, offset: usize) -> u32 {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() as u32 + 1
}
