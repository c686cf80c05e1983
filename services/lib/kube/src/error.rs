//! What went wrong with a request.

use std::{error::Error as StdError, fmt, iter};

use http::StatusCode;
use serde::Deserialize;

/// A refusal by the API server, or the lack of an answer.
///
/// The server's own words can quote the object that was sent. Whoever sends a Secret masks them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ApiError {
    /// The HTTP status. Zero when there was no answer.
    pub code: u16,
    /// The server's reason, such as `AlreadyExists`.
    pub reason: String,
    /// What is wrong, for a person.
    pub message: String,
    /// The single faults behind it, such as each invalid field.
    pub causes: Vec<Cause>,
}

/// One of the faults behind an [`ApiError`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Cause {
    /// The kind of fault, such as `FieldValueInvalid` or `FieldManagerConflict`.
    pub reason: String,
    /// The path of the field at fault.
    pub field: String,
    /// What is wrong with it.
    pub message: String,
}

/// Why there was no answer that could be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NoAnswer {
    /// No connection could be made, so nothing was sent.
    Unreachable,
    /// The TLS handshake failed, as it will again.
    Untrusted,
    /// The connection broke. The server may have carried the request out.
    Lost,
    /// The server took too long.
    Silent,
    /// The call's deadline passed.
    Deadline,
    /// The kubeconfig's credentials could not be had.
    NoCredentials,
    /// The answer is not what the Kubernetes API sends.
    Unreadable,
    /// The answer is past a limit of size.
    TooLarge,
}

impl NoAnswer {
    fn name(self) -> &'static str {
        match self {
            Self::Unreachable => "Unreachable",
            Self::Untrusted => "Untrusted",
            Self::Lost => "ConnectionLost",
            Self::Silent => "NoReply",
            Self::Deadline => "DeadlineExceeded",
            Self::NoCredentials => "NoCredentials",
            Self::Unreadable => "Unreadable",
            Self::TooLarge => "TooLarge",
        }
    }

    pub(crate) fn because(self, message: impl Into<String>) -> ApiError {
        ApiError { reason: self.name().into(), message: message.into(), ..ApiError::default() }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    code: u16,
    reason: String,
    message: String,
    details: Option<Details>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    causes: Option<Vec<Cause>>,
}

impl ApiError {
    /// Reads a `Status` object. Any other body, such as a proxy's page, is left unread.
    pub(crate) fn from_status(code: Option<StatusCode>, body: &[u8]) -> Self {
        let status: Status = serde_json::from_slice(body).unwrap_or_default();
        let code = code.or(StatusCode::from_u16(status.code).ok()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let message = if code == StatusCode::UNAUTHORIZED {
            "the API server did not accept the credentials (401 Unauthorized)".into()
        } else if status.message.is_empty() {
            format!("the API server answered {code}")
        } else {
            status.message
        };
        let causes = status.details.and_then(|details| details.causes).unwrap_or_default();
        Self { code: code.as_u16(), reason: status.reason, message, causes }
    }

    /// A request that is refused before it is sent.
    pub(crate) fn bad_request(message: impl Into<String>) -> Self {
        Self { code: 400, reason: "BadRequest".into(), message: message.into(), causes: Vec::new() }
    }

    /// `what`, as in "a list of Pods", is larger than `limit` bytes.
    pub(crate) fn too_large(what: impl fmt::Display, limit: usize) -> Self {
        NoAnswer::TooLarge.because(format!("{what} is past the limit of {} MiB", limit >> 20))
    }

    pub(crate) fn is(&self, kind: NoAnswer) -> bool {
        self.code == 0 && self.reason == kind.name()
    }

    /// The object, or its whole kind, does not exist.
    pub fn is_not_found(&self) -> bool {
        self.code == 404
    }

    /// The caller lacks a right, or admission denied the request.
    pub fn is_forbidden(&self) -> bool {
        self.code == 403
    }

    /// The object exists already, has changed, or has fields that another manager owns.
    pub fn is_conflict(&self) -> bool {
        self.code == 409
    }

    /// The object fails validation.
    pub fn is_invalid(&self) -> bool {
        self.code == 422
    }

    /// The resource version or continue token is too old.
    pub fn is_expired(&self) -> bool {
        self.code == 410
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl StdError for ApiError {}

/// The innermost cause of an error, which is the one that names what happened.
pub(crate) fn root_cause<'a>(error: &'a (dyn StdError + 'static)) -> &'a (dyn StdError + 'static) {
    let inner = |&error: &&'a (dyn StdError + 'static)| match error.downcast_ref::<std::io::Error>() {
        // `source` of an I/O error skips the error that it wraps.
        Some(io) => io.get_ref().map(|wrapped| wrapped as &(dyn StdError + 'static)),
        None => error.source(),
    };
    iter::successors(Some(error), inner).last().unwrap_or(error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_keeps_its_causes() {
        let body = br#"{"kind":"Status","message":"Apply failed","reason":"Conflict","code":409,
            "details":{"causes":[{"reason":"FieldManagerConflict","field":".spec.replicas"}]}}"#;
        let error = ApiError::from_status(None, body);
        assert!(error.is_conflict());
        assert_eq!(error.causes[0].field, ".spec.replicas");
        assert_eq!(capstan_api::Fault::from(error).reason(), capstan_api::Reason::Conflict);
    }

    #[test]
    fn another_body_is_not_quoted() {
        let error = ApiError::from_status(Some(StatusCode::BAD_GATEWAY), b"<html>Bearer hunter2</html>");
        assert_eq!(error.message, "the API server answered 502 Bad Gateway");
    }
}
