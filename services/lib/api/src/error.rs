//! Errors, and their form on the wire.

use std::{collections::HashMap, fmt};

use prost::Message;
use prost_types::Any;
use tonic::{Code, Status};
use tonic_types::pb;

use crate::{Fault, Location, ObjectRef, Reason};

/// A result whose error is a list of faults.
pub type Result<T, E = Error> = std::result::Result<T, E>;

const DOMAIN: &str = "capstan.dev";
const FAULT_TYPE: &str = "type.googleapis.com/capstan.common.v1.Fault";
const INFO_TYPE: &str = "type.googleapis.com/google.rpc.ErrorInfo";

// Default clients refuse trailers past 8 KiB, and both of these grow when they are encoded.
const STATUS_MESSAGE_BYTES: usize = 700;
const STATUS_FAULT_BYTES: usize = 2200;

/// Everything that one pass found wrong. The first fault decides the status code.
#[derive(Debug, Clone, PartialEq)]
pub struct Error {
    faults: Vec<Fault>,
}

impl Error {
    /// The error of a request that is wrong in itself.
    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(Reason::InvalidRequest, message)
    }

    /// An error of one fault.
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Fault::new(reason, message).into()
    }

    /// Fails if there are any faults.
    pub fn check(faults: Vec<Fault>) -> Result<()> {
        if faults.is_empty() { Ok(()) } else { Err(Self { faults }) }
    }

    /// The faults. There is at least one.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// The faults, owned.
    pub fn into_faults(self) -> Vec<Fault> {
        self.faults
    }

    /// The reason of the first fault.
    pub fn reason(&self) -> Reason {
        self.faults[0].reason()
    }

    /// Changes each fault, usually to say what it is about.
    pub fn map(self, change: impl FnMut(Fault) -> Fault) -> Self {
        Self { faults: self.faults.into_iter().map(change).collect() }
    }
}

impl Fault {
    /// A fault that names no object or place yet.
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason: reason.into(), message: message.into(), ..Self::default() }
    }

    /// Names the object at fault.
    pub fn about(self, object: impl Into<ObjectRef>) -> Self {
        Self { object: Some(object.into()), ..self }
    }

    /// Names the place in the source, if it is known.
    pub fn at(self, location: impl Into<Option<Location>>) -> Self {
        Self { location: location.into(), ..self }
    }

    /// Names the field at fault.
    pub fn in_field(self, field: impl Into<String>) -> Self {
        Self { field: field.into(), ..self }
    }

    /// Says what to do about it.
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }
}

impl Reason {
    /// The canonical status code.
    pub fn code(self) -> Code {
        match self {
            Self::Unspecified | Self::Internal => Code::Internal,
            Self::InvalidRequest | Self::InvalidSource | Self::InvalidObject => Code::InvalidArgument,
            Self::NotFound => Code::NotFound,
            Self::LimitExceeded => Code::ResourceExhausted,
            Self::Unauthenticated => Code::Unauthenticated,
            Self::Forbidden => Code::PermissionDenied,
            Self::Unavailable => Code::Unavailable,
            Self::TimedOut => Code::DeadlineExceeded,
            Self::Cancelled => Code::Cancelled,
            Self::ChangedMeanwhile => Code::Aborted,
            Self::Unsupported => Code::Unimplemented,
            Self::UnknownKind
            | Self::Misconfigured
            | Self::Conflict
            | Self::OwnedElsewhere
            | Self::ConsentRequired
            | Self::Protected
            | Self::Unverified
            | Self::StalePlan
            | Self::Locked
            | Self::Unhealthy => Code::FailedPrecondition,
        }
    }

    /// The reason for a status that carries no fault, such as one made by the transport.
    fn of(code: Code) -> Self {
        match code {
            Code::InvalidArgument => Self::InvalidRequest,
            Code::NotFound => Self::NotFound,
            Code::ResourceExhausted | Code::OutOfRange => Self::LimitExceeded,
            Code::Unauthenticated => Self::Unauthenticated,
            Code::PermissionDenied => Self::Forbidden,
            Code::Unavailable | Code::Unknown => Self::Unavailable,
            Code::DeadlineExceeded => Self::TimedOut,
            Code::Cancelled => Self::Cancelled,
            Code::Aborted => Self::ChangedMeanwhile,
            Code::Unimplemented => Self::Unsupported,
            Code::FailedPrecondition => Self::Misconfigured,
            _ => Self::Internal,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.faults[0])?;
        match self.faults.len() - 1 {
            0 => Ok(()),
            more => write!(f, " (and {more} more)"),
        }
    }
}

impl std::error::Error for Error {}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self { faults: vec![fault] }
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let code = error.reason().code();
        let mut message = error.to_string();
        message.truncate(message.floor_char_boundary(STATUS_MESSAGE_BYTES));

        let mut details = vec![Any { type_url: INFO_TYPE.into(), value: error_info(&error.faults[0]).encode_to_vec() }];
        let mut room = STATUS_FAULT_BYTES;
        for fault in &error.faults {
            let Some(left) = room.checked_sub(fault.encoded_len() + FAULT_TYPE.len()) else { break };
            room = left;
            details.push(Any { type_url: FAULT_TYPE.into(), value: fault.encode_to_vec() });
        }
        let rich = pb::Status { code: code.into(), message: message.clone(), details };
        Status::with_details(code, message, rich.encode_to_vec().into())
    }
}

fn error_info(fault: &Fault) -> pb::ErrorInfo {
    let mut metadata = HashMap::new();
    let mut add = |key: &str, mut value: String| {
        value.truncate(value.floor_char_boundary(STATUS_MESSAGE_BYTES / 2));
        metadata.insert(key.to_owned(), value);
    };
    if let Some(object) = &fault.object {
        add("object", object.to_string());
    }
    if let Some(location) = &fault.location {
        add("file", location.file.clone());
        add("line", location.line.to_string());
    }
    let reason = fault.reason().as_str_name().trim_start_matches("REASON_").to_owned();
    pb::ErrorInfo { reason, domain: DOMAIN.into(), metadata }
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        let details = pb::Status::decode(status.details()).map(|rich| rich.details).unwrap_or_default();
        let faults = details.iter().filter(|detail| detail.type_url == FAULT_TYPE);
        let faults = faults.filter_map(|detail| Fault::decode(detail.value.as_slice()).ok()).collect();
        Self::check(faults).err().unwrap_or_else(|| Self::new(Reason::of(status.code()), status.message()))
    }
}

#[cfg(test)]
mod tests {
    use tonic_types::StatusExt;

    use super::*;

    fn fault(line: u32) -> Fault {
        Fault::new(Reason::InvalidSource, "a tab indents this line").at(Location { file: "web.yaml".into(), line })
    }

    #[test]
    fn an_error_survives_the_wire() {
        let error = Error::check(vec![fault(3), fault(9)]).unwrap_err();
        let status = Status::from(error.clone());
        assert_eq!(status.code(), Code::InvalidArgument);
        assert_eq!(status.message(), "web.yaml:3: a tab indents this line (and 1 more)");
        let info = status.get_details_error_info().unwrap();
        assert_eq!((info.reason.as_str(), info.metadata["line"].as_str()), ("INVALID_SOURCE", "3"));
        assert_eq!(Error::from(status), error);
    }

    #[test]
    fn a_status_fits_a_default_clients_trailers() {
        let long = Fault::new(Reason::InvalidObject, "é".repeat(900));
        let status = Status::from(Error::check([long].into_iter().chain((0..500).map(fault)).collect()).unwrap_err());
        let mut headers = http::HeaderMap::new();
        status.add_header(&mut headers).unwrap();
        assert!(headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 32).sum::<usize>() < 8192);
    }
}
