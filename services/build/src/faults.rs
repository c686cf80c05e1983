//! Making and gathering this service's faults.

use std::io;

use capstan_api::{Error, Fault, Location, Reason, Result};

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(Reason::InvalidSource, message)
}

pub(crate) fn hinted(reason: Reason, message: impl Into<String>, hint: impl Into<String>) -> Error {
    Fault::new(reason, message).with_hint(hint).into()
}

pub(crate) fn place(file: &str, line: u32) -> Location {
    Location { file: file.to_owned(), line }
}

/// Gives `file` to the faults that name none yet.
pub(crate) fn in_file(file: &str) -> impl Fn(Error) -> Error {
    move |error| error.map(|fault| if fault.location.is_some() { fault } else { fault.at(place(file, 0)) })
}

pub(crate) fn from_yaml(file: &str) -> impl Fn(capstan_yaml::Error) -> Error {
    move |error| {
        let reason = if error.problem.is_limit() { Reason::LimitExceeded } else { Reason::InvalidSource };
        Fault::new(reason, error.problem.to_string()).at(place(file, error.line)).into()
    }
}

/// A failure to read a source's file.
pub(crate) fn from_io(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => {
            Error::new(Reason::NotFound, "no such file or directory")
        }
        io::ErrorKind::PermissionDenied => Error::new(Reason::Forbidden, "permission denied"),
        _ => invalid(error.to_string()),
    }
}

/// A failure to write to the temporary directory or the cache.
pub(crate) fn from_scratch(error: io::Error) -> Error {
    let message = format!("cannot write temporary files: {}", error.kind());
    hinted(Reason::Misconfigured, message, "set TMPDIR to a writable directory")
}

/// A limit or a cancellation ends a pass, since all that follows would repeat it.
pub(crate) fn is_final(error: &Error) -> bool {
    matches!(error.reason(), Reason::LimitExceeded | Reason::Cancelled)
}

/// Every value, or every fault.
pub(crate) fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut values, mut faults) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(error) => {
                let last = is_final(&error);
                faults.extend(error.into_faults());
                if last {
                    break;
                }
            }
        }
    }
    Error::check(faults).map(|()| values)
}
