//! Parses strings, characters and numbers.

use std::borrow::Cow;

use super::{Constant, Ideal, Kind, blocks::Parser};
use crate::{
    Error, Result,
    go::{number, quote},
};

impl<'a> Parser<'a> {
    /// Reads past the closing quote, and gives what is between the two.
    fn quoted(&mut self) -> Result<&'a [u8]> {
        let (mark, rest) = (self.peek(), &self.rest()[1..]);
        let mut length = 0;
        loop {
            match rest.get(length) {
                Some(&byte) if byte == mark => break,
                Some(b'\\') if mark != b'`' && rest.get(length + 1) != Some(&b'\n') => length += 2,
                Some(&byte) if byte != b'\n' || mark == b'`' => length += 1,
                _ => return Err(Error::new("this quote is not closed")),
            }
        }
        self.offset += length + 2;
        Ok(&rest[..length])
    }

    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        let (raw, text) = (self.peek() == b'`', self.quoted()?);
        Ok(match raw {
            true if text.contains(&b'\r') => text.iter().copied().filter(|byte| *byte != b'\r').collect(),
            false if text.contains(&b'\\') => quote::unescape(text, b'"').ok_or_else(bad_escape)?.into(),
            _ => text.into(),
        })
    }

    pub fn string_operand(&mut self) -> Result<()> {
        let start = self.offset;
        match self.string()? {
            Cow::Owned(text) => self.constant(start, Constant::String(text.into())),
            Cow::Borrowed(_) => {
                let index = self.add(Kind::String, start + 1, 0);
                self.nodes[index].length -= 1;
            }
        }
        Ok(())
    }

    fn constant(&mut self, start: usize, constant: Constant) {
        self.add(Kind::Constant, start, self.constants.len() as u32);
        self.constants.push(constant);
    }

    pub fn character(&mut self) -> Result<()> {
        let start = self.offset;
        let bytes = quote::unescape(self.quoted()?, b'\'').ok_or_else(bad_escape)?;
        let code = match (bytes.as_slice(), bstr::decode_utf8(&bytes)) {
            ([byte], _) => u32::from(*byte),
            (_, (Some(c), length)) if length == bytes.len() => c.into(),
            _ => return Err(Error::new("single quotes hold one character: a string needs double quotes")),
        };
        self.constant(start, Constant::Number { int: Some(code.into()), float: code.into(), ideal: Ideal::Int });
        Ok(())
    }

    pub fn number(&mut self) -> Result<()> {
        let (start, rest) = (self.offset, self.rest());
        let hex = matches!(rest, [b'0', b'x' | b'X', ..] | [b'+' | b'-', b'0', b'x' | b'X', ..]);
        let exponent: &[u8] = if hex { b"pP" } else { b"eE" };
        let belongs = |pair: &&[u8]| match pair[1] {
            b'+' | b'-' => exponent.contains(&pair[0]),
            byte => byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.',
        };
        let length = 1 + rest.windows(2).take_while(belongs).count();
        let text = std::str::from_utf8(&rest[..length]).unwrap_or_default();
        let constant = parse_number(text, hex).ok_or_else(|| Error::new(format!("{text:?} is not a number")))?;
        self.offset += length;
        self.constant(start, constant);
        Ok(())
    }
}

fn parse_number(text: &str, hex: bool) -> Option<Constant> {
    if let Some(imaginary) = text.strip_suffix('i') {
        return Some(Constant::Number { int: None, float: number::parse_float(imaginary)?, ideal: Ideal::Complex });
    }
    if let Some(whole) = number::parse_prefixed(text).filter(|whole| *whole >= i64::MIN.into()) {
        // Go sees an exponent in the `e` of a hexadecimal number that has a sign.
        let ideal = if hex && !text.starts_with('0') && text.contains(['e', 'E']) { Ideal::Float } else { Ideal::Int };
        return Some(Constant::Number { int: whole.try_into().ok(), float: whole as f64, ideal });
    }
    let float =
        number::parse_float(text).filter(|float| float.is_finite() && text.contains(['.', 'e', 'E', 'p', 'P']))?;
    let int = (float.fract() == 0.0 && float.abs() < 9.2e18).then_some(float as i64);
    Some(Constant::Number { int, float, ideal: Ideal::Float })
}

fn bad_escape() -> Error {
    Error::new("a backslash in quotes starts no escape that Go knows: double it, or use backquotes")
}
