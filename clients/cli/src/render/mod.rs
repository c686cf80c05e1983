//! Replies as text for people, and the streams that it goes to. Nothing here makes a call.

pub mod cluster_tree;
pub mod clusters;
pub mod diff;
pub mod faults;
pub mod fleet;
mod gathered;
pub mod graph;
pub mod history;
pub mod manifest_set;
pub mod output;
pub mod plan;
pub mod progress;
pub mod project;
pub mod status;
pub mod table;
pub mod terminal;
pub mod time;
