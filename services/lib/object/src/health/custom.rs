//! Health checks that users write in CEL.

use std::{collections::HashMap, sync::Arc, thread};

use capstan_api::{Error, Fault, Reason, Result, apply::v1::HealthCheck};
use cel::{Context, Env, ExecutionError, IdedExpr, RuntimeOptions};
use serde_json::Value;

use super::{Health, Verdict, built_in};
use crate::{group_of, is_built_in, references::kind_of};

const MAX_EXPRESSION_BYTES: usize = 8 << 10;
const MAX_DEPTH: u16 = 32;
/// The parser recurses along a chain of operators before it checks the depth.
const PARSER_STACK_BYTES: usize = 256 << 20;
const MAX_ITERATIONS: u64 = 100_000;

/// Compiled custom checks.
#[derive(Default)]
pub struct Checks(Vec<Check>);

struct Check {
    group: String,
    kind: String,
    env: Arc<Env>,
    /// The field's name, the health that it stands for, and the expression, in the order in which they are tried.
    tests: Vec<(&'static str, Health, IdedExpr)>,
}

impl Checks {
    /// Compiles checks, and reports every one that is invalid.
    pub fn compile(checks: &[HealthCheck]) -> Result<Self> {
        let (mut compiled, mut faults) = (Vec::new(), Vec::new());
        for check in checks {
            let mut refuse = |problem: String| {
                faults.push(Fault::new(
                    Reason::InvalidRequest,
                    format!("the health check for {:?}: {problem}", check.kind),
                ));
            };
            if check.api_version.is_empty() || check.kind.is_empty() || check.current.trim().is_empty() {
                refuse("apiVersion, kind and current are required".into());
            }
            let mut env = Env::stdlib();
            env.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
            let sources = [
                ("inProgress", Health::InProgress, &check.in_progress),
                ("failed", Health::Failed, &check.failed),
                ("current", Health::Current, &check.current),
            ];
            let mut tests = Vec::new();
            for (field, health, source) in sources.into_iter().filter(|(.., source)| !source.trim().is_empty()) {
                match parse(&env, source) {
                    Ok(program) => tests.push((field, health, program)),
                    Err(problem) => refuse(format!("{field} {problem}")),
                }
            }
            compiled.push(Check {
                group: group_of(&check.api_version).into(),
                kind: check.kind.clone(),
                env: Arc::new(env),
                tests,
            });
        }
        Error::check(faults).map(|()| Self(compiled))
    }

    /// A warning for each check whose group and kind are most likely misspelt, since no object has them.
    pub fn unmatched(&self, has_object: impl Fn(&str, &str) -> bool) -> Vec<String> {
        let idle = self.0.iter().filter(|check| !has_object(&check.group, &check.kind));
        idle.map(|it| format!("the health check for {:?} in the group {:?} matches no object", it.kind, it.group))
            .collect()
    }

    /// Whether there is a check for this kind.
    pub fn has_rule(&self, group: &str, kind: &str) -> bool {
        self.0.iter().any(|check| check.group == group && check.kind == kind)
    }

    /// Whether a check or a rule can find fault with an object of this kind that exists.
    pub fn judges(&self, group: &str, kind: &str) -> bool {
        self.has_rule(group, kind) || !is_built_in(group) || built_in::rule((group, kind)).is_some()
    }

    /// The verdict of the check for the object's kind, if there is one.
    pub(super) fn judge(&self, object: &Value) -> Option<Verdict> {
        let check = self.0.iter().find(|check| kind_of(object) == (&check.group, &check.kind))?;
        let mut context = Context::with_env(check.env.clone());
        for (name, value) in object.as_object()? {
            context.add_variable_from_value(name, to_cel(value));
        }
        let mut waiting = "no expression of the custom check is true yet".to_owned();
        for (field, health, program) in &check.tests {
            match context.resolve(program) {
                Ok(cel::Value::Bool(true)) if *health == Health::Current => return Some(Verdict::CURRENT),
                Ok(cel::Value::Bool(true)) => {
                    return Some(Verdict::new(*health, format!("the custom check's {field} expression is true")));
                }
                Ok(cel::Value::Bool(false)) => {}
                Ok(_) => {
                    return Some(Verdict::failed(format!("the custom check's {field} expression is not a boolean")));
                }
                // Errors quote values, which a Secret's must never be.
                Err(_) if check.kind == "Secret" => {}
                Err(ExecutionError::NoSuchKey(name) | ExecutionError::UndeclaredReference(name)) => {
                    waiting = format!("the custom check's {field} expression reads {name}, which is not there yet");
                }
                Err(error) => waiting = format!("the custom check's {field} expression fails: {error}"),
            }
        }
        Some(Verdict::in_progress(waiting))
    }
}

fn parse(env: &Env, source: &str) -> Result<IdedExpr, String> {
    if source.len() > MAX_EXPRESSION_BYTES {
        return Err(format!("is longer than {MAX_EXPRESSION_BYTES} bytes"));
    }
    let parse = || {
        let parsed = env.parser().max_recursion_depth(MAX_DEPTH).parse(source);
        parsed.map_err(|error| format!("is not valid CEL: {error}"))
    };
    thread::scope(|scope| {
        let parser = thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, parse);
        parser.ok().and_then(|parser| parser.join().ok()).unwrap_or_else(|| Err("cannot be parsed".into()))
    })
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
