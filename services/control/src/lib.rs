//! The control service. It reads and patches ManifestSets as the caller, and never talks to the controller.
//!
//! - `service` is the gRPC edge.
//! - `steer` makes the patches, and waits for the controller to answer them in the status.
//! - `view` makes a message of a ManifestSet.

mod service;
mod steer;
mod view;

pub use service::Control;
