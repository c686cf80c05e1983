//! Comparisons, which refuse values of different kinds: an int is not even unequal to a float.

use crate::{Error, Function, Result, Value, function};

pub(super) const TABLE: &[Function] = &[
    function("eq", "aaa*", |_, a| {
        let decided = a[1..].iter().map(|other| equal(&a[0], other)).find(|outcome| !matches!(outcome, Ok(false)));
        decided.unwrap_or(Ok(false)).map(Value::Bool)
    }),
    function("ne", "aa", |_, a| Ok((!equal(&a[0], &a[1])?).into())),
    function("lt", "aa", |_, a| Ok(less(&a[0], &a[1])?.into())),
    function("le", "aa", |_, a| Ok((less(&a[0], &a[1])? || equal(&a[0], &a[1])?).into())),
    function("gt", "aa", |_, a| Ok((!(less(&a[0], &a[1])? || equal(&a[0], &a[1])?)).into())),
    function("ge", "aa", |_, a| Ok((!less(&a[0], &a[1])?).into())),
];

fn equal(a: &Value, b: &Value) -> Result<bool> {
    let is_nil = |value: &Value| match value {
        Value::List(list) => list.of.nil,
        Value::Map(map) => map.of.nil,
        _ => value.is_nil(),
    };
    match (a, b) {
        (Value::String(a), Value::String(b)) => Ok(a == b),
        (Value::Bool(a), Value::Bool(b)) => Ok(a == b),
        (Value::Int(a, _), Value::Int(b, _)) => Ok(a == b),
        (Value::Float(a), Value::Float(b)) => Ok(a == b),
        (Value::Object(x), Value::Object(y)) if a.kind() == "ptr" => Ok(std::rc::Rc::ptr_eq(x, y)),
        (Value::Object(_), Value::Object(_)) => Ok(a.deep_equal(b)),
        _ if a.is_nil() || b.is_nil() || (a.kind() == b.kind() && (is_nil(a) || is_nil(b))) => {
            Ok(is_nil(a) && is_nil(b))
        }
        _ => Err(incomparable(a, b)),
    }
}

fn less(a: &Value, b: &Value) -> Result<bool> {
    match (a, b) {
        (Value::String(a), Value::String(b)) => Ok(a < b),
        (Value::Int(a, _), Value::Int(b, _)) => Ok(a < b),
        (Value::Float(a), Value::Float(b)) => Ok(a < b),
        _ => Err(incomparable(a, b)),
    }
}

fn incomparable(a: &Value, b: &Value) -> Error {
    Error::new(format!("cannot compare {} with {}", a.type_name(), b.type_name()))
}
