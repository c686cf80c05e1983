//! Health checks that users write in CEL.

use capstan_api::{Error, Fault, Reason, Result, apply::v1::HealthCheck};
use cel::{ExecutionError, IdedExpr};
use serde_json::Value;

use super::{
    built_in, expression,
    verdict::{Health, Verdict},
};
use crate::{group_of, is_built_in, references::kind_of};

/// Compiled custom checks.
#[derive(Default)]
pub struct Checks(Vec<Check>);

struct Check {
    group: String,
    /// Empty for every kind of the group.
    kind: String,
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
                    format!("the health check for {}: {problem}", name(&check.kind)),
                ));
            };
            if check.api_version.is_empty() || check.current.trim().is_empty() {
                refuse("apiVersion and current are required".into());
            }
            let sources = [
                ("inProgress", Health::InProgress, &check.in_progress),
                ("failed", Health::Failed, &check.failed),
                ("current", Health::Current, &check.current),
            ];
            let mut tests = Vec::new();
            for (field, health, source) in sources.into_iter().filter(|(.., source)| !source.trim().is_empty()) {
                match expression::parse(source) {
                    Ok(program) => tests.push((field, health, program)),
                    Err(problem) => refuse(format!("{field} {problem}")),
                }
            }
            compiled.push(Check { group: group_of(&check.api_version).into(), kind: check.kind.clone(), tests });
        }
        Error::check(faults).map(|()| Self(compiled))
    }

    /// A warning for each check that none of these groups and kinds has, and that is thus most likely misspelt.
    pub fn unmatched<'a>(&self, kinds: impl Iterator<Item = (&'a str, &'a str)> + Clone) -> Vec<String> {
        let idle = self.0.iter().filter(|check| !kinds.clone().any(|(group, kind)| check.covers(group, kind)));
        idle.map(|it| format!("the health check for {} in the group {:?} matches no object", name(&it.kind), it.group))
            .collect()
    }

    /// Whether there is a check for this kind.
    pub fn has_rule(&self, group: &str, kind: &str) -> bool {
        self.0.iter().any(|check| check.covers(group, kind))
    }

    /// Whether a check or a rule can find fault with an object of this kind that exists.
    pub fn judges(&self, group: &str, kind: &str) -> bool {
        self.has_rule(group, kind) || !is_built_in(group) || built_in::rule((group, kind)).is_some()
    }

    /// The verdict of the check for the object's kind, or else for its group, if there is one.
    pub(super) fn judge(&self, object: &Value) -> Option<Verdict> {
        let (group, kind) = kind_of(object);
        let check =
            self.0.iter().filter(|check| check.covers(group, kind)).min_by_key(|check| check.kind.is_empty())?;
        let context = expression::context(object);
        for (field, health, program) in &check.tests {
            let (health, outcome) = match context.resolve(program) {
                Ok(cel::Value::Bool(false)) => continue,
                Ok(cel::Value::Bool(true)) if *health == Health::Current => return Some(Verdict::CURRENT),
                Ok(cel::Value::Bool(true)) => (*health, "is true".into()),
                Ok(_) => (Health::Failed, "is not a boolean".into()),
                // Errors quote values, which a Secret's must never be.
                Err(_) if kind == "Secret" => (Health::InProgress, "cannot be evaluated".into()),
                Err(ExecutionError::NoSuchKey(name) | ExecutionError::UndeclaredReference(name)) => {
                    (Health::InProgress, format!("reads {name}, which is not there yet"))
                }
                Err(error) => (Health::InProgress, format!("fails: {error}")),
            };
            return Some(Verdict::new(health, format!("the custom check's {field} expression {outcome}")));
        }
        Some(Verdict::in_progress("no expression of the custom check is true yet"))
    }
}

impl Check {
    fn covers(&self, group: &str, kind: &str) -> bool {
        self.group == group && (self.kind.is_empty() || self.kind == kind)
    }
}

fn name(kind: &str) -> String {
    if kind.is_empty() { "every kind".into() } else { format!("{kind:?}") }
}
