//! The kinds of other projects that the general rules do not serve, one row a kind or group.
//!
//! A row is due where a kind reports in words of its own, where a general rule would misread it, where a wait must not
//! pass it before its first status, or where it has no status by design.

mod data;
mod delivery;
mod network;
mod platform;
mod row;
mod table;
mod workloads;

pub(super) use table::row_for;
