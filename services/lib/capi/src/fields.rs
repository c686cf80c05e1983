//! Reads an object's fields by path. A value of the wrong type is noted and counts as unknown.

use std::cell::RefCell;

use capstan_api::Timestamp;
use serde_json::Value;

use capstan_go::duration;

/// A dotted path that starts with `spec` or `status`.
pub(crate) type Path = &'static str;

pub(crate) struct Fields<'a> {
    spec: &'a Value,
    status: &'a Value,
    /// Whether the object is laid out as in v1beta2, and not as in v1beta1.
    pub v1beta2: bool,
    malformed: RefCell<Vec<String>>,
}

impl<'a> Fields<'a> {
    pub fn new(spec: &'a Value, status: &'a Value, v1beta2: bool) -> Self {
        Self { spec, status, v1beta2, malformed: RefCell::default() }
    }

    /// The one of two paths that this object's version uses.
    pub fn either(&self, v1beta1: Path, v1beta2: Path) -> Path {
        if self.v1beta2 { v1beta2 } else { v1beta1 }
    }

    pub fn has_status(&self) -> bool {
        self.status.as_object().is_some_and(|status| !status.is_empty())
    }

    pub fn get(&self, path: &str) -> Option<&'a Value> {
        let (root, rest) = path.split_once('.')?;
        let mut value = if root == "spec" { self.spec } else { self.status };
        let mut walked = root.len();
        for key in rest.split('.') {
            value = match value {
                Value::Object(fields) => fields.get(key)?,
                Value::Null => return None,
                _ => return self.note(&path[..walked]),
            };
            walked += key.len() + 1;
        }
        Some(value).filter(|value| !value.is_null())
    }

    pub fn read<T>(&self, path: &str, convert: impl FnOnce(&'a Value) -> Option<T>) -> Option<T> {
        convert(self.get(path)?).or_else(|| self.note(path))
    }

    /// Empty text is text that is not set.
    pub fn text(&self, path: &str) -> Option<String> {
        self.read(path, Value::as_str).filter(|text| !text.is_empty()).map(str::to_owned)
    }

    pub fn flag(&self, path: &str) -> bool {
        self.read(path, Value::as_bool).unwrap_or(false)
    }

    pub fn count(&self, path: &str) -> Option<i32> {
        self.read(path, |value| value.as_u64()?.try_into().ok())
    }

    /// A counter that is left out when it is zero.
    pub fn count_or_zero(&self, path: &str) -> Option<i32> {
        if self.get(path).is_some() { self.count(path) } else { Some(0) }
    }

    /// A number or a percentage.
    pub fn amount(&self, path: &str) -> Option<String> {
        self.read(path, |value| value.as_i64().map(|number| number.to_string()).or(value.as_str().map(Into::into)))
    }

    pub fn time(&self, path: &str) -> Option<Timestamp> {
        self.read(path, |value| time(value.as_str()?))
    }

    /// A duration in v1beta1, and a number in v1beta2.
    pub fn seconds(&self, path: &str) -> Option<i32> {
        // Cut and capped, as Cluster API's conversion does it.
        let whole = |nanos: i64| (nanos / duration::SECOND).clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        if self.v1beta2 {
            self.count(path)
        } else {
            self.read(path, |value| duration::parse(value.as_str()?).map(whole))
        }
    }

    pub fn items(&self, path: &str) -> &'a [Value] {
        self.read(path, Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn note<T>(&self, path: &str) -> Option<T> {
        self.malformed.borrow_mut().push(path.into());
        None
    }

    pub fn into_malformed(self) -> Vec<String> {
        let mut paths = self.malformed.into_inner();
        paths.sort();
        paths.dedup();
        paths
    }
}

/// An RFC 3339 time, within the years that protobuf can carry.
pub(crate) fn time(text: &str) -> Option<Timestamp> {
    const YEAR_ONE: i64 = -62_135_596_800;
    text.parse::<jiff::Timestamp>().ok().map(Timestamp::from).filter(|time| time.seconds >= YEAR_ONE)
}
