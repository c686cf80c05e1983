//! Conversions between settled trees and JSON.

use compact_str::ToCompactString;
use serde::{Serialize, Serializer};
use serde_json::{Number, Value};

use crate::{Content, Entry, Node, Tag, scalar::json_number};

impl Node {
    /// The [settled](Node::settle) tree as compact JSON, with keys in the order written.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }

    /// The [settled](Node::settle) tree as a JSON value.
    pub fn to_value(&self) -> Value {
        serde_json::to_value(self).expect("every key is a string")
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.content {
            Content::Seq(items) => serializer.collect_seq(items.iter()),
            Content::Map(entries) => serializer.collect_map(entries.iter().map(|e| (e.key.as_str(), &e.value))),
            Content::Scalar(text) => match self.tag {
                Tag::Null => serializer.serialize_unit(),
                Tag::Bool => serializer.serialize_bool(text == "true"),
                Tag::Int | Tag::Float => match text.parse::<Number>() {
                    Ok(number) => number.serialize(serializer),
                    Err(_) => serializer.serialize_str(text),
                },
                _ => serializer.serialize_str(text),
            },
        }
    }
}

impl From<&Value> for Node {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::null(),
            Value::Bool(value) => Self::scalar(value.to_compact_string(), Tag::Bool),
            Value::Number(number) => {
                let float = number.as_f64().filter(|_| number.is_f64());
                let (text, tag) = float.map_or_else(|| (number.to_compact_string(), Tag::Int), json_number);
                Self::scalar(text, tag)
            }
            Value::String(text) => Self::string(text),
            Value::Array(items) => Self::seq(items.iter().map(Self::from).collect()),
            Value::Object(fields) => {
                Self::map(fields.iter().map(|(key, value)| Entry::new(key, value.into())).collect())
            }
        }
    }
}
