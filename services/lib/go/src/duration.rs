//! Go's durations, in nanoseconds.

/// A second.
pub const SECOND: i64 = 1_000_000_000;

const UNITS: [(&str, i64); 8] = [
    ("ns", 1),
    ("us", 1_000),
    ("\u{b5}s", 1_000),
    ("\u{3bc}s", 1_000),
    ("ms", 1_000_000),
    ("s", SECOND),
    ("m", 60 * SECOND),
    ("h", 3600 * SECOND),
];

/// Reads a text such as `-1.5h30m`.
pub fn parse(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    let mut total: i64 = 0;
    if rest == "0" {
        return Some(0);
    }
    loop {
        let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let &(_, size) = UNITS.iter().find(|(name, _)| *name == unit).filter(|_| !matches!(number, "" | "."))?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let fraction = (format!("0.{fraction}").parse::<f64>().ok()? * size as f64).round() as i64;
        total =
            format!("0{whole}").parse::<i64>().ok()?.checked_mul(size)?.checked_add(fraction)?.checked_add(total)?;
        if after.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
        rest = after;
    }
}

/// Prints a number of whole seconds, as in `1h0m5s`.
pub fn format(seconds: i64) -> String {
    let (sign, size) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
    match (size / 3600, size / 60 % 60, size % 60) {
        (0, 0, seconds) => format!("{sign}{seconds}s"),
        (0, minutes, seconds) => format!("{sign}{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{sign}{hours}h{minutes}m{seconds}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_go_is_read() {
        let forms =
            [("0", 0), ("1h30m", 5400), ("1.5h", 5400), ("1m1h", 3660), (".5m2000ms", 32), ("-5s", -5), ("+2.s", 2)];
        for (text, seconds) in forms {
            assert_eq!(parse(text), Some(seconds * SECOND), "{text}");
        }
        assert_eq!(parse("1.5\u{b5}s"), Some(1500));
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "5", "s", ".s", "1d", "1h 5m", "1.2.3s", "1h5", "-", "3000000h"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
