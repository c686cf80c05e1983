//! Pipelines, operands and fields.

use super::{Machine, call::Arguments};
use crate::{
    Error, Function, Result, Template, Value,
    syntax::{Constant, Ideal, Kind, Node},
};

impl Machine<'_> {
    pub(super) fn pipeline(&mut self, template: &Template, pipeline: usize, dot: &Value) -> Result<Value> {
        let declared = &template.nodes[pipeline + 1..][..template.nodes[pipeline].data as usize];
        let (mut index, end) = (pipeline + 1 + declared.len(), template.after(pipeline));
        let mut piped = None;
        while index < end {
            let value = self.command(template, index, dot, piped)?;
            piped = Some(if let Value::Nil = value { Value::Missing } else { value });
            index = template.after(index);
        }
        let value = piped.unwrap_or(Value::Missing);
        for variable in declared {
            match variable.kind {
                Kind::Assign => *self.variable(variable.data)? = value.clone(),
                _ => self.variables.push((variable.data, value.clone())),
            }
        }
        Ok(value)
    }

    #[inline]
    pub(super) fn variable(&mut self, name: u32) -> Result<&mut Value> {
        let found = self.variables[self.frame..].iter_mut().rev().find(|(known, _)| *known == name);
        found.map(|(_, value)| value).ok_or_else(|| Error::new("the variable is not declared here"))
    }

    #[inline]
    fn command(&mut self, template: &Template, index: usize, dot: &Value, piped: Option<Value>) -> Result<Value> {
        let node = &template.nodes[index];
        let (head, first) = match node.kind {
            Kind::Apply => (index + 1, template.after(index + 1)),
            Kind::Call => (index, index + 1),
            Kind::Nil => return Err(Error::new("nil is not a command")),
            _ => (index, template.after(index)),
        };
        self.apply(template, head, Arguments { template, next: first, end: template.after(index), dot, piped })
    }

    /// The value of an operand that is given no arguments.
    #[inline]
    pub(super) fn operand(&mut self, template: &Template, index: usize, dot: &Value) -> Result<Value> {
        self.apply(template, index, Arguments::none(template, dot))
    }

    fn apply(&mut self, template: &Template, index: usize, arguments: Arguments<'_>) -> Result<Value> {
        let (node, dot) = (&template.nodes[index], arguments.dot);
        self.budget.step(1)?;
        match node.kind {
            Kind::Call => {
                let function = self.library.get(node.data);
                self.call(function, None, node.at, arguments)
            }
            Kind::Field if node.length > 0 => self.path(dot, node, arguments),
            Kind::Variable if node.length > 0 => {
                self.variable(node.data).cloned().and_then(|start| self.path(&start, node, arguments))
            }
            Kind::Chain => self.operand(template, index + 1, dot).and_then(|start| self.path(&start, node, arguments)),
            _ if !arguments.is_empty() => Err(Error::new("this is not a function, so it takes no arguments")),
            Kind::Field => Ok(dot.clone()),
            Kind::Variable => self.variable(node.data).cloned(),
            Kind::Pipeline => self.nested(|machine| machine.pipeline(template, index, dot)),
            Kind::String => Ok(template.text(node).into()),
            Kind::Bool => Ok(Value::Bool(node.data != 0)),
            Kind::Constant => ideal(&template.constants[node.data as usize]),
            _ => Ok(Value::Missing),
        }
        .map_err(|error| error.at(&template.source, node.at as usize))
    }

    /// Follows `.a.b.c`. Only the last name is given the arguments.
    fn path(&mut self, start: &Value, node: &Node, arguments: Arguments<'_>) -> Result<Value> {
        let path = arguments.template.text(node);
        let (mut reached, mut offset) = (None, 1);
        loop {
            let receiver = reached.as_ref().unwrap_or(start);
            let length = path[offset..].iter().position(|byte| *byte == b'.').unwrap_or(path.len() - offset);
            let (name, is_last) = (&path[offset..][..length], offset + length == path.len());
            let value = match method(receiver, name) {
                Some(method) if is_last => return self.call(method, Some(receiver), node.at, arguments),
                Some(method) => {
                    self.call(method, Some(receiver), node.at, Arguments::none(arguments.template, arguments.dot))?
                }
                None => {
                    let value = field(receiver, name).ok_or_else(|| no_field(receiver, path, offset, name))?;
                    if is_last && !arguments.is_empty() && !matches!(receiver, Value::Missing) {
                        let name = String::from_utf8_lossy(name);
                        return Err(Error::new(format!("{name} is not a method, so it takes no arguments")));
                    }
                    value
                }
            };
            if is_last {
                return Ok(value);
            }
            (reached, offset) = (Some(value), offset + length + 1);
        }
    }
}

/// A constant where no parameter says what type it has.
fn ideal(constant: &Constant) -> Result<Value> {
    match constant {
        Constant::String(text) => Ok(text.clone().into()),
        Constant::Number { ideal: Ideal::Float, float, .. } => Ok(Value::Float(*float)),
        Constant::Number { ideal: Ideal::Complex, .. } => Err(Error::new("complex numbers are not supported")),
        Constant::Number { int, .. } => int.map(Value::int).ok_or_else(|| Error::new("the number overflows an int")),
    }
}

#[inline]
fn method(receiver: &Value, name: &[u8]) -> Option<&'static Function> {
    let methods = match receiver {
        _ if !name[0].is_ascii_uppercase() => return None,
        Value::Map(map) => map.of.methods,
        Value::List(list) => list.of.methods,
        Value::Object(object) => object.methods(),
        _ => return None,
    };
    methods.iter().find(|method| method.name.as_bytes() == name)
}

#[inline]
fn field(receiver: &Value, name: &[u8]) -> Option<Value> {
    match receiver {
        Value::Map(map) => Some(map.get(name).unwrap_or_else(map.of.zero)),
        Value::Missing => Some(Value::Missing),
        Value::Object(object) if name[0].is_ascii_uppercase() => {
            object.fields().into_iter().find(|(field, _)| field.as_bytes() == name).map(|(_, value)| value)
        }
        _ => None,
    }
}

#[cold]
fn no_field(receiver: &Value, path: &[u8], offset: usize, name: &[u8]) -> Error {
    let (name, before) = (String::from_utf8_lossy(name), String::from_utf8_lossy(&path[..offset - 1]));
    let what = if before.is_empty() { "the value" } else { &before };
    Error::new(match receiver {
        Value::Nil => format!("{what} is nil, so it has no field {name}"),
        _ => format!("{what} is a {}, which has no field {name}", receiver.type_name()),
    })
}
