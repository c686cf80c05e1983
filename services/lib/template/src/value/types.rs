//! The Go types of lists and dictionaries.

use crate::{Function, Str, Value};

/// A Go slice type.
pub struct ListType {
    /// As `%T` prints it.
    pub name: &'static str,
    /// Whether this is the nil slice, which is `null` in JSON.
    pub nil: bool,
    /// Its methods.
    pub methods: &'static [Function],
}

/// A Go map type whose keys are strings.
pub struct MapType {
    /// As `%T` prints it.
    pub name: &'static str,
    /// Whether this is the nil map, which is `null` in JSON and cannot be written to.
    pub nil: bool,
    /// What a missing key gives. If that is [`Value::Nil`], the map is taken wherever a `map[string]any` is.
    pub zero: fn() -> Value,
    /// Its methods, which hide keys of the same name.
    pub methods: &'static [Function],
}

const fn list(name: &'static str, nil: bool) -> ListType {
    ListType { name, nil, methods: &[] }
}

/// `[]any`
pub static LIST: ListType = list("[]interface {}", false);
/// `[]any(nil)`
pub static NIL_LIST: ListType = list("[]interface {}", true);
/// `[]string`
pub static STRINGS: ListType = list("[]string", false);
pub(crate) static NIL_STRINGS: ListType = list("[]string", true);
pub(crate) static INTS: ListType = list("[]int", false);
pub(crate) static LISTS: ListType = list("[][]interface {}", false);

/// `map[string]any`
pub static MAP: MapType = MapType { name: "map[string]interface {}", nil: false, zero: || Value::Nil, methods: &[] };
/// `map[string]any(nil)`
pub static NIL_MAP: MapType = MapType { nil: true, ..MAP };
/// `map[string]string`
pub static STRING_MAP: MapType = MapType { name: "map[string]string", zero: || Value::String(Str::EMPTY), ..MAP };
