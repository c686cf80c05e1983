//! `toYaml` and `fromYaml`, which both go by way of JSON.

use base64::{Engine, prelude::BASE64_STANDARD};
use capstan_template::{Str, Value, go::json};
use capstan_yaml::{Dialect, Entry, Limits, Node, Tag, Text, format_float, parse_first};

use crate::values::tree;

/// A value that has been weighed as YAML, without the last line break. `None` if Helm could not print it.
pub(crate) fn write(value: &Value) -> Option<String> {
    let mut unusual = false;
    let mut node = to_node(value, &mut unusual)?;
    if unusual {
        node.settle().ok()?;
    }
    let mut text = node.to_yaml();
    text.pop();
    Some(text)
}

pub(super) fn read(text: &[u8]) -> Result<Value, String> {
    let parsed = capstan_yaml::decode(text).and_then(|text| parse_first(&text, Dialect::Kubectl, &Limits::default()));
    parsed.map(|node| tree::to_value(&node)).map_err(|error| format!("error converting YAML to JSON: yaml: {error}"))
}

/// Sets `unusual` if a string has a character that may not survive the way through JSON.
fn to_node(value: &Value, unusual: &mut bool) -> Option<Node> {
    let mut mapping = |entries: &[(Str, Value)]| {
        let entry = |(key, value): &(Str, Value)| Some(Entry::new(text(key), to_node(value, unusual)?));
        entries.iter().map(entry).collect::<Option<_>>().map(Node::map)
    };
    Some(match value {
        Value::Bool(value) => Node::scalar(if *value { "true" } else { "false" }, Tag::Bool),
        Value::Int(number, _) => Node::scalar(number.to_string(), Tag::Int),
        Value::Float(number) if !number.is_finite() => return None,
        Value::Float(number) if number.fract() == 0.0 && (i64::MIN as f64..u64::MAX as f64).contains(number) => {
            Node::scalar((number + 0.0).to_string(), Tag::Int)
        }
        Value::Float(number) => Node::scalar(format_float(*number), Tag::Float),
        Value::Bytes(bytes) => Node::string(BASE64_STANDARD.encode(bytes)),
        Value::Map(map) if !map.of.nil => mapping(&map.entries())?,
        Value::Object(object) => object.json_text().map(Node::string).or_else(|| mapping(&json::fields(&**object)))?,
        Value::List(list) if !list.of.nil => {
            Node::seq(list.iter().map(|item| to_node(item, unusual)).collect::<Option<_>>()?)
        }
        Value::String(string) => {
            *unusual |= string.iter().fold(false, |found, byte| found | (*byte >= 0x7f));
            Node::string(text(string))
        }
        _ => Node::null(),
    })
}

/// Each byte that is not UTF-8 becomes U+FFFD.
fn text(bytes: &[u8]) -> Text {
    std::str::from_utf8(bytes).map(Text::from).unwrap_or_else(|_| {
        let chunks = bytes.utf8_chunks();
        chunks.flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().map(|_| '\u{fffd}'))).collect()
    })
}
