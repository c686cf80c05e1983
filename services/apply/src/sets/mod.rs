//! Sets as a whole: their inventories, their health, and the right to write to one.

pub mod exclusion;
mod forget;
pub mod inventories;
mod labelled;
pub mod status;
mod summary;

pub use self::{
    forget::forget,
    inventories::{describe, list, name},
    summary::with_health,
};
