//! One request to the API server, and its answer.

use std::{fmt, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{
    HeaderMap, Method,
    header::{DATE, WARNING},
};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use serde::Deserialize;

use crate::{ApiError, error::NoAnswer, resource::escape};

const JSON: &str = "application/json";

/// A little over the minute after which the API server gives a request up by itself.
const REPLY_TIMEOUT: Duration = Duration::from_secs(65);

pub(crate) type RetryListener = Arc<dyn Fn(&ApiError, Duration) + Send + Sync>;

/// A request. Its path starts at the API's root, as [`Resource::path`](crate::Resource::path) gives it.
#[derive(Clone)]
#[must_use]
pub struct Request {
    pub(crate) method: Method,
    pub(crate) path: String,
    pub(crate) query: String,
    pub(crate) accept: &'static str,
    pub(crate) content_type: &'static str,
    pub(crate) body: Bytes,
    pub(crate) once: bool,
    pub(crate) urgent: bool,
    pub(crate) timeout: Duration,
    pub(crate) on_retry: Option<RetryListener>,
}

impl Request {
    fn new(method: Method, path: String, content_type: &'static str, body: Vec<u8>) -> Self {
        Self {
            method,
            path,
            query: String::new(),
            accept: JSON,
            content_type,
            body: body.into(),
            once: false,
            urgent: false,
            timeout: REPLY_TIMEOUT,
            on_retry: None,
        }
    }

    /// Reads.
    pub fn get(path: impl Into<String>) -> Self {
        Self::new(Method::GET, path.into(), JSON, Vec::new())
    }

    /// Creates an object from JSON.
    pub fn post(path: impl Into<String>, body: Vec<u8>) -> Self {
        Self::new(Method::POST, path.into(), JSON, body)
    }

    /// Replaces an object by JSON.
    pub fn put(path: impl Into<String>, body: Vec<u8>) -> Self {
        Self::new(Method::PUT, path.into(), JSON, body)
    }

    /// Patches an object.
    pub fn patch(path: impl Into<String>, content_type: &'static str, body: Vec<u8>) -> Self {
        Self::new(Method::PATCH, path.into(), content_type, body)
    }

    /// Deletes an object. The body is `DeleteOptions` as JSON, or empty.
    pub fn delete(path: impl Into<String>, body: Vec<u8>) -> Self {
        Self::new(Method::DELETE, path.into(), JSON, body)
    }

    /// Adds a parameter to the query.
    pub fn query(mut self, key: &str, value: impl AsRef<str>) -> Self {
        self.query.push(if self.query.is_empty() { '?' } else { '&' });
        self.query.extend(escape(key).chain(["="]).chain(escape(value.as_ref())));
        self
    }

    /// Asks for another form than plain JSON.
    pub fn accept(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    /// Repeats the request only when the server is known not to have started on it: not after a 5xx or a lost reply.
    pub fn once(self) -> Self {
        Self { once: true, ..self }
    }

    /// Goes ahead of the requests that wait for the concurrency limit, as the renewal of a lease must.
    pub fn urgent(self) -> Self {
        Self { urgent: true, ..self }
    }

    /// How long the server may stay silent in one attempt.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Calls `listener` before each retry, with what failed and how long the pause will be.
    pub fn on_retry(self, listener: impl Fn(&ApiError, Duration) + Send + Sync + 'static) -> Self {
        Self { on_retry: Some(Arc::new(listener)), ..self }
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        self.query.contains("dryRun=")
    }

    /// The server unescapes a path before it routes it, so these names would reach another object.
    pub(crate) fn check_path(&self) -> Result<(), ApiError> {
        if self.path.split('/').any(|segment| matches!(segment, "." | "..") || segment.contains("%2F")) {
            return Err(ApiError::bad_request("a name or namespace may not be \".\" or \"..\", or contain \"/\""));
        }
        Ok(())
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

/// A successful answer.
#[derive(Clone)]
pub struct Response {
    /// The HTTP status: 201 when an object was created.
    pub status: u16,
    /// The body, decompressed.
    pub body: Bytes,
    /// The texts of the server's `Warning` headers.
    pub warnings: Vec<String>,
    /// The time by the server's clock, to the second.
    pub date: Option<Timestamp>,
}

impl Response {
    /// Reads the body as JSON.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, ApiError> {
        decode(&self.body)
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} with {} bytes", self.status, self.body.len())
    }
}

/// Reads JSON. The parser's own message is dropped, since it can quote a value.
pub(crate) fn decode<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, ApiError> {
    serde_json::from_slice(json).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        NoAnswer::Unreadable
            .because(format!("the server's answer is not the JSON of a Kubernetes API (line {line}, column {column})"))
    })
}

pub(crate) fn date(headers: &HeaderMap) -> Option<Timestamp> {
    DateTimeParser::new().parse_timestamp(headers.get(DATE)?.as_bytes()).ok()
}

/// The quoted texts of headers such as `Warning: 299 - "text"`. A proxy may have joined several with commas.
pub(crate) fn warnings(headers: &HeaderMap) -> Vec<String> {
    let mut texts = Vec::new();
    for header in headers.get_all(WARNING) {
        let header = String::from_utf8_lossy(header.as_bytes());
        let mut rest = header.chars();
        loop {
            let lead: String = rest.by_ref().take_while(|&next| next != '"').collect();
            if lead.is_empty() {
                break;
            }
            let mut text = String::new();
            while let Some(next) = rest.next().filter(|&next| next != '"') {
                text.extend(if next == '\\' { rest.next() } else { Some(next) });
            }
            if lead.trim_start_matches([',', ' ']).starts_with("299 ") && !text.is_empty() {
                texts.push(text);
            }
        }
    }
    texts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Resource;

    #[test]
    fn warnings_are_unquoted_and_split() {
        let mut headers = HeaderMap::new();
        headers.append(WARNING, r#"299 - "unknown field \"a, b\"", 110 proxy "stale", 299 - "old""#.parse().unwrap());
        headers.append(WARNING, r#"299 - "dated" "Sat, 25 Aug 2012 23:34:45 GMT""#.parse().unwrap());
        assert_eq!(warnings(&headers), [r#"unknown field "a, b""#, "old", "dated"]);
    }

    #[test]
    fn a_decoding_error_does_not_quote_the_body() {
        assert!(!decode::<u32>(br#""hunter2""#).unwrap_err().message.contains("hunter2"));
    }

    #[test]
    fn a_name_cannot_reach_another_path() {
        let pods = Resource::new("v1", "Pod", "pods", true);
        for name in ["..", ".", "web/status"] {
            assert!(Request::get(pods.path("shop", name)).check_path().is_err(), "{name}");
        }
        assert!(Request::get(pods.path("shop", "a..b")).check_path().is_ok());
    }

    #[test]
    fn a_query_is_escaped() {
        assert_eq!(Request::get("/").query("a", "x=1&y").query("b", "2").query, "?a=x%3D1%26y&b=2");
    }
}
