//! Go's layouts of times, which are written as the time `Mon Jan 2 15:04:05 MST 2006` would be.

use jiff::{
    Zoned,
    fmt::strtime::BrokenDownTime,
    tz::{Offset, TimeZone},
};

#[derive(Clone, Copy)]
enum Part<'a> {
    Text(&'a str),
    /// One that `strftime` has too.
    Like(&'static str),
    /// `Z` if UTC is a letter, and the layout's digits and colons.
    Offset(bool, &'a str),
    /// A point or a comma, and then zeros for a fixed width or nines for as few as are needed.
    Fraction(&'a str),
}

/// Each comes before any that it starts with.
const FIELDS: [(&str, &str); 23] = [
    ("January", "%B"),
    ("Jan", "%b"),
    ("Monday", "%A"),
    ("Mon", "%a"),
    ("MST", "%Z"),
    ("2006", "%Y"),
    ("002", "%j"),
    ("01", "%m"),
    ("02", "%d"),
    ("03", "%I"),
    ("04", "%M"),
    ("05", "%S"),
    ("06", "%y"),
    ("15", "%H"),
    ("1", "%-m"),
    ("2", "%-d"),
    ("3", "%-I"),
    ("4", "%-M"),
    ("5", "%-S"),
    ("__2", "%_j"),
    ("_2", "%e"),
    ("PM", "%p"),
    ("pm", "%P"),
];

fn parts(mut rest: &str) -> impl Iterator<Item = Part<'_>> {
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let after = &rest[first.len_utf8()..];
        let is_word =
            |name: &str| matches!(name, "Jan" | "Mon") && rest[3..].starts_with(|c: char| c.is_ascii_lowercase());
        let field =
            FIELDS.iter().find(|(name, _)| rest.starts_with(name) && !is_word(name) && !rest.starts_with("_2006"));
        let zone = ["070000", "07:00:00", "0700", "07:00", "07"].into_iter().find(|form| after.starts_with(form));
        let digits = after.bytes().take_while(u8::is_ascii_digit).count();
        let is_fraction =
            digits > 0 && ["0", "9"].iter().any(|digit| after[..digits].trim_matches(|c| digit.contains(c)).is_empty());
        let (part, length) = match (first, field, zone) {
            (_, Some((name, like)), _) => (Part::Like(like), name.len()),
            ('-' | 'Z', _, Some(form)) => (Part::Offset(first == 'Z', form), 1 + form.len()),
            ('.' | ',', ..) if is_fraction => (Part::Fraction(&rest[..=digits]), 1 + digits),
            _ => (Part::Text(&rest[..first.len_utf8()]), first.len_utf8()),
        };
        rest = &rest[length..];
        Some(part)
    })
}

pub(crate) fn format(time: &Zoned, layout: &str) -> String {
    let offset = |form: &str| {
        let (sign, size) = (if time.offset().is_negative() { '-' } else { '+' }, time.offset().seconds().abs());
        let (colon, count) = (if form.contains(':') { ":" } else { "" }, form.replace(':', "").len() / 2);
        format!(
            "{sign}{}",
            [size / 3600, size / 60 % 60, size % 60].map(|part| format!("{part:02}"))[..count].join(colon)
        )
    };
    let write = |part| match part {
        Part::Text(text) => text.to_owned(),
        Part::Like("%Z") if time.time_zone().to_fixed_offset().is_ok_and(|fixed| !fixed.is_zero()) => offset("0700"),
        Part::Like("%y") => format!("{:02}", time.year().rem_euclid(100)),
        Part::Like(like) => jiff::fmt::strtime::format(like, time).unwrap_or_default(),
        Part::Offset(true, _) if time.offset().is_zero() => "Z".into(),
        Part::Offset(_, form) => offset(form),
        Part::Fraction(form) => {
            let text = format!("{}{:09}", &form[..1], time.subsec_nanosecond());
            let text = &text[..form.len().min(10)];
            if form.ends_with('9') { text.trim_end_matches('0').trim_end_matches(['.', ',']) } else { text }.to_owned()
        }
    };
    parts(layout).map(write).collect()
}

/// Reads `text`, in `local` unless it has an offset.
pub(crate) fn parse(layout: &str, mut text: &str, local: TimeZone) -> Option<Zoned> {
    let (mut date, mut clock, mut nanoseconds) = ([0, 1, 1], [0; 3], 0);
    let (mut afternoon, mut day_of_year, mut zone) = (None, None, local);
    let mut parts = parts(layout).peekable();
    while let Some(part) = parts.next() {
        match part {
            Part::Text(" ") => {
                while parts.next_if(|next| matches!(next, Part::Text(" "))).is_some() {}
                text = if text.is_empty() { text } else { text.strip_prefix(' ')?.trim_start_matches(' ') };
            }
            Part::Text(literal) => text = text.strip_prefix(literal)?,
            Part::Like("%Y") => date[0] = number(&mut text, 4, 4)?,
            Part::Like("%y") => {
                date[0] = number(&mut text, 2, 2).map(|year| year + if year < 69 { 2000 } else { 1900 })?
            }
            Part::Like("%j" | "%_j") => {
                text = text.trim_start_matches(' ');
                day_of_year = Some(number(&mut text, 1, 3)?);
            }
            Part::Like("%Z") => {
                let rest = text.trim_start_matches(|c: char| c.is_ascii_uppercase());
                text = Some(rest).filter(|rest| text.len() - rest.len() >= 3)?;
            }
            Part::Like(like @ ("%B" | "%b" | "%A" | "%a" | "%p" | "%P")) => {
                let (read, length) = BrokenDownTime::parse_prefix(like, text).ok()?;
                date[1] = read.month().map_or(date[1], i32::from);
                afternoon = read.meridiem().map(|half| half == jiff::fmt::strtime::Meridiem::PM).or(afternoon);
                text = &text[length..];
            }
            Part::Like(like) => {
                text = if like == "%e" { text.strip_prefix(' ').unwrap_or(text) } else { text };
                let value = number(&mut text, if like.len() > 2 || matches!(like, "%e" | "%H") { 1 } else { 2 }, 2)?;
                match like.as_bytes()[like.len() - 1] {
                    b'm' => date[1] = value,
                    b'd' | b'e' => date[2] = value,
                    b'H' | b'I' => clock[0] = value,
                    b'M' => clock[1] = value,
                    _ => clock[2] = value,
                }
                if like.ends_with('S') && !matches!(parts.peek(), Some(Part::Fraction(_))) {
                    nanoseconds = fraction(&mut text).unwrap_or(0);
                }
            }
            Part::Fraction(form) => nanoseconds = fraction(&mut text).or(form.ends_with('9').then_some(0))?,
            Part::Offset(true, _) if text.starts_with('Z') => (zone, text) = (TimeZone::UTC, &text[1..]),
            Part::Offset(_, form) => {
                let sign = if text.starts_with('-') { -1 } else { 1 };
                text = text.strip_prefix(['+', '-'])?;
                let mut seconds = 0;
                for size in [3600, 60, 1].into_iter().take(form.replace(':', "").len() / 2) {
                    text = if size < 3600 && form.contains(':') { text.strip_prefix(':')? } else { text };
                    seconds += size * number(&mut text, 2, 2)?;
                }
                zone = Offset::from_seconds(sign * seconds).ok()?.to_time_zone();
            }
        }
    }
    let hour = afternoon.map_or(clock[0], |afternoon| clock[0] % 12 + 12 * i32::from(afternoon));
    let mut date =
        jiff::civil::Date::new(date[0] as i16, date[1] as i8, date[2] as i8).ok().filter(|_| text.is_empty())?;
    if let Some(day) = day_of_year {
        date = date.with().day_of_year(day as i16).build().ok()?;
    }
    date.to_datetime(jiff::civil::Time::new(hour as i8, clock[1] as i8, clock[2] as i8, nanoseconds).ok()?)
        .to_zoned(zone)
        .ok()
}

fn number(text: &mut &str, least: usize, most: usize) -> Option<i32> {
    let (digits, rest) = text.split_at(text.bytes().take(most).take_while(u8::is_ascii_digit).count());
    *text = rest;
    digits.parse().ok().filter(|_| digits.len() >= least)
}

fn fraction(text: &mut &str) -> Option<i32> {
    let after = text.strip_prefix(['.', ','])?;
    let (digits, rest) = after.split_at(after.bytes().take_while(u8::is_ascii_digit).count());
    *text = Some(rest).filter(|_| !digits.is_empty())?;
    format!("{digits:0<9.9}").parse().ok()
}
