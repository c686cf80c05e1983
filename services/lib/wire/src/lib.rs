//! What the two ends of a connection to Capstan share: a call as [`headers`], a reply as [`frames`], and [`tls`].
//! [`Hosts`] says where a server may connect to.

pub mod frames;
pub mod headers;
mod hosts;
pub mod tls;

use capstan_api::{Error, Reason};
pub use hosts::Hosts;

/// The error for settings that cannot be used.
pub fn misconfigured(message: impl Into<String>) -> Error {
    Error::new(Reason::Misconfigured, message)
}

/// The error for a call that may be repeated.
pub fn unavailable(message: impl Into<String>) -> Error {
    Error::new(Reason::Unavailable, message)
}

/// The path in `unix://PATH` or `unix:PATH`, as gRPC names a Unix socket.
pub fn socket_path(address: &str) -> Option<std::path::PathBuf> {
    let path = address.strip_prefix("unix:")?;
    Some(path.strip_prefix("//").unwrap_or(path).into())
}
