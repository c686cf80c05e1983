//! `toYamlPretty`: lists are indented, no line is folded, and a float stays one.

use capstan_template::{Str, Value, go::number::format_float};
use capstan_yaml::{Document, Node, Style, sort_by_key, string_style};

/// A value that has been weighed as YAML, without the last line break.
pub(super) fn write(value: &Value) -> String {
    let mut out = String::new();
    node(&mut out, value, if children(value).is_empty() { 2 } else { 0 });
    out.pop();
    out
}

/// The items of a list or the entries of a mapping, in the order in which they are printed.
fn children(value: &Value) -> Vec<(Option<String>, Value)> {
    match value {
        Value::List(list) => list.iter().map(|item| (None, item.clone())).collect(),
        Value::Bytes(bytes) => bytes.iter().map(|byte| (None, Value::int((*byte).into()))).collect(),
        Value::Map(map) => {
            let entries: Vec<_> =
                map.entries().iter().map(|(key, item)| (key.lossy().into_owned(), item.clone())).collect();
            let mut sorted: Vec<_> = entries.iter().collect();
            sort_by_key(&mut sorted, |(key, _)| key);
            sorted.into_iter().map(|(key, item)| (Some(key.clone()), item.clone())).collect()
        }
        Value::Object(object) if object.json_text().is_none() => {
            let exported = object.fields().into_iter().filter(|(name, _)| name.starts_with(char::is_uppercase));
            exported.map(|(name, item)| (Some(name.to_lowercase()), item)).collect()
        }
        _ => Vec::new(),
    }
}

/// Prints from the current column. Further lines start at `indent`.
fn node(out: &mut String, value: &Value, indent: usize) {
    let all = children(value);
    if all.is_empty() {
        return out.push_str(&leaf(value, indent));
    }
    for (index, (key, item)) in all.iter().enumerate() {
        out.push_str(&" ".repeat(if index == 0 { 0 } else { indent }));
        let is_block = item.is_true() && (matches!(item.kind(), "map" | "slice") || !children(item).is_empty());
        match key.as_deref().map(|key| (string(&key.into(), indent + 2), key)) {
            None => out.push_str("- "),
            Some((text, key)) if key.len() > 128 || key.contains('\n') => {
                out.extend(["? ", &text, &" ".repeat(indent), ": "])
            }
            Some((text, _)) if is_block => out.extend([text.trim_end(), ":\n", &" ".repeat(indent + 2)]),
            Some((text, _)) => out.extend([text.trim_end(), ": "]),
        }
        node(out, item, indent + 2);
    }
}

fn leaf(value: &Value, indent: usize) -> String {
    let text = match value {
        Value::String(text) => return string(text, indent),
        Value::Bool(value) => value.to_string(),
        Value::Int(number, _) => number.to_string(),
        Value::Float(number) => {
            format_float(*number, b'g', None).replace("+Inf", ".inf").replace("Inf", ".inf").replace("NaN", ".nan")
        }
        Value::List(_) | Value::Bytes(_) => "[]".into(),
        Value::Map(_) => "{}".into(),
        Value::Object(object) => object.json_text().unwrap_or_else(|| "{}".into()),
        Value::Nil | Value::Missing => "null".into(),
    };
    text + "\n"
}

fn string(text: &Str, indent: usize) -> String {
    let text = text.lossy();
    let style = if text.contains('\n') { Style::Literal } else { string_style(&text) };
    let printed = Document::from(Node { style, ..Node::string(&*text) }).to_yaml();
    let margin = " ".repeat(indent - 2);
    let lines = printed.split_inclusive('\n').enumerate();
    lines.flat_map(|(index, line)| [if index == 0 || line == "\n" { "" } else { &margin }, line]).collect()
}
