//! Calls: arguments are evaluated and checked against the parameters' types, as Go's reflection does.

use smallvec::SmallVec;

use super::Machine;
use crate::{
    CallSite, Error, Function, Integer, List, Map, Result, Template, Value,
    limits::{self, ENTRY_BYTES, HEAD_BYTES, ITEM_BYTES},
    syntax::{Constant, Kind},
    types,
};

/// The operands of a command that are still to be evaluated, and the value that is piped in after them.
pub(super) struct Arguments<'a> {
    pub template: &'a Template,
    pub next: usize,
    pub end: usize,
    pub dot: &'a Value,
    pub piped: Option<Value>,
}

impl<'a> Arguments<'a> {
    #[inline]
    pub fn none(template: &'a Template, dot: &'a Value) -> Self {
        Self { template, next: 0, end: 0, dot, piped: None }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.next >= self.end && self.piped.is_none()
    }

    /// The index of the next operand.
    #[inline]
    fn pop(&mut self) -> Option<usize> {
        let index = self.next;
        (index < self.end).then(|| {
            self.next = self.template.after(index);
            index
        })
    }
}

impl Machine<'_> {
    pub(super) fn call(
        &mut self,
        function: &Function,
        receiver: Option<&Value>,
        offset: u32,
        mut arguments: Arguments<'_>,
    ) -> Result<Value> {
        if let "and" | "or" = function.name {
            return self.first_that_is(function.name == "or", arguments);
        }
        let mut values: SmallVec<[Value; 5]> = SmallVec::new();
        values.extend(receiver.cloned());
        let (mut count, mut read) = (0, 0);
        while !arguments.is_empty() {
            let last = function.parameters.last().filter(|_| function.variadic);
            let &parameter = function.parameters.get(count).or(last).ok_or_else(|| wrong_count(function))?;
            let value = match arguments.pop() {
                Some(index) => self.argument(arguments.template, index, arguments.dot, parameter)?,
                None => arguments.piped.take().unwrap_or_default(),
            };
            read += value.text().len();
            count += 1;
            values.push(convert(value, parameter).map_err(|found| wrong_type(function, count, parameter, found))?);
        }
        if count + usize::from(function.variadic) < function.parameters.len() {
            return Err(wrong_count(function));
        }
        self.budget.step(read / 64)?;
        self.site = CallSite { file: self.file, offset };
        let result = (function.body)(self, &values).map_err(|error| error.calling(function.name))?;
        let made = match &result {
            Value::String(text) if values.iter().all(|given| given.text().as_ptr() != text.as_ptr()) => text.len(),
            Value::List(list) if !list.is_shared() => HEAD_BYTES + list.len() * ITEM_BYTES,
            Value::Map(map) if !map.is_shared() => HEAD_BYTES + map.len() * ENTRY_BYTES,
            _ => return Ok(result),
        };
        limits::fits(made)?;
        self.budget.spend(made).map(|()| result)
    }

    /// `and` and `or`, which stop at the argument that decides.
    fn first_that_is(&mut self, wanted: bool, mut arguments: Arguments<'_>) -> Result<Value> {
        let mut last = None;
        while let Some(index) = arguments.pop() {
            let value = self.operand(arguments.template, index, arguments.dot)?;
            if value.is_true() == wanted {
                return Ok(value);
            }
            last = Some(value);
        }
        arguments.piped.or(last).ok_or_else(|| Error::new("and and or take at least 1 argument"))
    }

    #[inline]
    fn argument(&mut self, template: &Template, index: usize, dot: &Value, parameter: u8) -> Result<Value> {
        let node = &template.nodes[index];
        if node.kind == Kind::Constant {
            match (parameter, &template.constants[node.data as usize]) {
                (b'i', Constant::Number { int: Some(int), .. }) => return Ok(Value::int(*int)),
                (b'u', Constant::Number { int: Some(int @ 0..), .. }) => return Ok(Value::Int(*int, Integer::Uint64)),
                (b'f', Constant::Number { float, .. }) => return Ok(Value::Float(*float)),
                _ => {}
            }
        }
        self.operand(template, index, dot)
    }
}

/// The value as a parameter of this type sees it, or else the name of the type that it has.
#[inline]
fn convert(value: Value, parameter: u8) -> Result<Value, &'static str> {
    match (parameter, value) {
        (b'a', Value::Missing) => Ok(Value::Nil),
        (b'a', value)
        | (b's', value @ Value::String(_))
        | (b'b', value @ Value::Bool(_))
        | (b'i', value @ Value::Int(_, Integer::Int))
        | (b'u', value @ Value::Int(_, Integer::Uint64))
        | (b'f', value @ Value::Float(_)) => Ok(value),
        (b'm', Value::Missing) => Ok(Map::default().typed(&types::NIL_MAP).into()),
        (b'm', Value::Map(map)) if map.of.nil => Ok(map.into()),
        (b'm', Value::Map(map)) if map.holds_any() => Ok(map.typed(&types::MAP).into()),
        (b'l', Value::Missing) => Ok(Value::List(List::new(&types::NIL_LIST, Vec::new()))),
        (b'l' | b't' | b'c' | b'v', value) if value.type_name() == type_of(parameter) => Ok(value),
        (_, value) => Err(if value.is_nil() { "nil" } else { value.type_name() }),
    }
}

fn type_of(parameter: u8) -> &'static str {
    match parameter {
        b'b' => "bool",
        b'c' => "sprig.certificate",
        b'f' => "float64",
        b'i' => "int",
        b'l' => types::LIST.name,
        b'm' => types::MAP.name,
        b't' => "time.Time",
        b'u' => "uint32",
        b'v' => "*semver.Version",
        _ => "string",
    }
}

#[cold]
fn wrong_type(function: &Function, position: usize, parameter: u8, found: &str) -> Error {
    Error::new(format!("argument {position} of {} must be of type {}, not {found}", function.name, type_of(parameter)))
}

#[cold]
fn wrong_count(function: &Function) -> Error {
    let count = function.parameters.len() - usize::from(function.variadic);
    let (least, plural) = (if function.variadic { "at least " } else { "" }, if count == 1 { "" } else { "s" });
    Error::new(format!("{} takes {least}{count} argument{plural}", function.name))
}
