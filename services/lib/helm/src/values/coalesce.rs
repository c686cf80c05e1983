//! Filling values in from weaker ones, by Helm's rules for nulls and for globals.
//!
//! Mappings are shared where Helm shares them, since a template that writes to one shows that.

use capstan_template::{Map, Value};

const GLOBAL: &str = "global";

/// What a null means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nulls {
    /// It takes the weaker value away, and goes too.
    Delete,
    /// It stays, to be dealt with later.
    Keep,
}

pub(crate) fn copy(map: &Map) -> Map {
    map.map_values(Value::deep_copy)
}

/// Fills `target` in from a chart's own values, of which it takes copies.
pub(crate) fn with_defaults(target: &Map, defaults: &Map, nulls: Nulls, is_subchart: impl Fn(&[u8]) -> bool) {
    let mut added = Vec::new();
    for (key, default) in defaults.entries().iter() {
        match (target.get(key), default) {
            (None, Value::Nil) if nulls == Nulls::Delete => {}
            (None, _) => added.push((key.clone(), copy_default(default, nulls))),
            (Some(Value::Nil), _) if nulls == Nulls::Delete => target.remove(key),
            (Some(Value::Map(given)), Value::Map(_)) => {
                // A subchart needs its nulls for its own values.
                let nulls = if is_subchart(key) { Nulls::Keep } else { nulls };
                if let Value::Map(default) = copy_default(default, nulls) {
                    fill(&given, &default, nulls);
                }
            }
            _ => {}
        }
    }
    target.extend(added);
}

fn copy_default(value: &Value, nulls: Nulls) -> Value {
    let (Value::Map(map), Nulls::Delete) = (value, nulls) else { return value.deep_copy() };
    let copy = map.map_values(|inner| copy_default(inner, nulls));
    copy.retain(|_, inner| !inner.is_nil());
    copy.into()
}

/// Fills `target` in from `weaker`, whose mappings it then shares.
pub(crate) fn fill(target: &Map, weaker: &Map, nulls: Nulls) {
    if target.is(weaker) {
        return;
    }
    let blanked: Vec<_> = target.entries().iter().filter(|(_, value)| value.is_nil()).cloned().collect();
    let (entries, mut added) = (weaker.entries().to_vec(), Vec::new());
    for (key, value) in entries {
        match (target.get(&key), value) {
            (None, value) => added.push((key, value)),
            (Some(Value::Nil), value) if nulls == Nulls::Delete && !value.is_nil() => target.remove(&key),
            (Some(Value::Map(given)), Value::Map(inner)) => fill(&given, &inner, nulls),
            _ => {}
        }
    }
    target.extend(added);
    weaker.extend(blanked);
}

/// Gives a subchart's values the globals of its parent's, which are stronger than its own.
pub(crate) fn pass_globals(child: &Map, parent: &Map) {
    let globals =
        |values: &Map| values.get(GLOBAL).map_or_else(|| Some(Map::default()), |found| found.as_map().cloned());
    let (Some(own), Some(passed)) = (globals(child), globals(parent)) else { return };
    let entries = passed.entries().to_vec();
    let stronger = entries.into_iter().filter_map(|(key, value)| match (value, own.get(&key)) {
        (Value::Map(table), known @ (None | Some(Value::Map(_)))) => {
            let table = table.map_values(Value::clone);
            known.iter().filter_map(Value::as_map).for_each(|known| fill(&table, known, Nulls::Keep));
            Some((key, table.into()))
        }
        (Value::Map(_), _) | (_, Some(Value::Map(_))) => None,
        (value, _) => Some((key, value)),
    });
    own.extend(stronger.collect());
    child.insert(GLOBAL, own.into());
}
