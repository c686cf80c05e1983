//! Reads the format of `printf`. A mistake in it is no error: it is printed in the text, as in Go.

use std::io::Write;

use super::fmt::{self, Verb};
use crate::Value;

/// Go takes no width or precision above this.
const WIDEST: usize = 1_000_000;

/// `fmt.Sprintf`, of values that have been weighed.
pub(crate) fn sprintf(format: &[u8], values: &[Value]) -> Vec<u8> {
    let out = Vec::with_capacity(format.len() + 64);
    let mut printer = Printer { out, rest: format, values, next: 0, reordered: false, bad_index: false };
    while let Some(percent) = memchr::memchr(b'%', printer.rest) {
        printer.out.extend_from_slice(&printer.rest[..percent]);
        printer.rest = &printer.rest[percent + 1..];
        printer.verb();
    }
    let Printer { mut out, rest, next, reordered, .. } = printer;
    out.extend_from_slice(rest);
    if !reordered && next < values.len() {
        for (index, value) in values[next..].iter().enumerate() {
            out.extend_from_slice(if index == 0 { b"%!(EXTRA " } else { b", " });
            if !value.is_nil() {
                let _ = write!(out, "{}=", value.type_name());
            }
            fmt::write(&mut out, value);
        }
        out.push(b')');
    }
    out
}

struct Printer<'a> {
    out: Vec<u8>,
    rest: &'a [u8],
    values: &'a [Value],
    next: usize,
    reordered: bool,
    bad_index: bool,
}

impl Printer<'_> {
    fn take(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.rest = rest).is_some()
    }

    fn verb(&mut self) {
        let mut verb = Verb::default();
        self.bad_index = false;
        while let Some((first, rest)) = self.rest.split_first() {
            match first {
                b'#' => verb.sharp = true,
                b'0' => verb.zero = true,
                b'+' => verb.plus = true,
                b'-' => verb.minus = true,
                b' ' => verb.space = true,
                _ => break,
            }
            self.rest = rest;
        }
        let mut indexed = self.index();
        if self.take(b'*') {
            let width = self.given("%!(BADWIDTH)", i64::MIN).unwrap_or(0);
            (verb.width, verb.minus, indexed) = (width.unsigned_abs() as usize, verb.minus || width < 0, false);
        } else if let Some(width) = self.number() {
            (verb.width, self.bad_index) = (width, self.bad_index || indexed);
        }
        if self.rest.len() > 1 && self.take(b'.') {
            self.bad_index |= indexed;
            indexed = self.index();
            if self.take(b'*') {
                (verb.precision, indexed) = (self.given("%!(BADPREC)", 0).map(|digits| digits as usize), false);
            } else {
                verb.precision = self.number().or(Some(0));
            }
        }
        if !indexed {
            self.index();
        }
        let (letter, length) = bstr::decode_utf8(self.rest);
        (verb.letter, self.rest) = (letter.unwrap_or(char::REPLACEMENT_CHARACTER), &self.rest[length..]);
        verb.names = verb.letter == 'v' && std::mem::take(&mut verb.plus);
        let _ = match self.values.get(self.next) {
            _ if length == 0 => write!(self.out, "%!(NOVERB)"),
            _ if verb.letter == '%' => write!(self.out, "%"),
            _ if self.bad_index => write!(self.out, "%!{}(BADINDEX)", verb.letter),
            None => write!(self.out, "%!{}(MISSING)", verb.letter),
            Some(value) => {
                self.next += 1;
                return verb.write(&mut self.out, value, 0);
            }
        };
    }

    /// Reads `[n]` if that is there, and says whether it held a number.
    fn index(&mut self) -> bool {
        if !self.take(b'[') {
            return false;
        }
        self.reordered = true;
        let close = self.rest.iter().position(|byte| *byte == b']').filter(|_| self.rest.len() > 1);
        let digits = close.map(|close| &self.rest[..close]).filter(|digits| digits.iter().all(u8::is_ascii_digit));
        let number = digits.and_then(|digits| std::str::from_utf8(digits).ok()?.parse::<usize>().ok());
        self.rest = &self.rest[close.map_or(0, |close| close + 1)..];
        match number {
            Some(number) if (1..=self.values.len()).contains(&number) => self.next = number - 1,
            _ => self.bad_index = true,
        }
        number.is_some()
    }

    fn number(&mut self) -> Option<usize> {
        let mut number = None;
        while let Some((digit @ b'0'..=b'9', rest)) = self.rest.split_first() {
            if number.is_some_and(|number| number > WIDEST) {
                self.rest = &[];
                return None;
            }
            (number, self.rest) = (Some(number.unwrap_or(0) * 10 + usize::from(digit - b'0')), rest);
        }
        number
    }

    /// The value that `*` stands for.
    fn given(&mut self, complaint: &str, least: i64) -> Option<i64> {
        let value = self.values.get(self.next);
        self.next += usize::from(value.is_some());
        match value {
            Some(&Value::Int(number, _)) if number >= least && number.unsigned_abs() <= WIDEST as u64 => Some(number),
            _ => {
                self.out.extend_from_slice(complaint.as_bytes());
                None
            }
        }
    }
}
