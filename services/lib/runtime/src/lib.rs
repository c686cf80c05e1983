//! What a server runs on.
//!
//! - [`serve`] listens as its [`Options`] say, and takes each call through one stack of layers: telemetry, deadline,
//!   panic containment, limits and identity. It adds health and reflection, and drains on SIGTERM.
//! - [`HttpListener`] serves browsers.
//! - [`Telemetry`] sets up logs and traces, for servers and commands alike.

mod server;
mod stack;
mod telemetry;
mod tls;

pub use server::{HttpListener, Options, Signals, parse_duration, serve, serve_probes};
pub use telemetry::Telemetry;
