//! Strings as Go's `encoding/json` writes them.

use std::io::Write;

/// Appends a text in quotes. `<`, `>` and `&` are escaped, unless `raw`.
pub fn string(out: &mut Vec<u8>, mut rest: &[u8], raw: bool) {
    let is_plain = |byte: u8| matches!(byte, b' '..=0x7f) && !matches!(byte, b'"' | b'\\' | b'<' | b'>' | b'&');
    out.push(b'"');
    loop {
        let plain = rest.iter().take_while(|byte| is_plain(**byte)).count();
        out.extend_from_slice(&rest[..plain]);
        rest = &rest[plain..];
        let (c, length) = bstr::decode_utf8(rest);
        let _ = match c {
            _ if length == 0 => return out.push(b'"'),
            None => write!(out, "\\ufffd"),
            Some(c @ ('"' | '\\')) => write!(out, "\\{c}"),
            Some('\n') => write!(out, "\\n"),
            Some('\r') => write!(out, "\\r"),
            Some('\t') => write!(out, "\\t"),
            Some('\x08') => write!(out, "\\b"),
            Some('\x0c') => write!(out, "\\f"),
            Some('<' | '>' | '&') if raw => out.write_all(&rest[..1]),
            Some(c @ (..='\x7f' | '\u{2028}' | '\u{2029}')) => write!(out, "\\u{:04x}", u32::from(c)),
            Some(_) => out.write_all(&rest[..length]),
        };
        rest = &rest[if c.is_some() { length } else { 1 }..];
    }
}
