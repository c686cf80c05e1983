//! What carries calls between processes.
//!
//! - [`serve`] listens as its [`Options`] say, and takes each call through one stack of layers: telemetry, deadline,
//!   panic containment, limits and identity. It adds health and reflection, and drains on SIGTERM.
//! - [`connect`] gives the [`Channel`](capstan_api::Channel) to such a server, balanced over its replicas.
//! - [`Telemetry`] sets up logs and traces, for servers and commands alike.

mod client;
mod frames;
mod server;
mod stack;
mod telemetry;
mod tls;
mod wire;

use capstan_api::{Error, Reason};
pub use client::{Credentials, connect};
pub use server::{Options, parse_duration, serve};
pub use telemetry::Telemetry;

fn misconfigured(message: impl Into<String>) -> Error {
    Error::new(Reason::Misconfigured, message)
}

fn unavailable(message: impl Into<String>) -> Error {
    Error::new(Reason::Unavailable, message)
}

/// The path in `unix://PATH` or `unix:PATH`, as gRPC names a Unix socket.
fn socket_path(address: &str) -> Option<std::path::PathBuf> {
    let path = address.strip_prefix("unix:")?;
    Some(path.strip_prefix("//").unwrap_or(path).into())
}
