//! How the server stores a value, as far as the kind's schema tells.

use serde_json::{Map, Value};

use crate::{defaults, is_built_in, quantity, references::kind_of, schema::Model, schema::Place};

pub(super) fn is_empty(value: &Value) -> bool {
    value.as_object().is_some_and(Map::is_empty) || value.as_array().is_some_and(Vec::is_empty)
}

pub(super) fn is_custom(object: &Value) -> bool {
    !is_built_in(kind_of(object).0)
}

/// What the server most likely stores of `object`, in the place of `live` or as a new one. It lacks admission's changes.
///
/// Where it is not known whether a value is stored, it stays: `false` or `{}` may mean something else than none.
pub fn stored(mut object: Value, live: Option<&Value>, model: &Model) -> Value {
    let (encoding, root) = (if is_custom(&object) { Encoding::Json } else { Encoding::Go }, Place::root(model));
    let Some(map) = object.as_object_mut() else { return object };
    let (mut metadata, status) = (map.remove("metadata").unwrap_or_default(), map.remove("status"));
    Encoding::Go.value(&mut metadata, live.map(|live| &live["metadata"]), root.field("metadata"));
    encoding.map(map, live, root);
    map.remove("status");
    map.extend([("metadata".into(), metadata)].into_iter().chain(status.map(|status| ("status".into(), status))));
    if defaults::are_known(&object) { defaults::filled(&object, live) } else { object }
}

/// What an object passes through on its way to storage.
#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    /// The structs of a built-in kind, and of all metadata.
    Go,
    /// A custom resource is stored as it is.
    Json,
}

impl Encoding {
    /// `live` is a stored value of the same type, if one is at hand.
    fn value(self, value: &mut Value, live: Option<&Value>, place: Place<'_>) {
        match value {
            _ if live == Some(value) => {}
            Value::Object(map) => self.map(map, live, place),
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    if item.is_null() && self == Self::Go {
                        *item = place.item().zero();
                    }
                    self.value(item, live.and_then(|live| live.get(index)), place.item());
                }
            }
            _ if self == Self::Go && place.is_quantity() => {
                *value = quantity::canonical(value).map_or_else(|| value.take(), Value::from);
            }
            _ => {}
        }
    }

    fn map(self, map: &mut Map<String, Value>, live: Option<&Value>, place: Place<'_>) {
        let live = live.and_then(Value::as_object);
        let old = |key: &str| live.and_then(|live| live.get(key));
        map.retain(|key, value| {
            let field = place.field(key);
            self.value(value, old(key), field);
            match self {
                Self::Json => !value.is_null() || field.takes_null(),
                Self::Go if value.is_null() && place.is_map() => {
                    *value = field.zero();
                    true
                }
                Self::Go => !value.is_null() && !(is_empty(value) && (value.is_array() || field.is_map())),
            }
        });
        for (key, default) in place.defaults() {
            // An optional field of a built-in kind has its zero value as a default, and yet is mostly left out.
            if self == Self::Go && default == "" && !place.requires(key) && old(key) != Some(default) {
                map.retain(|name, value| name != key || value != default);
            } else if !map.contains_key(key) {
                self.value(map.entry(key).or_insert(default.clone()), old(key), place.field(key));
            }
        }
        if self == Self::Go {
            let nulls = live.into_iter().flatten().filter(|(_, value)| value.is_null()).map(|(key, _)| key);
            for key in nulls.chain(place.written_as_null().filter(|key| live.is_none() || old(key).is_some())) {
                map.entry(key).or_insert(Value::Null);
            }
        }
    }
}
