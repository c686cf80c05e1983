//! The functions of `text/template` itself, but for comparisons.

use std::fmt::Write;

use bstr::ByteSlice;

use super::weigh_all;
use crate::{
    Error, Function, Integer, Machine, Result, Value, function,
    go::{fmt, printf::sprintf, unicode::is_print, url::escape_query},
};

pub(super) const TABLE: &[Function] = &[
    // The machine runs these two itself, since they do not evaluate all their arguments.
    function("and", "aa*", |_, _| Ok(Value::Nil)),
    function("or", "aa*", |_, _| Ok(Value::Nil)),
    function("not", "a", |_, a| Ok((!a[0].is_true()).into())),
    function("call", "aa*", |_, a| Err(Error::new(format!("a {} is not a function", a[0].type_name())))),
    function("len", "a", |_, a| length(&a[0])),
    function("index", "aa*", |_, a| match &a[0] {
        Value::Nil => Err(Error::new("nil has no items")),
        first => a[1..].iter().try_fold(first.clone(), |value, key| index(&value, key)),
    }),
    function("print", "a*", |m, a| print(m, a).map(Value::from)),
    function("println", "a*", |m, a| {
        weigh_all(m, a)?;
        Ok(sprintf((vec!["%v"; a.len()].join(" ") + "\n").as_bytes(), a).into())
    }),
    function("printf", "sa*", |m, a| weigh_all(m, &a[1..]).map(|()| sprintf(a[0].text(), &a[1..]).into())),
    function("urlquery", "a*", |m, a| Ok(escape_query(&escaped_text(m, a)?).into())),
    function("html", "a*", |m, a| Ok(escape(&escaped_text(m, a)?, html).into())),
    function("js", "a*", |m, a| Ok(escape(&escaped_text(m, a)?, js).into())),
];

fn length(value: &Value) -> Result<Value> {
    let length = match value {
        Value::String(text) | Value::Bytes(text) => text.len(),
        Value::List(list) => list.len(),
        Value::Map(map) => map.len(),
        _ => return Err(Error::new(format!("a {} has no length", value.type_name()))),
    };
    Ok(Value::int(length as i64))
}

fn index(value: &Value, key: &Value) -> Result<Value> {
    let place = usize::try_from(key.integer()).unwrap_or(usize::MAX);
    let item = match (value, key) {
        (Value::Map(map), Value::String(key)) => Some(map.get(key).unwrap_or_else(map.of.zero)),
        (Value::List(list), Value::Int(..)) => list.get(place).cloned(),
        (Value::String(text) | Value::Bytes(text), Value::Int(..)) => {
            text.get(place).map(|byte| Value::Int((*byte).into(), Integer::Uint8))
        }
        _ => return Err(Error::new(format!("a {} cannot be indexed by a {}", value.type_name(), key.type_name()))),
    };
    item.ok_or_else(|| Error::with_text("the index is out of range", key.integer()))
}

/// `fmt.Sprint`, which puts a space between two values if neither is a string.
fn print(machine: &mut Machine<'_>, values: &[Value]) -> Result<Vec<u8>> {
    weigh_all(machine, values)?;
    let (mut out, mut after_string) = (Vec::with_capacity(64), true);
    for value in values {
        let is_string = matches!(value, Value::String(_));
        out.extend((!is_string && !after_string).then_some(b' '));
        fmt::write(&mut out, value);
        after_string = is_string;
    }
    Ok(out)
}

fn escaped_text(machine: &mut Machine<'_>, values: &[Value]) -> Result<Vec<u8>> {
    let shown = |value: &Value| if value.is_nil() { "<no value>".into() } else { value.clone() };
    print(machine, &values.iter().map(shown).collect::<Vec<_>>())
}

/// `text`, with each character that `replace` writes something for replaced by that.
fn escape(text: &[u8], replace: fn(&mut String, char) -> std::fmt::Result) -> Vec<u8> {
    let (mut out, mut replacement) = (Vec::with_capacity(text.len()), String::new());
    for (start, end, c) in text.char_indices() {
        replacement.clear();
        let _ = replace(&mut replacement, c);
        out.extend_from_slice(if replacement.is_empty() { &text[start..end] } else { replacement.as_bytes() });
    }
    out
}

fn html(out: &mut String, c: char) -> std::fmt::Result {
    match c {
        '\0' => out.write_char(char::REPLACEMENT_CHARACTER),
        '"' | '\'' => write!(out, "&#{};", u32::from(c)),
        '&' => out.write_str("&amp;"),
        '<' => out.write_str("&lt;"),
        '>' => out.write_str("&gt;"),
        _ => Ok(()),
    }
}

fn js(out: &mut String, c: char) -> std::fmt::Result {
    match c {
        '\\' | '\'' | '"' => write!(out, "\\{c}"),
        _ if "<>&=".contains(c) || (c != '\x7f' && !is_print(c)) => write!(out, "\\u{:04X}", u32::from(c)),
        _ => Ok(()),
    }
}
