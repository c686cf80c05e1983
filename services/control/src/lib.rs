//! The control service. It reads and patches ManifestSets as the caller, and never talks to the controller.
//!
//! - `service` is the gRPC edge.
//! - `steer` makes the patches, and waits for the controller to answer them in the status.
//! - `view` makes a message of a ManifestSet, and `watch` follows them.
//! - `access` is a service of its own, which says what the caller may do.

mod access;
mod service;
mod steer;
mod view;
mod watch;

pub use access::Access;
pub use service::Control;
