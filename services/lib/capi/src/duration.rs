//! Durations as Go writes them, which v1beta1 uses.

const UNITS: [(&str, u128); 8] = [
    ("ns", 1),
    ("us", 1_000),
    ("\u{b5}s", 1_000),
    ("\u{3bc}s", 1_000),
    ("ms", 1_000_000),
    ("s", SECOND),
    ("m", 60 * SECOND),
    ("h", 3600 * SECOND),
];
const SECOND: u128 = 1_000_000_000;

/// Whole seconds, cut and capped as Cluster API's conversion to v1beta2 does it.
pub(crate) fn seconds(text: &str) -> Option<i32> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let numeric = |character: char| character.is_ascii_digit() || character == '.';
    let mut nanos: u128 = 0;
    loop {
        let (number, after) = rest.split_at(rest.find(|character| !numeric(character))?);
        let (unit, after) = after.split_at(after.find(numeric).unwrap_or(after.len()));
        let (_, unit) = UNITS.iter().find(|(name, _)| *name == unit)?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let fraction = &fraction[..fraction.len().min(15)];
        let digits: u128 = [whole, fraction].concat().parse().ok()?;
        nanos = nanos.checked_add(digits.checked_mul(*unit)? / 10u128.pow(fraction.len() as u32))?;
        rest = after;
        if rest.is_empty() {
            let seconds = i32::try_from(nanos / SECOND).unwrap_or(i32::MAX);
            return Some(if text.starts_with('-') { -seconds } else { seconds });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::seconds;

    #[test]
    fn every_form_of_go_is_read() {
        let forms = [("0", 0), ("1h30m", 5400), ("1.5h", 5400), ("500ms", 0), ("1m1h", 3660), (".5m1500ms", 31)];
        for (text, expected) in forms.into_iter().chain([("-5s", -5), ("+2.s", 2), ("1000000h", i32::MAX)]) {
            assert_eq!(seconds(text), Some(expected), "{text}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "5", "s", ".s", "1d", "1h 5m", "1.2.3s", "1h5", "-"] {
            assert_eq!(seconds(text), None, "{text}");
        }
    }
}
