//! Every decision of a plan, as functions of a [`Snapshot`]. Nothing here does I/O, waits, or knows the contracts.
//!
//! A rule that lacks a fact returns the questions whose answers it needs, and is run again once the snapshot has them.
//!
//! - [`member`] decides about an object of the source, and [`hooks`] says which hooks run.
//! - [`departure`] decides about a member that has left the source.
//! - [`guard`] says what a step would destroy, and whether it may. Every route to a deletion goes through it.
//!   [`recheck`] brings the steps of an earlier plan before it again.
//! - [`machines`] says what the changes mean for the Machines of Cluster API.
//! - [`whole`] checks the plan as a whole, and [`advice`] has the warnings about it.

pub mod advice;
pub mod decision;
pub mod departure;
pub mod expected;
pub mod expiry;
pub mod guard;
pub mod hooks;
pub mod live;
pub mod machines;
pub mod member;
pub mod objects;
mod ownership;
pub mod question;
pub mod recheck;
mod schema;
pub mod scope;
pub mod snapshot;
#[cfg(test)]
mod tests;
pub mod whole;
