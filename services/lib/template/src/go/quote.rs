//! Go's string literals.

use std::io::Write;

use super::unicode::is_print;

const ESCAPES: [(u8, u8); 8] =
    [(b'a', 7), (b'b', 8), (b'f', 12), (b'n', b'\n'), (b'r', b'\r'), (b't', b'\t'), (b'v', 11), (b'\\', b'\\')];

/// Appends `text` between two of `mark`, as `strconv.Quote` does; with `ascii`, as `QuoteToASCII` does.
pub fn write(out: &mut Vec<u8>, text: &[u8], mark: u8, ascii: bool) {
    out.push(mark);
    let mut rest = text;
    loop {
        let plain =
            rest.iter().take_while(|&&byte| matches!(byte, b' '..=b'~') && byte != mark && byte != b'\\').count();
        out.extend_from_slice(&rest[..plain]);
        rest = &rest[plain..];
        let Some(&first) = rest.first() else { return out.push(mark) };
        let (c, length) = match bstr::decode_utf8(rest) {
            (Some(c), length) => (Some(c), length),
            _ => (None, 1),
        };
        let _ = match (c, ESCAPES.iter().find(|(_, byte)| *byte == first)) {
            _ if first == mark => out.write_all(&[b'\\', mark]),
            (_, Some((letter, _))) => out.write_all(&[b'\\', *letter]),
            (None | Some('\0'..='\x7f'), _) => write!(out, "\\x{first:02x}"),
            (Some(c), _) if !ascii && is_print(c) => out.write_all(&rest[..length]),
            (Some(c @ ..='\u{ffff}'), _) => write!(out, "\\u{:04x}", u32::from(c)),
            (Some(c), _) => write!(out, "\\U{:08x}", u32::from(c)),
        };
        rest = &rest[length..];
    }
}

/// The bytes that `text` stands for between two of `mark`.
pub(crate) fn unescape(text: &[u8], mark: u8) -> Option<Vec<u8>> {
    let (mut out, mut rest) = (Vec::with_capacity(text.len()), text);
    while let Some(backslash) = memchr::memchr(b'\\', rest) {
        out.extend_from_slice(&rest[..backslash]);
        let letter = *rest.get(backslash + 1)?;
        let (skip, digits, radix) = match letter {
            b'x' => (2, 2, 16),
            b'u' => (2, 4, 16),
            b'U' => (2, 8, 16),
            b'0'..=b'7' => (1, 3, 8),
            _ => (2, 0, 0),
        };
        let (number, after) = rest[backslash + skip..].split_at_checked(digits)?;
        let code = number.iter().try_fold(0, |code, digit| Some(code * radix + char::from(*digit).to_digit(radix)?))?;
        match letter {
            b'u' | b'U' => out.extend_from_slice(char::from_u32(code)?.encode_utf8(&mut [0; 4]).as_bytes()),
            _ if digits > 0 => out.push(code.try_into().ok()?),
            _ if letter == mark => out.push(mark),
            _ => out.push(ESCAPES.iter().find(|(known, _)| *known == letter)?.1),
        }
        rest = after;
    }
    out.extend_from_slice(rest);
    Some(out)
}
