//! The engine's errors as faults.

use capstan_api::{Error, Fault, Reason};

use crate::faults::place;

pub(crate) fn from_chart(error: capstan_helm::Error) -> Error {
    let reason = if error.is_limit { Reason::LimitExceeded } else { Reason::InvalidSource };
    let at = error.place;
    let column = if at.column > 0 { format!("column {}: ", at.column) } else { String::new() };
    let (message, hint) = error
        .message
        .split_once(": pass ")
        .map_or((&*error.message, String::new()), |(message, hint)| (message, format!("pass {hint}")));
    let fault = Fault::new(reason, format!("{column}{message}")).with_hint(hint);
    fault.at((!at.file.is_empty()).then(|| place(&at.file, at.line))).into()
}
