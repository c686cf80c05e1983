//! Quantities and durations, which Go programs write back in a spelling of their own.

use capstan_go::duration;
use serde_json::Value;

use crate::path::key_text;

const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANOS: i128 = 1_000_000_000;

/// Splits a text after the digits and the point that it starts with.
fn split_number(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()))
}

/// A decimal number times `factor` and ten to the `exponent`, if that is whole.
fn scaled(number: &str, factor: i128, exponent: i32) -> Option<i128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits = format!("{whole}{fraction}").parse::<i128>().ok()?.checked_mul(factor)?;
    let exponent = exponent.checked_sub(fraction.len().try_into().ok()?)?;
    let power = 10i128.checked_pow(exponent.unsigned_abs())?;
    if exponent >= 0 { digits.checked_mul(power) } else { (digits % power == 0).then_some(digits / power) }
}

/// Divides by `base` as often as that leaves no rest, and at `most` so often.
fn reduced(mut number: i128, base: i128, most: usize) -> (i128, usize) {
    let mut times = 0;
    while times < most && number % base == 0 {
        (number, times) = (number / base, times + 1);
    }
    (number, times)
}

/// The number and the suffix of a quantity that has no sign, in billionths.
fn nanos(number: &str, suffix: &str) -> Option<i128> {
    let place = |units: &[&str]| units.iter().position(|unit| *unit == suffix);
    match (place(&DECIMAL), place(&BINARY)) {
        (Some(power), _) => scaled(number, 1, 3 * power as i32),
        (_, Some(power)) => scaled(number, 1 << (10 * power), 9),
        _ => scaled(number, 1, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.checked_add(9)?),
    }
}

/// Whether both are quantities, and the first is the smaller.
pub fn is_less(first: &Value, second: &Value) -> bool {
    let [first, second] = [first, second].map(|quantity| {
        let text = key_text(quantity);
        let (number, suffix) = split_number(&text);
        nanos(number, suffix)
    });
    first.zip(second).is_some_and(|(first, second)| first < second)
}

/// A quantity as the server stores it: `1000m` as `1`, and `1.5Gi` as `1536Mi`.
pub(crate) fn canonical(quantity: &Value) -> Option<String> {
    let text = key_text(quantity);
    let (sign, text) = text.strip_prefix('-').map_or(("", &*text), |rest| ("-", rest));
    let (number, suffix) = split_number(text);
    let place = |units: &[&str]| units.iter().position(|unit| *unit == suffix);
    let (decimal, binary) = (place(&DECIMAL), place(&BINARY).filter(|power| *power > 0));
    let nanos = nanos(number, suffix)?;
    if nanos == 0 {
        return Some("0".into());
    }
    if binary.is_some() && nanos % NANOS == 0 && nanos >= 1024 * NANOS {
        let (number, power) = reduced(nanos / NANOS, 1024, BINARY.len() - 1);
        return Some(format!("{sign}{number}{}", BINARY[power]));
    }
    let (number, power) = reduced(nanos, 1000, DECIMAL.len() - 1);
    Some(match 3 * power as i32 - 9 {
        exponent if exponent != 0 && decimal.or(binary).is_none() => format!("{sign}{number}e{exponent}"),
        _ => format!("{sign}{number}{}", DECIMAL[power]),
    })
}

/// Whether `live` is `sent` as a Go program writes it back: the same, but for the spelling of quantities and durations.
///
/// Two strings without a unit are never the same, since `1.0` and `1` may be versions.
pub fn is_respelled(sent: &Value, live: &Value) -> bool {
    match (sent, live) {
        (Value::Object(sent), Value::Object(live)) => {
            sent.len() == live.len()
                && sent.iter().all(|(key, value)| live.get(key).is_some_and(|live| is_respelled(value, live)))
        }
        (Value::Array(sent), Value::Array(live)) => {
            sent.len() == live.len() && sent.iter().zip(live).all(|(sent, live)| is_respelled(sent, live))
        }
        _ if sent == live => true,
        (Value::Number(_), Value::String(live)) => canonical(sent).as_ref() == Some(live),
        (Value::String(text), Value::String(live)) => {
            let has_unit = [text, live].iter().any(|text| text.ends_with(|c: char| c.is_ascii_alphabetic()));
            // Go ends each duration with its seconds.
            let lasts_as_long =
                live.ends_with('s') && duration::parse(text).is_some_and(|time| duration::parse(live) == Some(time));
            has_unit && (canonical(sent).as_ref() == Some(live) || lasts_as_long)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_quantity_is_spelled_as_the_server_spells_it() {
        for (sent, stored) in [
            (json!("1000m"), Some("1")),
            (json!(0.1), Some("100m")),
            (json!(2000), Some("2k")),
            (json!("1024Mi"), Some("1Gi")),
            (json!("1.5Gi"), Some("1536Mi")),
            (json!("0.5Ki"), Some("512")),
            (json!("1048576"), Some("1048576")),
            (json!("10e2"), Some("1e3")),
            (json!("-0.50"), Some("-500m")),
            (json!("0Mi"), Some("0")),
            (json!("1e2147483647"), None),
            (json!("1GB"), None),
            (json!(""), None),
        ] {
            assert_eq!(canonical(&sent).as_deref(), stored, "{sent}");
        }
    }

    #[test]
    fn only_the_same_amount_in_gos_spelling_is_respelled() {
        for (sent, live, respelled) in [
            (json!("1000m"), json!("1"), true),
            (json!(1), json!("1"), true),
            (json!("-90s"), json!("-1m30s"), true),
            (json!("500us"), json!("500\u{b5}s"), true),
            (json!([{"every": "90m", "cpu": "0.5"}]), json!([{"every": "1h30m0s", "cpu": "500m"}]), true),
            (json!("1"), json!("1000m"), false),
            (json!("1000m"), json!("2"), false),
            (json!("1.0"), json!("1"), false),
            (json!("1.10"), json!("1.1"), false),
            (json!("5m"), json!("5m1s"), false),
            (json!({"cpu": "1000m"}), json!({"cpu": "1", "more": {}}), false),
        ] {
            assert_eq!(is_respelled(&sent, &live), respelled, "{sent} and {live}");
        }
    }
}
