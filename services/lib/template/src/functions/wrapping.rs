//! Fitting text to a width.

use bstr::ByteSlice;

use crate::{Function, Result, Value, function, limits};

pub(super) const TABLE: &[Function] = &[
    function("wrap", "is", |_, a| wrap(a[1].text(), a[0].integer(), b"\n", false)),
    function("wrapWith", "iss", |_, a| wrap(a[2].text(), a[0].integer(), a[1].text(), true)),
    function("abbrev", "is", |_, a| Ok(abbreviate(a[1].text(), 0, a[0].integer()).into())),
    function("abbrevboth", "iis", |_, a| Ok(abbreviate(a[2].text(), a[0].integer(), a[1].integer()).into())),
];

fn wrap(mut rest: &[u8], width: i64, mark: &[u8], cuts_words: bool) -> Result<Value> {
    let (width, mark) = (width.max(1) as usize, if mark.is_empty() { b"\n" } else { mark });
    let mut out = Vec::new();
    while rest.len() > width {
        let (end, skip) = match rest[..=width].rfind_byte(b' ') {
            _ if rest[0] == b' ' => {
                rest = &rest[1..];
                continue;
            }
            Some(space) => (space, 1),
            None if cuts_words => (width, 0),
            None if let Some(space) = rest.find_byte(b' ') => (space, 1),
            None => break,
        };
        out.extend(rest[..end].iter().chain(mark));
        limits::fits(out.len())?;
        rest = &rest[end + skip..];
    }
    out.extend_from_slice(rest);
    Ok(out.into())
}

/// At most `width` bytes that show the one at `start`, with dots for what is left out.
fn abbreviate(text: &[u8], start: i64, width: i64) -> Vec<u8> {
    if width < 4 || (start > 0 && width < 7) || text.len() as i64 <= width {
        return text.into();
    }
    let room = width as usize - 3;
    match (start.max(0) as usize).min(text.len() - room) {
        ..=4 => [&text[..room], b"..."].concat(),
        start => [b"...", &abbreviate(&text[start..], 0, room as i64)[..]].concat(),
    }
}
