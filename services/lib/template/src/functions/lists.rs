//! Lists. A function and its `must` twin differ only in the wording of an error, so they are one here.

use std::borrow::Cow;

use super::math::to_int;
use crate::{
    Error, Function, Integer, List, Machine, Result, Value, function,
    limits::{self, ITEM_BYTES},
    types,
};

macro_rules! twins {
    ($([$($name:literal),+] $parameters:literal => $body:expr,)*) => {
        &[$($(function($name, $parameters, $body)),+),*]
    };
}
pub(super) use twins;

pub(super) const TABLE: &[Function] = twins![
    ["list", "tuple"] "a*" => |_, a| Ok(Value::list(a.to_vec())),
    ["append", "push", "mustAppend", "mustPush"] "aa" => |_, a| Ok(Value::list([&items(&a[0])?, &a[1..]].concat())),
    ["prepend", "mustPrepend"] "aa" => |_, a| Ok(Value::list([&a[1..], &items(&a[0])?].concat())),
    ["first", "mustFirst"] "a" => |_, a| Ok(items(&a[0])?.first().cloned().unwrap_or_default()),
    ["last", "mustLast"] "a" => |_, a| Ok(items(&a[0])?.last().cloned().unwrap_or_default()),
    ["rest", "mustRest"] "a" => |_, a| Ok(or_nil(items(&a[0])?.split_first().map(|(_, rest)| rest.to_vec()))),
    ["initial", "mustInitial"] "a" => |_, a| Ok(or_nil(items(&a[0])?.split_last().map(|(_, rest)| rest.to_vec()))),
    ["reverse", "mustReverse"] "a" => |_, a| Ok(Value::list(items(&a[0])?.iter().rev().cloned())),
    ["compact", "mustCompact"] "a" => |m, a| filter(m, &a[0], |_, _, item| Ok(item.is_true())),
    ["uniq", "mustUniq"] "a" => |m, a| filter(m, &a[0], |m, kept, item| Ok(!holds(m, kept, item)?)),
    ["without", "mustWithout"] "aa*" => |m, a| filter(m, &a[0], |m, _, item| Ok(!holds(m, &a[1..], item)?)),
    ["has", "mustHas"] "aa" => |m, a| Ok((!a[1].is_nil() && holds(m, &items(&a[1])?, &a[0])?).into()),
    ["slice", "mustSlice"] "aa*" => slice,
    ["chunk", "mustChunk"] "ia" => chunk,
    ["concat"] "a*" => concat,
    ["until"] "i" => |_, a| steps(0, a[0].integer(), if a[0].integer() < 0 { -1 } else { 1 }).map(ints),
    ["untilStep"] "iii" => |_, a| steps(a[0].integer(), a[1].integer(), a[2].integer()).map(ints),
    ["seq"] "i*" => sequence,
];

/// The items of any slice.
pub(super) fn items(value: &Value) -> Result<Cow<'_, [Value]>> {
    match value {
        Value::List(list) => Ok(Cow::Borrowed(list)),
        Value::Bytes(bytes) => Ok(bytes.iter().map(|byte| Value::Int((*byte).into(), Integer::Uint8)).collect()),
        _ => Err(Error::new(format!("expected a list, found {}", value.type_name()))),
    }
}

fn or_nil(items: Option<Vec<Value>>) -> Value {
    items.map_or_else(|| Value::List(List::new(&types::NIL_LIST, Vec::new())), Value::list)
}

/// The items that `keep` accepts, given those that it has accepted.
fn filter(
    machine: &mut Machine<'_>,
    list: &Value,
    keep: impl Fn(&mut Machine<'_>, &[Value], &Value) -> Result<bool>,
) -> Result<Value> {
    let mut kept = Vec::new();
    for item in items(list)?.iter() {
        machine.budget.step(1)?;
        if keep(machine, &kept, item)? {
            kept.push(item.clone());
        }
    }
    Ok(Value::list(kept))
}

fn holds(machine: &mut Machine<'_>, items: &[Value], wanted: &Value) -> Result<bool> {
    let weight = machine.budget.weigh(wanted)?;
    machine.budget.step(items.len() * (1 + weight / 64) / 4)?;
    Ok(items.iter().any(|item| wanted.deep_equal(item)))
}

fn slice(_: &mut Machine<'_>, a: &[Value]) -> Result<Value> {
    let all = items(&a[0])?;
    let bound = |index: usize, default| a.get(index).map_or(default, |given| to_int(given) as usize);
    let range = bound(1, 0)..bound(2, all.len());
    match (&a[0], all.get(range.clone())) {
        _ if all.is_empty() => Ok(Value::Nil),
        (Value::List(list), Some(part)) => Ok(Value::List(List::new(list.of, part.to_vec()))),
        (bytes, Some(_)) => Ok(Value::Bytes(bytes.text()[range].into())),
        (_, None) => Err(Error::new("the bounds are out of range")),
    }
}

fn chunk(machine: &mut Machine<'_>, a: &[Value]) -> Result<Value> {
    let size = usize::try_from(a[0].integer()).ok().filter(|size| *size > 0);
    let (size, all) = (size.ok_or_else(|| Error::new("the size must be at least 1"))?, items(&a[1])?);
    machine.budget.spend(all.len() * (ITEM_BYTES + limits::HEAD_BYTES / size))?;
    Ok(Value::List(List::new(&types::LISTS, all.chunks(size).map(|part| Value::list(part.to_vec())).collect())))
}

fn concat(_: &mut Machine<'_>, lists: &[Value]) -> Result<Value> {
    let mut all = Vec::new();
    for list in lists {
        all.extend_from_slice(&items(list)?);
        limits::fits(all.len() * ITEM_BYTES)?;
    }
    Ok(or_nil(Some(all).filter(|all| !all.is_empty())))
}

/// The numbers from `start` up to but without `stop`.
fn steps(start: i64, stop: i64, step: i64) -> Result<impl Iterator<Item = i64>> {
    let leads_there = step != 0 && (stop < start) == (step < 0);
    let count = if leads_there { start.abs_diff(stop).div_ceil(step.unsigned_abs()) } else { 0 };
    limits::fits((count as usize).saturating_mul(ITEM_BYTES))?;
    Ok((0..count as i64).map(move |index| start.wrapping_add(index.wrapping_mul(step))))
}

fn ints(numbers: impl Iterator<Item = i64>) -> Value {
    Value::List(List::new(&types::INTS, numbers.map(Value::int).collect()))
}

fn sequence(_: &mut Machine<'_>, a: &[Value]) -> Result<Value> {
    let (start, step, end) = match a.iter().map(Value::integer).collect::<Vec<_>>()[..] {
        [end] => (1, None, end),
        [start, end] => (start, None, end),
        [start, step, end] => (start, Some(step), end),
        _ => return Ok("".into()),
    };
    let way = if end < start { -1 } else { 1 };
    let numbers = steps(start, end.wrapping_add(way), step.unwrap_or(way))?;
    Ok(numbers.map(|number| number.to_string()).collect::<Vec<_>>().join(" ").into())
}
