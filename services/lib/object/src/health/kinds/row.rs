//! What a row of the table can ask of an object.

use serde_json::Value;

use crate::health::{
    facts::Promise,
    general::{self, NO_STATUS, weigh},
    status::{condition, describe, explain, failure, is_behind, number, scalar, select, unmet},
    verdict::{Health, Verdict},
};

/// Groups, kinds, and what their objects must meet. With no needs, an object is healthy as soon as it exists.
///
/// Groups and kinds are parted by spaces. `*.example.com` is each group below that one, and the kind `*` is each kind
/// that no other row names.
pub(in crate::health) struct Row(pub &'static str, pub &'static str, pub &'static [Need]);

/// Dotted, with `*` for each item of a list or a map.
type Path = &'static str;
/// Parted by `|`, and compared in any case. The empty one stands for an absent field.
type Values = &'static str;

pub(in crate::health) enum Need {
    /// With such a value the object has no status to wait for, and nothing else is asked.
    Exempt(Path, Values),
    /// The general rules must find it healthy, so it is waited for until it has a status that says so.
    Usual,
    /// The general rules must find no fault.
    NoFault,
    /// The condition must be true.
    True(&'static str),
    /// The condition must not be true.
    NotTrue(&'static str),
    /// Once this condition is true, waiting will not mend the object.
    FailsOn(&'static str),
    /// Each value at the path must be one of these.
    Is(Path, Values),
    /// No value at the path may be one of these.
    IsNot(Path, Values),
    /// With such a value, waiting will not mend the object.
    FailsAt(Path, Values),
    /// The field must be there, and not be empty.
    Has(Path),
    /// The first number, 0 if absent, must have reached the sum of those at the second path.
    Reaches(Path, Path),
    /// What only code can say. It gives nothing if it finds no fault.
    Rule(fn(&Value) -> Option<Verdict>),
}

impl Row {
    pub(in crate::health) fn exempts(&self, object: &Value) -> bool {
        self.2
            .iter()
            .any(|need| matches!(need, Need::Exempt(path, values) if find(object, path, values, true).is_some()))
    }

    pub(in crate::health) fn judge(&self, object: &Value, promise: &Promise) -> Verdict {
        weigh(self.2.iter().map(|need| need.fault(object, promise))).unwrap_or(Verdict::CURRENT)
    }
}

impl Need {
    fn fault(&self, object: &Value, promise: &Promise) -> Option<Verdict> {
        let status = &object["status"];
        let raised = |kind| condition(object, kind, "True").filter(|raised| !is_behind(object, raised));
        match *self {
            Self::Exempt(..) => None,
            Self::NoFault => {
                Some(general::judge(object, &Promise::Nothing)).filter(|it| it.health != Health::Unchecked)
            }
            Self::Usual => match general::judge(object, promise) {
                verdict if verdict.health != Health::Unchecked => Some(verdict),
                _ if general::is_blank(status) => Some(Verdict::in_progress(NO_STATUS)),
                _ => Some(Verdict::in_progress("its status does not say that it is ready")),
            },
            Self::True(kind) => unmet(object, status, kind),
            Self::NotTrue(kind) => raised(kind).map(describe).map(Verdict::in_progress),
            Self::FailsOn(kind) => raised(kind).map(|raised| failure(object, raised, describe(raised))),
            Self::Is(path, values) => find(object, path, values, false).map(Verdict::in_progress),
            Self::IsNot(path, values) => find(object, path, values, true).map(Verdict::in_progress),
            Self::FailsAt(path, values) => find(object, path, values, true).map(|found| failure(object, status, found)),
            Self::Has(path) => {
                let is_there = |value: &&Value| !value.is_null() && **value != "";
                (!select(object, path).iter().any(is_there)).then(|| Verdict::in_progress(absent(path)))
            }
            Self::Reaches(count, goal) => {
                let sum = |path| select(object, path).into_iter().filter_map(number).fold(0, i64::saturating_add);
                let (reached, wanted) = (sum(count), sum(goal));
                (reached < wanted).then(|| Verdict::in_progress(format!("{count} is {reached} of {wanted}")))
            }
            Self::Rule(rule) => rule(object),
        }
    }
}

/// Tells of the first value at the path that is among `values`, or that is not.
fn find(object: &Value, path: &str, values: &str, among: bool) -> Option<String> {
    let mut found = select(object, path).into_iter().map(scalar);
    let found = found.find(|found| values.split('|').any(|value| value.eq_ignore_ascii_case(found)) == among)?;
    Some(if found.is_empty() { absent(path) } else { explain(format!("{path} is {found}"), &object["status"]) })
}

fn absent(path: &str) -> String {
    format!("no controller has reported {path} yet")
}
