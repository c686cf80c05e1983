//! `toToml` and `fromToml`.

use std::fmt::Write;

use capstan_template::{
    Map, Str, Value,
    go::{json, number::format_float},
};

type Written = Result<(), &'static str>;

pub(super) fn read(text: &[u8]) -> Result<Value, String> {
    let table: toml::Table =
        String::from_utf8_lossy(text).parse().map_err(|error: toml::de::Error| format!("toml: {}", error.message()))?;
    Ok(from_toml(&toml::Value::Table(table)))
}

fn from_toml(value: &toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.as_str().into(),
        toml::Value::Integer(number) => Value::int64(*number),
        toml::Value::Float(number) => (*number).into(),
        toml::Value::Boolean(value) => (*value).into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => Value::list(items.iter().map(from_toml)),
        toml::Value::Table(table) => {
            Map::new(table.iter().map(|(key, item)| (key.as_str().into(), from_toml(item))).collect()).into()
        }
    }
}

/// A value that has been weighed, as TOML.
pub(super) fn write(value: &Value) -> Result<String, &'static str> {
    let mut out = String::new();
    match value {
        _ if value.is_nil() => Err("toml: nil has no form"),
        Value::List(_) if is_table(value)? => Err("toml: top-level values must be Go maps or structs"),
        _ if is_table(value)? => table(&mut out, &mut Vec::new(), value),
        _ => inline(&mut out, value),
    }
    .map(|()| out)
}

fn is_nil(value: &Value) -> bool {
    value.is_nil() || matches!(value, Value::List(list) if list.of.nil) || value.as_map().is_some_and(|map| map.of.nil)
}

/// Whether it is a table, or a list of them.
fn is_table(value: &Value) -> Result<bool, &'static str> {
    match value {
        Value::List(list) if list.iter().any(is_nil) => Err("toml: cannot encode array with nil element"),
        Value::List(list) => Ok(!list.is_empty() && list.iter().all(|item| item.as_map().is_some())),
        Value::Object(object) => Ok(object.json_text().is_none()),
        _ => Ok(value.as_map().is_some()),
    }
}

/// The entries that are not nil, each with whether it is a table. Those come last.
fn entries(value: &Value) -> Result<Vec<(bool, Str, Value)>, &'static str> {
    let all = match value {
        Value::Object(object) => json::fields(&**object),
        _ => value.as_map().map(|map| map.entries().to_vec()).unwrap_or_default(),
    };
    let all = all.into_iter().filter(|(_, item)| !is_nil(item)).map(|(key, item)| Ok((is_table(&item)?, key, item)));
    let mut all = all.collect::<Result<Vec<_>, &str>>()?;
    all.sort_by_key(|(is_table, ..)| *is_table);
    Ok(all)
}

fn table(out: &mut String, path: &mut Vec<String>, value: &Value) -> Written {
    let margin = "  ".repeat(path.len());
    for (is_table, name, item) in entries(value)? {
        path.push(key(&name));
        match &item {
            _ if !is_table => {
                let _ = write!(out, "{margin}{} = ", key(&name));
                inline(out, &item)?;
                out.push('\n');
            }
            Value::List(list) => {
                for each in list.iter() {
                    let _ = writeln!(out, "{}{margin}[[{}]]", if out.is_empty() { "" } else { "\n" }, path.join("."));
                    table(out, path, each)?;
                }
            }
            _ => {
                let _ = writeln!(
                    out,
                    "{}{margin}[{}]",
                    if out.is_empty() || path.len() > 1 { "" } else { "\n" },
                    path.join(".")
                );
                table(out, path, &item)?;
            }
        }
        path.pop();
        capstan_template::limits::fits(out.len()).map_err(|_| "toml: the text is too large")?;
    }
    Ok(())
}

fn inline(out: &mut String, value: &Value) -> Written {
    match value {
        Value::String(text) => out.push_str(&quoted(text)),
        Value::Float(number) => {
            let text = format_float(*number, b'g', None).to_lowercase().replace("+inf", "inf");
            out.extend([&*text, if text.contains(['.', 'e', 'n']) { "" } else { ".0" }]);
        }
        Value::List(list) => {
            is_table(value)?;
            out.push('[');
            for (index, item) in list.iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                inline(out, item)?;
            }
            out.push(']');
        }
        Value::Object(object) if let Some(text) = object.json_text() => out.push_str(&quoted(&text.into())),
        Value::Map(_) | Value::Object(_) => {
            out.push('{');
            for (index, (_, name, item)) in entries(value)?.iter().enumerate() {
                let _ = write!(out, "{}{} = ", if index > 0 { ", " } else { "" }, key(name));
                inline(out, item)?;
            }
            out.push('}');
        }
        _ => out.push_str(&capstan_template::go::fmt::to_text(value).lossy()),
    }
    Ok(())
}

fn key(name: &Str) -> String {
    let is_bare = !name.is_empty() && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte));
    if is_bare { name.lossy().into() } else { quoted(name) }
}

/// The escapes are those of JSON, and one for DEL.
fn quoted(text: &Str) -> String {
    serde_json::Value::from(text.lossy()).to_string().replace('\x7f', "\\u007f")
}
