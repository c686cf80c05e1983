//! Blocks, conditions and loops.

use super::Machine;
use crate::{
    Error, Integer, Result, Template, Value,
    go::fmt,
    limits,
    syntax::{Constant, Kind},
};

/// How a block has ended.
#[derive(PartialEq)]
pub(super) enum Flow {
    Done,
    Break,
    Continue,
}

impl Machine<'_> {
    pub(super) fn block(&mut self, template: &Template, block: usize, dot: &Value) -> Result<Flow> {
        let (mut index, end) = (block + 1, template.after(block));
        while index < end {
            let node = &template.nodes[index];
            match self.statement(template, index, dot) {
                Ok(Flow::Done) => index += node.size as usize,
                Ok(flow) => return Ok(flow),
                Err(error) => return Err(error.at(&template.source, node.at as usize)),
            }
        }
        Ok(Flow::Done)
    }

    #[inline]
    fn statement(&mut self, template: &Template, index: usize, dot: &Value) -> Result<Flow> {
        let node = &template.nodes[index];
        self.budget.step(1)?;
        match node.kind {
            Kind::Text => self.write(template.text(node))?,
            Kind::Pipeline => {
                let value = self.pipeline(template, index, dot)?;
                if node.data == 0 {
                    self.print(&value)?;
                }
            }
            Kind::If | Kind::With | Kind::Range => {
                let outer = self.variables.len();
                let flow = self.nested(|machine| machine.control(template, index, dot));
                self.variables.truncate(outer);
                return flow;
            }
            Kind::Template => {
                let dot = if node.size > 1 { self.pipeline(template, index + 1, dot)? } else { Value::Missing };
                if let Constant::String(name) = &template.constants[node.data as usize] {
                    self.run_named(name, &dot)?;
                }
            }
            Kind::Break => return Ok(Flow::Break),
            Kind::Continue => return Ok(Flow::Continue),
            _ => {}
        }
        Ok(Flow::Done)
    }

    #[inline]
    fn write(&mut self, text: &[u8]) -> Result<()> {
        limits::fits(self.out.len() + text.len())?;
        self.out.extend_from_slice(text);
        Ok(())
    }

    fn print(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::String(text) => self.write(text),
            Value::Missing => self.write(b"<no value>"),
            Value::Object(object) if let Some(text) = object.printed() => self.write(text.as_bytes()),
            _ => {
                self.budget.weigh(value)?;
                fmt::write(&mut self.out, value);
                limits::fits(self.out.len())
            }
        }
    }

    fn control(&mut self, template: &Template, index: usize, dot: &Value) -> Result<Flow> {
        let value = self.pipeline(template, index + 1, dot)?;
        let body = template.after(index + 1);
        let kind = template.nodes[index].kind;
        match kind {
            Kind::If if value.is_true() => return self.block(template, body, dot),
            Kind::With if value.is_true() => return self.block(template, body, &value),
            Kind::Range if self.range(template, index + 1, &value)? => return Ok(Flow::Done),
            _ => {}
        }
        let otherwise = template.after(body);
        let flow = if otherwise < template.after(index) { self.block(template, otherwise, dot)? } else { Flow::Done };
        // In Go, a `break` in the `else` of a range ends that range, and not the one around it.
        Ok(if kind == Kind::Range && flow == Flow::Break { Flow::Done } else { flow })
    }

    /// Runs the body for each item, and says whether there was any.
    fn range(&mut self, template: &Template, pipeline: usize, value: &Value) -> Result<bool> {
        let numbered = |(index, item)| (Value::int(index as i64), item);
        match value {
            Value::Missing => Ok(false),
            Value::List(list) => self.each(template, pipeline, list.iter().cloned().enumerate().map(numbered)),
            Value::Bytes(bytes) => {
                let items = bytes.iter().map(|byte| Value::Int((*byte).into(), Integer::Uint8));
                self.each(template, pipeline, items.enumerate().map(numbered))
            }
            Value::Map(map) => {
                // The body may write to the map.
                let entries = map.entries().to_vec();
                self.budget.step(entries.len())?;
                self.each(template, pipeline, entries.into_iter().map(|(key, item)| (key.into(), item)))
            }
            Value::Int(count, of) if template.nodes[pipeline].data < 2 => {
                self.each(template, pipeline, (0..*count).map(|number| (Value::Missing, Value::Int(number, *of))))
            }
            Value::Int(..) => Err(Error::new("a range over a number sets only one variable")),
            _ => Err(Error::new(format!("range cannot iterate over a {}", value.type_name()))),
        }
    }

    fn each(
        &mut self,
        template: &Template,
        pipeline: usize,
        items: impl Iterator<Item = (Value, Value)>,
    ) -> Result<bool> {
        let declared = &template.nodes[pipeline + 1..][..template.nodes[pipeline].data as usize];
        let (body, outer) = (template.after(pipeline), self.variables.len());
        let mut any = false;
        for (key, item) in items {
            any = true;
            self.budget.step(1)?;
            if let [first, _] = declared {
                *self.variable(first.data)? = key;
            }
            if let Some(last) = declared.last() {
                *self.variable(last.data)? = item.clone();
            }
            let flow = self.block(template, body, &item)?;
            self.variables.truncate(outer);
            if flow == Flow::Break {
                break;
            }
        }
        Ok(any)
    }
}
