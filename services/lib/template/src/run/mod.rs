//! Running templates.

mod call;
mod evaluate;
mod flow;
mod templates;

use std::rc::Rc;

use foldhash::HashMap;
pub use templates::Templates;

use crate::{
    CallSite, Error, Host, Library, Map, Recipe, Result, Str, Template, Value,
    go::regex::Patterns,
    limits::{self, Budget},
    syntax::Node,
    value::Knots,
};

/// Renders templates, under one budget. When it is dropped, dictionaries that templates wrote to may be emptied.
pub struct Machine<'a> {
    /// Answers for what is outside.
    pub host: &'a mut dyn Host,
    /// What has been spent.
    pub budget: Budget,
    pub(crate) patterns: Patterns,
    templates: &'a Templates,
    library: &'a Library,
    /// The output of all templates that are running, the innermost last.
    out: Vec<u8>,
    /// The variables of all templates that are running. Those of the innermost start at `frame`, with `$`.
    variables: Vec<(u32, Value)>,
    frame: usize,
    calls: usize,
    depth: usize,
    /// The file that is running, and the last call of a function.
    file: u32,
    site: CallSite,
    /// Text that has been parsed for [`Machine::render_text`], with a number like a file's, and that which is running.
    parsed: HashMap<Str, (u32, Rc<Template>)>,
    running: Vec<(u32, Rc<Template>)>,
    knots: Knots,
}

impl<'a> Machine<'a> {
    /// `library` must be the one that the templates were parsed with.
    pub fn new(templates: &'a Templates, library: &'a Library, host: &'a mut dyn Host) -> Self {
        Self {
            host,
            budget: Budget::default(),
            patterns: Patterns::default(),
            templates,
            library,
            out: Vec::with_capacity(16 << 10),
            variables: Vec::new(),
            frame: 0,
            calls: 0,
            depth: 0,
            file: 0,
            site: CallSite::default(),
            parsed: HashMap::default(),
            running: Vec::new(),
            knots: Knots::default(),
        }
    }

    /// The output of the file or the defined template `name`.
    pub fn render(&mut self, name: &[u8], dot: &Value) -> Result<Str> {
        self.capture(|machine| machine.run_named(name, dot))
    }

    /// The output of `text`, which can call the other templates. What it defines lasts while it runs.
    pub fn render_text(&mut self, text: &Str, dot: &Value) -> Result<Str> {
        if memchr::memmem::find(text, b"{{").is_none() {
            return Ok(text.clone());
        }
        let (file, template) = match self.parsed.get(text) {
            Some(known) => known.clone(),
            None => {
                let parsed = Template::parse(text.clone(), self.library);
                let template = parsed.map_err(|error| error.in_file("").about_computed_text())?;
                self.budget.spend(template.nodes.capacity() * size_of::<Node>() + 256)?;
                let file = (self.templates.files.len() + self.parsed.len()) as u32;
                self.parsed.entry(text.clone()).or_insert((file, Rc::new(template))).clone()
            }
        };
        self.running.push((file, template.clone()));
        let output = self.capture(|machine| machine.run(&template, file, 0, dot));
        self.running.pop();
        output.map_err(Error::about_computed_text)
    }

    /// A random value or the time, from the host.
    pub(crate) fn generate(&mut self, recipe: &Recipe) -> Result<Str> {
        self.budget.step(recipe.steps())?;
        self.host.generate(recipe, self.site)
    }

    /// Sets a key for a template.
    pub(crate) fn set(&mut self, map: &Map, key: Str, value: Value) -> Result<()> {
        if map.of.nil {
            return Err(Error::new("the dictionary is nil"));
        }
        if matches!(value, Value::Map(_) | Value::List(_)) {
            self.knots.add(map);
        }
        self.budget.step(1 + map.len() / 64)?;
        self.budget.spend(limits::ENTRY_BYTES)?;
        map.insert(key, value);
        Ok(())
    }

    fn capture(&mut self, run: impl FnOnce(&mut Self) -> Result<()>) -> Result<Str> {
        let start = self.out.len();
        let output = run(self).map(|()| Str::from(&self.out[start..]));
        self.out.truncate(start);
        output.and_then(|output| self.budget.spend(output.len()).map(|()| output))
    }

    fn run_named(&mut self, name: &[u8], dot: &Value) -> Result<()> {
        let known = self.templates.blocks.get(name);
        for (file, text) in self.running.iter().rev() {
            if let Some(&(_, block)) = text.defines.iter().find(|(defined, _)| **defined == *name)
                && (known.is_none() || !text.is_blank(block as usize))
            {
                return self.run(&text.clone(), *file, block, dot);
            }
        }
        let missing = || Error::with_text("no template has this name", String::from_utf8_lossy(name));
        let &(file, block) = known.ok_or_else(missing)?;
        self.run(&self.templates.files[file as usize].1, file, block, dot)
    }

    fn run(&mut self, template: &Template, file: u32, block: u32, dot: &Value) -> Result<()> {
        if self.calls > limits::CALL_DEPTH {
            return Err(Error::limit(format!("templates call each other more than {} deep", limits::CALL_DEPTH)));
        }
        let dot = if dot.is_nil() { &Value::Missing } else { dot };
        let outer = (self.frame, self.file, self.calls);
        (self.frame, self.file, self.calls) = (self.variables.len(), file, self.calls + 1);
        self.variables.push((0, dot.clone()));
        let outcome = self.nested(|machine| machine.block(template, block as usize, dot));
        self.variables.truncate(self.frame);
        (self.frame, self.file, self.calls) = outer;
        let name = self.templates.files.get(file as usize).map_or("", |(name, _)| name);
        outcome.map(drop).map_err(|error| error.in_file(name))
    }

    /// Runs something that can hold its like.
    #[inline]
    fn nested<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == limits::RUN_DEPTH {
            return Err(Error::limit(format!("templates run more than {} levels deep", limits::RUN_DEPTH)));
        }
        self.depth += 1;
        let outcome = if self.depth % 16 == 1 { limits::with_stack(|| run(self)) } else { run(self) };
        self.depth -= 1;
        outcome
    }
}
