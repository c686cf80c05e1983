//! Values, with as much of their Go type as a template can observe.

mod collections;
mod text;
pub mod types;

use std::{any::Any, rc::Rc};

pub(crate) use collections::Knots;
pub use collections::{List, Map};
pub use text::Str;
pub use types::{ListType, MapType};

use crate::Function;

/// What a template computes with. It has no `Debug`, since it may hold a secret.
#[derive(Clone, Default)]
pub enum Value {
    /// No value at all, which is what a pipeline makes of [`Value::Nil`]. Its fields have no value either.
    Missing,
    /// The nil in a list or a dictionary, or of a missing key. To ask for its fields is an error.
    #[default]
    Nil,
    /// `bool`
    Bool(bool),
    /// Any integer.
    Int(i64, Integer),
    /// `float64`, as all numbers from YAML and JSON are.
    Float(f64),
    /// `string`
    String(Str),
    /// `[]byte`
    Bytes(Str),
    /// Any other slice.
    List(List),
    /// A map.
    Map(Map),
    /// A struct, or a pointer to one.
    Object(Rc<dyn Object>),
}

/// The Go type of an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integer {
    /// `int`
    Int,
    /// `int64`
    Int64,
    /// `uint8`
    Uint8,
    /// `uint64`
    Uint64,
}

/// A Go struct. It never changes.
pub trait Object: Any {
    /// As `%T` prints it: with `*` for a pointer.
    fn type_name(&self) -> &'static str;

    /// Its fields, in order. Those in lower case are printed, but cannot be asked for.
    fn fields(&self) -> Vec<(&'static str, Value)> {
        Vec::new()
    }

    /// Its methods.
    fn methods(&self) -> &'static [Function] {
        &[]
    }

    /// What its `String` method gives, if `fmt` would find one.
    fn text(&self) -> Option<String> {
        None
    }

    /// What an action prints for it, if that is not what `fmt` does.
    fn printed(&self) -> Option<String> {
        None
    }

    /// The name of a field in JSON.
    fn json_name(&self, field: &'static str) -> &'static str {
        field
    }

    /// The string that stands for it in JSON, if one does.
    fn json_text(&self) -> Option<String> {
        self.text()
    }
}

impl Value {
    /// An `int`.
    pub fn int(value: i64) -> Self {
        Self::Int(value, Integer::Int)
    }

    /// An `int64`.
    pub fn int64(value: i64) -> Self {
        Self::Int(value, Integer::Int64)
    }

    /// A `[]any`.
    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(List::new(&types::LIST, items.into_iter().collect()))
    }

    /// A `[]string`.
    pub fn strings<T: Into<Str>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(List::new(&types::STRINGS, items.into_iter().map(|item| Self::String(item.into())).collect()))
    }

    /// A struct.
    pub fn object(object: impl Object) -> Self {
        Self::Object(Rc::new(object))
    }

    /// Whether it is [`Value::Nil`] or [`Value::Missing`].
    #[inline]
    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil | Self::Missing)
    }

    /// Whether `if` takes it for true, and Sprig for not empty.
    #[inline]
    pub fn is_true(&self) -> bool {
        match self {
            Self::Missing | Self::Nil => false,
            Self::Bool(value) => *value,
            Self::Int(value, _) => *value != 0,
            Self::Float(value) => *value != 0.0,
            Self::String(text) | Self::Bytes(text) => !text.is_empty(),
            Self::List(list) => !list.is_empty(),
            Self::Map(map) => !map.is_empty(),
            Self::Object(_) => true,
        }
    }

    /// The bytes of a string, and none of anything else.
    #[inline]
    pub fn text(&self) -> &Str {
        static EMPTY: Str = Str::EMPTY;
        if let Self::String(text) | Self::Bytes(text) = self { text } else { &EMPTY }
    }

    /// The value of an integer, and 0 for anything else.
    #[inline]
    pub fn integer(&self) -> i64 {
        if let Self::Int(value, _) = self { *value } else { 0 }
    }

    /// The map, if it is one.
    #[inline]
    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// The struct, if it is a `T`.
    pub fn as_object<T: Object>(&self) -> Option<&T> {
        if let Self::Object(object) = self { (&**object as &dyn Any).downcast_ref() } else { None }
    }

    /// As `%T` prints it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Missing | Self::Nil => "<nil>",
            Self::Bytes(_) => "[]uint8",
            Self::List(list) => list.of.name,
            Self::Map(map) => map.of.name,
            Self::Object(object) => object.type_name(),
            _ => self.kind(),
        }
    }

    /// Its `reflect.Kind`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Missing | Self::Nil => "invalid",
            Self::Bool(_) => "bool",
            Self::Int(_, Integer::Int) => "int",
            Self::Int(_, Integer::Int64) => "int64",
            Self::Int(_, Integer::Uint8) => "uint8",
            Self::Int(_, Integer::Uint64) => "uint64",
            Self::Float(_) => "float64",
            Self::String(_) => "string",
            Self::Bytes(_) | Self::List(_) => "slice",
            Self::Map(_) => "map",
            Self::Object(object) if object.type_name().starts_with('*') => "ptr",
            Self::Object(_) => "struct",
        }
    }

    /// A copy that shares no map with the original, which must have been [weighed](crate::limits::Budget::weigh).
    #[must_use]
    pub fn deep_copy(&self) -> Self {
        match self {
            Self::Map(map) => Self::Map(map.map_values(Self::deep_copy)),
            Self::List(list) if list.iter().any(|item| matches!(item, Self::Map(_) | Self::List(_))) => {
                Self::List(List::new(list.of, list.iter().map(Self::deep_copy).collect()))
            }
            _ => self.clone(),
        }
    }

    /// Go's `reflect.DeepEqual`. One of the two must have been [weighed](crate::limits::Budget::weigh).
    pub fn deep_equal(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a, x), Self::Int(b, y)) => a == b && x == y,
            (Self::Float(a), Self::Float(b)) => a == b,
            (Self::String(a), Self::String(b)) | (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::List(a), Self::List(b)) => {
                std::ptr::eq(a.of, b.of) && a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.deep_equal(b))
            }
            (Self::Map(a), Self::Map(b)) => {
                let (x, y) = (a.entries(), b.entries());
                std::ptr::eq(a.of, b.of)
                    && x.len() == y.len()
                    && x.iter().zip(y.iter()).all(|(a, b)| a.0 == b.0 && a.1.deep_equal(&b.1))
            }
            (Self::Object(a), Self::Object(b)) => {
                a.type_name() == b.type_name()
                    && a.text() == b.text()
                    && a.fields().iter().zip(b.fields()).all(|(a, b)| a.1.deep_equal(&b.1))
            }
            _ => self.is_nil() && other.is_nil(),
        }
    }
}

macro_rules! strings_from {
    ($($source:ty),*) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from(text: $source) -> Self {
                Self::String(text.into())
            }
        }
    )*};
}
strings_from!(Str, &str, String, &[u8], Vec<u8>);

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

impl From<Map> for Value {
    fn from(map: Map) -> Self {
        Self::Map(map)
    }
}
