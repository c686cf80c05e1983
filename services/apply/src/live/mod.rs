//! The live service: sets as they are in the cluster.
//!
//! - `service` is the gRPC edge.
//! - `catalog` follows all sets, and `tree` the members of one with their `dependents`.
//! - `object` follows one object and its Events, and `log` reads a container's log.
//! - `stored` has what comes from the present revision: drift, and the order.

mod catalog;
mod dependents;
mod log;
mod object;
mod service;
mod stored;
mod tree;

pub use service::Live;
