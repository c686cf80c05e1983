//! The calls that several commands make.

pub mod apply;
pub mod build;
pub mod fleet;
pub mod follow;
pub mod plan;
pub mod project;
pub mod rollback;
