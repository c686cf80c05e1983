//! Sorts the server's refusals. Many differ only in their words, and nothing else reads those.

use capstan_api::{Error, Fault, Reason};
use itertools::Itertools;

use crate::{ApiError, Cause, error::NoAnswer};

/// How the server, and the CEL rules of CRDs, say that a field cannot change.
const IMMUTABLE: &[&str] = &[
    "immutable",
    "may not change",
    "cannot change",
    "not be changed",
    "are forbidden",
    "not be less than previous",
    "not be less than status",
];
const LACKING: &[&str] = &["not found", "was found"];
/// A longer message quotes a whole value, of which only the ends are kept.
const MAX_MESSAGE: usize = 400;

/// Why the server did not do what was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal<'a> {
    /// The object failed a precondition.
    Stale,
    /// A webhook or a policy said no, with whatever status code.
    Denied,
    /// An admission webhook could not be called.
    WebhookDown,
    /// A conversion webhook could not be called.
    ConversionDown,
    /// The object does not fit its schema. Server-side apply reports that as a fault of the server's.
    SchemaMismatch,
    /// The object fails validation, or cannot be decoded.
    Invalid,
    /// The caller lacks the right.
    NoRight,
    /// The caller would grant rights that it does not hold.
    Escalation,
    /// This namespace does not exist.
    NoNamespace(&'a str),
    /// The object, its kind, or something that it names does not exist.
    Lacking,
    /// Anything else, such as no answer.
    Other,
}

fn says(message: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|words| message.contains(words))
}

impl ApiError {
    /// The refusal of a change to a field that cannot change.
    pub fn immutable(field: &str) -> Self {
        let message = "is immutable, and the server would keep its value although the source has dropped it";
        let cause = Cause { field: field.into(), message: message.into(), ..Cause::default() };
        Self { code: 422, message: format!("{field}: {message}"), causes: vec![cause], ..Self::default() }
    }

    /// What kind of refusal it is.
    pub fn refusal(&self) -> Refusal<'_> {
        let says = |phrases: &[&str]| says(&self.message, phrases);
        let namespace = self.message.strip_prefix("namespaces \"").and_then(|rest| rest.strip_suffix("\" not found"));
        match (self.code, namespace) {
            (500, _) if says(&["failed calling webhook"]) => Refusal::WebhookDown,
            (500, _) if says(&["conversion webhook for"]) => Refusal::ConversionDown,
            (500, _) if says(&["failed to create typed patch object", "failed to convert new object"]) => {
                Refusal::SchemaMismatch
            }
            _ if self.message.starts_with("admission webhook") || says(&["ValidatingAdmissionPolicy '"]) => {
                Refusal::Denied
            }
            _ if self.is_conflict() || self.causes.iter().any(|cause| cause.field == "metadata.uid") => Refusal::Stale,
            (400 | 422, _) => Refusal::Invalid,
            (_, Some(name)) => Refusal::NoNamespace(name),
            (403, _) if says(&["attempting to grant", "not currently held"]) => Refusal::Escalation,
            (403, _) if says(&["\" cannot "]) => Refusal::NoRight,
            (403, _) if says(LACKING) => Refusal::Lacking,
            (404, _) => Refusal::Lacking,
            _ => Refusal::Other,
        }
    }

    /// The server could not call an admission or conversion webhook.
    pub fn is_webhook_down(&self) -> bool {
        matches!(self.refusal(), Refusal::WebhookDown | Refusal::ConversionDown)
    }

    /// The same request may succeed later, with nothing changed.
    pub fn is_passing(&self) -> bool {
        match self.code {
            0 => [NoAnswer::Unreachable, NoAnswer::Lost, NoAnswer::Silent].into_iter().any(|kind| self.is(kind)),
            500 => self.refusal() != Refusal::SchemaMismatch,
            code => matches!(code, 408 | 429 | 502..=504),
        }
    }

    /// Whether the admission webhook of this name is the one that could not be called.
    pub fn failed_calling(&self, webhook: &str) -> bool {
        self.message.contains(&format!("failed calling webhook {webhook:?}"))
    }

    /// Whether the server or its admission says that something of this name does not exist.
    pub fn misses(&self, name: &str) -> bool {
        (self.is_forbidden() || self.is_not_found()) && self.message.contains(name) && says(&self.message, LACKING)
    }

    /// Each thing that the server finds wrong, with its field where it names one.
    pub fn complaints(&self) -> Vec<Cause> {
        let cause = |field: &str, message: String| Cause { field: field.into(), message, ..Cause::default() };
        let listed = self.message.split_once("): ").filter(|_| self.refusal() == Refusal::SchemaMismatch);
        let complaints: Vec<_> = if let Some((_, lines)) = listed {
            let lines = lines.trim_start_matches("errors:").lines().map(str::trim).filter(|line| !line.is_empty());
            let read = |line: &str| {
                let (field, message) = line.split_once(": ").unwrap_or(("", line));
                // The rest of such a line is the value in Go's notation.
                let message = message.split_once(", got &").map_or(message, |(expected, _)| expected);
                cause(field.trim_start_matches('.'), message.into())
            };
            lines.map(read).collect()
        } else if self.is_invalid() && self.causes.iter().any(|cause| !cause.field.is_empty()) {
            let read = |own: &Cause| cause(if own.field == "<nil>" { "" } else { &own.field }, shortened(&own.message));
            self.causes.iter().map(read).dedup().collect()
        } else {
            Vec::new()
        };
        if complaints.is_empty() { vec![cause("", self.message.clone())] } else { complaints }
    }

    /// The reason of the fault that it is to a caller.
    pub fn fault_reason(&self) -> Reason {
        match self.code {
            0 if self.is(NoAnswer::Deadline) => Reason::TimedOut,
            0 if self.is(NoAnswer::TooLarge) => Reason::LimitExceeded,
            0 if self.is(NoAnswer::NoCredentials) => Reason::Unauthenticated,
            0 if self.is(NoAnswer::Untrusted) || self.is(NoAnswer::Unreadable) => Reason::Misconfigured,
            400 | 405 | 415 | 422 => Reason::InvalidObject,
            401 => Reason::Unauthenticated,
            403 => Reason::Forbidden,
            404 => Reason::NotFound,
            409 if self.causes.iter().any(|cause| cause.reason == "FieldManagerConflict") => Reason::Conflict,
            409 | 410 => Reason::ChangedMeanwhile,
            413 => Reason::LimitExceeded,
            500 if self.refusal() == Refusal::SchemaMismatch => Reason::InvalidObject,
            500 if self.is_webhook_down() => Reason::Unavailable,
            0 | 408 | 429 | 502..=504 => Reason::Unavailable,
            _ => Reason::Internal,
        }
    }
}

impl Cause {
    /// The field cannot change.
    pub fn is_immutable(&self) -> bool {
        says(&self.message, IMMUTABLE)
    }

    /// Another Service has the port or the address.
    pub fn is_allocated(&self) -> bool {
        self.message.contains("already allocated")
    }
}

fn shortened(message: &str) -> String {
    if message.len() <= MAX_MESSAGE {
        return message.into();
    }
    let end = message.ceil_char_boundary(message.len() - MAX_MESSAGE / 2);
    format!("{} … {}", &message[..message.floor_char_boundary(MAX_MESSAGE / 2)], &message[end..])
}

impl From<ApiError> for Fault {
    fn from(error: ApiError) -> Self {
        Self::new(error.fault_reason(), error.message)
    }
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        Fault::from(error).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(code: u16, message: &str) -> ApiError {
        ApiError { code, message: message.into(), ..ApiError::default() }
    }

    #[test]
    fn refusals_are_told_apart() {
        for (code, message, refusal) in [
            (409, "the object has been modified", Refusal::Stale),
            (409, r#"admission webhook "a.test" denied the request"#, Refusal::Denied),
            (
                422,
                r#"pods "a" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request"#,
                Refusal::Denied,
            ),
            (500, r#"Internal error occurred: failed calling webhook "a.test": refused"#, Refusal::WebhookDown),
            (500, "conversion webhook for a.test/v1, Kind=A failed", Refusal::ConversionDown),
            (500, "failed to create typed patch object (a/b; v1): .spec.x: not declared", Refusal::SchemaMismatch),
            (422, r#"ValidatingAdmissionPolicy.admissionregistration.k8s.io "p" is invalid"#, Refusal::Invalid),
            (403, r#"pods is forbidden: User "u" cannot create resource "pods""#, Refusal::NoRight),
            (403, r#"user "u" is attempting to grant RBAC permissions not currently held"#, Refusal::Escalation),
            (404, r#"namespaces "shop" not found"#, Refusal::NoNamespace("shop")),
            (403, "no PriorityClass with name low was found", Refusal::Lacking),
            (503, "the server is shutting down", Refusal::Other),
        ] {
            assert_eq!(error(code, message).refusal(), refusal, "{message}");
        }
    }

    #[test]
    fn a_mismatch_is_split_by_field_and_quotes_no_value() {
        let message = "failed to create typed patch object (a/b; v1): errors:\n  .data.a: expected string, got &value{1}\n  .x: unknown";
        let found: Vec<_> = error(500, message).complaints().into_iter().map(|one| (one.field, one.message)).collect();
        assert_eq!(found, [("data.a".into(), "expected string".into()), ("x".into(), "unknown".into())]);
    }
}
