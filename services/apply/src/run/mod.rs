//! One apply or destroy.
//!
//! - `perform` takes it from start to end: plan, take the Lease, record, write, prune, store.
//! - `planning` calls build and plan. `passes` sorts their steps, as `task`s, into graphs.
//! - `schedule` says what may start, and `executor` drives that.
//! - `action` makes the requests for one object. Before one that destroys, `recheck` asks plan's guard again, and
//!   afterwards `wait` waits.
//! - `ledger` says what the inventory holds at each point, and `runs` what it remembers of hooks and failures. `journal`
//!   stores that as each hook begins and ends.

mod action;
mod context;
mod executor;
mod journal;
mod ledger;
mod namespaces;
mod passes;
mod perform;
mod planning;
mod recheck;
mod runs;
mod schedule;
mod task;
mod wait;

pub use self::context::{Kind, Run};
