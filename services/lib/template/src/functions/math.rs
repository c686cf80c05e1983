//! Numbers. What is not a number counts as 0, integers wrap around, and `addf` and its like are decimal.

use bigdecimal::{BigDecimal, RoundingMode, Zero};

use super::{lists::twins, text_of};
use crate::{Error, Function, Machine, Result, Value, function, go::number};

pub(super) const TABLE: &[Function] = twins![
    ["int"] "a" => |_, a| Ok(Value::int(to_int(&a[0]))),
    ["int64"] "a" => |_, a| Ok(Value::int64(to_int(&a[0]))),
    ["float64"] "a" => |_, a| Ok(to_float(&a[0]).into()),
    ["atoi"] "s" => |_, a| Ok(Value::int(atoi(&a[0].text().lossy()))),
    ["toDecimal"] "a" => |m, a| Ok(Value::int64(i64::from_str_radix(&text_of(m, &a[0])?.lossy(), 8).unwrap_or(0))),
    ["add1"] "a" => |_, a| Ok(Value::int64(to_int(&a[0]).wrapping_add(1))),
    ["add"] "a*" => |_, a| Ok(whole(a, i64::wrapping_add)),
    ["sub"] "aa" => |_, a| Ok(whole(a, i64::wrapping_sub)),
    ["mul"] "aa*" => |_, a| Ok(whole(a, i64::wrapping_mul)),
    ["div"] "aa" => |_, a| if to_int(&a[1]) == 0 { Err(by_zero()) } else { Ok(whole(a, i64::wrapping_div)) },
    ["mod"] "aa" => |_, a| if to_int(&a[1]) == 0 { Err(by_zero()) } else { Ok(whole(a, i64::wrapping_rem)) },
    ["max", "biggest"] "aa*" => |_, a| Ok(whole(a, i64::max)),
    ["min"] "aa*" => |_, a| Ok(whole(a, i64::min)),
    ["maxf"] "aa*" => |_, a| Ok(a.iter().map(to_float).fold(f64::NEG_INFINITY, f64::max).into()),
    ["minf"] "aa*" => |_, a| Ok(a.iter().map(to_float).fold(f64::INFINITY, f64::min).into()),
    ["ceil"] "a" => |_, a| Ok(to_float(&a[0]).ceil().into()),
    ["floor"] "a" => |_, a| Ok(to_float(&a[0]).floor().into()),
    ["round"] "aif*" => |_, a| {
        let scale = 10f64.powf(a[1].integer() as f64);
        let scaled = scale * to_float(&a[0]);
        Ok((if scaled.fract() >= a.get(2).map_or(0.5, to_float) { scaled.ceil() } else { scaled.floor() } / scale).into())
    },
    ["add1f"] "a" => |m, a| decimal(m, &[a[0].clone(), Value::int(1)], |a, b| Ok(a + b)),
    ["addf"] "a*" => |m, a| decimal(m, a, |a, b| Ok(a + b)),
    ["subf"] "aa*" => |m, a| decimal(m, a, |a, b| Ok(a - b)),
    ["mulf"] "aa*" => |m, a| decimal(m, a, |a, b| Ok(a * b)),
    ["divf"] "aa*" => |m, a| {
        decimal(m, a, |a, b| if b.is_zero() { Err(by_zero()) } else { Ok((a / b).with_scale_round(16, RoundingMode::HalfUp)) })
    },
];

pub(super) fn to_int(value: &Value) -> i64 {
    match value {
        Value::Int(number, _) => *number,
        // What does not fit becomes the least integer on amd64.
        Value::Float(number) => {
            if number.abs() < -(i64::MIN as f64) {
                *number as i64
            } else {
                i64::MIN
            }
        }
        Value::Bool(value) => (*value).into(),
        Value::String(text) => {
            let text = text.lossy();
            let whole =
                text.rsplit_once('.').filter(|(_, zeros)| !zeros.is_empty() && zeros.bytes().all(|b| b == b'0'));
            number::parse_prefixed(whole.map_or(&text, |(whole, _)| whole)).and_then(|n| n.try_into().ok()).unwrap_or(0)
        }
        _ => 0,
    }
}

fn to_float(value: &Value) -> f64 {
    match value {
        Value::Float(number) => *number,
        Value::String(text) => number::parse_float(&text.lossy()).unwrap_or(0.0),
        _ => to_int(value) as f64,
    }
}

/// A decimal integer, or the nearest that fits.
pub(super) fn atoi(text: &str) -> i64 {
    text.parse().unwrap_or_else(|error: std::num::ParseIntError| match error.kind() {
        std::num::IntErrorKind::PosOverflow => i64::MAX,
        std::num::IntErrorKind::NegOverflow => i64::MIN,
        _ => 0,
    })
}

fn by_zero() -> Error {
    Error::new("division by zero")
}

fn whole(values: &[Value], combine: fn(i64, i64) -> i64) -> Value {
    Value::int64(values.iter().map(to_int).reduce(combine).unwrap_or(0))
}

type Combine = fn(BigDecimal, BigDecimal) -> Result<BigDecimal>;

fn decimal(machine: &mut Machine<'_>, values: &[Value], combine: Combine) -> Result<Value> {
    machine.budget.step(50 * values.len() * values.len())?;
    let exact = |value| format!("{:e}", to_float(value)).parse().map_err(|_| Error::new("a number is infinite or NaN"));
    let result = values.iter().map(exact).reduce(|a, b| combine(a?, b?)).transpose()?.unwrap_or_default();
    let (digits, scale) = result.as_bigint_and_exponent();
    Ok(format!("{digits}e{}", -scale).parse::<f64>().unwrap_or_default().into())
}
