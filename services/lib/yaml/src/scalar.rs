//! What a bare scalar means, by the rules of go-yaml, and how Go prints numbers.

use compact_str::{ToCompactString, format_compact};

use crate::{Dialect, Tag, Text, timestamp::Timestamp};

/// The escapes of one letter that are both read and printed.
pub(crate) const ESCAPES: [(u8, char); 15] = [
    (b'n', '\n'),
    (b'"', '"'),
    (b'\\', '\\'),
    (b't', '\t'),
    (b'r', '\r'),
    (b'0', '\0'),
    (b'a', '\x07'),
    (b'b', '\x08'),
    (b'v', '\x0b'),
    (b'f', '\x0c'),
    (b'e', '\x1b'),
    (b'N', '\u{85}'),
    (b'_', '\u{a0}'),
    (b'L', '\u{2028}'),
    (b'P', '\u{2029}'),
];

/// Whether `c` may be printed without an escape.
pub(crate) fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}'
}

/// Whether `text` can be printed after `|` or `>`, once it has that style.
pub(crate) fn fits_block(text: &str) -> bool {
    !text.is_empty()
        && !text.ends_with(' ')
        && !text.contains(" \n")
        && text.chars().all(|c| c == '\t' || is_printable(c))
}

/// The type that `text` has when it is written without quotes.
#[inline]
pub fn classify(text: &str, dialect: Dialect) -> Tag {
    match text.as_bytes().first() {
        None => Tag::Null,
        Some(b'0'..=b'9' | b'+' | b'-' | b'.') => classify_numeric(text),
        Some(_) if text.len() > 5 => Tag::Str,
        Some(_) => match text {
            "~" | "null" | "Null" | "NULL" => Tag::Null,
            "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Tag::Bool,
            _ if dialect == Dialect::Kubectl && boolean(text).is_some() => Tag::Bool,
            _ => Tag::Str,
        },
    }
}

fn classify_numeric(text: &str) -> Tag {
    if integer(text).is_some() {
        Tag::Int
    } else if float(text).is_some() {
        Tag::Float
    } else if Timestamp::parse(text).is_some() {
        Tag::Timestamp
    } else {
        Tag::Str
    }
}

/// The value of a YAML 1.1 boolean.
pub(crate) fn boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true),
        "false" | "False" | "FALSE" | "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

fn without_underscores(text: &str) -> std::borrow::Cow<'_, str> {
    if text.bytes().any(|byte| byte == b'_') { text.replace('_', "").into() } else { text.into() }
}

/// The value of an integer in any of Go's bases, if it fits 64 bits.
pub(crate) fn integer(text: &str) -> Option<i128> {
    let text = without_underscores(text);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with(['+', '-']) {
        // go-yaml takes a sign after these two prefixes.
        let signed = text.starts_with("0b") || text.starts_with("0o");
        return i64::from_str_radix(digits, radix).ok().filter(|_| signed).map(i128::from);
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let value = if text.starts_with('-') { -magnitude } else { magnitude };
    (unsigned.len() == text.len() || i64::try_from(value).is_ok()).then_some(value)
}

/// The value of a floating-point number, infinities and NaN included.
pub(crate) fn float(text: &str) -> Option<f64> {
    match text.strip_prefix(['+', '-']).unwrap_or(text) {
        ".inf" | ".Inf" | ".INF" => return Some(if text.starts_with('-') { f64::NEG_INFINITY } else { f64::INFINITY }),
        ".nan" | ".NaN" | ".NAN" if text.starts_with('.') => return Some(f64::NAN),
        _ => {}
    }
    let bytes = text.as_bytes();
    if !bytes.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-' | b'_')) {
        return None;
    }
    let digit = |index: usize| bytes.get(index).is_some_and(u8::is_ascii_digit);
    if text.starts_with('.') && (1..bytes.len()).any(|i| bytes[i] == b'_' && !(digit(i - 1) && digit(i + 1))) {
        return None;
    }
    without_underscores(text).parse().ok().filter(|value: &f64| value.is_finite())
}

/// A finite number as Go's `%g` prints it with the fewest digits.
pub fn format_float<F: std::fmt::LowerExp + std::fmt::Display>(value: F) -> Text {
    let scientific = format_compact!("{value:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) if !(-4..6).contains(&power) => format_compact!("{digits}e{power:+03}"),
        _ => format_compact!("{value}"),
    }
}

/// A finite number after a trip through JSON, from which a whole number comes back as an integer.
pub(crate) fn json_number(value: f64) -> (Text, Tag) {
    let whole = (value.fract() == 0.0 && value.abs() < 2e19).then(|| integer(&format_compact!("{value}"))).flatten();
    whole.map_or_else(|| (format_float(value), Tag::Float), |whole| (whole.to_compact_string(), Tag::Int))
}

/// Whether YAML 1.1 would read `text` as a number in base 60, such as `12:30`.
pub(crate) fn is_sexagesimal(text: &str) -> bool {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !text.starts_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let Some((first, rest)) = whole.split_once(':') else { return false };
    let sixtieth = |part: &str| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    digits(first) && digits(fraction) && rest.split(':').all(sixtieth)
}
