//! Values: a user's, their merging with a chart's, and their schemas.

mod assign;
pub(crate) mod coalesce;
mod given;
pub(crate) mod schema;
pub(crate) mod tree;

pub use assign::Assignment;
pub use given::Values;
