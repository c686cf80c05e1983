//! The server's refusals, as faults that each name a field.

use capstan_api::{Fault, Reason};
use capstan_kube::{ApiError, Cause};

/// A longer message quotes a whole value, of which only the start is kept.
const MAX_MESSAGE: usize = 400;

pub(super) fn no_namespace(namespace: &str) -> Fault {
    let message = format!("the namespace {namespace:?} does not exist, and is not in the source");
    Fault::new(Reason::NotFound, message).with_hint("add its Namespace to the source, or create it first")
}

/// A fault for each thing that the server finds wrong.
pub fn faults_of(error: ApiError) -> Vec<Fault> {
    let whole = Fault::from(error.clone());
    if let Some(name) = error.message.strip_prefix("namespaces \"").and_then(|rest| rest.strip_suffix("\" not found")) {
        return vec![no_namespace(name)];
    }
    if error.is_schema_mismatch()
        && let Some((_, problems)) = error.message.split_once("): ")
    {
        let problems = problems.trim_start_matches("errors:").lines().map(str::trim).filter(|line| !line.is_empty());
        let fault = |problem: &str| match problem.split_once(": ") {
            // The rest of such a line is the value in Go's notation.
            Some((field, message)) => {
                let message = message.split_once(", got &").map_or(message, |(expected, _)| expected);
                Fault::new(whole.reason(), message).in_field(field.trim_start_matches('.'))
            }
            None => Fault::new(whole.reason(), problem),
        };
        return problems
            .map(fault)
            .chain(std::iter::once(whole.clone()).filter(|_| error.message.ends_with("): ")))
            .collect();
    }
    if error.is_forbidden() && error.message.contains("\" cannot ") {
        return vec![whole.with_hint("a dry run needs the right to write; `plan --read-only` does not")];
    }
    if !error.is_invalid() || error.causes.iter().all(|cause| cause.field.is_empty()) {
        return vec![whole];
    }
    let fault = |cause: &Cause| {
        let field = if cause.field == "<nil>" { "" } else { &cause.field };
        Fault::new(whole.reason(), shortened(&cause.message)).in_field(field)
    };
    itertools::Itertools::dedup(error.causes.iter().map(fault)).collect()
}

fn shortened(message: &str) -> String {
    if message.len() <= MAX_MESSAGE {
        return message.into();
    }
    let end = message.ceil_char_boundary(message.len() - MAX_MESSAGE / 2);
    format!("{} … {}", &message[..message.floor_char_boundary(MAX_MESSAGE / 2)], &message[end..])
}
