//! CEL over an object's top-level fields, with the functions that Flux offers.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
    thread,
};

use cel::{Context, Env, IdedExpr, RuntimeOptions, extensions};
use serde_json::Value;

const MAX_EXPRESSION_BYTES: usize = 8 << 10;
const MAX_DEPTH: u16 = 32;
/// The parser recurses along a chain of operators before it checks the depth.
const PARSER_STACK_BYTES: usize = 256 << 20;
const MAX_ITERATIONS: u64 = 100_000;
/// The parser takes `sets.contains(..)` for a call of `contains`.
const NAMESPACES: &[&str] = &["", "base64.", "optional.", "sets.", "strings."];

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
    for extension in [extensions::strings, extensions::sets, extensions::encoders] {
        env.add_extension(extension).expect("the extensions declare nothing twice");
    }
    Arc::new(env)
});

/// Parses an expression. The error goes on from the expression's name.
pub(super) fn parse(source: &str) -> Result<IdedExpr, String> {
    if source.len() > MAX_EXPRESSION_BYTES {
        return Err(format!("is longer than {MAX_EXPRESSION_BYTES} bytes"));
    }
    let cause = if source.contains('\u{a0}') { "has a no-break space (U+00A0), and " } else { "" };
    let parse = || {
        let parsed = ENV.parser().max_recursion_depth(MAX_DEPTH).parse(source);
        let parsed = parsed.map_err(|error| format!("{cause}is not valid CEL: {error}"))?;
        let unknown =
            parsed.references().functions().into_iter().filter(|name| !is_known(name)).min().map(String::from);
        unknown.map_or(Ok(parsed), |name| Err(format!("calls {name}(), and there is no such function")))
    };
    thread::scope(|scope| {
        let parser = thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, parse);
        parser.ok().and_then(|parser| parser.join().ok()).unwrap_or_else(|| Err("cannot be parsed".into()))
    })
}

fn is_known(function: &str) -> bool {
    let is_operator = !function.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    is_operator || NAMESPACES.iter().any(|namespace| ENV.function(&format!("{namespace}{function}")).is_some())
}

/// The variables that an object gives.
pub(super) fn context(object: &Value) -> Context<'static, 'static> {
    let mut context = Context::with_env(ENV.clone());
    for (name, value) in object.as_object().into_iter().flatten() {
        context.add_variable_from_value(name, to_cel(value));
    }
    context
}

// Through serde, every positive number would be a `uint`, which CEL does not add to an `int`.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or(f64::NAN).into(), Into::into),
        Value::String(string) => string.as_str().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| (name.clone(), to_cel(value))).collect::<HashMap<_, _>>().into()
        }
    }
}
