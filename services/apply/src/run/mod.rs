//! One apply, rollback or destroy.
//!
//! - `perform` has it planned and `prepared`, takes the Lease and records. `execute` writes, prunes and stores.
//! - `planning` calls build and plan. `passes` sorts their steps, as `task`s, into graphs.
//! - `schedule` says what may start, and `executor` drives that.
//! - `action` makes the requests for one object. Before one that destroys, `recheck` asks plan's guard again, and
//!   afterwards `wait` waits, while `logs` shows what Pods print.
//! - `ledger` says what the inventory holds at each point, and `runs` what it remembers of hooks and failures. `journal`
//!   stores that as each hook begins and ends, and `recorder` adds the run to the history.

mod action;
mod context;
mod execute;
mod executor;
mod journal;
mod ledger;
mod logs;
mod namespaces;
mod passes;
mod perform;
mod planning;
mod prepared;
mod recheck;
mod recorder;
mod runs;
mod schedule;
mod task;
mod wait;

pub use self::{
    context::{Kind, Run, Wishes},
    execute::Failure,
};
