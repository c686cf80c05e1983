//! Go's own functions and Sprig's, a table for each topic.

mod builtin;
mod cases;
mod compare;
mod dates;
mod dicts;
mod encoding;
mod lists;
mod math;
mod random;
mod reflection;
mod regex;
mod strings;
mod versions;
mod wrapping;

use crate::{Function, Machine, Result, Str, Value, go::fmt};

/// Of two functions of one name, the later is used.
pub(crate) static TABLES: &[&[Function]] = &[
    builtin::TABLE,
    cases::TABLE,
    compare::TABLE,
    dates::TABLE,
    dicts::TABLE,
    encoding::TABLE,
    lists::TABLE,
    math::TABLE,
    random::TABLE,
    reflection::TABLE,
    regex::TABLE,
    strings::TABLE,
    versions::TABLE,
    wrapping::TABLE,
];

/// What `toString` gives.
fn text_of(machine: &mut Machine<'_>, value: &Value) -> Result<Str> {
    if !matches!(value, Value::String(_)) {
        machine.budget.weigh(value)?;
    }
    Ok(fmt::to_text(value))
}

/// Weighs values that are printed together.
fn weigh_all(machine: &mut Machine<'_>, values: &[Value]) -> Result<()> {
    values.iter().try_for_each(|value| machine.budget.weigh(value).map(drop))
}
