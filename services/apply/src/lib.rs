//! The apply service. Plan decides what happens to each object; this carries that out.
//!
//! - `run` is one apply or destroy from start to end: plan, take the Lease, record, write, prune, store.
//! - `planning` calls build and plan. `work` sorts their steps into passes, each with its graph.
//! - `schedule` says what may start, `executor` drives it, `action` makes the requests for one object, and
//!   `wait` waits for it.
//! - `ledger` says what the inventory holds at each point.
//! - `watches` and `monitor` follow live objects and their health, for waits and for `status`.
//! - `fleet` makes one request of many clusters.

mod action;
mod executor;
mod fleet;
mod guard;
mod ledger;
mod monitor;
mod planning;
mod report;
mod run;
mod scale;
mod schedule;
mod service;
mod sets;
mod status;
mod wait;
mod watches;
mod work;

pub use service::Apply;
