//! Paths to fields, as people write and read them.

use std::{borrow::Cow, fmt, str::FromStr};

use itertools::Itertools;
use serde_json::{Map, Value};

/// One step of a [`Path`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    /// A key of a map. On a list, digits stand for a position, as in a JSON pointer.
    Field(String),
    /// The list item whose fields have these values: `[name=web]`.
    Item(Vec<(String, String)>),
    /// The item of a list of scalars that has this value: `[=value]`.
    Scalar(String),
    /// The list item at a position: `[0]`.
    Index(usize),
    /// Every item or key: `[*]`.
    Any,
}

/// A field of an object: `spec.containers[name=web].image`, `metadata.labels["a.b/c"]`, or a JSON pointer.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(pub Vec<Segment>);

/// A scalar as it is written in a segment.
pub(crate) fn key_text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

/// The protocol of a port that names none.
pub(crate) const DEFAULT_PROTOCOL: &str = "TCP";

/// Whether an item is a port that a name without a protocol fits only for lack of a better.
pub(crate) fn has_other_protocol(item: &Value) -> bool {
    item["protocol"].as_str().is_some_and(|protocol| !["", DEFAULT_PROTOCOL].contains(&protocol))
}

impl Segment {
    /// The segment that names `item` by these key fields.
    pub fn keyed(item: &Value, keys: &[impl AsRef<str>]) -> Self {
        let pair = |key: &str| Some((key.to_owned(), key_text(item.get(key)?).into_owned()));
        Self::Item(keys.iter().filter_map(|key| pair(key.as_ref())).collect())
    }

    /// The position of the item that this segment names. A manifest may leave out a key that has a default, such as
    /// a port's protocol, so an item that lacks a key matches if no item has them all, and a name that lacks one
    /// means the item with the default first.
    pub(crate) fn position(&self, list: &[Value]) -> Option<usize> {
        match self {
            Self::Field(digits) => digits.parse().ok().filter(|index| *index < list.len()),
            Self::Index(index) => Some(*index).filter(|index| *index < list.len()),
            Self::Scalar(text) => list.iter().position(|item| key_text(item) == *text),
            Self::Item(keys) => {
                let has = |item: &Value, (key, text): &(String, String)| item.get(key).map(|v| key_text(v) == *text);
                let fitting = list.iter().positions(|item| keys.iter().all(|key| has(item, key) == Some(true)));
                fitting.find_or_first(|index| !has_other_protocol(&list[*index])).or_else(|| {
                    let is_implied = |(key, text): &(String, String)| key != "protocol" || text == DEFAULT_PROTOCOL;
                    list.iter().position(|item| {
                        keys.iter().any(|key| has(item, key) == Some(true))
                            && keys.iter().all(|key| has(item, key).unwrap_or(is_implied(key)))
                    })
                })
            }
            Self::Any => None,
        }
    }

    pub(crate) fn get<'a>(&self, parent: &'a Value) -> Option<&'a Value> {
        match (self, parent) {
            (Self::Field(key), Value::Object(map)) => map.get(key),
            (_, Value::Array(list)) => list.get(self.position(list)?),
            _ => None,
        }
    }

    fn get_mut<'a>(&self, parent: &'a mut Value) -> Option<&'a mut Value> {
        match (self, parent) {
            (Self::Field(key), Value::Object(map)) => map.get_mut(key),
            (_, Value::Array(list)) => self.position(list).map(|index| &mut list[index]),
            _ => None,
        }
    }
}

impl Path {
    /// A path through maps alone.
    pub fn fields<'a>(keys: impl IntoIterator<Item = &'a str>) -> Self {
        Self(keys.into_iter().map(|key| Segment::Field(key.into())).collect())
    }

    /// This path, one step longer.
    pub fn join(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    /// The path of what holds the field.
    pub fn parent(&self) -> Self {
        Self(self.0[..self.0.len().saturating_sub(1)].to_vec())
    }

    /// Whether this path is `other` or lies under it.
    pub fn starts_with(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }

    /// Whether the path ends at an item of a list.
    pub fn names_an_item(&self) -> bool {
        !matches!(self.0.last(), Some(Segment::Field(_)))
    }

    /// The value at this path.
    pub fn get<'a>(&self, object: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(object, |value, segment| segment.get(value))
    }

    /// The value at this path, to change.
    pub fn get_mut<'a>(&self, object: &'a mut Value) -> Option<&'a mut Value> {
        self.0.iter().try_fold(object, |value, segment| segment.get_mut(value))
    }

    /// Removes the value at this path, and returns it.
    pub fn remove(&self, object: &mut Value) -> Option<Value> {
        let (last, parents) = self.0.split_last()?;
        match (last, parents.iter().try_fold(object, |value, segment| segment.get_mut(value))?) {
            (Segment::Field(key), Value::Object(map)) => map.remove(key),
            (_, Value::Array(list)) => last.position(list).map(|index| list.remove(index)),
            _ => None,
        }
    }

    /// Sets the value at this path. Missing maps are made, and a missing last item is appended; a missing item on
    /// the way means that the path does not apply, and nothing is set.
    pub fn set(&self, object: &mut Value, value: Value) {
        fn set(segments: &[Segment], target: &mut Value, value: Value) {
            let Some((segment, rest)) = segments.split_first() else { return *target = value };
            if let Some(child) = segment.get_mut(target).filter(|child| !child.is_null()) {
                return set(rest, child, value);
            }
            let wrap = |inner: Value, segment: &Segment| match segment {
                Segment::Field(key) => Some(Map::from_iter([(key.clone(), inner)]).into()),
                _ => None,
            };
            match (segment, rest.iter().rev().try_fold(value, wrap), target) {
                (Segment::Field(key), Some(value), Value::Object(map)) => drop(map.insert(key.clone(), value)),
                (_, Some(value), Value::Array(list)) if rest.is_empty() => list.push(value),
                _ => {}
            }
        }
        set(&self.0, object, value);
    }

    /// The paths in `object` that this one matches. An item that a wildcard finds is named by its `name`, where that
    /// is unique, so that the path also fits another state of the list.
    pub fn expand(&self, object: &Value) -> Vec<Self> {
        let mut found = vec![(Self::default(), object)];
        for segment in &self.0 {
            let mut next = Vec::new();
            for (path, value) in found {
                match (segment, value) {
                    (Segment::Any, Value::Object(map)) => {
                        next.extend(map.iter().map(|(key, child)| (path.join(Segment::Field(key.clone())), child)));
                    }
                    (Segment::Any, Value::Array(list)) => next.extend(list.iter().enumerate().map(|(index, item)| {
                        let name = &item["name"];
                        let unique =
                            name.is_string() && list.iter().filter(|other| other["name"] == *name).count() == 1;
                        (path.join(if unique { Segment::keyed(item, &["name"]) } else { Segment::Index(index) }), item)
                    })),
                    _ => next.extend(segment.get(value).map(|child| (path.join(segment.clone()), child))),
                }
            }
            found = next;
        }
        found.into_iter().map(|(path, _)| path).collect()
    }
}

fn is_bare(text: &str, also: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c) || also.contains(c))
}

fn quoted(text: &str) -> Cow<'_, str> {
    if is_bare(text, "./:@") { text.into() } else { Value::from(text).to_string().into() }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Field(key) if is_bare(key, "") => write!(f, "{}{key}", if index == 0 { "" } else { "." })?,
                Segment::Field(key) => write!(f, "[{}]", Value::from(key.as_str()))?,
                Segment::Item(keys) => {
                    let pairs: Vec<_> = keys.iter().map(|(k, v)| format!("{}={}", quoted(k), quoted(v))).collect();
                    write!(f, "[{}]", pairs.join(","))?;
                }
                Segment::Scalar(text) => write!(f, "[={}]", quoted(text))?,
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Any => f.write_str("[*]")?,
            }
        }
        Ok(())
    }
}

impl FromStr for Path {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let field = |key: String| if key == "*" { Segment::Any } else { Segment::Field(key) };
        if let Some(pointer) = text.strip_prefix('/') {
            return Ok(Self(pointer.split('/').map(|key| field(key.replace("~1", "/").replace("~0", "~"))).collect()));
        }
        let malformed =
            || format!("{text:?} is no field path such as spec.containers[name=web].image or /spec/replicas");
        let (mut rest, mut segments) = (text, Vec::new());
        while !rest.is_empty() || segments.is_empty() {
            if let Some(inner) = rest.strip_prefix('[') {
                rest = inner;
                segments.push(bracket(&mut rest).ok_or_else(malformed)?);
                rest = rest.strip_prefix(']').ok_or_else(malformed)?;
            } else {
                rest = rest.strip_prefix('.').or(segments.is_empty().then_some(rest)).ok_or_else(malformed)?;
                segments.push(field(word(&mut rest, ".[] ").ok_or_else(malformed)?));
            }
        }
        Ok(Self(segments))
    }
}

/// Takes a JSON string, or the characters up to one of `ends`.
fn word(rest: &mut &str, ends: &str) -> Option<String> {
    if rest.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
        let text = strings.next()?.ok()?;
        *rest = &rest[strings.byte_offset()..];
        return Some(text);
    }
    let (text, after) = rest.split_at(rest.find(|c| ends.contains(c)).unwrap_or(rest.len()));
    *rest = after;
    (!text.is_empty()).then(|| text.to_owned())
}

fn bracket(rest: &mut &str) -> Option<Segment> {
    let eat =
        |rest: &mut &str, sign: char| rest.strip_prefix(sign).map(str::len).map(|n| *rest = &rest[rest.len() - n..]);
    if eat(rest, '=').is_some() {
        return word(rest, "]").map(Segment::Scalar);
    }
    let was_quoted = rest.starts_with('"');
    let mut key = word(rest, "=]")?;
    if rest.starts_with(']') {
        return Some(match key.parse() {
            Ok(index) if !was_quoted => Segment::Index(index),
            _ if key == "*" && !was_quoted => Segment::Any,
            _ => Segment::Field(key),
        });
    }
    let mut keys = Vec::new();
    loop {
        eat(rest, '=')?;
        keys.push((key, word(rest, ",]")?));
        if eat(rest, ',').is_none() {
            return Some(Segment::Item(keys));
        }
        key = word(rest, "=]")?;
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn path(text: &str) -> Path {
        text.parse().unwrap()
    }

    #[test]
    fn every_notation_finds_its_field() {
        let object =
            json!({"a": {"b.c/d": 1, "ports": [{"port": 53, "protocol": "UDP", "x": 2}, {"port": 53, "x": 3}]}});
        for (text, value) in [
            (r#"a["b.c/d"]"#, 1),
            ("/a/b.c~1d", 1),
            (".a.ports[0].x", 2),
            ("/a/ports/1/x", 3),
            ("a.ports[port=53,protocol=UDP].x", 2),
            ("a.ports[port=53,protocol=TCP].x", 3),
            ("a.ports[port=53].x", 3),
            ("a.ports[x=2].x", 2),
        ] {
            assert_eq!(path(text).get(&object), Some(&json!(value)), "{text}");
        }
        for bad in ["", "a..b", "a[", "a[b=]", "a[0]b", "a b"] {
            assert!(bad.parse::<Path>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_wildcard_names_items_where_it_can() {
        let object = json!({"env": [{"name": "A", "v": 1}, {"name": "B", "v": 2}, {"name": "B", "v": 3}]});
        let found: Vec<_> = path("/env/*/v").expand(&object).iter().map(Path::to_string).collect();
        assert_eq!(found, ["env[name=A].v", "env[1].v", "env[2].v"]);
    }

    #[test]
    fn setting_makes_maps_but_no_half_items() {
        let mut object = json!({"list": []});
        path("a.b").set(&mut object, json!(1));
        path("list[name=x].y").set(&mut object, json!(2));
        assert_eq!(object, json!({"a": {"b": 1}, "list": []}));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_printed_path_parses_to_itself(words in prop::collection::vec(("[a-z0*.\"=,\\] é]{0,4}", 0..4), 1..5)) {
            let path = Path(words.into_iter().map(|(word, form)| match form {
                0 => Segment::Field(word),
                1 => Segment::Scalar(word),
                2 => Segment::Index(word.len()),
                _ => Segment::Item(vec![("k".into(), word.clone()), (word, "v".into())]),
            }).collect());
            prop_assert_eq!(path.to_string().parse::<Path>(), Ok(path));
        }
    }
}
