//! Functions and methods, and the table in which the parser finds them.

use foldhash::HashMap;

use crate::{Machine, Result, Value, functions};

/// A function or a method that templates can call.
pub struct Function {
    pub(crate) name: &'static str,
    pub(crate) parameters: &'static [u8],
    /// Whether the last parameter stands for any number of arguments.
    pub(crate) variadic: bool,
    pub(crate) body: Body,
}

type Body = fn(&mut Machine<'_>, &[Value]) -> Result<Value>;

/// A function whose `body` is only called with arguments that fit `parameters`. A method's receiver comes before them.
///
/// Each letter is a Go type: `a` any, `b` bool, `c` certificate, `f` float64, `i` int, `l` `[]any`,
/// `m` `map[string]any`, `s` string, `t` time, `u` uint32 and `v` version. A `*` repeats the last, any number of times.
pub const fn function(name: &'static str, parameters: &'static str, body: Body) -> Function {
    match parameters.as_bytes() {
        [parameters @ .., b'*'] => Function { name, parameters, variadic: true, body },
        parameters => Function { name, parameters, variadic: false, body },
    }
}

/// The functions that templates may name. A template runs with the library that it was parsed with.
pub struct Library {
    functions: Vec<&'static Function>,
    by_name: HashMap<&'static [u8], u32>,
}

impl Library {
    /// Go's functions and Sprig's, but for those that read the environment, and then `more`, which may replace them.
    pub fn new(more: &[&'static [Function]]) -> Self {
        let functions: Vec<_> = functions::TABLES.iter().chain(more).flat_map(|table| table.iter()).collect();
        let by_name = functions.iter().zip(0..).map(|(function, index)| (function.name.as_bytes(), index)).collect();
        Self { functions, by_name }
    }

    /// The name of every function.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.by_name.values().map(|&index| self.get(index).name)
    }

    pub(crate) fn find(&self, name: &[u8]) -> Option<u32> {
        self.by_name.get(name).copied()
    }

    #[inline]
    pub(crate) fn get(&self, index: u32) -> &'static Function {
        self.functions[index as usize]
    }
}
