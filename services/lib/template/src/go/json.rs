//! JSON as Go's `encoding/json` writes and reads it.

use std::{fmt, io::Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::{Error, Map, Object, Result, Str, Value};

/// How JSON is laid out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// On one line, with `<`, `>` and `&` escaped.
    Compact,
    /// The same, but indented by two.
    Indented,
    /// On one line, with those three as they are.
    Raw,
}

/// `value`, which must have been [weighed](crate::limits::Budget::weigh), as JSON.
pub fn write(value: &Value, layout: Layout) -> Result<Vec<u8>> {
    let mut writer = Writer { out: Vec::with_capacity(128), layout };
    writer.value(value, 0).map(|()| writer.out)
}

/// The fields that a struct has in JSON, in order.
pub fn fields(object: &dyn Object) -> Vec<(Str, Value)> {
    let exported = object.fields().into_iter().filter(|(name, _)| name.starts_with(char::is_uppercase));
    exported.map(|(name, value)| (object.json_name(name).into(), value)).collect()
}

struct Writer {
    out: Vec<u8>,
    layout: Layout,
}

impl Writer {
    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        match value {
            Value::Bool(value) => drop(write!(self.out, "{value}")),
            Value::Int(value, _) => drop(write!(self.out, "{value}")),
            Value::Float(value) if !value.is_finite() => return Err(Error::new("JSON has no infinity or NaN")),
            Value::Float(value) if *value == 0.0 || (1e-6..1e21).contains(&value.abs()) => {
                drop(write!(self.out, "{value}"))
            }
            Value::Float(value) => {
                self.out.extend(super::number::format_float(*value, b'e', None).replace("e-0", "e-").bytes())
            }
            Value::String(text) => self.string(text),
            Value::Bytes(bytes) => self.string(BASE64_STANDARD.encode(bytes).as_bytes()),
            Value::List(list) if !list.of.nil => self.children(b"[]", list.iter().map(|item| (None, item)), depth)?,
            Value::Map(map) if !map.of.nil => self.entries(&map.entries(), depth)?,
            Value::Object(object) => match object.json_text() {
                Some(text) => self.string(text.as_bytes()),
                None => self.entries(&fields(&**object), depth)?,
            },
            _ => self.out.extend_from_slice(b"null"),
        }
        Ok(())
    }

    fn entries(&mut self, entries: &[(Str, Value)], depth: usize) -> Result<()> {
        self.children(b"{}", entries.iter().map(|(key, item)| (Some(key), item)), depth)
    }

    fn children<'a>(
        &mut self,
        [open, close]: &[u8; 2],
        children: impl Iterator<Item = (Option<&'a Str>, &'a Value)>,
        depth: usize,
    ) -> Result<()> {
        self.out.push(*open);
        let mut any = false;
        for (key, child) in children {
            self.out.extend(std::mem::replace(&mut any, true).then_some(b','));
            self.new_line(depth + 1);
            if let Some(key) = key {
                self.string(key);
                self.out.extend_from_slice(if self.layout == Layout::Indented { b": " } else { b":" });
            }
            self.value(child, depth + 1)?;
        }
        if any {
            self.new_line(depth);
        }
        self.out.push(*close);
        Ok(())
    }

    fn new_line(&mut self, depth: usize) {
        if self.layout == Layout::Indented {
            self.out.push(b'\n');
            self.out.resize(self.out.len() + 2 * depth, b' ');
        }
    }

    fn string(&mut self, text: &[u8]) {
        capstan_go::json::string(&mut self.out, text, self.layout == Layout::Raw);
    }
}

/// The value of a JSON text, in which every number is a float, or else what Go says is wrong with it.
pub fn read(text: &[u8]) -> Result<Value, String> {
    let text = bstr::ByteSlice::to_str_lossy(text);
    serde_json::from_str::<Decoded<false>>(&text).map(|decoded| decoded.0).map_err(|error| {
        let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
        let culprit = line.as_bytes().get(error.column().saturating_sub(1)).copied().unwrap_or(b'\n');
        let mut quoted = Vec::new();
        super::quote::write(&mut quoted, char::from(culprit).to_string().as_bytes(), b'\'', false);
        let context = match error.to_string() {
            _ if error.is_eof() => return "unexpected end of JSON input".into(),
            why if why.starts_with("key must") || (why.starts_with("trailing comma") && culprit == b'}') => {
                "looking for beginning of object key string"
            }
            why if why.starts_with("trailing characters") => "after top-level value",
            why if why.starts_with("expected `:`") => "after object key",
            why if why.starts_with("expected `,` or `}`") => "after object key:value pair",
            why if why.starts_with("expected `,` or `]`") => "after array element",
            _ => "looking for beginning of value",
        };
        format!("invalid character {} {context}", String::from_utf8_lossy(&quoted))
    })
}

/// A value as Go decodes it. With `WHOLE`, a whole number is an `int64`, as it is in an object of Kubernetes.
pub struct Decoded<const WHOLE: bool>(pub Value);

impl<'de, const WHOLE: bool> Deserialize<'de> for Decoded<WHOLE> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(Value::Nil)).map(Self)
    }
}

impl<'de, const WHOLE: bool> Visitor<'de> for Decoded<WHOLE> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Nil)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(if WHOLE { Value::int64(value) } else { Value::Float(value as f64) })
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(i64::try_from(value).ok().filter(|_| WHOLE).map_or(Value::Float(value as f64), Value::int64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Self(item)) = access.next_element()? {
            items.push(item);
        }
        Ok(Value::list(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((Self(key), Self(item))) = access.next_entry()? {
            entries.push((key.text().clone(), item));
        }
        Ok(Map::new(entries).into())
    }
}
