//! The pages, a file each.

pub mod cluster;
pub mod fleet;
pub mod lost;
pub mod rollouts;
pub mod set;
pub mod sets;
