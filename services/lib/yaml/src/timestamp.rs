//! The dates and times that go-yaml recognizes in a bare scalar.

use std::{fmt, ops::RangeInclusive};

/// A parsed timestamp. It displays as RFC 3339.
#[derive(Default)]
pub(crate) struct Timestamp<'a> {
    date: [u32; 3],
    time: [u32; 3],
    fraction: &'a str,
    /// `+hh:mm` or `-hh:mm`; empty for UTC.
    zone: &'a str,
}

impl<'a> Timestamp<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let mut rest = text;
        let year = number(&mut rest, "", 4..=4, 0..=9999)?;
        let month = number(&mut rest, "-", 1..=2, 1..=12)?;
        let day = number(&mut rest, "-", 1..=2, 1..=days_in(year, month))?;
        let mut stamp = Self { date: [year, month, day], ..Self::default() };
        if rest.is_empty() {
            return Some(stamp);
        }
        let zoned = rest.starts_with(['T', 't']);
        rest = if zoned { &rest[1..] } else { rest.strip_prefix(' ')?.trim_start_matches(' ') };
        for (part, (lead, most)) in stamp.time.iter_mut().zip([("", 23), (":", 59), (":", 59)]) {
            *part = number(&mut rest, lead, 1..=2, 0..=most)?;
        }
        if let Some(digits) = rest.strip_prefix(['.', ',']) {
            let count = digits.bytes().take_while(u8::is_ascii_digit).count();
            stamp.fraction = digits.get(..count.min(9)).filter(|_| count > 0)?.trim_end_matches('0');
            rest = &digits[count..];
        }
        if !zoned || rest == "Z" {
            return (zoned || rest.is_empty()).then_some(stamp);
        }
        let zone = rest;
        rest = rest.strip_prefix(['+', '-'])?;
        if number(&mut rest, "", 2..=2, 0..=24)? + number(&mut rest, ":", 2..=2, 0..=60)? > 0 {
            stamp.zone = zone;
        }
        rest.is_empty().then_some(stamp)
    }
}

impl fmt::Display for Timestamp<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { date: [year, month, day], time: [hour, minute, second], fraction, zone } = self;
        let point = if fraction.is_empty() { "" } else { "." };
        let zone = if zone.is_empty() { "Z" } else { zone };
        write!(f, "{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{point}{fraction}{zone}")
    }
}

/// Takes `lead` and a number off the front of `rest`.
fn number(rest: &mut &str, lead: &str, width: RangeInclusive<usize>, range: RangeInclusive<u32>) -> Option<u32> {
    let text = rest.strip_prefix(lead)?;
    let (digits, after) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    *rest = after;
    digits.parse().ok().filter(|value| width.contains(&digits.len()) && range.contains(value))
}

fn days_in(year: u32, month: u32) -> u32 {
    match month {
        2 if year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400)) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}
