//! Numbers as Go reads and prints them.

/// An integer of up to 64 bits and a sign, in the base that its prefix names: `strconv.ParseInt` with base 0.
pub(crate) fn parse_prefixed(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') || !underscores_fit(unsigned) {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(&digits.replace('_', ""), radix).ok()?);
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// Whether each `_` stands between two digits, or after a prefix.
fn underscores_fit(text: &str) -> bool {
    let bytes = text.as_bytes();
    let hex = matches!(bytes, [b'0', b'x' | b'X', ..]);
    let digit = |index: usize| bytes.get(index).is_some_and(|b| b.is_ascii_digit() || (hex && b.is_ascii_hexdigit()));
    let prefixed = matches!(bytes, [b'0', b'x' | b'X' | b'o' | b'O' | b'b' | b'B', ..]);
    text.match_indices('_').all(|(at, _)| at > 0 && (digit(at - 1) || (prefixed && at == 2)) && digit(at + 1))
}

/// `strconv.ParseFloat`
pub(crate) fn parse_float(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !underscores_fit(unsigned) {
        return None;
    }
    let Some(hex) = unsigned.strip_prefix("0x").or_else(|| unsigned.strip_prefix("0X")) else {
        let value: f64 = text.replace('_', "").parse().ok()?;
        let named = unsigned.starts_with(char::is_alphabetic);
        return (value.is_finite() || (named && (value.is_infinite() || unsigned == text))).then_some(value);
    };
    let hex = hex.replace('_', "");
    let (digits, power) = hex.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()? as f64;
    let value = mantissa * 2f64.powi(power.parse::<i32>().ok()?.saturating_sub(4 * fraction.len() as i32));
    Some(if text.starts_with('-') { -value } else { value })
}

/// `strconv.FormatFloat` in the format `e`, `f` or `g`. With no precision, it has the fewest digits that read back.
pub fn format_float(value: f64, format: u8, precision: Option<usize>) -> String {
    if !value.is_finite() {
        return if value.is_nan() {
            "NaN"
        } else if value > 0.0 {
            "+Inf"
        } else {
            "-Inf"
        }
        .into();
    }
    // No float has more digits than this, and Rust takes no precision above 16 bits.
    let precision = precision.map(|digits| digits.min(u16::MAX.into()));
    let scientific = |digits: Option<usize>| {
        let text = digits.map_or_else(|| format!("{value:e}"), |digits| format!("{value:.digits$e}"));
        let (mantissa, power) = text.split_once('e').unwrap_or_default();
        (mantissa.to_owned(), power.parse::<i32>().unwrap_or_default())
    };
    match (format, precision) {
        (b'f', None) => format!("{value}"),
        (b'f', Some(digits)) => format!("{value:.digits$}"),
        (b'g', None) if value == 0.0 || (1e-4..1e6).contains(&value.abs()) => format!("{value}"),
        (b'g', Some(digits)) => {
            let (mantissa, power) = scientific(Some(digits.max(1) - 1));
            let mantissa = if digits > 1 { mantissa.trim_end_matches('0').trim_end_matches('.') } else { &mantissa };
            if power < -4 || power >= digits.max(1) as i32 {
                return format!("{mantissa}e{power:+03}");
            }
            let count = mantissa.bytes().filter(u8::is_ascii_digit).count() as i32;
            format!("{value:.*}", (count - 1 - power).max(0) as usize)
        }
        _ => {
            let (mantissa, power) = scientific(precision);
            format!("{mantissa}e{power:+03}")
        }
    }
}
