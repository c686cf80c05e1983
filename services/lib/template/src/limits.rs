//! How much one [`Machine`](crate::Machine) may do, over all the templates that it renders.

use crate::{Error, Result, Value};

/// Actions, calls and turns of loops. Reading or copying 64 bytes counts as one, and making a key as many.
pub const STEPS: u64 = 50_000_000;
/// Bytes of all the text, lists and dictionaries that are made, whether or not they are kept.
pub const MADE_BYTES: usize = 512 << 20;
/// Bytes of one string, and of one template's output.
pub const TEXT_BYTES: usize = 64 << 20;
/// Templates that are running at once, as in Helm.
pub const CALL_DEPTH: usize = 1000;
/// Blocks and parentheses that are open at once in one file. Each `else if` opens one.
pub const NESTING: usize = 1000;
/// Blocks, parentheses and templates that are open at once in a run.
pub const RUN_DEPTH: usize = 20_000;
/// Levels of a value that is printed, copied, compared or merged.
pub const VALUE_DEPTH: usize = 200;

pub(crate) const ITEM_BYTES: usize = size_of::<Value>();
pub(crate) const ENTRY_BYTES: usize = 2 * ITEM_BYTES;
/// What a list or a dictionary takes when it is empty.
pub(crate) const HEAD_BYTES: usize = 64;

/// What has been spent.
#[derive(Default)]
pub struct Budget {
    steps: u64,
    bytes: usize,
}

impl Budget {
    /// Accounts for work.
    #[inline]
    pub fn step(&mut self, steps: usize) -> Result<()> {
        self.steps = self.steps.saturating_add(steps as u64);
        if self.steps > STEPS { Err(too_long()) } else { Ok(()) }
    }

    /// Accounts for memory that has been taken.
    #[inline]
    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > MADE_BYTES { Err(too_much()) } else { Ok(()) }
    }

    /// Accounts for a walk through all of `value`, which is then known to be of a size and depth that can be walked.
    /// Gives about the bytes that it takes.
    pub fn weigh(&mut self, value: &Value) -> Result<usize> {
        let mut bytes = 0;
        measure(value, 0, &mut bytes)?;
        self.step(bytes / ENTRY_BYTES).map(|()| bytes)
    }

    /// Accounts for all of a value that has just been made.
    pub fn keep(&mut self, value: Value) -> Result<Value> {
        let mut bytes = 0;
        measure(&value, 0, &mut bytes)?;
        self.spend(bytes).map(|()| value)
    }
}

/// Adds about what `value` takes in memory, or as indented text. Shared parts count each time.
fn measure(value: &Value, depth: usize, bytes: &mut usize) -> Result<()> {
    *bytes += ITEM_BYTES + 2 * depth;
    match value {
        Value::String(text) | Value::Bytes(text) => *bytes += text.len(),
        Value::List(list) => list.iter().try_for_each(|item| measure(item, deeper(depth)?, bytes))?,
        Value::Map(map) => map.entries().iter().try_for_each(|(key, item)| {
            *bytes += ITEM_BYTES + key.len();
            measure(item, deeper(depth)?, bytes)
        })?,
        _ => {}
    }
    fits(*bytes)
}

/// The level below `depth` in a value.
pub(crate) fn deeper(depth: usize) -> Result<usize> {
    if depth < VALUE_DEPTH {
        return Ok(depth + 1);
    }
    Err(Error::limit(format!("a value holds itself, or is nested more than {VALUE_DEPTH} levels deep")))
}

/// Refuses a value of this size before it is made.
#[inline]
pub fn fits(bytes: usize) -> Result<()> {
    if bytes > TEXT_BYTES { Err(too_large()) } else { Ok(()) }
}

#[cold]
fn too_large() -> Error {
    Error::limit(format!("a value or the output is larger than {} MiB", TEXT_BYTES >> 20))
}

#[cold]
fn too_much() -> Error {
    Error::limit(format!("the templates make more than {} MiB of values and text", MADE_BYTES >> 20))
}

#[cold]
fn too_long() -> Error {
    Error::limit(format!("the templates take more than {} million steps", STEPS / 1_000_000))
}

/// Runs `work` with room on the stack for a walk through a value, and for some more levels of a template.
#[inline]
pub(crate) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(1 << 20, 4 << 20, work)
}
