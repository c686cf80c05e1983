//! Dictionaries. Where Go's order of keys is random, it is sorted here.

use super::{lists::twins, text_of};
use crate::{Error, Function, Machine, Map, Result, Value, function, limits, types};

pub(super) const TABLE: &[Function] = twins![
    ["dict"] "a*" => |m, a| {
        let entry = |pair: &[Value]| Ok((text_of(m, &pair[0])?, pair.get(1).cloned().unwrap_or_else(|| "".into())));
        Ok(Map::new(a.chunks(2).map(entry).collect::<Result<_>>()?).into())
    },
    ["get"] "ms" => |_, a| Ok(get(&a[0], &a[1]).unwrap_or_else(|| "".into())),
    ["hasKey"] "ms" => |_, a| Ok(get(&a[0], &a[1]).is_some().into()),
    ["set"] "msa" => |m, a| m.set(&map(&a[0]), a[1].text().clone(), a[2].clone()).map(|()| a[0].clone()),
    ["unset"] "ms" => |m, a| {
        map(&a[0]).remove(a[1].text());
        m.budget.step(map(&a[0]).len() / 64).map(|()| a[0].clone())
    },
    ["pluck"] "sm*" => |_, a| Ok(Value::list(a[1..].iter().filter_map(|each| get(each, &a[0])))),
    ["keys"] "m*" => |_, a| {
        let mut keys = Vec::new();
        for each in a {
            keys.extend(map(each).entries().iter().map(|(key, _)| key.clone()));
            limits::fits(keys.len() * limits::ITEM_BYTES)?;
        }
        Ok(Value::strings(keys))
    },
    ["values"] "m" => |_, a| Ok(Value::list(map(&a[0]).entries().iter().map(|(_, value)| value.clone()))),
    ["pick"] "ms*" => |_, a| {
        Ok(Map::new(a[1..].iter().filter_map(|key| Some((key.text().clone(), get(&a[0], key)?))).collect()).into())
    },
    ["omit"] "ms*" => |_, a| {
        let kept = map(&a[0]).map_values(Value::clone).typed(&types::MAP);
        a[1..].iter().for_each(|key| kept.remove(key.text()));
        Ok(kept.into())
    },
    ["dig"] "aaaa*" => dig,
    ["merge", "mustMerge"] "mm*" => |m, a| merge_all(m, a, false),
    ["mergeOverwrite", "mustMergeOverwrite"] "mm*" => |m, a| merge_all(m, a, true),
];

fn map(value: &Value) -> Map {
    value.as_map().cloned().unwrap_or_default()
}

fn get(map: &Value, key: &Value) -> Option<Value> {
    map.as_map()?.get(key.text())
}

fn dig(_: &mut Machine<'_>, a: &[Value]) -> Result<Value> {
    let [keys @ .., default, start] = a else { return Ok(Value::Nil) };
    if keys.iter().any(|key| !matches!(key, Value::String(_))) {
        return Err(Error::new("each key must be a string"));
    }
    let mut reached = start.clone();
    for key in keys {
        if reached.type_name() != types::MAP.name {
            return Err(Error::new(format!("expected a {}, found {}", types::MAP.name, reached.type_name())));
        }
        let Some(next) = get(&reached, key) else { return Ok(default.clone()) };
        reached = next;
    }
    Ok(reached)
}

fn merge_all(machine: &mut Machine<'_>, a: &[Value], overwrite: bool) -> Result<Value> {
    let mut target = map(&a[0]);
    for source in a[1..].iter().map(map) {
        if target.of.nil && !source.of.nil {
            target = Map::default();
        }
        merge(machine, &target, &source, overwrite, 0)?;
    }
    Ok(target.into())
}

/// Merges in place, and shares what it takes over. Without `overwrite`, only what is missing or empty is filled in.
fn merge(machine: &mut Machine<'_>, target: &Map, source: &Map, overwrite: bool, depth: usize) -> Result<()> {
    if target.is(source) {
        return Ok(());
    }
    let entries = source.entries().to_vec();
    machine.budget.step(entries.len())?;
    for (key, new) in entries {
        let old = target.get(&key).unwrap_or_default();
        let takes = match (&old, &new) {
            (_, Value::Nil | Value::Missing) => overwrite,
            (Value::Map(old), Value::Map(new)) if !old.of.nil => {
                merge(machine, old, new, overwrite, limits::deeper(depth)?)?;
                old.is_empty()
            }
            _ => overwrite || !old.is_true(),
        };
        if takes {
            if !target.holds_any() && new.type_name() != (target.of.zero)().type_name() {
                return Err(Error::new(format!("a {} cannot hold a {}", target.of.name, new.type_name())));
            }
            machine.set(target, key, new)?;
        }
    }
    Ok(())
}
