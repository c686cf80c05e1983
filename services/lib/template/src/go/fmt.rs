//! Values as Go's `fmt` prints them. They must have been [weighed](crate::limits::Budget::weigh).

use std::io::Write;

use bstr::ByteSlice;

use super::{number::format_float, quote, unicode::is_print};
use crate::{Integer, Str, Value, limits::TEXT_BYTES};

/// Appends `value` as `%v` prints it.
pub fn write(out: &mut Vec<u8>, value: &Value) {
    Verb { letter: 'v', ..Verb::default() }.write(out, value, 0);
}

/// `value` as `%v` prints it, but bytes as text.
pub fn to_text(value: &Value) -> Str {
    if let Value::String(text) | Value::Bytes(text) = value {
        return text.clone();
    }
    let mut out = Vec::new();
    write(&mut out, value);
    out.into()
}

/// One `%…` of a format.
#[derive(Clone, Copy, Default)]
pub(super) struct Verb {
    pub letter: char,
    pub plus: bool,
    /// `%+v`, which names fields and gives no number a sign.
    pub names: bool,
    pub minus: bool,
    pub sharp: bool,
    pub space: bool,
    pub zero: bool,
    pub width: usize,
    pub precision: Option<usize>,
}

impl Verb {
    /// Whether this is `%#v`.
    fn is_syntax(&self) -> bool {
        self.sharp && self.letter == 'v'
    }

    pub fn write(&self, out: &mut Vec<u8>, value: &Value, depth: usize) {
        if out.len() > TEXT_BYTES {
            return;
        }
        match (value, self.letter) {
            (_, 'T') => self.text(out, value.type_name().as_bytes()),
            (Value::Nil | Value::Missing, _) if depth > 0 => {
                out.extend_from_slice(if self.is_syntax() { b"interface {}(nil)" } else { b"<nil>" });
            }
            (Value::Nil | Value::Missing, 'v') => self.pad(out, b"<nil>"),
            (Value::Bool(value), 't' | 'v') => self.pad(out, if *value { b"true" } else { b"false" }),
            (Value::Int(number, of), 'v' | 'd' | 'b' | 'o' | 'O' | 'x' | 'X' | 'c' | 'q' | 'U') => {
                self.integer(out, *number, *of);
            }
            (Value::Float(number), 'v' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'b' | 'x' | 'X') => {
                self.float(out, *number)
            }
            (Value::String(text), 'v' | 's' | 'q' | 'x' | 'X') | (Value::Bytes(text), 's' | 'q' | 'x' | 'X') => {
                self.text(out, text);
            }
            (Value::Bytes(bytes), _) => {
                let items = bytes.iter().map(|byte| (None, Value::Int((*byte).into(), Integer::Uint8)));
                self.collection(out, "[]byte", ["[", "]"], items, depth);
            }
            (Value::List(list), _) if list.of.nil && self.is_syntax() => drop(write!(out, "{}(nil)", list.of.name)),
            (Value::List(list), _) => {
                self.collection(out, list.of.name, ["[", "]"], list.iter().map(|item| (None, item.clone())), depth);
            }
            (Value::Map(map), _) => {
                let entries = map.entries();
                let entries = entries.iter().map(|(key, item)| (Some(Key::Of(key.clone().into())), item.clone()));
                self.collection(out, map.of.name, ["map[", "]"], entries, depth);
            }
            (Value::Object(object), 'v' | 's' | 'q' | 'x' | 'X') if let Some(text) = object.text() => {
                self.text(out, text.as_bytes());
            }
            (Value::Object(object), _) => {
                let name = object.type_name();
                out.extend(name.starts_with('*').then_some(b'&'));
                let named = self.names || self.is_syntax();
                let fields = object.fields().into_iter().map(|(name, item)| (named.then_some(Key::Field(name)), item));
                self.collection(out, name.trim_start_matches('*'), ["{", "}"], fields, depth);
            }
            _ => {
                let _ = write!(out, "%!{}(", self.letter);
                if !value.is_nil() {
                    let _ = write!(out, "{}=", value.type_name());
                }
                let plain = Self { letter: 'v', sharp: false, ..*self };
                if value.is_nil() {
                    out.extend_from_slice(b"<nil>")
                } else {
                    plain.write(out, value, 0)
                }
                out.push(b')');
            }
        }
    }

    fn collection(
        &self,
        out: &mut Vec<u8>,
        name: &str,
        [open, close]: [&str; 2],
        items: impl Iterator<Item = (Option<Key>, Value)>,
        depth: usize,
    ) {
        let [name, open, between, close] =
            if self.is_syntax() { [name, "{", ", ", "}"] } else { ["", open, " ", close] };
        out.extend(name.bytes().chain(open.bytes()));
        for (index, (key, item)) in items.enumerate() {
            out.extend_from_slice(if index > 0 { between.as_bytes() } else { b"" });
            match &key {
                Some(Key::Of(key)) => self.write(out, key, depth + 1),
                Some(Key::Field(name)) => out.extend_from_slice(name.as_bytes()),
                None => {}
            }
            out.extend(key.map(|_| b':'));
            self.write(out, &item, depth + 1);
        }
        out.extend_from_slice(close.as_bytes());
    }

    fn pad(&self, out: &mut Vec<u8>, text: &[u8]) {
        let missing = if self.width == 0 { 0 } else { self.width.saturating_sub(text.chars().count()) };
        let (before, after) = if self.minus { (0, missing) } else { (missing, 0) };
        out.resize(out.len() + before, if self.zero { b'0' } else { b' ' });
        out.extend_from_slice(text);
        out.resize(out.len() + after, b' ');
    }

    fn text(&self, out: &mut Vec<u8>, text: &[u8]) {
        if let 'x' | 'X' = self.letter {
            let bytes = &text[..self.precision.unwrap_or(usize::MAX).min(text.len())];
            let mut digits = String::new();
            for (index, byte) in bytes.iter().enumerate() {
                digits += if self.space && index > 0 { " " } else { "" };
                digits += if self.sharp && (index == 0 || self.space) { "0x" } else { "" };
                digits.extend([byte >> 4, byte & 15].into_iter().filter_map(|half| char::from_digit(half.into(), 16)));
            }
            return self.pad(out, self.cased(digits).as_bytes());
        }
        let end = self.precision.and_then(|count| text.char_indices().nth(count)).map_or(text.len(), |(at, ..)| at);
        let text = &text[..end];
        if self.letter != 'q' && !self.is_syntax() {
            return self.pad(out, text);
        }
        let raw = |c: char| (c >= ' ' || c == '\t') && !matches!(c, '`' | '\x7f' | '\u{feff}' | '\u{fffd}');
        let mut quoted = Vec::with_capacity(text.len() + 2);
        if self.sharp && self.letter == 'q' && text.chars().all(raw) {
            quoted = [b"`", text, b"`"].concat();
        } else {
            quote::write(&mut quoted, text, b'"', self.plus);
        }
        self.pad(out, &quoted);
    }

    fn cased(&self, text: String) -> String {
        if self.letter.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
    }

    fn sign(&self, negative: bool) -> &'static str {
        match (negative, self.plus, self.space) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    fn integer(&self, out: &mut Vec<u8>, number: i64, of: Integer) {
        let (size, spaced) = (number.unsigned_abs(), Self { zero: false, ..*self });
        let c = u32::try_from(number).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER);
        let (prefix, digits) = match self.letter {
            'c' => return self.pad(out, c.to_string().as_bytes()),
            'q' => {
                let mut quoted = Vec::new();
                quote::write(&mut quoted, c.to_string().as_bytes(), b'\'', self.plus);
                return self.pad(out, &quoted);
            }
            'U' => {
                let shown = if self.sharp && is_print(c) && number == i64::from(u32::from(c)) {
                    format!(" '{c}'")
                } else {
                    String::new()
                };
                let digits = self.precision.unwrap_or(0).clamp(4, u16::MAX.into());
                return spaced.pad(out, format!("U+{number:0digits$X}{shown}").as_bytes());
            }
            'v' if self.sharp && matches!(of, Integer::Uint8 | Integer::Uint64) => ("0x", format!("{size:x}")),
            'b' => (if self.sharp { "0b" } else { "" }, format!("{size:b}")),
            'o' | 'O' => (if self.letter == 'O' { "0o" } else { "" }, format!("{size:o}")),
            'x' => (if self.sharp { "0x" } else { "" }, format!("{size:x}")),
            'X' => (if self.sharp { "0X" } else { "" }, format!("{size:X}")),
            _ => ("", size.to_string()),
        };
        let sign = self.sign(number < 0);
        let least = match self.precision {
            Some(0) if number == 0 => return spaced.pad(out, b""),
            Some(digits) => digits,
            None if self.zero && !self.minus => self.width.saturating_sub(sign.len()),
            None => 0,
        };
        let marked = self.sharp && matches!(self.letter, 'o' | 'O') && number != 0;
        let zeros = "0".repeat(least.saturating_sub(digits.len()).max(marked.into()));
        spaced.pad(out, [sign, prefix, &zeros, &digits].concat().as_bytes());
    }

    fn float(&self, out: &mut Vec<u8>, number: f64) {
        let (size, spaced) = (number.abs(), Self { zero: false, ..*self });
        let sign = self.sign(number.is_sign_negative() && !number.is_nan());
        if !number.is_finite() {
            let sign = if number.is_infinite() && sign.is_empty() { "+" } else { sign };
            return spaced.pad(out, [sign, if number.is_nan() { "NaN" } else { "Inf" }].concat().as_bytes());
        }
        let mut digits = match self.letter.to_ascii_lowercase() {
            'v' | 'g' => format_float(size, b'g', self.precision),
            'b' | 'x' => binary_float(size, self.letter == 'b', self.precision),
            format => format_float(size, format as u8, self.precision.or(Some(6))),
        };
        if self.sharp && !matches!(self.letter, 'v' | 'b') {
            let power = digits.split_off(
                digits
                    .find(['e', 'p'])
                    .filter(|_| !digits.starts_with("0x"))
                    .or(digits.find('p'))
                    .unwrap_or(digits.len()),
            );
            let wanted = if matches!(self.letter, 'g' | 'G' | 'x') { self.precision.unwrap_or(6) } else { 0 };
            let shown = digits.trim_start_matches(['0', '.']).replace('.', "").len().max((digits == "0").into());
            digits.extend((!digits.contains('.')).then_some('.'));
            digits += &("0".repeat(wanted.saturating_sub(shown)) + &power);
        }
        let zeros = if self.zero && !self.minus { self.width.saturating_sub(sign.len() + digits.len()) } else { 0 };
        spaced.pad(out, [sign, &"0".repeat(zeros), &self.cased(digits)].concat().as_bytes());
    }
}

enum Key {
    Of(Value),
    Field(&'static str),
}

/// A positive number with a power of two: `%b` has a whole mantissa in decimal, and `%x` a hexadecimal fraction.
fn binary_float(number: f64, whole: bool, precision: Option<usize>) -> String {
    let (stored, fraction) = ((number.to_bits() >> 52) as i32, number.to_bits() & ((1 << 52) - 1));
    let (mantissa, power) = if stored == 0 { (fraction, -1022) } else { (fraction | 1 << 52, stored - 1023) };
    if whole {
        return format!("{mantissa}p{:+}", power - 52);
    }
    let shift = mantissa.leading_zeros().min(63) - 11;
    let (mut mantissa, mut power) = (mantissa << shift, if mantissa == 0 { 0 } else { power - shift as i32 });
    if let Some(dropped) = precision.filter(|digits| *digits < 13).map(|digits| 52 - 4 * digits) {
        mantissa = (mantissa + (1 << (dropped - 1)) - 1 + (mantissa >> dropped & 1)) >> dropped << dropped;
        let carry = mantissa >> 53;
        (mantissa, power) = (mantissa >> carry, power + carry as i32);
    }
    let mut digits = format!("{:013x}", mantissa & ((1 << 52) - 1)).trim_end_matches('0').to_owned();
    digits += &"0".repeat(precision.unwrap_or(0).saturating_sub(digits.len()));
    format!("0x{}{}{digits}p{power:+03}", mantissa >> 52, if digits.is_empty() { "" } else { "." })
}
