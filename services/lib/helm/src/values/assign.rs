//! The syntax of `helm --set`. Errors name keys, but never a value, which may be a password.

use capstan_template::{Map, Value, go::json::Decoded};

use crate::{Error, Result};

const DEPTH: usize = 32;
const LAST_INDEX: usize = 65536;
/// The items that all indexes of one text may bring about.
const MOST_ITEMS: usize = 1 << 20;

/// How the text after `=` is read.
#[derive(Clone, Copy)]
pub enum Assignment<'a> {
    /// As a boolean, null or an integer if it looks like one, and else as a string.
    Typed,
    /// As a string.
    String,
    /// As JSON.
    Json,
    /// There is no `=`: the text is one key, and this is its value.
    Literal(&'a [u8]),
}

enum Step {
    Key(String),
    Index(usize),
}

pub(super) fn assign(values: &Map, text: &str, how: Assignment<'_>) -> Result<()> {
    let (mut reader, mut items) = (Reader { rest: text, how }, 0);
    while !reader.rest.is_empty() {
        let path = reader.path()?;
        let name = path.iter().filter_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None });
        let name = name.collect::<Vec<_>>().join(".");
        items += path.iter().map(|step| if let Step::Index(index) = step { *index } else { 0 }).sum::<usize>();
        if items > MOST_ITEMS {
            return Err(Error::limit(format!("the indexes make lists of more than {MOST_ITEMS} items")));
        }
        let value =
            reader.value().ok_or_else(|| Error::new(format!("the value of {name} is not closed, or is not JSON")))?;
        put(Some(values.clone().into()), &path, value)
            .ok_or_else(|| Error::new(format!("{name} leads through a value that is of another kind")))?;
    }
    Ok(())
}

/// `old` with `value` at the end of `path`.
fn put(old: Option<Value>, path: &[Step], value: Value) -> Option<Value> {
    let Some((step, rest)) = path.split_first() else { return Some(value) };
    match (step, old) {
        (Step::Key(key), old) => {
            let map = old.map_or_else(|| Some(Map::default()), |old| old.as_map().cloned())?;
            let new = put(map.get(key), rest, value)?;
            if !key.is_empty() {
                map.insert(key.as_str(), new);
            }
            Some(map.into())
        }
        (Step::Index(index), old @ (None | Some(Value::List(_)))) => {
            let mut items = if let Some(Value::List(list)) = old { list.to_vec() } else { Vec::new() };
            items.resize(items.len().max(index + 1), Value::Nil);
            let wants_map = matches!(rest.first(), Some(Step::Key(_)));
            let item = Some(items[*index].clone())
                .filter(|item| if wants_map { item.as_map().is_some() } else { !item.is_nil() });
            items[*index] = put(item, rest, value)?;
            Some(Value::list(items))
        }
        _ => None,
    }
}

struct Reader<'a> {
    rest: &'a str,
    how: Assignment<'a>,
}

impl Reader<'_> {
    /// Reads past the first of `stops` that has no backslash before it.
    fn until(&mut self, stops: &[char]) -> (String, Option<char>) {
        let (mut text, mut chars) = (String::new(), self.rest.chars());
        let stop = loop {
            match chars.next() {
                Some('\\') => text.extend(chars.next()),
                Some(c) if !stops.contains(&c) => text.push(c),
                stop => break stop,
            }
        };
        self.rest = chars.as_str();
        (text, stop)
    }

    fn path(&mut self) -> Result<Vec<Step>> {
        const STOPS: &[char] = &['=', '[', ',', '.'];
        let (mut path, mut after_index) = (Vec::new(), false);
        while path.len() < DEPTH {
            let (key, stop) = self.until(STOPS);
            if !after_index {
                path.push(Step::Key(key));
            } else if !key.is_empty() {
                return Err(Error::new("only `.`, `[` or `=` can follow an index"));
            }
            after_index = stop == Some('[');
            match stop {
                Some('=') => return Ok(path),
                None if matches!(self.how, Assignment::Literal(_)) => return Ok(path),
                Some('.') => {}
                Some('[') => {
                    let index = self.until(&[']']).0.parse().ok().filter(|index| *index <= LAST_INDEX);
                    path.push(Step::Index(
                        index.ok_or_else(|| Error::new(format!("an index must be from 0 to {LAST_INDEX}")))?,
                    ));
                }
                _ => return Err(Error::new("expected KEY=VALUE; a comma in a value needs a backslash before it")),
            }
        }
        Err(Error::limit(format!("a key has more than {DEPTH} parts")))
    }

    fn value(&mut self) -> Option<Value> {
        match (self.how, self.rest.strip_prefix('{')) {
            (Assignment::Literal(content), _) => self.rest.is_empty().then(|| content.into()),
            (Assignment::Json, _) => {
                let mut value = Value::Nil;
                if self.rest.trim_start().starts_with(|c| c != ',') {
                    let mut stream = serde_json::Deserializer::from_str(self.rest).into_iter::<Decoded<false>>();
                    value = stream.next()?.ok()?.0;
                    self.rest = &self.rest[stream.byte_offset()..];
                }
                self.rest = self.rest.trim_start();
                self.rest = self.rest.strip_prefix(',').unwrap_or(self.rest);
                Some(value)
            }
            (_, Some(inside)) => {
                let mut items = Vec::new();
                self.rest = inside;
                loop {
                    let (text, stop) = self.until(&[',', '}']);
                    items.push(self.scalar(text));
                    if stop? == '}' {
                        self.rest = self.rest.strip_prefix(',').unwrap_or(self.rest);
                        return Some(Value::list(items));
                    }
                }
            }
            (_, None) => {
                let (text, _) = self.until(&[',']);
                Some(self.scalar(text))
            }
        }
    }

    fn scalar(&self, text: String) -> Value {
        match text.to_ascii_lowercase().as_str() {
            _ if matches!(self.how, Assignment::String) => text.into(),
            "true" => true.into(),
            "false" => false.into(),
            "null" => Value::Nil,
            digits => digits
                .parse()
                .ok()
                .filter(|_| digits == "0" || !digits.starts_with('0'))
                .map_or(text.into(), Value::int64),
        }
    }
}
