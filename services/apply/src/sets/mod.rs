//! Sets as a whole: their inventories, their health, and the right to write to one.

pub mod exclusion;
mod inventories;
pub mod status;

pub use self::inventories::{forget, list, name};
